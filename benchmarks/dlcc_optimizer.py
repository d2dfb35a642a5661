"""What dlcc -O2 keeps of a program's debug info, how fast its code is, and how long it takes.

    python benchmarks/dlcc_optimizer.py CORPUS programs ir accounts identity lines stops speed
    python benchmarks/dlcc_optimizer.py CORPUS build-time

CORPUS holds lua/ (5.4, with testes/), lz4/ and duktape/. Line tables are read with pyelftools.
Exits with 1 if a figure misses its target.
"""

import argparse
import json
import os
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
# Without fixed seeds, for its hashes and for its random numbers, two runs of Lua take other paths.
FIXED_SEED = (
    "local seed = math.randomseed; function math.randomseed(a, b) return seed(a or 1, b or 0) end"
)
SUITE = ("-e_U=true", f"-e{FIXED_SEED}", "all.lua")
SUITE_RUNS = 20
LUA_FLAGS = ("-DLUA_USE_LINUX", "-Dluai_makeseed(L)=1")
CONTENDERS = [(DLCC, "-O2"), ("gcc", "-Og"), ("gcc", "-O2"), (CLANG, "-O2")]

Line = tuple[str, int]


@dataclass(frozen=True)
class Build:
    directory: Path

    @property
    def objects(self) -> list[Path]:
        return sorted(self.directory.glob("*.o"))


@dataclass(frozen=True)
class Workload:
    command: list[str | Path]
    directory: Path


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
    for source in sorted((bench.corpus / project).resolve().glob("*.c")):
        subprocess.run([compiler, *flags, *LUA_FLAGS, "-c", source], cwd=directory, check=True)
    return Build(directory)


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
    """At least 85% located, under 0.5% unknown, nothing unexplained or wrong, an exact ledger."""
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
        wrong = sum(len(ledger.wrong or ()) for ledger in ledgers.values())
        disagreements = sum(
            len(booked_lines(ledger) ^ lines_of(path, statements=True, owning_code=False))
            for path, ledger in ledgers.items()
        )
        print(
            f"{project}: {located:.1%} located, {unknown:.1%} unknown, {unexplained} unexplained "
            f"bytes, {drops} drops, {wrong} wrong locations; "
            f"ledger and line table differ on {disagreements} lines"
        )
        is_met &= located >= 0.85 and unknown < 0.005
        is_met &= not (unexplained + drops + wrong + disagreements)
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
    """Of the lines that Lua has under clang -O0, at least 95% have an is_stmt row at -O2."""

    def statements(compiler: str, level: str, owning_code: bool = False) -> set[Line]:
        objects = build(bench, "lua", compiler, level, "-g").objects
        tables = (lines_of(path, statements=True, owning_code=owning_code) for path in objects)
        return set().union(*tables)

    plain = statements(CLANG, "-O0")
    shares = {}
    for compiler, level in CONTENDERS:
        share = shares[compiler] = len(plain & statements(compiler, level)) / len(plain)
        owning = len(plain & statements(compiler, level, owning_code=True)) / len(plain)
        name = f"{Path(compiler).name} {level}"
        print(f"{name} keeps {share:.1%} of {len(plain)} lines; for {owning:.1%} the row has code")
    return shares[DLCC] >= 0.95


def stops(bench: Bench) -> bool:
    """More of the lines that ran stop than with gcc -Og, and there are no more false stops.

    Compilers differ in which line a jump belongs to, so there is a reference of each kind.
    """
    is_met = True
    for project in ("lua", "lz4"):
        totals = {}
        for reference in (CLANG, "gcc"):
            plain = link(bench, project, build(bench, project, reference, "-O0", "-g"))
            for compiler, level in CONTENDERS:
                run = link(bench, project, build(bench, project, compiler, level, "-g"))
                options = [
                    "--source-root",
                    (bench.corpus / project).resolve(),
                    "--reference",
                    plain.command[0],
                ]
                command = [DLCOV, "trace", "--format=json", *options, "--", *run.command]
                result = subprocess.run(command, cwd=run.directory, capture_output=True, check=True)
                found = totals[reference, compiler, level] = json.loads(result.stdout)["totals"]
                print(
                    f"{project}, {Path(compiler).name} {level} against {reference} -O0: "
                    f"{found['stops']} of {found['ran']} stop, {found['false_stops']} false stops"
                )
        ours, theirs = totals[CLANG, DLCC, "-O2"], totals[CLANG, "gcc", "-Og"]
        is_met &= ours["stops"] > theirs["stops"] and ours["false_stops"] <= theirs["false_stops"]
    return is_met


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


@cache
def link(bench: Bench, project: str, objects: Build) -> Workload:
    sources = bench.corpus / project
    program = objects.directory / project
    driver = [] if project == "lua" else [f"-I{sources}", DRIVERS / f"{project}.c"]
    command = ["gcc", *driver, *objects.objects, "-o", program, "-lm", "-ldl", "-Wl,-E"]
    subprocess.run(command, check=True)
    if project != "lua":
        return Workload([program, sources / f"{project}.c"], objects.directory)
    tests = shutil.copytree(sources / "testes", objects.directory / "testes")
    return Workload([program, *SUITE], tests)


def exercise(bench: Bench, project: str, objects: Build) -> str:
    """Run a project, and give the line of its output that sums it up."""
    run = link(bench, project, objects)
    output = subprocess.run(run.command, cwd=run.directory, capture_output=True, check=True).stdout
    if project != "lua":
        return output.decode().strip()
    return "final OK" if b"final OK" in output else "no final OK"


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


def speed(bench: Bench) -> bool:
    """Lua passes its test suite, at least 1.4 times as fast as with gcc -O0."""
    builds = {item: build(bench, "lua", *item, "-g") for item in [("gcc", "-O0"), *CONTENDERS]}
    if any(exercise(bench, "lua", objects) != "final OK" for objects in builds.values()):
        sys.exit("Lua's test suite failed")
    best = dict.fromkeys(builds, float("inf"))
    # Taking turns gives each the same share of the machine's good and bad moments.
    for _ in range(SUITE_RUNS):
        for item, objects in builds.items():
            run = link(bench, "lua", objects)
            best[item] = min(best[item], cpu_seconds(run.command, run.directory))
    for (compiler, level), seconds in best.items():
        ratio = best["gcc", "-O0"] / seconds
        print(f"Lua's suite, {Path(compiler).name} {level}: {seconds:.2f} s, {ratio:.2f}x as fast")
    return best["gcc", "-O0"] / best[DLCC, "-O2"] >= 1.4


def build_time(bench: Bench) -> bool:
    """Lua builds in at most 3 times the time that clang takes, or 30 times at -O0."""
    seconds = dict.fromkeys((DLCC, CLANG, "gcc"), 0.0)
    for source in sorted((bench.corpus / "lua").glob("*.c")):
        for compiler in seconds:
            command = [compiler, bench.level, "-g", *LUA_FLAGS, "-c", source]
            seconds[compiler] += cpu_seconds(command, bench.scratch)
    for compiler, total in seconds.items():
        ratio = total / seconds[CLANG]
        print(f"Lua {bench.level}, {Path(compiler).name}: {total:.1f} s, {ratio:.1f}x clang's time")
    return seconds[DLCC] / seconds[CLANG] <= (30 if bench.level == "-O0" else 3)


def main() -> int:
    functions = (programs, ir, accounts, identity, lines, stops, speed, build_time)
    measures = {function.__name__.replace("_", "-"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--projects", nargs="+", choices=PROJECTS, default=PROJECTS)
    parser.add_argument(
        "-O", dest="level", choices="012", default="2", help="not for lines, stops or speed"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # An installed dlcc starts from bytecode, so this one should too.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{scratch}/bytecode"
        subprocess.run([DLCC, "-S", "-o-", "-"], input=b"", capture_output=True, check=True)
        bench = Bench(
            options.corpus.resolve(), Path(scratch), tuple(options.projects), f"-O{options.level}"
        )
        missed = [name for name in options.measures if not measures[name](bench)]
    if missed:
        print("missed:", *missed)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
