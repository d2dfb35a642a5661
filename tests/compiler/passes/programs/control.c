/* Control flow that the CFG passes and the inliner must not break. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

static jmp_buf escape;
static void leave(int code) { longjmp(escape, code); }

static int retried(int seed) {
    int unchanged = seed * 3;
    volatile int tries = 0;
    if (setjmp(escape) < 3) {
        tries++;
        leave(tries);
    }
    return unchanged + tries;
}

static int interpret(const char *code) {
    static void *const labels[] = {&&add, &&twice, &&stop};
    int value = 1;
    goto *labels[*code++ - '0'];
add:
    value += 3;
    goto *labels[*code++ - '0'];
twice:
    for (int i = 0; i < 2; i++)
        value *= 2;
    goto *labels[*code++ - '0'];
stop:
    return value;
}

static int duff(int n) {
    int sum = 0, rounds = (n + 2) / 3;
    switch (n % 3) {
    case 0: do { sum += rounds;
    case 2:      sum *= 2;
    case 1:      sum++;
            } while (--rounds > 0);
    }
    return sum;
}

static int search(int limit) {
    int a = 0, b = 1, found = -1;
    for (int i = 0; i < limit && found < 0; i++) {
        int j = 0;
        while (j < i || a == 0) {
            int t = a;
            a = b;
            b = t + (j++ & 1);
            if (b % 7 == 3)
                continue;
            if (a > 40)
                goto out;
        }
        if (a % 11 == 10)
            found = i;
    }
out:
    return found * 1000 + a + b;
}

static inline __attribute__((always_inline)) int scratch(int n) {
    volatile char buffer[n];
    buffer[n - 1] = 1;
    return buffer[n - 1];
}

static int first_of(int count, ...) {
    va_list list;
    va_start(list, count);
    int first = va_arg(list, int);
    va_end(list);
    return first;
}

static int odd(int n);
static int even(int n) { return n == 0 || odd(n - 1); }
static int odd(int n) { return n != 0 && even(n - 1); }

static inline int jumps(int n) {
    asm goto("test %0, %0; jz %l1" : : "r"(n) : "cc" : zero);
    return 1;
zero:
    return 2;
}

int main(int argc, char **argv) {
    printf("%d %d %d %d\n", retried(argc), interpret("01012"), duff(argc + 6), duff(argc + 8));
    for (int limit = 0; limit < 30; limit += 7)
        printf("%d\n", search(limit));
    long total = 0;
    for (int i = 0; i < 100000; i++)
        total += scratch(argc * 4096);
    printf("%ld %d %d %d%d\n", total, first_of(1, 8), even(argc + 6), jumps(argc), jumps(argc - 1));
}
