"""Whole builds: counting code once, companions, the cache and the workers."""

import pickle
import shutil
import subprocess
import sys

import pytest

from dlcov.measure import schedule
from dlcov.model.snapshot import Status
from dlcov.workers import LocalWorkers
from tests.measure.support import MemoryCache, by_path, measure, run, stored


@pytest.fixture
def copy_of(forms, tmp_path):
    return lambda form: shutil.copytree(forms(form), tmp_path / form, symlinks=True)


def counted_in(snapshot):
    return {artifact.path: artifact.counted_in for artifact in snapshot.artifacts}


@pytest.mark.parametrize(
    "form", ["build-tree", "gc-bfd", "gc-v4-lld", "mixed-nodebug", "lto-gcc-fat"]
)
def test_objects_and_archives_add_nothing_to_their_program(forms, form):
    whole, alone = forms.measure(form), forms.measure(form, "prog")
    assert (whole.summary, whole.files) == (alone.summary, alone.files)
    assert [artifact.path for artifact in whole.counted()] == ["prog"]
    assert by_path(whole)["a.o"].totals == forms.measure(form, "a.o").totals


def test_objects_are_absorbed_by_their_symbols_when_the_program_has_no_dwarf(copy_of):
    build = copy_of("gc-bfd")
    run(build, "strip", "-g", "prog")
    assert counted_in(measure(build)) == {"a.o": "prog", "m.o": "prog", "prog": None}


def test_another_compile_of_the_same_source_is_not_absorbed(forms, copy_of):
    build = copy_of("clang-dwarf5")
    run(build, "clang-22", "-O0", "-g", "-c", forms.sources / "a.c", "-o", "other.o")
    run(build, "clang-22", "-O0", "-c", forms.sources / "m.c", "-o", "bare.o")
    assert [artifact.path for artifact in measure(build).counted()] == ["bare.o", "other.o", "prog"]


def test_a_partial_link_absorbs_its_objects(copy_of):
    build = copy_of("gcc-funcsec")
    before = measure(build).totals
    run(build, "ld", "-r", "a.o", "m.o", "-o", "whole.o")
    assert counted_in(measure(build)) == {"a.o": "whole.o", "m.o": "whole.o", "whole.o": None}
    assert measure(build).totals == before


def test_copies_count_once_and_the_one_with_debug_info_stands_for_them(copy_of):
    build = copy_of("pie")
    before = measure(build).totals
    shutil.copy(build / "prog", build / "prog.old")
    run(build, "strip", "prog", "-o", "a")
    run(build, "objcopy", "-R", ".note.gnu.build-id", "prog", "no-id")
    snapshot = measure(build)
    assert counted_in(snapshot) == {"a": "prog", "no-id": "prog", "prog": None, "prog.old": "prog"}
    assert snapshot.totals == before
    assert by_path(snapshot)["a"].status is Status.NO_DEBUG_INFO


def test_two_programs_add_their_bytes_and_unite_their_lines(forms):
    snapshot = forms.measure("dwz-multi")
    first, second = (by_path(snapshot)[name].totals for name in ("p1", "p2"))
    assert snapshot.totals.code_bytes == first.code_bytes + second.code_bytes
    assert snapshot.totals.lines == first.lines == second.lines


def test_a_debug_file_is_found_by_build_id_and_by_checksum(forms, copy_of, tmp_path):
    build, expected = copy_of("debuglink"), forms.measure("debuglink").totals
    notes = subprocess.check_output(["readelf", "-n", build / "prog"], text=True)
    build_id = notes.partition("Build ID: ")[2].split()[0]
    installed = tmp_path / "debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    installed.parent.mkdir(parents=True)
    (build / "prog.debug").rename(installed)
    assert measure(build).totals.lines == 0
    assert measure(build, debug_dirs=(str(tmp_path / "debug"),)).totals == expected
    assert measure(tmp_path).totals == expected

    shutil.copy(installed, build / "prog.debug")
    run(build, "objcopy", "-R", ".note.gnu.build-id", "prog")
    assert counted_in(measure(build)) == {"prog": None, "prog.debug": "prog"}


@pytest.mark.parametrize("form", ["split-clang4", "split-clang5"])
def test_variables_come_from_a_package_as_from_loose_files(forms, tmp_path, form):
    for name in ("prog", "prog.dwp"):
        shutil.copy(forms(form) / name, tmp_path)
    moved = {"path_map": (f"{forms(form)}=/nowhere",)}
    assert measure(tmp_path, **moved).totals == forms.measure("clang-dwarf5").totals
    (tmp_path / "prog.dwp").unlink()
    (artifact,) = measure(tmp_path, **moved).artifacts
    assert (artifact.totals.variable_scope_bytes, artifact.status) == (0, Status.MEASURED)
    assert "a.dwo, m.dwo" in artifact.detail


def test_a_dwo_file_of_another_build_is_not_used(forms, copy_of):
    build = copy_of("split-gcc5")
    shutil.copy(forms("split-clang5") / "a.dwo", build)
    (artifact,) = (each for each in measure(build).artifacts if each.path == "prog")
    assert "stale" in artifact.detail
    assert (
        artifact.totals.variable_scope_bytes
        == forms.measure("split-gcc5", "m.o").totals.variable_scope_bytes
    )


def test_a_missing_dwz_file_is_named(forms, tmp_path):
    shutil.copy(forms("dwz-multi") / "p1", tmp_path)
    (artifact,) = measure(tmp_path).artifacts
    assert (artifact.status, artifact.detail) == (
        Status.MEASURED,
        "its dwz file common.debug is missing",
    )


def test_the_cache_gives_the_same_snapshot_without_measuring(copy_of, monkeypatch):
    build, cache = copy_of("build-tree"), MemoryCache()
    first = measure(build, cache=cache)
    monkeypatch.setattr(schedule, "measure_all", None)
    monkeypatch.setattr(schedule, "survey_all", None)
    assert stored(measure(build, cache=cache)) == stored(first)


def test_a_damaged_cache_entry_is_measured_again(forms):
    cache = MemoryCache()
    first = forms.measure("pie", cache=cache)
    cache.entries = dict.fromkeys(cache.entries, b"garbage")
    assert stored(forms.measure("pie", cache=cache)) == stored(first)


@pytest.mark.parametrize(
    ("form", "file", "companion"),
    [
        ("debuglink", "prog", "prog.debug"),
        ("split-gcc5", "prog", "a.dwo"),
        ("dwz-multi", "p1", "common.debug"),
        ("ar-thin", "lib/lib.a", "a.o"),
    ],
)
def test_the_cache_key_covers_companions(forms, copy_of, form, file, companion):
    build, cache = copy_of(form), MemoryCache()
    before = measure(build / file, cache=cache)
    shutil.copy(forms("gcc-O0") / "m.o", build / companion)
    after = measure(build / file, cache=cache)
    assert stored(after) == stored(measure(build / file)) != stored(before)


@pytest.mark.parametrize("settings", [{"variables": False}, {"path_map": ("/=/moved/",)}])
def test_the_cache_key_covers_settings(forms, settings):
    cache = MemoryCache()
    before = forms.measure("pie", cache=cache)
    after = forms.measure("pie", cache=cache, **settings)
    assert stored(after) == stored(forms.measure("pie", **settings)) != stored(before)


def test_a_cached_run_imports_no_parser(forms, tmp_path):
    script = """if True:
        import pickle, sys
        from pathlib import Path
        from dlcov.measure.build import measure_build
        from dlcov.settings import Settings
        from dlcov.workers import LocalWorkers
        class Cache:
            def load(self, keys):
                return {key: entries[key] for key in keys}
        entries = pickle.loads(sys.stdin.buffer.read())
        measure_build([Path(sys.argv[1])], Settings(source_root="/src"), LocalWorkers(), Cache())
        assert not {"elftools", "numpy", "capstone"} & set(sys.modules)
    """
    cache = MemoryCache()
    measure(forms("debuglink"), cache=cache)
    command = [sys.executable, "-c", script, forms("debuglink")]
    subprocess.run(command, input=pickle.dumps(cache.entries), check=True)


@pytest.mark.parametrize("form", ["rust", "comdat-bfd", "split-clang5"])
def test_splitting_a_file_across_workers_changes_nothing(forms, monkeypatch, form):
    whole = forms.measure(form, "prog")
    monkeypatch.setattr(schedule, "_SMALLEST_SHARD", 1)
    monkeypatch.setattr(schedule, "_SMALLEST_BATCH", 0)
    tasks = []

    class Recording(LocalWorkers):
        def map(self, function, batches, label):
            tasks.extend(batches)
            return super().map(function, batches, label)

    assert stored(forms.measure(form, "prog", workers=Recording(3))) == stored(whole)
    assert len(tasks) == 3


def test_assembly_without_sizes_adds_nothing_beside_its_program(forms, copy_of):
    build = copy_of("gcc-funcsec")
    (build / "s.s").write_text(".globl s\ns: ret\n.section .note.GNU-stack\n")
    run(build, "gcc", "-c", "s.s")
    run(build, "gcc", "a.o", "m.o", "s.o", "-o", "prog")
    assert measure(build).totals == measure(build / "prog").totals
