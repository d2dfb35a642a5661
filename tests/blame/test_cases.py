"""Reported LLVM bugs, each with the drop that it causes."""

import json
import shutil
from pathlib import Path

import pytest

import dlcov
from tests.tools import need

CASES = sorted((Path(__file__).parent / "cases").iterdir())


def suspect_lines(directory, version, monkeypatch):
    case = json.loads((directory / "case.json").read_text())
    command = [word.format(v=case[version]) for word in case["command"]]
    if case[version] == "16" and shutil.which("llvm-config-16") is None:
        pytest.skip("LLVM 16 is optional")
    need(command[0])
    monkeypatch.chdir(directory)
    wanted = (case["pass"], case["function"], case["opcode"])
    drops = dlcov.trace_passes(command=command, cache=False).drops()
    found = [d for d in drops if d.suspect and (d.pass_name, d.function, d.opcode) == wanted]
    return case, [drop.line for drop in found]


@pytest.mark.parametrize("directory", CASES, ids=lambda path: path.name)
def test_the_bug_is_a_suspect_drop_with_its_line(directory, monkeypatch):
    case, lines = suspect_lines(directory, "old", monkeypatch)
    assert case["line"] in lines


@pytest.mark.parametrize("directory", CASES, ids=lambda path: path.name)
def test_the_fix_removes_the_drop(directory, monkeypatch):
    case, lines = suspect_lines(directory, "fixed", monkeypatch)
    assert len(lines) == case.get("remaining", 0)


def test_bisect_shows_the_replacement_that_lacks_the_line(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "cases/gvn-load-of-select")
    command = [need("opt-19"), "-passes=simplifycfg,early-cse,gvn,adce", "input.ll", "-S"]
    answer = dlcov.bisect("source.c:5", command=command, confirm=True)
    assert (answer.step.name, answer.fate, answer.lands_on) == ("GVNPass", "unexplained", 6)
    assert "load i64" in answer.before[0]
    assert "select i1" in answer.after[0] and answer.after[0].endswith("no location")
    assert answer.confirmation.restored


@pytest.mark.parametrize("version", ["19", "22"])
def test_opt_without_the_probe_loses_the_same_lines(version, monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "cases/inline-folded-branch")
    command = [need(f"opt-{version}"), "-passes=function(sroa),cgscc(inline)", "input.ll"]
    probed = dlcov.trace_passes(command=command).ledgers[0].ledger
    monkeypatch.setenv("DLCOV_NO_PROBE", "1")
    dumped = dlcov.trace_passes(command=command).ledgers[0].ledger
    assert probed.lost and dumped.final_lines() == probed.final_lines()
