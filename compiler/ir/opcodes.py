"""The operations of the IR."""

import enum


class Opcode(enum.StrEnum):
    """Each equals its spelling in IR text, so `inst.opcode == "mul"` holds too."""

    RET = enum.auto()
    BR = enum.auto()
    SWITCH = enum.auto()
    INDIRECTBR = enum.auto()
    INVOKE = enum.auto()
    CALLBR = enum.auto()
    RESUME = enum.auto()
    CATCHSWITCH = enum.auto()
    CATCHRET = enum.auto()
    CLEANUPRET = enum.auto()
    UNREACHABLE = enum.auto()

    ADD = enum.auto()
    SUB = enum.auto()
    MUL = enum.auto()
    UDIV = enum.auto()
    SDIV = enum.auto()
    UREM = enum.auto()
    SREM = enum.auto()
    SHL = enum.auto()
    LSHR = enum.auto()
    ASHR = enum.auto()
    AND = enum.auto()
    OR = enum.auto()
    XOR = enum.auto()

    FNEG = enum.auto()
    FADD = enum.auto()
    FSUB = enum.auto()
    FMUL = enum.auto()
    FDIV = enum.auto()
    FREM = enum.auto()

    TRUNC = enum.auto()
    ZEXT = enum.auto()
    SEXT = enum.auto()
    FPTRUNC = enum.auto()
    FPEXT = enum.auto()
    FPTOUI = enum.auto()
    FPTOSI = enum.auto()
    UITOFP = enum.auto()
    SITOFP = enum.auto()
    PTRTOINT = enum.auto()
    INTTOPTR = enum.auto()
    BITCAST = enum.auto()
    ADDRSPACECAST = enum.auto()

    ALLOCA = enum.auto()
    LOAD = enum.auto()
    STORE = enum.auto()
    GETELEMENTPTR = enum.auto()
    FENCE = enum.auto()
    CMPXCHG = enum.auto()
    ATOMICRMW = enum.auto()

    EXTRACTELEMENT = enum.auto()
    INSERTELEMENT = enum.auto()
    SHUFFLEVECTOR = enum.auto()
    EXTRACTVALUE = enum.auto()
    INSERTVALUE = enum.auto()

    ICMP = enum.auto()
    FCMP = enum.auto()
    PHI = enum.auto()
    SELECT = enum.auto()
    FREEZE = enum.auto()
    CALL = enum.auto()
    VA_ARG = enum.auto()
    LANDINGPAD = enum.auto()
    CATCHPAD = enum.auto()
    CLEANUPPAD = enum.auto()


# `Opcode(text)` does the same, several times slower.
BY_SPELLING: dict[str, Opcode] = {opcode.value: opcode for opcode in Opcode}
