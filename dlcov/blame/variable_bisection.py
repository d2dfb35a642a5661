"""Why a variable is optimized out at a line.

The object says whether a debugger can print it. If not, a trace says which pass is to blame.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dlcov.blame.availability import Absence, Culprit
from dlcov.blame.build import output_name
from dlcov.blame.commands import CompileCommand
from dlcov.blame.compilers import open_driver
from dlcov.blame.driver import Driver
from dlcov.blame.errors import TraceError, Untraceable
from dlcov.blame.results import TracedUnit, VariableAnswer, VariableStatus
from dlcov.blame.sights import FileSights, Sight
from dlcov.blame.targets import AskedLine, compiles_of
from dlcov.blame.trace import Line, Trace, TraceRequest, WatchedVariable
from dlcov.errors import DlcovError, UsageError
from dlcov.measure.breakpoints import read_breakpoints
from dlcov.model.ledger import Ledger, Pass, Stage
from dlcov.settings import Settings
from dlcov.source.files import read_file, source_lines
from dlcov.text import path_text, text_of
from dlcov.workers import Workers

#: Stands for all that comes before the first dump, such as rustc's MIR optimizations.
_FRONT_END = Pass("the front end", Stage.FRONT_END)


@dataclass(frozen=True)
class _VariableTask:
    command: CompileCommand
    target: AskedLine
    name: str
    build: Path | None
    settings: Settings


def variable_in_commands(
    target: AskedLine,
    name: str,
    commands: Sequence[CompileCommand],
    build: Path | None,
    settings: Settings,
    workers: Workers,
) -> VariableAnswer:
    """Answer from the first compile that has the variable at the line."""
    found = compiles_of(target, commands, settings, workers)
    answers = []
    for command in found.commands:
        task = _VariableTask(command, found.target, name, build and build.absolute(), settings)
        answers.append(_answer_task(task))
        if answers[-1].status is not VariableStatus.NOT_IN_SCOPE:
            break
    answer = _best(answers)
    answer.notes += found.notes
    if len(found.commands) > 1:
        answer.notes.append(
            f"{len(found.commands):,} compiles have this file; the answer is for "
            f"{answer.output or answer.unit}. -p with an object's path picks another"
        )
    return _with_source(answer, target if target.path else found.target)


def variable_in_ledgers(
    target: AskedLine, name: str, units: list[TracedUnit], settings: Settings
) -> VariableAnswer | None:
    """Answer from objects that carry their ledgers. Return None if none of them knows the file."""
    files = {file for unit in units for file in (unit.ledger.unit, *unit.ledger.front_end)}
    key = target.key_among(files, settings.paths)
    if key is None:
        return None
    answers = []
    for unit in units:
        ledger = unit.ledger
        if key in (ledger.unit, *ledger.front_end):
            answer = VariableAnswer(key, target.line, name, ledger.compiler, ledger.unit)
            if unit.path is None:
                raise DlcovError(
                    f"{ledger.unit} is only in an archive; name its object or a program"
                )
            answer.output = path_text(unit.path.name)
            points = read_breakpoints(unit.path, settings.paths, key)
            if lacking := _look(answer, FileSights(key, points, unit.landings, ledger.compiler)):
                _blame(answer, _recorded_culprit(answer, ledger, lacking[0]))
            answers.append(answer)
    on_disk = target.path or settings.paths.on_disk(key)
    return _with_source(_best(answers), replace(target, path=on_disk))


def _best(answers: list[VariableAnswer]) -> VariableAnswer:
    in_scope = (answer for answer in answers if answer.status is not VariableStatus.NOT_IN_SCOPE)
    return next(in_scope, answers[0])


def _answer_task(task: _VariableTask) -> VariableAnswer:
    target = task.target
    try:
        with open_driver(task.command, task.settings) as driver:
            file = driver.names.opened(os.fsdecode(target.path or target.written))
            compiler = str(driver.context.toolchain)
            answer = VariableAnswer(file, target.line, task.name, compiler, driver.unit)
            answer.output = output_name(driver, task.build) if task.build else None
            if driver.makes_object:
                _answer_from_object(answer, driver, target)
            else:
                _answer_from_ir(answer, driver, target)
            answer.notes += driver.notes
            return answer
    except (TraceError, Untraceable) as error:
        name = text_of(os.fsencode(task.command.source or target.written))
        raise DlcovError(f"cannot trace {name}: {error}") from error


def _answer_from_object(answer: VariableAnswer, driver: Driver, target: AskedLine) -> None:
    compiled, paths = driver.plain, driver.context.paths
    assert compiled.path is not None
    answer.file = (
        target.key_among({line.file for line in compiled.statements}, paths) or answer.file
    )
    points = read_breakpoints(compiled.path, paths, answer.file)
    seen = FileSights(answer.file, points, compiled.landings, answer.compiler)
    lacking = _look(answer, seen)
    if not lacking or answer.lands_on is None:
        return
    if driver.exact:
        _blame(answer, _recorded_culprit(answer, driver.ledger(TraceRequest()), lacking[0]))
        return
    first = lacking[0]
    watched = WatchedVariable(answer.variable, first.variable.line, first.emitted)
    line = Line(answer.file, answer.lands_on)
    if line in compiled.openers:
        # Only the prologue has this line, so the passes know the place by the line that follows.
        line = Line(line.file, seen.line_after(first.point) or line.number)
    trace = driver.trace(TraceRequest(True, line, watched))
    story = trace.history.story_of(first.emitted) if trace.history else None
    if story is not None and story.culprit is not None:
        _blame(answer, story.culprit)
    elif story is not None and story.state.cause is None and trace.allocator is not None:
        _blame(answer, Culprit(trace.allocator, Absence.OVERWRITTEN, story.state.records))
    elif story is not None and story.state.cause is not None:
        _blame(answer, Culprit(_FRONT_END, story.state.cause, after=story.state.records))


def _answer_from_ir(answer: VariableAnswer, driver: Driver, target: AskedLine) -> None:
    """Without an object, the records of the last IR decide."""

    def follow() -> Trace:
        line = Line(answer.file, answer.line)
        return driver.trace(TraceRequest(watch=line, variable=WatchedVariable(answer.variable)))

    answer.has_object = False
    trace = follow()
    key = target.key_among({line.file for line in trace.front_end}, driver.context.paths)
    if key not in (None, answer.file):
        answer.file = key or ""
        trace = follow()
    if trace.history is None:
        raise Untraceable("following a variable through IR passes takes the probe")
    stories = trace.history.stories
    kept = [name for name in stories if name in trace.last] if trace.history.has_records else []
    lacking = [stories[name] for name in kept if stories[name].state.cause is not None]
    answer.lands_on = answer.line if stories else None
    answer.function = kept[0] if kept else None
    answer.addresses, answer.available_at = len(kept), len(kept) - len(lacking)
    if lacking and lacking[0].culprit is not None:
        _blame(answer, lacking[0].culprit)


def _look(answer: VariableAnswer, seen: FileSights) -> list[Sight]:
    """Fill in what a debugger would show. Return the sights in which the value may be missing."""
    answer.lands_on = seen.lands_on(answer.line)
    sights = seen.at(answer.line, answer.variable)
    if not sights:
        answer.in_scope = seen.names_at(answer.line)
        return []
    answer.function = sights[0].frame.function
    answer.addresses = len(sights)
    answer.available_at = sum(sight.variable.located for sight in sights)
    lacking = [sight for sight in sights if not sight.is_sure]
    answer.entry_value = bool(lacking) and answer.status is VariableStatus.AVAILABLE
    if lacking:
        answer.nearest = seen.nearest(answer.lands_on or 0, lacking[0])
    return sorted(lacking, key=lambda sight: sight.variable.located)


def _recorded_culprit(answer: VariableAnswer, ledger: Ledger, sight: Sight) -> Culprit | None:
    """dlcc records each record that a pass kills. What is lost otherwise has two causes."""
    line = answer.lands_on or answer.line
    passes = {step.name: step for step in ledger.passes}
    last_seen = max((number for number in answer.nearest if number < line), default=0)
    own = [
        lost
        for lost in ledger.variables or ()
        if (lost.function, lost.variable) == (sight.frame.function, answer.variable)
    ]
    # A loss after which the variable was printable again is not the one that reaches this line.
    reaching = [lost for lost in own if last_seen < lost.line <= line]
    if reaching or (own and not answer.nearest):
        lost = max(reaching or own, key=lambda lost: lost.line)
        before, after = (tuple(filter(None, [text])) for text in (lost.before, lost.after))
        return Culprit(passes[lost.pass_name], Absence.KILLED, before, after)
    if ledger.variables is None:
        answer.notes.append("this object does not record lost variables; compile it again")
        return None
    if last_seen or sight.variable.located or sight.variable.parameter:
        return Culprit(Pass("regalloc", Stage.MACHINE), Absence.OVERWRITTEN)
    return Culprit(Pass("mem2reg", Stage.IR), Absence.UNASSIGNED)


def _blame(answer: VariableAnswer, culprit: Culprit | None) -> None:
    if culprit is not None:
        answer.step, answer.cause = culprit.by, culprit.cause
        answer.before, answer.after = culprit.before, culprit.after


def _with_source(answer: VariableAnswer, target: AskedLine) -> VariableAnswer:
    source = None if target.path is None else read_file(target.path)
    if source is None:
        return answer
    lines = source_lines(source.data)
    if answer.line > len(lines) and answer.lands_on is None:
        raise UsageError(f"{target.written} has only {len(lines):,} lines")
    shown = (answer.line, answer.lands_on or 0, *answer.nearest)
    answer.sources = {line: text_of(lines[line - 1]) for line in shown if 0 < line <= len(lines)}
    return answer
