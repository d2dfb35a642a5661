#!/usr/bin/env bash
# Show that the dlcov on PATH gates a build with no compiler, git or other tool on PATH.
set -euo pipefail
example=$(cd "$(dirname "$0")/../examples/wordfreq" && pwd)
dlcov=$(command -v dlcov)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
cp "$example"/*.[ch] .

check() {
  local expected=$1 code=0
  shift
  cc "$@" ./*.c -o program
  PATH=$(dirname "$dlcov") "$dlcov" check program || code=$?
  [ "$code" = "$expected" ] || { echo "exit code $code, not $expected" >&2; exit 1; }
}

check 0 -g -O0
check 0 -g -O0
check 1 -g -O2
PATH=$(dirname "$dlcov") "$dlcov" report
