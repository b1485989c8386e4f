// The helpers that mlir-runner's libraries give to programs that print.
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>

#define HELPER __attribute__((weak)) void

HELPER printI64(int64_t value) { printf("%ld", value); }
HELPER printU64(uint64_t value) { printf("%lu", value); }
HELPER printF64(double value) { printf("%g", value); }
HELPER printF32(float value) { printF64(value); }
HELPER printF16(uint16_t bits) { printF64((union { uint16_t bits; _Float16 value; }){bits}.value); }
HELPER printBF16(uint16_t bits) { printF64((union { uint32_t bits; float value; }){(uint32_t)bits << 16}.value); }
HELPER printString(const char *text) { fputs(text, stdout); }
HELPER printOpen(void) { printString("( "); }
HELPER printClose(void) { printString(" )"); }
HELPER printComma(void) { printString(", "); }
HELPER printNewline(void) { printString("\n"); }

HELPER setArmVLBits(uint32_t bits) { prctl(PR_SVE_SET_VL, bits / 8); }
HELPER setArmSVLBits(uint32_t bits) { prctl(PR_SME_SET_VL, bits / 8); }

typedef struct {
  char *allocated, *aligned;
  int64_t offset, sizes_then_strides[];
} MemRef;
typedef void PrintElement(const char *data, int64_t index);

static void print_axis(const MemRef *memref, int64_t rank, int64_t axis, int64_t index, PrintElement *element) {
  if (axis == rank) return element(memref->aligned, index);
  int64_t size = memref->sizes_then_strides[axis], stride = memref->sizes_then_strides[rank + axis];
  printString("[");
  for (int64_t i = 0; i < size; i++) {
    if (i) printf(", %s%*s", axis < rank - 1 ? "\n" : "", (int)(axis < rank - 1 ? axis + 1 : rank), "");
    print_axis(memref, rank, axis + 1, index + i * stride, element);
  }
  printString("]");
}

static void print_list(const char *name, const int64_t *numbers, int64_t count) {
  printf(" %s = [", name);
  for (int64_t i = 0; i < count; i++) printf("%s%ld", i ? ", " : "", numbers[i]);
  printString("]");
}

static void print_memref(int64_t rank, const MemRef *memref, PrintElement *element) {
  printf("Unranked Memref base@ = %p rank = %ld offset = %ld", memref->aligned, rank, memref->offset);
  print_list("sizes", memref->sizes_then_strides, rank);
  print_list("strides", memref->sizes_then_strides + rank, rank);
  printString(rank ? " data = \n" : " data = \n[");
  print_axis(memref, rank, 0, memref->offset, element);
  printString(rank ? "\n" : "]\n");
}

#define PRINT_MEMREF(suffix, type, print)                                                              \
  static void element##suffix(const char *data, int64_t index) { print(((const type *)data)[index]); } \
  HELPER printMemref##suffix(int64_t rank, MemRef *memref) { print_memref(rank, memref, element##suffix); } \
  HELPER _mlir_ciface_printMemref##suffix(struct { int64_t rank; MemRef *memref; } *unranked) {        \
    printMemref##suffix(unranked->rank, unranked->memref);                                             \
  }

PRINT_MEMREF(I8, int8_t, putchar)
PRINT_MEMREF(I16, int16_t, printI64)
PRINT_MEMREF(I32, int32_t, printI64)
PRINT_MEMREF(I64, int64_t, printI64)
PRINT_MEMREF(Ind, uint64_t, printU64)
PRINT_MEMREF(F16, uint16_t, printF16)
PRINT_MEMREF(BF16, uint16_t, printBF16)
PRINT_MEMREF(F32, float, printF32)
PRINT_MEMREF(F64, double, printF64)
