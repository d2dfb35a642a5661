"""Tokens, and errors that point at one."""

import re
from collections.abc import Callable, Container
from functools import cached_property
from itertools import compress, count, islice
from typing import TypeVar

from compiler.errors import InputError
from compiler.ir.escapes import unquote_string

T = TypeVar("T")

END = ""

# A label or field name includes its colon. Any other character is a token by itself, so that
# splitting never fails, and the end of the text is the empty token.
_TOKEN = re.compile(
    r"""\s*+(?:;[^\n]*+\s*+)*+
        ( [,()=]
        | [%@!\#]?+[-a-zA-Z$._0-9]++(?![+"]):?  # a shortcut for most words
        | [%@!$]?"[^"]*":?
        | [%@!\#]?[-a-zA-Z$._0-9]+(?:(?<=[0-9.][eE])\+[0-9]+)?:?
        | \S
        | \Z
        )
    """,
    re.VERBOSE,
)
_DEFINING = frozenset(
    ["define", "declare", "global", "constant", "alias", "ifunc", "attributes", "type"]
)
_INTEGER = re.compile(r"-?[0-9]{1,100}")


class ParseError(InputError):
    """Text that is not IR. `line` and `column` count from 1."""

    def __init__(self, name: str, line: int, column: int, reason: str) -> None:
        super().__init__(f"{name}:{line}:{column}: {reason}")
        self.line = line
        self.column = column
        self.reason = reason


def is_integer(token: str) -> bool:
    return _INTEGER.fullmatch(token) is not None


def is_string(token: str) -> bool:
    return len(token) > 1 and token[0] == token[-1] == '"'


def name_of(token: str) -> str:
    """The name in `%x`, `@"a b"` or `$x`."""
    return unquote_string(token[1:]) if token[1:2] == '"' else token[1:]


class TokenParser:
    """A cursor over the tokens. They are bare strings: a position is found only for an error."""

    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self._name = name
        # The padding lets a rule look a few tokens ahead without a bounds check.
        self.tokens: list[str] = [*_TOKEN.findall(text), END, END, END, END]
        self.position = 0

    def error(self, reason: str, position: int | None = None) -> ParseError:
        """An error at a token; by default at the next one."""
        index = self.position if position is None else position
        match = next(islice(_TOKEN.finditer(self._text), index, None), None)
        offset = len(self._text) if match is None else match.start(1)
        line = self._text.count("\n", 0, offset) + 1
        return ParseError(self._name, line, offset - self._text.rfind("\n", 0, offset), reason)

    def expected(self, what: str, position: int | None = None) -> ParseError:
        token = self.tokens[self.position if position is None else position]
        found = repr(token[:40]) if token else "the end of the input"
        return self.error(f"expected {what}, found {found}", position)

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead]

    def take(self) -> str:
        token = self.tokens[self.position]
        if not token:
            raise self.error("unexpected end of the input")
        self.position += 1
        return token

    def accept(self, token: str) -> bool:
        if self.tokens[self.position] != token:
            return False
        self.position += 1
        return True

    def expect(self, token: str) -> None:
        if self.tokens[self.position] != token:
            raise self.expected(repr(token))
        self.position += 1

    def accept_any(self, words: Container[str]) -> str:
        """Take the next token if it is one of `words`; otherwise return the empty string."""
        return self.take() if self.tokens[self.position] in words else ""

    def expect_any(self, words: Container[str], what: str) -> str:
        if self.peek() not in words:
            raise self.expected(what)
        return self.take()

    def parse_flags(self, words: Container[str]) -> tuple[str, ...]:
        start = self.position
        while self.tokens[self.position] in words:
            self.position += 1
        return tuple(self.tokens[start : self.position])

    def parse_unsigned(self) -> int:
        token = self.tokens[self.position]
        if not token.isdecimal() or len(token) > 20:
            raise self.expected("a number")
        self.position += 1
        return int(token)

    def parse_alignment(self) -> int:
        align = self.parse_unsigned()
        if align.bit_count() != 1 or align > 1 << 32:
            raise self.error("an alignment is a power of two, up to 2^32", self.position - 1)
        return align

    def parse_string(self) -> str:
        if not is_string(self.peek()):
            raise self.expected("a string")
        return unquote_string(self.take())

    def parse_list(self, parse_item: Callable[[], T], closer: str) -> list[T]:
        """Comma-separated items up to and including `closer`."""
        if self.accept(closer):
            return []
        items = [parse_item()]
        while self.accept(","):
            items.append(parse_item())
        self.expect(closer)
        return items

    def positions_of(self, keyword: str) -> list[int]:
        """Where one of the keywords that start a definition occurs."""
        return [position for position in self._definitions if self.tokens[position] == keyword]

    @cached_property
    def _definitions(self) -> list[int]:
        return list(compress(count(), map(_DEFINING.__contains__, self.tokens)))
