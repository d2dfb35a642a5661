"""Hold `dlcov locate` to llvm-symbolizer, and its guesses to the lines that it observes.

    python -m benchmarks.locate_accuracy PROGRAM [-p BUILD] [--source-root DIR] [--seed 1]

The frames are compared at a seeded random sample of instructions. With -p, every instruction at
line 0 is located twice, with and without the build, which compiles each unit four times.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import dlcov
from dlcov.debugger.flow import instructions_of
from dlcov.measure.opening import open_program
from dlcov.measure.symbolizer import Symbolizer
from dlcov.text import share
from tests.runtime.symbolizers import differences_from_llvm

NEAR_LINES = 2


def instructions(program, settings):
    """Return the address of each instruction in a function, and of those at line 0."""
    with open_program(program, settings) as code:
        symbolizer = Symbolizer(code)
        every = [
            step.address for piece in code.pieces for step in instructions_of(symbolizer, piece)
        ]
        rows = zip(every, map(symbolizer.row_at, every), strict=True)
        return every, [address for address, row in rows if row is not None and not row.line]


def hits(guesses, truths, distance):
    pairs = ((guess, truth) for guess in guesses for truth in truths)
    return any(a.file == b.file and abs(a.line - b.line) <= distance for a, b in pairs)


def report_line_zero(program, build, addresses, settings):
    observed = dlcov.locate(program, addresses, build=build, settings=settings)
    guessed = dlcov.locate(program, addresses, settings=settings)
    reasons = Counter(found.reason for found in observed.addresses if found.reason)
    print(*observed.notes, f"{len(addresses):,} instructions at line 0", sep="\n")
    for reason, count in [("any reason", reasons.total()), *reasons.most_common()]:
        print(f"  {reason:<12}{count:>7,}{share(count, len(addresses)):>8}")
    padding = reasons["padding"]
    print(f"  leaving out padding: {share(reasons.total() - padding, len(addresses) - padding)}")
    scores = Counter()
    for seen, blind in zip(observed.addresses, guessed.addresses, strict=True):
        if truths := [line for line in seen.candidates if line.observed]:
            guesses = blind.candidates
            scores["have an observed line"] += 1
            scores["a guess is near an observed line"] += hits(guesses, truths, NEAR_LINES)
            scores["a guess is near the lowest"] += hits(guesses, truths[:1], NEAR_LINES)
            scores["a guess is an observed line"] += hits(guesses, truths, 0)
            scores["the first guess is one"] += hits(guesses[:1], truths, 0)
    for label, count in scores.items():
        print(f"  {label:<34}{count:>7,}{share(count, scores['have an observed line']):>8}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("program", type=Path)
    parser.add_argument("-p", "--build", type=Path)
    parser.add_argument("--source-root")
    parser.add_argument("--sample", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    settings = dlcov.load_settings(source_root=arguments.source_root, jobs=arguments.jobs)
    every, at_line_zero = instructions(arguments.program, settings)
    sample = random.Random(arguments.seed).sample(every, min(arguments.sample, len(every)))
    differences = differences_from_llvm(arguments.program, sample, settings)
    print(f"{len(sample) - len(differences):,} of {len(sample):,} have llvm-symbolizer's frames")
    print(*differences[:10], sep="\n", end="\n" * bool(differences))
    if arguments.build and at_line_zero:
        report_line_zero(arguments.program, arguments.build, at_line_zero, settings)


if __name__ == "__main__":
    main()
