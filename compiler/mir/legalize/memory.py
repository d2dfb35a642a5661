"""Loads and stores of integers whose size no single access has."""

from compiler.mir import opcodes as G
from compiler.mir.builder import Builder
from compiler.mir.function import Reg
from compiler.mir.legalize import wide
from compiler.mir.types import S8, S16, S32, S64, LowType, scalar

_ACCESS_TYPES = (S64, S32, S16, S8)


def is_accessible(type: LowType) -> bool:
    return type.is_float or type in _ACCESS_TYPES


def access_types(size: int) -> list[LowType]:
    """Accesses that cover exactly `size` bytes, widest first."""
    types = []
    for type in _ACCESS_TYPES:
        types += [type] * (size // type.size)
        size %= type.size
    return types


def load_in_parts(b: Builder, type: LowType, address: Reg, is_volatile: bool) -> Reg:
    parts = []
    offset = 0
    for part in access_types(type.size):
        parts.append(b.load(part, b.add(address, offset), is_volatile))
        offset += part.size
    if len(parts) == 1:
        return b.resize(parts[0], type)
    limbs = [part for part in parts if part.type is S64]
    if len(limbs) < len(parts):
        limbs.append(b.concatenate(parts[len(limbs) :], S64))
    return wide.merge(b, limbs, type)


def store_in_parts(b: Builder, value: Reg, address: Reg) -> None:
    size = value.type.size
    limbs = wide.split(b, b.resize(value, scalar(size * 8), G.ZEXT))
    offset = 0
    for part in access_types(size):
        b.store(b.field(limbs[offset // 8], offset % 8 * 8, part), b.add(address, offset))
        offset += part.size
