#!/usr/bin/env bash
# fuzz/containers.sh OUT: build Mach-O, COFF and wasm samples that have every table that we parse.
#
# They are tiny, so that a mutation often hits a header or a table. In each folder, m.o is the object
# that the others were made from, and m.debug is a separate debug file.
set -euo pipefail
out=$(realpath -m "${1:?usage: fuzz/containers.sh OUT}")
mkdir -p "$out"
cat > "$out/m.c" <<'END'
volatile int seen;
__attribute__((weak)) int leaf(int x) { return seen + x; }
__attribute__((noinline)) static int twice(int x) { return leaf(x) + leaf(seen); }
int unused(int x) { return leaf(x) - 1; }
int start(int x) { char frame[x]; return twice(x) + leaf(frame[seen]); }
END

sample() { mkdir -p "$out/$1" && cd "$out/$1"; }
compile() {
  clang-22 -O1 -g -fno-stack-protector -mno-stack-arg-probe -funwind-tables -fno-ident \
    -fdebug-compilation-dir=. -c ../m.c -target "$@"
}

for arch in arm64 x86_64; do
  sample "macho-$arch"
  compile "$arch-apple-macos13" -femit-dwarf-unwind=always
  ld64.lld-22 -arch $arch -platform_version macos 13 13 -e _start -dead_strip m.o -o prog
  dsymutil-22 --flat --accelerator=None prog -o m.debug
  llvm-ar-22 --format=darwin rc lib.a m.o
done
sample macho-fat
for target in i386-apple-macos10.12 armv7-apple-ios9; do
  compile $target -gdwarf-5 -o "${target%%-*}.o"
done
llvm-lipo-22 -create i386.o armv7.o -output fat.o
llvm-lipo-22 -create -fat64 ../macho-*/lib.a -output fat.a

for pair in x86_64:i386pep i686:i386pe aarch64:arm64pe armv7:thumb2pe; do
  sample "coff-${pair%:*}"
  compile "${pair%:*}-w64-mingw32" -ffunction-sections
  ld.lld-22 -m "${pair#*:}" --shared --gc-sections --exclude-all-symbols -e start m.o -o lib.dll
done
sample coff-gnu
mingw=x86_64-w64-mingw32
$mingw-gcc -O1 -g -fno-stack-check -mno-stack-arg-probe -Wa,-mbig-obj -c ../m.c
$mingw-ld --build-id -e start m.o -o prog.exe
$mingw-objcopy --only-keep-debug --compress-debug-sections prog.exe m.debug
$mingw-objcopy --strip-all --add-gnu-debuglink=m.debug prog.exe stripped.exe
sample coff-codeview
compile x86_64-pc-windows-msvc -gcodeview -o object_with_a_long_name.obj
lld-link-22 /debug /entry:start /subsystem:console /out:prog.exe ./*.obj
llvm-lib-22 /out:library.lib ./*.obj

for bits in 32 64; do
  sample "wasm$bits"
  compile wasm$bits -gdwarf-$((bits / 32 + 3))
  link=(wasm-ld-22 -mwasm$bits --no-entry --export=start --build-id m.o)
  "${link[@]}" -o m.debug
  "${link[@]}" --import-memory --import-table --emit-relocs -o prog.wasm
  "${link[@]}" --strip-all -o stripped.wasm
  printf '\0\34\23external_debug_info\7m.debug' >> stripped.wasm
  llvm-ar-22 rc lib.a m.o
done
# A component that holds a component that holds a module. The sizes are LEB128s of two bytes.
wrapped() {
  local size; size=$(stat -c %s "$2")
  printf '\0asm\15\0\1\0%b' "$(printf '\\x%x' "$1" $((size % 128 + 128)) $((size / 128)))"
  cat "$2"
}
wrapped 1 prog.wasm > inner.wasm
wrapped 4 inner.wasm > outer.wasm
