// GNU vectors, which are computed lane by lane.
#include <stdio.h>

typedef int ints __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));
typedef unsigned char bytes __attribute__((vector_size(8)));
typedef long longs __attribute__((vector_size(32)));
typedef double doubles __attribute__((vector_size(16)));

static ints table = {1, -2, 3, -4};

__attribute__((noinline)) static floats scale(ints a, floats b, bytes c) {
  return __builtin_convertvector(a, floats) * b + (float)c[5];
}

int main(int argc, char **argv) {
  ints a = table * argc + 5, b = (a << 2) / table % 7;
  bytes c = {250, 2, 3, 4, 5, 6, 7, 8};
  c += c >> 1;
  a[argc] = b[argc + 1];
  ints less = a < b, mixed = __builtin_shufflevector(a, less, 7, 0, 5, 2);
  floats f = scale(mixed, (floats){0.5f, 1.5f, -2, 4}, c);
  longs wide = {1L << 40, 2, 3, argc};
  wide = ~wide * wide;
  doubles d = -(doubles)f;
  for (int i = 0; i < 4; i++) printf("%d %d %g %d %ld\n", b[i], mixed[i], f[i], c[i], wide[i]);
  printf("%a %lx %d\n", d[1], (long)c, __builtin_reduce_add(a) + __builtin_reduce_max(b));
}
