// Switches, computed goto, setjmp, stack allocation, and more live values than registers.
#include <alloca.h>
#include <limits.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))

OPAQUE static int dense(signed char c) {
  int r = 0;
  switch (c) {
  case -3: r += 1;
  case -2: r += 2; break;
  case 0: return 7;
  case 1 ... 4: r = 9; break;
  case 6: r = 11; break;
  default: r = -1;
  }
  return r;
}

OPAQUE static int sparse(long x) {
  switch (x) {
  case LONG_MIN: return 1;
  case -1000: return 2;
  case 10: return 3;
  case 11: return 4;
  case 12: return 5;
  case 13: return 6;
  case 1L << 40: return 7;
  case LONG_MAX: return 8;
  }
  return 0;
}

OPAQUE static int huge(__int128 x) {
  switch (x) {
  case (__int128)1 << 100: return 1;
  case -1: return 2;
  case 0: return 3;
  case 1: return 4;
  case 2: return 5;
  }
  return 0;
}

OPAQUE static int interpret(const char *code) {
  static void *const labels[] = {&&add, &&twice, &&swap, &&stop};
  static const int offsets[] = {0, &&twice - &&add};
  int a = 1, b = 2, t;
  goto *(&&add + offsets[1]);
add: a += b; goto *labels[*code++ - '0'];
twice: b *= 2; goto *labels[*code++ - '0'];
swap: t = a, a = b, b = t; goto *labels[*code++ - '0'];
stop: return a * 1000 + b;
}

OPAQUE static long sum(int n, ...) { return n; }

OPAQUE static long stack(int n) {
  long total = 0;
  _Alignas(128) char aligned[3];
  char *kept = alloca(n);
  memset(kept, 3, n);
  for (int round = 0; round < 20000; round++) {
    int matrix[n][n + round % 3];
    matrix[n - 1][n - 1] = round;
    total += sum(1, 2, 3, 4, 5, 6, 7, 8, 9) + matrix[n - 1][n - 1] + sizeof matrix;
  }
  void *volatile addresses[] = {aligned, __builtin_alloca_with_align(n, 512)};
  return total + kept[0] + (uintptr_t)addresses[0] % 128 + (uintptr_t)addresses[1] % 64;
}

static jmp_buf target;
static void *builtin_target[5];
OPAQUE static void leave(int value) { longjmp(target, value); }
OPAQUE static void builtin_leave(void) { __builtin_longjmp(builtin_target, 1); }

OPAQUE static int jumps(int kept) {
  volatile int rounds = 0;
  if (setjmp(target) < 3) leave(++rounds);
  return rounds + kept;
}

OPAQUE static int builtin_jumps(int kept) {
  if (__builtin_setjmp(builtin_target) == 0) builtin_leave();
  return kept;
}

#define EACH(F) F(a, b) F(b, c) F(c, d) F(d, e) F(e, f) F(f, g) F(g, h) F(h, i) F(i, j) F(j, k) \
  F(k, l) F(l, m) F(m, n) F(n, o) F(o, p) F(p, q) F(q, a)
OPAQUE static void pressure(unsigned long seed, unsigned char *table) {
#define DECLARE(x, y) unsigned long x = seed++; double x##_real = seed;
#define STEP(x, y) x = x * 3 + (y >> (x & 7)) + table[y & 15] / (x | 1); x##_real += y##_real / 2;
#define PRINT(x, y) printf("%lx %g ", x, x##_real);
  EACH(DECLARE)
  for (int round = 0; round < 9; round++) {
    EACH(STEP)
    unsigned long first = a;
    a = b, b = c, c = first;
    table[q & 15] = round % 3 ? p : sum(round);
  }
  EACH(PRINT)
}

OPAQUE static long count_down(long n, long a, long b, long c, long d, long e, long total) {
  if (n == 0) return total + a;
  __attribute__((musttail)) return count_down(n - 1, b, c, d, e, a, total + n);
}

int main(void) {
  for (int c = -5; c < 9; c++) printf("%d %d %d, ", dense(c), sparse(c + 8), huge(c));
  printf("%d %d %d %d\n", sparse(LONG_MIN), sparse(LONG_MAX), sparse(1L << 40), huge((__int128)1 << 100));
  printf("%d %ld %d %d\n", interpret("0210213"), stack(20), jumps(40), builtin_jumps(50));
  pressure(5, (unsigned char[16]){1, 2, 3});
  printf("%ld\n", count_down(3000001, 1, 2, 3, 4, 5, 0));
}
