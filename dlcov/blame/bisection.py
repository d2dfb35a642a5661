"""Which pass lost one line."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dlcov.blame.build import output_name
from dlcov.blame.commands import CompileCommand
from dlcov.blame.compilers import open_driver
from dlcov.blame.copies import remaining_copies
from dlcov.blame.directives import renamed
from dlcov.blame.dlcc import as_trace
from dlcov.blame.driver import CannotDisable, Driver
from dlcov.blame.errors import TraceError, Untraceable
from dlcov.blame.reconcile import Reconciled
from dlcov.blame.results import (
    Bisection,
    Confirmation,
    CopyKind,
    LostCopy,
    Presence,
    RankedDrop,
    TracedUnit,
)
from dlcov.blame.targets import HEADER, AskedLine, compiles_of
from dlcov.blame.trace import (
    CODE_GENERATION,
    STATEMENT_PLACEMENT,
    Line,
    Trace,
    TraceRequest,
    is_trivial,
)
from dlcov.errors import DlcovError, UsageError
from dlcov.model.ledger import Pass, Stage
from dlcov.model.paths import SourcePaths
from dlcov.settings import Settings
from dlcov.source.files import read_file, source_lines
from dlcov.text import text_of
from dlcov.workers import Workers


@dataclass(frozen=True)
class _BisectTask:
    command: CompileCommand
    target: AskedLine
    build: Path | None
    settings: Settings
    confirm: bool


def bisect_commands(
    target: AskedLine,
    commands: Sequence[CompileCommand],
    build: Path | None,
    settings: Settings,
    workers: Workers,
    confirm: bool,
) -> Bisection:
    """Answer by running those of the commands that compile the file or include it."""
    found = compiles_of(target, commands, settings, workers)
    build = build and build.absolute()
    tasks = [
        _BisectTask(command, found.target, build, settings, confirm) for command in found.commands
    ]
    if not found.is_shared:
        answers = workers.map(_bisect_task, tasks, "Tracing")
    else:
        # Any number of compiles may include a header. One that has the line, or lost it, will do.
        answers = []
        for start in range(0, len(tasks), workers.jobs):
            answers += workers.map(_bisect_task, tasks[start : start + workers.jobs], "Tracing")
            if any(map(_is_telling, answers)):
                break
    answer = _choose(answers, is_header=found.is_shared)
    if found.landings is not None:
        answer.lands_on = found.landings.lands_on(HEADER, target.line)
    answer.notes += found.notes
    return _with_source(answer, target if target.path else found.target)


def _is_telling(answer: Bisection) -> bool:
    """If what lost a crate's line was not traced, a crate that inlined it may still name a pass."""
    is_untraced = answer.discarded and answer.reason is not None
    return answer.status is not Presence.NEVER_EMITTED and not is_untraced


def bisect_ledgers(
    target: AskedLine, units: list[TracedUnit], settings: Settings
) -> Bisection | None:
    """Answer from recorded ledgers. Return None if none of them knows the file."""
    files = {file for unit in units for file in (unit.ledger.unit, *unit.ledger.front_end)}
    key = target.key_among(files, settings.paths)
    if key is None:
        return None
    line = Line(key, target.line)
    knowing = [unit for unit in units if key in (unit.ledger.unit, *unit.ledger.front_end)]
    traces = [as_trace(unit) for unit in knowing]
    answers = [
        replace(_answer(trace, line, unit.ledger.compiler, unit.ledger.unit), output=unit.output)
        for unit, trace in zip(knowing, traces, strict=True)
    ]
    for found, trace in zip(answers, traces, strict=True):
        _add_remaining(found, trace, settings.paths)
    is_header = all(unit.ledger.unit != key for unit in knowing)
    answer = _choose(answers, is_header)
    answer.exact = True
    return _with_source(answer, replace(target, path=target.path or settings.paths.on_disk(key)))


def _choose(answers: list[Bisection], is_header: bool) -> Bisection:
    """A header's line is present if any object has it. A source built twice is two programs."""
    order = [Presence.LOST, Presence.PRESENT, Presence.NEVER_EMITTED]
    if is_header:
        order = [Presence.PRESENT, Presence.LOST, Presence.NEVER_EMITTED]
    answer, *others = sorted(
        answers,
        key=lambda found: (order.index(found.status), not _is_telling(found), not found.reason),
    )
    for other in others:
        differs = (other.status, other.step) != (answer.status, answer.step)
        if differs and not (is_header and other.status is Presence.NEVER_EMITTED):
            state = "is present" if other.status is Presence.PRESENT else "never had code"
            state = f"is lost by {other.step.name}" if other.step else state
            answer.notes.append(f"in {other.output or other.unit} the line {state}")
    return answer


def _bisect_task(task: _BisectTask) -> Bisection:
    try:
        with open_driver(task.command, task.settings) as driver:
            traced, line = _trace_target(driver, task.target)
            trace = driver.as_built(traced, line)
            answer = _answer(trace, line, str(driver.context.toolchain), driver.unit)
            answer.exact = driver.exact
            answer.output = output_name(driver, task.build) if task.build else None
            if task.confirm and answer.step is not None:
                answer.confirmation = _confirm(driver, answer.step, traced, line)
            if answer.status is Presence.NEVER_EMITTED:
                answer.reason = driver.why_no_code(line, set(trace.compiled.openers.values()))
            elif answer.step is not None:
                answer.reason = driver.where_lost(answer.step)
            _add_remaining(answer, trace, driver.context.paths)
            if driver.numbers_instructions:
                _with_instructions(answer, driver)
            answer.notes += driver.notes
            kinds = {copy.kind for copy in answer.remaining}
            if answer.step == STATEMENT_PLACEMENT or CopyKind.NOT_STATEMENT in kinds:
                answer.advice = driver.all_statements
            return answer
    except (TraceError, Untraceable) as error:
        name = text_of(os.fsencode(task.command.source or task.target.written))
        raise DlcovError(f"cannot trace {name}: {error}") from error


def _trace_target(driver: Driver, target: AskedLine) -> tuple[Trace, Line]:
    line = Line(driver.names.opened(os.fsdecode(target.path or target.written)), target.line)
    trace = driver.checked_trace(TraceRequest(machine=True, watch=line))
    files = {known.file for known in (*trace.front_end, *trace.compiled.statements)}
    if line.file in files:
        return trace, line
    # The IR that opt reads may name its source by a path of another machine.
    key = target.key_among(files, driver.context.paths)
    if key is not None:
        line = Line(key, target.line)
        return driver.checked_trace(TraceRequest(machine=True, watch=line)), line
    if target.path is None:
        raise UsageError(f"{target.written}: no such file, and no line of the compile names it")
    return trace, line


def _answer(trace: Trace, line: Line, compiler: str, unit: str) -> Bisection:
    statements = trace.compiled.statements
    status = Presence.PRESENT if line in statements else Presence.NEVER_EMITTED
    answer = Bisection(line.file, line.number, status, compiler, exact=False, unit=unit)
    answer.lands_on = trace.compiled.landings.lands_on(line.file, line.number)
    first = trace.front_end.get(line)
    answer.function = (first and first.function) or None
    loss = Reconciled(trace).loss(line)
    if loss is None:
        answer.kept_in, answer.marked = trace.holders([line]), trace.marked.get(line)
    else:
        answer.status, answer.step, answer.fate = Presence.LOST, loss.by, loss.fate
        answer.function = answer.function or loss.function or None
        answer.opcodes, answer.before, answer.after = loss.opcodes, loss.before, loss.after
        answer.trivial = first is not None and bool(first.opcodes) and is_trivial(first.opcodes)
        answer.discarded = loss.discarded
    answer.copies = _lost_copies(trace, answer.kept_in)
    answer.wrong = [
        wrong for wrong in dict.fromkeys(trace.wrong or ()) if (wrong.file, wrong.line) == line
    ]
    answer.drops = [
        RankedDrop(
            drop.pass_name,
            drop.function,
            drop.opcode,
            *line,
            True,
            bool(loss),
            drop.origin,
            drop.pattern,
        )
        for drop in dict.fromkeys(trace.drops)
        if drop.suspect and (drop.file, drop.line) == line
    ]
    return answer


def _add_remaining(answer: Bisection, trace: Trace, paths: SourcePaths) -> None:
    path = trace.compiled.path  # IR has none, and that of an archive's member names no file
    if answer.status is Presence.PRESENT and path is not None and path.is_file():
        answer.remaining = remaining_copies(path, paths, Line(answer.file, answer.line))


def _lost_copies(trace: Trace, kept_in: list[str]) -> list[LostCopy]:
    """Return the last loss in each function that had the line and ended without it.

    For a function that kept the line, return each loss of one of its copies there.
    """
    latest = {loss.function: loss for loss in trace.copies}
    losses = [loss for loss in latest.values() if loss.function not in kept_in]
    losses += [loss for loss in trace.thinned if loss.function in kept_in]
    copies = (
        LostCopy(loss.function, loss.inlined_at or None, loss.by.name, loss.fate)
        for loss in losses
        if loss.function in trace.last
    )
    return list(dict.fromkeys(copies))


def _confirm(driver: Driver, step: Pass, trace: Trace, line: Line) -> Confirmation:
    experiment = f"without {step.name}"
    try:
        if step == STATEMENT_PLACEMENT and driver.all_statements:
            experiment = f"with {driver.all_statements}"
            lines = driver.with_all_statements().statements
        elif step in (CODE_GENERATION, STATEMENT_PLACEMENT) or step.stage is Stage.FRONT_END:
            raise CannotDisable("it is not a pass that can be turned off")
        else:
            if options := driver.also_turned_off(step):
                experiment += f" and with {' '.join(options)}"
            lines = driver.without(step).statements
    except (CannotDisable, TraceError) as error:
        return Confirmation(experiment, obstacle=str(error))
    before = trace.compiled.statements
    return Confirmation(
        experiment, line in lines, len(before - lines), len(lines - before - {line})
    )


def _with_instructions(answer: Bisection, driver: Driver) -> None:
    answer.numbers_instructions = True
    answer.source = driver.instruction_numbered(answer.line)
    answer.lands_on_source = driver.instruction_numbered(answer.lands_on or 0)
    if answer.source is None:
        raise UsageError(f"debugify numbers the instructions, and there is no number {answer.line}")


def _with_source(answer: Bisection, target: AskedLine) -> Bisection:
    source = None if target.path is None else read_file(target.path)
    if target.path is None or source is None or answer.numbers_instructions:
        return answer
    lines = source_lines(source.data)
    count = len(lines)
    if answer.line > count and answer.status is Presence.NEVER_EMITTED:
        raise UsageError(f"{target.written} has only {count:,} lines")
    if answer.line <= count:
        answer.source = text_of(lines[answer.line - 1])
    alias = renamed(lines, answer.line) if answer.status is Presence.NEVER_EMITTED else None
    if alias and (Path(alias[0]).name, alias[1]) != (target.path.name, answer.line):
        where = f"{text_of(os.fsencode(alias[0]))}:{alias[1]}"
        answer.notes.append(f"a #line directive makes this line {where}; ask for that one")
    if answer.lands_on is not None and answer.lands_on <= count:
        answer.lands_on_source = text_of(lines[answer.lands_on - 1])
    return answer
