#!/bin/bash
# forms.sh OUTDIR [REGEX]: build one tiny program in many forms, one subfolder each.
# Self-contained (sources are below). A form that cannot be built is logged in
# OUTDIR/_log/NAME.log and listed in OUTDIR/_log/status.tsv; the rest carry on.
# Debian packages: clang-19 clang-22 llvm-22 lld-22 elfutils dwz gcc-mingw-w64-x86-64-win32; and rustc.
set -u
export DEBUGINFOD_URLS=
OUT=$(realpath -m "${1:?usage: forms.sh OUTDIR [REGEX]}"); ONLY=${2:-.}
S=$OUT/_src; mkdir -p "$S/inc" "$OUT/_log"
CL=clang-22; CX=clang++-22; LLD="--ld-path=$(command -v ld.lld-22)"
GLLD="-B/usr/lib/llvm-22/bin -fuse-ld=lld"

# The tests run this script once for each form, so writing the sources starts no process.
put() { local text; IFS= read -rd '' text; printf %s "$text" > "$1"; }
put "$S/inc/mix.h" <<'E'
static inline int mix(int a, int b) {
  int r = a * 31;
  return r ^ (b + 7);
}
E
put "$S/a.c" <<'E'
#include "inc/mix.h"
struct pair { int lo, hi; };
extern void sink(int);
extern void give_up(int) __attribute__((cold, noreturn));
#define KEEP __attribute__((noinline))
KEEP int twin_one(int x) { sink(x); return x * 5 + 1; }
KEEP int twin_two(int x) { sink(x); return x * 5 + 1; }
KEEP int walk(struct pair *p, int n) {
  int t = 0;
  for (int i = 0; i < n; i++) {
    if (p[i].lo < 0) { sink(t); sink(i); give_up(p[i].hi); }
    if (p[i].lo & 1) { sink(i); t += mix(p[i].lo, t); }
    else { sink(n); t -= mix(p[i].hi, t); }
  }
  return t;
}
#define X4(s) s s s s
#ifdef LONG
#define MANY(s) X4(X4(X4(X4(s))))
#else
#define MANY(s) X4(s)
#endif
KEEP int never_called(volatile int *v) {
  MANY(v[1] += v[2] * 3; v[3] ^= v[1];)
  return *v;
}
E
put "$S/m.c" <<'E'
struct pair { int lo, hi; };
int twin_one(int), twin_two(int), walk(struct pair *, int);
volatile int seen;
__attribute__((noinline)) void sink(int v) { seen += v; }
__attribute__((cold, noreturn, noinline)) void give_up(int v) { seen = v; __builtin_trap(); }
int main(int argc, char **argv) {
  struct pair p[2] = {{argc, 2}, {3, 4}};
  (void)argv;
  return (walk(p, 2) + twin_one(argc) + twin_two(argc)) == 0;
}
E
put "$S/box.h" <<'E'
template <class T> struct Box {
  T v;
  __attribute__((noinline)) Box(T x) : v(x) {}
  __attribute__((noinline)) T grow(T k) {
    for (T i = 0; i < k; i++) v = v * 3 + i;
    return v;
  }
};
E
printf '#include "box.h"\nint left(int n) { Box<int> b(n); return b.grow(n); }\n' > "$S/x.cc"
printf '#include "box.h"\nint left(int);\nint main(int n, char **) { Box<int> b(2); return b.grow(n) == left(n); }\n' > "$S/y.cc"
printf '__thread int mine;\nint bump(int k) {\n  return mine += k;\n}\n' > "$S/tls.c"
printf 'const int table[3] = {1, 2, 3};\n' > "$S/data.c"
printf 'int f(int a, int b) {\n  int t = a * b;\n  return t + 3;\n}\nint g(int a) {\n  return a ^ 9;\n}\n' > "$S/small.c"
printf 'int f(int x) {\n  if (x > 3) __builtin_unreachable();\n  return x;\n}\nvoid empty(void) { __builtin_unreachable(); }\nint g(int x) { return x + 1; }\n' > "$S/empty.c"
printf 'int f(int x) {\n#line 4000000000 "gen.y"\n  x *= 3;\n#line 7 "gen.y"\n  return x + 1;\n}\n' > "$S/line.c"
put "$S/cold.c" <<'E'
extern void rare(int) __attribute__((cold));
extern int usual(int);
int pick(int x) {
  int r = usual(x);
  if (r < 0) { rare(r); rare(x); r = usual(-x); }
  return r + x;
}
E
put "$S/hole.c" <<'E'
int before(int x) { return x + 1; }
#ifdef __clang__
__attribute__((nodebug))
#endif
int hidden(int x) { return x * 7 + x / 3; }
int same(int x) { return x * 7 + x / 3; }
int after(int x) { return x - 1; }
E
put "$S/s.S" <<'E'
  .text
  .globl sized, unsized
  .type sized, @function
sized:
  lea 1(%rdi), %eax
  ret
  .size sized, .-sized
  .p2align 4
unsized:
  xor %eax, %eax
  ret
  .long 1, 2, 3, 4
  .section .note.GNU-stack,"",@progbits
E
put "$S/l.rs" <<'E'
#[inline(never)]
pub fn fold(v: &[u32]) -> u32 { v.iter().fold(1, |a, b| a.wrapping_mul(3) ^ b) }
E
put "$S/r.rs" <<'E'
fn main() {
    let n = std::env::args().count() as u32;
    println!("{}", l::fold(&[n, 2, 3]));
}
E
put "$S/rom.ld" <<'E'
ENTRY(main)
SECTIONS { . = 0; .text : { *(.text.sink) *(.text*) } .bss : { *(.bss* .sbss*) } /DISCARD/ : { *(.ARM.exidx*) } }
E

form() { # NAME COMMANDS
  [[ $1 =~ $ONLY ]] || return 0
  rm -rf "${OUT:?}/$1"; mkdir -p "$OUT/$1"
  (cd "$OUT/$1" || exit; set -e; eval "$2") > "$OUT/_log/$1.log" 2>&1
  local rc=$?; printf '%s\t%s\n' "$1" "$rc" >> "$OUT/_log/status.tsv"
  [ $rc = 0 ] || echo "NOT BUILT: $1: $(head -1 "$OUT/_log/$1.log")"
}
objs() { "$@" -c "$S/a.c" "$S/m.c"; }
both() { objs "$@"; "$@" a.o m.o -o prog; }
cxx()  { "$@" -c "$S/x.cc" "$S/y.cc"; "$@" x.o y.o -o prog; }
FS=-ffunction-sections
# never_called is then so long that, discarded and put at 0, it covers all the live code.
LONG=-DLONG

# versions and compilers
for v in 2 3 4 5; do
  form gcc-dwarf$v   "both gcc -O2 -gdwarf-$v"
  form clang-dwarf$v "both $CL -O2 -gdwarf-$v"
done
form clang19 "both clang-19 -O2 -g"
form gcc-O0   'both gcc -O0 -g'
form clang-O0 'both $CL -O0 -g'
form gcc-g3   'both gcc -O2 -g3'
form gcc-dwarf64        'both gcc -O2 -g -gdwarf64'
form gcc-dwarf64-v4     'both gcc -O2 -gdwarf-4 -gdwarf64'
form gcc-dwarf64-noas   'both gcc -O2 -g -gdwarf64 -gno-as-loc-support'
form gcc-noas           'both gcc -O2 -g -gno-as-loc-support'
form clang-dwarf64      'both $CL -O2 -g -gdwarf64'
form clang-gas          'both $CL -O2 -g -fno-integrated-as'
form clang-embed-source 'both $CL -O2 -g -gembed-source'
form clang-profiling    'both $CL -O2 -g -fdebug-info-for-profiling'
form mixed-versions     'gcc -O2 -gdwarf-3 -c $S/a.c; $CL -O2 -gdwarf-5 -c $S/m.c; gcc a.o m.o -o prog'
form mixed-nodebug      'gcc -O2 -c $S/a.c; gcc -O2 -g -c $S/m.c; gcc a.o m.o -o prog'
# sections, duplicates
form gcc-funcsec     'objs gcc -O2 -g $FS'
form clang-funcsec   'objs $CL -O2 -g $FS'
form clang-samenames 'objs $CL -O2 -g $FS -fno-unique-section-names'
form clang-bbsections 'both $CL -O2 -g -fbasic-block-sections=all'
form gcc-hotcold     'gcc -O2 -g -c $S/cold.c; nm cold.o | grep -q pick.cold; gcc -shared cold.o -o cold.so'
form nodebug-func    'gcc -O2 -g -c $S/hole.c -o gcc.o; $CL -O2 -g -c $S/hole.c -o clang.o'
form gc-noas         'both gcc -O2 -g $FS $LONG -gno-as-loc-support -Wl,--gc-sections'
form many-sections   '{ echo ".file 1 \"big.c\""; seq 66000 | sed "s/.*/.section .text.f&,\"ax\"\nret/"; printf ".section .text.last,\"ax\"\n.type last,@function\nlast:\n.loc 1 7\nret\n.size last,1\n"; } > big.s; $CL -c big.s; rm big.s'
for l in bfd gold lld; do
  U="-fuse-ld=$l"; [ $l = lld ] && U=$GLLD
  form comdat-$l      "cxx g++ -O1 -g $U"
  form comdat-diff-$l "g++ -O2 -g -c $S/x.cc; g++ -O0 -g -c $S/y.cc; g++ $U x.o y.o -o prog"
  form gc-$l          "both gcc -O2 -g $FS $LONG -fno-ipa-icf $U -Wl,--gc-sections"
  form gc-v4-$l       "both $CL -O2 -gdwarf-4 $FS $LONG $U -Wl,--gc-sections"
  form emit-relocs-$l "both gcc -O2 -g $U -Wl,--emit-relocs"
  [ $l = bfd ] || form icf-$l "both $CL -O2 -g $FS $U -Wl,--icf=all"
done
form comdat-clang 'cxx $CX -O1 -g'
form gcc-ipa-icf  'printf "static __attribute__((noinline)) int p(int x){return x*x+3;}\nstatic __attribute__((noinline)) int q(int x){return x*x+3;}\nint r(int x){return x*7+x/3;}\nint s(int x){return x*7+x/3;}\nint t(int x){return p(x)+q(x+1);}\n" > i.c; gcc -O2 -g -c i.c'
form gc-lld-minus1 'both $CL -O2 -g $FS $LONG $LLD -Wl,--gc-sections "-Wl,-z,dead-reloc-in-nonalloc=.debug_line=0xffffffffffffffff"'
form ld-r-bfd 'objs gcc -O2 -g; ld -r a.o m.o -o all.o; rm a.o m.o'
form ld-r-lld 'objs $CL -O2 -g $FS; ld.lld-22 -r a.o m.o -o all.o; rm a.o m.o'
# containers
form ar-gnu  'objs gcc -O2 -g; cp a.o a_member_with_a_long_name.o; ar rcs lib.a a_member_with_a_long_name.o m.o; rm *.o'
form ar-dupnames 'gcc -O2 -g -c $S/a.c -o u.o; ar qc lib.a u.o; gcc -O2 -g -c $S/m.c -o u.o; ar qc lib.a u.o; rm u.o'
form ar-thin 'objs gcc -O2 -g; mkdir lib; ar rcsT lib/lib.a a.o m.o'
form ar-bsd  'objs $CL -O2 -g; llvm-ar-22 --format=bsd rcs lib.a a.o m.o; rm *.o'
form shared  'gcc -O2 -g -fPIC -shared $S/a.c -o liba.so.1.0; ln -s liba.so.1.0 liba.so.1; ln -s liba.so.1 liba.so; echo "INPUT(liba.so.1)" > libscript.so'
form pie     'gcc -O2 -g -fPIE -pie $S/a.c $S/m.c -o prog'
form no-pie  'gcc -O2 -g -no-pie $S/a.c $S/m.c -o prog'
form static  'gcc -O2 -g -static $S/a.c $S/m.c -o prog'
form build-tree 'objs gcc -O2 -g; ar rcs liba.a a.o; gcc m.o liba.a -o prog'
# compression
for z in zlib zlib-gnu; do form gz-gcc-$z "both gcc -O2 -g -gz=$z"; done
for z in zlib zstd; do form gz-clang-$z "both $CL -O2 -g -gz=$z $LLD"; done
form gz-bfd-zstd 'gcc -O2 -g $S/a.c $S/m.c -Wl,--compress-debug-sections=zstd -o prog'
form gz-gnu-small 'gcc -O2 -g -gz=zlib-gnu -shared $S/small.c -o s.so; gcc -O2 -g1 -gz=zlib-gnu -shared $S/a.c -o g1.so'
# debug info elsewhere
for v in 4 5; do
  form split-gcc$v   "both gcc -O2 -gdwarf-$v -gsplit-dwarf"
  form split-clang$v "both $CL -O2 -gdwarf-$v -gsplit-dwarf; llvm-dwp-22 a.dwo m.dwo -o prog.dwp"
done
form split-single 'both $CL -O2 -g -gsplit-dwarf=single'
link() { gcc -O2 -g $S/a.c $S/m.c -o prog; objcopy --only-keep-debug prog prog.debug; objcopy "$1" --add-gnu-debuglink=prog.debug prog; }
form debuglink         'link --strip-all'
form debuglink-subdir  'link --strip-debug; mkdir .debug; mv prog.debug .debug/'
form debuglink-missing 'link --strip-debug; rm prog.debug'
form debuglink-stale   'link --strip-debug; gcc -O0 -g $S/a.c $S/m.c -o t; objcopy --only-keep-debug t prog.debug; rm t'
form eu-strip 'gcc -O2 -g $S/a.c $S/m.c -o prog; eu-strip -f prog.debug prog'
two() { g++ -O2 -g $S/x.cc $S/y.cc -o p1; g++ -O1 -g $S/x.cc $S/y.cc -o p2; }
form dwz-single 'two; rm p2; dwz p1'
form dwz-multi  'two; dwz -m common.debug p1 p2'
form dwz-sup    'two; dwz --dwarf-5 -m common.debug p1 p2'
form dwz-abs    'two; dwz -m common.debug -M $PWD/common.debug p1 p2'
form dwz-parent 'two; mkdir bin; mv p1 p2 bin; dwz -m common.debug -r bin/p1 bin/p2'
# amount of debug info
form gcc-g1     'both gcc -O2 -g1'
form clang-gmlt 'both $CL -O2 -gline-tables-only'
form clang-directives-only 'both $CL -O2 -gline-directives-only'
form no-g       'both gcc -O2'
form stripped   'gcc -O2 -g -s $S/a.c $S/m.c -o prog'
form strip-debug 'both gcc -O2 -g; strip -g prog a.o m.o'
form no-symtab  'gcc -O2 -g $S/a.c $S/m.c -o prog; llvm-objcopy-22 --strip-all "--keep-section=.debug_*" -w prog'
form no-shdrs   'gcc -O2 -g $S/a.c $S/m.c -o prog; llvm-objcopy-22 --strip-sections prog'
form data-only  'gcc -g -c $S/data.c -o gcc.o; $CL -g -c $S/data.c -o clang.o'
form empty-func 'gcc -O2 -g -c $S/empty.c -o gcc.o; $CL -O2 -g -c $S/empty.c -o clang.o'
form line-directive 'gcc -w -g -c $S/line.c -o gcc.o; $CL -w -g -c $S/line.c -o clang.o'
for v in 4 5; do
  form types-gcc$v   "cxx g++ -O1 -gdwarf-$v -fdebug-types-section"
  form types-clang$v "cxx $CX -O1 -gdwarf-$v -fdebug-types-section"
done
form types-ld-r 'cxx g++ -O1 -g -fdebug-types-section; ld -r x.o y.o -o all.o; rm x.o y.o prog'
form prefix-map 'both gcc -O2 -g -fdebug-prefix-map=$S=/src -fdebug-prefix-map=$PWD=.; $CL -O2 -g -ffile-prefix-map=$S= -fdebug-compilation-dir=. -c $S/a.c -o clang.o'
form names-utf8   'cp -r $S/inc .; cp $S/a.c "größe 計算.c"; gcc -O2 -g -c größe*.c -o gcc-ü.o; $CL -O2 -g -c größe*.c -o clang.o'
form names-latin1 'cp -r $S/inc .; n=$(printf "gr\366\337e.c"); cp $S/a.c $n; gcc -O2 -g -c $n -o gcc.o; $CL -O2 -g -c $n -o clang.o'
form symbols-utf8 'printf "int größe(int x) { return x + 1; }\n" > u.c; gcc -O2 -g $FS -c u.c'
form pch 'gcc -g -x c-header $S/inc/mix.h -o mix.h.gch; $CL -g -x c-header $S/inc/mix.h -o mix.pch'
# LTO
form lto-clang     'both $CL -O2 -g -flto $LLD'
form lto-clang-thin 'both $CL -O2 -g -flto=thin $LLD -Wl,--thinlto-jobs=1'
form lto-clang-fat 'objs $CL -O2 -g -flto -ffat-lto-objects'
form lto-gcc-slim  'both gcc -O2 -g -flto'
form lto-gcc-fat   'both gcc -O2 -g -flto -ffat-lto-objects'
# assembly
form asm 'gcc -g -c $S/s.S -o gas.o; $CL -g -c $S/s.S -o clang.o; gcc -c $S/s.S -o nog.o'
form asm-from-c 'gcc -O2 -g -S $S/a.c; gcc -c a.s; $CL -O2 -g -S $S/m.c; $CL -c m.s'
form crel 'objs $CL -O2 -g $FS -Wa,--crel,--allow-experimental-crel'
# other machines: objects, a TLS object, and a linked image where lld can make one
cross() { local t=$1; shift
  objs $CL -target $t -O2 -g -ffreestanding $FS "$@"
  $CL -target $t -O2 -g "$@" -c $S/a.c -o onetext.o
  $CL -target $t -O2 -g "$@" -c $S/tls.c || true
  ld.lld-22 -e main --gc-sections --unresolved-symbols=ignore-all a.o m.o -o prog || true; }
form aarch64     'cross aarch64-linux-gnu'
form aarch64-be  'cross aarch64_be-linux-gnu'
form arm         'cross armv7-linux-gnueabihf -marm'
form thumb       'cross thumbv7m-none-eabi $LONG'
form riscv64     'cross riscv64-linux-gnu -march=rv64gc -mrelax $LONG'
form riscv64-norelax 'cross riscv64-linux-gnu -march=rv64gc -mno-relax'
form riscv32     'cross riscv32-none-elf -march=rv32imac -mrelax'
form loongarch64 'cross loongarch64-linux-gnu -mrelax $LONG'
form loongarch64-norelax 'cross loongarch64-linux-gnu -mno-relax'
form ppc64       'cross powerpc64-linux-gnu'
form ppc64le     'cross powerpc64le-linux-gnu'
form ppc32       'cross powerpc-linux-gnu'
form s390x       'cross s390x-linux-gnu'
form mips        'cross mips-linux-gnu'
form micromips   'cross mipsel-linux-gnu -mmicromips'
form mips64el    'cross mips64el-linux-gnuabi64'
form i386        'cross i386-linux-gnu'
form x32         'cross x86_64-linux-gnux32'
form sparc64     'cross sparcv9-linux-gnu'
form hexagon     'cross hexagon-unknown-elf'
form tls-x86-64  'gcc -O2 -g -c $S/tls.c -o gcc.o; $CL -O2 -g -c $S/tls.c -o clang.o; gcc -m32 -O2 -g -c $S/tls.c -o gcc32.o; gcc -O2 -g -fPIC -shared $S/tls.c -o t.so'
for t in avr msp430 bpf; do form $t "$CL -target $t -O2 -g -w $FS -c $S/small.c -o fs.o; $CL -target $t -O2 -g -w -c $S/small.c"; done
form avr-linked '$CL -target avr -mmcu=atmega328p -O2 -g -w -c $S/small.c; ld.lld-22 -e f small.o -o prog; rm small.o'
form msp430-linked '$CL -target msp430 -O2 -g -w -c $S/small.c; ld.lld-22 -e f --unresolved-symbols=ignore-all small.o -o prog; rm small.o'
form thumb-rom0 'objs $CL -target thumbv7m-none-eabi -O2 -g $FS $LONG; ld.lld-22 -T $S/rom.ld --gc-sections a.o m.o -o prog; rm *.o'
form thumb-emit-relocs 'objs $CL -target thumbv7m-none-eabi -O2 -g $FS; ld.lld-22 -e main -q a.o m.o -o prog; rm *.o'
form i386-emit-relocs  'objs gcc -m32 -fno-pic -O2 -g; ld -m elf_i386 -e main -q a.o m.o -o prog; rm *.o'
form riscv-emit-relocs 'objs $CL -target riscv64-linux-gnu -O2 -g; ld.lld-22 -e main -q a.o m.o -o prog; rm *.o'
# Rust
form rust     'rustc -g -O -C codegen-units=1 --crate-type rlib $S/l.rs; rustc -g -O -C codegen-units=1 --extern l=libl.rlib $S/r.rs -o prog'
form rust-nog 'rustc -O -C codegen-units=1 --crate-type rlib $S/l.rs; rustc -O -C codegen-units=1 --extern l=libl.rlib $S/r.rs -o prog'
form rust-lto 'rustc -g -O -C linker-plugin-lto --crate-type rlib $S/l.rs'
form gz-lld-zstd-large '{ echo ".file 1 \"big.c\""; echo ".globl _start"; echo _start:; seq 200000 | awk "{print \".loc 1\", \$1*977%50000+1, \$1%200; print \"nop\"}"; } > big.s; $CL -c big.s; ld.lld-22 --threads=1 --compress-debug-sections=zstd big.o -o prog; rm big.s big.o'
# an interrupted build
form partial 'gcc -O2 -g -c $S/a.c; : > empty.o; head -c 3000 a.o > cut.o; head -c -300 a.o > tail.o; rm a.o'
# not ELF
MACOS='-platform_version macos 13 13 -undefined dynamic_lookup'
form macho 'objs $CL -target arm64-apple-macos13 -O2 -g; ld64.lld-22 -arch arm64 $MACOS -dead_strip a.o m.o -o prog'
form macho-dsym 'objs $CL -target x86_64-apple-macos13 -O2 -g -gdwarf-5; ld64.lld-22 -arch x86_64 $MACOS a.o m.o -o prog; dsymutil-22 prog'
form macho-dylib 'objs $CL -target x86_64-apple-macos13 -O2 -g; llvm-ar-22 --format=darwin rc lib.a a.o; ld64.lld-22 -arch x86_64 $MACOS -dylib -dead_strip -exported_symbol _main m.o lib.a -o lib.dylib; rm a.o'
form macho-fat 'for t in i386-apple-macos10.12 armv7-apple-ios9 arm64_32-apple-watchos6; do $CL -target $t -O2 -g -c $S/m.c -o ${t%%-*}.o; done; llvm-lipo-22 -create *.o -segalign i386 10 -segalign armv7 10 -segalign arm64_32 10 -output fat; rm *.o'
form coff  '$CL -target x86_64-w64-mingw32 -O2 -g -c $S/a.c -o dwarf.o; $CL -target x86_64-pc-windows-msvc -O2 -g -gcodeview -c $S/a.c -o codeview.obj'
form coff-arm 'for t in aarch64 armv7; do $CL -target $t-w64-mingw32 -O2 -g -c $S/m.c -o $t.o; done'
form coff-bigobj 'x86_64-w64-mingw32-gcc -O2 -g -Wa,-mbig-obj -c $S/a.c'
form pe-gnu 'objs x86_64-w64-mingw32-gcc -O2 -g -Dmain=start; x86_64-w64-mingw32-ld --build-id -e start a.o m.o -o prog.exe'
form pe-lld-i386 'objs $CL -target i686-w64-mingw32 -O2 -g -Dmain=start -ffunction-sections; ld.lld-22 -m i386pe --gc-sections -e _start a.o m.o -o prog.exe'
form pe-lld-arm64 'objs $CL -target aarch64-w64-mingw32 -O2 -g -Dmain=start; ld.lld-22 -m arm64pe --shared -e start a.o m.o -o lib.dll'
form pe-zdebug 'objs x86_64-w64-mingw32-gcc -O2 -g -Dmain=start; x86_64-w64-mingw32-ld -e start a.o m.o -o prog.exe; x86_64-w64-mingw32-objcopy --compress-debug-sections prog.exe; rm *.o'
form wasm  'objs $CL -target wasm32 -O2 -g; wasm-ld-22 --no-entry --export=__main_argc_argv --build-id a.o m.o -o prog.wasm'
form wasm64 'objs $CL -target wasm64 -O2 -g -gdwarf-5; wasm-ld-22 -mwasm64 --no-entry --export=__main_argc_argv --emit-relocs a.o m.o -o prog.wasm'
form wasm-partial 'objs $CL -target wasm32 -O2 -g; wasm-ld-22 -r a.o m.o -o both.o'
