"""Draw suspects at random and write a reproducer for each, so that they can be judged.

    python benchmarks/suspects.py OUTPUT BUILD... [--count 30] [--seed 1] [--exclude GLOB]

Suspect drops and wrong locations are drawn apart, from all the builds together. Each instruction
is as likely as any other, so a frequent bug is drawn often.
"""

import argparse
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import dlcov
from dlcov.blame.reproduce import reproduce
from dlcov.blame.results import BuildTrace
from dlcov.model.suspects import SuspectKind
from dlcov.report.reproducers import reproducer_files
from dlcov.workers import LocalWorkers


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("output", type=Path)
    parser.add_argument("builds", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--exclude", action="append")
    options = parser.parse_args()
    settings = dlcov.load_settings(jobs=1, exclude=options.exclude)
    traces = [dlcov.trace_passes(build, settings=settings) for build in options.builds]
    trace = BuildTrace([unit for traced in traces for unit in traced.ledgers])
    drawn = Counter()
    groups = trace.groups()
    for kind in SuspectKind:
        instructions = [
            (number, site)
            for number, group in enumerate(groups)
            if group.kind is kind
            for site in group.sites
            for _ in range(site.count)
        ]
        print(f"{kind}: {len(instructions)} instructions")
        count = min(options.count, len(instructions))
        drawn.update(random.Random(options.seed).sample(instructions, count))
    for group in groups:
        print(f"{group.count:4} {group.pass_name}: {group.pattern}")
    singles = [replace(groups[number], sites=[site]) for number, site in drawn]
    reproducers = reproduce(trace, singles, settings, LocalWorkers(1))
    for index, (reproducer, times) in enumerate(zip(reproducers, drawn.values(), strict=True)):
        group = reproducer.group
        (site,) = group.sites
        where = f"{Path(site.file or '').name}:{site.line}"
        print(f"{index:02} x{times} {group.kind} {group.pass_name} {site.opcode} {where}")
        if reproducer.obstacle is not None:
            print(f"   no reproducer: {reproducer.obstacle}")
            continue
        directory = options.output / f"{index:02}"
        directory.mkdir(parents=True, exist_ok=True)
        for name, content in reproducer_files(reproducer).items():
            (directory / name).write_bytes(content)


if __name__ == "__main__":
    main()
