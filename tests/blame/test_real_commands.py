"""Commands and inputs as real builds have them, beyond a plain `cc -c`."""

import subprocess
import sys
from pathlib import Path

import pytest

import dlcov
from dlcov.blame import flags
from dlcov.errors import DlcovError
from tests.blame.support import (
    LOOP,
    entry,
    files_under,
    line_of,
    statement_lines,
    write_database,
)
from tests.tools import need


def test_the_links_and_generators_that_ninja_lists_are_not_run(here):
    (here / "a.c").write_text(LOOP)
    (here / "generate").write_text("#!/bin/sh\ntouch generated\n")
    (here / "generate").chmod(0o755)
    write_database(
        here,
        entry("gcc", "a.c"),
        {"file": "a.o", "command": ": && gcc a.o -o program && :"},
        {"file": "a.c", "command": ""},
        {"file": "table.txt", "command": "./generate table.txt table.h"},
    )
    trace = dlcov.trace_passes(here)
    assert [unit.ledger.unit for unit in trace.ledgers] == ["a.c"]
    assert trace.skipped == []
    assert not (here / "generated").exists()


@pytest.mark.parametrize(
    ("program", "options"),
    [
        ("clang-22", "-Xclang -dependency-file -Xclang a.d -Xclang -MT -Xclang a.o"),
        ("clang-22", "-Xclang -stats-file=a.json -Xclang -header-include-file -Xclang a.txt"),
        ("gcc", "-Xpreprocessor -MD -Xpreprocessor a.d"),
        ("gcc", "-Wa,--noexecstack,-adhln=a.lst -Xassembler --MD -Xassembler a.d"),
    ],
)
def test_an_option_that_is_handed_on_writes_no_file(here, program, options):
    (here / "a.c").write_text(LOOP)
    before = files_under(here)
    dlcov.trace_passes(command=[need(program), "-O2", "-g", "-c", "a.c", *options.split()])
    assert files_under(here) == before


def test_the_rest_of_a_list_of_options_is_kept():
    words = ["-Wp,-MD,a.d,-DX", "-Wa,-adhln=a.lst,--noexecstack", "-Xclang", "-O1", "-Wp,-MMD,a.d"]
    assert flags.parse(words).options == ["-Wp,-DX", "-Wa,--noexecstack", "-Xclang", "-O1"]


PROFILED = """\
int g;
__attribute__((noinline)) int f(int a) {
  if (a == 12345)
    g = a * 7 + g / a;
  return a + 1;
}
int main(void) {
  int s = 0;
  for (int i = 0; i < 1000; i++)
    s += f(i);
  return !s;
}
"""


@pytest.mark.parametrize("where", ["", "=counts"])
def test_gcc_is_traced_with_the_profile_that_the_build_used(here, where):
    (here / "a.c").write_text(PROFILED)
    (here / "out").mkdir()
    measuring = entry("gcc", "a.c", f"-fprofile-generate{where}", output="out/a.c.o")
    using = entry("gcc", "a.c", f"-fprofile-use{where}", "-Werror", output="out/a.c.o")
    link = [need("gcc"), "-fprofile-generate", "out/a.c.o"]
    for command in (measuring["arguments"], link, ["./a.out"], using["arguments"]):
        subprocess.run(command, check=True)
    write_database(here, using)
    trace = dlcov.trace_passes(here)
    assert trace.notes == []  # the build's object is what the traced compile made
    lines = {number for _, number in trace.ledgers[0].ledger.final_lines()}
    assert lines == statement_lines("out/a.c.o")


@pytest.mark.parametrize("option", ["-fsanitize=address", "--coverage", "-fprofile-generate"])
def test_instrumentation_and_functions_without_debug_info_are_not_suspect(here, option):
    (here / "a.c").write_text(
        "__attribute__((nodebug)) int pick(int a, int b) { if (a > b) a = b * 3; return a; }\n"
        "int get(int *p) { return *p; }\n"
    )
    trace = dlcov.trace_passes(command=[need("clang-22"), "-O2", "-g", option, "-c", "a.c"])
    assert [drop for drop in trace.drops() if drop.suspect] == []


SWITCH = """\
define i32 @f(i32 %x) {
  switch i32 %x, label %other [i32 1, label %one  i32 7, label %seven]
one:
  ret i32 1
seven:
  ret i32 3
other:
  ret i32 0
}
"""


def test_input_without_a_line_is_an_error(here):
    (here / "a.ll").write_text(SWITCH)
    with pytest.raises(DlcovError, match=r"the trace is empty.*no debug info"):
        dlcov.trace_passes(command=[need("opt-22"), "-O2", "a.ll"])


@pytest.mark.parametrize(
    "options", ["-passes=debugify,lower-switch", "-enable-debugify -passes=lower-switch"]
)
def test_debugify_gives_the_lines_and_a_lowered_switch_is_traced_to_its_own(here, options):
    (here / "a.ll").write_text(SWITCH)
    trace = dlcov.trace_passes(command=[need("opt-22"), *options.split(), "a.ll"])
    assert trace.counts().front_end == 4
    drops = {(drop.opcode, drop.line) for drop in trace.drops() if drop.suspect}
    assert drops == {("br", 1), ("icmp", 1)}


def test_a_function_that_rustc_leaves_to_its_callers_is_not_lost(here):
    (here / "a.rs").write_text("pub fn f(a: i32) -> i32 {\n    a ^ 5\n}\n")
    command = [need("rustc"), "-O", "-g", "--crate-type=lib", "a.rs"]
    subprocess.run([*command, "--emit=obj"], check=True)
    answer = dlcov.bisect("a.rs:2", command=command)
    if 2 in statement_lines("a.o"):  # before Rust 1.75
        assert answer.status == "present"
    else:
        assert answer.status == "never-emitted"
        assert any("left to the crates that call it" in note for note in answer.notes)


def test_a_breakpoint_never_moves_up_into_an_inlined_function(here):
    source = (
        "void ext(int);\n"
        "static void helper(void) {\n  ext(1);\n}\n"
        "// A comment.\n"
        "int f(int a) {\n  helper();\n  return a;\n}\n"
    )
    (here / "a.c").write_text(source)
    command = [need("clang-22"), "-O2", "-g", "-c", "a.c"]
    answer = dlcov.bisect(f"a.c:{line_of(source, 'comment')}", command=command)
    assert answer.lands_on == line_of(source, "  helper();")


def test_a_search_for_a_header_passes_over_assembly_in_silence(here):
    (here / "a.h").write_text(LOOP)
    (here / "a.c").write_text('#include "a.h"\n')
    (here / "b.S").write_text("nop\n")
    write_database(here, entry("gcc", "a.c"), entry("gcc", "b.S", output="b.o"))
    assert dlcov.bisect(f"a.h:{line_of(LOOP, 'ext(s)')}", here).notes == []


@pytest.mark.parametrize("program", ["clang-22", "gcc"])
@pytest.mark.parametrize("written", ["../parse.y", "parse.y"])
def test_a_line_is_found_by_the_name_that_a_directive_gives(here, program, written):
    (here / "parse.y").write_text("%{\n" + LOOP)
    build = here / "build"
    write_database(build, entry(program, "parse.c"), entry(program, "other.c"))
    (build / "parse.c").write_text(f'// Generated.\n#line 2 "{written}"\n{LOOP}')
    (build / "other.c").write_text("int other(void) { return 1; }\n")
    number = line_of(LOOP, "ext(s)")
    answer = dlcov.bisect(f"parse.y:{number + 1}", build)
    assert (answer.status, answer.source.strip()) == ("present", "ext(s);")
    (note,) = dlcov.bisect(f"parse.c:{number + 2}", build).notes
    assert f"{written}:{number + 1};" in note


@pytest.mark.parametrize(
    ("option", "message"),
    [("-gcodeview", "no DWARF line table"), ("--target=x86_64-windows-msvc", "is CodeView")],
)
def test_an_object_whose_lines_cannot_be_read_is_an_error(here, option, message):
    (here / "a.c").write_text(LOOP)
    with pytest.raises(DlcovError, match=message):
        dlcov.trace_passes(command=[need("clang-22"), "-O2", "-g", option, "-c", "a.c"])


def test_the_opening_line_of_an_inlined_function_is_explained(here):
    (here / "a.c").write_text(LOOP)
    command = [need("clang-22"), "-O2", "-g", "-c", "a.c"]
    opener = dlcov.bisect(f"a.c:{line_of(LOOP, 'int square')}", command=command)
    assert opener.status == "never-emitted"
    assert opener.reason.endswith("square was inlined or removed.")
    assert dlcov.bisect(f"a.c:{line_of(LOOP, 'Nothing')}", command=command).reason is None


def test_untracked_dlcc_objects_are_told_what_they_lack(here):
    (here / "a.c").write_text("int f(int a) { return a + 1; }\n")
    dlcc = Path(sys.executable).with_name("dlcc")
    command = [dlcc, "-O2", "-g", "--no-tracking", "-c", "a.c"]
    subprocess.run(command, check=True)
    with pytest.raises(DlcovError, match="without --no-tracking"):
        dlcov.trace_passes(here)


def test_a_universal_compile_is_traced_for_its_first_architecture(here):
    (here / "a.c").write_text(LOOP)
    command = [need("clang-22"), "--target=arm64-apple-macos12", "-O2", "-g", "-c", "a.c"]
    alone = dlcov.trace_passes(command=command)
    both = dlcov.trace_passes(command=[*command, "-arch", "arm64", "-arch", "x86_64"])
    assert both.counts() == alone.counts() and "only the first, arm64" in both.notes[0]


def test_clang_cl_is_refused_by_name(here):
    (here / "a.c").write_text(LOOP)
    with pytest.raises(DlcovError, match="MSVC's command line"):
        dlcov.trace_passes(command=[need("clang-22"), "--driver-mode=cl", "/c", "a.c"])
