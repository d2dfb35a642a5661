"""A demangled C++ or Rust name, cut down to what a person looks for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

#: Longer template arguments and parameters are left out.
_MOST_ARGUMENTS, _MOST_PARAMETERS = 24, 48

_STRING = re.compile(
    r"basic_string<char, std::[\w:]*char_traits<char>, std::[\w:]*allocator<char> ?>"
)
_ABI_TAG = re.compile(r"\[abi:\w+\]")
_QUALIFIER = re.compile(r"(?:\w+|\(anonymous namespace\))::")
# An operator's name may hold a bracket that opens or closes nothing.
_TOKEN = re.compile(r"\boperator(?:<=>|<<=?|>>=?|->|[<>]=?|\(\))|->|::|\w+|.", re.DOTALL)


@dataclass(frozen=True)
class ShortName:
    scope: str  # its namespaces and classes, with the last "::"
    name: str
    parameters: str


def short_name(demangled: str) -> ShortName:
    """Keep the function's own name whole, however long its scope and its arguments are."""
    plain = _STRING.sub("string", _ABI_TAG.sub("", demangled))
    parts = [_shortened(part, is_first=at == 0) for at, part in enumerate(_outermost(plain))]
    start = max((at + 1 for at, part in enumerate(parts) if part == "::"), default=0)
    end = next((at for at in range(start + 1, len(parts)) if parts[at][0] in "(<"), len(parts))
    return ShortName("".join(parts[:start]), "".join(parts[start:end]), "".join(parts[end:]))


def _outermost(name: str) -> Iterator[str]:
    """Yield each token, but all that a pair of brackets holds as one."""
    depth, held = 0, []
    for token in _TOKEN.findall(name):
        depth += (token in ("<", "(")) - (token in (">", ")"))
        held.append(token)
        if depth <= 0:
            yield "".join(held)
            depth, held = 0, []
    if held:
        yield "".join(held)


def _shortened(part: str, is_first: bool) -> str:
    if part[0] not in "<(" or part[-1] not in ">)":
        return part
    inner = _QUALIFIER.sub("", part)
    # Rust names a method's type in angle brackets, and that is no argument.
    most = _MOST_ARGUMENTS if part[0] == "<" and not is_first else _MOST_PARAMETERS
    return inner if len(inner) <= most else f"{part[0]}\N{HORIZONTAL ELLIPSIS}{part[-1]}"
