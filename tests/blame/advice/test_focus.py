import pytest

from dlcov.blame.advice.focus import plain_name


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("luaH_get", "luaH_get"),
        ("_ZNK2ns3BoxIiE3getEv", "ns::Box::get"),
        ("_ZN12_GLOBAL__N_14callEPFviE", "call"),
        ("_ZN2ns4nameB5cxx11Ev", "ns::name"),
        ("_ZN3BoxclEi", "Box::operator()"),
        ("_ZN4util3sum17h0123456789abcdefE", "util::sum"),
        (
            "_ZN46_$LT$util..Box$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
            "util::Box::fmt",
        ),
    ],
)
def test_a_function_goes_by_the_name_that_people_type(symbol, name):
    assert plain_name(symbol) == name
