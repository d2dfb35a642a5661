#!/usr/bin/env bash
# Build and test a copy of the tracked files with the lowest versions that pyproject.toml allows.
# Arguments go to pytest. LOWEST names a directory to keep the environment in between runs.
set -euo pipefail
cd "$(dirname "$0")/.."
work=${LOWEST:-$(mktemp -d)}
[ -n "${LOWEST:-}" ] || trap 'rm -r "$work"' EXIT
rm -rf "$work/source"
mkdir -p "$work/source"
git ls-files -z | tar --null --files-from - -c | tar -x -C "$work/source"
cd "$work/source"

"${PYTHON:-python3}" -m venv "$work/venv"
export VIRTUAL_ENV=$work/venv PATH=$work/venv/bin:$PATH
pip install --quiet uv
python - >"$work/all.txt" <<'END'
import tomllib

with open("pyproject.toml", "rb") as file:
    settings = tomllib.load(file)
project = settings["project"]
extras = project["optional-dependencies"].values()
for group in (settings["build-system"]["requires"], project["dependencies"], *extras):
    for requirement in group:
        # No test runs the linters, and they want newer libraries than dlcov does.
        if not requirement.startswith(("import-linter", "mypy", "ruff")):
            print(requirement)
END
# A test tool with no bound stays at its newest version.
grep '>=' "$work/all.txt" |
  uv pip compile --quiet --resolution lowest-direct --only-binary :all: - >"$work/lowest.txt"
uv pip install --quiet --requirement "$work/all.txt" --constraint "$work/lowest.txt"
uv pip install --quiet --no-deps --no-build-isolation --editable .
python -m pytest "$@"
