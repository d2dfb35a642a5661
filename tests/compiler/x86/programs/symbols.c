// Initialized data, aliases, sections, constructors, thread-local and atomic variables.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <wchar.h>

struct node { char tag; const char *name; long double weight; struct node *next; short tail[]; };
static struct node last = {'z', "last\n\"\\" + 1, 2.5L, &last, {1, 2}};
static const struct node *const nodes[] = {&last, 0};
static union { char c; double d; } partly = {'p'};
static const wchar_t wide[] = L"wide";
static long gap[1000] = {[998] = -5};
int (*const printer)(const char *) = puts;
int tentative, $dollar = 4, größe = 5, renamed __asm__("other.name") = 6;

int original(void) { return 3; }
int second_name(void) __attribute__((alias("original")));
extern int absent(void) __attribute__((weak));
__attribute__((weak)) int fallback = 8;
static int (*resolve(void))(void) { return original; }
int chosen(void) __attribute__((ifunc("resolve")));

__attribute__((section("entries"), used)) static const int entry = 11;
__attribute__((section("mixed"), used)) static const long plain = 1;
__attribute__((section("mixed"), used)) static const int *const relocated = &entry;
extern const int __start_entries[];
__attribute__((constructor(200))) static void later(void) { puts("later"); }
__attribute__((constructor(101))) static void sooner(void) { puts("sooner"); }
__attribute__((destructor)) static void finally(void) { puts("finally"); }

_Thread_local int own = 7;
static _Thread_local char zeroed[9];
static atomic_long counter;
static _Atomic double real;
static _Atomic unsigned char flags;
static _Atomic short product = 1;

static void *work(void *unused) {
  for (int i = 0; i < 20000; i++) counter += 2, real += 1, flags ^= 5, own++, zeroed[3]++;
  product *= 3;
  return 0;
}

int main(void) {
  printf("%s %Lg %d %c %ls %ld\n", nodes[0]->next->name, last.weight, last.tail[1], partly.c, wide, gap[998]);
  printf("%d %d %d %d\n", second_name(), absent ? 1 : 0, fallback, chosen());
  printf("%d %d %d\n", __start_entries[0], tentative + $dollar + größe + renamed, printer == puts);
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, 0);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
  printf("%ld %g %d %d %d %d\n", counter, real, flags, product, own, zeroed[3]);
  long expected = 1;
  int swapped = atomic_compare_exchange_strong(&counter, &expected, 5);
  printf("%d %ld", swapped, expected);
  printf(" %d", atomic_compare_exchange_strong(&counter, &expected, 5));
  atomic_thread_fence(memory_order_seq_cst);
  printf(" %ld", atomic_exchange(&counter, 9));
  printf(" %d", __sync_nand_and_fetch(&tentative, 6));
  printf(" %d\n", __atomic_fetch_max(&tentative, 3, __ATOMIC_RELAXED));
}
