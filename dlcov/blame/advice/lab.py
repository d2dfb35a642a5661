"""Runs trials on a build's files, and turns them into options."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from dlcov.blame.advice.candidates import FlagCandidate
from dlcov.blame.advice.focus import Focus
from dlcov.blame.advice.results import DebugFigures, FlagOption, Flags, Gain, Untried
from dlcov.blame.advice.trial import Measured, Trial, TrialFailure, run_trial
from dlcov.blame.commands import CompileCommand
from dlcov.workers import Workers


@dataclass
class Lab:
    focus: Focus
    workers: Workers
    use_cache: bool
    time_budget: float
    #: The files that stand for the build, as it compiles them, in the build's order.
    baseline: dict[CompileCommand, Measured] = field(default_factory=dict)
    untried: list[Untried] = field(default_factory=list)
    _started: float = field(default_factory=time.monotonic)
    _done: dict[tuple[CompileCommand, Flags], Measured | TrialFailure] = field(default_factory=dict)

    def run(
        self, commands: Sequence[CompileCommand], flag_sets: Sequence[Flags]
    ) -> list[Measured | TrialFailure]:
        """Return each command's trial with each set of flags, set by set. None is run twice."""
        wanted = [(command, flags) for flags in flag_sets for command in commands]
        new = [pair for pair in dict.fromkeys(wanted) if pair not in self._done]
        trials = [Trial(*pair, self.focus.settings, self.use_cache) for pair in new]
        self._done.update(zip(new, self.workers.map(run_trial, trials, "Compiling"), strict=True))
        return [self._done[pair] for pair in wanted]

    def seconds_for(self, commands: Sequence[CompileCommand]) -> float:
        """Return how long one trial of each of these files takes, with all the workers busy."""
        return sum(self.baseline[command].seconds for command in commands) / self.workers.jobs

    @property
    def seconds_left(self) -> float:
        return self.time_budget - (time.monotonic() - self._started)

    def figures(self, files: Sequence[Measured]) -> DebugFigures:
        return self.focus.figures([unit for file in files for unit in file.units])

    def option(
        self, candidate: FlagCandidate, commands: Sequence[CompileCommand] | None = None
    ) -> FlagOption | None:
        """Measure flags on all the files, or estimate them from some. None if they fail."""
        commands = commands or list(self.baseline)
        files = []
        for outcome in self.run(commands, [candidate.flags]):
            if isinstance(outcome, TrialFailure):
                self.untried.append(Untried(candidate.flags, outcome.reason))
                return None
            files.append(outcome)
        before = [self.baseline[command] for command in commands]
        current = self.figures(list(self.baseline.values()))
        figures = self.figures(files)
        estimated = len(commands) < len(self.baseline)
        if estimated:
            figures = _scaled(current, self.figures(before), figures)
        return FlagOption(
            candidate.flags,
            candidate.effect,
            figures,
            Gain.between(current, figures),
            same_code=[file.code for file in files] == [file.code for file in before],
            estimated=estimated,
            warning=candidate.warning,
        )


def _scaled(whole: DebugFigures, before: DebugFigures, after: DebugFigures) -> DebugFigures:
    """Suppose that the whole changes as a part of it did."""

    def in_proportion(total: int, old: int, new: int) -> int:
        return round(total * new / old) if old else total

    coverage = after.variable_coverage
    if coverage is not None and whole.variable_coverage and before.variable_coverage:
        coverage = min(whole.variable_coverage + coverage - before.variable_coverage, 100)
    return DebugFigures(
        in_proportion(whole.lines, before.lines, after.lines),
        in_proportion(whole.own_lines, before.own_lines, after.own_lines),
        coverage,
        in_proportion(whole.code_bytes, before.code_bytes, after.code_bytes),
    )
