"""Origins, callees and variable coverage, from DIEs that are written out here."""

import struct

import pytest

from tests.binary.writer import TEXT, Die, location_list, program, row, sequence
from tests.measure.oracle import Llvm
from tests.measure.support import measure_bytes

REGISTER = b"\x55"
ENTRY_VALUE = b"\xf3\x01\x55\x9f"


def function(*children, **attributes):
    attributes = {"name": "f", "file": 1, "line": 3, "low_pc": TEXT, "size": 32} | attributes
    return Die("subprogram", *children, **attributes)


@pytest.fixture
def measure(tmp_path):
    def measure(*dies, locations=b"", ranges=b"", **settings):
        sections = {".debug_loc": locations, ".debug_ranges": ranges}
        rows = sequence(row(TEXT, 4), end=TEXT + 32)
        elf = program(rows, dies=dies, sections=sections, files=["a.c", "b.h"])
        return measure_bytes(tmp_path, elf, **settings)

    return measure


def coverage(snapshot):
    (unit,) = snapshot.units()
    return {
        each.name: (each.scope_bytes, each.covered_bytes, each.entry_value_bytes)
        for each in unit.functions[0].variables
    }


def test_one_location_or_a_constant_covers_the_whole_scope(measure):
    snapshot = measure(
        function(
            Die("parameter", name="placed", location=REGISTER),
            Die("variable", name="constant", const_value=0),
            Die("variable", name="gone"),
        )
    )
    assert coverage(snapshot) == {
        "placed": (32, 32, 0),
        "constant": (32, 32, 0),
        "gone": (32, 0, 0),
    }
    assert snapshot.summary.histogram == [1, *[0] * 10, 2]


def test_a_location_list_counts_only_within_its_scope(measure):
    ranges = struct.pack("<6Q", TEXT + 20, TEXT + 24, TEXT + 4, TEXT + 10, 0, 0)
    block = Die("block", Die("variable", name="i", locations=0), ranges=0)
    locations = location_list((TEXT, TEXT + 6, REGISTER), (TEXT + 9, TEXT + 22, ENTRY_VALUE))
    snapshot = measure(function(block), locations=locations, ranges=ranges)
    assert coverage(snapshot) == {"i": (10, 5, 3)}
    assert snapshot.summary.histogram.index(1) == 6  # [50%,60%)


def test_overlapping_locations_cover_no_more_than_the_scope(measure):
    locations = location_list(*[(TEXT, TEXT + 30, REGISTER)] * 2)
    snapshot = measure(function(Die("variable", name="v", locations=0)), locations=locations)
    assert coverage(snapshot) == {"v": (32, 32, 0)}


@pytest.mark.parametrize(
    ("expression", "is_entry_value"),
    [
        (b"\x08\xa3\x9f", False),  # the constant 0xa3
        (b"\x9e\x02\xf3\xa3", False),  # an implicit value
        (b"\x55\x93\x04\xa3\x01\x54\x9f\x93\x04", True),  # in its second piece
    ],
)
def test_entry_values_are_found_by_decoding_the_expression(measure, expression, is_entry_value):
    locations = location_list((TEXT, TEXT + 8, expression))
    snapshot = measure(function(Die("variable", name="v", locations=0)), locations=locations)
    assert coverage(snapshot) == {"v": (32, 8, 8 * is_entry_value)}


def test_inlined_instances_add_up_under_their_origin(measure):
    kept, omitted = Die("parameter", name="x"), Die("variable", name="omitted")
    mix = Die(
        "subprogram", kept, omitted, name="mix", linkage_name="_Z3mixi", file=2, line=9, inline=1
    )
    first = Die("parameter", origin=kept, location=REGISTER)
    snapshot = measure(
        mix,
        function(
            Die("inlined", first, origin=mix, low_pc=TEXT, size=4),
            Die("inlined", Die("parameter", origin=kept), origin=mix, low_pc=TEXT + 8, size=6),
        ),
    )
    assert coverage(snapshot) == {"x": (10, 4, 0)}
    (unit,) = snapshot.units()
    (measured,) = unit.functions
    origins = [(each.name, unit.files[each.file], each.line) for each in unit.origins]
    assert origins == [("f", "a.c", 3), ("_Z3mixi", "b.h", 9)]
    assert (measured.origin, measured.inlined, measured.variables[0].origin) == (0, [1], 1)
    assert {file.path: file.totals.variable_scope_bytes for file in snapshot.files}["b.h"] == 10
    # The variables that an instance leaves out count as uncovered, as in llvm-locstats.
    assert snapshot.summary.histogram == [3, *[0] * 10, 1]


def test_dead_and_repeated_subprograms_are_left_out(measure):
    def with_variable(name, low_pc):
        return function(Die("variable", name=name, location=REGISTER), low_pc=low_pc)

    dies = [("discarded", 0), ("by_gold", TEXT + 8), ("live", TEXT), ("comdat_copy", TEXT)]
    assert list(coverage(measure(*(with_variable(*die) for die in dies)))) == ["live"]


def test_declarations_and_globals_are_not_locals(measure):
    snapshot = measure(
        Die("variable", name="global", location=REGISTER),
        function(
            Die("variable", name="external", declaration=1),
            Die("subprogram", Die("parameter", name="of_prototype"), declaration=1),
            Die("subroutine_type", Die("parameter", name="of_type")),
            Die("variable", name="local"),
        ),
    )
    assert list(coverage(snapshot)) == ["local"]


def test_callees_are_listed_once_by_linkage_name(measure):
    callee = Die("subprogram", name="g", linkage_name="_Z1gv", declaration=1)
    calls = [Die("call_site", call_origin=callee), Die("call_site", call_origin=callee)]
    (unit,) = measure(callee, function(*calls, Die("call_site"))).units()
    assert unit.functions[0].calls == ["_Z1gv"]


def test_a_function_without_a_declared_line_starts_at_its_first_row(measure):
    (unit,) = measure(Die("subprogram", name="f", low_pc=TEXT, size=32)).units()
    assert [(each.name, each.line) for each in unit.origins] == [("f", 4)]


def test_no_variables_keeps_origins_and_reads_no_location_list(measure):
    snapshot = measure(function(Die("variable", name="v", locations=999)), variables=False)
    (unit,) = snapshot.units()
    assert (unit.origins[0].line, unit.functions[0].variables) == (3, [])
    assert (snapshot.summary.has_variables, snapshot.summary.histogram) == (False, [])


def test_unusual_parents_count_as_in_llvm_dwarfdump(measure, tmp_path):
    def listed(name):
        return Die("parameter", name=name, locations=0)

    nested = function(listed("in_abstract"), name="lambda", low_pc=TEXT + 0x40)
    snapshot = measure(
        Die("subprogram", nested, name="outer", inline=1),
        function(
            Die("parameter_pack", listed("packed")),
            Die("block", listed("rangeless")),
            listed("plain"),
        ),
        locations=location_list((TEXT, TEXT + 8, REGISTER)),
    )
    assert coverage(snapshot) == {
        "packed": (32, 0, 0),
        "rangeless": (32, 0, 0),
        "plain": (32, 8, 0),
    }
    assert snapshot.totals.variable_scope_bytes == 96
    assert Llvm(tmp_path / "prog").variables() == (96, 8, 0)
