"""Hold `dlcov passes` to reported LLVM bugs: dropped locations, wrong ones and lost variables.

    python benchmarks/cases.py [DIRECTORY...]

Each case is a directory with an input and a case.json. Its fault must be found on the old LLVM,
and gone on the one that has the fix, if any has. A case whose compiler is missing is passed over.
"""

import json
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import dlcov

CASES = Path(__file__).resolve().parent.parent / "tests/blame/cases"


def matching_lines(directory, case, version):
    """Return the lines of the faults with the case's pass, function, and opcode or variable."""
    with chdir(directory):
        command = [word.format(v=version) for word in case["command"]]
        trace = dlcov.trace_passes(command=command, cache=False)
    if case.get("kind") == "variable":
        faults = [lost for lost in trace.variables() if lost.variable == case["variable"]]
    else:
        suspects = [drop for drop in trace.drops() if drop.suspect]
        faults = trace.wrong() if case.get("kind") == "wrong" else suspects
        faults = [fault for fault in faults if fault.opcode == case["opcode"]]
    wanted = (case["pass"], case["function"])
    return [fault.line for fault in faults if (fault.pass_name, fault.function) == wanted]


def main():
    roots = [Path(name) for name in sys.argv[1:]] or [CASES]
    tried = found = right = fixed = gone = 0
    for path in (path for root in roots for path in sorted(root.glob("*/case.json"))):
        case = json.loads(path.read_text())
        versions = list(filter(None, [case["old"], case["fixed"]]))
        if not all(shutil.which(case["command"][0].format(v=version)) for version in versions):
            print(f"{path.parent.name:32} needs LLVM {' and '.join(versions)}")
            continue
        old, *new = (matching_lines(path.parent, case, version) for version in versions)
        tried += 1
        found += bool(old)
        right += case["line"] in old
        fixed += bool(new)
        gone += new == [[]]
        after = f"LLVM {case['fixed']}: {new[0]}" if new else "not fixed"
        print(
            f"{path.parent.name:32} line {case['line']:<3} LLVM {case['old']}: {old!s:12} {after}"
        )
    print(
        f"{tried} cases: {found} found, {right} with the right line; {gone} of {fixed} fixes seen"
    )
    return 0 if 0 < tried == found else 1


if __name__ == "__main__":
    sys.exit(main())
