"""Every rule but `lost-lines`."""

import pytest

from dlcov.errors import UsageError
from dlcov.gate.verdict import judge
from dlcov.model.counts import AnnotatedBytes, Reason, Totals
from dlcov.model.ledger import Drop, Fate, Ledger, LostLine
from dlcov.model.snapshot import Defect, Kind, LineCoverage
from dlcov.settings import Floors, Settings
from tests.gate.builds import Build, Fn, failing, findings, rowless, text

TWO = {"a.c": text("f"), "b.c": text("g")}
ONE = {"a.c": text("f", "g")}
EDITED = {"a.c": text("f", "g", edited=["g"])}


def both_units(sources=TWO):
    build = Build(sources)
    return build.link("prog", build.unit("a.c", Fn("f")), build.unit("b.c", Fn("g")))


def test_a_unit_that_lost_its_rows_is_one_finding():
    new = Build(TWO)
    new.link("prog", new.unit("a.c", Fn("f")), rowless("g"))
    assert [
        (finding.rule, finding.file, finding.fails) for finding in findings(both_units(), new)
    ] == [("no-debug-info", "b.c", True)]


def test_an_edit_does_not_excuse_lost_debug_info():
    new = Build({**TWO, "b.c": text("g", edited=["g"])})
    new.link("prog", new.unit("a.c", Fn("f")), rowless("g"))
    assert failing(both_units(), new) == [("no-debug-info", "b.c", [])]


def test_a_stripped_program_is_not_also_missing_code():
    assert failing(both_units(), Build(TWO).link("prog")) == [("no-debug-info", "prog", [])]


def test_a_namesake_that_never_had_rows_is_no_finding():
    old, new = Build(ONE), Build({"a.c": text("f")})
    old.link("prog", old.unit("a.c", Fn("f"), Fn("g")), rowless("g"))
    new.link("prog", new.unit("a.c", Fn("f")), rowless("g", "__other"))
    assert findings(old, new) == []


def test_a_new_object_without_rows_warns_unless_the_rule_is_set_to_fail():
    new = both_units().link("blob.o", rowless("h"), kind=Kind.OBJECT)
    assert [(finding.file, finding.fails) for finding in findings(both_units(), new)] == [
        ("blob.o", False)
    ]
    assert len(failing(both_units(), new, rules={"no-debug-info": "fail"})) == 1


def only_a(sources):
    build = Build(sources)
    return build.link("a.o", build.unit("a.c", Fn("f")), kind=Kind.OBJECT)


def test_an_unbuilt_unit_is_missing_and_a_deleted_or_edited_one_is_not():
    assert failing(both_units(), only_a(TWO)) == [("missing-code", "b.c", [])]
    assert failing(both_units(), only_a({"a.c": text("f")})) == []
    assert failing(both_units(), only_a({**TWO, "b.c": "#if 0\n#endif\n"})) == []


def test_a_program_that_is_gone_warns_though_its_objects_remain():
    new = only_a(TWO)
    new.link("b.o", new.unit("b.c", Fn("g")), kind=Kind.OBJECT)
    assert [
        (finding.rule, finding.file, finding.fails) for finding in findings(both_units(), new)
    ] == [("missing-code", "prog", False)]


def test_a_unit_that_an_edited_program_no_longer_links_is_not_missing():
    assert failing(both_units(), Build(TWO).program(Fn("f"))) == [("missing-code", "b.c", [])]
    calling = both_units({**TWO, "a.c": text("f").replace("f_1();", "g();")})
    assert findings(calling, Build(TWO).program(Fn("f"))) == []
    unrelated = Build({**TWO, "a.c": text("f", edited=["f"])}).program(Fn("f"))
    assert failing(both_units(), unrelated) == [("missing-code", "b.c", [])]


def test_a_new_version_that_is_stripped_fails():
    old, new = only_a(TWO), only_a(TWO)
    old.link("libb.so.1.0", old.unit("b.c", Fn("g")), kind=Kind.SHARED_LIBRARY)
    new.link("libb.so.1.1", kind=Kind.SHARED_LIBRARY)
    assert failing(old, new) == [("no-debug-info", "libb.so.1.1", [])]


def test_a_unit_without_any_variable_fails_whatever_was_edited():
    new = Build({"a.c": text("f", "g", edited=["f", "g"])}).program(Fn("f"), Fn("g"))
    assert failing(with_variables(ONE, i=1000), new) == [("variables", "a.c", [])]


def test_a_little_missing_code_warns():
    names = [f"f{number}" for number in range(30)]
    sources = {"a.c": text(*names), "b.c": text("g")}
    old = Build(sources)
    old.link("prog", old.unit("a.c", *map(Fn, names)), old.unit("b.c", Fn("g")))
    (finding,) = findings(old, Build(sources).program(*map(Fn, names)))
    assert (finding.rule, finding.fails) == ("missing-code", False)


def test_an_artifact_that_is_now_excluded_is_not_missing():
    old = only_a(TWO)
    old.link("tests/b.o", old.unit("b.c", Fn("g")), kind=Kind.OBJECT)
    assert failing(old, only_a(TWO)) == [("missing-code", "b.c", [])]
    assert findings(old, only_a(TWO), exclude=("tests",)) == []


@pytest.mark.parametrize(
    ("sources", "line_zero", "fails"), [(ONE, 256, False), (ONE, 257, True), (EDITED, 900, False)]
)
def test_line_zero(sources, line_zero, fails):
    old = Build(ONE).program(Fn("f"), Fn("g"))
    new = Build(sources).program(Fn("f"), Fn("g", line_zero=line_zero))
    assert failing(old, new) == ([("line-zero", "a.c", [])] if fails else [])


def test_line_zero_is_a_share_of_the_units_that_did_not_change_too():
    names = [f"f{number}" for number in range(60)]
    sources = {"a.c": text(*names[:10]), "b.c": text(*names[10:])}

    def build(line_zero):
        made = Build(sources)
        first = made.unit("a.c", Fn("f0", line_zero=line_zero), *map(Fn, names[1:10]))
        return made.link("prog", first, made.unit("b.c", *map(Fn, names[10:])))

    assert failing(build(0), build(599)) == []
    assert failing(build(0), build(601)) == [("line-zero", "a.c", [])]


def with_variables(sources, **variables):
    return Build(sources).program(Fn("f", variables={"kept": 800}), Fn("g", variables=variables))


def test_variables_that_got_worse_or_vanished_are_named():
    old, new = with_variables(ONE, i=1000, n=300, same=500), with_variables(ONE, i=400, same=500)
    (finding,) = findings(old, new)
    assert (finding.rule, finding.fails, finding.function) == ("variables", True, "g")
    assert [(loss.name, loss.vanished) for loss in finding.variables] == [("i", False), ("n", True)]
    assert "65.0% to 42.5%" in finding.message


def test_variables_of_an_edited_function_do_not_count():
    assert findings(with_variables(ONE, i=1000), with_variables(EDITED)) == []


def test_a_rule_without_its_data_is_reported_as_not_evaluated():
    old = with_variables(ONE, i=1000)
    old.snapshot.summary.has_variables = False
    new = with_variables(ONE).ledger(Ledger("a.c", "cc", False))
    verdict = judge(old.snapshot, new.snapshot, Settings())
    assert verdict.findings == []
    assert set(verdict.not_evaluated) == {"variables", "pass-regression"}


def test_only_a_new_defect_is_malformed():
    def build(*kinds):
        made = Build(ONE)
        defects = [Defect(kind, "a.c", 1) for kind in kinds]
        return made.link("prog", made.unit("a.c", Fn("f")), defects=defects)

    assert findings(build("bad-file-index"), build("bad-file-index")) == []
    (finding,) = findings(build("bad-file-index"), build("bad-file-index", "missing-end-sequence"))
    assert finding.fails
    assert "missing-end-sequence" in finding.message


def traced(sources, lost_by=None, drops=()):
    """A build whose ledger says that this pass took lines 23 to 28."""
    lost = [LostLine("a.c", line, "g", lost_by, Fate.DROPPED) for line in range(23, 29)]
    lines = [0, 1, *range(8, 20)] if lost_by else range(20)
    ledger = Ledger("a.c", "cc", True, lost=lost if lost_by else [], drops=list(drops))
    return Build(sources).program(Fn("f"), Fn("g", lines)).ledger(ledger)


def test_a_pass_that_newly_loses_lines_is_named_on_both_findings():
    found = findings(traced(ONE), traced(ONE, "licm"))
    assert [(finding.rule, finding.pass_name, finding.fails) for finding in found] == [
        ("pass-regression", "licm", True),
        ("lost-lines", "licm", True),
    ]
    assert {loss.fate for loss in found[1].losses} == {Fate.DROPPED}


def test_a_lost_line_that_only_changes_pass_is_no_finding():
    assert findings(traced(ONE, "licm"), traced(ONE, "gvn")) == []


def test_a_new_suspect_drop_fails_unless_its_function_was_edited():
    drop = Drop("gvn", "g", "select", "a.c", 25, True)
    assert failing(traced(ONE), traced(ONE, drops=[drop])) == [("pass-regression", "a.c", [25])]
    assert failing(traced(ONE), traced(EDITED, drops=[drop])) == []
    assert findings(traced(ONE, drops=[drop]), traced(ONE, drops=[drop])) == []


def test_unexplained_code_fails_without_a_baseline():
    build = Build(ONE)
    unit = build.unit("a.c", Fn("g"))
    annotated = [AnnotatedBytes(Reason.UNEXPLAINED, "mine", 4)]
    unit.functions[0].annotated = build.snapshot.summary.annotated = annotated
    drop = Drop("mine", "g", "shl", "a.c", 25, True, "mine.py:12")
    build.link("prog", unit).ledger(Ledger("a.c", "dlcc", True, drops=[drop]))
    (finding,) = judge(None, build.snapshot, Settings()).findings
    assert (finding.rule, finding.fails) == ("unexplained", True)
    assert (finding.pass_name, finding.function, finding.lines) == ("mine", "g", [25])
    assert "mine.py:12" in finding.message


@pytest.mark.parametrize(
    ("floors", "fails"),
    [
        (Floors(located=90), True),  # 89.999% must not round up
        (Floors(located=89.99), False),
        (Floors(variables=1), True),  # 0 of 0 is not 100%
        (Floors(line_coverage=75), False),
        (Floors(line_coverage=75.1), True),
        (Floors(lines=31), True),
    ],
)
def test_floors(floors, fails):
    snapshot = Build(ONE).snapshot
    snapshot.summary.totals = Totals(code_bytes=100_000, located_bytes=89_999, lines=30)
    snapshot.summary.line_coverage = LineCoverage("O0", 40, 30)
    assert judge(None, snapshot, Settings(fail_under=floors)).fails is fails


def test_a_floor_for_a_figure_that_was_not_measured_is_refused():
    with pytest.raises(UsageError, match="--reference"):
        judge(None, Build(ONE).snapshot, Settings(fail_under=Floors(line_coverage=50)))


def test_a_change_of_compiler_or_flags_is_named():
    def build(producer):
        made = Build(ONE)
        return made.link("prog", made.unit("a.c", Fn("f")), producers=[producer]).snapshot

    old, new = build("GNU C17 12.2.0 -g -O0 -fPIE"), build("GNU C17 14.1.0 -g -O2 -fPIE")
    assert judge(old, new, Settings()).causes == [
        "The compiler changed: GCC 12.2.0 -> GCC 14.1.0",
        "The flags changed: -O0 -> -O2",
    ]
