"""The search: try each candidate, put the good ones together, and choose a set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from dlcov.blame.advice.candidates import FlagCandidate, Risk, known_candidates, without_pass
from dlcov.blame.advice.lab import Lab
from dlcov.blame.advice.results import Fit, FlagOption, Flags, Untried
from dlcov.blame.advice.sampling import SETS_IN_RESERVE
from dlcov.blame.advice.timing import Stopwatch
from dlcov.blame.build import TraceOptions, trace_commands
from dlcov.blame.commands import CompileCommand
from dlcov.blame.compilers import open_driver
from dlcov.blame.toolchain import Family
from dlcov.errors import DlcovError

_MOST_PASSES = 3
#: A flag that changes the code must gain this score to be worth a place in a set.
_LEAST_SCORE = 0.25
#: The set that is suggested without timing takes in riskier flags until it gains about this score.
_WORTHWHILE_SCORE = 3
_NOT_FOR_LINKER = "with LTO the linker runs that pass, and does not get the compile's flags"


@dataclass(frozen=True)
class _Tried:
    candidate: FlagCandidate
    option: FlagOption


class Search:
    def __init__(self, lab: Lab, screening: Sequence[CompileCommand], has_lto: bool) -> None:
        self.lab = lab
        self.screening = screening
        self.has_lto = has_lto
        self.options: dict[Flags, FlagOption] = {}
        self.notes: list[str] = []
        self.free: FlagOption | None = None  # the best set that leaves the code identical
        self._free_parts: list[FlagCandidate] = []
        self._costly: list[FlagCandidate] = []  # that gain and change the code; the best first

    def try_candidates(self) -> None:
        files = list(self.lab.baseline.values())
        family = files[0].family
        known = known_candidates(family, [word for file in files for word in file.options])
        tried = self._screen(known)
        taken = {candidate.flags for candidate in known}
        tried += self._screen(self._worst_passes(family, taken))
        honest = [entry for entry in tried if entry.option.warning is None]
        self._choose_free(honest)
        gaining = [
            entry.candidate
            for entry in honest
            if entry.candidate not in self._free_parts
            and _gains(self.options.get(entry.option.flags))
        ]
        self._costly = sorted(gaining, key=lambda each: -self.options[each.flags].gain.score)

    def mildest_set(self) -> FlagOption | None:
        """Measure the set that changes the code, and gains at the least risk to speed."""
        parts = self._mild()
        for risk in (Risk.MODERATE, Risk.HEAVY):
            if sum(self.options[part.flags].gain.score for part in parts) < _WORTHWHILE_SCORE:
                parts += self._of_risk(risk)[:1]
        return next(iter(self._better_sets([parts])), None)

    def fastest_enough(self, stopwatch: Stopwatch) -> FlagOption | None:
        """Time the best sets, and return the best that is shown to fit the budget."""
        mild, moderate = self._mild(), self._of_risk(Risk.MODERATE)[:2]
        additions = [[], *([each] for each in moderate), moderate, self._of_risk(Risk.HEAVY)[:1]]
        timed = self._race(stopwatch, [mild + added for added in additions])
        if any(_fit(option) is not Fit.OVER for option in timed):
            return _best_within(timed)
        # Some flag that they all have is to blame.
        alone = self._race(stopwatch, [[each] for each in [*mild, *moderate]], only_best=False)
        fitting = {option.flags for option in alone if _fit(option) is Fit.WITHIN}
        innocent = [each for each in [*mild, *moderate] if self._flags([each]) in fitting]
        return _best_within([*alone, *self._race(stopwatch, [innocent])])

    def likely_enough(self, chosen: FlagOption | None, budget: float) -> FlagOption | None:
        """Return a set better than the chosen one that seems to fit, though the noise hides it."""
        likely = [
            option
            for option in self.options.values()
            if option.slowdown and option.slowdown.percent <= budget
            if chosen is None or option.gain.score > chosen.gain.score
        ]
        return max(likely, key=lambda option: option.gain.score, default=None)

    def _screen(self, candidates: list[FlagCandidate]) -> list[_Tried]:
        """Try candidates on the screening files, keeping time for two sets on all the files."""
        lab = self.lab
        if self.has_lto:
            unheard = [each for each in candidates if "-mllvm" in each.flags]
            lab.untried += [Untried(each.flags, _NOT_FOR_LINKER) for each in unheard]
            candidates = [each for each in candidates if each not in unheard]
        tried = []
        step = max(4 * lab.workers.jobs // len(self.screening), 1)
        for start in range(0, len(candidates), step):
            batch = candidates[start : start + step]
            if not self._has_time(len(batch)):
                late = [each for each in batch if each.risk is not Risk.NONE]
                lab.untried += [Untried(each.flags, "the time ran out") for each in late]
                batch = [each for each in batch if each not in late]
            lab.run(self.screening, [candidate.flags for candidate in batch])
            for candidate in batch:
                if option := lab.option(candidate, self.screening):
                    self.options[option.flags] = option
                    tried.append(_Tried(candidate, option))
        return tried

    def _has_time(self, screenings: float) -> bool:
        lab = self.lab
        reserve = SETS_IN_RESERVE * lab.seconds_for(list(lab.baseline))
        return screenings * lab.seconds_for(self.screening) + reserve < lab.seconds_left

    def _worst_passes(self, family: Family, taken: set[Flags]) -> list[FlagCandidate]:
        """Return flags that turn off the passes that lose the most lines in this build."""
        lab = self.lab
        if not self._has_time(_MOST_PASSES + 2):
            self.notes.append("no time was left to find the passes that lose most")
            return []
        limit = min(lab.focus.settings.time_limit, lab.time_budget / 4)
        settings = structs.replace(lab.focus.settings, time_limit=limit)
        try:
            trace = trace_commands(
                self._files_to_trace(),
                None,
                settings,
                lab.workers,
                TraceOptions(False, lab.use_cache),
            )
        except DlcovError as error:
            cause = str(error)
            if limit < lab.focus.settings.time_limit:
                cause = cause.replace("--time-limit", "--time-budget")
            self.notes.append(f"the passes that lose most are not known: {cause}")
            return []
        units = [unit for file in lab.baseline.values() for unit in file.units]
        is_wanted = lab.focus.selector(units)
        losses = Counter(
            lost.pass_name
            for unit in trace.ledgers
            for lost in unit.ledger.lost
            if not lost.trivial and is_wanted(lost.file, lost.line) and lab.focus.is_own(lost.file)
        )
        found: dict[Flags, FlagCandidate] = {}
        for name, _ in losses.most_common():
            if (candidate := without_pass(family, name)) and candidate.flags not in taken:
                found.setdefault(candidate.flags, candidate)
        return list(found.values())[:_MOST_PASSES]

    def _files_to_trace(self) -> list[CompileCommand]:
        """Only the probe is cheap. Dumps cost 5 to 30 compiles, so they get fewer files."""
        with open_driver(self.screening[0], self.lab.focus.settings) as driver:
            method = driver.method()
        by_size = sorted(self.screening, key=lambda each: self.lab.baseline[each].code_bytes)
        if method == "text":
            return [by_size[len(by_size) // 2]]
        return by_size if method == "probe" else by_size[len(by_size) > 2 :: 2]

    def _choose_free(self, tried: list[_Tried]) -> None:
        """A flag that left the screening files alone may still change others, so try it on all."""
        for entry in tried:
            if entry.option.same_code and _only_gains(entry.option):
                option = self._measure(entry.candidate)
                if option is not None and option.same_code and _only_gains(option):
                    self._free_parts.append(entry.candidate)
        if not self._free_parts:
            return
        alone = [self.options[part.flags] for part in self._free_parts]
        together = self._measure_set([])
        choices = [together, *alone] if together is not None and together.same_code else alone
        self.free = max(choices, key=lambda option: option.gain.score)
        if self.free is not together:
            self._free_parts = [self._free_parts[alone.index(self.free)]]

    def _of_risk(self, risk: Risk) -> list[FlagCandidate]:
        return [candidate for candidate in self._costly if candidate.risk is risk]

    def _mild(self) -> list[FlagCandidate]:
        return [candidate for candidate in self._costly if candidate.risk <= Risk.MILD]

    def _flags(self, parts: list[FlagCandidate]) -> Flags:
        return tuple(word for part in (*self._free_parts, *parts) for word in part.flags)

    def _measure(self, candidate: FlagCandidate) -> FlagOption | None:
        known = self.options.get(candidate.flags)
        if known is not None and not known.estimated:
            return known
        self.options.pop(candidate.flags, None)
        if option := self.lab.option(candidate):
            self.options[option.flags] = option
        return option

    def _measure_set(self, parts: list[FlagCandidate]) -> FlagOption | None:
        """Measure some flags on all the files, together with those that cost nothing."""
        members = [*self._free_parts, *parts]
        if len(members) == 1:
            return self._measure(members[0])
        effect = "; ".join(member.effect for member in members)
        option = self._measure(replace(members[0], flags=self._flags(parts), effect=effect))
        if option is not None:
            option.is_set = True
        return option

    def _better_sets(self, sets: list[list[FlagCandidate]]) -> list[FlagOption]:
        """Measure sets, and return those that beat the flags that cost nothing, the best first."""
        least = (self.free.gain.score if self.free else 0) + _LEAST_SCORE
        measured = filter(None, (self._measure_set(parts) for parts in sets if parts))
        better = {option.flags: option for option in measured if option.gain.score >= least}
        return sorted(better.values(), key=lambda option: -option.gain.score)

    def _race(
        self, stopwatch: Stopwatch, sets: list[list[FlagCandidate]], only_best: bool = True
    ) -> list[FlagOption]:
        options = self._better_sets(sets)
        untimed = [option.flags for option in options if option.slowdown is None]
        for flags, slowdown in stopwatch.race(untimed, only_best).items():
            self.options[flags].slowdown = slowdown
        return [option for option in options if option.slowdown is not None]


def _only_gains(option: FlagOption) -> bool:
    gain = option.gain
    return gain.score > 0 and gain.own_lines >= 0 and gain.variable_points >= 0


def _gains(option: FlagOption | None) -> bool:
    return option is not None and option.gain.score >= _LEAST_SCORE


def _fit(option: FlagOption) -> Fit | None:
    return option.slowdown.fit if option.slowdown else None


def _best_within(options: list[FlagOption]) -> FlagOption | None:
    fitting = [option for option in options if _fit(option) is Fit.WITHIN]
    return max(fitting, key=lambda option: option.gain.score, default=None)
