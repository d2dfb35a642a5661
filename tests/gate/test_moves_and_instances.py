"""Functions that move between files and objects, and templates that get other instances."""

import pytest
from msgspec import structs

from dlcov.gate.verdict import judge
from dlcov.model.snapshot import Kind
from dlcov.settings import Settings
from tests.gate.builds import Build, Fn, failing, findings, text

SIX_LOST = [0, 1, *range(8, 20)]


def objects(header="", **files):
    """Give each file as a list of functions. Each becomes an object that is linked into nothing."""
    sources = {f"{name}.c": text(*(f.name for f in held)) for name, held in files.items()}
    made = Build({**sources, "a.h": text(*header)})
    for name, held in files.items():
        made.link(f"{name}.o", made.unit(f"{name}.c", *held), kind=Kind.OBJECT)
    return made


def test_a_function_that_is_split_off_into_a_new_object_is_still_compared():
    old = objects(a=[Fn("f"), Fn("g"), Fn("h")])
    assert findings(old, objects(a=[Fn("f"), Fn("g")], b=[Fn("h")])) == []
    (finding,) = findings(old, objects(a=[Fn("f"), Fn("g")], b=[Fn("h", SIX_LOST)]))
    assert (finding.fails, finding.file, finding.artifacts) == (True, "b.c", ["a.o", "b.o"])


def test_a_headers_lines_go_along_with_the_function_that_inlines_them():
    few, all_of_it = Fn("f", inlines={"i": SIX_LOST}), Fn("g", inlines={"i": range(20)})
    old = objects("i", a=[few, all_of_it, Fn("h")])
    assert findings(old, objects("i", a=[few, Fn("h")], b=[all_of_it])) == []


def test_a_merged_file_brings_its_own_bytes_at_line_zero():
    old = objects(a=[Fn("f")], b=[Fn("g", line_zero=800)])
    assert findings(old, objects(a=[Fn("f"), Fn("g", line_zero=800)])) == []
    assert failing(old, objects(a=[Fn("f", line_zero=800), Fn("g", line_zero=800)])) != []


@pytest.mark.parametrize(("loser", "fails"), [("f", False), ("h", True)])
def test_a_move_reaches_the_function_that_now_inlines_the_moved_one(loser, fails):
    old = Build({"a.c": text("f", "h"), "b.c": text("g")})
    old.link("prog", old.unit("a.c", Fn("f"), Fn("h")), old.unit("b.c", Fn("g")))
    lines = {name: SIX_LOST if name == loser else range(20) for name in "fh"}
    new = Build({"a.c": text("f", "h", "g")})
    new.program(Fn("f", lines["f"], inlines={"g": range(20)}), Fn("g"), Fn("h", lines["h"]))
    assert bool(failing(old, new)) is fails


def instances(edited, **lines):
    """`f` calls the template `g`. Each keyword is a type, with the lines of that instance."""
    made = Build({"a.cc": text("f", "g", edited=edited)})
    unit = made.unit("a.cc", Fn("f"), *(Fn("g", kept) for kept in lines.values()))
    template = unit.origins.pop()
    for function, argument in zip(unit.functions[1:], lines, strict=True):
        function.name, function.origin = f"_Z1gI{argument}Evv", len(unit.origins)
        unit.origins.append(structs.replace(template, name=function.name))
    return made.link("prog", unit)


def test_a_template_loses_the_lines_of_an_instance_that_an_edit_no_longer_uses():
    old = instances("", i=SIX_LOST, l=range(20))
    assert failing(old, instances("f", i=SIX_LOST)) == []
    assert failing(old, instances("f", i=SIX_LOST, s=SIX_LOST)) == []
    assert failing(old, instances("f", i=SIX_LOST, l=SIX_LOST)) != []
    assert failing(old, instances("", i=SIX_LOST)) != []


@pytest.mark.parametrize(("edited", "fails"), [("f", False), ("h", True)])
def test_an_inlined_function_that_vanishes_is_excused_only_by_an_edit_that_reaches_it(
    edited, fails
):
    old = Build({"a.c": text("f", "g", "h")}).program(Fn("f", inlines={"g": range(20)}), Fn("h"))
    new = Build({"a.c": text("f", "g", "h", edited=edited)}).program(Fn("f"), Fn("h"))
    assert bool(failing(old, new)) is fails


def test_optimization_that_no_flag_records_is_not_judged_in_edited_functions():
    def build(edited, lines, calls):
        made = Build({"a.c": text("f", "g", edited=edited)})
        return made.program(*(Fn(name, lines, calls=calls) for name in "fg")).snapshot

    verdict = judge(build("", range(20), ()), build("fg", SIX_LOST, ("puts",)), Settings())
    assert not verdict.fails
    assert "40 of 40 lines" in verdict.not_evaluated["lost-lines"]
