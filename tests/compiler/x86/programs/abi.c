// Built twice, as CALLER and as callee, by two different compilers.
#include <complex.h>
#include <stdarg.h>
#include <stdio.h>

struct three { char a, b, c; };
struct floats { float x, y, z; };
struct mixed { long n; double d; };
struct extended { long double x; };
struct large { int values[50]; };
struct odd { char bytes[19]; };
struct aligned { _Alignas(32) long n; };
typedef int ints __attribute__((vector_size(16)));

signed char narrow(signed char a, unsigned short b, _Bool c);
double crowded(int a, int b, int c, int d, int e, struct mixed m, struct mixed spilled, char f,
               double g, double h, double i, double j, double k, double l, double n, float o);
__int128 wide(__int128 a, int b, int c, __int128 d, int e, __int128 f);
struct three small_struct(struct three t, struct odd o);
int odd_on_stack(int a, int b, int c, int d, int e, int f, struct three t, _Bool g);
struct floats float_struct(struct floats f, float complex z);
struct extended x87(struct extended e, long double y);
long double complex x87_pair(long double complex z);
struct large by_memory(int first, struct large l, struct aligned a);
ints vector(ints a, __float128 q);
void variadic(const char *format, ...);
int call_back(int (*function)(int), int value);

#ifdef CALLER
static int triple(int x) { return 3 * x; }

int main(void) {
  struct mixed m = {5, 0.25};
  printf("%d\n", narrow(-100, 65535, 1));
  printf("%g\n", crowded(1, 2, 3, 4, 5, m, m, -6, 7, 8, 9, 10, 11, 12, 13, 14));
  printf("%ld\n", (long)(wide((__int128)3 << 70, 1, 2, (__int128)5 << 66, 3, -((__int128)1 << 64)) >> 60));
  struct three t = small_struct((struct three){1, 2, 3}, (struct odd){.bytes[18] = 9});
  struct floats f = float_struct((struct floats){1, 2, 3}, 4 + 5 * I);
  printf("%d %d %d %g %g %g\n", t.a, t.b, t.c, f.x, f.y, f.z);
  printf("%d\n", odd_on_stack(1, 2, 3, 4, 5, 6, t, 1));
  long double complex z = x87_pair(1.5L + 2 * I);
  printf("%Lg %Lg %Lg\n", x87((struct extended){7}, 2).x, creall(z), cimagl(z));
  struct large l = {.values[49] = 8}, result = by_memory(1, l, (struct aligned){30});
  printf("%d %d %d\n", l.values[0], result.values[0], vector((ints){1, 2, 3, 4}, 10)[3]);
  variadic("idLmwbfdddddddiiiiimt", 1, 2.0, 3.0L, m, (__int128)7 << 64, l, f, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0,
           7.0, 1, 2, 3, 4, 5, m, t);
  printf("%d\n", call_back(triple, 4));
}
#else
signed char narrow(signed char a, unsigned short b, _Bool c) { return a - (b >> 12) - c; }
double crowded(int a, int b, int c, int d, int e, struct mixed m, struct mixed spilled, char f,
               double g, double h, double i, double j, double k, double l, double n, float o) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + m.n * m.d + spilled.n / spilled.d + f * g + h - i + j * k - l + n / o;
}
__int128 wide(__int128 a, int b, int c, __int128 d, int e, __int128 f) { return a * b + c * d + e * f; }
struct three small_struct(struct three t, struct odd o) { return (struct three){t.c, o.bytes[18], t.a}; }
int odd_on_stack(int a, int b, int c, int d, int e, int f, struct three t, _Bool g) { return f + t.b * t.c + g; }
struct floats float_struct(struct floats f, float complex z) { return (struct floats){f.z, cimagf(z), f.x - f.y}; }
struct extended x87(struct extended e, long double y) { return (struct extended){e.x / y}; }
long double complex x87_pair(long double complex z) { return z * z; }
struct large by_memory(int first, struct large l, struct aligned a) {
  l.values[0] = first + l.values[49] + a.n;
  return l;
}
ints vector(ints a, __float128 q) { return a + (int)q; }
int call_back(int (*function)(int), int value) { return function(value) + value; }

void variadic(const char *format, ...) {
  va_list original, list;
  va_start(original, format);
  va_copy(list, original);
  for (; *format; format++) switch (*format) {
    case 'i': printf("%d ", va_arg(list, int)); break;
    case 'd': printf("%g ", va_arg(list, double)); break;
    case 'L': printf("%Lg ", va_arg(list, long double)); break;
    case 'm': printf("%g ", va_arg(list, struct mixed).d); break;
    case 't': printf("%d ", va_arg(list, struct three).b); break;
    case 'f': printf("%g ", va_arg(list, struct floats).z); break;
    case 'w': printf("%ld ", (long)(va_arg(list, __int128) >> 64)); break;
    case 'b': printf("%d ", va_arg(list, struct large).values[49]); break;
    }
  vprintf("%d %g\n", original);
  va_end(list), va_end(original);
}
#endif
