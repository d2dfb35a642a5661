"""wasm: external DWARF, stripped names and components."""

import re
import struct
from dataclasses import replace

import pytest

import dlcov
from dlcov.model.paths import SourcePaths, is_system
from dlcov.model.snapshot import Kind, Status
from tests.binary.project import WORK, Project
from tests.measure.oracle import output_of
from tests.measure.support import by_path, functions, measure, run


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, "wasm")


def leb(number):
    """In five bytes, as linkers pad it."""
    return bytes(number >> shift & 0x7F | 0x80 * (shift < 28) for shift in range(0, 35, 7))


def sized(data):
    return leb(len(data)) + data


def split_off_dwarf(program, url):
    """As Emscripten's -gseparate-dwarf does."""
    run(program.parent, "llvm-objcopy-22", "--strip-all", program.name, "stripped")
    link = b"\0" + sized(sized(b"external_debug_info") + sized(url))
    debug_file = program.rename(program.with_name("prog debug.wasm"))
    program.write_bytes(program.with_name("stripped").read_bytes() + link)
    program.with_name("stripped").unlink()
    return debug_file


@pytest.mark.parametrize(
    "url", [b"../debug/prog debug.wasm", b"https://example.invalid/v1/prog%20debug.wasm"]
)
def test_external_dwarf(project, url):
    program = project.build("build", "-O2")
    whole = project.measure(program).totals
    debug_file = split_off_dwarf(program, url)
    snapshot = project.measure(program.parent)
    assert [artifact.path for artifact in snapshot.counted()] == ["prog.wasm"]
    assert snapshot.totals == project.measure(program).totals == whole
    run(program.parent, "llvm-objcopy-22", "--remove-section=CODE", debug_file.name)
    assert project.measure(program).totals == whole
    project.build("other", "-O0").rename(debug_file)
    assert "prog debug.wasm is stale" in project.measure(program).artifacts[0].detail
    debug_file.unlink()
    assert "prog debug.wasm is missing" in project.measure(program).artifacts[0].detail


def test_functions_keep_their_linkage_names(project):
    """The linker writes them demangled, and the section that has them may be stripped."""
    (project.root / "a.cc").write_text(WORK)
    project.toolchain.compile(project.root, "-g", "a.cc")
    program = project.toolchain.link(project.root, "a.o", "--unresolved-symbols=ignore-all")
    expected = {"_Z4workPii", "_Z12never_calledi", "_ZL5scaleii"}
    assert expected <= functions(measure(program)).keys()
    run(project.root, "llvm-objcopy-22", "--remove-section=name", program.name)
    assert expected <= functions(measure(program)).keys()


def test_a_cxx_file_that_loses_its_debug_info_fails(project):
    (project.root / "work.c").write_text(WORK.replace("extern void", 'extern "C" void'))
    for flag, expected in [("-g", set()), ("-g0", {"no-debug-info"})]:
        program = project.build("build", "-O0", work_flags=["-x", "c++", flag])
        for file in program.parent.glob("*.o"):
            file.unlink()
        assert project.failing_rules(program) == expected


@pytest.mark.parametrize("parameters", ["int argc, char **argv", "void"])
def test_a_file_with_only_main_that_loses_its_debug_info_fails(project, parameters):
    (project.root / "main.c").write_text(f"int main({parameters}) {{\n  return 3;\n}}\n")
    exports = ("--export-if-defined=__main_argc_argv", "--export-if-defined=__main_void")
    project.toolchain = replace(
        project.toolchain, linker=("wasm-ld-22", "--no-entry", "--allow-undefined", *exports)
    )
    for flag, expected in [("-g", set()), ("-g0", {"no-debug-info"})]:
        program = project.build("build", flag, work_flags=["-g"], stripped=False)
        for file in program.parent.glob("*.o"):
            file.unlink()
        assert project.failing_rules(program) == expected


def test_the_c_librarys_relative_paths_are_not_the_projects(tmp_path):
    paths = SourcePaths(str(tmp_path))
    assert is_system(paths.key("./libc-top-half/musl/src/stdio/printf.c"))
    assert is_system(paths.key("wasisdk://v24.0/src/wasi-libc/dlmalloc/src/dlmalloc.c"))
    assert paths.key("./src/printf.c") == "src/printf.c"


def test_an_offset_from_an_engines_stack_trace(forms):
    module = forms("wasm") / "prog.wasm"
    (offset,) = re.findall(r"^(\w+) \w walk$", output_of("llvm-nm-22", module), re.MULTILINE)
    (found,) = dlcov.locate(module, [f"prog.wasm+{int(offset, 16) + 8:#x}"]).addresses
    assert found.symbol == "walk"


def test_an_object_without_dwarf_is_counted_in_its_module(project):
    program = project.build("build", "-O2", "-g0")
    assert [artifact.path for artifact in measure(program.parent).counted()] == ["prog.wasm"]


def test_the_modules_of_a_component(forms, tmp_path):
    module = forms("wasm") / "prog.wasm"
    header, section = b"\0asm\x0d\0\x01\0", b"\x01" + sized(module.read_bytes())
    (tmp_path / "tool.wasm").write_bytes(header + section + b"\x04" + sized(header + section))
    own, nested = measure(tmp_path).artifacts
    assert (own.path, nested.path) == ("tool.wasm(module0)", "tool.wasm(module1)")
    assert own.totals == nested.totals == measure(module).totals


def test_a_module_with_only_a_source_map_says_so(project):
    program = project.build("build", "-O2", "-g0")
    with program.open("ab") as module:
        module.write(b"\0" + sized(sized(b"sourceMappingURL") + sized(b"prog.wasm.map")))
    assert "it has a source map" in project.measure(program).artifacts[0].detail


def test_a_scope_that_wasm_opt_ended_at_zero(project):
    project.toolchain.compile(project.root, "-g", "-O0", "work.c")
    file = project.root / "work.o"
    whole = project.measure(file).totals.variable_scope_bytes
    dump = output_of("llvm-dwarfdump-22", file)
    block = re.search(r"lexical_block\s+DW_AT_low_pc\s+\((\w+)\)\s+DW_AT_high_pc\s+\((\w+)", dump)
    low, high = (int(address, 16) for address in block.groups())
    sound, wrapped = (struct.pack("<Ii", low, length) for length in (high - low, -low))
    assert sound in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(sound, wrapped))
    assert whole <= project.measure(file).totals.variable_scope_bytes < 2 * whole


def test_a_module_that_ends_before_its_code_is_damaged(tmp_path):
    types, declared = b"\x01" + sized(b"\x01\x60\0\0"), b"\x03" + sized(b"\x01\0")
    (tmp_path / "a.wasm").write_bytes(b"\0asm\x01\0\0\0" + types + declared)
    assert measure(tmp_path).artifacts[0].status is Status.DAMAGED


def test_kinds_and_identity(forms):
    assert by_path(forms.measure("wasm-partial"))["both.o"].kind is Kind.OBJECT
    with_relocations = by_path(forms.measure("wasm64"))["prog.wasm"]
    assert (with_relocations.kind, with_relocations.readiness.build_id) == (Kind.PROGRAM, "")
    assert len(by_path(forms.measure("wasm"))["prog.wasm"].readiness.build_id) == 32


@pytest.mark.parametrize("is_rewritten", [True, False])
def test_objects_count_in_a_module_that_was_optimized_after_the_link(project, is_rewritten):
    """Like wasm-opt, this leaves the module with other rows than its objects, and no padding."""
    program = project.build("build", "-O0")
    project.toolchain.compile(program.parent, "-g", "-O2", "../work.c")
    if is_rewritten:
        padded = rb"([\x10\x23\x24][\x80-\xff]{3}\x80)\x00"
        program.write_bytes(re.sub(padded, b"\\1\x01", program.read_bytes()))
    counted = [artifact.path for artifact in project.measure(program.parent).counted()]
    assert counted == (["prog.wasm"] if is_rewritten else ["prog.wasm", "work.o"])
