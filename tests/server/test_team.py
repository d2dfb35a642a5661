"""One server for several repositories and people, on each kind of database."""

import base64
import json
import sqlite3
from contextlib import closing

import pytest
from msgspec import structs

import dlcov
from dlcov.commands.check import NotUploadedError
from dlcov.errors import UsageError
from dlcov.remote import connection
from dlcov.remote.outbox import Outbox
from dlcov.report.html.pages import source_page_name
from dlcov.settings import Settings
from dlcov.store.export import encode_run
from tests.project import Project
from tests.server.serving import TOKEN, server_that_is_down, serving
from tests.store.runs import make_run
from tests.store.test_released import RELEASED

RUNS = "/api/v1/runs"
SECRET = "s3cret"


@pytest.fixture
def settings(database, tmp_path, monkeypatch):
    """The server's own settings would pass any loss."""
    monkeypatch.setattr(connection, "RETRY_SECONDS", ())
    (tmp_path / "server").mkdir()
    rules = {"lost-lines": "off", "variables": "off"}
    return Settings(db=database, source_root=str(tmp_path / "server"), rules=rules)


@pytest.fixture
def server(settings, monkeypatch):
    with serving(settings) as server:
        monkeypatch.setenv("DLCOV_TOKEN", TOKEN)
        yield server


def repository(tmp_path, name, origin="git@example.invalid:team/app.git"):
    project = Project(tmp_path / name / "project")
    project.commit(name)
    project.git("remote", "add", "origin", origin)
    return project


def clone(project, directory, *options, origin="git@example.invalid:team/app.git"):
    copy = Project(directory / "unused")
    project.git("clone", *options, f"file://{project.root}", str(directory / "project"))
    copy.root, copy.out = directory / "project", directory / "project/build"
    copy.out.mkdir()
    copy.git("remote", "set-url", "origin", origin)
    return copy


def test_each_repository_is_compared_with_its_own_baseline(server, tmp_path):
    app = repository(tmp_path, "app")
    app.build("-O0").check(server=server.url)
    other = repository(tmp_path, "other", "https://example.invalid/team/other")
    other.build("-O2").check(server=server.url)

    for _ in range(2):
        app.commit("unchecked")
    https = f"https://ci:{SECRET}@example.invalid/team/app"
    job = clone(app, tmp_path / "job", "--depth=1", origin=https).build("-O2")
    result = job.check(server=server.url)
    assert (result.status, result.baseline.info.id) == ("failed", 1)
    assert result.run.info.project == "example.invalid/team/app"
    assert SECRET.encode() not in server.ask(f"{RUNS}/3/export").body
    assert f"{server.url}/runs/3/" in dlcov.render(result, settings=job.settings())

    assert dlcov.load_run(settings=other.settings(server=server.url)).info.id == 2
    trends = server.ask(RUNS).json()["trends"]
    assert [trend["project"].rpartition("/")[2] for trend in trends] == ["app", "other"]
    own = server.ask(f"{RUNS}?project=example.invalid/team/other").json()["runs"]
    assert [run["run"] for run in own] == [2]


@pytest.mark.parametrize(
    ("database", "options"), [("sqlite", ()), ("postgresql", ("--depth=1",))], indirect=["database"]
)
def test_a_line_is_lost_by_ancestry_whatever_the_order_of_the_checks(server, tmp_path, options):
    app = repository(tmp_path, "app")
    levels = ["-O0", "-O0", "-O2", "-O2"]
    commits = [app.commit(f"commit {number}") for number in range(4)]
    runs = {}
    for number in (0, 3, 2, 1):
        app.git("reset", "--hard", commits[number])
        job = clone(app, tmp_path / f"job{number}", *options)
        runs[number] = job.build(levels[number]).check(server=server.url).run

    finding = next(finding for finding in runs[3].findings if finding.losses)
    place = f"file={finding.file}&line={finding.lines[0]}"
    story = server.ask(f"/runs/{runs[3].info.id}/line.html?{place}").body.decode()
    assert f'Lost in <a href="../../runs/{runs[2].info.id}/">' in story
    assert f'Last present in <a href="../../runs/{runs[1].info.id}/">' in story
    answer = server.ask(f"/api/v1/line?{place}").json()
    assert (answer["lost_in"]["commit"], answer["last_present"]["commit"]) == (
        commits[2],
        commits[1],
    )


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_shallow_clone_gets_its_ancestors_from_the_server(server, tmp_path):
    """The newest run of the default branch has a loss that was accepted, and would hide ours."""
    app = repository(tmp_path, "app")
    app.build("-O0").check(server=server.url)
    app.git("branch", "feature")
    app.commit("faster")
    app.build("-O2").check(server=server.url)
    dlcov.accept(settings=app.settings(server=server.url))
    app.git("checkout", "feature")
    for number in range(2):
        app.commit(f"attempt {number}")
        job = clone(app, tmp_path / f"job{number}", "--depth=1").build("-O1")
        assert job.check(server=server.url).baseline.info.id == 1


def test_a_run_keeps_its_verdict_and_its_causes(server, tmp_path):
    app = repository(tmp_path, "app")
    for _ in range(2):
        app.build("-O0").check(server=server.url)
    checked = app.build("-O2").check(server=server.url, rules={"variables": "warn"})
    expected = json.loads(dlcov.render(checked, "json", app.settings()))
    assert expected["causes"]
    for address in (f"{RUNS}/3", "/api/v1/compare?old=2&new=3"):
        served = server.ask(address).json()
        for key in ("status", "findings", "causes", "not_evaluated"):
            assert served[key] == expected[key]
    for page in ("/runs/3/", "/compare?old=2&new=3"):
        assert b"-O0 -&gt; -O2" in server.ask(page).body

    against_another = server.ask("/api/v1/compare?old=1&new=3").json()["findings"]
    assert [(f["id"], f["fails"]) for f in against_another] == [
        (f.id, f.fails) for f in checked.findings
    ]


def test_accept_takes_ones_own_run_and_can_be_undone(server, tmp_path):
    mine = repository(tmp_path, "mine")
    mine.build("-O0").check(server=server.url)
    theirs = clone(mine, tmp_path / "theirs")
    bystander = clone(mine, tmp_path / "bystander")
    for project in (mine, theirs):
        assert not project.build("-O2").check(server=server.url).passed

    bystander.commit("never checked")
    with pytest.raises(UsageError, match=r"give a run's number; .* are 3 \(main\), 2 \(main\)"):
        dlcov.accept(settings=bystander.settings(server=server.url))
    done = mine.cli("accept", "--server", server.url, "--by", "<me>", "--reason", "faster")
    assert done.stdout.startswith("Run 2 ")
    runs = server.ask(RUNS).json()["runs"]
    assert [run["status"] for run in runs] == ["no-baseline", "accepted", "failed"]
    assert (runs[1]["acceptance"]["by"], runs[1]["acceptance"]["reason"]) == ("<me>", "faster")

    assert mine.check(server=server.url).passed
    assert "failed run again" in mine.cli("accept", "--undo", "--server", server.url).stdout
    assert not mine.check(server=server.url).passed


def test_a_queued_check_keeps_its_sources_and_its_exported_baseline(server, tmp_path):
    app = repository(tmp_path, "app")
    app.build("-O0").check()
    baseline = str(tmp_path / "baseline.json")
    dlcov.export(baseline, settings=app.settings())
    with server_that_is_down() as down, pytest.raises(NotUploadedError) as caught:
        app.build("-O2").check(server=down.url, baseline=baseline)
    assert caught.value.result.status == "failed"

    (app.root / "table.c").write_text("int rewritten;\n")
    (sent,) = dlcov.upload(settings=app.settings(server=server.url))
    assert sent.status == "failed"
    assert b"strcmp" in server.ask(f"/runs/1/{source_page_name('table.c')}").body


def test_a_queued_check_keeps_no_source_that_may_not_be_uploaded(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", ())
    app = Project(tmp_path / "project").build()
    with server_that_is_down() as down, pytest.raises(NotUploadedError):
        app.check(server=down.url, upload_source=False)
    (kept,) = Outbox(app.settings()).files()
    assert json.loads(kept.read_bytes())["sources"] == {}


def test_pruning_a_server_keeps_the_merge_base_of_a_recently_checked_branch(
    server, settings, tmp_path
):
    app = repository(tmp_path, "app")
    app.build("-O0").check(server=server.url)
    app.git("branch", "feature")
    for subject in ("second", "third"):
        app.commit(subject)
        app.check(server=server.url)
    app.git("checkout", "feature")
    app.commit("a failing change")
    app.build("-O2").check(server=server.url)
    assert [info.id for info in dlcov.prune(settings, keep=0)] == [2, 4]


def test_a_released_clients_source_is_found_by_its_old_digest(tmp_path):
    """dlcov 0.1.0 took the // in this raw string for a comment, and gave the text this digest."""
    source = b'auto s = R"(\nhttp://example.org\n)";\n'
    with serving(Settings(db=str(tmp_path / "history.db"))) as server:
        server.ask(RUNS, encode_run(make_run()))
        sent = json.dumps({"texts": [base64.b64encode(source).decode()]})
        assert (
            "21680fbb3fe41d20673cced2ecaca3a8"
            in server.ask("/api/v1/sources", sent).json()["digests"]
        )


def test_a_released_history_is_served_whole_to_a_released_client(tmp_path):
    path = tmp_path / "history.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript((RELEASED / "history-0001.sql").read_text())
    with serving(Settings(db=str(path), source_root=str(tmp_path))) as server:
        pages = ["/", "/?series=default", "/compare?old=1&new=2", "/runs/1/", "/runs/2/"]
        pages += ["/runs/2/functions.html", f"/runs/2/{source_page_name('table.c')}"]
        assert [server.ask(page).status for page in pages] == [200] * len(pages)

        old = dlcov.load_run(1, Settings(db=str(path))).info
        app = Project(tmp_path / "app" / "project").build()
        newer = app.check(series=old.series).run
        newer.info = structs.replace(newer.info, scope=old.scope)
        assert server.ask(RUNS, encode_run(newer)).status == 200
        # These are the requests of the release that wrote it, which cannot read the newer run.
        asked = {"series": old.series, "scope": old.scope, "definitions": 1}
        assert server.ask("/api/v1/baseline", json.dumps(asked)).json() == {"run": 1}
        foreign = app.check(series=old.series, project="another").run
        assert server.ask(RUNS, encode_run(foreign)).json()["run"] == 4
        recent = server.ask("/api/v1/recent", json.dumps({"series": old.series}))
        assert [info["id"] for info in recent.json()] == [3, 2, 1]
        assert server.ask(f"{RUNS}/2/accept", b"").json()["status"] == "accepted"
        asked = {"series": old.series, "scope": old.scope, "settled": []}
        assert [
            entry["run"] for entry in server.ask("/api/v1/acceptances", json.dumps(asked)).json()
        ] == [2]
