"""Measure `dlcov passes` and `dlcov bisect` on the corpus: cost, residual, drops, and gdb.

    python benchmarks/passes.py lua|lz4|googletest COMPILER [--bisect N] [--machine]

Costs are CPU time, of dlcov and all that it runs, over that of the plain build. The probe is built
beforehand, and no cached ledger is used. With --bisect, N lost lines are drawn at random and each
answer's `lands_on` is compared with where gdb puts the breakpoint.
"""

import argparse
import json
import os
import random
import re
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CORPUS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dlcov-corpus"


def timed(command, directory):
    """Run a command, and return its CPU seconds and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=directory, check=True, stdout=subprocess.PIPE, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def dlcov(directory, *arguments):
    command = [sys.executable, "-m", "dlcov", arguments[0], "--format", "json", *arguments[1:]]
    seconds, output = timed(command, directory)
    return seconds, json.loads(output)


def build(project, compiler, root):
    """Compile a copy of the project, and return each source's CPU seconds."""
    shutil.copytree(CORPUS / project, root, dirs_exist_ok=True)
    flags = ["-O2", "-g"]
    sources = sorted(path.name for path in root.glob("*.c"))
    if project == "googletest":
        libraries = ("googletest", "googlemock")
        flags += [f"-I{library}/{part}" for library in libraries for part in ("include", "")]
        flags += ["-x", "c++", "-std=c++17"]
        sources = ["googletest/src/gtest-all.cc", "googlemock/src/gmock-all.cc"]
    commands = {
        source: [*compiler, *flags, "-c", source, "-o", f"{Path(source).stem}.o"]
        for source in sources
    }
    entries = [{"directory": str(root), "file": f, "arguments": c} for f, c in commands.items()]
    (root / "compile_commands.json").write_text(json.dumps(entries))
    return {source: timed(command, root)[0] for source, command in commands.items()}


def report_passes(result, seconds, plain):
    lines = result["front_end_lines"]
    in_ir = [row for row in result["passes"] if row["stage"] == "ir"]
    unknown = sum(row["fates"]["unknown"] for row in in_ir)
    suspects = sum(drop["suspect"] for drop in result["drops"])
    print(f"passes: {seconds:.1f} s against {plain:.1f} s, {seconds / plain:.2f}x")
    print(
        f"{lines} - {result['lost_lines']} + {result['added_lines']} = {result['final_lines']};"
        f" residual {result['residual']} ({100 * result['residual'] / lines:.2f}%)"
    )
    print(f"unknown: {unknown} of {sum(row['lines_lost'] for row in in_ir)} lost in IR passes")
    print(f"suspect drops: {suspects}, {1000 * suspects / lines:.1f} per 1,000 lines")


def gdb_lines(program, place):
    command = ["gdb", "-nx", "-batch", "-ex", f"break {place}", "-ex", "info break", program]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    return {int(line) for line in re.findall(r" at \S+:(\d+)$", output, re.MULTILINE)}


def report_bisect(root, compiler, result, plain, count):
    objects = sorted(path.name for path in root.glob("*.o"))
    subprocess.run([*compiler, *objects, "-lm", "-o", "program"], cwd=root, check=True)
    lost = [line for unit in result["units"] for line in unit["lost"] if line["file"] in plain]
    agreeing = 0
    for line in random.Random(1).sample(lost, count):
        place = f"{line['file']}:{line['line']}"
        _, answer = dlcov(root, "bisect", place, "-p", ".")
        stops = gdb_lines(root / "program", place)
        agreeing += answer["lands_on"] in (stops or {None})
    print(f"gdb agrees with lands_on for {agreeing} of {count} lost lines")
    # The cost depends on where the line was lost, so take one line of each pass.
    by_pass = {line["pass"]: line["line"] for line in lost if line["file"] == "lparser.c"}
    for name, line in by_pass.items():
        seconds, _ = dlcov(root, "bisect", f"lparser.c:{line}", "-p", ".")
        print(f"bisect lparser.c:{line} ({name}): {seconds / plain['lparser.c']:.1f} compiles")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("project", choices=["lua", "lz4", "googletest"])
    parser.add_argument("compiler", type=shlex.split)
    parser.add_argument("--bisect", type=int, metavar="N")
    parser.add_argument("--machine", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "first.c").write_text("int first(void) { return 1; }\n")
        dlcov(root, "passes", "--", *options.compiler, "-g", "-c", "first.c")
        (root / "first.c").unlink()
        plain = build(options.project, options.compiler, root)
        detail = ["--machine"] if options.machine else []
        seconds, result = dlcov(root, "passes", ".", "--no-cache", "--time-limit", "3000", *detail)
        report_passes(result, seconds, sum(plain.values()))
        if options.bisect is not None:
            report_bisect(root, options.compiler, result, plain, options.bisect)


if __name__ == "__main__":
    main()
