"""COFF and PE: debug links, CodeView, names, and paths that were recorded on Windows."""

import pytest

import dlcov
from dlcov.errors import MeasureError
from dlcov.model.paths import SourcePaths, is_system
from dlcov.model.snapshot import Kind, Status
from dlcov.settings import Settings
from tests.binary.project import WORK, Project
from tests.measure.support import by_path, functions, lines, measure, run

OBJCOPY = "x86_64-w64-mingw32-objcopy"
MSVC = ("clang-22", "--target=x86_64-pc-windows-msvc", "-c")


def test_a_debug_file_is_found_by_its_link_and_must_match(tmp_path):
    project = Project(tmp_path, "mingw-gcc")
    program = project.build("build", "-O2")
    whole = project.measure(program).totals
    run(program.parent, OBJCOPY, "--only-keep-debug", "prog.exe", "prog.dbg")
    run(program.parent, OBJCOPY, "--strip-all", "--add-gnu-debuglink=prog.dbg", "prog.exe")
    snapshot = project.measure(program.parent)
    assert [artifact.path for artifact in snapshot.counted()] == ["prog.exe"]
    assert snapshot.totals == whole
    with program.with_name("prog.dbg").open("ab") as debug_file:
        debug_file.write(b"\0")
    assert "prog.dbg is stale" in project.measure(program).artifacts[0].detail


def test_a_build_with_only_codeview_is_refused_by_that_name(tmp_path):
    project = Project(tmp_path, "windows-x86_64")
    build = tmp_path / "build"
    build.mkdir()
    run(build, *MSVC, "-g", "../main.c", "../work.c")
    run(build, "lld-link-22", "/debug", "/entry:main", "/out:prog.exe", "main.o", "work.o")
    with pytest.raises(MeasureError) as refusal:
        project.check(build / "prog.exe")
    assert "prog.exe: its debug info is CodeView, in the PDB prog.pdb" in str(refusal.value)
    assert "work.o: its debug info is CodeView" in str(refusal.value)
    assert "prog.pdb: a PDB" in str(refusal.value)


def test_the_dwarf_of_mingws_startup_code_does_not_hide_a_pdb(tmp_path):
    project = Project(tmp_path, "mingw-gcc")
    run(
        tmp_path,
        "clang-22",
        "--target=x86_64-w64-mingw32",
        "-g",
        "-gcodeview",
        "-c",
        "main.c",
        "work.c",
    )
    run(tmp_path, *project.toolchain.linker, "main.o", "work.o", "-Wl,--pdb=", "-o", "prog.exe")
    assert project.measure(tmp_path / "prog.exe").artifacts[0].status is Status.UNSUPPORTED


def test_dwarf_is_read_though_there_is_a_pdb_too(tmp_path):
    (tmp_path / "a.cc").write_text(
        "int twice(int x) { return 2 * x; }\nlong twice(long x) { return x + x; }\n"
        "int main() { return twice(1) + twice(2L); }\n"
    )
    run(tmp_path, *MSVC, "-gdwarf", "a.cc")
    run(tmp_path, "lld-link-22", "/debug", "/entry:main", "/out:prog.exe", "a.o")
    for name in ("a.o", "prog.exe"):
        found = functions(measure(tmp_path / name))
        assert found.keys() == {"?twice@@YAHH@Z", "?twice@@YAJJ@Z", "main"}


@pytest.mark.parametrize("name", ["mingw-gcc", "windows-i386"])
def test_functions_go_by_their_names_in_source(tmp_path, name):
    (tmp_path / "a.c").write_text(
        "__attribute__((weak)) int maybe(void) { return 1; }\n"
        "__attribute__((stdcall)) int standard(int x) { return x; }\n"
        "__attribute__((fastcall)) int fast(int x) { return x + 1; }\n"
        "int _hidden(void) { return 2; }\n"
    )
    for flag in ("-g", "-g0"):
        Project(tmp_path, name).toolchain.compile(tmp_path, "-w", flag, "a.c")
        found = functions(measure(tmp_path / "a.o"))
        assert found.keys() == {"maybe", "standard", "fast", "_hidden"}


def test_kinds_and_identity(forms):
    library = by_path(forms.measure("pe-lld-arm64"))["lib.dll"]
    assert library.kind is Kind.SHARED_LIBRARY
    assert len(library.readiness.build_id) == 32
    assert forms.measure("pe-zdebug").artifacts[0].readiness.build_id == ""


@pytest.mark.parametrize(
    ("directory", "source", "header", "path_map"),
    [
        (r"C:\Work\proj\build", r"..\Src\WORK.C", r"c:/work/PROJ/inc\Limit.H", ()),
        (r"C:\Work\proj\build", r"c:\work\proj\src\work.c", r"..\inc\limit.h", ()),
        (r"D:\a", r"SRC\Work.c", r"D:\A\INC\limit.h", (r"d:\a\=.",)),
        (r"D:\a", r"SRC\Work.c", r"D:\A\INC\limit.h", ("D:/a=.",)),
        (r"\\server\share", r"src\work.c", r"\\server\share\inc\limit.h", (r"\\server\share=.",)),
        (r"\\server\share", r"SRC\work.c", r"\\?\UNC\Server\share\inc\LIMIT.h", ()),
        (".", r"src\Work.c", r".\inc\limit.h", ()),
    ],
)
def test_paths_recorded_on_windows(tmp_path, directory, source, header, path_map):
    project = Project(tmp_path, "windows-x86_64")
    limit = "int limit(void) { return 9; }\n"
    for key, text in {"src/work.c": WORK, "inc/limit.h": limit}.items():
        (tmp_path / key).parent.mkdir()
        (tmp_path / key).write_text(text)
    (tmp_path / "work.c").unlink()
    quoted = [path.replace("\\", "\\\\") for path in (source, header)]
    (tmp_path / "a.i").write_text(f'# 1 "{quoted[0]}"\n{WORK}# 1 "{quoted[1]}"\n{limit}')
    project.toolchain.compile(tmp_path, "-g", f"-fdebug-compilation-dir={directory}", "a.i")
    snapshot = measure(tmp_path / "a.o", source_root=tmp_path, path_map=path_map)
    assert {file for file, _ in lines(snapshot)} == {"src/work.c", "inc/limit.h"}
    assert [unit.name for unit in snapshot.units()] == ["src/work.c"]
    is_relative = directory == "."
    assert (snapshot.artifacts[0].readiness.remapped is not None) == is_relative


def test_a_source_that_was_compiled_with_crlf_is_not_stale(tmp_path):
    project = Project(tmp_path, "windows-x86_64")
    (tmp_path / "work.c").write_bytes(WORK.replace("\n", "\r\n").encode())
    program = project.build("build", "-gdwarf-5")
    for text, stale in [(WORK, set()), (WORK + "\n", {"work.c"})]:
        (tmp_path / "work.c").write_text(text)
        assert by_path(project.check(program).snapshot)["prog.exe"].stale.keys() == stale
        (listed,) = dlcov.list_lines(program, Settings(source_root=str(tmp_path))).inspections
        assert len(listed.source_problems) == len(stale)


def test_a_bare_source_whose_name_the_assembler_cut(tmp_path):
    project = Project(tmp_path, "mingw-gcc")
    build = project.build("build").parent
    (tmp_path / "table_of_names.c").write_text("int look_up(int key) { return key; }\n")
    project.toolchain.compile(build, "../table_of_names.c")
    program = project.toolchain.link(build, "main.o", "work.o", "table_of_names.o")
    (bare,) = project.measure(program).artifacts[0].bare_sources
    assert bare.path == "table_of_names.c"


def test_gccs_libraries_are_not_the_projects(tmp_path):
    paths = SourcePaths(str(tmp_path))
    directory = "./build/x86_64-w64-mingw32-win32/x86_64-w64-mingw32/libgcc"
    assert is_system(paths.key(f"{directory}/../../../../src/libgcc/config/i386/cygwin.S"))
    assert is_system(paths.key("C:/M/B/src/build-MINGW64/../gcc-13.2.0/libgcc/libgcc2.c"))
    assert paths.key("./build/x86_64-w64-mingw32/../../src/a.c") == "src/a.c"


def test_import_libraries_hold_no_code(tmp_path):
    (tmp_path / "a.def").write_text("LIBRARY a.dll\nEXPORTS\nwork\n")
    run(tmp_path, "x86_64-w64-mingw32-dlltool", "-d", "a.def", "-l", "liba.dll.a")
    run(tmp_path, "llvm-dlltool-22", "-m", "i386:x86-64", "-d", "a.def", "-l", "a.lib")
    assert {artifact.status for artifact in measure(tmp_path).artifacts} == {Status.NO_CODE}


def test_what_is_taken_for_coff(forms, tmp_path):
    image = (forms("pe-gnu") / "prog.exe").read_bytes()
    (tmp_path / "firmware.efi").write_bytes(b"MZ" + bytes(58) + image[60:])
    (tmp_path / "cut.o").write_bytes((forms("coff") / "dwarf.o").read_bytes()[:10])
    (tmp_path / "codes.txt").write_text("MZ Mozambique\n" * 9)
    (tmp_path / "samples.bin").write_bytes(b"\x4c\x01\x07\0" + bytes(99))
    (tmp_path / "whole_program.obj").write_bytes(b"\0\0\xff\xff\x02\0" + b"\x11" * 99)
    found = {artifact.path: artifact.status for artifact in measure(tmp_path).artifacts}
    assert found == {"firmware.efi": Status.MEASURED, "cut.o": Status.DAMAGED}
