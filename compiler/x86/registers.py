"""The machine's registers, and the part that the System V ABI gives each."""

from compiler.mir.types import Bank


class PhysReg:
    """`names` has the AT&T spelling for each operand size in bytes."""

    __slots__ = ("bank", "dwarf_number", "names")

    def __init__(self, bank: Bank, dwarf_number: int, names: dict[int, str]) -> None:
        self.bank = bank
        self.dwarf_number = dwarf_number
        self.names = names

    def __repr__(self) -> str:
        return self.names[8]


def _general(dwarf_number: int, *names: str) -> PhysReg:
    spellings = {size: f"%{name}" for size, name in zip((8, 4, 2, 1), names, strict=True)}
    return PhysReg(Bank.GENERAL, dwarf_number, spellings)


RAX = _general(0, "rax", "eax", "ax", "al")
RDX = _general(1, "rdx", "edx", "dx", "dl")
RCX = _general(2, "rcx", "ecx", "cx", "cl")
RBX = _general(3, "rbx", "ebx", "bx", "bl")
RSI = _general(4, "rsi", "esi", "si", "sil")
RDI = _general(5, "rdi", "edi", "di", "dil")
RBP = _general(6, "rbp", "ebp", "bp", "bpl")
RSP = _general(7, "rsp", "esp", "sp", "spl")
R8, R9, R10, R11, R12, R13, R14, R15 = (
    _general(n, f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 16)
)
XMM = [PhysReg(Bank.VECTOR, 17 + n, dict.fromkeys((1, 2, 4, 8, 16), f"%xmm{n}")) for n in range(16)]

INTEGER_ARGUMENTS = (RDI, RSI, RDX, RCX, R8, R9)
FLOAT_ARGUMENTS = tuple(XMM[:8])
INTEGER_RESULTS = (RAX, RDX, RCX)
FLOAT_RESULTS = tuple(XMM[:4])
CALLEE_SAVED = (RBX, R12, R13, R14, R15)
CALLER_SAVED = (RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, *XMM)

# Spill code has these to itself, so that spilling never needs another round of allocation.
SCRATCH = {Bank.GENERAL: (R11, R10), Bank.VECTOR: (XMM[15], XMM[14])}
# In order of preference. rbp is always the frame pointer.
ALLOCATABLE = {
    Bank.GENERAL: (RAX, RCX, RDX, RSI, RDI, R8, R9, *CALLEE_SAVED),
    Bank.VECTOR: tuple(XMM[:14]),
    Bank.X87: (),
}

BY_NAME = {
    name[1:]: reg for reg in (*CALLER_SAVED, *CALLEE_SAVED, RBP, RSP) for name in reg.names.values()
}
