// Calls one thunk on a memory image: driver IMAGE THUNK SLOTS GUARD...
// The image is mapped at BASE. SLOTS and each GUARD are offsets into it.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

typedef void Thunk(void *slots);
extern Thunk *const tilesat_thunks[];

// Returns nonzero if the call changed a callee-saved register, or left streaming mode or ZA on.
long tilesat_checked_call(void *slots, Thunk *thunk);
__asm__(".arch_extension sme\n"
        ".text\n"
        "tilesat_checked_call:\n"
        "  stp x29, x30, [sp, #-16]!\n"
        "  .irp n,19,20,21,22,23,24,25,26,27,28\n str x\\n, [sp, #-16]!\n mov x\\n, #\\n\n .endr\n"
        "  .irp n,8,9,10,11,12,13,14,15\n str d\\n, [sp, #-16]!\n mov x9, #\\n\n fmov d\\n, x9\n .endr\n"
        "  blr x1\n"
        "  mrs x0, svcr\n"
        "  .irp n,15,14,13,12,11,10,9,8\n"
        "    fmov x9, d\\n\n sub x9, x9, #\\n\n orr x0, x0, x9\n ldr d\\n, [sp], #16\n"
        "  .endr\n"
        "  .irp n,28,27,26,25,24,23,22,21,20,19\n"
        "    sub x9, x\\n, #\\n\n orr x0, x0, x9\n ldr x\\n, [sp], #16\n"
        "  .endr\n"
        "  smstop\n"
        "  ldp x29, x30, [sp], #16\n"
        "  ret\n");

static int fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

int main(int argc, char **argv) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  int file = open(argv[1], O_RDWR);
  char *image = mmap((void *)BASE, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (image != (void *)BASE) return fail("cannot map the memory image");
  for (int i = 4; i < argc; i++) mprotect(image + atol(argv[i]), PAGE, PROT_NONE);
  if (tilesat_checked_call(image + atol(argv[3]), tilesat_thunks[atoi(argv[2])]))
    return fail("the function changed a callee-saved register, or left streaming mode or ZA on");
  return 0;
}
