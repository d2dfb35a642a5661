import pytest

from dlcov.binary.demangle import demangle


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("_ZN3BoxIiE4growEi", "Box<int>::grow(int)"),
        ("_Z3maxIiET_S0_S0_", "max<int>(int, int)"),
        ("_ZN4core3ptr14drop$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop<u8>"),
        ("_RNvCs1234_7mycrate3foo", "mycrate::foo"),
        ("main", "main"),
        ("i", "i"),  # a valid mangled type, but not a symbol
        ("_Zbad", "_Zbad"),
        ("_Z1f" + "P" * 5000 + "i", "_Z1f" + "P" * 5000 + "i"),
    ],
    ids=lambda name: name[:20],
)
def test_demangle(name, expected):
    assert demangle(name) == expected
