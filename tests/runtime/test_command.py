"""`dlcov trace`, and its JSON in `check`, `show`, `history` and exports."""

import json
import shlex

import pytest

from tests.runtime.test_verdicts import HOISTED, VECTORIZED, both


def record(workspace, *arguments, reference=("--reference", "plain"), check=()):
    traced = workspace.cli("trace", *reference, "--format=json", "--", "./prog", *arguments)
    (workspace.root / "trace.json").write_text(traced.stdout)
    done = workspace.cli("check", "prog", "--trace", "trace.json", "--format=json", *check)
    return json.loads(done.stdout)


def line_of(workspace, word):
    ((_, line),) = workspace.marked(word)
    return line


def test_the_json_contract_and_a_command_for_each_problem(here):
    both(here, VECTORIZED, compiler="clang-22")
    done = here.cli("trace", "--reference", "plain", "--format", "json", "--", "./prog")
    trace = json.loads(done.stdout)
    assert (done.returncode, trace["schema"], trace["exit_code"]) == (0, 1, 0)
    assert [program["path"] for program in trace["programs"]] == ["prog"]
    assert list(trace["totals"]) == ["ran", "stops", "no_row", "never_stops", "false_stops"]
    line = line_of(here, "vector")
    command = ["dlcov", "bisect", f"a.c:{line}", "-p", "."]
    expected = {"file": "a.c", "line": line, "ran": True, "stops": False, "verdict": "never-stops"}
    assert {**expected, "next_command": command} in trace["lines"]

    text = here.cli("trace", "--reference", "plain", "./prog").stdout
    assert f"of the {trace['totals']['ran']} lines that ran" in text.splitlines()[0]
    assert shlex.join(command) in text
    assert "  a.c: " in here.cli("trace", "./prog", "--not-ours").stdout


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--", "./missing"], 2, "no such program"),
        (["--", "prog"], 2, "write ./prog"),
        (["--reference", ".", "--", "./prog"], 2, "is a directory"),
        (["--reference-command", "'open", "--", "./prog"], 2, "no closing quotation"),
        (["--repeat", "0", "--", "./prog"], 2, "at least 1"),
        (["--", "true"], 3, "Build with -g"),
    ],
)
def test_what_cannot_be_traced_is_explained(here, arguments, code, message):
    here.build("a.c", "int main(void) {}")
    done = here.cli("trace", *arguments)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr


def test_a_stored_trace_reaches_the_gate_show_history_and_exports(here):
    both(here, VECTORIZED, compiler="clang-22")
    first = record(here, "long")

    # The same function, two lines further down, now runs only its scalar loop.
    both(here, "\n// Scales.\n" + VECTORIZED, compiler="clang-22")
    second, line = record(here), line_of(here, "vector")
    (finding,) = second["findings"]
    assert (second["status"], finding["rule"], finding["fails"]) == ("passed", "lost-stops", False)
    assert line in finding["lines"]

    runs = json.loads(here.cli("history", "--format=json").stdout)["runs"]
    stopping = {run["run"]: run["stopping_lines"] for run in runs}
    assert stopping == {1: first["stops"]["totals"]["stops"], 2: second["stops"]["totals"]["stops"]}
    assert stopping[1] - stopping[2] == len(finding["lines"])

    assert here.cli("export", "-o", "run.json").returncode == 0
    assert here.cli("import", "run.json", "--db", "other.db").returncode == 0
    shown = json.loads(here.cli("show", "a.c", "--format=json", "--db", "other.db").stdout)
    verdicts = {entry["line"]: (entry["status"], entry["verdict"]) for entry in shown["lines"]}
    assert verdicts[line] == ("breakable", "never-stops")
    assert verdicts[line_of(here, "gone")] == ("lost", "no-row")
    assert "// vector  <- never stops" in here.cli("show", "a.c", "--lost").stdout

    untraced = json.loads(here.cli("check", "prog", "--format=json").stdout)
    assert "no trace" in untraced["not_evaluated"]["lost-stops"]


def test_lines_of_an_edited_function_are_no_lost_stops(here):
    both(here, VECTORIZED, compiler="clang-22")
    record(here, "long")
    both(here, VECTORIZED.replace("value * k", "value * k + 1"), compiler="clang-22")
    rules = [finding["rule"] for finding in record(here)["findings"]]
    assert "lost-stops" not in rules


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_trace_of_another_build_is_refused(here, build_id):
    both(here, HOISTED, f"-Wl,--build-id={build_id}")
    assert record(here)["status"] == "no-baseline"
    both(here, "\n" + HOISTED, f"-Wl,--build-id={build_id}")
    done = here.cli("check", "prog", "--trace", "trace.json")
    assert done.returncode == 2
    assert "of another build" in done.stderr
    (here.root / "trace.json").write_text('{"schema": 1}')
    assert "is not a trace" in here.cli("check", "prog", "--trace", "trace.json").stderr


def test_a_trace_that_contradicts_itself_is_refused(here):
    both(here, HOISTED)
    assert record(here)["status"] == "no-baseline"
    path = here.root / "trace.json"
    trace = json.loads(path.read_text())
    lines, totals = trace["lines"], trace["totals"]
    line = next(line for line in lines if line["verdict"] == "stops")
    others = [other for other in lines if other is not line]
    place = f"a.c:{line['line']}"
    for edit, message in [
        ({"lines": [*others, {**line, "verdict": None}]}, f"{place} cannot have the verdict null"),
        ({"lines": [*others, {**line, "stops": False}]}, "ran is true and stops is false"),
        ({"lines": [*lines, line]}, f"{place} is listed twice"),
        ({"unstable": [line]}, f"{place} is listed twice"),
        ({"lines": others}, f"ran is {totals['ran']}, but its lines give {totals['ran'] - 1}"),
        ({"totals": {**totals, "ran": None}}, "has a verdict, but totals.ran is null"),
        ({"totals": {**totals, "never_stops": 99}}, "totals.never_stops is 99"),
        ({"variables": {"in_scope": 1, "located": 2}}, "more variables are located"),
    ]:
        path.write_text(json.dumps(trace | edit))
        done = here.cli("check", "prog", "--trace", "trace.json")
        assert done.returncode == 2
        assert message in done.stderr
