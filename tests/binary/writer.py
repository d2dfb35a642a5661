"""A small ELF and DWARF writer, so that a test's rows and DIEs stand beside its assertions."""

import struct
from dataclasses import dataclass, field

TEXT = 0x1000
FORMS = {"addr": 0x01, "data4": 0x06, "string": 0x08, "ref4": 0x13, "offset": 0x17, "expr": 0x18}
TAGS = {
    "parameter": 0x05,
    "block": 0x0B,
    "unit": 0x11,
    "subroutine_type": 0x15,
    "inlined": 0x1D,
    "subprogram": 0x2E,
    "variable": 0x34,
    "call_site": 0x48,
    "parameter_pack": 0x4108,
}
#: Each attribute's number, and the form that it is written in.
ATTRIBUTES = {
    "location": (0x02, "expr"),
    "locations": (0x02, "offset"),
    "name": (0x03, "string"),
    "stmt_list": (0x10, "offset"),
    "low_pc": (0x11, "addr"),
    "size": (0x12, "data4"),
    "comp_dir": (0x1B, "string"),
    "const_value": (0x1C, "data4"),
    "inline": (0x20, "data4"),
    "producer": (0x25, "string"),
    "origin": (0x31, "ref4"),
    "file": (0x3A, "data4"),
    "line": (0x3B, "data4"),
    "declaration": (0x3C, "data4"),
    "ranges": (0x55, "offset"),
    "linkage_name": (0x6E, "string"),
    "call_origin": (0x7F, "ref4"),
}


def uleb(value):
    more = value >> 7
    return bytes([value & 0x7F | 0x80]) + uleb(more) if more else bytes([value])


def sleb(value):
    if -64 <= value < 64:
        return bytes([value & 0x7F])
    return bytes([value & 0x7F | 0x80]) + sleb(value >> 7)


def string(text):
    return (text if isinstance(text, bytes) else text.encode()) + b"\0"


def with_length(body):
    return struct.pack("<I", len(body)) + body


@dataclass(frozen=True)
class Row:
    address: int
    line: int
    file: int = 1
    is_stmt: bool = True


def row(address, line, file=1, is_stmt=True):
    return Row(address, line, file, is_stmt)


def set_address(address):
    return b"\0\x09\x02" + struct.pack("<Q", address)


def sequence(*rows, end):
    """Return a sequence's opcodes. With `end=None` it lacks its end_sequence."""
    program, line, is_stmt = b"", 1, True
    address = None
    for each in rows:
        if address is None or each.address < address:
            program += set_address(each.address)
        else:
            program += b"\x02" + uleb(each.address - address)
        program += b"\x03" + sleb(each.line - line) + b"\x04" + uleb(each.file)
        program += b"\x06" * (each.is_stmt != is_stmt) + b"\x01"
        address, line, is_stmt = each.address, each.line, each.is_stmt
    return program if end is None else program + b"\x02" + uleb(end - address) + b"\0\x01\x01"


def line_table(*sequences, version=4, files=("a.c",), directories=(), md5=None):
    """`files` are in the table's own order, each a name or (name, directory index)."""
    entries = [each if isinstance(each, tuple) else (each, 0) for each in files]
    if version < 5:
        names = b"".join(map(string, directories)) + b"\0"
        names += b"".join(string(name) + bytes([index, 0, 0]) for name, index in entries) + b"\0"
    else:
        directories = directories or ("/src",)
        names = b"\x01\x01\x08" + uleb(len(directories)) + b"".join(map(string, directories))
        names += b"\x03\x01\x08\x02\x0f\x05\x1e" + uleb(len(entries))
        names += b"".join(
            string(name) + uleb(index) + (md5 or bytes(16)) for name, index in entries
        )
    operand_counts = bytes([0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
    header = b"\x01" + b"\x01" * (version >= 4) + struct.pack("<BbBB", 1, -5, 14, 13)
    start = struct.pack("<H", version) + b"\x08\0" * (version >= 5)
    return with_length(start + with_length(header + operand_counts + names) + b"".join(sequences))


class Die:
    """A DIE. An attribute whose value is another Die refers to it, and that one must come first."""

    def __init__(self, tag, *children, **attributes):
        self.tag, self.children, self.attributes = tag, children, attributes
        self.offset = None


def debug_info(*roots):
    """Return .debug_info and .debug_abbrev, in DWARF 4, with a unit for each root."""
    info, abbreviations = b"", bytearray()
    for root in roots:
        unit = bytearray(struct.pack("<HIB", 4, len(abbreviations), 8))
        codes = {}
        pending = [root]
        while pending:
            die = pending.pop()
            if die is None:
                unit += b"\0"
                continue
            die.offset = 4 + len(unit)
            unit += _encode(die, codes)
            pending += [None, *reversed(die.children)] if die.children else []
        abbreviations += b"".join(uleb(code) + shape for shape, code in codes.items()) + b"\0"
        info += with_length(bytes(unit))
    return {".debug_info": info, ".debug_abbrev": bytes(abbreviations)}


def _encode(die, codes):
    shape, values = uleb(TAGS[die.tag]) + bytes([bool(die.children)]), b""
    for name, value in die.attributes.items():
        number, form = ATTRIBUTES[name]
        shape += uleb(number) + uleb(FORMS[form])
        if form == "string":
            values += string(value)
        elif form == "expr":
            values += uleb(len(value)) + value
        else:
            number = value.offset if isinstance(value, Die) else value
            values += struct.pack("<Q" if form == "addr" else "<I", number)
    return uleb(codes.setdefault(shape + b"\0\0", len(codes) + 1)) + values


def unit(*children, name="a.c", stmt_list=0, comp_dir="/src", **attributes):
    attributes["low_pc"] = 0
    return Die("unit", *children, name=name, comp_dir=comp_dir, stmt_list=stmt_list, **attributes)


def location_list(*entries):
    """Return a .debug_loc list of (start, end, expression)."""
    packed = (struct.pack("<QQH", start, end, len(code)) + code for start, end, code in entries)
    return b"".join(packed) + bytes(16)


@dataclass
class Section:
    data: bytes
    kind: int = 1
    flags: int = 0
    address: int = 0
    link: int = 0
    info: int = 0


@dataclass
class Function:
    name: str
    address: int
    size: int
    binding: int = 1
    kind: int = 2


@dataclass
class Elf:
    """A 64-bit little-endian file. Section 1 is .text. Without functions it has no .symtab."""

    functions: list[Function]
    sections: dict[str, bytes | Section] = field(default_factory=dict)
    text: int = TEXT
    code: bytes = b"\x90" * 0x100
    kind: int = 2
    machine: int = 62

    def __bytes__(self):
        sections = {".text": Section(self.code, flags=6, address=self.text), **self._symbols()}
        for name, each in self.sections.items():
            sections[name] = each if isinstance(each, Section) else Section(each)
        names = b"\0" + b"".join(map(string, [*sections, ".shstrtab"]))
        sections[".shstrtab"] = Section(names, kind=3)
        body, headers, name_offset = b"", bytes(64), 1
        for name, each in sections.items():
            place = (each.address, 64 + len(body), len(each.data), each.link, each.info, 1, 0)
            headers += struct.pack("<IIQQQQIIQQ", name_offset, each.kind, each.flags, *place)
            body += each.data
            name_offset += len(name) + 1
        count = len(sections) + 1
        fields = (
            self.kind,
            self.machine,
            1,
            0,
            0,
            64 + len(body),
            0,
            64,
            0,
            0,
            64,
            count,
            count - 1,
        )
        header = b"\x7fELF\x02\x01\x01" + bytes(9) + struct.pack("<HHIQQQIHHHHHH", *fields)
        return header + body + headers

    def _symbols(self):
        table, names = bytes(24), b"\0"
        for each in self.functions:
            info = each.binding << 4 | each.kind
            table += struct.pack("<IBBHQQ", len(names), info, 0, 1, each.address, each.size)
            names += string(each.name)
        sections = {".symtab": Section(table, kind=2, link=3), ".strtab": Section(names, kind=3)}
        return sections if self.functions else {}


def program(*sequences, functions=None, dies=(), sections=None, **table):
    """Return a program with one unit, /src/a.c, and by default one function, `f`, of 32 bytes."""
    dwarf = {".debug_line": line_table(*sequences, **table), **debug_info(unit(*dies))}
    functions = [Function("f", TEXT, 0x20)] if functions is None else functions
    return Elf(functions, dwarf | (sections or {}))


def archive_member(name, data):
    header = f"{name:<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode()
    return header + data + b"\n" * (len(data) % 2)
