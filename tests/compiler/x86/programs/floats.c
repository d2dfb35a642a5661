// Arithmetic, comparison and conversion in every floating-point format.
#include <complex.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>

static volatile long double samples[] = {0.0L,   -0.0L, 1,        -2.5L,     0.1L, 3e9L,
                                         1e19L, 1e-42L, INFINITY, -INFINITY, NAN};
enum { COUNT = sizeof samples / sizeof *samples };
static volatile unsigned long large[] = {0, 1, 0x80000001, -1ul, 1ul << 63, (1ul << 63) + 1025};

static void show(long double x) { isnan(x) ? printf(" nan") : printf(" %La", x); }

#define FORMAT(NAME, T)                                                                    \
  static void NAME(void) {                                                                 \
    for (int i = 0; i < COUNT; i++) {                                                      \
      T a = samples[i];                                                                    \
      for (int j = 0; j < COUNT; j++) {                                                    \
        T b = samples[j];                                                                  \
        show(a + b), show(a - b), show(a * b), show(a / b), show(a < b ? a : -b);          \
        printf(" %d%d%d%d%d%d", a < b, a <= b, a > b, a >= b, a == b, a != b);             \
        printf("%d%d%d\n", __builtin_islessgreater(a, b), __builtin_isunordered(a, b), !(a >= b)); \
      }                                                                                    \
      printf("%d %d %d", __builtin_fpclassify(0, 1, 2, 3, 4, a), __builtin_isnormal(a),    \
             __builtin_isfinite(a) + 2 * __builtin_isinf_sign(a));                         \
      show((float)a), show((double)a);                                                     \
      if (a > -100 && a < 100) printf(" %d %d %ld", (signed char)a, (int)a, (long)(__int128)a); \
      if (a >= 0 && a < 1.8e19) printf(" %lu %lu", (unsigned long)a, (long)(unsigned __int128)a); \
      if (a >= 0 && a < 4e9) printf(" %u", (unsigned)a);                                   \
    }                                                                                      \
    for (int i = 0; i < 6; i++) {                                                          \
      show((T)large[i]), show((T)(long)large[i]), show((T)(unsigned)large[i]);             \
      show((T)(short)large[i]), show((T)((__int128)large[i] << 9));                        \
    }                                                                                      \
    puts(" " #NAME);                                                                       \
  }
FORMAT(half, _Float16)
FORMAT(single, float)
FORMAT(twice, double)
FORMAT(extended, long double)
FORMAT(quad, __float128)

static void library(void) {
  for (int i = 2; i < COUNT; i++) {
    long double x = samples[i], whole;
    int exponent;
    show(fabsl(x)), show(copysignf(2, x)), show(floor(x)), show(ceill(x)), show(rintf(x));
    show(fmin(x, 1.5)), show(fmaxl(x, 1.5)), show(fma(x, 3, 1)), show(sqrtl(fabsl(x)));
    show(__builtin_elementwise_sqrt((double)x)), show(__builtin_powi(x, 3)), show(ldexp(x, 3));
    show(__builtin_frexp(x, &exponent)), show(modfl(x, &whole)), show(whole), show(fmod(x, 2));
    printf(" %d\n", isnan(x) ? 0 : !!signbit(x));
  }
}

__attribute__((noinline)) static long double complex rotate(float complex a, double complex b,
                                                            long double complex c) {
  return a * b / c + conjl(c);
}

static void rounding(void) {
#pragma STDC FENV_ACCESS ON
  double one = samples[2];
  fesetround(FE_UPWARD);
  double up = one / 3;
  int mode = __builtin_flt_rounds();
  fesetround(FE_TONEAREST);
  printf("%a %a %d\n", up, one / 3, mode);
}

int main(void) {
  half(), single(), twice(), extended(), quad(), library(), rounding();
  long double complex z = rotate(1 + 2 * I, 3 - I, 2 + 2 * I);
  show(creall(z)), show(cimagl(z));
}
