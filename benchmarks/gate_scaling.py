"""How the comparison grows with the changed files, the length of a source, and the programs.

    python benchmarks/gate_scaling.py [CASE...]

The builds are synthetic, so that no compiler runs. Each size runs in a process of its own, and the
time is the CPU time of lexing the new sources and judging the build.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from dlcov.gate.verdict import judge
from dlcov.model.counts import DEFINITIONS, Totals
from dlcov.model.snapshot import (
    Artifact,
    Contents,
    Kind,
    Snapshot,
    SourceFile,
    Status,
    Summary,
    UnitRef,
)
from dlcov.model.unit import FileLines, Function, Origin, Unit
from dlcov.settings import Settings
from dlcov.source.text import SourceText, hash_source

_LENGTH = 8  # of each function, in lines


@dataclass(frozen=True)
class Shape:
    files: int
    functions: int  # in each file
    programs: int = 1
    directory: str = "src"
    prefix: str = "f"  # of the functions' names
    edit_every: int = 0  # functions
    lines: int = _LENGTH  # that each function keeps
    has_tokens: bool = True


def function_text(name: str, number: int, is_edited: bool) -> str:
    return (
        f"static int {name}(int *p, int n) {{\n  int sum = {number};\n  while (n--) {{\n"
        f"    sum += p[n]{' + 1' * is_edited};\n  }}\n  use(sum);\n  return sum;\n}}\n"
    )


def snapshot_of(shape: Shape) -> Snapshot:
    snapshot = Snapshot(Summary(DEFINITIONS if shape.has_tokens else 1))
    refs, lines = [], shape.functions * shape.lines
    for file in range(shape.files):
        path = f"{shape.directory}/{file}.c"
        unit, text = Unit(path, [path]), []
        for index in range(shape.functions):
            name, start = f"{shape.prefix}{index}", 1 + index * _LENGTH
            is_edited = bool(shape.edit_every) and index % shape.edit_every == 0
            text.append(function_text(name, file * shape.functions + index, is_edited))
            unit.origins.append(Origin(name, 0, start))
            rows = [FileLines(0, list(range(start, start + shape.lines)))]
            unit.functions.append(Function(name, True, index, 100, 0, 0, rows, calls=["use"]))
        source = hash_source("".join(text).encode(), path)
        digest = snapshot.blobs.add(source if shape.has_tokens else SourceText(source.hashes))
        snapshot.files.append(SourceFile(path, Totals(lines=lines), digest))
        refs.append(UnitRef(path, snapshot.blobs.add(unit), lines))
    totals = snapshot.summary.totals = Totals(lines=lines * shape.files)
    for program in range(shape.programs):
        main = UnitRef(f"main{program}.c", snapshot.blobs.add(Unit(f"main{program}.c")))
        contents = snapshot.blobs.add(Contents([*refs, main], {ref.name: None for ref in refs}))
        artifact = Artifact(
            f"program{program}", Kind.PROGRAM, Status.MEASURED, "", totals, contents
        )
        snapshot.artifacts.append(artifact)
    return snapshot


#: For a scale of 1 or 10, the baseline and the new build.
CASES = {
    "moved files": lambda n: (Shape(700 * n, 2), Shape(700 * n, 2, directory="lib")),
    "moved and edited files": lambda n: (
        Shape(700 * n, 2),
        Shape(700 * n, 2, directory="lib", edit_every=2),
    ),
    "moved files, no tokens": lambda n: (
        Shape(700 * n, 2, has_tokens=False),
        Shape(700 * n, 2, directory="lib"),
    ),
    "long source": lambda n: (
        Shape(1, 1500 * n),
        Shape(1, 1500 * n, prefix="g", edit_every=50, lines=7),
    ),
    "long source, no tokens": lambda n: (
        Shape(1, 1500 * n, has_tokens=False),
        Shape(1, 1500 * n, edit_every=50, lines=7),
    ),
    "programs": lambda n: (Shape(30, 30, 5 * n), Shape(30, 30, 5 * n, lines=7)),
}


def measure(case: str, scale: int) -> tuple[float, float]:
    """Return CPU seconds, and the peak memory in MB."""
    before, after = CASES[case](scale)
    old = snapshot_of(before)
    start = time.process_time()
    verdict = judge(old, snapshot_of(after), Settings())
    assert verdict.fails == (after.lines < before.lines)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    for case in sys.argv[1:] or CASES:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            (short, small), (long, large) = pool.map(measure, [case] * 2, [1, 10])
        print(
            f"{case:24} {short:5.2f} s to {long:5.2f} s ({long / short:4.1f} times),"
            f" {small:4.0f} MB to {large:4.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
