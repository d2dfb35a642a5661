import pytest

from dlcov.gate.verdict import judge
from dlcov.model.run import Acceptance
from dlcov.model.snapshot import Kind
from dlcov.settings import Settings, Thresholds
from tests.gate.builds import Build, Fn, failing, findings, text

SIX_LOST = [0, 1, *range(8, 20)]  # offsets 2 to 7 are gone
F_AND_G = {"a.c": text("f", "g")}


def before():
    return Build(F_AND_G).program(Fn("f"), Fn("g"))


def after(sources=F_AND_G):
    return Build(sources).program(Fn("f"), Fn("g", SIX_LOST))


def test_a_finding_names_the_lines_and_where_a_breakpoint_lands():
    (finding,) = findings(before(), after())
    assert (finding.fails, finding.file, finding.function) == (True, "a.c", "g")
    assert finding.lines == [23, 24, 25, 26, 27, 28]
    assert {loss.lands_on for loss in finding.losses} == {29}


@pytest.mark.parametrize(("lost", "fails"), [(4, False), (5, True)])
def test_five_lines_fail(lost, fails):
    new = Build(F_AND_G).program(Fn("f"), Fn("g", [0, *range(1 + lost, 20)]))
    assert [finding.fails for finding in findings(before(), new)] == [fails]


def test_strict_fails_on_one_line():
    new = Build(F_AND_G).program(Fn("f"), Fn("g", [0, *range(2, 20)]))
    assert failing(before(), new, strict=True) == [("lost-lines", "a.c", [22])]


def test_gained_lines_count_against_lost_ones():
    old = Build(F_AND_G).program(Fn("f", [0, *range(3, 20)]), Fn("g"))
    assert failing(old, after()) == []


def test_a_loss_must_be_a_share_of_the_file_or_of_the_artifact():
    names = [f"f{number}" for number in range(200)]
    sources = {"a.c": text(*names)}
    old = Build(sources).program(*map(Fn, names))

    def losing(count):
        return Build(sources).program(
            *(Fn(name, range(20 - (at < count))) for at, name in enumerate(names))
        )

    assert failing(old, losing(10)) == []
    assert len(failing(old, losing(11))) == 1


def test_small_losses_in_many_files_add_up():
    sources = {f"{name}.c": text(name) for name in "abc"}

    def build(lines):
        made = Build(sources)
        return made.link("prog", *(made.unit(f"{name}.c", Fn(name, lines)) for name in "abc"))

    assert len(failing(build(range(20)), build([0, *range(3, 20)]))) == 3


@pytest.mark.parametrize(
    ("sources", "file", "first"),
    [
        ({"a.c": "// note\n" * 50 + text("f", "g")}, "a.c", 73),
        ({"a.c": text("f", "g").replace("\n", "\r\n")}, "a.c", 23),
        ({"a.c": text("g", "f")}, "a.c", 3),
        ({"b.c": text("f", "g")}, "b.c", 23),
        ({"b.c": text("f", "g", edited=["f"])}, "b.c", 23),
        ({"a.c": text("f"), "b.h": text("g")}, "b.h", 3),
    ],
    ids=["comments", "crlf", "reordered", "renamed", "renamed-and-edited", "moved"],
)
def test_a_loss_is_followed_through_what_is_no_edit(sources, file, first):
    assert findings(before(), Build(sources).program(Fn("f"), Fn("g"))) == []
    lines = list(range(first, first + 6))
    assert failing(before(), after(sources)) == [("lost-lines", file, lines)]


def test_a_comment_inside_a_function_is_no_edit():
    sources = {"a.c": text("f", "g").replace("  g_1();", "  /* why */\n\n\tg_1( );")}
    new = Build(sources).program(Fn("f"), Fn("g", [0, 3, *range(10, 22)]))
    assert failing(before(), new) == [("lost-lines", "a.c", [25, 26, 27, 28, 29, 30])]


def test_a_loss_in_an_edited_function_warns():
    (finding,) = findings(before(), after({"a.c": text("f", "g", edited=["g"])}))
    assert not finding.fails
    assert finding.lines == [23, 24, 25, 26, 27, 28]


def test_an_edit_of_another_function_excuses_nothing():
    assert len(failing(before(), after({"a.c": text("f", "g", edited=["f"])}))) == 1


@pytest.mark.parametrize(("edited", "loser"), [("f", "g"), ("g", "f")])
def test_an_edit_reaches_through_inlining_both_ways(edited, loser):
    def build(sources, lines):
        return Build(sources).program(Fn("f", lines["f"], inlines={"g": lines["g"]}))

    whole = {"f": range(20), "g": range(20)}
    old, lossy = build(F_AND_G, whole), {**whole, loser: SIX_LOST}
    assert len(failing(old, build(F_AND_G, lossy))) == 1
    assert failing(old, build({"a.c": text("f", "g", edited=[edited])}, lossy)) == []


@pytest.mark.parametrize(("local", "fails"), [(True, False), (False, True)])
def test_an_edit_reaches_the_static_helpers_that_it_calls(local, fails):
    def build(edited, lines):
        return Build({"a.c": text("f", "g", "h", edited=edited)}).program(
            Fn("f", calls=["g"]), Fn("g", calls=["h"], local=local), Fn("h", lines, local=local)
        )

    assert bool(failing(build([], range(20)), build(["f"], SIX_LOST))) is fails


def test_without_call_sites_an_edit_reaches_every_static_function_of_its_unit():
    def build(edited, lines):
        sources = {"a.c": text("f", "g", edited=edited)}
        return Build(sources).program(Fn("f", calls=()), Fn("g", lines, calls=(), local=True))

    assert failing(build([], range(20)), build(["f"], SIX_LOST)) == []


def test_a_function_that_is_gone_is_a_loss_only_if_no_source_changed():
    assert len(failing(before(), Build(F_AND_G).program(Fn("f")))) == 1
    assert findings(before(), Build({"a.c": text("f")}).program(Fn("f"))) == []
    assert findings(before(), Build({"a.c": text("f", "g", edited=["f"])}).program(Fn("f"))) == []


def test_without_sources_lines_are_matched_by_offset():
    shifted = {"a.c": "\n" * 7 + text("f", "g")}
    same = Build(shifted).program(Fn("f"), Fn("g"))
    assert findings(before().without_text(), same.without_text()) == []
    found = failing(before().without_text(), after(shifted).without_text())
    assert found == [("lost-lines", "a.c", list(range(30, 36)))]


def test_a_line_that_another_unit_still_has_is_not_lost():
    sources = {"a.c": text("f"), "b.c": text("g"), "c.h": text("h")}

    def build(lines):
        made = Build(sources)
        first = made.unit("a.c", Fn("f", inlines={"h": lines}))
        return made.link("prog", first, made.unit("b.c", Fn("g", inlines={"h": range(20)})))

    assert findings(build(range(20)), build(SIX_LOST)) == []


def test_system_headers_and_excluded_sources_never_fail():
    sources = {"a.c": text("f"), "/usr/include/s.h": text("g"), "vendor/v.h": text("h")}

    def build(lines):
        return Build(sources).program(Fn("f", inlines={"g": lines, "h": lines}))

    old, new = build(range(20)), build(SIX_LOST)
    assert [file for _, file, _ in failing(old, new)] == ["vendor/v.h"]
    assert findings(old, new, exclude=("vendor",)) == []


def test_with_no_project_source_all_but_the_systems_are_gated():
    sources = {"/src/a.c": text("f", "g")}
    old = Build(sources).program(Fn("f"), Fn("g"))
    assert [file for _, file, _ in failing(old, after(sources))] == ["/src/a.c"]


def test_a_library_with_relative_paths_is_not_taken_for_the_project():
    sources = {"/src/a.c": text("f", "g"), "libgcc/div.c": text("h")}

    def build(lines):
        made = Build(sources).program(Fn("f"), Fn("g", lines), Fn("h"))
        made.snapshot.files[1].text = None
        return made

    assert [file for _, file, _ in failing(build(range(20)), build(SIX_LOST))] == ["/src/a.c"]


def test_a_leftover_program_hides_nothing_and_copies_are_reported_once():
    new = after()
    new.link("prog.old", new.unit("a.c", Fn("f"), Fn("g")))
    new.link("prog.copy", new.unit("a.c", Fn("f"), Fn("g", SIX_LOST)))
    (finding,) = findings(before(), new)
    assert finding.fails
    assert finding.artifacts == ["prog", "prog.copy"]


def test_a_renamed_program_is_paired_by_its_units():
    new = Build(F_AND_G)
    new.link("renamed", new.unit("a.c", Fn("f"), Fn("g", SIX_LOST)))
    assert len(failing(before(), new)) == 1


def test_an_object_renamed_with_its_source_is_paired_by_its_functions():
    def build(name, lines):
        made = Build({f"{name}.c": text("f", "g"), "main.c": text("h")})
        made.link(f"{name}.o", made.unit(f"{name}.c", Fn("f"), Fn("g", lines)), kind=Kind.OBJECT)
        return made.link("main.o", made.unit("main.c", Fn("h")), kind=Kind.OBJECT)

    assert findings(build("a", range(20)), build("b", range(20))) == []
    assert [file for _, file, _ in failing(build("a", range(20)), build("b", SIX_LOST))] == ["b.c"]


def test_two_single_files_are_compared_whatever_their_names():
    assert failing(before(), Build(F_AND_G).link("stripped")) == [("no-debug-info", "stripped", [])]


def test_a_copy_that_is_built_in_place_of_its_original_is_unchanged():
    new = Build({"b.c": text("f", "g")}).program(Fn("f"), Fn("g"))
    new.snapshot.files += before().snapshot.files
    assert findings(before(), new) == []


@pytest.mark.parametrize(("storage", "fails"), [("static", False), ("extern", True)])
def test_deleting_a_function_reaches_the_users_of_its_static_variables(storage, fails):
    def source(*names):
        body = text(*names).replace("f_1();", "mode = 1;").replace("g_1();", "if (mode) g_1();")
        return {"a.c": f"{storage} int mode;\n{body}"}

    old = Build(source("f", "g")).program(Fn("f"), Fn("g"))
    assert bool(failing(old, Build(source("g")).program(Fn("g", SIX_LOST)))) is fails


def test_against_a_run_without_tokens_deleting_a_function_reaches_its_unit():
    new = Build({"a.c": text("g")}).program(Fn("g", SIX_LOST))
    assert len(failing(before(), new)) == 1
    assert failing(before().as_released(), new) == []


def test_an_edit_outside_functions_is_named_as_a_likely_cause():
    new = after({"a.c": "#define TRACE 0\n" + text("f", "g")})
    verdict = judge(before().snapshot, new.snapshot, Settings())
    assert verdict.fails
    assert verdict.causes == ["Edited in the same unit, which may be the cause: a.c"]


def test_a_new_program_may_link_fewer_functions():
    new = before()
    new.link("small-test", new.unit("a.c", Fn("f")))
    assert findings(before(), new) == []


def test_levels_thresholds_and_ignoring():
    (finding,) = findings(before(), after())
    assert failing(before(), after(), rules={"lost-lines": "warn"}) == []
    assert findings(before(), after(), rules={"lost-lines": "off"}) == []
    assert failing(before(), after(), thresholds=Thresholds(lost_lines=7)) == []
    moved = after({"a.c": "\n" * 9 + text("f", "g")})
    (ignored,) = findings(before(), moved, ignore={finding.id: "a compiler bug"})
    assert (ignored.fails, ignored.waived) == (False, "ignored: a compiler bug")


def test_accepting_covers_the_same_lines_wherever_they_move_and_no_others():
    accepted = [Acceptance("uuid", 7, findings(before(), after()))]
    (again,) = findings(before(), after({"a.c": text("g", "f")}), accepted)
    assert (again.fails, again.waived) == (False, "accepted in run 7")
    elsewhere = Build(F_AND_G).program(Fn("f", SIX_LOST), Fn("g"))
    assert len(failing(before(), elsewhere, accepted)) == 1
