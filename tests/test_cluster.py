"""A real Dask cluster on loopback, whose workers are processes in another directory."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from distributed import LocalCluster

import dlcov
from dlcov import cluster
from dlcov.cluster import ClusterWorkers
from dlcov.errors import DlcovError, MeasureError
from dlcov.report.result_json import result_json
from tests.project import Project
from tests.server.serving import server_that_is_down

ROOT = Path(__file__).parent.parent


@contextmanager
def dask_cluster(workers):
    """Give the address, and the workers' processes. Nothing restarts one that dies."""
    options = {"dashboard_address": "127.0.0.1:0", "silence_logs": 60, "protocol": "tcp://"}
    with LocalCluster(n_workers=0, host="127.0.0.1", **options) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0"]
        processes = [
            subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) for _ in range(workers)
        ]
        try:
            if workers:
                scheduler.wait_for_workers(workers, timeout=120)
            yield scheduler.scheduler_address, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()


def die_once(call):
    """Kill the first worker that finishes this task, before it can report."""
    marker, function, task = call
    result = function(task)
    if marker is not None and not marker.exists():
        marker.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return result


class Sabotaged(ClusterWorkers):
    marker = None

    def map(self, function, tasks, label):
        calls = [(self.marker if label == "Tracing" else None, function, task) for task in tasks]
        calls[:-1] = [(None, function, task) for task in tasks[:-1]]
        return super().map(die_once, calls, label)


def refuse(task):
    raise MeasureError(f"cannot read {task}")


def test_a_cluster_gives_the_local_result_even_if_a_worker_dies(tmp_path, monkeypatch):
    project = Project(tmp_path / "project").build()
    entries = [
        {
            "directory": str(project.root),
            "file": name,
            "arguments": [project.compiler, "-g", "-O2", "-c", name],
        }
        for name in ("main.c", "table.c")
    ]
    (project.out / "compile_commands.json").write_text(json.dumps(entries))
    monkeypatch.chdir(project.root)
    monkeypatch.delenv("CI", raising=False)  # Its warning names the history.

    def check(name, workers=None, **settings):
        # A history of its own, so that no cache spares the workers their work.
        chosen = project.settings(db=str(tmp_path / name / "db"), passes=True, **settings)
        return result_json(dlcov.check("build", chosen, workers=workers))

    local = check("local")
    assert local["passes"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with dask_cluster(2) as (address, processes):
        assert check("cluster", cluster=address) == local
        traced = project.cli_json("passes", "build", "--no-cache", "--cluster", address)
        assert traced == project.cli_json("passes", "build", "--no-cache")
        with closing(Sabotaged(address)) as workers:
            with pytest.raises(MeasureError, match="cannot read a"):
                workers.map(refuse, ["a"], "")
            workers.marker = tmp_path / "killed"
            assert check("sabotaged", workers) == local
        (victim,) = [
            process for process in processes if str(process.pid) == workers.marker.read_text()
        ]
        assert victim.wait() == -signal.SIGKILL


def test_a_cluster_without_workers_does_not_hang(monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0)
    with dask_cluster(0) as (address, _), closing(ClusterWorkers(address)) as workers:
        assert workers.map(abs, [], "") == []
        with pytest.raises(DlcovError, match="has no worker"):
            workers.map(abs, [1], "")


def test_a_scheduler_that_is_down(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with server_that_is_down() as down, pytest.raises(DlcovError, match="cannot reach"):
        ClusterWorkers(f"tcp://127.0.0.1:{down.port}")


@pytest.mark.parametrize("function", ["measure_paths", "diff", "trace_passes"])
def test_python_functions_honour_the_cluster_setting(function, tmp_path, monkeypatch):
    def refuse_to_connect(address, _progress):
        raise DlcovError(f"asked for {address}")

    monkeypatch.setattr(cluster, "ClusterWorkers", refuse_to_connect)
    settings = dlcov.Settings(cluster="tcp://127.0.0.1:1", source_root=str(tmp_path))
    builds = [tmp_path] * (2 if function == "diff" else 1)
    with pytest.raises(DlcovError, match=r"asked for tcp://127\.0\.0\.1:1"):
        getattr(dlcov, function)(*builds, settings=settings)
