"""The debug map: a linked file's DWARF stays in its objects, and it lists where their code went."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from dlcov.binary.errors import DamagedError
from dlcov.binary.facts import Move, Span, Symbol
from dlcov.binary.macho.file import MAX_ADDRESS, MachOFile
from dlcov.binary.macho.magic import MAGICS
from dlcov.binary.objectfile import DebugSource, ObjectFinder
from dlcov.text import some, text_of

#: Linkers differ on whether a function's size takes in the padding after it.
#: These are the bytes of x86's and Arm64's no-operations. A return is not made of them.
_PADDING_BYTES = bytes.fromhex("00 03 0f 1f 20 2e 40 44 66 80 84 90 cc d5")
_MOST_PADDING = 64
#: Indexes of names, and other sections that no figure needs.
_UNREAD = (".debug_names", ".debug_aranges", ".debug_macro", ".debug_macinfo", ".debug_frame")


@dataclass
class DebugMap:
    """What came of following a debug map to its objects."""

    sources: list[DebugSource] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        problems = {"missing": self.missing, "from another build": self.stale}
        return [
            f"it has no dSYM of its own, and objects in its debug map are {problem}: {some(names)}"
            for problem, names in problems.items()
            if names
        ]


def follow(program: MachOFile, find: ObjectFinder) -> DebugMap:
    found = DebugMap()
    for path, entries in program.debug_map.items():
        name = text_of(os.path.basename(path))
        # An object that gave the program only data has nothing to measure.
        for functions in filter(None, entries):
            _add_object(found, name, program, functions, find(path))
    return found


def _add_object(
    found: DebugMap,
    name: str,
    program: MachOFile,
    functions: list[Symbol],
    candidates: Iterable[memoryview],
) -> None:
    failures = found.missing
    # A build for another system may have an object of the same name.
    for data in (data for data in candidates if bytes(data[:4]) in MAGICS):
        try:
            source = _source(MachOFile(data), program, functions)
        except DamagedError as error:
            raise DamagedError(f"its object {name} is damaged: {error}") from error
        if source is not None:
            found.sources.append(source)
            return
        failures = found.stale
    failures.append(name)


def _source(
    candidate: MachOFile, program: MachOFile, functions: list[Symbol]
) -> DebugSource | None:
    """Return an object's DWARF, or None if it does not hold the functions that were linked.

    The map also records the object's time, but copying a build changes that and nothing else.
    """
    if candidate.cpu != program.cpu or ".debug_line" not in candidate.debug_sections:
        return None
    defined = {symbol.name: symbol for symbol in candidate.code_symbols}
    moves = []
    # ld64 gives an alias the size 0.
    for linked in (function for function in functions if function.size):
        symbol = defined.get(linked.name)
        if symbol is None or not _has_size(candidate, symbol, linked.size):
            return None
        if linked.address + linked.size > MAX_ADDRESS:
            return None
        span = Span(symbol.address, symbol.address + linked.size)
        moves.append(Move(span, linked.address & program.processor.address_mask))
    # Copied, since a program can have more objects than may be open at once.
    names = (name for name in candidate.debug_sections if name not in _UNREAD)
    sections = {name: bytes(candidate.load(name)) for name in names}
    return DebugSource(lambda name: sections.get(name, b""), moves)


def _has_size(file: MachOFile, symbol: Symbol, size: int) -> bool:
    if symbol.size <= size:
        return symbol.size == size
    surplus = file.code_in(Span(symbol.address + size, symbol.address + symbol.size))
    return len(surplus) < _MOST_PADDING and not bytes(surplus).strip(_PADDING_BYTES)
