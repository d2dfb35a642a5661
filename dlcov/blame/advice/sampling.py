"""Which files stand for the build, and on which of those every candidate is tried."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from dlcov.blame.advice.focus import Focus, layout_of, plain_name
from dlcov.blame.advice.lab import Lab
from dlcov.blame.advice.trial import Measured, TrialFailure
from dlcov.blame.build import nothing_done, source_name
from dlcov.blame.commands import CompileCommand
from dlcov.blame.results import Skipped
from dlcov.errors import DlcovError, UsageError
from dlcov.text import suggestion

#: A search costs about this many plain compiles of the files that it measures.
_COMPILES_PER_FILE = 9
#: A file on which every candidate is tried is compiled about this often, counting its trace.
_COMPILES_PER_SCREENED_FILE = 18
#: The flags that are recommended or suggested take about this many compiles of all the files.
SETS_IN_RESERVE = 2
_SCREENED_SHARE = 0.22
_LEAST_SCREENED_BYTES = 30_000


@dataclass
class Sample:
    files: dict[CompileCommand, Measured] = field(default_factory=dict)
    unmeasured: int = 0  # for lack of time
    skipped: list[Skipped] = field(default_factory=list)


def take_sample(lab: Lab, commands: Sequence[CompileCommand], thorough: bool) -> Sample:
    """Compile the files as they are, in a fixed random order, until the time is spoken for."""
    focus = lab.focus
    waiting = _shuffled(commands)
    likely = [command for command in waiting if _mentions(command, focus.functions)]
    waiting = list(dict.fromkeys([*likely, *waiting]))
    allowed = lab.time_budget * lab.workers.jobs / (_COMPILES_PER_FILE * (2 if thorough else 1))
    sample = Sample()
    measured: dict[CompileCommand, Measured] = {}
    spent = 0.0
    while waiting and (spent < allowed or not sample.files):
        batch, waiting = waiting[: 2 * lab.workers.jobs], waiting[2 * lab.workers.jobs :]
        for command, outcome in zip(batch, lab.run(batch, [()]), strict=True):
            if isinstance(outcome, TrialFailure):
                name = source_name(command, focus.settings)
                sample.skipped.append(Skipped(name, outcome.reason, outcome.is_error))
                continue
            measured[command] = outcome
            is_relevant = not focus.is_narrow or focus.figures(outcome.units).lines > 0
            # A file that is no part of the question is compiled this once.
            spent += outcome.seconds / (1 if is_relevant else _COMPILES_PER_FILE)
            if is_relevant:
                sample.files[command] = outcome
        if set(likely).isdisjoint(waiting) and _are_all_found(focus, sample):
            waiting = []
    sample.unmeasured = len(waiting)
    _require_focus(focus, list(measured.values()), sample)
    _keep_one_kind(sample, focus)
    sample.files = {each: sample.files[each] for each in commands if each in sample.files}
    return sample


def screening_files(lab: Lab) -> list[CompileCommand]:
    """Choose files with about a quarter of the code, or all of a small build if time allows."""
    sizes = {command: file.code_bytes for command, file in lab.baseline.items()}
    total, seconds = sum(sizes.values()), lab.seconds_for(list(sizes))
    spare = max(lab.seconds_left - SETS_IN_RESERVE * seconds, 0)
    affordable = total * spare / (_COMPILES_PER_SCREENED_FILE * seconds)
    wanted = min(max(_SCREENED_SHARE * total, _LEAST_SCREENED_BYTES), affordable)
    chosen, size = set(), 0
    for command in _shuffled(list(sizes)):
        if size < wanted and size + sizes[command] <= 1.15 * wanted:
            chosen.add(command)
            size += sizes[command]
    if size <= wanted / 2 and (larger := [command for command in sizes if command not in chosen]):
        smallest = min(larger, key=sizes.__getitem__)
        if not chosen or size + sizes[smallest] <= affordable:
            chosen.add(smallest)
    return [command for command in sizes if command in chosen]


def _shuffled(commands: Sequence[CompileCommand]) -> list[CompileCommand]:
    return random.Random(0).sample(commands, len(commands))


def _mentions(command: CompileCommand, functions: Sequence[str]) -> bool:
    if not functions or command.source is None or not command.source.is_file():
        return False
    text = command.source.read_bytes()
    return any(plain_name(name).rpartition("::")[2].encode() in text for name in functions)


def _are_all_found(focus: Focus, sample: Sample) -> bool:
    """No other C or C++ file has code of a function that is defined in a main file."""
    if not focus.functions:
        return False
    units = [unit for file in sample.files.values() for unit in file.units]
    main_files = {unit.name for unit in units if not unit.name.endswith(".rs")}
    layout = layout_of(units)
    found = [focus.spans(layout, name) for name in focus.functions]
    return all(found) and all(span.file in main_files for spans in found for span in spans)


def _require_focus(focus: Focus, measured: list[Measured], sample: Sample) -> None:
    if not measured:
        raise DlcovError(nothing_done(sample.skipped, "compile"))
    if focus.functions:
        layout = layout_of([unit for file in measured for unit in file.units])
        for name in focus.functions:
            if not focus.spans(layout, name):
                where = "the sampled files have" if sample.unmeasured else "the build has"
                hint = suggestion(name, map(plain_name, layout.by_name))
                raise UsageError(f"{where} no code of a function {name}{hint}")
    if not any(focus.figures(file.units).lines for file in sample.files.values()):
        raise DlcovError(f"no compile gives {focus or 'a source line'} any code")


def _keep_one_kind(sample: Sample, focus: Focus) -> None:
    """Flags are for one compiler. A file without -g is left so on purpose, if others have it."""
    kinds = Counter((file.compiler, file.has_debug_info) for file in sample.files.values())
    compiler, has_debug_info = max(kinds, key=lambda kind: (kind[1], kinds[kind]))
    for command, file in list(sample.files.items()):
        if (file.compiler, file.has_debug_info) != (compiler, has_debug_info):
            how = "without -g" if file.compiler == compiler else f"by {file.compiler}"
            name = source_name(command, focus.settings)
            sample.skipped.append(Skipped(name, f"it is compiled {how}"))
            del sample.files[command]
