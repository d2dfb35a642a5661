"""How often `trace` agrees with real gdb breakpoints, and what each of them costs.

    python -m benchmarks.stops --source-root DIR [--reference PROGRAM] [--lines N] -- PROGRAM ARGS

gdb gets a seeded random sample of the lines that have an is_stmt row; `--lines 0` leaves it out.
`dlcov trace` gets them all, and is timed as a command, with its start-up.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dlcov
from dlcov.commands.show import run_or_build
from dlcov.debugger.marks import list_sources
from dlcov.model.listing import Mark
from tests.debugger.oracle import gdb_stops


@contextmanager
def timed(what: str) -> Iterator[None]:
    before = os.times()
    yield
    after = os.times()
    cpu, wall = sum(after[:4]) - sum(before[:4]), after.elapsed - before.elapsed
    print(f"{what}: {wall:.2f} s, {cpu:.2f} s of CPU", flush=True)


def output_of(command: list[str]) -> bytes:
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout


def lines_with_rows(program: str, root: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        settings = dlcov.load_settings(source_root=str(root), db=f"{folder}/db", jobs=1)
        listings = list_sources(run_or_build(None, program, settings))
    return [
        f"{root / path}:{line}"
        for path, listing in sorted(listings.items())
        for line, mark in sorted(listing.marks.items())
        if mark.mark is Mark.BREAKABLE
    ]


def compare_with_gdb(command: list[str], places: list[str], ours: set[str]) -> None:
    with timed(f"gdb, {len(places):,} lines"):
        theirs = gdb_stops(command, places)
    wrong = [place for place in places if (place in ours) != (place in theirs)]
    for place in wrong:
        print(f"{place}: only {'dlcov' if place in ours else 'gdb'} stops")
    print(f"gdb agrees on {len(places) - len(wrong):,} of {len(places):,} lines", end="; ")
    print(f"it stops on {len(theirs):,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+")
    parser.add_argument("--source-root", type=Path, required=True)
    parser.add_argument("--reference")
    parser.add_argument("--lines", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=1, help="of each, in turn; not of gdb")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    command, root = arguments.command, arguments.source_root.resolve()
    tracing = [sys.executable, "-m", "dlcov", "trace", "--format=json", f"--source-root={root}"]
    for _ in range(arguments.runs):
        with timed("alone"):
            output_of(command)
        with timed("dlcov"):
            trace = json.loads(output_of([*tracing, "--", *command]))
        if arguments.reference:
            with timed("dlcov, with the reference"):
                output_of([*tracing, f"--reference={arguments.reference}", "--", *command])
    if arguments.lines:
        with_rows = lines_with_rows(command[0], root)
        print(f"{len(with_rows):,} lines have an is_stmt row")
        size = min(arguments.lines, len(with_rows))
        places = random.Random(arguments.seed).sample(with_rows, size)
        ours = {f"{root / line['file']}:{line['line']}" for line in trace["lines"]}
        compare_with_gdb(command, places, ours)


if __name__ == "__main__":
    main()
