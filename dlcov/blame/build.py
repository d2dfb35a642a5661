"""Traces every compile of a build, in parallel, and remembers the results."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dlcov.blame import cache
from dlcov.blame.commands import CompileCommand
from dlcov.blame.compilers import open_driver
from dlcov.blame.driver import Driver
from dlcov.blame.errors import TraceError, Untraceable
from dlcov.blame.inputs import Build
from dlcov.blame.results import BuildTrace, Skipped, TracedUnit
from dlcov.blame.trace import TraceRequest
from dlcov.errors import DlcovError
from dlcov.model.ledger import Ledger
from dlcov.model.paths import matches_any
from dlcov.settings import Settings
from dlcov.text import text_of
from dlcov.workers import Workers

_MOST_LISTED = 8
_NO_LINES = "the trace is empty: no code has a source line. The input has no debug info"
_DEBUGIFY = ". `opt -passes=debugify` gives each instruction a line"
_WHY_NO_LINES = {
    "rustc": ", or only small and generic functions, which rustc leaves to their callers",
    "opt": _DEBUGIFY,
    "llc": _DEBUGIFY,
}


@dataclass(frozen=True)
class TraceOptions:
    machine: bool = False  # split code generation by pass
    use_cache: bool = True


@dataclass(frozen=True)
class _TraceTask:
    command: CompileCommand
    build: Path | None  # None for a command that the user typed
    settings: Settings
    options: TraceOptions


@dataclass
class _Outcome:
    result: TracedUnit | Skipped
    notes: list[str] = field(default_factory=list)


def trace_build(
    build: Build, settings: Settings, workers: Workers, options: TraceOptions | None = None
) -> BuildTrace:
    """Run a build's compiles again, traced. The build is not written to."""
    if not build.commands:
        return BuildTrace(build.recorded)
    trace = trace_commands(build.commands, build.path, settings, workers, options or TraceOptions())
    trace.ledgers += build.recorded
    trace.notes += build.notes
    return trace


def trace_commands(
    commands: Sequence[CompileCommand],
    build: Path | None,
    settings: Settings,
    workers: Workers,
    options: TraceOptions,
) -> BuildTrace:
    """Raise DlcovError if none of the commands can be traced."""
    kept = [
        command
        for command in commands
        if not matches_any(source_name(command, settings), settings.exclude)
    ]
    build = build and build.absolute()
    # Largest first, so that no core is left with a long compile at the end.
    tasks = [
        _TraceTask(command, build, settings, options)
        for command in sorted(kept, key=_size, reverse=True)
    ]
    trace = BuildTrace()
    for outcome in workers.map(_trace_task, tasks, "Tracing"):
        trace.notes += outcome.notes
        if isinstance(outcome.result, Skipped):
            trace.skipped.append(outcome.result)
        else:
            trace.ledgers.append(outcome.result)
    cache.prune()
    trace.ledgers.sort(key=lambda unit: (unit.ledger.unit, unit.output))
    trace.skipped.sort(key=lambda skip: (not skip.failed, skip.file))
    trace.notes = sorted(set(trace.notes))
    if not trace.ledgers:
        raise DlcovError(nothing_done(trace.skipped, "trace"))
    has_lines = any(unit.ledger.front_end or unit.ledger.added for unit in trace.ledgers)
    if not has_lines and not any(skip.failed for skip in trace.skipped):
        family = trace.compilers()[0].partition(" ")[0]
        raise DlcovError(_NO_LINES + _WHY_NO_LINES.get(family, ", or no function that is emitted"))
    return trace


def nothing_done(skipped: list[Skipped], verb: str) -> str:
    if not skipped:
        return "every compile command is excluded"
    if len(skipped) == 1:
        return f"cannot {verb} {skipped[0].file}: {skipped[0].reason}"
    lines = [f"  {skip.file}: {skip.reason}" for skip in skipped[:_MOST_LISTED]]
    return "\n".join([f"could {verb} none of the {len(skipped):,} files:", *lines])


def _size(command: CompileCommand) -> int:
    if command.feeds:
        return sum(map(_size, command.feeds))
    return command.source.stat().st_size if command.source and command.source.exists() else 0


def source_name(command: CompileCommand, settings: Settings) -> str:
    path = command.source or command.output  # a link has no source
    return "the command" if path is None else settings.paths.key(text_of(os.fsencode(path)))


def _trace_task(task: _TraceTask) -> _Outcome:
    name = source_name(task.command, task.settings)
    try:
        with open_driver(task.command, task.settings) as driver:
            name = task.settings.paths.key(text_of(os.fsencode(driver.source)))
            if task.build is not None and not driver.has_debug_info:
                raise Untraceable("it is compiled without -g")
            unit = TracedUnit(
                _ledger(driver, task.options), output_name(driver, task.build), command=task.command
            )
            return _Outcome(unit, driver.notes)
    except Untraceable as reason:
        return _Outcome(Skipped(name, str(reason)))
    except TraceError as error:
        return _Outcome(Skipped(name, str(error), failed=True))


def output_name(driver: Driver, build: Path | None) -> str:
    """Return the path of a compile's object, relative to the build."""
    if driver.output is None:
        return ""
    base = build or driver.context.command.directory
    base = base if base.is_dir() else base.parent
    return text_of(os.fsencode(os.path.relpath(os.path.realpath(driver.output), base.resolve())))


def _ledger(driver: Driver, options: TraceOptions) -> Ledger:
    if driver.exact:  # it may load passes, which are inputs that no dependency file lists
        return driver.ledger(TraceRequest())
    key = cache.key_of(driver.fingerprint(), driver.method(), options.machine)
    if options.use_cache and (kept := cache.load(key, tuple[Ledger, list[str]])):
        ledger, driver.notes = kept
        return ledger
    started = time.time()
    ledger = driver.ledger(TraceRequest(options.machine))
    cache.save(key, (ledger, driver.notes), driver.inputs(), started)
    return ledger
