/* What SROA has to get right: punning, padding, partial copies and the ABI's coercions. */
#include <stdio.h>
#include <string.h>

struct three { char a, b, c; };
struct mixed { int i; float f; };
struct floats { float x, y, z; };
struct bits { unsigned low : 3; int middle : 17; unsigned long high : 40; _Bool flag : 1; };
struct large { long a[4]; long double d; };
union padded { struct { char c; long l; } s; unsigned char bytes[16]; };
union number { double d; long l; void *p; short parts[4]; };
typedef int v4 __attribute__((vector_size(16)));

static struct three rotate(struct three t) { return (struct three){t.b, t.c, t.a}; }
static struct mixed scale(struct mixed m) { m.f *= m.i; return m; }
static struct floats cross(struct floats v) { return (struct floats){v.y, v.z, -v.x}; }
static inline long consume(struct large l) { l.a[1] = 0; return l.a[0] + l.a[1] + l.d; }
static inline struct large make(long n) { struct large l = {{n, n + 1}, n * 0.5L}; return l; }

int main(int argc, char **argv) {
    struct three t = rotate((struct three){1, argc + 1, 3});
    struct mixed m = scale((struct mixed){argc + 2, 1.5f});
    struct floats v = cross((struct floats){argc, 2, 3});
    printf("%d %d %d %g %g %g\n", t.a, t.b, t.c, m.f, v.y, v.z);

    struct bits b;
    b.middle = -argc;
    b.high = 1UL << 39;
    b.low = 9 * argc;
    b.flag = argc;
    struct bits c = b;
    printf("%u %d %lx %d\n", c.low, c.middle, (unsigned long)c.high, c.flag);

    union padded p, q;
    memset(&p, argc + 4, sizeof p);
    p.bytes[3] = 77;
    q = p;
    printf("%d %d %lx\n", q.bytes[2], q.bytes[3], q.s.l);

    union number n = {.d = -2.0 * argc};
    n.parts[0] = 0x1234;
    printf("%lx %a\n", n.l, n.d);
    n.p = argv;
    printf("%d\n", n.l == (long)argv);

    struct large l = make(argc + 9);
    long sum = consume(l);
    printf("%ld %ld %Lg\n", sum, l.a[1], l.d);

    char text[8] = "abcdefg";
    memmove(text + 1, text, 4);
    int word = 0;
    memcpy((char *)&word + 1, text + 2, 2);
    printf("%c%c %x\n", text[1], text[4], word);

    v4 lanes = {argc, 2, 3, 4};
    lanes[2] += lanes[0];
    unsigned __int128 wide = (unsigned __int128)argc << 70;
    long halves[2];
    memcpy(halves, &wide, sizeof wide);
    _Complex double z = argc + 2.0i;
    z *= z;
    printf("%d %ld %g\n", lanes[2], halves[1], __imag__ z);
}
