"""Makes a reproducer for a suspect: one function's IR, and the `opt` command that shows the fault.

The file is compiled once to learn in which run of the pass the fault arose, and once more to save
the module before that run. Smaller inputs are tried first, and each is run to see the fault again.
"""

import difflib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from msgspec import structs

from dlcov.blame.commands import CompileCommand
from dlcov.blame.compilers import open_driver
from dlcov.blame.errors import TraceError, Untraceable
from dlcov.blame.llvm import LlvmDriver, SavedModule
from dlcov.blame.llvm_dumps import Metadata, definitions, tidy_ir
from dlcov.blame.pipelines import ways_to_run
from dlcov.blame.results import BuildTrace, Reproducer
from dlcov.blame.trace import Line, Sighting, Trace, TraceRequest
from dlcov.model.suspects import Suspect, SuspectGroup, kind_of, pattern_of
from dlcov.settings import Settings
from dlcov.text import text_of
from dlcov.workers import Workers

INPUT = "input.ll"
_MOST_ATTEMPTS = 3  # places to try for one group
_STOCK_PIPELINES = "default<O2>,default<O3>,default<Oz>"
_SPELLED_OUT = re.compile(r"(.*) ; (?:[^@;]*/)?([^@;/]*:\d+)(?: @\[.*)?")
_NO_LINE = Line("", 2**31 - 1)


@dataclass(frozen=True)
class _UnitTask:
    command: CompileCommand | None
    groups: list[SuspectGroup]
    settings: Settings


def reproduce(
    trace: BuildTrace, groups: Sequence[SuspectGroup], settings: Settings, workers: Workers
) -> list[Reproducer]:
    """Return a reproducer for each group, in order, or the obstacle to making one."""
    by_compile: dict[int, list[int]] = {}
    for number, group in enumerate(groups):
        by_compile.setdefault(trace.first_with(group), []).append(number)
    tasks = [
        _UnitTask(trace.ledgers[unit].command, [groups[number] for number in numbers], settings)
        for unit, numbers in by_compile.items()
    ]
    made: dict[int, Reproducer] = {}
    results = workers.map(_reproduce_in_unit, tasks, "Reproducing")
    for numbers, reproducers in zip(by_compile.values(), results, strict=True):
        made.update(zip(numbers, reproducers, strict=True))
    return [made[number] for number in range(len(groups))]


def _reproduce_in_unit(task: _UnitTask) -> list[Reproducer]:
    obstacle = "a reproducer takes clang or opt, traced by the probe"
    try:
        if task.command is not None:
            with open_driver(task.command, task.settings) as driver:
                if isinstance(driver, LlvmDriver) and driver.probe is not None:
                    return _Reproduction(driver).of(task.groups)
    except (TraceError, Untraceable) as error:
        obstacle = str(error)
    return [Reproducer(group, obstacle=obstacle) for group in task.groups]


class _Reproduction:
    def __init__(self, driver: LlvmDriver) -> None:
        self.driver = driver
        self.opt = self._tool("opt")
        self.extract = self._tool("llvm-extract")
        words = pairwise(driver.context.arguments)
        self.options = [option for flag, option in words if flag == "-mllvm"]
        listing = [self.opt, f"-passes={_STOCK_PIPELINES}", "-print-pipeline-passes"]
        stock = driver.runner.run([*listing, "-disable-verify", "-disable-output", os.devnull])
        self.pipeline = f"{driver.pipeline()},{text_of(stock)}"

    def _tool(self, name: str) -> str:
        path = self.driver.context.toolchain.home / name
        if not path.is_file():
            raise Untraceable(f"{path} is missing: install LLVM's tools")
        return str(path)

    def of(self, groups: list[SuspectGroup]) -> list[Reproducer]:
        trace = self.driver.trace(TraceRequest())
        attempts = [_sightings(trace, group)[:_MOST_ATTEMPTS] for group in groups]
        saved = self.driver.modules_before({seen.run for each in attempts for seen in each})
        reproducers = []
        for group, sightings in zip(groups, attempts, strict=True):
            obstacle = f"{group.pass_name} does not do it again when opt runs it alone"
            made = filter(None, self._tries(group, sightings, saved))
            reproducers.append(next(made, Reproducer(group, obstacle=obstacle)))
        return reproducers

    def _tries(
        self, group: SuspectGroup, sightings: list[Sighting], saved: dict[int, SavedModule]
    ) -> Iterator[Reproducer | None]:
        """Try each function alone, then with what it calls, and at last the first whole module."""
        for selection in (["--func={}"], ["--func={}", "--recursive"], []):
            for seen in sightings if selection else sightings[:1]:
                module = saved[seen.run]
                words = [word.format(seen.suspect.function) for word in selection]
                for candidate in self._inputs(module.path, words):
                    for way in ways_to_run(module.option, self.pipeline) or [module.option]:
                        arguments = [self.opt, f"-passes={way}", *self.options, "-S", INPUT]
                        yield self._check(group, seen, candidate, arguments)

    def _inputs(self, module: Path, selection: list[str]) -> Iterator[Path]:
        """Yield it without types and variables, which are most of the text, and then with them."""
        run = self.driver.runner.run
        if selection:
            extracted = self.driver.runner.new_directory() / "extracted.bc"
            try:
                run([self.extract, *selection, str(module), "-o", str(extracted)])
            except TraceError:  # as for a function that the pass itself creates
                return
            module = extracted
        for stripping in ("strip-nonlinetable-debuginfo,", ""):
            path = self.driver.runner.new_directory() / INPUT
            passes = f"-passes={stripping}function(instnamer)"
            run([self.opt, passes, "-S", str(module), "-o", str(path)])
            path.write_bytes(re.sub(rb"\A; ModuleID.*\n", b"", path.read_bytes()))
            yield path

    def _check(
        self, group: SuspectGroup, seen: Sighting, candidate: Path, arguments: list[str]
    ) -> Reproducer | None:
        """Run a command under the probe, and return it as a reproducer if the fault is there."""
        suspect = seen.suspect
        watch = Line(suspect.file or "", suspect.line) if suspect.line else _NO_LINE
        command = CompileCommand(candidate.parent, tuple(arguments))
        try:
            with open_driver(command, self.driver.context.settings) as opt:
                again = opt.trace(TraceRequest(watch=watch)).sightings
                output = opt.new_output()
                opt.run(output)
                after = output.read_bytes()
        except TraceError:
            return None
        same = (
            other
            for other in again
            if replace(other, run=seen.run, text="", suspect=_at(other, suspect.file)) == seen
        )
        match = next(same, None)
        if match is None:
            return None
        before = candidate.read_bytes()
        old, new = (_listing(module, suspect.function) for module in (before, after))
        whole = len(old) + len(new)
        diff = list(difflib.unified_diff(old, new, "before", "after", lineterm="", n=whole))
        return Reproducer(
            group,
            suspect=suspect,
            compiler=str(self.driver.context.toolchain),
            module=before,
            command=arguments,
            instruction=tidy_ir(match.text),
            diff=diff,
        )


def _at(seen: Sighting, file: str | None) -> Suspect:
    """Name the file as the build does. For opt, it may be relative to another directory."""
    return structs.replace(seen.suspect, file=file)


def _sightings(trace: Trace, group: SuspectGroup) -> list[Sighting]:
    """Return where a trace has a group's bug: first where it costs a line, in a small function."""
    sites = {(site.function, site.opcode, site.line): site for site in group.sites}
    ranked = []
    for seen in dict.fromkeys(trace.sightings):
        suspect = seen.suspect
        site = sites.get((suspect.function, suspect.opcode, suspect.line))
        key = (kind_of(suspect), suspect.pass_name, pattern_of(suspect))
        if site is not None and key == (group.kind, group.pass_name, group.pattern):
            size = len(trace.last.get(suspect.function, ()))
            ranked.append(((not site.costs_line, site.line is None, size), seen))
    return [seen for _, seen in sorted(ranked, key=lambda pair: pair[0])]


def _listing(module: bytes, function: str) -> list[str]:
    """Return a function's text, with each location spelled out in place of its metadata."""
    body = dict(definitions(module)).get(function, b"")
    lines = []
    for text in text_of(Metadata(module).spell_out(body)).split("\n"):
        located = _SPELLED_OUT.fullmatch(text)
        if located:
            lines.append(f"  {tidy_ir(located[1])}  ; {located[2]}")
        elif text.strip():
            lines.append(("  " if text.startswith(" ") else "") + tidy_ir(text))
    return lines
