"""The annotation section, held to the line table that the assembler built."""

from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from compiler.driver import codegen
from compiler.driver.main import main
from compiler.ir.debug_loc import DebugLoc
from dlcov.binary.annotations import read_annotations
from tests.compiler.running import PROGRAMS, build, dlcc, rows, run, section
from tests.tools import need

SMALL = """\
int twice(int x) {
  int unused = x * 9;
  return x + x;
}
int main(void) { return twice(0); }
"""

SPECULATED = """\
int at_least(int x) {
  if (x < 20)
    x = 20;
  return x;
}
"""


def contributions(path):
    return read_annotations(section(path, ".debug_dlcov"), big_endian=False).contributions


def by_name(lines_by_path):
    return {(Path(path).name, line) for path, lines in lines_by_path.items() for line in lines}


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def program(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("annotations") / "control"
    dlcc(request.param, "-g", "-w", PROGRAMS / "control.c", "-o", path)
    return path


def test_ledger_equals_the_line_table(program):
    (unit,) = contributions(program)
    lost = {(Path(item.file).name, item.line) for item in unit.lost}
    statements = {(row.file, row.line) for row in rows(program) if row.is_stmt and row.line}
    assert lost and lost <= by_name(unit.front_end)
    assert (by_name(unit.front_end) - lost) | by_name(unit.added) == statements
    assert unit.drops == []


def test_exactly_the_bytes_without_a_line_have_a_reason(program):
    (unit,) = contributions(program)
    lines = {row.address: row.line for row in rows(program)}
    with open(program, "rb") as file:
        symbols = ELFFile(file).get_section_by_name(".symtab")
        sizes = {symbol["st_value"]: symbol["st_size"] for symbol in symbols.iter_symbols()}
    explained, without_line = set(), set()
    for code in unit.code:
        assert code.span.end - code.span.start == sizes[code.span.start]
        line = lines[code.span.start]
        for address in range(code.span.start, code.span.end):
            line = lines.get(address, line)
            without_line.update([address] if line == 0 else [])
        for item in code.explanations:
            assert item.reason != "unexplained" and item.pass_name
            explained.update(range(item.span.start, item.span.end))
    assert explained == without_line != set()


def test_a_lost_line_names_its_pass_and_fate(tmp_path):
    (unit,) = contributions(build(tmp_path, SPECULATED, "-O1", "-g", "-c"))
    (lost,) = unit.lost
    assert (lost.line, lost.function, lost.pass_name) == (3, "at_least", "simplifycfg")
    assert (lost.fate, lost.opcodes) == ("merged", ("store", "br"))
    assert [item.name for item in unit.passes][-9:] == list(codegen.MACHINE_PASSES)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_it_keeps_no_dead_code_alive(tmp_path, linker):
    flags = ["-g", "-ffunction-sections", "-c"]
    unit = build(tmp_path, "int dead(int x) { return x; }\n" + SMALL, *flags)
    program = tmp_path / "program"
    path = need("ld.lld-22" if linker == "lld" else f"ld.{linker}")
    run(need("clang-22"), unit, f"--ld-path={path}", "-Wl,--gc-sections", "-o", program)
    assert "dead" not in run("nm", program)
    (unit,) = contributions(program)
    starts = {code.function: code.span.start for code in unit.code}
    assert starts["dead"] == 0 and starts["twice"] != 0


def test_strip_removes_it(tmp_path):
    program = build(tmp_path, SMALL, "-g")
    run(need("strip"), "-g", program)
    assert section(program, ".debug_dlcov") is None


def forget_in_frame_pass(monkeypatch, new_location):
    build_frame = codegen.build_frame

    def careless(function):
        build_frame(function)
        for op in function.ops():
            op.loc = new_location() if op.loc.line == 3 else op.loc

    monkeypatch.setattr(codegen, "build_frame", careless)


def test_a_machine_pass_that_forgets_a_location_is_named(tmp_path, monkeypatch, capfd):
    forget_in_frame_pass(monkeypatch, DebugLoc.unexplained)
    (unit,) = contributions(build(tmp_path, SMALL, "-g", "--track-origins"))
    assert {(drop.pass_name, drop.function) for drop in unit.drops} == {("frame", "twice")}
    assert (unit.drops[0].opcode, unit.drops[0].line) == ("movl", 3)
    assert "in careless" in unit.drops[0].origin
    assert [(item.line, item.pass_name, item.fate) for item in unit.lost] == [
        (3, "frame", "unexplained")
    ]
    assert ("unexplained", "frame") in [(x.reason, x.pass_name) for x in unit.code[0].explanations]
    assert "a.c:3: pass 'frame' left" in capfd.readouterr().err


def test_a_temporary_location_never_reaches_the_object(tmp_path, monkeypatch, capfd):
    need("clang-22")
    forget_in_frame_pass(monkeypatch, DebugLoc.temporary)
    (tmp_path / "a.c").write_text(SMALL)
    assert main(["-g", "-c", str(tmp_path / "a.c"), "-o", str(tmp_path / "a.o")]) == 1
    assert "a temporary location from pass 'frame'" in capfd.readouterr().err
    assert not (tmp_path / "a.o").exists()


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_neither_debug_info_nor_tracking_changes_the_code(tmp_path, level):
    variants = {"plain": [], "tracked": ["-g", "--track-origins"], "bare": ["-g", "--no-tracking"]}
    for name, flags in variants.items():
        dlcc(level, *flags, "-w", "-c", PROGRAMS / "control.c", "-o", tmp_path / name)
    plain, tracked, bare = (tmp_path / name for name in variants)
    assert section(plain, ".text") == section(tracked, ".text") == section(bare, ".text")
    assert section(tracked, ".debug_line") == section(bare, ".debug_line")
    assert section(bare, ".debug_dlcov") is None
