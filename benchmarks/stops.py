"""How often `trace` agrees with real gdb breakpoints, and what each of them costs.

    python -m benchmarks.stops --source-root DIR [--lines N] -- PROGRAM ARGS

The sample is drawn from the lines that have an is_stmt row. Times are CPU seconds.
"""

import argparse
import os
import random
import subprocess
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
    before = sum(os.times()[:4])
    yield
    print(f"{what}: {sum(os.times()[:4]) - before:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+")
    parser.add_argument("--source-root", type=Path, required=True)
    parser.add_argument("--lines", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    command, root = arguments.command, arguments.source_root
    with tempfile.TemporaryDirectory() as folder:
        settings = dlcov.load_settings(source_root=str(root), db=f"{folder}/db", jobs=1)
        listings = list_sources(run_or_build(None, command[0], settings))
    with_rows = [
        f"{root / path}:{line}"
        for path, listing in sorted(listings.items())
        for line, mark in sorted(listing.marks.items())
        if mark.mark is Mark.BREAKABLE
    ]
    places = random.Random(arguments.seed).sample(with_rows, min(arguments.lines, len(with_rows)))
    with timed("alone"):
        subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    with timed(f"dlcov, all {len(with_rows):,} lines"):
        trace = dlcov.trace(command, settings=settings)
    with timed(f"gdb, {len(places):,} lines"):
        theirs = gdb_stops(command, places)
    ours = {f"{root / line.file}:{line.line}" for line in trace.lines}
    wrong = [place for place in places if (place in ours) != (place in theirs)]
    for place in wrong:
        print(f"{place}: only {'dlcov' if place in ours else 'gdb'} stops")
    print(f"gdb agrees on {len(places) - len(wrong):,} of {len(places):,} lines", end="; ")
    print(f"it stops on {len(theirs):,}")


if __name__ == "__main__":
    main()
