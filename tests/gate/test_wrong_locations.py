"""`pass-regression` and wrong locations."""

from dlcov.model.ledger import Fate, Ledger, LostLine, WrongLocation
from tests.gate.builds import Build, Fn, failing, findings, text

SOURCES = {"a.c": text("f", "g")}
EDITED = {"a.c": text("f", "g", edited=["g"])}


def traced(wrong, lost=(), sources=SOURCES):
    """A build in which these lines of g, which starts at 21, are misplaced, and those are lost."""
    ledger = Ledger("a.c", "cc", False)
    ledger.lost = [LostLine("a.c", line, "g", "gvn", Fate.DROPPED) for line in lost]
    if wrong is not None:
        ledger.wrong = [WrongLocation("gvn", "g", "load", "a.c", line) for line in wrong]
    kept = [offset for offset in range(20) if 21 + offset not in lost]
    return Build(sources).program(Fn("f"), Fn("g", kept)).ledger(ledger)


def test_a_new_wrong_location_fails_unless_its_function_was_edited():
    (finding,) = findings(traced([23]), traced([23, 25]))
    assert (finding.rule, finding.fails, finding.lines) == ("pass-regression", True, [25])
    assert finding.message.startswith("gvn has 1 new wrong location")
    assert failing(traced([23]), traced([23, 25], sources=EDITED)) == []


def test_none_is_new_if_the_baseline_did_not_look():
    assert findings(traced(None), traced([23])) == []


def test_a_line_that_goes_with_its_wrong_location_is_no_loss():
    lines = range(23, 30)
    assert findings(traced(lines), traced([], lost=lines)) == []
    assert {finding.rule for finding in findings(traced([]), traced([], lost=lines))} == {
        "pass-regression",
        "lost-lines",
    }
