"""What dlcc -O2 keeps of a program's debug info, how fast its code is, and how long it takes.

    python benchmarks/dlcc_optimizer.py CORPUS programs ir accounts identity lines speed build-time

CORPUS holds lua/ (5.4, with testes/), lz4/ and duktape/. Line tables are read with pyelftools.
Exits with 1 if a figure misses its target.
"""

import argparse
import json
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from elftools.elf.elffile import ELFFile

from dlcov.binary.annotations import Contribution, read_annotations

DLCC = str(Path(sys.executable).with_name("dlcc"))
DLCOV = str(Path(sys.executable).with_name("dlcov"))
CLANG = "clang-22"
PROJECTS = ("lua", "lz4", "duktape")
DRIVERS = Path(__file__).with_name("drivers")
SUITE = ("-e_U=true", "all.lua")
SUITE_RUNS = 5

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
    level: str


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


def ledger_of(path: Path) -> Contribution:
    (data,) = sections(path, ".debug_dlcov").values()
    (contribution,) = read_annotations(data, big_endian=False).contributions
    return contribution


def booked_lines(ledger: Contribution) -> set[Line]:
    """Front-end lines, less the lost ones, and the added ones."""
    front_end, added = (
        {(Path(file).name, line) for file, numbers in table.items() for line in numbers}
        for table in (ledger.front_end, ledger.added)
    )
    return front_end - {(Path(lost.file).name, lost.line) for lost in ledger.lost} | added


def accounts(bench: Bench) -> bool:
    """At least 85% located, nothing unexplained, under 0.5% unknown, and an exact ledger."""
    is_met = True
    for project in bench.projects:
        optimized = build(bench, project, DLCC, bench.level, "-g")
        database = optimized.directory / "history.db"
        totals = dlcov("check", *optimized.objects, "--db", database)["totals"]
        located = totals["located_bytes"] / totals["code_bytes"]
        unknown = totals["annotations"]["unknown"] / totals["code_bytes"]
        unexplained = totals["annotations"]["unexplained"]
        ledgers = {path: ledger_of(path) for path in optimized.objects}
        drops = sum(len(ledger.drops) for ledger in ledgers.values())
        disagreements = sum(
            len(booked_lines(ledger) ^ lines_of(path, statements=True, owning_code=False))
            for path, ledger in ledgers.items()
        )
        print(
            f"{project}: {located:.1%} located, {unknown:.1%} unknown, {unexplained} unexplained "
            f"bytes, {drops} drops; ledger and line table differ on {disagreements} lines"
        )
        is_met &= located >= 0.85 and unknown < 0.005 and not (unexplained + drops + disagreements)
    return is_met


def sections(path: Path, names: str) -> dict[str, bytes]:
    """The contents of the sections whose names match a pattern."""
    with path.open("rb") as stream:
        wanted = [
            item for item in ELFFile(stream).iter_sections() if re.fullmatch(names, item.name)
        ]
        return {section.name: section.data() for section in wanted}


def identity(bench: Bench) -> bool:
    """The same code and data without -g; the same line table too without tracking."""
    code = r"\.(text|rodata|data|eh_frame).*"
    variants = {(bench.level,): code, (bench.level, "-g", "--no-tracking"): code + r"|\.debug_line"}
    differing = 0
    for project in bench.projects:
        reference = build(bench, project, DLCC, bench.level, "-g").objects
        for flags, names in variants.items():
            others = build(bench, project, DLCC, *flags).objects

            changed = [
                first.name
                for first, second in zip(reference, others, strict=True)
                if sections(first, names) != sections(second, names)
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


def programs(bench: Bench) -> bool:
    """With the verifier on between passes, each project does its job as it does with gcc."""
    is_met = True
    for project in bench.projects:
        outputs = []
        for compiler, *flags in ([DLCC, bench.level, "-g", "--verify-each"], ["gcc", "-O0", "-g"]):
            objects = build(bench, project, compiler, *flags)
            outputs.append(exercise(bench, project, objects))
        print(f"{project}: {outputs[0]!r}, and with gcc {outputs[1]!r}")
        is_met &= outputs[0] == outputs[1]
    return is_met


def exercise(bench: Bench, project: str, objects: Build) -> str:
    """Link and run a project, and give the line of its output that sums it up."""
    sources = bench.corpus / project
    program = objects.directory / project
    driver = [] if project == "lua" else [f"-I{sources}", DRIVERS / f"{project}.c"]
    link = ["gcc", *driver, *objects.objects, "-o", program, "-lm", "-ldl", "-Wl,-E"]
    subprocess.run(link, check=True)
    if project != "lua":
        return subprocess.check_output([program, sources / f"{project}.c"], text=True).strip()
    tests = shutil.copytree(sources / "testes", objects.directory / "testes", dirs_exist_ok=True)
    result = subprocess.run([program, *SUITE], cwd=tests, capture_output=True, check=True)
    return "final OK" if b"final OK" in result.stdout else "no final OK"


def ir(bench: Bench) -> bool:
    """LLVM's verifier accepts what we print for each file, as parsed and as optimized."""
    rejected = []
    sources = [path for name in bench.projects for path in (bench.corpus / name).glob("*.c")]
    front_end = [CLANG, "-O2", "-g", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o-"]
    for source in sorted(sources):
        text = subprocess.check_output([*front_end, source])
        for passes in ("--passes=verify", "-O2"):
            printed = subprocess.check_output([DLCC, "opt", passes, "--no-annotations"], input=text)
            verify = ["opt-22", "-passes=verify", "-disable-output"]
            result = subprocess.run(verify, input=printed, capture_output=True)
            if result.returncode or result.stderr:
                rejected.append(f"{source.name} ({passes})")
    print(f"LLVM rejects {len(rejected)} of {2 * len(sources)} printed modules", *rejected)
    return not rejected


def suite_seconds(bench: Bench, objects: Build) -> float:
    if exercise(bench, "lua", objects) != "final OK":
        sys.exit("Lua's test suite failed")
    command = [objects.directory / "lua", *SUITE]
    return min(cpu_seconds(command, objects.directory / "testes") for _ in range(SUITE_RUNS))


def speed(bench: Bench) -> bool:
    """Lua passes its test suite, at least 1.3 times as fast as with gcc -O0."""
    ours = suite_seconds(bench, build(bench, "lua", DLCC, "-O2", "-g"))
    plain = suite_seconds(bench, build(bench, "lua", "gcc", "-O0", "-g"))
    print(f"Lua's suite: dlcc -O2 {ours:.2f} s, gcc -O0 {plain:.2f} s: {plain / ours:.2f}x as fast")
    return plain / ours >= 1.3


def build_time(bench: Bench) -> bool:
    """Lua builds in at most 20 times the time that clang takes, or 30 times at -O0."""
    ours, theirs = (build(bench, "lua", name, bench.level, "-g").seconds for name in (DLCC, CLANG))
    print(f"Lua {bench.level}: dlcc {ours:.1f} s, clang {theirs:.1f} s: {ours / theirs:.1f}x")
    return ours / theirs <= (30 if bench.level == "-O0" else 20)


def main() -> int:
    functions = (programs, ir, accounts, identity, lines, speed, build_time)
    measures = {function.__name__.replace("_", "-"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--projects", nargs="+", choices=PROJECTS, default=PROJECTS)
    parser.add_argument(
        "-O", dest="level", choices="012", default="2", help="not for lines or speed"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            options.corpus.resolve(), Path(scratch), tuple(options.projects), f"-O{options.level}"
        )
        missed = [name for name in options.measures if not measures[name](bench)]
    if missed:
        print("missed:", *missed)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
