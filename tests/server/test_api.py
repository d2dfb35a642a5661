import base64
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import zstandard
from msgspec import structs
from sqlalchemy import select

from dlcov.errors import UsageError
from dlcov.model.snapshot import Contents, UnitRef
from dlcov.model.unit import FileLines, Function, Origin, Unit
from dlcov.report.html.pages import source_page_name
from dlcov.server.app import create_app
from dlcov.settings import Settings
from dlcov.store import tables
from dlcov.store.export import decode_run, encode_run
from dlcov.store.history import Store
from tests.gate.builds import text
from tests.server.serving import TOKEN, serving
from tests.store.runs import make_run, whole
from tests.trends.timeline import Timeline, build

RUNS = "/api/v1/runs"
LIMIT = 2**20


@pytest.fixture
def timeline(database, tmp_path):
    return Timeline(database, tmp_path)


@pytest.fixture
def server(timeline):
    with serving(timeline.settings, max_upload_bytes=LIMIT) as server:
        yield server


def everything(timeline):
    with Store(timeline.settings.db) as store, store.database.reading() as connection:
        return [connection.execute(select(table)).all() for table in tables.metadata.sorted_tables]


def test_twenty_uploads_at_once_each_sent_twice(server):
    runs = [make_run(files=3 + number) for number in range(20)]
    bodies = [encode_run(run) for run in runs]
    with ThreadPoolExecutor(40) as pool:
        numbers = list(pool.map(lambda body: server.ask(RUNS, body).json()["run"], bodies * 2))
    assert numbers[:20] == numbers[20:]
    assert len(set(numbers)) == len(server.ask(RUNS).json()["runs"]) == 20
    for run, number in zip(runs, numbers, strict=False):
        run.info.id = number
        assert whole(decode_run(server.ask(f"{RUNS}/{number}/export").body, "")) == whole(run)


def with_info(**fields):
    run = make_run()
    run.info = structs.replace(run.info, **fields)
    return encode_run(run)


def with_unit(unit):
    run = make_run()
    blobs = run.snapshot.blobs
    run.snapshot.artifacts[0].contents = blobs.add(Contents([UnitRef("a.c", blobs.add(unit))]))
    return encode_run(run)


def with_json(change):
    document = json.loads(encode_run(make_run()))
    change(document)
    return json.dumps(document).encode()


def malformed_uploads():
    def function(origin=0, file=0, lines=(1,)):
        code = Function("f", False, origin, 1, 0, 0, [FileLines(file, list(lines))])
        return Unit("a.c", ["a.c"], [Origin("f", 0, 1)], [code])

    def swap_blobs(document):
        document["blobs"] = dict(
            zip(document["blobs"], reversed(document["blobs"].values()), strict=True)
        )

    bomb = base64.b64encode(zstandard.compress(bytes(9 * LIMIT))).decode()
    return {
        "empty": b"",
        "not JSON": b"\xff\x00",
        "deep": b'{"x":' + b"[" * 100_000,
        "cut short": encode_run(make_run())[:-200],
        "newer": with_json(lambda run: run.update(version=99)),
        "no blobs": with_json(lambda run: run["blobs"].clear()),
        "swapped blobs": with_json(swap_blobs),
        "bomb": with_json(lambda run: run["blobs"].update(x=bomb)),
        "file twice": with_json(lambda run: run["files"].append(run["files"][0])),
        "long path": with_json(lambda run: run["files"][0].update(path="é" * 3000)),
        "huge count": with_json(lambda run: run["files"][0]["totals"].update(lines=2**63)),
        "negative count": with_json(lambda run: run["files"][0]["totals"].update(lines=-1)),
        "surrogate": with_json(lambda run: run["run"].update(branch="\ud800")),
        "text as lines": with_json(
            lambda run: run["files"][0].update(reference=run["files"][0]["text"])
        ),
        "NUL": with_info(branch="a\0b"),
        "uuid": with_info(uuid="x" * 99),
        "commit": with_info(commit="--help"),
        "no zone": with_info(created=datetime(2020, 1, 1)),
        "future": with_info(created=datetime(9999, 1, 1, tzinfo=UTC)),
        "no unit": with_unit({"a": 1}),
        "origin": with_unit(function(origin=1)),
        "file": with_unit(function(file=-1)),
        "line 0": with_unit(function(lines=[0])),
        "line order": with_unit(function(lines=[2, 1])),
    }


def test_what_is_refused_changes_nothing(server, timeline):
    timeline.add(build(), build(range(1, 9)))
    before, good = everything(timeline), encode_run(make_run())
    for path, body in (
        (RUNS, good),
        (f"{RUNS}/2/accept", b""),
        ("/api/v1/sources", b'{"texts":[""]}'),
    ):
        for token in (None, "wrong", TOKEN[:-1], "é"):
            assert server.ask(path, body, token).status == 401
    assert server.ask(RUNS, good + bytes(20 * LIMIT)).status == 413
    assert server.ask(RUNS, iter([good, b" " * LIMIT])).status == 413
    statuses = {name: server.ask(RUNS, body).status for name, body in malformed_uploads().items()}
    assert statuses == dict.fromkeys(statuses, 422)
    for path in ("sources", "baseline", "acceptances", "recent"):
        assert server.ask(f"/api/v1/{path}", b'{"series": "\\u0000", "scope": ""}').status == 422
    assert everything(timeline) == before
    assert server.ask(RUNS, good).json()["run"] == 3


def test_questions(server, timeline):
    assert server.ask("/").status == 200
    timeline.add(build(), build(range(1, 9)), build([1]))
    assert server.ask(f"{RUNS}/2").json()["findings"][0]["lines"] == list(range(2, 10))
    assert server.ask("/api/v1/compare?old=3&new=2").json()["findings"][0]["lines"] == list(
        range(3, 10)
    )
    assert server.ask("/api/v1/compare?old=2&new=1").json()["status"] == "passed"
    assert server.ask("/api/v1/line?file=a.c&line=2").json()["lost_in"]["run"] == 2
    assert [
        run["totals"]["lines"] for run in server.ask(f"{RUNS}?function=f&limit=2").json()["runs"]
    ] == [12, 19]
    assert server.ask(f"{RUNS}/2/accept", b"").json()["status"] == "accepted"
    for path, status in {
        f"{RUNS}/9": 404,
        f"{RUNS}/{10**30}/export": 404,
        f"{RUNS}/x": 422,
        f"{RUNS}?since=soon": 400,
        f"{RUNS}?series=%00": 400,
        f"{RUNS}?file=b.c": 400,
        "/runs/9/": 404,
        "/runs/1/a.c": 404,
        "/compare?old=1": 422,
        "/?file=b.c": 200,
    }.items():
        assert (path, server.ask(path).status) == (path, status)


def test_the_specification_describes_each_route(tmp_path):
    with serving(Settings(db=str(tmp_path / "history.db"))) as server:
        spec = server.ask("/openapi.json").json()
    body = spec["paths"][RUNS]["post"]["requestBody"]["content"]["application/json"]["schema"]
    schema = spec["components"]["schemas"][body["$ref"].rpartition("/")[2]]
    assert set(schema["properties"]) == set(json.loads(encode_run(make_run())))


def test_off_loopback_reading_needs_the_token(tmp_path):
    settings = Settings(db=str(tmp_path / "history.db"))
    password = {"Authorization": "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode()}
    with pytest.raises(UsageError, match="needs a token"):
        create_app(settings, on_loopback=False)
    with serving(settings, on_loopback=False) as server:
        for path in (
            "/",
            "/docs",
            "/openapi.json",
            RUNS,
            f"{RUNS}/1/export",
            "/runs/1/",
            "/compare",
        ):
            assert server.ask(path, token=None).status == 401
        assert server.ask("/api/v1/recent", b"{}", token=None).status == 401
        assert server.ask("/").status == server.ask("/", None, None, password).status == 200
        assert server.ask(RUNS, encode_run(make_run()), None, password).status == 401


def test_without_a_token_the_server_is_local_and_read_only(tmp_path):
    with serving(Settings(db=str(tmp_path / "history.db")), token=None) as server:
        assert server.ask("/", token=None).status == 200
        assert server.ask("/", None, None, {"Host": "example.invalid"}).status == 401
        assert server.ask(RUNS, encode_run(make_run())).status == 403
    assert not (tmp_path / "history.db").exists()


def test_a_path_in_an_upload_is_never_opened(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside.c"
    root.mkdir()
    outside.write_text(text("f", "g"))
    (root / "link.c").symlink_to(outside)
    timeline = Timeline(tmp_path / "history.db", root)
    opened = []
    sys.addaudithook(
        lambda event, what: event == "open" and opened is not None and opened.append(str(what[0]))
    )
    with serving(timeline.settings) as server:
        for path in (str(outside), "../outside.c", "link.c"):
            run = timeline.judge(build(file=path), series=path).run
            number = server.ask(RUNS, encode_run(run)).json()["run"]
            page = server.ask(f"/runs/{number}/{source_page_name(path)}").body
            assert b"not available" in page
        server.ask(
            "/api/v1/sources",
            json.dumps({"texts": [base64.b64encode(text("f", "g").encode()).decode()]}),
        )
        assert b"f_7" in server.ask(f"/runs/3/{source_page_name('link.c')}").body
    seen, opened = opened, None
    assert [path for path in seen if path.endswith(".c")] == []


def test_an_export_is_not_linked_to_a_run_that_shares_its_baselines_number(server, tmp_path):
    other = Timeline(tmp_path / "other.db", tmp_path)
    other.add(build(), build([1]))
    server.ask(RUNS, encode_run(make_run()))
    assert server.ask(RUNS, encode_run(other.runs[1])).json()["run"] == 2
    assert server.ask(f"{RUNS}/2").json()["baseline"] is None


def test_a_lost_line_links_to_the_run_that_lost_it(timeline, server):
    timeline.add(build(), build([4], blame="LICMPass"), build([4], blame="LICMPass"), build())
    page = server.ask(f"/runs/3/{source_page_name('a.c')}").body
    assert b'href="line.html?file=a.c&amp;line=5"' in page
    story = server.ask("/runs/3/line.html?file=a.c&line=5").body.decode()
    assert 'Lost in <a href="../../runs/2/">' in story
    assert "Lost by LICMPass" in story
    for query in ("file=a.c&line=-1", "file=a.c&line=999", "file=b.c&line=5"):
        assert server.ask(f"/runs/3/line.html?{query}").status == 404
