"""The history and the export as files: foreign ones, damaged ones, and released ones."""

import json
import sqlite3
from contextlib import closing

import pytest

from dlcov.errors import StoreError
from dlcov.store.export import decode_run, encode_run
from dlcov.store.history import Store
from tests.store.runs import make_run, whole


def other_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE customers (name)")


@pytest.mark.parametrize(
    "write",
    [
        other_database,
        lambda path: path.write_text("x"),
        lambda path: path.write_text("notes\n" * 1000),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_untouched(tmp_path, write):
    path = tmp_path / "precious"
    write(path)
    before = path.read_bytes()
    with Store(path) as store, pytest.raises(StoreError, match="precious"):
        store.record(make_run())
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_reading_creates_nothing(tmp_path):
    with Store(tmp_path / "new/history.db") as store:
        assert store.list_runs() == []
    assert list(tmp_path.iterdir()) == []


def test_a_path_is_not_read_as_a_url(tmp_path):
    path = tmp_path / "50% a?b#c.db"
    with Store(path) as store:
        store.record(make_run())
    assert list(tmp_path.iterdir()) == [path]


def test_an_export_holds_the_whole_run_however_it_is_saved():
    run = make_run(files=5, commit="c1")
    data = encode_run(run)
    pretty = json.dumps(json.loads(data), indent=1).replace("\n", "\r\n")
    for saved in (data, pretty.encode("utf-8-sig")):
        assert whole(decode_run(saved, "base.json")) == whole(run)


def altered(change):
    export = json.loads(encode_run(make_run()))
    change(export)
    return json.dumps(export).encode()


def swap_two_values(export):
    first, second, *_ = export["blobs"]
    export["blobs"][first] = export["blobs"][second]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: b"", "not a whole run"),
        (lambda: encode_run(make_run())[:-50], "not a whole run"),
        (lambda: b'{"schema": 1, "status": "passed"}', "not a whole run"),
        (lambda: encode_run(make_run()).decode().encode("utf-16"), "UTF-16"),
        (lambda: altered(lambda export: export.update(version=99, run=None)), "newer dlcov"),
        (lambda: altered(lambda export: export["blobs"].popitem()), "damaged"),
        (lambda: altered(swap_two_values), "damaged"),
    ],
)
def test_a_bad_export_is_named_with_the_cause(data, message):
    with pytest.raises(StoreError, match=rf"base\.json.*{message}"):
        decode_run(data(), "base.json")
