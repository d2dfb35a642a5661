"""Bytes of the debug sections, some of which only the assembler or the linker knows."""

from __future__ import annotations

from compiler.x86.data import string_literal


def uleb(value: int) -> bytes:
    data = bytearray()
    while value > 0x7F:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    data.append(value)
    return bytes(data)


def sleb(value: int) -> bytes:
    data = bytearray()
    while not -0x40 <= value < 0x40:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    data.append(value & 0x7F)
    return bytes(data)


def directive(data: bytes) -> str:
    return f"\t.ascii {string_literal(data)}"


class Code:
    """A DWARF expression. A part that is a str is a relocated value of 8 bytes."""

    __slots__ = ("parts",)

    def __init__(self, *parts: bytes | str) -> None:
        self.parts = parts

    def __add__(self, other: Code) -> Code:
        return Code(*self.parts, *other.parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Code) and self.parts == other.parts

    def __hash__(self) -> int:
        return hash(self.parts)

    def with_length(self) -> str:
        """The directives for its length and then itself."""
        pending = uleb(sum(8 if isinstance(part, str) else len(part) for part in self.parts))
        lines = []
        for part in self.parts:
            if isinstance(part, str):
                lines += [directive(pending), f"\t.quad {part}"]
                pending = b""
            else:
                pending += part
        return "\n".join([*lines, directive(pending)])


def section(name: str) -> str:
    return f'\t.section {name},"",@progbits'


def with_unit_length(name: str, lines: list[str]) -> list[str]:
    """The section `name`, holding `lines` behind their 32-bit length."""
    start, end = f".L${name}_start", f".L${name}_end"
    return [section(name), f".L${name}:", f"\t.long {end}-{start}", f"{start}:", *lines, f"{end}:"]
