"""Build examples/wordfreq two ways, let dlcov catch the regression, and find the pass.

Every command is printed and then run, in a scratch copy under build/demo. Set CC to choose the
compiler.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent
SOURCES = ["main.c", "table.c"]
COMPILER = shlex.split(os.environ.get("CC") or "cc")
DLCOV = [sys.executable, "-m", "dlcov"]
# The demo is its own project, whatever the repository around it or the shell says.
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("DLCOV_")},
    "CI": "",
}


def say(text: str) -> None:
    print(f"\n# {text}", flush=True)


def run(work: Path, command: list[str], expected: int = 0) -> None:
    print(f"$ {shlex.join(command)}", flush=True)
    program = DLCOV if command[0] == "dlcov" else command[:1]
    code = subprocess.run([*program, *command[1:]], cwd=work, env=ENVIRONMENT).returncode
    if code != expected:
        sys.exit(f"The demo failed: that command exited with {code}, not {expected}.")


def build(work: Path, level: str) -> None:
    """Compile and link, and leave a compile_commands.json as a build system would."""
    objects = [f"build/{Path(source).stem}.o" for source in SOURCES]
    entries = []
    for source, output in zip(SOURCES, objects, strict=True):
        command = [*COMPILER, "-g", level, "-c", source, "-o", output]
        run(work, command)
        entries.append({"directory": str(work), "file": source, "arguments": command})
    run(work, [*COMPILER, *objects, "-o", "build/wordfreq"])
    (work / "build/compile_commands.json").write_text(json.dumps(entries, indent=2))


def suggested_bisect(work: Path) -> list[str]:
    """Return the command that the failed check printed."""
    command = [*DLCOV, "diff", "1", "build", "--format", "json"]
    report = subprocess.run(command, cwd=work, env=ENVIRONMENT, stdout=subprocess.PIPE).stdout
    commands: list[list[str]] = [
        finding["next_command"] for finding in json.loads(report)["findings"]
    ]
    return next(command for command in commands if "bisect" in command)


def main() -> None:
    work = Path(sys.argv[1] if len(sys.argv) > 1 else EXAMPLES.parent / "build").resolve() / "demo"
    shutil.rmtree(work, ignore_errors=True)
    shutil.copytree(EXAMPLES / "wordfreq", work)
    (work / "build").mkdir()
    (work / "dlcov.toml").write_text('source-root = "."\ndb = ".dlcov/history.db"\n')

    say("A team builds its program without optimization. The first check sets the baseline.")
    build(work, "-O0")
    run(work, ["dlcov", "check", "build"])

    say("Someone changes the flags. The program still works, but the check fails.")
    build(work, "-O2")
    run(work, ["dlcov", "check", "build"], expected=1)

    say("Which compiler pass took that line?")
    run(work, suggested_bisect(work))


if __name__ == "__main__":
    main()
