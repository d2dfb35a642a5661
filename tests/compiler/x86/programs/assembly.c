// Inline assembly: constraints, modifiers, clobbers and labels.
#include <stdio.h>

__asm__(".text\nfrom_file_scope: movl $17, %eax\nret");
int from_file_scope(void);
__attribute__((naked)) static int naked(int x) { __asm__("leal 1(%rdi), %eax; ret"); }
static int global = 20;

__attribute__((noinline)) static int classify(int x) {
  int doubled;
  __asm__ goto("leal (%q1,%q1), %0; testl %1, %1; js %l[negative]; jz %l[zero]"
               : "=&r"(doubled) : "r"(x) : "cc" : negative, zero);
  return doubled + 1;
negative:
  return doubled - 1;
zero:
  return 1000;
}

int main(int argc, char **argv) {
  long a = argc + 4, high, result;
  int local = 3, either = 9, *pointer = &global;
  char carry, small = 'a';
  double real = 16;
  __asm__("addq %2, %0" : "=r"(a) : "0"(a), "i"(-2));
  __asm__("mulq %2" : "+a"(a), "=d"(high) : "rm"(1L << 63));
  __asm__("incl %0; addl %3, %1; decl %2" : "+m"(local), "+m"(*pointer), "+g"(either) : "r"(argc));
  __asm__("addl $-1, %0" : "+r"(local), "=@ccc"(carry));
  __asm__("sqrtsd %0, %0" : "+x"(real));
  __asm__("{movb $1, %h0|mov %h0, 1}; addb %h0, %b0; jmp 1f; label%=: ud2; 1:" : "+Q"(small));
  __asm__ volatile("xorl %%ebx, %%ebx; xorl %%r12d, %%r12d" ::: "rbx", "r12", "memory");
  __asm__("" : "+r"(real));
  struct { int low, kept; } pair = {0, 5};
  __asm__("" : "=g"(pair.low) : "0"(-1L));
  __asm__("rolq $32, %0" : "+r"(pair));
  printf("%d %d\n", pair.low, pair.kept);
  long double angle = 0;
  float root;
  for (int i = 0; i < 20; i++) {
    __asm__("fpatan" : "=t"(angle) : "0"(real), "u"(angle + 1) : "st(1)");
    __asm__("fsqrt; fadd %2, %0" : "=t"(root) : "0"(16.0f), "u"(real));
  }
  printf("%Lg %g\n", angle, root);
  register long fourth __asm__("r10") = 5;
  __asm__("leaq %c2(%%r10), %0" : "=r"(result) : "r"(fourth), "n"(7));
  printf("%lx %ld %d %d %d %d %g %c %ld\n", a, high, local, global, either, carry, real, small, result);
  printf("%d %d %d %d %d\n", classify(4), classify(-4), classify(0), from_file_scope(), naked(argc));
}
