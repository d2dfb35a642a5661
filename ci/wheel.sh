#!/usr/bin/env bash
# Build a wheel for this machine as a release does: from the source archive, repaired by
# auditwheel. Then install it where nothing may be compiled, and try it. It is left in dist/.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

"${PYTHON:-python3}" -m venv "$work/tools"
"$work/tools/bin/pip" install --quiet auditwheel build patchelf
"$work/tools/bin/python" -m build --outdir "$work/built" . >"$work/log" || { cat "$work/log"; exit 1; }
PATH=$work/tools/bin:$PATH auditwheel repair --wheel-dir "$work/repaired" "$work"/built/*.whl

"${PYTHON:-python3}" -m venv "$work/user"
PATH=$work/user/bin pip install --quiet --only-binary :all: "$work"/repaired/*.whl
PATH=$work/user/bin:$PATH ci/try_installed.sh
mkdir -p dist
cp -v "$work"/repaired/*.whl dist/
