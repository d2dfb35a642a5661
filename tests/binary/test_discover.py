import os

import pytest

from dlcov.binary.discover import discover
from dlcov.errors import MeasureError
from tests.binary.writer import archive_member, program
from tests.measure.support import run

ELF = bytes(program())


def make(directory, *names, data=ELF):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)


def found(*paths, exclude=()):
    return [candidate.path for candidate in discover(paths, exclude)]


def test_build_systems_own_files_are_skipped(tmp_path):
    kept = [
        "CMakeFiles/3.0.dir/a.c.o",
        "CMakeFiles/CheckIt.dir/a.c.o",
        "incremental/tool",
        "target/release/build/sys-0123456789abcdef/out/lib.o",
    ]
    make(tmp_path, *kept, "target/release/.fingerprint/x", "venv/pyvenv.cfg", data=b"")
    make(tmp_path, *kept)
    make(
        tmp_path,
        ".git/objects/a.o",
        ".dlcov/cache/a.o",
        "CMakeFiles/3.25.1/CompilerIdC/a.out",
        "sub/CMakeFiles/3.25.1/CMakeDetermineCompilerABI_C.bin",
        "CMakeFiles/CMakeScratch/TryCompile-x/cmTC_1",
        "meson-private/sanitycheckc.exe",
        "target/release/build/demo-0123456789abcdef/build-script-build",
        "target/release/build/demo-0123456789abcdef/build_script_build-0123456789abcdef",
        "target/release/incremental/demo/s-1/a.o",
        "venv/lib/module.so",
    )
    assert found(tmp_path) == kept


def test_files_are_told_by_their_bytes_not_their_names(tmp_path):
    make(tmp_path, "tool.txt")
    make(tmp_path, "libc.so", data=b"INPUT(libc.so.6)\n")
    make(tmp_path, "Main.class", data=b"\xca\xfe\xba\xbe\0\0\0\x41" + bytes(60))
    make(tmp_path, "core", data=ELF[:16] + b"\x04\0" + ELF[18:])
    os.mkfifo(tmp_path / "pipe.o")
    assert found(tmp_path) == ["tool.txt"]
    assert "not a program" in str(discover([tmp_path / "pipe.o"])[0].problem)


def test_links_add_only_files_that_are_not_there_anyway(tmp_path):
    make(tmp_path, "build/lib.so.1", "elsewhere/tool", "elsewhere/other")
    links = {
        "lib.so": "lib.so.1",
        "tool": "../elsewhere/tool",
        "up": "..",
        "loop": "loop",
        "gone": "x",
    }
    for name, target in links.items():
        (tmp_path / "build" / name).symlink_to(target)
    assert found(tmp_path / "build") == ["lib.so.1", "tool"]
    assert found(tmp_path / "build/lib.so") == ["lib.so"]


def test_paths_are_relative_to_what_was_checked(tmp_path):
    make(tmp_path, "a/x/one.o", "a/y/two.o", os.fsdecode(b"a/y/gr\xf6.o"))
    assert found(tmp_path / "a/x/one.o") == ["one.o"]
    assert found(tmp_path / "a/y") == [r"gr\xf6.o", "two.o"]
    assert found(tmp_path / "a/x", tmp_path / "a/y/two.o") == ["x/one.o", "y/two.o"]
    assert found(tmp_path / "a/x", tmp_path / "a/x/one.o") == ["one.o"]
    with pytest.raises(MeasureError, match="nowhere: no such file"):
        discover([tmp_path / "nowhere"])


def test_exclude_reaches_directories_files_and_members(tmp_path):
    make(tmp_path, "tests/t", "a.o", "b.o")
    members = archive_member("a.o/", ELF) + archive_member("b.o/", ELF)
    make(tmp_path, "lib.a", data=b"!<arch>\n" + members)
    assert found(tmp_path, exclude=("tests", "a.o")) == ["b.o", "lib.a(b.o)"]
    assert found(tmp_path, exclude=("*.a", "*.o")) == ["tests/t"]


def test_members_that_share_a_name_are_numbered(tmp_path):
    members = [
        archive_member("u.o/", ELF),
        archive_member("notes/", b"odd"),
        archive_member("u.o/", ELF),
    ]
    make(tmp_path, "lib.a", data=b"!<arch>\n" + b"".join(members))
    candidates = discover([tmp_path])
    assert {each.path: bytes(each.extent.map()) for each in candidates} == {
        "lib.a(u.o)": ELF,
        "lib.a(u.o#2)": ELF,
    }


def test_a_thin_archive_reaches_into_a_plain_one_and_names_a_missing_member(tmp_path):
    make(tmp_path, "a.o", "gone.o")
    run(tmp_path, "ar", "rcS", "plain.a", "a.o")
    run(tmp_path, "ar", "rcST", "thin.a", "plain.a", "gone.o")
    (tmp_path / "gone.o").unlink()
    missing, nested = discover([tmp_path / "thin.a"])
    assert bytes(nested.extent.map()) == ELF
    assert "gone.o is missing" in str(missing.problem)


def test_what_cargo_keeps_of_past_builds_for_other_systems_is_skipped(forms, tmp_path):
    (tmp_path / ".fingerprint").mkdir()
    old = "deps/my_tool-0123456789abcdef"
    current = ["deps/other-0123456789abcdef.exe", "my-tool", "my-tool.exe", "my_tool.wasm"]
    past = [f"{old}.exe", f"{old}.wasm", f"{old}.dSYM/DWARF/tool", f"{old}.a1-cgu.0.rcgu.o"]
    for name in current + past:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes((forms("wasm") / "a.o").read_bytes())
    assert [candidate.path for candidate in discover([tmp_path])] == current
