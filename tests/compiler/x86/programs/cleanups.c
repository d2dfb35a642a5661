/* Cleanups run when pthread_exit unwinds the stack, and when a C++ exception passes through. */
#include <stdio.h>

static void say(int *value) { printf("cleanup %d\n", *value); }

static int twice(int x) { return 2 * x; }

int never_unwinds(int x) {
  __attribute__((cleanup(say))) int guard = x;
  return twice(x);
}

int may_unwind(void (*step)(int), int rounds, double scale) {
  __attribute__((cleanup(say))) int outer = 100;
  int sum = 0;
  step(-1);
  for (int i = 0; i < rounds; i++) {
    __attribute__((cleanup(say))) int inner = (sum += i) * scale;
    outer += i;
    step(i);
  }
  step(-2);
  return sum;
}
