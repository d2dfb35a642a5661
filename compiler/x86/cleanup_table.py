"""What the unwinder needs to run a function's cleanups: its personality and its call-site table."""

from compiler.x86.machine import MachineFunction, Op

_OMITTED = 0xFF
_ULEB128 = 0x01
_RELATIVE = 0x1B  # DW_EH_PE_pcrel | DW_EH_PE_sdata4
_INDIRECT = 0x80


class CleanupTable:
    """`bounds` has the labels to put in front of and behind each call."""

    def __init__(self, function: MachineFunction, personality: str) -> None:
        self._function = function
        self._personality = personality
        self._label = f"{function.generic.label}_cleanups"
        calls = [op for op in function.code() if op.is_call]
        self.bounds: dict[Op, tuple[str, str]] = {
            op: (f"{self._label}_from{number}", f"{self._label}_to{number}")
            for number, op in enumerate(calls)
        }

    def directives(self) -> list[str]:
        """For behind `.cfi_startproc`."""
        return [
            f"\t.cfi_personality {_INDIRECT | _RELATIVE}, DW.ref.{self._personality}",
            f"\t.cfi_lsda {_RELATIVE}, {self._label}",
        ]

    def table(self) -> list[str]:
        """A call without a cleanup is listed too: C++'s personality ends the program otherwise."""
        label, start = self._label, self._function.blocks[0].label
        lines = [
            f"{label}: .byte {_OMITTED}, {_OMITTED}, {_ULEB128}",
            f"\t.uleb128 {label}_end-{label}_sites",
            f"{label}_sites:",
        ]
        for op, (first, last) in self.bounds.items():
            pad = self._function.landing_pads.get(op)
            offset = 0 if pad is None else f"{pad.label}-{start}"
            lines.append(f"\t.uleb128 {first}-{start}, {last}-{first}, {offset}, 0")
        return [*lines, f"{label}_end:"]


def personality_pointer(personality: str) -> list[str]:
    """One copy serves a whole program, and keeps relocations out of the call frame information."""
    name = f"DW.ref.{personality}"
    return [
        f'\t.section .data.{name},"awG",@progbits,{name},comdat',
        f"\t.hidden {name}",
        f"\t.weak {name}",
        "\t.balign 8",
        f"{name}: .quad {personality}",
    ]
