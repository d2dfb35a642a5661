import itertools
import random
import shutil

import pytest

from dlcov.blame.advice.results import Fit
from dlcov.blame.advice.timing import Stopwatch, slowdown_of


def test_the_interval_holds_the_truth_as_often_as_it_says():
    noise = random.Random(1)
    trials = [[1.03 * noise.lognormvariate(0, 0.04) for _ in range(5)] for _ in range(2000)]
    results = [slowdown_of(ratios, 5) for ratios in trials]
    covered = sum(result.low <= 3 <= result.high for result in results)
    assert covered / len(results) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(
    ("ratios", "fit", "is_noise"),
    [
        ([1.02, 1.021, 1.019], Fit.WITHIN, False),
        ([0.995, 1.005, 1.0], Fit.WITHIN, True),
        ([0.9, 1.1, 1.0], Fit.UNDECIDED, True),
        ([1.2, 1.21, 1.19], Fit.OVER, False),
    ],
)
def test_only_the_whole_interval_decides(ratios, fit, is_noise):
    result = slowdown_of(ratios, 5)
    assert (result.fit, result.is_noise) == (fit, is_noise)


def test_a_set_that_does_not_build_is_dropped():
    stopwatch = Stopwatch(["sh", "-c", 'test "$1" != -bad', "sh"], ["true"], 5, seconds_left=0)
    assert list(stopwatch.race([("-bad",), ("-good",)])) == [("-good",)]
    assert [untried.flags for untried in stopwatch.untried] == [("-bad",)]


@pytest.mark.parametrize(("rebuild", "warnings"), [("true", 1), ('echo "$*" >> program', 0)])
def test_a_rebuild_that_ignores_its_flags_is_noticed(here, rebuild, warnings):
    shutil.copy(shutil.which("true"), "program")
    stopwatch = Stopwatch(["sh", "-c", rebuild, "sh"], ["./program"], 5, seconds_left=0)
    stopwatch.race([("-Og",)])
    assert len(stopwatch.notes()) == warnings


def test_noise_is_outlasted_and_a_hopeless_set_is_given_up(monkeypatch):
    seconds = {(): 1.0, ("-slow",): 1.07, ("-mild",): 1.02}
    wobble = {flags: itertools.cycle([0.9, 1.1] if flags else [1]) for flags in seconds}
    monkeypatch.setattr(Stopwatch, "_time", lambda _, flags: seconds[flags] * next(wobble[flags]))
    slow, mild = Stopwatch([], [], 5, seconds_left=60).race([("-slow",), ("-mild",)]).values()
    assert (slow.fit, slow.rounds) == (Fit.UNDECIDED, 18)
    assert mild.fit is Fit.WITHIN and mild.rounds > 18
