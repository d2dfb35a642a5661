"""Hold dlcov's reading of every ELF file under some directories to llvm-dwarfdump's.

    tests/measure/forms.sh /tmp/forms && python -m benchmarks.reader_agreement /tmp/forms

Rows and file names must be equal, and so must the two readers' snapshots. Variable figures are
listed where they differ by over 0.5%; docs/metrics.md says when they should.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from dlcov.model.snapshot import Status
from tests.measure.oracle import Llvm, disagreements, elf_files
from tests.measure.support import measure, stored

TOLERANCE = 0.005


def variable_difference(file, totals):
    ours = (totals.variable_scope_bytes, totals.variable_covered_bytes)
    try:
        theirs = Llvm(file).variables()[:2]
    except AssertionError:
        return "llvm-dwarfdump --statistics fails on it"
    # LLVM prints a word in place of a sum that overflowed.
    pairs = zip(ours, theirs, strict=True)
    if all(isinstance(b, int) and abs(a - b) <= TOLERANCE * b for a, b in pairs):
        return None
    return f"scope and covered bytes are {ours}, and llvm-dwarfdump's {theirs}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("directories", nargs="+", type=Path)
    parser.add_argument("--only-variables", action="store_true", help="much faster on large files")
    arguments = parser.parse_args()
    checked = wrong = differing = 0
    with tempfile.TemporaryDirectory() as scratch:
        for file in (each for path in arguments.directories for each in elf_files(path, scratch)):
            snapshot = measure(file)
            if snapshot.artifacts[0].status is not Status.MEASURED:
                continue
            problems = []
            if not arguments.only_variables:
                problems = disagreements(file, scratch)
                if stored(measure(file, reader="pyelftools")) != stored(snapshot):
                    problems.append("the readers differ")
            difference = variable_difference(file, snapshot.totals)
            for remark in filter(None, [*problems, difference]):
                print(f"{file}: {remark}", flush=True)
            checked += 1
            wrong += bool(problems)
            differing += difference is not None
    print(f"{checked} files: rows wrong in {wrong}, variables differ in {differing}")
    sys.exit(wrong > 0 or checked == 0)


if __name__ == "__main__":
    main()
