// Checks and times a matrix product that tilesat compiled. On an Arm machine, with its own target:
//
//   tilesat gemm --target neon --types f32,f32,f32 --header gemm.h -o gemm.o
//   cc -O2 -I. examples/matmul.c gemm.o -o matmul
//   ./matmul [M N K]
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "gemm.h"

// Small whole numbers, so that the sums are exact in any order.
static float *random_matrix(long rows, long columns) {
  float *matrix = (float *)calloc(rows * columns + 1, sizeof(float));
  if (!matrix) {
    perror("matmul");
    exit(1);
  }
  for (long i = 0; i < rows * columns; i++) matrix[i] = (float)(rand() % 9 - 4);
  return matrix;
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

int main(int argc, char **argv) {
  long m = 512, n = 512, k = 512;
  if (argc == 4) m = atol(argv[1]), n = atol(argv[2]), k = atol(argv[3]);
  if ((argc != 1 && argc != 4) || m < 0 || n < 0 || k < 0) {
    fprintf(stderr, "usage: %s [M N K]\n", argv[0]);
    return 2;
  }
  float *a = random_matrix(m, k), *b = random_matrix(k, n), *c = random_matrix(m, n);
  float *expected = random_matrix(m, n);
  for (long i = 0; i < m; i++) {
    for (long j = 0; j < n; j++) expected[i * n + j] = c[i * n + j];
    for (long p = 0; p < k; p++)
      for (long j = 0; j < n; j++) expected[i * n + j] += a[i * k + p] * b[p * n + j];
  }

  // Each matrix is a pointer, its rows, its columns, and the distance between its rows.
  tilesat_gemm(a, m, k, k, b, k, n, n, c, m, n, n);
  for (long i = 0; i < m * n; i++)
    if (c[i] != expected[i]) {
      printf("wrong: c[%ld, %ld] is %g, but should be %g\n", i / n, i % n, c[i], expected[i]);
      return 1;
    }

  long runs = 0;
  double start = seconds(), elapsed;
  do {
    tilesat_gemm(a, m, k, k, b, k, n, n, c, m, n, n);
    runs++;
  } while ((elapsed = seconds() - start) < 0.25);
  printf("right: %ld x %ld x %ld at %.1f GFLOP/s\n", m, n, k, 2e-9 * m * n * k * runs / elapsed);
  return 0;
}
