"""Runs to store."""

from dlcov.gate.outcome import new_run
from dlcov.model.counts import DEFINITIONS
from dlcov.model.run import BaselineQuery, RunStatus
from dlcov.source.git import Checkout
from tests.gate.builds import Build, Fn, text


def make_run(status=RunStatus.PASSED, *, files=2, edited=(), series="s", scope="build", **checkout):
    names = [f"f{number}" for number in range(files)]
    build = Build({f"{name}.c": text(name, edited=edited) for name in names})
    units = [build.unit(f"{name}.c", Fn(name, range(20 - (name in edited)))) for name in names]
    run = new_run(build.link("prog", *units).snapshot, series, scope, Checkout(**checkout))
    run.info.status = status
    return run


def query(**fields):
    return BaselineQuery(series="s", scope="build", definitions=DEFINITIONS, **fields)


def whole(run):
    """Return all that a run holds, as something to compare."""
    snapshot = run.snapshot
    parts = (snapshot.summary, snapshot.artifacts, snapshot.files, snapshot.ledgers)
    return run.info, run.findings, run.settled, parts, list(snapshot.units())
