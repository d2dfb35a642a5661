/* Loads that must not be reused or hoisted, and work that must not be speculated. */
#include <signal.h>
#include <stdio.h>

int counter;
extern int same_counter __attribute__((alias("counter")));
static volatile sig_atomic_t signalled;
static int *leaked;

static void on_signal(int number) { signalled = number; }
__attribute__((noinline)) static void poke(void) { ++*leaked; }

__attribute__((noinline)) static int overlapping(int *a, char *b, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        sum += *a;
        b[1] = i;
    }
    return sum + *a;
}

__attribute__((noinline)) static int guarded(int *p, int divisor, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        if (p)
            sum += *p;
        if (divisor)
            sum += 100 / divisor;
    }
    return sum;
}

int main(int argc, char **argv) {
    counter = 1;
    same_counter = 2;
    printf("%d\n", counter);

    int local = 5, others[2] = {1, 2};
    leaked = &local;
    int before = local;
    poke();
    int *either = argc ? &others[0] : &others[1];
    others[0] = 3;
    *either = 4;
    others[argc] = 6;
    printf("%d %d %d %d\n", before, local, others[0], others[1]);

    printf("%d\n", overlapping(&local, (char *)&local, 4));
    printf("%d %d\n", guarded(0, argc - 1, 3), guarded(0, 0, argc - 1));

    signal(SIGUSR1, on_signal);
    int was = signalled;
    raise(SIGUSR1);
    printf("%d %d\n", was, signalled != 0);

    int shared = 1;
    int seen = shared;
    __atomic_fetch_add(&shared, 2, __ATOMIC_RELAXED);
    asm("incl %0" : "+m"(shared));
    printf("%d %d\n", seen, shared);
}
