"""How often `lands_on` is gdb's answer, on a random sample of the lines that `show` lists.

python -m benchmarks.landings PROGRAM --reference PROGRAM_AT_O0 --source-root DIR
"""

import argparse
import random
import tempfile
from pathlib import Path

import dlcov
from dlcov.commands.show import run_or_build
from dlcov.debugger.marks import list_sources
from tests.debugger.oracle import gdb_landings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--reference", required=True)
    parser.add_argument("--source-root", type=Path, required=True)
    parser.add_argument("--lines", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = dlcov.load_settings(
            source_root=str(arguments.source_root), reference=arguments.reference, db=f"{folder}/db"
        )
        listings = list_sources(run_or_build(None, arguments.program, settings))
    ours = {
        f"{arguments.source_root / path}:{line}": mark.lands_on
        for path, listing in sorted(listings.items())
        for line, mark in sorted(listing.marks.items())
    }
    places = random.Random(arguments.seed).sample(list(ours), min(arguments.lines, len(ours)))
    theirs = gdb_landings(arguments.program, places)
    wrong = [place for place in places if ours[place] != theirs[place]]
    for place in wrong:
        print(f"{place}: dlcov says {ours[place]}, gdb {theirs[place]}")
    print(f"gdb agrees on {len(places) - len(wrong):,} of {len(places):,} lines")


if __name__ == "__main__":
    main()
