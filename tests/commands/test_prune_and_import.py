from contextlib import suppress
from datetime import timedelta

import pytest
from sqlalchemy import func, select

import dlcov
from dlcov.errors import StoreError, UsageError
from dlcov.settings import Settings
from dlcov.store import tables
from dlcov.store.export import decode_run, encode_run, write_export
from dlcov.store.history import Store
from tests.gate.builds import text
from tests.project import Project
from tests.store.runs import whole
from tests.trends.timeline import START, Timeline, build


@pytest.fixture
def timeline(database, tmp_path):
    return Timeline(database, tmp_path)


def left(settings):
    """Return the runs' numbers, having read all of each."""
    with Store(settings.db) as store:
        numbers = sorted(info.id for info in store.list_runs())
        for number in numbers:
            decode_run(encode_run(store.load(number)), "run")
    return numbers


def sizes(location):
    with Store(location) as store, store.database.reading() as connection:
        counts = (select(func.count()).select_from(table) for table in (tables.blobs, tables.files))
        return [connection.scalar(count) for count in counts]


def edited(number, lost=()):
    return build(lost, source=text("f", "g") + f"int v{number};\n", blame="P")


def test_pruning_frees_all_that_only_the_deleted_runs_held(timeline, tmp_path):
    timeline.add(*(edited(number, range(1, number)) for number in range(5)))
    assert [info.id for info in dlcov.prune(timeline.settings, keep=2, dry_run=True)] == [1, 2, 3]
    assert left(timeline.settings) == [1, 2, 3, 4, 5]
    dlcov.prune(timeline.settings, keep=2)
    assert left(timeline.settings) == [4, 5]
    assert dlcov.load_run(4, timeline.settings).info.baseline is None
    with Store(timeline.settings.db) as store, Store(tmp_path / "copy.db") as copy:
        for number in (4, 5):
            copy.record(decode_run(encode_run(store.load(number)), "run"))
    assert sizes(timeline.settings.db) == sizes(tmp_path / "copy.db")


def test_what_the_next_check_needs_is_never_pruned(timeline):
    timeline.add(build(), build())
    timeline.add(build(), series="arm")
    timeline.add(build(range(1, 9)), branch="squashed")
    dlcov.accept(4, timeline.settings)
    timeline.add(build(), branch="topic")
    timeline.add(build(range(1, 9)))
    dlcov.prune(timeline.settings, keep=0)
    assert left(timeline.settings) == [2, 3, 4, 5]
    dlcov.prune(timeline.settings, keep=0, branch="squashed")
    dlcov.prune(timeline.settings, keep=0, branch="main")
    assert left(timeline.settings) == [2, 3, 5]


def test_pruning_by_date_and_series(timeline):
    timeline.add(build(), build(), series="arm")
    timeline.add(build(), build(), build(), build())
    dlcov.prune(timeline.settings, before=START + timedelta(days=4), series="default")
    assert left(timeline.settings) == [1, 2, 5, 6]
    with pytest.raises(UsageError, match="say what to prune"):
        dlcov.prune(timeline.settings)


def test_a_check_after_pruning_uses_no_deleted_measurement(tmp_path):
    project = Project(tmp_path / "project")
    for level in ("-O2", "-O0"):
        project.build(level).check()
        project.accept()
    dlcov.prune(project.settings(), keep=1)
    project.build("-O2").check()
    assert left(project.settings()) == [2, 3]


def test_a_prune_during_a_check_leaves_no_run_with_holes(tmp_path, monkeypatch):
    project = Project(tmp_path / "project")
    for level in ("-O2", "-O0"):
        project.build(level).check()
        project.accept()
    record = Store.record

    def prune_then_record(*arguments):
        dlcov.prune(project.settings(), keep=1)
        return record(*arguments)

    monkeypatch.setattr(Store, "record", prune_then_record)
    with suppress(StoreError):
        project.build("-O2").check()
    assert left(project.settings()) in ([2], [2, 3])


def test_import_is_in_order_of_time_and_once(database, tmp_path):
    timeline = Timeline(tmp_path / "source.db", tmp_path)
    timeline.add(build(), build(range(1, 9), blame="P"))
    files = [tmp_path / "second.json", tmp_path / "first.json"]
    for file, run in zip(files, reversed(timeline.runs), strict=True):
        write_export(run, file)
    settings = Settings(db=database)
    for _ in range(2):
        assert [info.id for info in dlcov.import_runs(files, settings)] == [1, 2]
    original = dlcov.load_run(2, timeline.settings)
    original.info.baseline = None
    assert whole(dlcov.load_run(2, settings)) == whole(original)


def test_one_bad_file_imports_nothing(timeline, tmp_path):
    write_export(timeline.judge(build()).run, tmp_path / "good.json")
    (tmp_path / "bad.json").write_text("{}")
    with pytest.raises(StoreError, match=r"bad\.json"):
        dlcov.import_runs([tmp_path / "good.json", tmp_path / "bad.json"], timeline.settings)
    assert left(timeline.settings) == []


def test_prune_keeps_to_the_series_in_the_settings(tmp_path, monkeypatch):
    project = Project(tmp_path / "project")
    timeline = Timeline(project.root / ".dlcov/history.db", project.root)
    timeline.add(build(), build())
    timeline.add(build(), build(), series="arm")
    monkeypatch.setenv("DLCOV_SERIES", "arm")
    monkeypatch.setenv("DLCOV_SERVER", "https://dlcov.invalid")
    done = project.cli("prune", "--keep", 1)
    assert left(timeline.settings) == [1, 2, 4]
    assert "uses the database, not https://dlcov.invalid" in done.stderr
