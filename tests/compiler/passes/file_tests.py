"""File tests: each `.ll` file under files/ names a `dlcc opt` command in its RUN line.

A file checks the output in one of three ways:

    ; CHECK: ...    filecheck directives that pick out the behaviour
    ; UNCHANGED     the passes must decline
    ; GENERATED     directives for all of the output follow, up to the end of the file

To refresh the generated ones:  python -m tests.compiler.passes.file_tests
"""

import io
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from compiler.driver import opt

DIRECTORY = Path(__file__).parent / "files"
FILES = sorted(DIRECTORY.rglob("*.ll"))
GENERATED = "; GENERATED\n"


def run_opt(*arguments):
    """Stdout and then stderr of a `dlcc opt` that succeeds."""
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        status = opt.main([str(argument) for argument in arguments])
    assert status == 0, output.getvalue()
    return output.getvalue()


def run_file(path, *extra):
    command = re.search(r"^; RUN: dlcc opt (.*?) %s", path.read_text(), re.MULTILINE)
    return run_opt(*shlex.split(command[1]), *extra, path)


def directives_for(output):
    directives = []
    for paragraph in output.split("\n\n"):
        first, *rest = paragraph.strip("\n").splitlines()
        directives += [f"; CHECK: {first}\n", *(f"; CHECK-NEXT: {line}\n" for line in rest)]
    return "".join(directives)


def refresh():
    for path in FILES:
        source, marker, old = path.read_text().partition(GENERATED)
        if marker and (new := directives_for(run_file(path))) != old:
            path.write_text(source + marker + new)
            print(f"refreshed {path}")


if __name__ == "__main__":
    refresh()
