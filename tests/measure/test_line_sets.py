"""Packed sets of lines, and with them the sort that the compiled modules share."""

import struct

from hypothesis import given
from hypothesis import strategies as st

from dlcov.measure._line_sets import unite_lines

LINES = st.sets(st.integers(1, 40) | st.integers(1, 2**32 - 1))


def packed(lines):
    return struct.pack(f"<{len(lines)}I", *sorted(lines))


@given(st.lists(LINES))
def test_a_union_ascends_and_has_each_line_once(sets):
    assert unite_lines(map(packed, sets)) == packed(set().union(*sets))
