import subprocess

import pytest

import dlcov
from tests.blame.support import TAILS, files_under, statement_lines
from tests.tools import need


def write_ir(here, version):
    (here / "a.c").write_text(TAILS)
    options = ["-O2", "-g", "-S", "-emit-llvm", "-mllvm", "-simplifycfg-sink-common=false"]
    options += ["-mllvm", "-opt-bisect-limit=20"]
    subprocess.run([need(f"clang-{version}"), *options, "a.c"], check=True, capture_output=True)


@pytest.mark.parametrize("version", [19, 22])
def test_llc_is_split_by_pass_and_agrees_with_its_object(here, version):
    write_ir(here, version)
    llc = [need(f"llc-{version}"), "-O2", "a.ll"]
    before = files_under(here)
    (unit,) = dlcov.trace_passes(command=[*llc, "-o", "a.s"]).ledgers
    assert files_under(here) == before
    subprocess.run([*llc, "-filetype=obj", "-o", "a.o"], check=True)
    assert {number for _, number in unit.ledger.final_lines()} == statement_lines("a.o")
    assert unit.ledger.residual == 0
    merged = next(lost for lost in unit.ledger.lost if lost.pass_name == "branch-folder")
    assert dlcov.bisect(f"a.c:{merged.line}", command=llc).step.name == "branch-folder"
    assert "the source that its debug info names" in dlcov.bisect("a.ll:3", command=llc).reason


def test_one_pass_on_machine_ir(here):
    write_ir(here, 22)
    llc = need("llc-22")
    subprocess.run([llc, "a.ll", "-stop-before=branch-folder", "-o", "a.mir"], check=True)
    (unit,) = dlcov.trace_passes(command=[llc, "-run-pass", "branch-folder", "a.mir"]).ledgers
    assert {(lost.file, lost.pass_name) for lost in unit.ledger.lost} == {("a.c", "branch-folder")}
