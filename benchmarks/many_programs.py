"""Time and memory of `dlcov check` on 5 and on 50 programs that share their code.

    python -m benchmarks.many_programs OBJECT... [--changed OBJECT...] [--source-root DIR]

Each program is the given objects, such as googletest's, with a main of its own. It is checked with
an empty history, again unchanged, and again after the `--changed` objects replaced the shared ones.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.reader_speed import run


def link_programs(directory, objects, count):
    directory.mkdir(exist_ok=True)
    for number in range(count):
        source = directory.parent / f"main{number}.cc"
        source.write_text(f"int main(int n, char **) {{\n  return n + {number};\n}}\n")
        link = ["clang++-22", "-g", "-fuse-ld=lld", source, *objects, "-pthread"]
        subprocess.run([*link, "-o", directory / f"test{number}"], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("objects", type=Path, nargs="+")
    parser.add_argument("--changed", type=Path, nargs="+")
    parser.add_argument("--counts", type=int, nargs="+", default=[5, 50])
    arguments, check_options = parser.parse_known_args()
    steps = {"first": arguments.objects, "unchanged": []}
    if arguments.changed:
        steps["changed"] = arguments.changed
    print(f"{'programs':>8}  {'check':<16}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}")
    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as scratch:
            build = Path(scratch, "build")
            check = [
                sys.executable,
                "-m",
                "dlcov",
                "check",
                build,
                "--db",
                Path(scratch, "runs.db"),
            ]
            for label, objects in steps.items():
                if objects:
                    link_programs(build, objects, count)
                timing = run([*check, *check_options], scratch, allowed=(0, 1))
                figures = f"{timing.wall:>8.2f}{timing.cpu:>8.2f}{timing.memory / 1e6:>9.0f}"
                print(f"{count:>8}  {label:<16}{figures}", flush=True)


if __name__ == "__main__":
    main()
