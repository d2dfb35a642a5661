"""Linux's ptrace(2), as far as the tracer needs it. Only the thread that attached may call it."""

import ctypes
import os
import signal
from enum import IntEnum

#: For waitpid: threads as well as processes, but only those of the calling thread.
WAIT_FLAGS = 0x40000000 | 0x20000000

_SI_KERNEL = 0x80
# Follow fork, vfork, clone and exec, and kill every tracee if the tracer ends.
_OPTIONS = 0x2 | 0x4 | 0x8 | 0x10 | 0x100000


class Event(IntEnum):
    """The third byte of a stopped tracee's status."""

    SIGNAL = 0
    FORK = 1
    VFORK = 2
    CLONE = 3
    EXEC = 4
    STOP = 128


class _Request(IntEnum):
    TRACEME = 0
    PEEKUSER = 3
    POKEUSER = 6
    CONT = 7
    SINGLESTEP = 9
    DETACH = 17
    GETEVENTMSG = 0x4201
    GETSIGINFO = 0x4202
    SEIZE = 0x4206
    LISTEN = 0x4208
    GETSIGMASK = 0x420A
    SETSIGMASK = 0x420B


_ptrace = ctypes.CDLL(None, use_errno=True).ptrace
_ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
_ptrace.restype = ctypes.c_long


def _call(request: _Request, thread: int, address: int = 0, data: object = 0) -> int:
    """Raise ProcessLookupError if the thread was killed meanwhile."""
    ctypes.set_errno(0)
    result: int = _ptrace(request, thread, address, data)
    if result == -1 and (error := ctypes.get_errno()):
        raise OSError(error, os.strerror(error))
    return result


def stop_at_exec() -> None:
    """Call this in a new child. Its parent then calls `seize`."""
    _call(_Request.TRACEME, 0)


def seize(child: int) -> None:
    """Take over a child that stops after its exec. Its next stop is still before any instruction.

    Only PTRACE_SEIZE lets SIGSTOP work as it does without a tracer, so the child is let go in a
    stopped state, and attached to again.
    """
    os.waitpid(child, WAIT_FLAGS)
    _call(_Request.DETACH, child, 0, signal.SIGSTOP.value)
    os.waitpid(child, WAIT_FLAGS | os.WUNTRACED)
    _call(_Request.SEIZE, child, 0, _OPTIONS)
    os.kill(child, signal.SIGCONT)


def resume(thread: int, signal_number: int = 0) -> None:
    _call(_Request.CONT, thread, 0, signal_number)


def step(thread: int, signal_number: int) -> None:
    """Deliver a signal, and stop again at the first instruction of its handler."""
    _call(_Request.SINGLESTEP, thread, 0, signal_number)


def listen(thread: int) -> None:
    """Leave a thread stopped by job control, and hear when it is continued."""
    _call(_Request.LISTEN, thread)


def event_message(thread: int) -> int:
    message = ctypes.c_ulong()
    _call(_Request.GETEVENTMSG, thread, 0, ctypes.byref(message))
    return message.value


def is_from_kernel(thread: int) -> bool:
    """Tell whether the signal that stopped a thread came from an instruction, not from kill."""
    info = (ctypes.c_int * 32)()
    _call(_Request.GETSIGINFO, thread, 0, info)
    return bool(info[2] == _SI_KERNEL)


def unblock(thread: int, signal_number: int) -> None:
    mask = ctypes.c_uint64()
    _call(_Request.GETSIGMASK, thread, ctypes.sizeof(mask), ctypes.byref(mask))
    mask.value &= ~(1 << signal_number - 1)
    _call(_Request.SETSIGMASK, thread, ctypes.sizeof(mask), ctypes.byref(mask))


def read_register(thread: int, offset: int) -> int:
    return _call(_Request.PEEKUSER, thread, offset) % 2**64


def write_register(thread: int, offset: int, value: int) -> None:
    _call(_Request.POKEUSER, thread, offset, value)
