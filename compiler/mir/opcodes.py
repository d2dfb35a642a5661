"""The generic opcodes, and the details that some of them carry. Import it as `G`.

Operands and result have one type unless noted. The bits of a register above its type's width are
undefined.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from compiler.mir.function import Block
    from compiler.mir.types import LowType

COPY = "COPY"
PHI = "G_PHI"  # detail: the block that each use comes from

ADD = "G_ADD"
SUB = "G_SUB"
MUL = "G_MUL"
UMULH = "G_UMULH"  # the high half of the double-width product
SMULH = "G_SMULH"
UDIV = "G_UDIV"
SDIV = "G_SDIV"
UREM = "G_UREM"
SREM = "G_SREM"
AND = "G_AND"
OR = "G_OR"
XOR = "G_XOR"
SHL = "G_SHL"
LSHR = "G_LSHR"
ASHR = "G_ASHR"
ROTL = "G_ROTL"
ROTR = "G_ROTR"
CTLZ = "G_CTLZ"  # of zero: the width
CTTZ = "G_CTTZ"
CTPOP = "G_CTPOP"
BSWAP = "G_BSWAP"
ICMP = "G_ICMP"  # detail: the predicate. Gives 0 or 1 at the destination's width.
SELECT = "G_SELECT"  # condition, if true, if false

TRUNC = "G_TRUNC"
ANYEXT = "G_ANYEXT"
ZEXT = "G_ZEXT"
SEXT = "G_SEXT"
BITCAST = "G_BITCAST"
CROSS_BANK = "G_CROSS_BANK"  # the same value and type, in the destination's bank
MERGE = "G_MERGE_VALUES"  # a wide integer from 64-bit limbs, lowest first

FADD = "G_FADD"
FSUB = "G_FSUB"
FMUL = "G_FMUL"
FDIV = "G_FDIV"
FSQRT = "G_FSQRT"
FCMP = "G_FCMP"  # detail: the predicate
FPEXT = "G_FPEXT"
FPTRUNC = "G_FPTRUNC"
FPTOSI = "G_FPTOSI"
FPTOUI = "G_FPTOUI"
SITOFP = "G_SITOFP"
UITOFP = "G_UITOFP"
FMINNUM = "G_FMINNUM"
FMAXNUM = "G_FMAXNUM"
FMINIMUM = "G_FMINIMUM"
FMAXIMUM = "G_FMAXIMUM"
FMINIMUMNUM = "G_FMINIMUMNUM"
FMAXIMUMNUM = "G_FMAXIMUMNUM"

LOAD = "G_LOAD"  # address. detail: True if it must happen even when unused.
STORE = "G_STORE"  # value, address
ATOMIC_XCHG = "G_ATOMICRMW_XCHG"  # value, address. Gives the old value, like the next two.
ATOMIC_ADD = "G_ATOMICRMW_ADD"
ATOMIC_CMPXCHG = "G_ATOMIC_CMPXCHG"  # expected, new, address
FENCE = "G_FENCE"
THREAD_LOCAL = "G_THREAD_LOCAL"  # detail: the Symbol
DYNAMIC_ALLOCA = "G_DYN_STACKALLOC"  # a multiple of 16 bytes
STACK_SAVE = "G_STACKSAVE"
STACK_RESTORE = "G_STACKRESTORE"
FRAME_ADDRESS = "G_FRAME_ADDRESS"
SETJMP = "G_BUILTIN_SETJMP"  # buffer
LONGJMP = "G_BUILTIN_LONGJMP"  # buffer
VASTART = "G_VASTART"  # va_list
TARGET = "G_TARGET"  # detail: the mnemonic of an instruction without operands

ARGUMENTS = "G_ARGUMENTS"  # defines the parameters. detail: Signature
CALL = "G_CALL"  # callee, arguments. detail: Signature
INLINE_ASM = "G_INLINE_ASM"  # the inputs. detail: Assembly
ASM_RESULTS = "G_ASM_RESULTS"  # defines the outputs, next or first in a target. detail: Assembly

LANDING_PAD = "G_LANDING_PAD"  # defines the exception and its selector
BR = "G_BR"  # to successors[0]
BRCOND = "G_BRCOND"  # condition, to successors[0] if it holds, else to successors[1]
BRJT = "G_BRJT"  # index. detail: the table's blocks
BRINDIRECT = "G_BRINDIRECT"  # address
RETURN = "G_RETURN"  # the results
TAIL_CALL = "G_TAIL_CALL"  # like CALL
UNREACHABLE = "G_UNREACHABLE"

COMMUTATIVE = frozenset([ADD, MUL, UMULH, SMULH, AND, OR, XOR])
DIVISIONS = frozenset([UDIV, SDIV, UREM, SREM])
SHIFTS = frozenset([SHL, LSHR, ASHR])
FLOAT_ARITHMETIC = frozenset([FADD, FSUB, FMUL, FDIV, FSQRT])
FLOAT_EXTREMES = frozenset([FMINNUM, FMAXNUM, FMINIMUM, FMAXIMUM, FMINIMUMNUM, FMAXIMUMNUM])

# Functions of their operands alone: equal ones can be shared, and unused ones deleted.
PURE = frozenset(
    [
        *COMMUTATIVE,
        *DIVISIONS,
        *SHIFTS,
        *FLOAT_ARITHMETIC,
        *FLOAT_EXTREMES,
        *(SUB, ROTL, ROTR, CTLZ, CTTZ, CTPOP, BSWAP, ICMP, SELECT, THREAD_LOCAL),
        *(TRUNC, ANYEXT, ZEXT, SEXT, BITCAST, CROSS_BANK, MERGE),
        *(FCMP, FPEXT, FPTRUNC, FPTOSI, FPTOUI, SITOFP, UITOFP),
    ]
)

SIGNED_PREDICATES = frozenset(["slt", "sle", "sgt", "sge"])
SWAPPED_PREDICATES = {
    "eq": "eq",
    "ne": "ne",
    **{f"{sign}{a}": f"{sign}{b}" for sign in "su" for a, b in [("lt", "gt"), ("gt", "lt")]},
    **{f"{sign}{a}": f"{sign}{b}" for sign in "su" for a, b in [("le", "ge"), ("ge", "le")]},
}


class Parameter(NamedTuple):
    """How one argument is passed. It owns the next `pieces` registers of its instruction.

    The pieces of one argument all go in registers or all on the stack. If `copied_size` is set,
    the one piece is the address of that many bytes, which are passed on the stack. In
    G_ARGUMENTS it is then the address of a frame slot, for the target to place.
    """

    pieces: int = 1
    align: int = 8
    copied_size: int | None = None


class Signature(NamedTuple):
    """If a call `is_invoke`, an exception goes on in its block's second successor."""

    parameters: tuple[Parameter, ...]
    is_vararg: bool = False
    is_invoke: bool = False


# The constraint letters that allow memory, on any target.
MEMORY_CODES = frozenset("moVgX")


class AsmOperand(NamedTuple):
    """One constraint of inline assembly, without its prefixes.

    `position` indexes the results for an output that is a value, and else the inputs.
    """

    codes: str
    position: int
    is_output: bool
    is_indirect: bool


@dataclass(eq=False, frozen=True)
class Assembly:
    """An asm statement. In the template, labels are numbered after the operands."""

    template: str
    operands: list[AsmOperand]
    clobbers: list[str]
    labels: list[Block]
    results: list[LowType]
