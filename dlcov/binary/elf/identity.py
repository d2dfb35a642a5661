"""What an ELF file is, and how it names itself and the files that hold its debug info."""

import struct

from dlcov.binary.elf.file import SHT_DYNAMIC, SHT_NOTE, ElfFile
from dlcov.binary.facts import DebugLinks
from dlcov.binary.objectfile import Processor
from dlcov.model.snapshot import Kind

_NT_GNU_BUILD_ID = 3
_DT_SONAME = 14
_DT_FLAGS_1 = 0x6FFFFFFB
_DF_1_PIE = 0x08000000
_EF_MIPS_MICROMIPS = 0x02000000
_MAX_LINK_BYTES = 8192
_MAX_NOTES = 1000
_PROCESSOR_NAMES = {"EM_386": "i386", "EM_SPARC32PLUS": "sparc", "EM_SPARCV9": "sparc"}


def processor_of(elf: ElfFile, tags_addresses: bool) -> Processor:
    name = _PROCESSOR_NAMES.get(elf.machine, elf.machine.removeprefix("EM_").lower())
    if name == "mips" and elf.header.e_flags & _EF_MIPS_MICROMIPS:
        name = "micromips"
    if name in ("riscv", "mips", "micromips"):
        name += str(elf.bits)
    return Processor(name, elf.big_endian, tags_addresses)


def kind_of(elf: ElfFile) -> Kind:
    if elf.relocatable:
        return Kind.OBJECT
    if elf.header.e_type == "ET_EXEC":
        return Kind.PROGRAM
    if elf.header.e_type != "ET_DYN":
        return Kind.OTHER
    entry = struct.Struct(elf.byte_order + ("II" if elf.bits == 32 else "QQ"))
    tags: dict[int, int] = {}
    for section in elf.of_kind(SHT_DYNAMIC):
        data = elf.raw(section)
        tags.update(entry.iter_unpack(data[: len(data) - len(data) % entry.size]))
    # libc.so.6 has an interpreter too, and a static PIE has none.
    has_interpreter = ".interp" in elf.by_name or (not elf.sections and elf.header.e_entry)
    if tags.get(_DT_FLAGS_1, 0) & _DF_1_PIE or (has_interpreter and _DT_SONAME not in tags):
        return Kind.PROGRAM
    return Kind.SHARED_LIBRARY


def build_id_of(elf: ElfFile) -> str:
    # A supplementary file of DWARF 5 has a checksum in place of a build id.
    supplement, checksum = _supplement(elf)
    return _build_id_note(elf) or ("" if supplement else checksum)


def debug_links_of(elf: ElfFile) -> DebugLinks:
    name, rest = _link(elf, ".gnu_debuglink")
    crc = struct.unpack(elf.byte_order + "I", rest[-4:])[0] if len(rest) >= 4 else 0
    return DebugLinks(name, crc, *_supplement(elf))


def _build_id_note(elf: ElfFile) -> str:
    header = struct.Struct(elf.byte_order + "III")
    for section in elf.of_kind(SHT_NOTE):
        notes = elf.raw(section)
        for _ in range(_MAX_NOTES):
            if len(notes) < header.size:
                break
            name_size, size, kind = header.unpack_from(notes)
            start = header.size + name_size + -name_size % 4
            if kind == _NT_GNU_BUILD_ID and bytes(notes[header.size : start]) == b"GNU\0":
                return notes[start : start + min(size, 64)].hex()
            notes = notes[start + size + -size % 4 :]
    return ""


def _link(elf: ElfFile, section_name: str, skip: int = 0) -> tuple[bytes, bytes]:
    """Return the file name that a section holds, and the bytes after it."""
    for section in elf.by_name.get(section_name, []):
        name, _, rest = bytes(elf.contents(section)[skip:_MAX_LINK_BYTES]).partition(b"\0")
        return name, rest
    return b"", b""


def _supplement(elf: ElfFile) -> tuple[bytes, str]:
    if ".debug_sup" in elf.by_name:
        # The name follows a version and a flag, and the checksum follows its length.
        name, rest = _link(elf, ".debug_sup", skip=3)
        return name, rest[1:].hex()
    name, build_id = _link(elf, ".gnu_debugaltlink")
    return name, build_id.hex()
