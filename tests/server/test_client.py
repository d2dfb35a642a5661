import shlex
import socket
import subprocess
import sys

import pytest

import dlcov
from dlcov.commands.check import NotUploadedError
from dlcov.errors import ServerError, UsageError
from dlcov.remote import connection
from dlcov.remote.outbox import Outbox
from dlcov.report.html.pages import source_page_name
from dlcov.settings import Settings
from tests.project import Project
from tests.server.serving import TOKEN, Server, server_that_is_down, serving

RUNS = "/api/v1/runs"


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", (0, 0))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project").build("-O0")


@pytest.fixture
def elsewhere(tmp_path):
    """The settings of a server that has no checkout."""
    (tmp_path / "server").mkdir()
    return Settings(db=str(tmp_path / "server/history.db"), source_root=str(tmp_path / "server"))


def statuses(server):
    return [run["status"] for run in server.ask(RUNS).json()["runs"]]


def test_the_gate_works_through_a_server(project, elsewhere, database):
    with serving(Settings(db=database, source_root=elsewhere.source_root)) as server:
        remote = {"server": server.url, "token": TOKEN + "\r\n"}
        page = f"/runs/1/{source_page_name('table.c')}"
        project.check(**remote, upload_source=False)
        assert b"strcmp" not in server.ask(page).body
        failed = project.build("-O2").check(**remote)
        assert (failed.passed, failed.run.info.baseline) == (False, 1)
        assert b"strcmp" in server.ask(page).body
        dlcov.accept(settings=project.settings(**remote))
        assert project.check(**remote).baseline.info.id == 2
        assert not dlcov.diff(1, 3, project.settings(**remote)).passed
        assert statuses(server) == ["no-baseline", "accepted", "passed"]


def test_a_regression_during_an_outage_does_not_become_the_baseline(project, elsewhere):
    with serving(elsewhere) as server, server_that_is_down() as down:
        project.check(server=server.url, token=TOKEN)
        with pytest.raises(NotUploadedError, match="cannot reach the server") as caught:
            project.build("-O2").check(server=down.url, token=TOKEN)
        assert caught.value.result is None
        (kept,) = Outbox(project.settings()).files()
        assert TOKEN.encode() not in kept.read_bytes()

        later = project.check(server=server.url, token=TOKEN)
        assert "sent a run that was kept: run 2, failed" in later.warnings
        assert "nothing says that run 1 is of this project" in later.warnings[-1]
        assert statuses(server) == ["no-baseline", "failed", "failed"]
        assert not kept.exists()


def test_a_refused_upload_keeps_its_verdict(project, elsewhere):
    with serving(elsewhere) as server:
        with pytest.raises(NotUploadedError, match=r"401: writing .* another was sent") as caught:
            project.check(server=server.url, token="wrong")
        assert caught.value.result.status == "no-baseline"
        settings = project.settings(server=server.url, token=TOKEN)
        assert [info.id for info in dlcov.upload(settings=settings)] == [1]
        assert dlcov.upload(settings=settings) == []


def test_an_upload_whose_answer_is_lost_is_stored_once(project, elsewhere):
    uploads = []

    def lose_first_answer(app):
        async def proxy(scope, receive, send):
            async def as_gateway_error(message):
                await send({**message, "status": 502} if "status" in message else message)

            is_upload = scope.get("method") == "POST" and scope["path"] == RUNS
            uploads.extend([scope] * is_upload)
            await app(scope, receive, as_gateway_error if is_upload and len(uploads) == 1 else send)

        return proxy

    with serving(elsewhere, wrap=lose_first_answer) as server:
        assert project.check(server=server.url, token=TOKEN).run.info.id == 1
        assert (len(uploads), statuses(server)) == (2, ["no-baseline"])


def test_the_reason_for_refusing_a_large_upload_arrives(elsewhere):
    with serving(elsewhere, max_upload_bytes=2**20) as server:
        client = connection.Connection(server.url, TOKEN)
        with pytest.raises(ServerError, match="413: the request is over the limit of 1 MiB"):
            client.request("/runs", bytes(30 * 2**20))


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = connection.Connection(Server(silent.getsockname()[1]).url, None)
        with pytest.raises(ServerError, match="timed out"):
            client.request("/runs")


@pytest.mark.parametrize(
    "url", ["", "host:80", "file:///x", "http://", "http://a:b@h", "http://h:x"]
)
def test_a_bad_url(url):
    with pytest.raises(UsageError, match="--server takes a URL"):
        connection.Connection(url, None)


def test_the_commands(project, elsewhere, monkeypatch):
    monkeypatch.setenv("DLCOV_TOKEN", TOKEN)
    with server_that_is_down() as down:
        done = project.cli("check", "build", "--server", down.url)
    assert (done.returncode, done.stdout) == (3, "")
    assert "The result is kept in" in done.stderr

    command = [sys.executable, "-m", "dlcov", "serve", "--port", "0", "--db", elsewhere.db]
    with subprocess.Popen(
        command, cwd=elsewhere.source_root, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert project.cli("upload", "--server", url).stdout == "Uploaded run 1: no-baseline.\n"
        finally:
            process.terminate()


def test_a_run_that_cannot_be_sent_holds_back_no_other(project, elsewhere, monkeypatch):
    monkeypatch.setenv("DLCOV_TOKEN", TOKEN)
    with serving(elsewhere) as server, server_that_is_down() as down:
        for settings in ({"series": "new", "require_baseline": True}, {}):
            with pytest.raises(NotUploadedError):
                project.check(server=down.url, **settings)
        stuck, _ = Outbox(project.settings()).files()
        done = project.cli("upload", "--server", server.url, "--db", project.db)
    assert (done.returncode, done.stdout) == (3, "Uploaded run 1: no-baseline.\n")
    assert f"{stuck} is not uploaded: a baseline is required" in done.stderr
    assert Outbox(project.settings()).files() == [stuck]


@pytest.mark.parametrize("option", ["--server", "--db"])
def test_the_hint_accepts_the_run_in_the_same_history(project, elsewhere, monkeypatch, option):
    monkeypatch.setenv("DLCOV_TOKEN", TOKEN)
    with serving(elsewhere) as server:
        project.check(server=server.url)
        where = server.url if option == "--server" else elsewhere.db
        printed = project.build("-O2").cli("check", "build", option, where).stdout
        hint = printed.partition("If this is intended: dlcov")[2].splitlines()[0]
        project.cli(*shlex.split(hint))
        assert statuses(server) == ["no-baseline", "accepted"]
