"""Hold `dlcov passes` to reported LLVM location bugs.

    python benchmarks/cases.py [DIRECTORY]

Each case is a directory with an input and a case.json. Its drop must be suspect on the old LLVM,
and gone on the one that has the fix. A case whose compiler is not installed is passed over.
"""

import json
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import dlcov

CASES = Path(__file__).resolve().parent.parent / "tests/blame/cases"


def matching_lines(directory, case, version):
    """Return the lines of the suspect drops with the case's pass, function and opcode."""
    command = [word.format(v=version) for word in case["command"]]
    if shutil.which(command[0]) is None:
        return None
    with chdir(directory):
        drops = dlcov.trace_passes(command=command, cache=False).drops()
    wanted = (case["pass"], case["function"], case["opcode"])
    return [d.line for d in drops if d.suspect and (d.pass_name, d.function, d.opcode) == wanted]


def main():
    root = Path(sys.argv[1]) if sys.argv[1:] else CASES
    tried = found = right = gone = 0
    for path in sorted(root.glob("*/case.json")):
        case = json.loads(path.read_text())
        old = matching_lines(path.parent, case, case["old"])
        new = matching_lines(path.parent, case, case["fixed"])
        if old is None or new is None:
            print(f"{path.parent.name:32} needs LLVM {case['old']} and {case['fixed']}")
            continue
        tried += 1
        found += bool(old)
        right += case["line"] in old
        gone += not new
        print(
            f"{path.parent.name:32} line {case['line']:<3}"
            f" LLVM {case['old']}: {old!s:12} LLVM {case['fixed']}: {new}"
        )
    print(f"{tried} cases: {found} found, {right} with the right line, {gone} gone after the fix")
    return 0 if 0 < tried == found else 1


if __name__ == "__main__":
    sys.exit(main())
