/* As many forms of IR as C can make clang emit. It is never run. */
#include <stdarg.h>
#include <stdatomic.h>

typedef int v4 __attribute__((vector_size(16)));
typedef float f2 __attribute__((ext_vector_type(2)));
struct later;
struct __attribute__((packed)) packed { char c; long l; unsigned bits : 3; };
struct big { long a[5]; struct later *next; };
union either { long double wide; char bytes[3]; };
enum sign { NEGATIVE = -1, HUGE = 0x7fffffffffffffff };

asm(".globl marker\nmarker: .byte 1");
extern struct later incomplete;
extern int weak_import __attribute__((weak));
_Thread_local int per_thread = 1;
static _Thread_local int per_thread_fast __attribute__((tls_model("initial-exec"), used));
int tentative __attribute__((common));
int placed __attribute__((section(".mine"), aligned(64), visibility("hidden"))) = 2;
int renamed asm("odd name \"\xe2\x82\xac\"");
extern int other_name __attribute__((alias("placed")));
struct packed packed = {1, -2, 3};
union either either = {.bytes = "\xff\\"};
long distance = (long)&placed + 4;
void *pointers[] = {&incomplete, &packed.l, (void *)12, &weak_import, 0};
float floats[] = {0.1f, -0.0f, 1e-45f, __builtin_nansf("5"), -__builtin_inff()};
double doubles[] = {1e300, 5e-324, __builtin_nan("1")};
long double wide = 1.1L;
__float128 quad = 1.1Q;
_Float16 half = 0.5;
__bf16 brain;
__int128 large = (__int128)-1 << 100;
_BitInt(300) odd = -5;
unsigned _BitInt(20000) huge = (unsigned _BitInt(20000))1 << 19000;
v4 vector = {1, 2, 3, 4};
int matrix[2][3] = {{1}};
enum sign sign;

static void *resolver(void) { return 0; }
void chosen(void) __attribute__((ifunc("resolver")));
__attribute__((constructor(200))) static void early(void) {}
__attribute__((naked)) void naked(void) { asm("ret"); }
__attribute__((ms_abi, aligned(32), force_align_arg_pointer)) int windows(int a) { return a; }
__attribute__((preserve_most, cold)) void careful(void);
__attribute__((alloc_size(1), malloc, returns_nonnull)) void *allocate(long);
int unprototyped();

struct big by_value(struct big b, signed char c, _Bool flag) { b.a[c] = flag; return b; }
_Complex double multiply(_Complex double a, _Complex float b) { return a * b; }
int segment(int __seg_fs *p) { return *p + *(int *)p; }
int tail(int n) { __attribute__((musttail)) return tail(n - 1); }

v4 vectors(v4 a, f2 b, int i) {
    a[i] = b.yx[0];
    return __builtin_shufflevector(a, a + 1, 0, 5, -1, 7) > vector;
}

int atomics(atomic_int *p, _Atomic float *f, int expected) {
    atomic_store_explicit(p, 1, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    *f += 1;
    atomic_compare_exchange_weak((volatile atomic_int *)p, &expected, 2);
    return atomic_fetch_xor(p, 3) + *p + per_thread;
}

double variadic(int n, ...) {
    va_list list;
    va_start(list, n);
    int sizes[n][n];
    sizes[0][0] = va_arg(list, struct big).a[0];
    double result = -va_arg(list, double) * n + sizes[n - 1][0];
    va_end(list);
    return result;
}

#ifndef __FAST_MATH__
double strict(double a) {
#pragma STDC FENV_ACCESS ON
    return a / 3;
}
#endif

int control(int n, int *p) {
    static int offsets[] = {&&first - &&first, &&second - &&first};
    int sum;
    p = __builtin_assume_aligned(p, 16);
    goto *(&&first + offsets[n]);
first:
    asm goto("jmp %l1" : "=r"(n) : : "memory" : second);
    asm volatile("" : "+m"(*p));
    switch (n) { case 1 ... 3: case 9: careful(); break; default: __builtin_unreachable(); }
second:
#pragma clang loop unroll(disable)
    while (__builtin_expect(n && *p, 0))
        n = __builtin_add_overflow(n, unprototyped(n), &sum) ? sum : *(int *)allocate(4);
    return n;
}

void release(int *);
void unwinding(void) {
    int guard __attribute__((cleanup(release))) = 0;
    unprototyped();
}
