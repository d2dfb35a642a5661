"""Times a benchmark on builds with different flags, and says how far the noise lets us trust it.

A rebuild replaces the program, so each round rebuilds every set in turn, with the plain build
among them. A set's slowdown comes from its ratios to the plain build of the same round, which a
slow drift of the machine leaves alone.
"""

import math
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from dlcov.blame.advice.results import Fit, Flags, Slowdown, Untried
from dlcov.blame.cache import key_of_bytes
from dlcov.errors import DlcovError
from dlcov.text import text_of

#: Sets are judged only after these rounds, since each look is one more chance of a fluke.
_LOOKS = (3, 5, 8, 12, 18, 27, 40, 60, 90)
#: From here on, a set that seems to be over the budget is given up, even if that is not proved.
_ROUNDS_TO_GIVE_UP = 18
_LEAST_RUNS = 3
_MOST_RUNS = 10
# Student's t for a two-sided 95% interval, from 1 degree of freedom up. The last, which is
# a little too wide for more, serves for all of them.
_T_QUANTILES = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14)


class Clock(StrEnum):
    WALL = "wall"
    CPU = "cpu"


class CommandFailed(DlcovError):
    """The user's rebuild or benchmark did not succeed."""


def slowdown_of(ratios: Sequence[float], budget: float) -> Slowdown:
    """Judge the ratios of two or more rounds against a budget in percent."""
    logs = [math.log(ratio) for ratio in ratios]
    mean = statistics.fmean(logs)
    quantile = _T_QUANTILES[min(len(logs) - 1, len(_T_QUANTILES)) - 1]
    margin = quantile * statistics.stdev(logs) / math.sqrt(len(logs))
    middle, low, high = (100 * math.expm1(value) for value in (mean, mean - margin, mean + margin))
    fit = Fit.WITHIN if high <= budget else Fit.OVER if low > budget else Fit.UNDECIDED
    return Slowdown(middle, low, high, len(logs), fit)


@dataclass
class Stopwatch:
    rebuild: Sequence[str]
    benchmark: Sequence[str]
    max_slowdown: float  # in percent
    seconds_left: float
    clock: Clock = Clock.WALL
    announce: Callable[[str], None] = lambda _: None
    untried: list[Untried] = field(default_factory=list)
    _built_with: Flags = ()
    _programs: dict[Flags, str] = field(default_factory=dict)  # a digest of what each set built

    def check(self) -> None:
        """Fail now, and not after the compiles, if the commands do not work."""
        _run("the rebuild", self.rebuild)
        _run("the benchmark", self.benchmark)

    def race(self, sets: Sequence[Flags], only_best: bool = True) -> dict[Flags, Slowdown]:
        """Time sets, the best first, until it is clear which fit the budget or time is up.

        With `only_best`, a set is dropped as soon as a better one is known to fit.
        """
        ratios: dict[Flags, list[float]] = {flags: [] for flags in sets}
        results: dict[Flags, Slowdown] = {}
        running = list(sets)
        for number in range(1, _LOOKS[-1] + 1):
            if not running:
                break
            self.announce(f"timing round {number}: {len(running) + 1} builds")
            times = self._round([(), *running], number)
            running = [flags for flags in running if flags in times]
            for flags in running:
                ratios[flags].append(times[flags] / times[()])
            is_late = number >= _LOOKS[0] and self.seconds_left <= 0
            if number in _LOOKS or is_late:
                results |= {each: slowdown_of(ratios[each], self.max_slowdown) for each in running}
                fits = [results[flags].fit for flags in running]
                end = fits.index(Fit.WITHIN) if only_best and Fit.WITHIN in fits else len(fits)
                running = [each for each in running[:end] if self._is_open(results[each])]
            if is_late:
                break
        failed = {entry.flags for entry in self.untried}
        return {flags: result for flags, result in results.items() if flags not in failed}

    def _is_open(self, result: Slowdown) -> bool:
        is_hopeless = result.rounds >= _ROUNDS_TO_GIVE_UP and result.percent > self.max_slowdown
        return result.fit is Fit.UNDECIDED and not is_hopeless

    def notes(self) -> list[str]:
        """If a rebuild does nothing, as `make` does when only flags change, all sets fit."""
        digests = set(self._programs.values())
        if len(self._programs) < 2 or len(digests) > 1 or "" in digests:
            return []
        return [
            f"{self.benchmark[0]} was the same file after every rebuild. Unless your code is in a "
            "library that it loads, the rebuild ignores its flags, and THE TIMES MEAN NOTHING"
        ]

    def restore(self) -> None:
        """Leave the user's program as it was."""
        if self._built_with:
            self.announce("rebuilding without extra flags")
            self._build(())

    def _round(self, sets: list[Flags], number: int) -> dict[Flags, float]:
        started = time.monotonic()
        first = number % len(sets)  # so that no set always has the same place
        times = {}
        for flags in sets[first:] + sets[:first]:
            try:
                times[flags] = self._time(flags)
            except CommandFailed as error:
                if not flags:
                    raise
                self.untried.append(Untried(flags, str(error)))
        self.seconds_left -= time.monotonic() - started
        return times

    def _build(self, flags: Flags) -> None:
        self._built_with = flags
        _run("the rebuild", [*self.rebuild, *flags])
        self._programs[flags] = _digest_of_program(self.benchmark[0])

    def _time(self, flags: Flags) -> float:
        """Return the fastest of some runs, since other work on the machine only ever adds time."""
        started = time.monotonic()
        self._build(flags)
        built = time.monotonic()
        now = time.perf_counter if self.clock is Clock.WALL else _cpu_of_children
        runs: list[float] = []
        # After a slow rebuild, further runs are cheap beside another round.
        while len(runs) < _LEAST_RUNS or (
            len(runs) < _MOST_RUNS and time.monotonic() - built < (built - started) / 2
        ):
            before = now()
            _run("the benchmark", self.benchmark)
            runs.append(max(now() - before, 1e-6))
        return min(runs)


def _digest_of_program(name: str) -> str:
    """Return "" for a script or an installed tool, which no rebuild changes."""
    path = Path(os.path.abspath(name))
    if "/" not in name or not path.is_relative_to(Path.cwd()) or not path.is_file():
        return ""
    content = path.read_bytes()
    return "" if content.startswith(b"#!") else key_of_bytes(content)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _run(role: str, command: Sequence[str]) -> None:
    with tempfile.TemporaryFile() as log:
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        except OSError as error:
            raise CommandFailed(f"cannot run {role}, {command[0]}: {error.strerror}") from error
        if done.returncode != 0:
            log.seek(max(log.seek(0, 2) - 400, 0))
            last = text_of(log.read()).strip().splitlines()[-1:]
            raise CommandFailed(": ".join([f"{role} ended with status {done.returncode}", *last]))
