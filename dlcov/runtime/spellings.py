"""Which of several functions of one plain name is meant. Each tool spells C++ in its own way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dlcov.binary.demangle import demangle
from dlcov.binary.facts import Symbol
from dlcov.measure.pieces import base_name, unversioned

_TOKEN = re.compile(r"\w+|::|\S")
#: An ABI tag, the scope of what is local to a file, and the hash that ends a Rust name.
_OPTIONAL = re.compile(r"\[abi:\w+\]|\(anonymous namespace\)::|::h[0-9a-f]{16}$")
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
_QUALIFIERS = {"const", "volatile", "&"}


@dataclass(frozen=True)
class _Signature:
    """In tokens. Those of the parameters are sorted, since `const T` is `T const`."""

    name: list[str]
    parameters: list[str] | None
    qualifiers: list[str]

    @classmethod
    def of(cls, text: str) -> "_Signature":
        tokens = _TOKEN.findall(_OPTIONAL.sub("", text))
        end = len(tokens)
        while end and tokens[end - 1] in _QUALIFIERS:
            end -= 1
        start = _opening_parenthesis(tokens[:end])
        if start is None or tokens[start - 1 : start] == ["operator"]:
            return cls(tokens, None, [])
        return cls(tokens[:start], sorted(tokens[start:end]), tokens[end:])


def _opening_parenthesis(tokens: list[str]) -> int | None:
    """Return where the parenthesis opens that the last token closes."""
    depth = 0
    for index in reversed(range(len(tokens))):
        depth += (tokens[index] == ")") - (tokens[index] == "(")
        if depth <= 0:
            return index if tokens[index] == "(" else None
    return None


def meant_by(typed: str, namesakes: Sequence[Symbol]) -> list[Symbol]:
    """Return the symbols that fit a name best.

    It may have a return type, and may lack outer scopes, template arguments and parameters.
    """
    if same := [symbol for symbol in namesakes if demangle(symbol.name) == typed]:
        return same
    asked = _Signature.of(typed)
    fits = [(fit, symbol) for symbol in namesakes if (fit := _fit(asked, symbol)) is not None]
    best = max((fit for fit, _ in fits), default=None)
    return [symbol for fit, symbol in fits if fit == best]


def _fit(asked: _Signature, symbol: Symbol) -> tuple[bool, ...] | None:
    """Return None if a symbol cannot be meant. Otherwise, the greater fit is the likelier."""
    function = base_name(symbol.name)
    own = _Signature.of(demangle(function))
    if own.parameters is not None and asked.parameters not in (None, own.parameters):
        return None
    names = (own.name, _without_template_arguments(own.name))
    is_whole = any(_has_name(asked.name, name) for name in names)
    is_scoped = any(name[-len(asked.name) - 1 :] == ["::", *asked.name] for name in names)
    if not is_whole and not is_scoped:
        return None
    is_original = function == unversioned(symbol.name)  # not a clone, nor a cold part
    is_as_qualified = asked.parameters is not None and asked.qualifiers == own.qualifiers
    return is_whole, is_as_qualified, ".cold" not in symbol.name, is_original


def _has_name(asked: list[str], name: list[str]) -> bool:
    """Tell whether some tokens are a name, perhaps after a return type."""
    return_type = asked[: -len(name)]
    return asked[-len(name) :] == name and return_type[-1:] not in (["::"], ["~"])


def _without_template_arguments(name: list[str]) -> list[str]:
    text, removed = " ".join(name), 1
    while removed:
        text, removed = _TEMPLATE_ARGUMENTS.subn("", text)
    return _TOKEN.findall(text)
