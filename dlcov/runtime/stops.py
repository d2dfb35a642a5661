"""From the runs of a command and of its reference to a StopTrace."""

import shlex
import signal
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec import structs

from dlcov.errors import MeasureError
from dlcov.gate.next_commands import as_argument, bisect_command_for
from dlcov.model.stops import (
    SCHEMA,
    StopTrace,
    StopVerdict,
    TracedLine,
    TracedProgram,
    UnstableLine,
    count_lines,
)
from dlcov.runtime.observation import Observation, observe
from dlcov.runtime.programs import Program, SourceLine
from dlcov.runtime.shared_input import SharedInput, shared_input
from dlcov.runtime.tracer import GRACE_SECONDS, Ending
from dlcov.runtime.verdicts import Reference, judge_lines
from dlcov.settings import Settings
from dlcov.text import path_text, plural, some


def trace_stops(
    command: Sequence[str], reference_command: Sequence[str] | None, repeat: int, settings: Settings
) -> StopTrace:
    with shared_input(repeat * (2 if reference_command else 1)) as stdin:
        seen = _observe(command, repeat, stdin, settings, is_reference=False)
        observations = [seen]
        if reference_command and not seen.interrupted:
            plain = _observe(reference_command, repeat, stdin, settings, is_reference=True)
            observations.append(plain)
    reference = None
    if len(observations) > 1 and observations[1].programs.loaded():
        reference = Reference(observations[1], seen, settings.paths)
    lines = judge_lines(seen, reference)
    stopping = (line for line in lines if line.stops and (line.ran or reference is None))
    unstable = seen.unstable | (reference.unstable if reference else set())
    endings = [ending for observation in observations for ending in observation.endings]
    return StopTrace(
        schema=SCHEMA,
        exit_code=_exit_code(seen.endings[0]),
        programs=[
            TracedProgram(_path_of(program), program.identity) for program in seen.programs.loaded()
        ],
        totals=count_lines(lines, reference is not None),
        lines=_with_commands(lines, seen, settings),
        variables=seen.count_variables([SourceLine(line.file, line.line) for line in stopping]),
        unstable=[UnstableLine(*line) for line in sorted(unstable)],
        signal=_signal_name(seen.endings[0]),
        reference_exit_code=_exit_code(observations[1].endings[0]) if reference else None,
        complete=not any(ending.is_cut_short for ending in endings),
        interrupted=observations[-1].interrupted,
        warnings=list(dict.fromkeys(_warnings(observations, reference, settings))),
    )


def _observe(
    command: Sequence[str], repeat: int, stdin: SharedInput, settings: Settings, is_reference: bool
) -> Observation:
    seen = observe(command, repeat, stdin, settings, is_reference)
    if not seen.programs.loaded() and not seen.interrupted:
        raise MeasureError(
            "\n".join(
                [
                    f"`{_shown(command)}` ran no program with lines to trace. Build with -g, and"
                    " do not strip the program or exclude all of its sources. If a script or a"
                    " runner starts it, its sources must be on disk: see --source-root and"
                    " --path-map.",
                    *seen.programs.warnings,
                ]
            )
        )
    return seen


def _with_commands(
    lines: list[TracedLine], seen: Observation, settings: Settings
) -> list[TracedLine]:
    """Give each problem the command that finds its cause."""
    loaded, paths = seen.programs.loaded(), settings.paths
    if not loaded:
        return lines

    @cache
    def command_in(file: str) -> Callable[[int], list[str]]:
        holder = next((program for program in loaded if file in program.files), loaded[0])
        return bisect_command_for(paths.on_disk(file), Path(holder.extent.file).parent)

    return [
        line
        if line.verdict in (None, StopVerdict.STOPS)
        else structs.replace(line, next_command=command_in(line.file)(line.line))
        for line in lines
    ]


def _path_of(program: Program) -> str:
    return as_argument(Path(program.extent.file))


def _exit_code(ending: Ending) -> int:
    return ending.status if ending.status >= 0 else 128 - ending.status


def _signal_name(ending: Ending) -> str | None:
    names = {member.value: member.name for member in signal.Signals}
    return None if ending.status >= 0 else names.get(-ending.status, f"signal {-ending.status}")


def _shown(command: Sequence[str]) -> str:
    return path_text(shlex.join(command))


def _warnings(
    observations: list[Observation], reference: Reference | None, settings: Settings
) -> Iterator[str]:
    for observation in observations:
        yield from observation.programs.warnings
        yield from _ending_warnings(observation, settings)
        yield from _leak_check_warnings(observation)
    loaded = observations[0].programs.loaded()
    if loaded and not loaded[0].in_project:
        yield (
            f"no line belongs to a source under {settings.paths.root}, so every source outside"
            " the system's directories is traced; see --source-root and --path-map"
        )
    if reference is not None:
        yield from _reference_warnings(reference, *observations)


def _reference_warnings(
    reference: Reference, build: Observation, plain: Observation
) -> Iterator[str]:
    if plain.is_direct and not build.is_direct and plain.command[1:] == build.command[1:]:
        yield (
            f"the reference was run as `{_shown(plain.command)}`, without"
            f" {path_text(build.command[0])}; --reference-command gives its whole command"
        )
    if shared := reference.shared_programs():
        yield (
            f"the reference ran the same build of {some(map(_path_of, shared))}, whose lines are"
            " then compared with themselves; it needs an -O0 build of its own"
        )
    ours, theirs = (_exit_code(observation.endings[0]) for observation in (build, plain))
    if ours != theirs:
        yield (
            f"the exit codes differ: {ours} from the program and {theirs} from the reference, so"
            " they may not have run the same lines"
        )
    if not reference.shares_sources:
        yield "the sources differ: the program and the reference have no source file in common"
    elif differing := reference.differing_sources():
        yield (
            f"the sources differ: the program and the reference were built from different versions"
            f" of {some(differing)}; rebuild both, or their lines do not match"
        )


def _leak_check_warnings(observation: Observation) -> Iterator[str]:
    hooks = observation.programs.hooks
    if hooks.skipped_leak_check:
        yield (
            "LeakSanitizer cannot work in a traced program, so dlcov skipped its check: no leak"
            " is reported, or changes the exit code"
        )
    if hooks.misses_leak_check and any(ending.status for ending in observation.endings):
        yield (
            "LeakSanitizer makes a traced program fail as it exits, and dlcov cannot skip its"
            " check where the sanitizer is stripped of symbols. If that is why this run failed,"
            " set LSAN_OPTIONS=detect_leaks=0"
        )


def _ending_warnings(observation: Observation, settings: Settings) -> Iterator[str]:
    name = path_text(observation.command[0])
    partial = "so this is only what was seen until then"
    for ending in observation.endings:
        if ending.interrupted:
            yield f"{name} was interrupted, {partial}"
        elif ending.timed_out:
            yield f"{name} was killed at the time limit of {settings.time_limit:g} s, {partial}"
        elif ending.status < 0:
            yield f"{name} was ended by {_signal_name(ending)}, {partial}"
        if ending.status == -signal.SIGTRAP:
            yield (
                "if it survives SIGTRAP when it runs alone, --exclude the sources that run while"
                " it blocks or ignores that signal: a breakpoint there makes Linux reset it"
            )
        if ending.left_running:
            left = plural(ending.left_running, "process", "processes")
            yield f"{name} left {left} running, which dlcov killed after {GRACE_SECONDS} s"
