"""Reported LLVM bugs, each with the drop, wrong location or lost variable that it causes."""

import json
from pathlib import Path

import pytest

import dlcov
from tests.tools import need


def cases(version):
    """The directories of the cases that have an "old" or a "fixed" version of LLVM."""
    for path in sorted(Path(__file__).parent.glob("cases/*/case.json")):
        if number := json.loads(path.read_text())[version]:
            marks = [pytest.mark.llvm16] if number == "16" else []
            yield pytest.param(path.parent, id=path.parent.name, marks=marks)


def fault_lines(directory, version, monkeypatch):
    case = json.loads((directory / "case.json").read_text())
    command = [word.format(v=case[version]) for word in case["command"]]
    need(command[0])
    monkeypatch.chdir(directory)
    trace = dlcov.trace_passes(command=command, cache=False)
    if case.get("kind") == "variable":
        faults = [lost for lost in trace.variables() if lost.variable == case["variable"]]
        place = f"{command[-1]}:{case['line']}"
        answer = dlcov.bisect_variable(place, case["variable"], command=command)
        assert (answer.step is not None and answer.step.name == case["pass"]) == bool(faults)
    else:
        suspects = [drop for drop in trace.drops() if drop.suspect]
        faults = trace.wrong() if case.get("kind") == "wrong" else suspects
        faults = [fault for fault in faults if fault.opcode == case["opcode"]]
    wanted = (case["pass"], case["function"])
    return case, [fault.line for fault in faults if (fault.pass_name, fault.function) == wanted]


@pytest.mark.parametrize("directory", list(cases("old")))
def test_the_bug_is_found_with_its_pass_and_line(directory, monkeypatch):
    case, lines = fault_lines(directory, "old", monkeypatch)
    assert case["line"] in lines


@pytest.mark.parametrize("directory", list(cases("fixed")))
def test_the_fix_removes_it(directory, monkeypatch):
    case, lines = fault_lines(directory, "fixed", monkeypatch)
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
