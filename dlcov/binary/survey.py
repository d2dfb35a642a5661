"""A first look at an ELF file: what it is, and which other files its debug info needs."""

import re
import struct

import xxhash

from dlcov.binary.companions import Companions
from dlcov.binary.dwarf import Dwarf
from dlcov.binary.elf import SHT_DYNAMIC, SHT_NOTE, ElfFile
from dlcov.binary.facts import SplitLink, Survey
from dlcov.binary.image import Image
from dlcov.model.snapshot import Kind

_NT_GNU_BUILD_ID = 3
_DT_SONAME = 14
_DT_FLAGS_1 = 0x6FFFFFFB
_DF_1_PIE = 0x08000000
#: DW_AT_dwo_name or its GNU forerunner, with a string form. A false match only costs time.
_DWO_NAME = re.compile(rb"(\x76|\xb0\x42)[\x08\x0e\x1a\x1f\x25-\x28]")
_MAX_LINK_BYTES = 8192
_MAX_NOTES = 1000


def survey(elf: ElfFile) -> Survey:
    image = Image(elf)
    name, rest = _link(elf, ".gnu_debuglink")
    crc = struct.unpack(elf.byte_order + "I", rest[-4:])[0] if len(rest) >= 4 else 0
    supplement_link, supplement_id = _supplement(elf)
    code = [section for section in elf.code_sections if section.size]
    debug_sections = [
        section
        for section_name, sections in elf.by_name.items()
        if section_name.startswith(".debug_")
        for section in sections
    ]
    return Survey(
        kind=kind_of(elf),
        # A supplementary file of DWARF 5 has a checksum in place of a build id.
        build_id=_build_id(elf) or ("" if supplement_link else supplement_id),
        code_hash=code_hash(image),
        has_line_section=any(map(elf.raw, elf.by_name.get(".debug_line", []))),
        is_debug_file=bool(code) and not any(section.has_bytes for section in code),
        weight=sum(map(elf.inflated_size, debug_sections)),
        debug_link=name,
        debug_link_crc=crc,
        supplement_link=supplement_link,
        supplement_id=supplement_id,
        split_links=_split_links(image),
    )


def code_hash(image: Image) -> str:
    """Return a hash of the executable sections' bytes, or "" if they have none."""
    hasher = xxhash.xxh3_128()
    parts = [region.code for region in image.regions if region.code]
    for part in parts:
        hasher.update(part)
    return hasher.hexdigest() if parts else ""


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


def _build_id(elf: ElfFile) -> str:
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


def _split_links(image: Image) -> list[SplitLink]:
    if ".debug_addr" not in image.elf.by_name:
        return []
    if not any(map(_DWO_NAME.search, image.load_each(".debug_abbrev"))):
        return []
    dwarf = Dwarf(image, Companions(), locations=False)
    links = [SplitLink(unit.directory, unit.dwo_name) for unit in dwarf.info.units if unit.dwo_name]
    dwarf.close()
    return list(dict.fromkeys(links))
