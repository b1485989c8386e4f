// The SME support routines that upstream's code calls, for callers that may leave ZA dormant.
  .arch armv9-a+sme
  .text
  .weak __arm_tpidr2_save, __arm_tpidr2_restore, __arm_sme_state, __arm_get_current_vg

// Moves each ZA row to or from the buffer of the TPIDR2 block at x14.
.macro each_row instruction
  ldr x16, [x14]
  ldrh w14, [x14, #8]
  mov w15, #0
1:
  cmp w15, w14
  b.hs 2f
  \instruction za[w15, 0], [x16]
  addsvl x16, x16, #1
  add w15, w15, #1
  b 1b
2:
  ret
.endm

__arm_tpidr2_save:
  mrs x14, tpidr2_el0
  cbz x14, 2f
  each_row str

__arm_tpidr2_restore:
  mov x14, x0
  each_row ldr

__arm_sme_state:
  mrs x1, tpidr2_el0
  mrs x0, svcr
  orr x0, x0, #(3 << 62)  // has SME, has TPIDR2_EL0
  ret

__arm_get_current_vg:
  cntd x0
  ret
