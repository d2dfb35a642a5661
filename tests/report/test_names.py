from dataclasses import astuple

import pytest

from dlcov.report.html.names import short_name

STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
MANY = ", ".join(["ns::Argument"] * 12)


@pytest.mark.parametrize(
    ("demangled", "parts"),
    [
        ("main", ("", "main", "")),
        (
            f"a::B::find[abi:cxx11]({STRING} const&) const",
            ("a::B::", "find", "(string const&) const"),
        ),
        (f"a::Suite<{MANY}>::Register({MANY})", ("a::Suite<…>::", "Register", "(…)")),
        ("a::print<char32_t>(std::ostream*)", ("a::", "print", "<char32_t>(ostream*)")),
        (
            "Message::operator<< <int>(int const&)",
            ("Message::", "operator<< ", "<int>(int const&)"),
        ),
        ("Pointer::operator->()", ("Pointer::", "operator->", "()")),
        ("(anonymous namespace)::f()", ("(anonymous namespace)::", "f", "()")),
        ("f(int)::{lambda()#1}::operator()()", ("f(int)::{lambda()#1}::", "operator()", "()")),
        ("<alloc::String as core::fmt::Display>::fmt", ("<String as Display>::", "fmt", "")),
        ("un)balanced<", ("", "un)balanced", "<")),
        ("", ("", "", "")),
    ],
)
def test_a_name_keeps_what_a_person_looks_for(demangled, parts):
    assert astuple(short_name(demangled)) == parts
