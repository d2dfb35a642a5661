"""Why a variable is optimized out at a line.

The object says whether a debugger can print it. If not, a trace says which pass is to blame.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

from dlcov.blame.availability import Cause, Culprit
from dlcov.blame.build import output_name
from dlcov.blame.commands import CompileCommand
from dlcov.blame.compilers import open_driver
from dlcov.blame.driver import Driver
from dlcov.blame.errors import TraceError, Untraceable
from dlcov.blame.results import TracedUnit, VariableAnswer, VariableStatus
from dlcov.blame.targets import AskedLine, compiles_of
from dlcov.blame.trace import Line, Trace, TraceRequest, WatchedVariable
from dlcov.debugger.landing import Landings
from dlcov.errors import DlcovError, UsageError
from dlcov.measure.breakpoints import Breakpoint, read_breakpoints
from dlcov.measure.locations import Frame, VariableInScope
from dlcov.model.ledger import Ledger, Pass, Stage
from dlcov.settings import Settings
from dlcov.source.files import read_file, source_lines
from dlcov.text import path_text, text_of
from dlcov.workers import Workers

_MOST_NEAREST = 2  # on each side
_WITH_MARKERS = ("gcc", "dlcc")  # these give a statement a row even where it has no code
#: Stands for all that comes before the first dump, such as rustc's MIR optimizations.
_FRONT_END = Pass("the front end", Stage.FRONT_END)


@dataclass(frozen=True)
class _VariableTask:
    command: CompileCommand
    target: AskedLine
    name: str
    build: Path | None
    settings: Settings


@dataclass(frozen=True)
class _Sight:
    """A variable as a debugger sees it at one breakpoint address."""

    point: Breakpoint
    frame: Frame  # the one that declares the variable
    variable: VariableInScope

    @property
    def emitted(self) -> str:
        """The function whose code this is."""
        return self.point.frames[-1].function

    @property
    def is_sure(self) -> bool:
        return self.variable.located and not self.variable.entry_value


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
            if lacking := _look(answer, points, unit.landings):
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
    lacking = _look(answer, points, compiled.landings)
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
        later = [point for point in points if point.line > line.number]
        later = [point for point in later if point.address >= first.point.address]
        line = Line(line.file, min(later, key=lambda point: point.address).line) if later else line
    trace = driver.trace(TraceRequest(True, line, watched))
    story = trace.history.story_of(first.emitted) if trace.history else None
    if story is not None and story.culprit is not None:
        _blame(answer, story.culprit)
    elif story is not None and story.state.cause is None and trace.allocator is not None:
        _blame(answer, Culprit(trace.allocator, Cause.OVERWRITTEN, story.state.records))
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


def _look(answer: VariableAnswer, in_file: list[Breakpoint], landings: Landings) -> list[_Sight]:
    """Fill in what a debugger would show. Return the sights in which the value may be missing."""
    by_line: dict[int, list[Breakpoint]] = defaultdict(list)
    has_markers = answer.compiler.startswith(_WITH_MARKERS)
    for point in in_file:
        by_line[point.line].append(point)
    answer.lands_on = landings.lands_on(answer.file, answer.line)
    points = by_line.get(landings.slides_to(answer.file, answer.line) or 0, [])
    sights = _sights(points, answer.variable, has_markers) or _blockless(
        by_line, points, answer.variable
    )
    if not sights:
        frames = (frame for point in points for frame in _frames_to_search(point, has_markers)[:1])
        answer.in_scope = sorted({known.name for frame in frames for known in frame.variables})
        return []
    answer.function = sights[0].frame.function
    answer.addresses = len(sights)
    answer.available_at = sum(sight.variable.located for sight in sights)
    lacking = [sight for sight in sights if not sight.is_sure]
    answer.entry_value = bool(lacking) and answer.status is VariableStatus.AVAILABLE
    if lacking:
        answer.nearest = _nearest(by_line, answer.lands_on or 0, lacking[0], has_markers)
    return sorted(lacking, key=lambda sight: sight.variable.located)


def _sights(points: Iterable[Breakpoint], name: str, has_markers: bool) -> list[_Sight]:
    sights = []
    for point in points:
        candidates = (
            _Sight(point, frame, variable)
            for frame in _frames_to_search(point, has_markers)
            for variable in frame.variables
            if variable.name == name
        )
        if sight := next(candidates, None):
            sights.append(sight)
    return sights


def _frames_to_search(point: Breakpoint, has_markers: bool) -> list[Frame]:
    """Return the line's own frame, and then those of the calls that the line begins with."""
    frames = point.frames
    calls = [depth for depth, frame in enumerate(frames) if frame.call_line == point.line]
    if calls:
        return [*frames[calls[-1] + 1 : calls[-1] + 2], *frames[: calls[-1] + 1]]
    if not has_markers:
        return frames[:1]
    # A marker shares its address with the code that follows, which may be another line's call.
    callers = [
        caller
        for callee, caller in pairwise(frames)
        if _first_line(caller) <= point.line
        and not (callee.call_line or 0) < _first_line(callee) <= point.line
    ]
    return [*frames[:1], *callers]


def _first_line(frame: Frame) -> int:
    return min((variable.line for variable in frame.variables), default=0)


def _blockless(
    by_line: dict[int, list[Breakpoint]], points: list[Breakpoint], name: str
) -> list[_Sight]:
    """Find a variable whose block has no addresses in this copy of its function."""

    def copy_at(point: Breakpoint, depth: int) -> list[tuple[str, int | None]]:
        return [(frame.function, frame.call_line) for frame in point.frames[depth:]]

    with_block = [
        copy_at(point, depth)
        for point in chain.from_iterable(by_line.values())
        for depth, frame in enumerate(point.frames)
        if any(variable.name == name for variable in frame.variables)
    ]
    sights = []
    for point in points:
        if point.frames and copy_at(point, 0) not in with_block:
            own = [variable for variable in point.frames[0].nested if variable.name == name]
            if own:
                declared = [variable for variable in own if variable.line <= point.line]
                sights.append(_Sight(point, point.frames[0], (declared or own)[-1]))
    return sights


def _nearest(
    by_line: dict[int, list[Breakpoint]], line: int, like: _Sight, has_markers: bool
) -> list[int]:
    """Return the nearest lines at which the same variable has a value at every address."""
    wanted = (like.frame.function, like.variable.line, True)
    printable = sorted(
        number
        for number, points in by_line.items()
        if number >= like.variable.line
        and {
            (sight.frame.function, sight.variable.line, sight.is_sure)
            for sight in _sights(points, like.variable.name, has_markers)
        }
        == {wanted}
    )
    before = [number for number in printable if number < line]
    return (
        before[-_MOST_NEAREST:] + [number for number in printable if number > line][:_MOST_NEAREST]
    )


def _recorded_culprit(answer: VariableAnswer, ledger: Ledger, sight: _Sight) -> Culprit | None:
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
        return Culprit(passes[lost.pass_name], Cause.KILLED, before, after)
    if ledger.variables is None:
        answer.notes.append("this object does not record lost variables; compile it again")
        return None
    if last_seen or sight.variable.located or sight.variable.parameter:
        return Culprit(Pass("regalloc", Stage.MACHINE), Cause.OVERWRITTEN)
    return Culprit(Pass("mem2reg", Stage.IR), Cause.UNASSIGNED)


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
