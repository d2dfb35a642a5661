"""The table of rules is all that a new rule has to join."""

import copy
import json
import pickle
from pathlib import Path

import msgspec
from typer.testing import CliRunner

import dlcov
from dlcov.cli.main import app
from dlcov.gate.outcome import conclude, new_run
from dlcov.gate.rule import Rule, Threshold
from dlcov.gate.rules import RULES, THRESHOLDS
from dlcov.model.finding import Finding, finding_id
from dlcov.source.git import Checkout
from tests.gate.builds import Build, Fn, text

DOCS = Path(__file__).parents[2] / "docs"


def test_a_rule_in_the_table_is_configured_run_and_described(monkeypatch):
    most = Threshold("too-long-lines", 100)

    def too_long(snapshot, settings):
        if snapshot.totals.lines > most.of(settings):
            yield Finding(id=finding_id("too-long"), rule="too-long", fails=True, message="long")

    rule = Rule(name="too-long", description="It is long", thresholds=(most,), check_build=too_long)
    monkeypatch.setitem(RULES, rule.name, rule)
    monkeypatch.setitem(THRESHOLDS, most.name, most)
    settings = dlcov.load_settings(thresholds={"too-long-lines": "10"}, rules={"too-long": "fail"})
    snapshot = Build({"a.c": text("f")}).program(Fn("f")).snapshot
    result = dlcov.Result(new_run(snapshot, "default", "build", Checkout()), "this build")
    conclude(result, settings, [])

    assert not result.passed
    (run,) = json.loads(dlcov.render(result, "sarif", settings))["runs"]
    described = run["tool"]["driver"]["rules"][run["results"][0]["ruleIndex"]]
    assert (described["id"], described["shortDescription"]) == ("too-long", {"text": "It is long"})
    printed = CliRunner().invoke(app, ["check", "--help"]).output
    assert "It is long" in printed
    assert "too-long-lines=100" in printed


def test_the_docs_list_every_rule_and_threshold():
    assert [name for name in RULES if f"| `{name}` |" not in (DOCS / "gate.md").read_text()] == []
    listed = (DOCS / "settings.md").read_text()
    assert [name for name in THRESHOLDS if f"`{name}`" not in listed] == []


def test_names_and_thresholds_keep_their_released_attributes():
    finding = Finding(id="x", rule="lost-lines", fails=True, message="")
    stored = msgspec.json.decode(msgspec.json.encode(finding), type=Finding)
    for restored in (stored, pickle.loads(pickle.dumps(finding)), copy.deepcopy(finding)):
        assert (restored.rule.value, restored.rule.name) == ("lost-lines", "LOST_LINES")
    assert dlcov.Settings().thresholds.line_zero_bytes == 256
    settings = dlcov.load_settings(thresholds={"lost-lines": 7}, rules={"variables": "off"})
    assert pickle.loads(pickle.dumps(settings)).thresholds.lost_lines == 7
    assert [rule.value for rule in settings.rules] == ["variables"]
