"""From addresses as people have them to addresses in a program's file."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from dlcov.binary.demangle import demangle, plain_name
from dlcov.binary.facts import Symbol
from dlcov.debugger.flow import instructions_of
from dlcov.errors import MeasureError, UsageError
from dlcov.measure.pieces import base_name, unversioned
from dlcov.measure.symbolizer import Symbolizer
from dlcov.model.snapshot import Kind
from dlcov.runtime.backtraces import PastedFrame, Pointing
from dlcov.text import shorten, some, suggestion

#: Files are loaded at multiples of this, or of a larger page size.
PAGE = 4096

#: Where gdb puts a position-independent program, on x86-64 and on AArch64.
_GDB_LOAD_ADDRESSES = (0x555555554000, 0xAAAAAAAA0000)
_NUMBER = re.compile(r"(0x)?[0-9a-f]{1,16}", re.IGNORECASE)
#: The Linux kernel adds the function's size, as in f+0x1a/0x80.
_WITH_OFFSET = re.compile(r"(.*?)\s*\+\s*(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,19})(?:/0x\w+)?")
_VERSION = re.compile(r"(?<=\.so)(\.\d+)+$|\.debug$")
_MOST_CALLS_CHECKED = 64


@dataclass(frozen=True)
class AskedAddress:
    given: str
    address: int  # in the file; for a frame that is not the program's, in the process
    is_return_address: bool = False
    is_elsewhere: bool = False  # in a library, and not in the program
    module: str | None = None


def parse_number(word: str) -> int | None:
    """An address is hexadecimal, with or without 0x."""
    return int(word, 16) if _NUMBER.fullmatch(word) else None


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
        self._bias = None if load_address is None else load_address - self._base

    def is_named(self, module: str) -> bool:
        """Tell whether a path in a backtrace or a profile is the program's, by its last part."""
        own = (self.path, os.path.realpath(self.path))
        return _module_name(module) in map(_module_name, own)

    @cached_property
    def _by_name(self) -> dict[str, list[Symbol]]:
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

    # Typed addresses

    def of_word(self, word: str) -> AskedAddress:
        text = word.strip().rstrip(",:")
        if text[:1] + text[-1:] in ("<>", "[]", "()"):
            text = text[1:-1]
        number = parse_number(text)
        if number is not None and text not in self._by_name:
            return AskedAddress(word, self._of_number(number))
        with_offset = _WITH_OFFSET.fullmatch(text)
        name, offset = (with_offset[1], with_offset[2]) if with_offset else (text, "0")
        distance = int(offset, 16 if offset[1:2] in ("x", "X") else 10)
        if with_offset and name not in self._by_name and (not name or self.is_named(name)):
            return AskedAddress(word, self._from_module_start(distance))
        return AskedAddress(word, self._symbol_named(name).address + distance)

    def _of_number(self, number: int) -> int:
        if not self._image.linked:
            # As in a disassembly, an object's addresses count from its first code.
            spans = (region.span for region in self._image.regions)
            return number + next((span.start for span in spans if span.end > span.start), 0)
        if self._bias is not None:
            if number < self._bias:
                raise UsageError(f"{number:#x} is below the load address")
            return number - self._bias
        for load_address in () if self.program.is_code(number) else _GDB_LOAD_ADDRESSES:
            if number > load_address and self.program.is_code(number - load_address):
                self.notes.append(f"taking {load_address:#x}, gdb's usual, as the load address")
                return number - load_address
        return number

    def _from_module_start(self, offset: int) -> int:
        """In a program with fixed addresses, some tools count from 0 and some from its start."""
        return offset if offset >= self._base else offset + self._base

    def _symbol_named(self, name: str) -> Symbol:
        symbols = self._by_name.get(name) or [
            symbol
            for symbol in self.namesakes(name)
            if f"::{name}" in (f"::{demangle(symbol.name)}", *_scopes_of(symbol))
        ]
        by_address = {symbol.address: symbol for symbol in symbols}
        if not self._image.functions:
            missing = "".join(f"; {note}" for note in self.program.code.notes)
            raise UsageError(
                f"{self.path} has no symbols to look {shorten(name, 200)} up in{missing}"
            )
        if not by_address:
            raise UsageError(
                f"{shorten(name, 200)} is no address, and no function symbol of {self.path}"
                + suggestion(name[:200], self._by_plain_name)
            )
        if len(by_address) > 1:
            listed = (f"{demangle(by_address[at].name)} at {at:#x}" for at in sorted(by_address))
            raise UsageError(f"{name} names several functions; give an address: {some(listed)}")
        return symbols[0]

    # Backtraces

    def of_frames(self, frames: Sequence[PastedFrame]) -> list[AskedAddress]:
        modules = self._own_modules(frames)
        own = [frame for frame in frames if frame.module is None or frame.module in modules]
        biases = self._biases(own)
        asked = [self._of_frame(frame, modules, biases) for frame in frames]
        if all(address.is_elsewhere for address in asked):
            named = sorted({frame.module for frame in frames if frame.module} - modules)
            raise MeasureError(
                f"no frame of the backtrace is in {self.path}"
                + (f"; they are in {some(named)}" if named and not own else "")
                + (". Is it from another build? If not, give --load-address" if own else "")
            )
        return asked

    def _own_modules(self, frames: Sequence[PastedFrame]) -> set[str]:
        build_id = self._image.build_id
        ids = {frame.module: frame.build_id for frame in frames if frame.module}
        if same := {module for module in ids if build_id and ids[module] == build_id}:
            return same
        own = set(filter(self.is_named, ids))
        programs = {module for module in ids if ".so" not in module.rpartition("/")[2]}
        if not own and len(programs) == 1 and self._image.kind is Kind.PROGRAM:
            own = programs
            self.notes.append(f"taking the backtrace's {some(own)} to be {self.path}")
        for module in own:
            if build_id and ids[module]:
                raise MeasureError(
                    f"the backtrace is from another build: its {module} has the build id"
                    f" {ids[module]}, and {self.path} has {build_id}"
                )
        return own

    def _in_file(self, frame: PastedFrame) -> int | None:
        """Return a frame's address in the file, if the frame gives that."""
        if frame.offset is None:
            return None
        if frame.symbol is None:
            return self._from_module_start(frame.offset)
        for symbol in self._by_name.get(frame.symbol, []):
            if ((frame.address or 0) - frame.offset - symbol.address) % PAGE == 0:
                return symbol.address + frame.offset
        if frame.symbol in self._by_name:
            raise MeasureError(
                f"the backtrace is from another build: its {frame.symbol} is at another address"
                f" than in {self.path}"
            )
        return None

    def _biases(self, frames: list[PastedFrame]) -> list[int]:
        """Return what loading added to the addresses. A paste may hold several runs."""
        if self._bias is not None:
            return [self._bias]
        pairs = ((frame.address, self._in_file(frame)) for frame in frames)
        stated = [
            live - stored for live, stored in pairs if live is not None and stored is not None
        ]
        unplaced = [frame for frame in frames if frame.offset is None]
        usual = [0, *_GDB_LOAD_ADDRESSES]
        return (
            list(dict.fromkeys(stated))
            or self._biases_by_names(unplaced)
            or [bias for bias in usual if any(self._fits(frame, bias) for frame in unplaced)][:1]
        )

    def _fits(self, frame: PastedFrame, bias: int) -> bool:
        address = (frame.address or 0) - bias
        is_nameless = set(frame.functions) <= {"??"} or not self._image.functions
        return is_nameless and address > 0 and self.program.is_code(address)

    def _biases_by_names(self, frames: list[PastedFrame]) -> list[int]:
        """Find the load address that puts the most frames into the functions that they name."""
        votes = Counter(bias for frame in frames for bias in set(self._possible_biases(frame)))
        most = max(votes.values(), default=0)
        best = [bias for bias, count in votes.items() if count == most]
        usual = [bias for bias in best if bias == 0 or bias in _GDB_LOAD_ADDRESSES]
        if len(best) > 1 and not usual:
            # A function of several pages leaves a choice, but a return address follows a call.
            returns = [frame for frame in frames if frame.pointing is not Pointing.AT]
            calls = {
                bias: sum(
                    self._follows_call(frame, bias) for frame in returns[:_MOST_CALLS_CHECKED]
                )
                for bias in best[:_MOST_CALLS_CHECKED]
            }
            best = [bias for bias in calls if calls[bias] == max(calls.values())]
            if len(best) > 1:
                raise UsageError(
                    f"the backtrace does not tell where {self.path} was loaded; give --load-address"
                )
        chosen = (usual or best)[:1]
        named = sum(any(map(self.namesakes, frame.functions[-1:])) for frame in frames)
        if chosen and most < named:
            self.notes.append(
                f"only {most} of {named} frames fall in the functions that the backtrace names."
                " Is it from another build, or from several runs?"
            )
        return chosen

    def _possible_biases(self, frame: PastedFrame) -> Iterator[int]:
        if frame.address is None or not frame.functions:
            return
        address = frame.address - (frame.pointing is Pointing.AFTER)
        for symbol in self.namesakes(frame.functions[-1]):
            highest = (address - symbol.address) // PAGE * PAGE
            yield from range(highest, max(address - symbol.address - symbol.size, -1), -PAGE)

    def _follows_call(self, frame: PastedFrame, bias: int) -> bool:
        address = (frame.address or 0) - bias - (frame.pointing is Pointing.AFTER)
        piece = self.program.piece_at(address)
        instructions = [] if piece is None else instructions_of(self.program, piece)
        return any(
            step.is_call and step.address <= address < step.address + step.size
            for step in instructions
        )

    def _of_frame(self, frame: PastedFrame, modules: set[str], biases: list[int]) -> AskedAddress:
        is_x86 = self._image.processor.name in ("x86_64", "i386")
        # A second step back stays inside an x86 call, so it is safe whether or not one was taken.
        steps_back = frame.pointing is Pointing.AFTER or (
            frame.pointing is Pointing.INSIDE and is_x86
        )
        if frame.module is None or frame.module in modules:
            stated = self._in_file(frame)
            unloaded = [(frame.address or 0) - bias for bias in biases]
            for address in unloaded if stated is None else [stated]:
                if address >= steps_back and self.program.is_code(address - steps_back):
                    return AskedAddress(frame.given, address, steps_back)
        address = (frame.offset or 0) if frame.address is None else frame.address
        return AskedAddress(frame.given, address, is_elsewhere=True, module=frame.module)


def _module_name(path: str) -> str:
    return _VERSION.sub("", os.path.basename(path.removesuffix(" (deleted)")))


def _scopes_of(symbol: Symbol) -> list[str]:
    """Return ::a::b::f, ::b::f and ::f for a::b::f(int)."""
    parts = demangle(symbol.name).partition("(")[0].split("::")
    return ["::" + "::".join(parts[start:]) for start in range(len(parts))]
