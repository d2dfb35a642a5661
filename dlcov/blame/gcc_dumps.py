"""The formats of GCC's dumps: GIMPLE with -lineno, and RTL."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dlcov.blame.dumps import Dialect, Statement
from dlcov.blame.trace import Line
from dlcov.text import text_of

_FUNCTION = re.compile(rb"\n;; Function [^\n]* \(\*?(\S+), funcdef_no=")

_LOCATION = rb"\[([^\n]+?):(\d+):\d+(?: discrim \d+)?\] "
_LEADING_LOCATION = re.compile(rb" +" + _LOCATION)
_ANY_LOCATION = re.compile(rb"\[[^\]\n]+:\d+:\d+(?: discrim \d+)?\] ")
# Variable bindings, hints, labels, braces and clobbers have locations but never get a row.
_NO_ROW = re.compile(rb"# DEBUG (?!BEGIN_STMT|INLINE_ENTRY)|// |[{}]|.*:$|.*\{CLOBBER|GIMPLE_NOP")
_GIMPLE_BLOCK = re.compile(rb"  <bb (\d+)>")
_GIMPLE_OPCODES = (
    ("marker", re.compile(r"# DEBUG")),
    ("goto", re.compile(r"goto ")),
    ("cond", re.compile(r"if \(")),
    ("switch", re.compile(r"switch \(")),
    ("return", re.compile(r"return\b")),
    ("resx", re.compile(r"resx |eh_dispatch ")),
    ("asm", re.compile(r"__asm__")),
    ("call", re.compile(r"(.* = )?[^=()]*[\w>)] \(.*\);|.*OBJ_TYPE_REF")),
    ("assign", re.compile(r".* =(\{v\})? ")),
)
_SSA_RESULT = re.compile(r"([\w.$]*_\d+) = ")

_RTL_START = re.compile(rb"\n\(note \d+ 0 ")
_RTL_HEAD = re.compile(rb"(insn|jump_insn|call_insn|debug_insn|note)\S* (\d+) \d+ \d+ (?:\d+ )?")
_RTL_LOCATION = re.compile(rb' "([^"\n]+)":(\d+)(?::\d+)?(?: discrim \d+)? -?\d')
_RTL_MARKER = re.compile(rb"(.+):(\d+) NOTE_INSN_(?:BEGIN_STMT|INLINE_ENTRY)")


def _functions(dump: bytes) -> Iterator[tuple[str, bytes]]:
    parts = _FUNCTION.split(b"\n" + dump)
    return zip(map(text_of, parts[1::2]), parts[2::2], strict=True)


class Definition(NamedTuple):
    name: str
    signature: bytes
    body: bytes


class Gimple(Dialect):
    def functions(self, dump: bytes) -> Iterator[tuple[str, bytes]]:
        """Yield each function's name and body, without what the pass said before it."""
        return ((found.name, found.body) for found in self.definitions(dump))

    def definitions(self, dump: bytes) -> Iterator[Definition]:
        for name, section in _functions(dump):
            start = section.rfind(b"\n{\n")
            if start >= 0:
                signature = section[section.rfind(b"\n", 0, start) : start]
                yield Definition(name, signature, section[start : section.find(b"\n}\n", start)])

    def split(self, text: bytes) -> Sequence[bytes]:
        return text.split(b"\n")

    def line(self, piece: bytes) -> Line | None:
        location = _LEADING_LOCATION.match(piece)
        if location is None or _NO_ROW.match(piece, location.end()):
            return None
        return Line(self.key_of(location[1]), int(location[2]))

    def statement(self, piece: bytes) -> Statement | None:
        bare = _ANY_LOCATION.sub(b"", piece).strip()
        if _NO_ROW.match(bare):
            return None
        code = text_of(bare)
        line = self.known_line(piece)
        opcode = next((name for name, form in _GIMPLE_OPCODES if form.match(code)), None)
        if opcode is None and line is None:
            return None
        result = _SSA_RESULT.match(code)
        jumps = opcode in ("goto", "cond", "switch", "return")
        return Statement(opcode or "statement", code, line, result[1] if result else "", jumps)

    def block(self, piece: bytes) -> bytes | None:
        label = _GIMPLE_BLOCK.match(piece)
        return label[1] if label else None


class Rtl(Dialect):
    def functions(self, dump: bytes) -> Iterator[tuple[str, bytes]]:
        """Yield each function's name and insns. Some passes print them twice: take the last."""
        for name, section in _functions(dump):
            starts = [start.start() for start in _RTL_START.finditer(section)]
            if starts:
                yield name, section[starts[-1] :]

    def split(self, text: bytes) -> Sequence[bytes]:
        return text.split(b"\n(")

    def line(self, piece: bytes) -> Line | None:
        head = _RTL_HEAD.match(piece)
        if head is None or piece.startswith((b"(var_location", b"(use ", b"(clobber "), head.end()):
            return None
        if head[1] == b"note":
            location = _RTL_MARKER.match(piece, head.end())
        else:
            location = _RTL_LOCATION.search(piece)
        return Line(self.key_of(location[1]), int(location[2])) if location else None

    def statement(self, piece: bytes) -> Statement | None:
        head = _RTL_HEAD.match(piece)
        if head is None:
            return None
        line = self.known_line(piece)
        if head[1] in (b"note", b"debug_insn"):
            return Statement("marker", "(debug_marker)", line) if line else None
        location = _RTL_LOCATION.search(piece)
        pattern = piece[head.end() : location.start() if location else None]
        code = text_of(b" ".join(pattern.split()))
        return Statement(text_of(head[1]), code, line, f"insn {int(head[2])}", b"jump" in head[1])

    def block(self, piece: bytes) -> bytes | None:
        label = re.match(rb"note (\d+) .*NOTE_INSN_BASIC_BLOCK", piece)
        return label[1] if label else None
