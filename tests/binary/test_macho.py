"""Mach-O: the debug map, dSYM bundles and fat files."""

import re
import shutil
import struct

import pytest

import dlcov
from dlcov.model.paths import is_system
from dlcov.model.snapshot import Kind, Status
from tests.binary.cross import TOOLCHAINS, llvm_rows, make_dsym, our_rows
from tests.binary.project import WORK, Project
from tests.measure.oracle import output_of
from tests.measure.support import by_path, functions, measure, run


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, "macos-x86_64")


def remove_objects(directory):
    for file in directory.glob("*.o"):
        file.unlink()


def rebuild_another(project):
    (project.root / "work.c").write_text(WORK.replace("return value + 1", "return value / seed"))
    return project.build("build", "-O0", "-Dseed=(value + 7)")


def test_the_debug_map_and_the_dsym_give_the_same_figures(project):
    program = project.build("build", "-O2", stripped=True)
    through_objects = project.measure(program)
    make_dsym(program)
    remove_objects(program.parent)
    run(program.parent, "llvm-strip-22", program.name)
    through_dsym = project.measure(program)
    (bundle,) = dlcov.list_lines(f"{program}.dSYM").inspections
    assert bundle.artifact.totals == through_dsym.totals
    assert through_dsym.totals.variable_covered_bytes > 0
    assert through_dsym.totals == through_objects.totals


def test_functions_that_the_linker_reordered(project):
    directory = project.build("build", "-O2").parent
    (directory / "order").write_text("_work\n_main\n_never_called\n")
    program = project.toolchain.link(directory, "main.o", "work.o", "-order_file", "order")
    by_pyelftools = our_rows(program, reader="pyelftools")
    assert our_rows(program) == by_pyelftools == llvm_rows(program, make_dsym(program))
    assert min(by_pyelftools)[1] == "work.c"


def test_functions_that_the_linker_folded_are_no_defect(forms, tmp_path):
    objects = [forms("macho") / name for name in ("a.o", "m.o")]
    program = TOOLCHAINS["macos-arm64"].link(tmp_path, *objects, "--icf=all", "--keep-icf-stabs")
    through_objects = measure(program)
    make_dsym(program)
    through_dsym = measure(program)
    assert through_dsym.artifacts[0].defects == through_objects.artifacts[0].defects == []
    assert through_dsym.totals == through_objects.totals


def test_a_program_without_objects_or_dsym_is_a_finding_that_says_so(project):
    program = project.build("build", "-O0")
    assert project.check(program).passed
    (program.parent / "work.o").unlink()
    result = project.check(program)
    (finding,) = [finding for finding in result.findings if finding.fails]
    assert (finding.rule, finding.file) == ("no-debug-info", "work.c")
    assert "debug map are missing: work.o" in finding.message
    remove_objects(program.parent)
    result = project.check(program)
    (finding,) = [finding for finding in result.findings if finding.fails]
    assert "no dSYM of its own, and objects in its debug map are missing" in finding.message


def test_a_first_run_says_so_too(project):
    program = project.build("build", "-O0")
    (program.parent / "work.o").unlink()
    messages = [finding.message for finding in project.check(program).findings]
    assert any("debug map are missing: work.o" in message for message in messages)


@pytest.mark.parametrize(("keeps_objects", "rule"), [(True, "malformed"), (False, "no-debug-info")])
def test_a_dsym_from_another_build_is_a_finding_that_says_so(project, keeps_objects, rule):
    program = project.build("build", "-O0")
    make_dsym(program)
    assert project.check(program).passed
    rebuild_another(project)
    if not keeps_objects:
        remove_objects(program.parent)
    (finding,) = [finding for finding in project.check(program).findings if finding.fails]
    assert finding.rule == rule
    assert "its dSYM prog.dSYM is stale: from another build" in finding.message
    assert finding.remedy


def test_a_stale_dsym_warns_on_a_first_run_and_is_not_counted(project):
    program = project.build("build", "-O0")
    make_dsym(program)
    rebuild_another(project)
    result = project.check(program)
    assert [(finding.rule, finding.fails) for finding in result.findings] == [("malformed", False)]
    assert result.snapshot.totals == project.measure(program).totals


@pytest.mark.parametrize(("level", "result"), [("-O2", "total"), ("-O0", "total + 1")])
def test_an_object_that_was_compiled_again_after_the_link_is_not_used(project, level, result):
    program = project.build("build", "-O0")
    (project.root / "work.c").write_text(WORK.replace("return total", f"return {result}"))
    project.toolchain.compile(program.parent, "-g", "-fno-stack-protector", level, "../work.c")
    snapshot = project.measure(program)
    assert "from another build: work.o" in snapshot.artifacts[0].detail
    assert [file.path for file in snapshot.files] == ["main.c"]


@pytest.mark.parametrize("named", ["old", "old/prog"])
def test_a_copied_build_uses_its_own_objects(project, named):
    program = project.build("build", "-O0")
    before = project.measure(program).totals
    shutil.copytree(program.parent, project.root / "old")
    project.build("build", "-O2")
    assert project.measure(project.root / named).totals == before


def test_an_elf_object_of_the_same_name_is_passed_over(project):
    program = project.build("build", "-O0")
    run(program.parent, "gcc", "-g", "-c", "../work.c")
    assert "are missing: work.o" in by_path(project.measure(program.parent))["prog"].detail


def test_members_of_an_archive_that_share_a_name(project):
    directory = project.build("build", "-O0").parent
    whole = project.measure(directory / "prog").totals
    for name in ("main", "work"):
        (directory / name).mkdir()
        (directory / f"{name}.o").rename(directory / name / "same.o")
    run(directory, "llvm-ar-22", "--format=darwin", "qc", "lib.a", "main/same.o", "work/same.o")
    program = project.toolchain.link(directory, "-all_load", "lib.a")
    assert project.measure(program).totals == whole


def test_the_dsym_of_an_application_bundle(project):
    program = project.build("build", "-O0")
    make_dsym(program)
    remove_objects(program.parent)
    inside = project.root / "Tool.app/Contents/MacOS/prog"
    inside.parent.mkdir(parents=True)
    program.rename(inside)
    program.with_name("prog.dSYM").rename(project.root / "Tool.app.dSYM")
    assert project.measure(inside).artifacts[0].status is Status.MEASURED


def test_each_architecture_of_a_fat_file_is_an_artifact(project):
    thin = {"x86_64": project.build("x86_64", "-O2")}
    project.toolchain = TOOLCHAINS["macos-arm64"]
    thin["arm64"] = project.build("arm64", "-O2")
    fat = project.root / "fat"
    fat.mkdir()
    run(fat, "llvm-lipo-22", "-create", *thin.values(), "-output", "prog")
    objects = [program.with_name("work.o") for program in thin.values()]
    run(fat, "llvm-libtool-darwin-22", "-static", *objects, "-o", "lib.a")
    through_objects = by_path(project.measure(fat))
    dsyms = [make_dsym(program) for program in thin.values()]
    (fat / "prog.dSYM/Contents/Resources/DWARF").mkdir(parents=True)
    run(
        fat, "llvm-lipo-22", "-create", *dsyms, "-output", "prog.dSYM/Contents/Resources/DWARF/prog"
    )
    found = by_path(project.measure(fat))
    for architecture, program in thin.items():
        name = f"prog({architecture})"
        assert found[name].totals == through_objects[name].totals == project.measure(program).totals
        assert found[f"lib.a({architecture})(work.o)"].counted_in == name
        assert found[f"prog.dSYM/Contents/Resources/DWARF/{name}"].counted_in == name


def test_another_compile_of_a_source_is_counted_apart(project):
    project.build("fast", "-O2")
    project.build("slow", "-O0").unlink()
    counted = [artifact.path for artifact in project.measure(project.root).counted()]
    assert counted == ["fast/prog", "slow/main.o", "slow/work.o"]


def test_kinds_and_identity(forms):
    library = by_path(forms.measure("macho-dylib"))["lib.dylib"]
    assert library.kind is Kind.SHARED_LIBRARY
    assert "walk" in functions(forms.measure("macho-dylib", "lib.dylib"))
    uuid = output_of("llvm-dwarfdump-22", "--uuid", forms("macho-dylib") / "lib.dylib").split()[1]
    assert library.readiness.build_id == uuid.replace("-", "").lower()


def test_the_headers_of_the_sdk_and_of_homebrew_are_the_systems():
    assert is_system("/Library/Developer/CommandLineTools/usr/include/c++/v1/vector")
    assert is_system("/Applications/Xcode.app/Contents/Developer/SDKs/MacOSX.sdk/usr/include/a.h")
    assert is_system("/opt/homebrew/include/boost/any.hpp")
    assert not is_system("/Users/me/Library/Developer/Xcode/DerivedData/generated.c")


def test_a_regular_page_of_unwind_info(project):
    """Linkers write one only where a compressed page would hold fewer entries."""
    program = project.build("build", "-O0", "-femit-dwarf-unwind=no-compact-unwind")
    listing = output_of("llvm-objdump-22", "--unwind-info", program)
    first, end = (int(at, 16) for at in re.findall(r"offset=(\w+), 2nd level page", listing))
    (work,) = re.findall(r"^(\w+) T _work$", output_of("llvm-nm-22", program), re.MULTILINE)
    header = struct.pack("<7I", 1, 28, 0, 28, 0, 28, 2)
    index = struct.pack("<6I", first, 52, 52, end, 0, 52)
    page = struct.pack("<IHH4I", 2, 8, 2, first, 0x01000000, int(work, 16) - 2**32, 0)
    (section,) = re.findall(
        r"sectname __unwind_info.*?offset (\d+)", output_of("llvm-objdump-22", "-p", program), re.S
    )
    with program.open("r+b") as file:
        file.seek(int(section))
        file.write(header + index + page)
    found = functions(project.measure(program))
    assert (found["main"].has_unwind, found["sink"].has_unwind) == (True, True)
    assert found["work"].has_unwind is False
