"""A traced process's memory: what is mapped in it, and the traps that are written there."""

import os
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dlcov.errors import DlcovError
from dlcov.runtime import x86_64 as processor
from dlcov.runtime.hooks import Hook
from dlcov.runtime.programs import Program, Programs, TrapSite
from dlcov.text import path_text, text_of

_CLOSED = (
    "Linux hides the memory of a program that is not readable, or that has turned off"
    " PR_SET_DUMPABLE. Trace it as root"
)


@dataclass(frozen=True)
class Mapping:
    """Executable memory that is a private copy of part of a file."""

    start: int
    end: int
    offset: int
    inode: int
    path: str

    def offset_of(self, address: int) -> int:
        return address - self.start + self.offset

    def address_of(self, offset: int) -> int:
        return offset - self.offset + self.start


@dataclass(frozen=True)
class Trap:
    """A breakpoint in one process."""

    address: int
    mapping: Mapping
    program: Program
    site: TrapSite


class Memory:
    """One process's memory. Its methods take any live thread of that process."""

    def __init__(self, programs: Programs, parent: "Memory | None" = None) -> None:
        self.parent = parent  # of which this is a copy, made by fork
        self._programs = programs
        self._mapped: dict[Mapping, Program | None] = {}
        self._hooks: dict[Mapping, dict[int, Hook]] = {}  # by offset in the file
        self._descriptor: int | None = None

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor, self._mapped, self._hooks, self.parent = None, {}, {}, None

    def refresh(self, thread: int, inherited: bool = False) -> None:
        """Set traps in what is newly mapped, unless it is inherited and has them already."""
        earlier = self.parent if inherited and self.parent else self
        known, known_hooks = earlier._mapped, earlier._hooks
        try:
            if self._descriptor is None:
                self._descriptor = os.open(f"/proc/{thread}/mem", os.O_RDWR)
            mappings = _read_mappings(thread)
        except PermissionError as error:
            name = text_of(Path(f"/proc/{thread}/comm").read_bytes().strip())
            if inherited and any(known.values()):
                # Nothing can take its traps back.
                raise DlcovError(f"a child of {name} cannot be traced: {_CLOSED}") from error
            self._programs.warnings.append(f"what {name} loads is not traced: {_CLOSED}")
            return
        self._mapped, self._hooks = {}, {}
        for mapping in mappings:
            if mapping in known:
                self._mapped[mapping], self._hooks[mapping] = known[mapping], known_hooks[mapping]
                continue
            program = self._mapped[mapping] = self._programs.at(mapping.path)
            # Before a program's first instruction, the only other file is the dynamic linker.
            self._hooks[mapping] = self._programs.hooks.in_file(mapping.path, is_initial=not known)
            if not inherited:
                self._set_hooks(mapping)
                if program is not None:
                    self._set_traps(mapping, program)

    def hook_at(self, address: int) -> Hook | None:
        for mapping, hooks in self._hooks.items():
            if mapping.start <= address < mapping.end:
                return hooks.get(mapping.offset_of(address))
        return None

    def trap_at(self, address: int) -> Trap | None:
        """Return the trap at an address, even if another thread has just removed it."""
        for mapping, program in self._mapped.items():
            if program is not None and mapping.start <= address < mapping.end:
                site = program.sites.get(mapping.offset_of(address))
                return None if site is None else Trap(address, mapping, program, site)
        return None

    def remove(self, trap: Trap) -> None:
        """Remove a trap here and in the parents, whose later children then do not inherit it."""
        self._write(trap.address, trap.site.code)
        parent = self.parent
        while parent is not None and trap.mapping in parent._mapped:
            with suppress(OSError):  # It runs meanwhile, and may be unloading that library.
                parent._write(trap.address, trap.site.code)
            parent = parent.parent

    def read(self, address: int, size: int) -> bytes:
        assert self._descriptor is not None
        return os.pread(self._descriptor, size, address)

    def _write(self, address: int, data: bytes | bytearray) -> None:
        assert self._descriptor is not None
        os.pwrite(self._descriptor, data, address)

    def _set_hooks(self, mapping: Mapping) -> None:
        for address in map(mapping.address_of, self._hooks[mapping]):
            if mapping.start <= address < mapping.end:
                self._write(address, processor.TRAP)

    def _set_traps(self, mapping: Mapping, program: Program) -> None:
        bounds = (mapping.offset, mapping.offset_of(mapping.end))
        first, last = (bisect_left(program.offsets, bound) for bound in bounds)
        offsets = [offset for offset in program.offsets[first:last] if offset not in program.hits]
        if not offsets:
            return
        start, size = mapping.address_of(offsets[0]), offsets[-1] - offsets[0] + len(processor.TRAP)
        code = bytearray(self.read(start, size))
        if len(code) < size:
            raise ProcessLookupError  # it was killed meanwhile
        for offset in offsets:
            place = slice(offset - offsets[0], offset - offsets[0] + len(processor.TRAP))
            if code[place] not in (program.sites[offset].code, processor.TRAP):
                raise DlcovError(
                    f"{path_text(mapping.path)}: the code in memory is not the code in the file;"
                    " was it rebuilt during the run, or does it rewrite itself?"
                )
            code[place] = processor.TRAP
        self._write(start, code)


def _read_mappings(thread: int) -> list[Mapping]:
    mappings = []
    with open(f"/proc/{thread}/maps", "rb") as maps:
        for line in maps:
            addresses, permissions, offset, _, inode, *path = line.rstrip(b"\n").split(None, 5)
            if permissions.endswith(b"xp") and path and path[0].startswith(b"/"):
                start, end = (int(bound, 16) for bound in addresses.split(b"-"))
                # A file that is removed while it is mapped is still the same mapping.
                name = os.fsdecode(path[0].removesuffix(b" (deleted)").replace(b"\\012", b"\n"))
                mappings.append(Mapping(start, end, int(offset, 16), int(inode), name))
    return mappings
