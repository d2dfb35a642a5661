import subprocess

import pytest

import dlcov
from dlcov.model.ledger import Fate
from tests.blame.support import (
    LOOP,
    TAILS,
    compiler,
    each_c_compiler,
    line_of,
    statement_lines,
)
from tests.tools import need


def ledger_of(here, source, name, *flags, machine=False):
    (here / "a.c").write_text(source)
    command = [*compiler(name), "-O2", "-g", *flags, "-c", "a.c"]
    (unit,) = dlcov.trace_passes(command=command, machine=machine).ledgers
    return unit.ledger


def blamed(ledger):
    return {lost.line: (lost.pass_name, lost.fate) for lost in ledger.lost}


@each_c_compiler
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_ledger_adds_up_to_the_object(here, name, level):
    ledger = ledger_of(here, LOOP, name, level)
    plain = [*compiler(name), level, "-g", "-c", "a.c", "-o", "plain.o"]
    subprocess.run(plain, check=True)
    assert {line for file, line in ledger.final_lines()} == statement_lines("plain.o")
    assert ledger.residual == 0
    assert {lost.pass_name for lost in ledger.lost} <= {step.name for step in ledger.passes}


@pytest.mark.parametrize("name", ["clang-19", "clang-22", "zig"])
def test_llvm_passes_have_the_same_names_everywhere(here, name):
    lost = blamed(ledger_of(here, LOOP, name))
    assert lost[line_of(LOOP, "unused")] == ("EarlyCSEPass", Fate.DELETED)
    assert lost[line_of(LOOP, "int invariant")] == ("LICMPass", Fate.DROPPED)
    assert lost[line_of(LOOP, "return product")] == ("InlinerPass", Fate.DELETED)


def test_a_hoist_is_a_drop_but_not_suspect(here):
    drops = ledger_of(here, LOOP, "clang-22").drops
    hoists = [drop for drop in drops if drop.pass_name == "LICMPass"]
    assert line_of(LOOP, "int invariant") in {drop.line for drop in hoists}
    assert not any(drop.suspect for drop in drops)


def test_a_line_that_only_jumped_is_trivial(here):
    trivial = {lost.line for lost in ledger_of(here, LOOP, "clang-22").lost if lost.trivial}
    assert line_of(LOOP, "continue") in trivial
    assert line_of(LOOP, "unused") not in trivial


@pytest.mark.parametrize("name", ["clang-19", "clang-22"])
def test_text_dumps_agree_with_the_probe(here, name, monkeypatch):
    probed = ledger_of(here, LOOP, name)
    monkeypatch.setenv("DLCOV_NO_PROBE", "1")
    dumped = ledger_of(here, LOOP, name)
    assert blamed(dumped) == blamed(probed)
    assert probed.drops and not dumped.drops  # text shows only those that cost a line


def test_without_headers_a_note_names_the_package(here, monkeypatch):
    wrapper = here / "cc"
    wrapper.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo "clang version 22.1.0" && exit\n'
        f'exec {need("clang-22")} "$@"\n'
    )
    wrapper.chmod(0o755)
    (here / "a.c").write_text(LOOP)
    trace = dlcov.trace_passes(command=["./cc", "-O2", "-g", "-c", "a.c"])
    assert "llvm-22-dev" in trace.notes[0]
    assert trace.counts().lost > 0


@pytest.mark.parametrize(("name", "culprit"), [("clang-22", "branch-folder"), ("gcc", "rtl-")])
def test_code_generation_is_one_row_until_it_is_split(here, name, culprit):
    flags = ["-mllvm", "-sink-common-insts=false"] if name != "gcc" else ["-fno-tree-tail-merge"]
    whole = blamed(ledger_of(here, TAILS, name, "-Os", *flags))
    split = ledger_of(here, TAILS, name, "-Os", *flags, machine=True)
    late = [line for line, (step, _) in whole.items() if step == "code generation"]
    assert late and whole.keys() == blamed(split).keys()
    assert any(blamed(split)[line][0].startswith(culprit) for line in late)
    assert Fate.MERGED in {blamed(split)[line][1] for line in late}
    assert split.residual == 0


def test_gcc_names_the_pass_that_removed_dead_code(here):
    source = "void ext(int);\nvoid f(int a) {\n  int b = 0;\n  if (b)\n    ext(a);\n}\n"
    assert blamed(ledger_of(here, source, "gcc"))[5] == ("ccp1", Fate.DELETED)


def test_gcc_blames_folding_for_a_function_with_a_twin(here):
    twin = "static __attribute__((noinline)) int {}(int a) {{\n  return ext(a) * 7;\n}}\n"
    source = "int ext(int);\n" + twin.format("f") + twin.format("g")
    source += "int h(int a) { return f(a) + g(a + 1); }\n"
    assert ("ipa-icf", Fate.MERGED) in blamed(ledger_of(here, source, "gcc")).values()


@pytest.mark.parametrize("name", ["clang-22", "gcc"])
@pytest.mark.parametrize("mapping", [".", "/elsewhere"])
def test_mapped_prefixes_name_the_same_files_as_the_object(here, name, mapping):
    ledger = ledger_of(here, LOOP, name, f"-ffile-prefix-map={here}={mapping}")
    assert list(ledger.front_end) == [ledger.unit] == ["a.c"]
    assert ledger.residual == 0


@pytest.mark.parametrize("name", ["clang++-22", "g++"])
def test_cpp_with_exceptions_and_templates_reconciles(here, name):
    (here / "a.cc").write_text(
        "struct Guard { ~Guard(); };\n"
        "template <class T> T twice(T a) {\n  return a + a;\n}\n"
        "int may_throw(int);\n"
        "int f(int a) {\n  Guard guard;\n  try {\n    return may_throw(twice(a));\n"
        "  } catch (int code) {\n    return twice(code);\n  }\n}\n"
    )
    counts = dlcov.trace_passes(command=[need(name), "-O2", "-g", "-c", "a.cc"]).counts()
    assert counts.front_end - counts.lost + counts.added == counts.final > 0
    assert counts.residual == 0


@pytest.mark.parametrize("name", ["clang-22", "gcc", "zig"])
def test_a_file_name_with_punctuation_and_a_stray_byte(here, name):
    odd = "a b;[x]:\udce9.c"
    (here / odd).write_text(LOOP, newline="\r\n")
    command = [*compiler(name), "-O2", "-g", "-c", odd]
    (unit,) = dlcov.trace_passes(command=command, machine=True).ledgers
    assert list(unit.ledger.front_end) == ["a b;[x]:\\xe9.c"]
    assert unit.ledger.residual == 0
