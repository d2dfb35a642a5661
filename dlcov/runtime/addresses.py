"""From addresses as people have them to addresses in a program's file."""

import os
import re
from dataclasses import dataclass
from functools import cached_property

from dlcov.binary.demangle import demangle, plain_name
from dlcov.binary.facts import Symbol
from dlcov.errors import UsageError
from dlcov.measure.pieces import base_name, unversioned
from dlcov.measure.symbolizer import Symbolizer
from dlcov.runtime.spellings import meant_by
from dlcov.text import shorten, some, suggestion

#: Files are loaded at multiples of this, or of a larger page size.
PAGE = 4096

#: Where gdb puts a position-independent program, on x86-64 and on AArch64.
GDB_LOAD_ADDRESSES = (0x555555554000, 0xAAAAAAAA0000)
_NUMBER = re.compile(r"(0x)?[0-9a-f]{1,16}", re.IGNORECASE)
#: As in `0x1a2c <f+4>`, `prog(f+0x4)`, `(prog+0x1a2c)` and `[0x1a2c]`.
_WRAPPED = re.compile(r"(?:0x\w+ )?<(.+)>|(?P<module>[^\s(]+)?\((.+)\)|\[(.+)\]")
#: The Linux kernel adds the function's size, as in f+0x1a/0x80, and gdb adds the section.
_WITH_OFFSET = re.compile(
    r"(|.*\S)\s*\+\s*(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,19})(?:/0x\w+| in section .*)?"
)
_VERSION = re.compile(r"(?<=\.so)(\.\d+)+$|\.debug$")


@dataclass(frozen=True)
class AskedAddress:
    given: str
    address: int  # in the file; for a frame that is not the program's, in the process
    is_return_address: bool = False
    is_elsewhere: bool = False  # in a library, and not in the program
    module: str | None = None
    function: str | None = None  # as the backtrace names a frame that is elsewhere


def parse_number(word: str) -> int | None:
    """An address is hexadecimal, with or without 0x."""
    return int(word, 16) if _NUMBER.fullmatch(word) else None


def listed_words(text: str) -> list[str]:
    """Split a list of addresses. A line that has a C++ name, or `f + 4`, is one of them."""
    words = []
    for line in text.splitlines():
        is_one = any(mark in line for mark in ("(", "<", " + "))
        words += [line.strip()] if is_one else line.replace(",", " ").split()
    return words


class AddressBook:
    """Turns what was typed or pasted into one program's addresses. `notes` gathers assumptions."""

    def __init__(self, program: Symbolizer, path: str, load_address: int | None = None) -> None:
        self.program = program
        self.path = path
        self.notes: list[str] = []
        image = program.code.image
        self._image = image
        self._base = next((part.address - part.offset for part in image.segments), 0)
        #: What loading added to the file's addresses.
        self.bias = None if load_address is None else load_address - self._base

    def is_named(self, module: str) -> bool:
        """Tell whether a path in a backtrace or a profile is the program's, by its last part."""
        own = (self.path, os.path.realpath(self.path))
        return _module_name(module) in map(_module_name, own)

    @cached_property
    def by_name(self) -> dict[str, list[Symbol]]:
        found: dict[str, list[Symbol]] = {}
        for symbol in self._image.functions:
            found.setdefault(unversioned(symbol.name), []).append(symbol)
        return found

    @cached_property
    def _by_plain_name(self) -> dict[str, list[Symbol]]:
        found: dict[str, list[Symbol]] = {}
        for symbol in self._image.functions:
            found.setdefault(plain_name(base_name(symbol.name)), []).append(symbol)
        return found

    def namesakes(self, printed: str) -> list[Symbol]:
        """Return the symbols that a tool may have printed so. Each demangles in its own way."""
        return self._by_plain_name.get(plain_name(base_name(printed)), [])

    def of_word(self, word: str) -> AskedAddress:
        text = word.strip().rstrip(",:")
        wrapped = _WRAPPED.fullmatch(text)
        if wrapped and (wrapped["module"] is None or self.is_named(wrapped["module"])):
            text = wrapped[wrapped.lastindex or 0]
        number = parse_number(text)
        if number is not None and text not in self.by_name:
            return AskedAddress(word, self._of_number(number))
        with_offset = _WITH_OFFSET.fullmatch(text)
        name, offset = (with_offset[1], with_offset[2]) if with_offset else (text, "0")
        distance = int(offset, 16 if offset[1:2] in ("x", "X") else 10)
        if with_offset and name not in self.by_name and (not name or self.is_named(name)):
            return AskedAddress(word, self.from_module_start(distance))
        symbol = self._symbol_named(name)
        if distance > symbol.size > 0:
            self.notes.append(
                f"{text} is past the end of that function, which has {symbol.size:#x} bytes."
                " Is it from another build?"
            )
        return AskedAddress(word, symbol.address + distance)

    def _of_number(self, number: int) -> int:
        if not self._image.linked:
            # As in a disassembly, an object's addresses count from its first code.
            spans = (region.span for region in self._image.regions)
            return number + next((span.start for span in spans if span.end > span.start), 0)
        if self.bias is not None:
            if number < self.bias:
                raise UsageError(f"{number:#x} is below the load address")
            return number - self.bias
        for load_address in () if self.program.is_code(number) else GDB_LOAD_ADDRESSES:
            if number > load_address and self.program.is_code(number - load_address):
                self.notes.append(f"taking {load_address:#x}, gdb's usual, as the load address")
                return number - load_address
        return number

    def from_module_start(self, offset: int) -> int:
        """In a program with fixed addresses, some tools count from 0 and some from its start."""
        return offset if offset >= self._base > 0 else offset + self._base

    def _symbol_named(self, name: str) -> Symbol:
        symbols = self.by_name.get(name) or meant_by(name, self.namesakes(name))
        by_address = {symbol.address: symbol for symbol in symbols}
        if not self._image.functions:
            missing = "".join(f"; {note}" for note in self.program.code.notes)
            raise UsageError(
                f"{self.path} has no symbols to look {shorten(name, 200)} up in{missing}"
            )
        if not by_address:
            similar = some(demangle(symbol.name) for symbol in self.namesakes(name))
            raise UsageError(
                f"{shorten(name, 200)} is no address, and no function symbol of {self.path}"
                + (
                    f"; it has {similar}"
                    if similar
                    else suggestion(name[:200], self._by_plain_name)
                )
            )
        if len(by_address) > 1:
            listed = (f"{demangle(by_address[at].name)} at {at:#x}" for at in sorted(by_address))
            raise UsageError(f"{name} names several functions; give an address: {some(listed)}")
        return symbols[0]


def _module_name(path: str) -> str:
    return _VERSION.sub("", os.path.basename(path.removesuffix(" (deleted)")))
