"""Histories written by hand: each step is a build that is judged and recorded, a day apart."""

from datetime import UTC, datetime, timedelta

from dlcov.gate.advice import advise
from dlcov.gate.outcome import conclude, new_run
from dlcov.model.ledger import Fate, Ledger, LostLine, Pass, Stage
from dlcov.model.result import Result
from dlcov.settings import Settings
from dlcov.source.git import Checkout
from dlcov.store.history import Store
from tests.gate.builds import LENGTH, Build, Fn, text

START = datetime(2020, 1, 1, 12, tzinfo=UTC)


def build(lost=(), *, file="a.c", source=None, blame=None):
    """Return a program of f and g, in which f lacks some lines, given by offset."""
    made = Build({file: source or text("f", "g")})
    made.program(Fn("f", [at for at in range(LENGTH) if at not in lost]), Fn("g"))
    if blame is not None:
        lines = [LostLine(file, 1 + at, "f", blame, Fate.DELETED) for at in lost]
        front_end = {file: list(range(1, 2 * LENGTH + 1))}
        made.ledger(Ledger(file, "cc", False, [Pass(blame, Stage.IR)], front_end, lost=lines))
    return made


def at_commit(number):
    """Return the fields of a run at the nth commit of a straight line."""
    commits = [f"{count:040x}" for count in range(number, 0, -1)]
    parents = {commit: commits[at + 1 : at + 2] for at, commit in enumerate(commits)}
    return {"commit": commits[0], "parents": parents, "project": "example.invalid/app"}


class Timeline:
    def __init__(self, database, root):
        self.settings = Settings(db=str(database), source_root=str(root))
        self.runs = []
        self._baselines = {}

    def judge(self, made, series="default", branch="main", scope="build", **checked_out):
        checkout = Checkout(
            **{"commit": f"{len(self.runs) + 1:040x}", **checked_out}, branch=branch
        )
        run = new_run(made.snapshot, series, scope, checkout)
        run.info.created = START + timedelta(days=len(self.runs))
        baseline = self._baselines.get((series, scope, branch))
        baseline = baseline or self._baselines.get((series, scope, "main"))
        run.info.baseline = baseline and baseline.info.id
        result = Result(run, "this build", baseline, "its baseline")
        conclude(result, self.settings, [])
        advise(result, self.settings, [], [])
        run.explanation = result.explanation({})
        if result.passed:
            self._baselines[series, scope, branch] = run
        self.runs.append(run)
        return result

    def add(self, *builds, **fields):
        with Store(self.settings.db) as store:
            for made in builds:
                result = self.judge(made, **fields)
                result.run.info.id = store.record(result.run)
        return result
