"""What a release wrote opens whole. The samples are examples/wordfreq's table.c, built by dlcc at
-O0 (run 1) and at -O2 (run 2). Add one for each new version, and never regenerate one.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import dlcov
from dlcov.model.run import RunStatus
from dlcov.store.export import read_export, referenced
from dlcov.store.history import Store
from tests.store.runs import make_run, whole

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(params=sorted(RELEASED.glob("history-*.sql")), ids=lambda path: path.stem)
def history(request, tmp_path):
    path = tmp_path / "history.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(request.param.read_text())
    return path


def test_a_released_history_opens_whole_and_takes_new_runs(history):
    with Store(history) as store:
        runs = [store.load(number) for number in (1, 2)]
        assert store.record(make_run()) == 3
    assert [run.info.status for run in runs] == [RunStatus.NO_BASELINE, RunStatus.FAILED]
    for run in runs:
        values = [run.snapshot.blobs.get(*entry) for entry in referenced(run.snapshot)]
        assert len(values) >= 5
        (ledger,) = map(run.snapshot.ledger, run.snapshot.ledgers)
        assert len(ledger.final_lines()) == run.snapshot.totals.lines


def test_released_runs_still_compare_as_they_did(history):
    def lost(findings):
        return [finding.lines for finding in findings if finding.rule == "lost-lines"]

    settings = dlcov.load_settings(db=str(history))
    recorded = lost(dlcov.load_run(2, settings).findings)
    assert recorded
    assert lost(dlcov.diff(1, 2, settings).findings) == recorded


@pytest.mark.parametrize("file", sorted(RELEASED.glob("export-*.json")), ids=lambda path: path.stem)
def test_a_released_export_holds_the_same_run(file, history):
    with Store(history) as store:
        assert whole(read_export(file)) == whole(store.load(2))
