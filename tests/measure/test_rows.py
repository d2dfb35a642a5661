"""Bytes, lines and defects, from tables that are written out here."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dlcov.measure.pieces import base_name
from dlcov.model.snapshot import Status
from tests.binary.writer import (
    TEXT,
    Die,
    Elf,
    Function,
    debug_info,
    line_table,
    program,
    row,
    sequence,
    unit,
)
from tests.measure.support import byte_counts, functions, lines, measure_bytes, stored

WHOLE_F = sequence(row(TEXT, line=7), end=TEXT + 0x20)


@pytest.fixture(params=["fast", "pyelftools"])
def measure(request, tmp_path):
    return lambda elf: measure_bytes(tmp_path, elf, reader=request.param)


def defects(snapshot):
    return [(defect.kind, defect.count) for defect in snapshot.artifacts[0].defects]


def test_each_byte_is_located_or_line_zero_or_unmapped(measure):
    elf = program(sequence(row(TEXT + 2, line=7), row(TEXT + 6, line=0), end=TEXT + 0x12))
    snapshot = measure(elf)
    assert byte_counts(snapshot.totals) == (4, 12, 16)
    assert lines(snapshot) == {("a.c", 7)}
    assert defects(snapshot) == []


def test_the_last_row_at_an_address_owns_the_bytes_but_each_statement_is_a_line(measure):
    rows = (
        row(TEXT, 3),
        row(TEXT, 4),
        row(TEXT, 0, is_stmt=False),
        row(TEXT + 8, 9, is_stmt=False),
    )
    snapshot = measure(program(sequence(*rows, end=TEXT + 0x20)))
    assert byte_counts(snapshot.totals) == (24, 8, 0)
    (listed,) = functions(snapshot)["f"].lines
    assert (listed.statements, listed.others) == ([3, 4], [9])


def test_a_line_with_a_statement_is_not_also_among_the_others(measure):
    rows = (row(TEXT, 3, is_stmt=False), row(TEXT + 4, 3), row(TEXT + 8, 4, is_stmt=False))
    (listed,) = functions(measure(program(sequence(*rows, end=TEXT + 0x20))))["f"].lines
    assert (listed.statements, listed.others) == ([3], [4])


def test_rows_over_padding_count_as_lines_but_not_as_bytes(measure):
    elf = program(
        sequence(row(TEXT, 1), row(TEXT + 0xC, 2), row(TEXT + 0x10, 3), end=TEXT + 0x40),
        functions=[Function("f", TEXT, 5), Function("g", TEXT + 0x10, 3)],
    )
    snapshot = measure(elf)
    assert byte_counts(snapshot.totals) == (8, 0, 0)
    assert {name: each.lines[0].statements for name, each in functions(snapshot).items()} == {
        "": [2],
        "f": [1],
        "g": [3],
    }


def test_a_row_at_the_end_of_a_sequence_is_not_the_next_functions(measure):
    elf = program(
        sequence(row(TEXT, 1), row(TEXT + 8, 2), end=TEXT + 8),
        functions=[Function("f", TEXT, 8), Function("g", TEXT + 8, 8)],
    )
    found = functions(measure(elf))
    assert found["f"].lines[0].statements == [1, 2]
    assert (found["g"].lines, found["g"].unmapped_bytes) == ([], 8)


@pytest.mark.parametrize("tombstone", [0, 0x20, 2**64 - 1, 2**64 - 2])
def test_a_discarded_sequence_is_dropped_whole_even_if_it_reaches_live_code(measure, tombstone):
    dead = sequence(row(tombstone, 90), row(tombstone + TEXT + 8, 0), end=tombstone + 2 * TEXT)
    snapshot = measure(program(dead, WHOLE_F))
    assert byte_counts(snapshot.totals) == (32, 0, 0)
    assert lines(snapshot) == {("a.c", 7)}
    assert defects(snapshot) == []


def test_live_code_at_zero_is_told_from_dead_code_of_the_same_size(measure):
    elf = program(
        sequence(row(0, 50), end=0x20),
        sequence(row(0, 11), end=0x20),
        sequence(row(0, 80), end=0x20),
        functions=[Function("reset", 0, 0x20)],
        dies=[
            Die("subprogram", name="unused", file=1, line=50, low_pc=0, size=0x20),
            Die("subprogram", name="reset", file=1, line=10, low_pc=0, size=0x20),
        ],
    )
    elf.text = 0
    snapshot = measure(elf)
    assert lines(snapshot) == {("a.c", 11)}
    (measured,) = snapshot.units()
    assert measured.origins[measured.functions[0].origin].name == "reset"


def test_dead_code_does_not_claim_a_vector_table_at_zero(measure):
    elf = program(
        sequence(row(0, 50), end=0x60),
        sequence(row(0x40, 3), end=0x50),
        functions=[Function("reset", 0x40, 0x10)],
    )
    elf.text = 0
    assert lines(measure(elf)) == {("a.c", 3)}


def test_folded_functions_and_aliases_count_their_bytes_once(measure):
    aliases = [Function("__f_impl", TEXT, 0x20, binding=0), Function("f", TEXT, 0x20)]
    twin = sequence(row(TEXT, 17), end=TEXT + 0x20)
    snapshot = measure(
        program(WHOLE_F, twin, functions=[*aliases, Function("tail", TEXT + 8, 0x20)])
    )
    assert byte_counts(snapshot.totals) == (32, 0, 8)
    assert lines(snapshot) == {("a.c", 7), ("a.c", 17)}
    assert set(functions(snapshot)) == {"f", "tail"}
    assert defects(snapshot) == []


def test_code_without_debug_info_stays_in_the_denominator(measure):
    both = [Function("f", TEXT, 0x20), Function("bare", TEXT + 0x20, 0x60)]
    snapshot = measure(program(WHOLE_F, functions=both))
    assert byte_counts(snapshot.totals) == (32, 0, 96)
    assert {each.name: each.functions[0].name for each in snapshot.units()} == {
        "a.c": "f",
        "": "bare",
    }


def test_without_symbols_the_code_is_the_subprograms_and_then_the_sections(measure):
    die = Die("subprogram", name="f", low_pc=TEXT, size=0x30)
    assert byte_counts(measure(program(WHOLE_F, functions=[], dies=[die])).totals) == (32, 0, 16)
    assert byte_counts(measure(program(WHOLE_F, functions=[])).totals) == (32, 0, 0x100 - 32)


def test_a_file_whose_rows_are_all_dead_has_no_debug_info(measure):
    (artifact,) = measure(program(sequence(row(0, 1), end=8))).artifacts
    assert artifact.status is Status.NO_DEBUG_INFO
    assert "no rows for any of its functions" in artifact.detail


@pytest.mark.parametrize(("version", "expected"), [(2, "a.c"), (3, "a.c"), (4, "a.c"), (5, "b.h")])
def test_files_count_from_zero_only_in_version_5(measure, version, expected):
    assert lines(measure(program(WHOLE_F, version=version, files=["a.c", "b.h"]))) == {
        (expected, 7)
    }


def test_spellings_of_one_file_are_one_file(measure):
    rows = [row(TEXT + number, 7, file=number) for number in (1, 2, 3, 4)]
    files = ["a.c", "/src/a.c", ("../a.c", 1), ("a.c", 2)]
    snapshot = measure(
        program(sequence(*rows, end=TEXT + 9), files=files, directories=["inc", "."])
    )
    assert [(file.path, file.totals.lines) for file in snapshot.files] == [("a.c", 1)]


def test_names_need_not_be_utf_8(measure):
    assert lines(measure(program(WHOLE_F, files=[b"gr\xf6\xdfe.c"]))) == {(r"gr\xf6\xdfe.c", 7)}


def test_lines_are_unsigned_32_bit(measure):
    elf = program(sequence(row(TEXT, 4_000_000_000 - 2**32), row(TEXT + 1, 7), end=TEXT + 2))
    assert lines(measure(elf)) == {("a.c", 4_000_000_000), ("a.c", 7)}


def test_a_table_that_no_unit_points_to_is_read(measure):
    elf = Elf([Function("f", TEXT, 0x20)], {".debug_line": line_table(WHOLE_F, files=["/src/s.S"])})
    (measured,) = measure(elf).units()
    assert measured.name == "s.S"
    assert measured.origins[measured.functions[0].origin].line == 7


def test_checksums_and_unused_files_are_among_the_sources(measure):
    snapshot = measure(program(WHOLE_F, version=5, files=["t.h", "a.c"], md5=bytes(range(16))))
    checksum = bytes(range(16)).hex()
    assert snapshot.contents(snapshot.artifacts[0]).sources == {"a.c": checksum, "t.h": checksum}


def test_static_functions_of_one_name_stay_distinct(measure):
    first = line_table(WHOLE_F)
    second = line_table(sequence(row(TEXT + 0x20, 3), end=TEXT + 0x28), files=["b.c"])
    elf = Elf(
        [Function("helper", TEXT, 0x20, binding=0), Function("helper", TEXT + 0x20, 8, binding=0)],
        {
            ".debug_line": first + second,
            **debug_info(unit(), unit(name="b.c", stmt_list=len(first))),
        },
    )
    sizes = {each.name: [f.code_bytes for f in each.functions] for each in measure(elf).units()}
    assert sizes == {"a.c": [32], "b.c": [8]}


def test_parts_and_clones_are_their_function(measure):
    names = ["f", "f.cold", "g", "g.isra.0"]
    symbols = [
        Function(name, TEXT + 8 * at, 8, binding=1 - at % 2) for at, name in enumerate(names)
    ]
    found = functions(measure(program(WHOLE_F, functions=symbols)))
    assert {name: (each.code_bytes, each.local) for name, each in found.items()} == {
        "f": (16, False),
        "g": (16, True),
    }


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("f.constprop.0.isra.0.cold", "f"),
        ("f.llvm.1234567", "f"),
        ("f.__part.3", "f"),
        ("f.lto_priv.0", "f"),
        ("f.lto_priv.1.cold", "f.lto_priv.1"),
        ("f@@LIB_1.2", "f"),
        ("main.main", "main.main"),
        (".omp_outlined..2", ".omp_outlined."),
        ("_ZN3a..b17h0123456789abcdefE.llvm.7", "_ZN3a..b17h0123456789abcdefE"),
    ],
)
def test_base_name(symbol, name):
    assert base_name(symbol) == name


def test_a_rust_unit_is_named_after_its_crate(measure):
    dwarf = debug_info(unit(name="src/main.rs/@/demo.1f2e-cgu.3"))
    assert [each.name for each in measure(program(WHOLE_F, sections=dwarf)).units()] == [
        "src/main.rs"
    ]


@pytest.mark.parametrize(
    ("sequences", "expected"),
    [
        ([WHOLE_F, sequence(row(TEXT + 8, 2), end=TEXT + 0x10)], ("overlapping-sequences", 1)),
        ([sequence(row(TEXT, 1, file=9), row(TEXT + 4, 2), end=TEXT + 32)], ("bad-file-index", 1)),
        ([sequence(row(TEXT, 1), row(TEXT + 32, 2), end=None)], ("missing-end-sequence", 1)),
        (
            [sequence(row(TEXT, 1), row(TEXT + 9, 2), row(TEXT + 4, 3), end=TEXT + 32)],
            ("decreasing-address", 1),
        ),
    ],
)
def test_a_defect_is_reported_and_counts_no_byte_twice(measure, sequences, expected):
    snapshot = measure(program(*sequences))
    assert defects(snapshot) == [expected]
    assert byte_counts(snapshot.totals) == (32, 0, 0)


def test_a_unit_that_points_at_no_table_is_a_defect(measure):
    elf = program(WHOLE_F, sections=debug_info(unit(), unit(name="b.c", stmt_list=3)))
    assert defects(measure(elf)) == [("missing-line-table", 1)]


def test_backward_steps_are_between_statements_of_one_file(measure):
    rows = [
        row(TEXT, 5),
        row(TEXT + 1, 3),
        row(TEXT + 2, 1, is_stmt=False),
        row(TEXT + 3, 1, file=2),
    ]
    snapshot = measure(program(sequence(*rows, end=TEXT + 9), files=["a.c", "b.h"]))
    assert snapshot.summary.diagnostic_counts == {"backward-steps": 1}


def test_calls_at_line_zero_are_found_by_decoding_not_by_their_opcode_byte(measure):
    call, indirect_call, move_of_e8 = b"\xe8\0\0\0\0", b"\xff\xd0", b"\xb8\xe8\0\0\0"
    rows = (row(TEXT, 1), row(TEXT + 5, 0), row(TEXT + 17, 2))
    elf = program(sequence(*rows, end=TEXT + 32), functions=[Function("_Z1fi", TEXT, 32)])
    elf.code = (call + call + move_of_e8 + indirect_call + call).ljust(32, b"\x90")
    (diagnostic,) = measure(elf).summary.diagnostics
    assert (diagnostic.kind, diagnostic.function, diagnostic.count) == (
        "line-zero-calls",
        "f(int)",
        2,
    )


ROWS = st.lists(
    st.tuples(st.integers(0, 9), st.integers(0, 4), st.booleans()), min_size=1, max_size=6
)
SEQUENCES = st.lists(st.tuples(st.integers(0, 60), ROWS), max_size=4)
SYMBOLS = st.lists(st.tuples(st.integers(0, 80), st.integers(1, 30)), min_size=1, max_size=5)


@settings(
    derandomize=True,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(SEQUENCES, SYMBOLS)
def test_counts_agree_with_a_count_of_one_byte_at_a_time(tmp_path, sequences, symbols):
    line_at, statements, encoded = {}, set(), []
    for start, steps in sorted(sequences, key=lambda each: each[0]):
        address, rows = TEXT + start, []
        for size, line, is_stmt in steps:
            rows.append(row(address, line, is_stmt=is_stmt))
            line_at = dict.fromkeys(range(address, address + size), line) | line_at
            statements |= {("a.c", line)} if line and is_stmt else set()
            address += size
        encoded.append(sequence(*rows, end=address))
    code = {TEXT + start + offset for start, size in symbols for offset in range(size)}
    elf = program(
        *encoded, functions=[Function(f"f{start}", TEXT + start, size) for start, size in symbols]
    )
    snapshot = measure_bytes(tmp_path, elf)
    kinds = [line_at.get(address) for address in code]
    assert byte_counts(snapshot.totals) == (
        sum(map(bool, kinds)),
        kinds.count(0),
        kinds.count(None),
    )
    assert lines(snapshot) == statements
    assert stored(snapshot) == stored(measure_bytes(tmp_path, elf, reader="pyelftools"))
