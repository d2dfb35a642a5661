"""Machine instructions, by way of Capstone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import capstone as cs  # type: ignore[import-untyped]

from dlcov.binary.objectfile import Processor
from dlcov.model.inspection import InstructionText


@dataclass(frozen=True)
class _InstructionSet:
    architecture: int
    mode: int
    calls: str  # matches the text of a call
    #: Its instructions are big-endian when its data is.
    follows_byte_order: bool = True


_ARM_CALLS = r"blx?(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)? "
_X86_CALLS = r"(notrack |bnd )?l?call"
_POWER_CALLS = r"(bla?|bctrl|blrl)\b"
_MIPS_CALLS = r"(jal|bal)"
_RISCV_CALLS = r"(c\.)?jalr? (?!zero)"
_MIPS32, _MIPS64, _MICRO = cs.CS_MODE_MIPS32, cs.CS_MODE_MIPS64, cs.CS_MODE_MICRO
_RISCV32, _RISCV64 = cs.CS_MODE_RISCV32 | cs.CS_MODE_RISCVC, cs.CS_MODE_RISCV64 | cs.CS_MODE_RISCVC
_INSTRUCTION_SETS = {
    "x86_64": _InstructionSet(cs.CS_ARCH_X86, cs.CS_MODE_64, _X86_CALLS),
    "i386": _InstructionSet(cs.CS_ARCH_X86, cs.CS_MODE_32, _X86_CALLS),
    "aarch64": _InstructionSet(cs.CS_ARCH_ARM64, cs.CS_MODE_ARM, r"bl(r\w*)? ", False),
    "arm": _InstructionSet(cs.CS_ARCH_ARM, cs.CS_MODE_ARM, _ARM_CALLS),
    "ppc": _InstructionSet(cs.CS_ARCH_PPC, cs.CS_MODE_32, _POWER_CALLS),
    "ppc64": _InstructionSet(cs.CS_ARCH_PPC, cs.CS_MODE_64, _POWER_CALLS),
    "s390": _InstructionSet(cs.CS_ARCH_SYSZ, 0, r"(brasl?|basr) %r14"),
    "mips32": _InstructionSet(cs.CS_ARCH_MIPS, _MIPS32, _MIPS_CALLS),
    "mips64": _InstructionSet(cs.CS_ARCH_MIPS, _MIPS64, _MIPS_CALLS),
    "micromips32": _InstructionSet(cs.CS_ARCH_MIPS, _MIPS32 | _MICRO, _MIPS_CALLS),
    "micromips64": _InstructionSet(cs.CS_ARCH_MIPS, _MIPS64 | _MICRO, _MIPS_CALLS),
    "riscv32": _InstructionSet(cs.CS_ARCH_RISCV, _RISCV32, _RISCV_CALLS),
    "riscv64": _InstructionSet(cs.CS_ARCH_RISCV, _RISCV64, _RISCV_CALLS),
    "sparc": _InstructionSet(cs.CS_ARCH_SPARC, cs.CS_MODE_V9, r"call"),
    "bpf": _InstructionSet(cs.CS_ARCH_BPF, cs.CS_MODE_BPF_EXTENDED, r"call"),
}


def can_disassemble(processor: Processor) -> bool:
    return processor.name in _INSTRUCTION_SETS


class Disassembler:
    """For one instruction set of a processor. `thumb` picks 32-bit Arm's other one."""

    def __init__(self, processor: Processor, thumb: bool = False) -> None:
        target = _INSTRUCTION_SETS[processor.name]
        mode = target.mode
        if processor.big_endian and target.follows_byte_order:
            mode |= cs.CS_MODE_BIG_ENDIAN
        if processor.name == "arm" and thumb:
            mode |= cs.CS_MODE_THUMB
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
