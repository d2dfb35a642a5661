"""All that the tracer knows about the processor."""

from collections.abc import Callable

from dlcov.runtime import ptrace

NAME = "x86_64"
#: int3. It is one byte, so it can be written and taken back while other threads run.
TRAP = b"\xcc"

# Offsets in the kernel's struct user.
_RAX, _RIP, _RSP = 10 * 8, 16 * 8, 19 * 8


def trap_address(thread: int) -> int:
    """Return the address of the trap that a thread has just executed."""
    return ptrace.read_register(thread, _RIP) - len(TRAP)


def jump(thread: int, address: int) -> None:
    ptrace.write_register(thread, _RIP, address)


def return_at_once(thread: int, read: Callable[[int, int], bytes]) -> None:
    """Return 0 from the function that a thread has just entered. `read` reads its memory."""
    ptrace.write_register(thread, _RAX, 0)
    stack = ptrace.read_register(thread, _RSP)
    ptrace.write_register(thread, _RSP, stack + 8)
    jump(thread, int.from_bytes(read(stack, 8), "little"))
