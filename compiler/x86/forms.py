"""What each opcode does with its operands, which are in AT&T order."""

from typing import NamedTuple

from compiler.mir.types import LowType

USE = "u"
DEF = "d"
UPDATE = "x"  # both

COPY = "COPY"  # source, destination: either may be in the frame
SUFFIXES = {1: "b", 2: "w", 4: "l", 8: "q"}
INVERSE_CONDITIONS = {
    "e": "ne",
    "l": "ge",
    "g": "le",
    "b": "ae",
    "a": "be",
    "p": "np",
    "ne": "e",
    "ge": "l",
    "le": "g",
    "ae": "b",
    "be": "a",
    "np": "p",
}

X87_COPY_SIZE = 10


def copy_size(type: LowType) -> int:
    """The bytes that a COPY between a register and anything else moves."""
    if type.bits <= 32:
        return 4
    return 8 if type.bits <= 64 else 16


class Role(NamedTuple):
    """How an operand is accessed if it is a register, at what size, and whether memory will do."""

    access: str
    size: int
    allows_memory: bool


Form = tuple[Role, ...]
FORMS: dict[str, Form] = {}


def _define(opcodes: str, roles: str) -> None:
    """A role is written as its access, its size, and `m` if it allows memory: `u4m`."""
    form = tuple(Role(text[0], int(text[1:].rstrip("m")), "m" in text) for text in roles.split())
    FORMS.update(dict.fromkeys(opcodes.split(), form))


def _define_integer(n: int, s: str) -> None:
    _define(f"add{s} sub{s} and{s} or{s} xor{s}", f"u{n}m x{n}m")
    _define(f"cmp{s} test{s}", f"u{n}m u{n}m")
    # A 32-bit move also clears the upper half of a register, which it wouldn't do in memory.
    _define(f"mov{s}", f"u{n}m d{n}")
    _define(f"shl{s} shr{s} sar{s} rol{s} ror{s}", f"u1 x{n}m")
    _define(f"neg{s} not{s}", f"x{n}m")
    _define(f"div{s} idiv{s} mul{s} widening_imul{s}", f"u{n}m")
    _define(f"imul{s}", f"u{n}m x{n}")
    _define(f"imul_immediate{s}", f"u{n} u{n}m d{n}")
    _define(f"bsf{s} bsr{s}", f"u{n}m d{n}")
    _define(f"bswap{s}", f"x{n}")
    _define(f"lea{s}", f"u8 d{n}")
    _define(f"xchg{s} locked_xadd{s}", f"x{n} u{n}")
    _define(f"locked_cmpxchg{s}", f"u{n} u{n}")
    _define(" ".join(f"cmov{code}{s}" for code in INVERSE_CONDITIONS), f"u{n}m x{n}")
    for wider in (4, 8):
        _define(f"movz{s}{SUFFIXES[wider]} movs{s}{SUFFIXES[wider]}", f"u{n}m d{wider}")
    for precision in "sd":
        _define(f"cvtsi2s{precision}{s}", f"u{n}m x16")
        _define(f"cvtts{precision}2si{s}", f"u16m d{n}")


for _size, _suffix in SUFFIXES.items():
    _define_integer(_size, _suffix)
for _precision in "sd":
    _define(" ".join(f"{name}s{_precision}" for name in ("add", "sub", "mul", "div")), "u16m x16")
    _define(f"movs{_precision} sqrts{_precision}", "u16m d16")
    _define(f"ucomis{_precision}", "u16m u16")
_define("movups cvtss2sd cvtsd2ss", "u16m d16")
_define("movd", "u4 d4")
_define("movq_between_banks", "u8 d8")
_define("movabsq", "u8 d8")
_define("clear", "d4")
_define("clear_vector", "d16")
_define(" ".join(f"set{code}" for code in INVERSE_CONDITIONS), "d1m")
_define("jmp " + " ".join(f"j{code}" for code in INVERSE_CONDITIONS), "u8")
_define("call indirect_call indirect_jump", "u8m")
_define("fldt flds fldl fildl fildll fldcw", "u16m")
_define("fstpt fstps fstpl fistpll fnstcw", "d16m")
_define("pushq", "u8")
_define("popq", "d8")
_define(COPY, "u8m d8m")

# The opcodes that are not spelled as they are named, as a format of their operands.
SPELLINGS = {
    "clear": "xorl {0}, {0}",
    "clear_vector": "xorps {0}, {0}",
    "movq_between_banks": "movq {0}, {1}",
    "indirect_call": "call *{0}",
    "indirect_jump": "jmp *{0}",
    **{f"widening_imul{s}": f"imul{s} {{0}}" for s in "lq"},
    **{f"imul_immediate{s}": f"imul{s} {{0}}, {{1}}, {{2}}" for s in "lq"},
    **{f"locked_xadd{s}": f"lock xadd{s} {{0}}, {{1}}" for s in "bwlq"},
    **{f"locked_cmpxchg{s}": f"lock cmpxchg{s} {{0}}, {{1}}" for s in "bwlq"},
}
