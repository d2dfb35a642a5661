#!/usr/bin/env bash
# fuzz/run.sh WORK TARGET [SECONDS]: fuzz one parser, 20 minutes by default.
#
# TARGET is elf, macho, coff, wasm, archive, lines, dies, annotations or ir.
# WORK keeps a copy of the project built with AddressSanitizer, the corpora and any crashing input;
# delete WORK/tree after changing the code. Needs `pip install atheris` and what
# tests/measure/forms.sh needs.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
work=$(realpath -m "${1:?usage: fuzz/run.sh WORK TARGET [SECONDS]}")
target=${2:?name a target}
seconds=${3:-1200}
python=${PYTHON:-$project/.venv/bin/python}

samples=$work/samples
if [[ $target =~ ^(macho|coff|wasm)$ ]]; then
  samples=$work/container-samples
  [[ -e $samples/.built ]] || "$project/fuzz/containers.sh" "$samples"
  touch "$samples/.built"
elif [[ ! -e $samples/.built ]]; then
  "$project/tests/measure/forms.sh" "$samples"
  find "$project/tests" -name '*.ll' -exec cp {} "$samples" \;
  cd "$samples"
  for source in a m small cold; do
    clang-22 -g -S -emit-llvm "_src/$source.c"
    "$(dirname "$python")/dlcc" -O2 -g -c "_src/$source.c" -o "dlcc-$source.o"
  done
  touch .built
fi

fuzz() {
  time "$@" "$python" -m fuzz "$target" "$work/corpus/$target" "$samples" \
    -max_total_time="$seconds" -timeout=60 -rss_limit_mb=2048 -print_final_stats=1 \
    -artifact_prefix="$work/$target-"
}

cd "$project"
if [[ $target =~ ^(archive|annotations|ir)$ ]]; then
  # These parsers are plain Python, which the sanitizer would only slow down.
  fuzz env
  exit
fi

if [[ ! -e $work/tree/.built ]]; then
  mkdir -p "$work/tree"
  tar c --exclude='*.so' --exclude='_*.c' --exclude=__pycache__ \
    dlcov compiler migrations fuzz setup.py pyproject.toml README.md | tar x -C "$work/tree"
  cd "$work/tree"
  CC=clang-19 LDSHARED='clang-19 -shared -fno-sanitize-link-runtime' \
    CFLAGS='-fsanitize=address,fuzzer-no-link -w' "$python" setup.py --quiet build_ext --inplace
  touch .built
fi

cd "$work/tree"
runtime=$("$python" -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so
# With Python's own allocator, the sanitizer would not see the end of a small section.
# Recording each allocation's stack would take much of the time.
fuzz env LD_PRELOAD="$runtime" PYTHONMALLOC=malloc \
  ASAN_OPTIONS=detect_leaks=0:malloc_context_size=0:quarantine_size_mb=16
