"""What dlcc -O2 keeps of a program's debug info, how fast its code is, and how long it takes.

    python benchmarks/dlcc_optimizer.py CORPUS accounts identity lines speed build-time

CORPUS holds lua/ (5.4, with testes/), lz4/ and duktape/. Line tables are read with pyelftools.
Exits with 1 if a figure misses its target.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from elftools.elf.elffile import ELFFile

DLCC = str(Path(sys.executable).with_name("dlcc"))
DLCOV = str(Path(sys.executable).with_name("dlcov"))
CLANG = "clang-22"
PROJECTS = ("lua", "lz4", "duktape")
SUITE_RUNS = 3

Line = tuple[str, int]


@dataclass(frozen=True)
class Build:
    directory: Path
    seconds: float

    @property
    def objects(self) -> list[Path]:
        return sorted(self.directory.glob("*.o"))


@dataclass(frozen=True)
class Bench:
    corpus: Path
    scratch: Path
    projects: tuple[str, ...]


def cpu_seconds(command: list[str | Path], directory: Path) -> float:
    """Run a command that must succeed. CPU time suffers less from other load than the clock."""
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode:
        sys.exit(f"{command[0]} failed:\n{result.stderr}")
    return end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime


@cache
def build(bench: Bench, project: str, compiler: str, *flags: str) -> Build:
    """Compile each file in a process of its own, as make would."""
    directory = Path(tempfile.mkdtemp(dir=bench.scratch))
    seconds = 0.0
    for source in sorted((bench.corpus / project).glob("*.c")):
        seconds += cpu_seconds([compiler, *flags, "-DLUA_USE_LINUX", "-c", source], directory)
    return Build(directory, seconds)


def lines_of(path: Path, *, statements: bool, owning_code: bool) -> set[Line]:
    """Lines with a row, which may have to be is_stmt, or be followed by some code."""
    lines = set()
    with path.open("rb") as stream:
        dwarf = ELFFile(stream).get_dwarf_info()
        for unit in dwarf.iter_CUs():
            program = dwarf.line_program_for_CU(unit)
            rows = [entry.state for entry in program.get_entries() if entry.state]
            for row, following in pairwise(rows):
                if row.end_sequence or row.line == 0 or (statements and not row.is_stmt):
                    continue
                if not owning_code or following.address > row.address:
                    name = program["file_entry"][row.file].name.decode()
                    lines.add((Path(name).name, row.line))
    return lines


def dlcov(*arguments: str | Path) -> dict:
    result = subprocess.run([DLCOV, *arguments, "--format=json"], capture_output=True, check=True)
    return json.loads(result.stdout)


def accounts(bench: Bench) -> bool:
    """At least 85% located, nothing unexplained, under 0.5% unknown, and an exact ledger."""
    is_met = True
    for project in bench.projects:
        optimized = build(bench, project, DLCC, "-O2", "-g")
        database = optimized.directory / "history.db"
        totals = dlcov("check", *optimized.objects, "--db", database)["totals"]
        located = totals["located_bytes"] / totals["code_bytes"]
        unknown = totals["annotations"]["unknown"] / totals["code_bytes"]
        unexplained = totals["annotations"]["unexplained"]
        ledger = dlcov("passes", optimized.directory)
        tables = [lines_of(path, statements=True, owning_code=False) for path in optimized.objects]
        lost = sum(entry["lines_lost"] for entry in ledger["passes"])
        booked = ledger["front_end_lines"] - lost + ledger["added_lines"]
        actual = len(set().union(*tables))
        print(
            f"{project}: {located:.1%} located, {unknown:.1%} unknown, {unexplained} unexplained "
            f"bytes, {len(ledger['drops'])} drops; ledger {ledger['front_end_lines']} - {lost} + "
            f"{ledger['added_lines']} = {booked}, line table {actual}"
        )
        is_met &= located >= 0.85 and unknown < 0.005 and booked == actual
        is_met &= not unexplained and not ledger["drops"]
    return is_met


def sections(path: Path, is_wanted: Callable[[str], bool]) -> dict[str, bytes]:
    with path.open("rb") as stream:
        wanted = [item for item in ELFFile(stream).iter_sections() if is_wanted(item.name)]
        return {section.name: section.data() for section in wanted}


def identity(bench: Bench) -> bool:
    """The same code and data without -g; the same line table too without tracking."""
    code = (".text", ".rodata", ".data", ".eh_frame")
    variants = {("-O2",): code, ("-O2", "-g", "--no-tracking"): (*code, ".debug_line")}
    differing = 0
    for project in bench.projects:
        reference = build(bench, project, DLCC, "-O2", "-g").objects
        for flags, prefixes in variants.items():
            others = build(bench, project, DLCC, *flags).objects

            # Without its own directory's name, which .debug_line_str holds.
            def is_compared(name: str, prefixes: tuple[str, ...] = prefixes) -> bool:
                return name.startswith(prefixes) and name != ".debug_line_str"

            changed = [
                first.name
                for first, second in zip(reference, others, strict=True)
                if sections(first, is_compared) != sections(second, is_compared)
            ]
            print(f"{project} {' '.join(flags)}: {len(changed)} of {len(others)} differ", *changed)
            differing += len(changed)
    return differing == 0


def lines(bench: Bench) -> bool:
    """Of Lua's -O0 lines, at least 75% have a row that owns an instruction at -O2."""
    shares = {}
    for compiler in (DLCC, CLANG):
        for statements in (True, False):
            plain, optimized = (
                {
                    line
                    for path in build(bench, "lua", compiler, level, "-g").objects
                    for line in lines_of(path, statements=statements, owning_code=True)
                }
                for level in ("-O0", "-O2")
            )
            share = shares[compiler, statements] = len(plain & optimized) / len(plain)
            rows = "is_stmt rows" if statements else "any rows"
            print(f"{Path(compiler).name} keeps {share:.1%} of {len(plain)} lines ({rows})")
    return shares[DLCC, True] >= 0.75


def suite_seconds(bench: Bench, objects: Build) -> float:
    tests = shutil.copytree(bench.corpus / "lua" / "testes", objects.directory / "testes")
    program = objects.directory / "lua"
    subprocess.run(["gcc", *objects.objects, "-o", program, "-lm", "-ldl", "-Wl,-E"], check=True)
    return min(cpu_seconds([program, "-e_U=true", "all.lua"], tests) for _ in range(SUITE_RUNS))


def speed(bench: Bench) -> bool:
    """Lua passes its test suite, at least 1.3 times as fast as with gcc -O0."""
    ours = suite_seconds(bench, build(bench, "lua", DLCC, "-O2", "-g"))
    plain = suite_seconds(bench, build(bench, "lua", "gcc", "-O0", "-g"))
    print(f"Lua's suite: dlcc -O2 {ours:.2f} s, gcc -O0 {plain:.2f} s: {plain / ours:.2f}x as fast")
    return plain / ours >= 1.3


def build_time(bench: Bench) -> bool:
    """Lua builds in at most 20 times the time of clang -O2."""
    ours, theirs = (build(bench, "lua", name, "-O2", "-g").seconds for name in (DLCC, CLANG))
    print(f"building Lua: dlcc -O2 {ours:.1f} s, clang -O2 {theirs:.1f} s: {ours / theirs:.1f}x")
    return ours / theirs <= 20


def main() -> int:
    functions = (accounts, identity, lines, speed, build_time)
    measures = {function.__name__.replace("_", "-"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--projects", nargs="+", choices=PROJECTS, default=PROJECTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.corpus.resolve(), Path(scratch), tuple(options.projects))
        missed = [name for name in options.measures if not measures[name](bench)]
    if missed:
        print("missed:", *missed)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
