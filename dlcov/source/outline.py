"""A source cut into items: its function definitions, declarations and preprocessor directives.

Macros keep C from being parsed, so this goes by brackets alone. It reads a skeleton, which has one
letter for each token: a sign stands for itself, `n` for a name, `0` for a constant, and the letters
of `_C_KEYWORDS` and `_RUST_KEYWORDS` for keywords.
"""

import re
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat

from dlcov.source.tokens import DIRECTIVE_END, DIRECTIVE_START, FIRST_WORD, Tokens, word

_C_KEYWORDS = {
    "c": "class enum struct union",
    "m": "namespace",
    "q": "const constexpr",
    "r": "for",
    "s": "static",
    "t": "auto bool _Bool char double float int long short signed unsigned void",
    "k": "break case catch continue default delete do else extern false goto if inline new"
    " noexcept NULL nullptr operator register restrict return sizeof switch template this throw"
    " true try typedef typename using virtual volatile while",
}
_RUST_KEYWORDS = {
    "c": "enum struct trait type",
    "f": "fn",
    "l": "let",
    "m": "mod",
    "q": "const",
    "r": "for",
    "s": "static",
    "t": "bool char f32 f64 i8 i16 i32 i64 i128 isize str u8 u16 u32 u64 u128 usize",
    "k": "as async await break continue crate dyn else extern false if impl in loop match move mut"
    " pub ref return self Self super true unsafe use where while",
}
_C_LETTERS, _RUST_LETTERS = (
    {word(keyword): letter for letter, listed in table.items() for keyword in listed.split()}
    for table in (_C_KEYWORDS, _RUST_KEYWORDS)
)
_DEFINE, _ENDIF = word("define"), word("endif")
_IFS = {word(name) for name in ("if", "ifdef", "ifndef")}
_ELSES = {word(name) for name in ("else", "elif", "elifdef", "elifndef")}

_DIRECTIVE = re.compile(f"{DIRECTIVE_START}[^{DIRECTIVE_END}]*+{DIRECTIVE_END}?")
_STRUCTURE = re.compile(_DIRECTIVE.pattern + r"|[{}()\[\];]")
_DECLARATOR_SIGN = re.compile(_DIRECTIVE.pattern + r"|[n()\[\]{}=,]")
_C_PARAMETER = re.compile(r"n\([sqck]*[nt][nt:q]*?[*&q]*n[,)\[]")
_RUST_PARAMETER = re.compile(r"fn[^(]*\(k?n:")


@dataclass(eq=False, slots=True)
class Item:
    """The tokens from `start` up to `end`."""

    start: int
    end: int
    body: int | None = None  # where the braces of a function open
    is_private: bool = False  # it stands in a namespace without a name


class Outline:
    def __init__(self, tokens: Tokens) -> None:
        self.is_rust = tokens.is_rust
        rows = tokens.stream.split("\n")
        stream = "".join(rows)
        #: The line of each token.
        self.lines = list(chain.from_iterable(map(repeat, range(1, len(rows) + 1), map(len, rows))))
        count = len(tokens.words) // 4
        hashes = dict(enumerate(struct.unpack_from(f">{count}I", tokens.words), FIRST_WORD))
        codes = list(map(ord, stream))
        #: Each token as a number, which is the same in every source.
        self.words = tuple(map(hashes.get, codes, codes))
        keywords = _RUST_LETTERS if tokens.is_rust else _C_LETTERS
        self.skeleton = stream.translate(
            {code: keywords.get(hash, "0n"[hash & 1]) for code, hash in hashes.items()}
        )
        splitter = _Splitter(self)
        self.items = splitter.items
        #: False if macros or conditionals hide a bracket, so that an item may hold many functions.
        self.is_balanced = splitter.is_balanced

    def tokens_on(self, line: int) -> range:
        return range(bisect_left(self.lines, line), bisect_right(self.lines, line))

    def items_on(self, line: int) -> list[Item]:
        """Return the functions that have a token on a line or, without any, the other items."""
        tokens = self.tokens_on(line)
        if not tokens:
            return []
        first, last = (bisect_right(self._starts, at) - 1 for at in (tokens[0], tokens[-1]))
        items = self.items[first : last + 1]
        return [item for item in items if item.body is not None] or items

    def end_of_function(self, line: int) -> int | None:
        """Return the line on which the function that has this line closes."""
        ends = (self.lines[item.end - 1] for item in self.items_on(line) if item.body is not None)
        return max(ends, default=None) if self.is_balanced else None

    @cached_property
    def _starts(self) -> list[int]:
        return [item.start for item in self.items]

    def text_of(self, item: Item) -> tuple[int, ...]:
        return self.words[item.start : item.end]

    def is_directive(self, item: Item) -> bool:
        return self.skeleton[item.start] == DIRECTIVE_START

    def is_macro(self, item: Item) -> bool:
        return self.is_directive(item) and _DEFINE in self.words[item.start + 2 : item.start + 3]

    def head_of(self, item: Item) -> str:
        """Return the skeleton of an item, less a function's body."""
        return self.skeleton[item.start : item.end if item.body is None else item.body + 1]

    def has_parameter(self, item: Item) -> bool:
        pattern = _RUST_PARAMETER if self.is_rust else _C_PARAMETER
        return item.body is not None and pattern.search(self.head_of(item)) is not None

    def names_in(self, start: int, end: int) -> set[int]:
        found = zip(self.words[start:end], self.skeleton[start:end], strict=True)
        return {name for name, letter in found if letter == "n"}

    def declared_by(self, item: Item) -> list[int]:
        """Return the names that an item introduces: a function, variable, type, field or macro."""
        return [self.words[at] for at in self.declarators(item)]

    def declarators(self, item: Item) -> Iterator[int]:
        """Yield the position of each name that the item introduces."""
        head = self.head_of(item)
        if self.is_directive(item):
            if self.is_macro(item) and head[3:4] == "n":
                yield item.start + 3
            return
        depth, in_value = 0, False
        for match in _DECLARATOR_SIGN.finditer(head):
            sign, at = match[0], match.start()
            if sign in "([{":
                depth += 1
            elif sign in ")]}":
                depth = max(depth - 1, 0)
            elif sign in "=," and not depth:
                in_value = sign == "="
            elif sign == "n" and not in_value:
                before, after = head[max(at - 2, 0) : at], head[at + 1 : at + 2]
                is_last_word = after in "(;,=[{}:" or before[-1:] in ("c", "f")
                if (is_last_word and not depth) or (before, after, depth) == ("(*", ")", 1):
                    yield item.start + at


class _Splitter:
    """Ends an item at each `;`, scope brace or function's end that is outside all brackets."""

    def __init__(self, outline: Outline) -> None:
        self.items: list[Item] = []
        self._outline, self._skeleton = outline, outline.skeleton
        self._start, self._depth = 0, 0
        self._body: int | None = None
        self._scopes: list[bool] = []  # open classes and namespaces; True for a private one
        self._conditions: list[int] = []  # the depth at each open #if
        self.is_balanced = True
        for match in _STRUCTURE.finditer(self._skeleton):
            self._step(match[0][0], match.start(), match.end())
        self.is_balanced &= not self._depth
        if self._start < len(self._skeleton):
            self._close(len(self._skeleton))

    def _step(self, sign: str, at: int, end: int) -> None:
        if sign == DIRECTIVE_START:
            self._directive(at, end)
        elif sign in "([" or (sign == "{" and self._depth):
            self._depth += 1
        elif sign == "{":
            self._open_brace(at, end)
        elif self._depth:
            self._depth -= sign != ";"
            # A constructor's initializers have braces of their own: `A() : b{1}, c{2} {}`.
            is_over = sign == "}" and self._skeleton[end : end + 1] not in (",", "{")
            if not self._depth and self._body is not None and is_over:
                self._close(end)
        elif sign in "};":
            self._close(end)
            if sign == "}":
                self.is_balanced &= bool(self._scopes)
                del self._scopes[-1:]

    def _directive(self, at: int, end: int) -> None:
        kind = self._outline.words[at + 2] if at + 2 < end else None
        if kind in _IFS:
            self._conditions.append(self._depth)
        elif kind in _ELSES and self._conditions:
            self._depth = self._conditions[-1]  # Each branch may open the same bracket.
        elif kind == _ENDIF:
            del self._conditions[-1:]
        if self._start == at:
            self._close(end)

    def _open_brace(self, at: int, end: int) -> None:
        if self._body is not None or self._skeleton[at - 1 : at] == "=":
            self._depth = 1
            return
        head = _DIRECTIVE.sub("", self._skeleton[self._start : at])
        if self._outline.is_rust:
            is_function = "fn" in head
        elif head:
            is_function = head.rfind(")") > max(head.rfind("c"), head.rfind("m"))
        else:
            is_function = self._take_back_parameters()
        if is_function:
            self._body, self._depth = at, 1
        else:
            self._close(end)
            self._scopes.append(head == "m")

    def _take_back_parameters(self) -> bool:
        """Find the start of a K&R definition, whose parameters were read as declarations."""
        for count, item in enumerate(reversed(self.items[-32:]), 1):
            if item.body is not None:
                break
            if not self._outline.is_directive(item) and "n(" in self._outline.head_of(item):
                self._start = item.start
                del self.items[-count:]
                return True
        return False

    def _close(self, end: int) -> None:
        self.items.append(Item(self._start, end, self._body, self._scopes[-1:] == [True]))
        self._start, self._body = end, None
