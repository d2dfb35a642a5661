// Every integer operator at every width, on the values at which mistakes show.
#include <stdint.h>
#include <stdio.h>

static uint64_t hash;
static void mix(unsigned __int128 value) {
  hash = (hash ^ (uint64_t)value) * 0x100000001b3 + (uint64_t)(value >> 64);
  hash ^= hash >> 29;
}

#define ONE ((unsigned __int128)1)
static volatile unsigned __int128 samples[] = {
    0, 1, 2, 7, 127, 128, 255, 0x7fff, 0x8000, 0x7fffffff, 0x80000000, 0xffffffff, ONE << 32,
    (ONE << 63) - 1, ONE << 63, (ONE << 64) - 1, ONE << 64, (ONE << 127) - 1, ONE << 127,
    -ONE, -ONE * 10, 0x123456789abcdef * (ONE << 40) + 99};
enum { COUNT = sizeof samples / sizeof *samples };

#define OPERATORS(NAME, T, U, BITS)                                                    \
  static void NAME(void) {                                                             \
    for (int i = 0; i < COUNT; i++)                                                    \
      for (int j = 0; j < COUNT; j++) {                                                \
        T a = samples[i], b = samples[j];                                              \
        unsigned n = (unsigned)(samples[j] + i * 13) % BITS;                           \
        mix((T)((U)a + (U)b)), mix((T)((U)a - (U)b) ^ (a & ~b)), mix((T)(1u * (U)a * (U)b)); \
        mix((a < b) + 2 * (a >= b) + 4 * (a == b)), mix(a > 5 ? a : b);                \
        mix((T)((U)a << n)), mix(a >> n), mix(a >> (BITS - 2));                        \
        if (b != 0 && b != (T)-1) mix(a / b), mix(a % b);                              \
        mix(a / 4), mix(a % 8), mix(a / 7), mix(a % 10);                               \
      }                                                                                \
    printf(#NAME " %lx\n", hash);                                                      \
  }
OPERATORS(s8, int8_t, uint8_t, 8)
OPERATORS(u16, uint16_t, uint16_t, 16)
OPERATORS(s32, int32_t, uint32_t, 32)
OPERATORS(u32, uint32_t, uint32_t, 32)
OPERATORS(s64, int64_t, uint64_t, 64)
OPERATORS(u64, uint64_t, uint64_t, 64)
OPERATORS(s128, __int128, unsigned __int128, 128)
OPERATORS(u128, unsigned __int128, unsigned __int128, 128)
OPERATORS(s13, _BitInt(13), unsigned _BitInt(13), 13)
OPERATORS(u41, unsigned _BitInt(41), unsigned _BitInt(41), 41)
OPERATORS(s97, _BitInt(97), unsigned _BitInt(97), 97)
OPERATORS(s150, _BitInt(150), unsigned _BitInt(150), 150)

#define OVERFLOWS(T)                                         \
  {                                                          \
    T a = samples[i], b = samples[j], r;                     \
    mix(__builtin_add_overflow(a, b, &r)), mix(r);           \
    mix(__builtin_sub_overflow(a, b, &r)), mix(r);           \
    mix(__builtin_mul_overflow(a, b, &r)), mix(r);           \
  }
static void overflows(void) {
  for (int i = 0; i < COUNT; i++)
    for (int j = 0; j < COUNT; j++) {
      OVERFLOWS(int8_t) OVERFLOWS(int) OVERFLOWS(unsigned) OVERFLOWS(long) OVERFLOWS(unsigned long)
      OVERFLOWS(unsigned __int128)
      int mixed;
      mix(__builtin_mul_overflow((long)samples[i], (unsigned long)samples[j], &mixed)), mix(mixed);
      mix(__builtin_elementwise_add_sat((int)samples[i], (int)samples[j]));
      mix(__builtin_elementwise_sub_sat((unsigned)samples[i], (unsigned)samples[j]));
    }
  printf("overflows %lx\n", hash);
}

static void bits(void) {
  for (int i = 0; i < COUNT; i++) {
    unsigned __int128 wide = samples[i];
    uint64_t x = wide;
    mix(__builtin_popcount(x)), mix(__builtin_popcountll(x)), mix(__builtin_popcountg(wide));
    mix(__builtin_clzg(wide, -1)), mix(__builtin_ctzg(wide, -1)), mix(__builtin_clzg(x, 64));
    mix(__builtin_clzg((uint8_t)x, 8)), mix(__builtin_ctzg((uint16_t)x, 16));
    mix(__builtin_ffs(x)), mix(__builtin_parityll(x)), mix(__builtin_clrsb(x));
    mix(__builtin_bswap16(x)), mix(__builtin_bswap32(x)), mix(__builtin_bswap64(x));
    mix(__builtin_bitreverse8(x)), mix(__builtin_bitreverse64(x));
    mix(__builtin_rotateleft8(x, i)), mix(__builtin_rotateright16(x, i));
    mix(__builtin_rotateleft32(x, i * 3)), mix(__builtin_rotateright64(x, i * 5));
    mix(__builtin_labs(x >> 1 | x << 63 | 1));
  }
  printf("bits %lx\n", hash);
}

struct __attribute__((packed)) fields {
  unsigned a : 3;
  int b : 21;
  char gap;
  long c : 37;
  char gap2;
  __int128 d : 70;
  _Bool e : 1;
};
static void bit_fields(void) {
  static struct fields f = {5, -77, 1, -123456789012, 2, -3, 1};
  for (int i = 0; i < COUNT; i++) {
    mix(f.a), mix(f.b), mix(f.c), mix(f.d), mix(f.e), mix(f.gap + f.gap2);
    f.a += samples[i], f.b = samples[i], f.c ^= samples[i], f.d = samples[i], f.e = !f.e;
  }
  printf("bit-fields %lx\n", hash);
}

int main(void) {
  s8(), u16(), s32(), u32(), s64(), u64(), s128(), u128(), s13(), u41(), s97(), s150();
  overflows(), bits(), bit_fields();
}
