"""An edit excuses only what it can cause."""

import re

import pytest

from dlcov.gate.verdict import judge
from dlcov.model.finding import finding_id
from dlcov.model.snapshot import BareSource, Kind, Readiness, Remapped
from dlcov.model.unit import FileLines
from dlcov.settings import Settings
from tests.gate.builds import Build, Fn, failing, findings, rowless, text

SIX_LOST = [0, 1, *range(8, 20)]
GCC = "GNU C17 12.2.0 -g "


def test_a_loss_is_found_through_a_renaming_and_named_as_it_is_now():
    def build(name, lines):
        source = text("f", "g").replace("f_1();", "g();")
        return Build({"a.c": re.sub(r"\bg\b", name, source)}).program(Fn("f"), Fn(name, lines))

    assert findings(build("g", range(20)), build("h", range(20))) == []
    (finding,) = findings(build("g", range(20)), build("h", SIX_LOST))
    assert (finding.fails, finding.function) == (True, "h")


def test_a_line_that_was_broken_in_two_is_kept_if_either_part_is():
    old = Build({"a.c": text("f")}).program(Fn("f"))
    broken = {"a.c": text("f").replace("();", "\n();")}
    first_parts, second_parts = ([0, *range(start, 37, 2), 37] for start in (1, 2))
    for lines in (first_parts, second_parts):
        assert findings(old, Build(broken).program(Fn("f", lines))) == []
    (finding,) = findings(old, Build(broken).program(Fn("f", [0, *first_parts[7:]])))
    assert (finding.fails, finding.amount) == (True, 6)


def test_a_renamed_variable_has_not_vanished():
    def build(name, covered):
        source = text("f").replace("f_1();", f"int {name} = 0;").replace("f_5()", f"f_5({name})")
        return Build({"a.c": source}).program(Fn("f", variables={name: covered}))

    assert findings(build("i", 1000), build("index", 1000)) == []
    (finding,) = findings(build("i", 1000), build("index", 100))
    assert [(loss.name, loss.vanished, loss.line) for loss in finding.variables] == [
        ("index", False, 6)
    ]


def helpers(edit, flags, **lines):
    """`f` calls the static functions g and h, in its first and its last statement."""
    source = text("f", "g", "h").replace("f_1();", edit).replace("f_18();", "h();")
    build = Build({"a.c": source})
    statics = (Fn(name, lines.get(name, range(20)), local=True) for name in "gh")
    unit = build.unit("a.c", Fn("f", calls=["g", "h"]), *statics)
    return build.link("prog", unit, producers=[GCC + flags])


@pytest.mark.parametrize(
    ("flags", "loser", "fails"), [("-O1", "h", False), ("-O2", "g", False), ("-O2", "h", True)]
)
def test_under_another_level_an_edit_reaches_only_what_its_statement_names(flags, loser, fails):
    new = helpers("g(0);", flags, **{loser: SIX_LOST})
    assert bool(failing(helpers("g(1);", "-O1"), new)) is fails


def test_without_call_sites_the_text_says_which_helpers_an_edit_reaches():
    def build(edited, **lines):
        source = text("f", "g", "h", "k", edited=edited)
        source = source.replace("f_5();", "g();").replace("k_5();", "h();")
        statics = (Fn(name, lines.get(name, range(20)), calls=(), local=True) for name in "gh")
        return Build({"a.c": source}).program(Fn("f", calls=()), Fn("k", calls=()), *statics)

    assert failing(build([]), build(["f"], g=SIX_LOST)) == []
    assert len(failing(build([]), build(["f"], h=SIX_LOST))) == 1


@pytest.mark.parametrize(("edited", "is_most"), [("f", False), ("fg", True)])
def test_a_change_of_flags_that_edits_hide_is_not_evaluated(edited, is_most):
    def build(edited, flags):
        made = Build({"a.c": text("f", "g", "h", edited=edited)})
        functions = (Fn(name, SIX_LOST if name in edited else range(20)) for name in "fgh")
        return made.link("prog", made.unit("a.c", *functions), producers=[GCC + flags])

    verdict = judge(build("", "-O1").snapshot, build(edited, "-O2").snapshot, Settings())
    assert f"edits kept {20 * len(edited)} of 60 lines out" in verdict.causes[-1]
    assert not verdict.fails
    assert ("lost-lines" in verdict.not_evaluated, bool(verdict.warnings)) == (is_most, is_most)


def test_a_rust_function_is_matched_without_its_hash():
    def build(digit, described):
        made = Build({"lib.rs": text("f"), "main.rs": text("g")})
        name = f"_ZN5codec1f17h{digit * 16}E"
        crate = made.unit("lib.rs", Fn("f")) if described else rowless("f")
        crate.functions[0].name = name
        return made.link("prog", crate, made.unit("main.rs", Fn("g")))

    assert failing(build("1", True), build("2", False)) == [("no-debug-info", "lib.rs", [])]


def test_an_object_whose_file_and_functions_are_renamed_keeps_its_counterpart():
    def build(name, lines):
        source = text("f").replace("void f", f"void {name}")
        made = Build({f"{name}.c": source, "main.c": text("g")})
        made.link(f"{name}.o", made.unit(f"{name}.c", Fn(name, lines)), kind=Kind.OBJECT)
        return made.link("main.o", made.unit("main.c", Fn("g")), kind=Kind.OBJECT)

    assert [file for _, file, _ in failing(build("a", range(20)), build("b", SIX_LOST))] == ["b.c"]


def with_bare(*bare, sources=("b.c",)):
    made = Build({"a.c": text("f"), **{source: text("g") for source in sources}})
    facts = Readiness(bare_sources=[BareSource(path, 1, 1000) for path in bare])
    units = [made.unit("a.c", Fn("f")), *[rowless("g")] * len(bare)]
    return made.link("prog", *units, readiness=facts)


def test_a_source_without_rows_fails_only_when_it_is_new():
    assert failing(with_bare(), with_bare("b.c")) == [("no-debug-info", "b.c", [])]
    assert findings(with_bare(), with_bare("b.c"), exclude=("b.c",)) == []
    assert findings(with_bare("b.c"), with_bare("z.c", sources=["z.c"])) == []
    assert findings(with_bare().as_released(), with_bare("b.c")) == []


def test_a_stripped_copy_beside_the_program_only_warns():
    facts = Readiness(bare_sources=[BareSource("a.c", 1, 1000)])
    new = with_bare().link("prog.stripped", rowless("f"), readiness=facts)
    assert [(found.file, found.fails) for found in findings(with_bare(), new)] == [
        ("prog.stripped", False)
    ]


def test_bytes_that_a_released_run_did_not_count_are_no_finding():
    old = Build({"a.c": text("f")})
    unit = old.unit("a.c", Fn("f", range(10)))
    unit.functions += rowless("").functions
    unit.functions[-1].lines = [FileLines(0, list(range(11, 21)))]
    new = Build({"a.c": text("f")}).program(Fn("f", line_zero=500))
    assert len(failing(old.link("prog", unit), new)) == 1
    verdict = judge(old.as_released().snapshot, new.snapshot, Settings())
    assert verdict.findings == []
    assert set(verdict.not_evaluated) == {"no-unwind", "no-build-id", "no-inline-info"}


def test_a_released_run_is_matched_by_its_line_hashes():
    old = Build({"a.c": text("f", "g")}).program(Fn("f"), Fn("g")).as_released()
    moved = {"b.c": "// note\n" + text("g", "f", edited=["f"])}
    new = Build(moved).program(Fn("f", SIX_LOST), Fn("g", SIX_LOST))
    assert failing(old, new) == [("lost-lines", "b.c", [4, 5, 6, 7, 8, 9])]


@pytest.mark.parametrize("prefix", ["/usr/src/app/", "../"])
def test_an_ignored_id_of_a_prefix_mapped_source_keeps_its_meaning(prefix):
    def build(lines):
        made = Build({"src/a.c": text("f")})
        facts = Readiness(remapped=Remapped(1, f"{prefix}src/a.c", "src/a.c"))
        return made.link("prog", made.unit("src/a.c", Fn("f", lines)), readiness=facts)

    for name, passes in (("a.c", True), ("b.c", False)):
        ignore = {finding_id("lost-lines", f"{prefix}src/{name}"): "generated"}
        assert (failing(build(range(20)), build(SIX_LOST), ignore=ignore) == []) is passes
