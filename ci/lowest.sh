#!/usr/bin/env bash
# Build and test a copy of the tracked files with the lowest versions that pyproject.toml allows.
# Arguments go to pytest. LOWEST names a directory to keep the environment in between runs.
set -euo pipefail
cd "$(dirname "$0")/.."
work=${LOWEST:-$(mktemp -d)}
[ -n "${LOWEST:-}" ] || trap 'rm -r "$work"' EXIT
mkdir -p "$work/source"
git ls-files -z | tar --null --files-from - -c | tar -x -C "$work/source"
cd "$work/source"

"${PYTHON:-python3}" -m venv "$work/venv"
export PATH=$work/venv/bin:$PATH
python - >"$work/requirements.txt" <<'END'
import tomllib

with open("pyproject.toml", "rb") as file:
    settings = tomllib.load(file)
project = settings["project"]
extras = project["optional-dependencies"].values()
for group in (settings["build-system"]["requires"], project["dependencies"], *extras):
    for requirement in group:
        # No test runs the linters, and they want newer libraries than dlcov does.
        if not requirement.startswith(("import-linter", "mypy", "ruff")):
            print(requirement.replace(">=", "=="))
END
pip install --quiet --requirement "$work/requirements.txt"
pip install --quiet --no-deps --no-build-isolation --editable .
python -m pytest "$@"
