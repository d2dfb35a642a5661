"""Whatever befalls a check, the history stays whole."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from dlcov.errors import DlcovError
from dlcov.store.export import decode_run, encode_run
from dlcov.store.history import Store
from dlcov.workers import LocalWorkers
from tests.project import Project

# Dies inside the transaction, after SQLite has been made to spill pages into the file.
KILLED_WHILE_WRITING = """
import os, signal
from dlcov.cli.main import main
from dlcov.store import cache

def die(self, connection, *_):
    connection.exec_driver_sql("INSERT INTO blobs VALUES ('big', randomblob(8000000))")
    os.kill(os.getpid(), signal.SIGKILL)

cache.MeasurementCache.flush = die
main()
"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project").build()


def whole_runs(project):
    """Return how many runs there are, having read all of each."""
    path = project.root / ".dlcov/history.db"
    with Store(path) as store:
        runs = [store.load(info.id) for info in store.list_runs()]
        for run in runs:
            decode_run(encode_run(run), "run")
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return len(runs)


def test_a_kill_while_writing(project):
    killed = [sys.executable, "-c", KILLED_WHILE_WRITING, "check", "build"]
    for recorded in (0, 1):
        assert subprocess.run(killed, cwd=project.root).returncode == -signal.SIGKILL
        assert whole_runs(project) == recorded
        assert project.cli("check", "build").returncode == 0


def test_a_full_disk(project):
    project.cli("check", "build")
    size = (project.root / ".dlcov/history.db").stat().st_size

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size // 8, size // 8))

    done = project.build("-O1").cli("check", "build", preexec_fn=fill_up)
    assert done.returncode == 3
    assert "cannot write the history" in done.stderr
    assert whole_runs(project) == 1


def test_eight_checks_at_once(project):
    command = [sys.executable, "-m", "dlcov", "check", "build", "-j1"]
    checks = [
        subprocess.Popen(command, cwd=project.root, stdout=subprocess.DEVNULL) for _ in range(8)
    ]
    assert [check.wait() for check in checks] == [0] * 8
    assert whole_runs(project) == 8


def die(_task):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_worker_that_dies_is_an_error_not_a_hang():
    with pytest.raises(DlcovError, match="worker process died"):
        LocalWorkers(2).map(die, [1, 2], "dying")


@pytest.mark.parametrize("url", ["postgresql://me:secret@/db", "postgresql:///db?password=secret"])
def test_a_password_is_no_part_of_a_historys_name(url):
    assert "secret" not in Store(url).name
