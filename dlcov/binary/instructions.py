"""Machine instructions, by way of Capstone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import capstone as cs  # type: ignore[import-untyped]

from dlcov.binary.elf import ElfFile
from dlcov.model.inspection import InstructionText

_EF_MIPS_MICROMIPS = 0x02000000


@dataclass(frozen=True)
class _Target:
    architecture: int
    mode: int
    calls: str  # matches the text of a call
    #: Its instructions are big-endian when its data is.
    follows_byte_order: bool = True


_ARM_CALLS = r"blx?(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)? "
_X86_CALLS = r"(notrack |bnd )?l?call"
_POWER_CALLS = r"(bla?|bctrl|blrl)\b"
_SPARC = _Target(cs.CS_ARCH_SPARC, cs.CS_MODE_V9, r"call")
_TARGETS = {
    "EM_X86_64": _Target(cs.CS_ARCH_X86, cs.CS_MODE_64, _X86_CALLS),
    "EM_386": _Target(cs.CS_ARCH_X86, cs.CS_MODE_32, _X86_CALLS),
    "EM_AARCH64": _Target(cs.CS_ARCH_ARM64, cs.CS_MODE_ARM, r"bl(r\w*)? ", False),
    "EM_ARM": _Target(cs.CS_ARCH_ARM, cs.CS_MODE_ARM, _ARM_CALLS),
    "EM_PPC": _Target(cs.CS_ARCH_PPC, cs.CS_MODE_32, _POWER_CALLS),
    "EM_PPC64": _Target(cs.CS_ARCH_PPC, cs.CS_MODE_64, _POWER_CALLS),
    "EM_S390": _Target(cs.CS_ARCH_SYSZ, 0, r"(brasl?|basr) %r14"),
    "EM_MIPS": _Target(cs.CS_ARCH_MIPS, 0, r"(jal|bal)"),
    "EM_RISCV": _Target(cs.CS_ARCH_RISCV, cs.CS_MODE_RISCVC, r"(c\.)?jalr? (?!zero)"),
    "EM_SPARC": _SPARC,
    "EM_SPARC32PLUS": _SPARC,
    "EM_SPARCV9": _SPARC,
    "EM_BPF": _Target(cs.CS_ARCH_BPF, cs.CS_MODE_BPF_EXTENDED, r"call"),
}


def can_disassemble(elf: ElfFile) -> bool:
    return elf.machine in _TARGETS


class Disassembler:
    """For one instruction set of a file. `thumb` picks 32-bit Arm's other one."""

    def __init__(self, elf: ElfFile, thumb: bool = False) -> None:
        target = _TARGETS[elf.machine]
        mode = target.mode
        if elf.big_endian and target.follows_byte_order:
            mode |= cs.CS_MODE_BIG_ENDIAN
        if elf.machine == "EM_ARM" and thumb:
            mode |= cs.CS_MODE_THUMB
        elif elf.machine == "EM_RISCV":
            mode |= cs.CS_MODE_RISCV64 if elf.bits == 64 else cs.CS_MODE_RISCV32
        elif elf.machine == "EM_MIPS":
            mode |= cs.CS_MODE_MIPS64 if elf.bits == 64 else cs.CS_MODE_MIPS32
            mode |= cs.CS_MODE_MICRO if elf.header.e_flags & _EF_MIPS_MICROMIPS else 0
        self._engine = cs.Cs(target.architecture, mode)
        # Carry on past data, such as a jump table, and past instructions newer than Capstone.
        self._engine.skipdata = True
        self._is_call = re.compile(target.calls).match
        self._is_x86 = target.architecture == cs.CS_ARCH_X86

    def instructions(self, code: bytes, address: int) -> Iterator[InstructionText]:
        for start, size, mnemonic, operands in self._engine.disasm_lite(code, address):
            text = f"{mnemonic} {operands}"
            yield InstructionText(start, size, text.rstrip(), self._is_call(text) is not None)

    def count_calls(self, pieces: list[bytes]) -> int:
        """Count the calls in some runs of whole instructions."""
        if self._is_x86:
            # Every call has one of these opcodes, and most short runs have neither.
            pieces = [piece for piece in pieces if 0xE8 in piece or 0xFF in piece]
        code = b"".join(pieces)
        decoded = self._engine.disasm_lite(code, 0) if code else ()
        return sum(1 for _, _, name, operands in decoded if self._is_call(f"{name} {operands}"))
