"""Runs a command with one-shot breakpoints, in all of its threads and descendants.

A breakpoint is a trap instruction that is taken back when it is first hit, so the program pays
once for each address that it reaches, and from then on runs at its own speed.
"""

import os
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

from dlcov.errors import DlcovError
from dlcov.runtime import ptrace
from dlcov.runtime import x86_64 as processor
from dlcov.runtime.hooks import Hook
from dlcov.runtime.launch import FORBIDDEN, launched
from dlcov.runtime.memory import Memory
from dlcov.runtime.programs import Programs
from dlcov.runtime.ptrace import Event

#: How long the processes that a command leaves behind may go on.
GRACE_SECONDS = 2

_STOPPING = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


@dataclass
class Ending:
    """How a run ended."""

    status: int = 0  # an exit code, or a signal's number negated
    timed_out: bool = False
    interrupted: bool = False
    left_running: int = 0  # processes that outlived the command, and were killed

    @property
    def is_cut_short(self) -> bool:
        return self.timed_out or self.interrupted


def run_traced(command: Sequence[str], programs: Programs, stdin: int, seconds: float) -> Ending:
    """Run a command to its end, and note its hits in `programs`. No process outlives this call."""
    tracer = _Tracer(programs)
    # A thread of its own waits for no child of the caller, and Ctrl-C cannot break into it.
    with ThreadPoolExecutor(1) as pool:
        tracing = pool.submit(tracer.run, command, stdin)
        try:
            _supervise(tracer, tracing, seconds)
        except KeyboardInterrupt:
            tracer.ending.interrupted = True
        finally:
            tracer.kill_all()
    tracing.result()
    return tracer.ending


def _supervise(tracer: "_Tracer", tracing: Future[None], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    if not tracer.command_ended.wait(seconds):
        tracer.ending.timed_out = True
    elif wait([tracing], min(GRACE_SECONDS, deadline - time.monotonic())).not_done:
        tracer.ending.left_running = tracer.count_processes()


class _Tracer:
    def __init__(self, programs: Programs) -> None:
        self.ending = Ending()
        self.command_ended = threading.Event()
        self._programs = programs
        self._root = 0
        self._killing = False
        self._process_of: dict[int, int] = {}  # by thread
        self._memories: dict[int, Memory] = {}  # by process
        self._entering_handler: set[int] = set()

    def count_processes(self) -> int:
        return len(self._memories)

    def kill_all(self) -> None:
        """Any thread may call this. Processes that appear later are killed as they do."""
        self._killing = True
        for process in list(self._memories):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)

    def run(self, command: Sequence[str], stdin: int) -> None:
        try:
            with launched(command, stdin) as process:
                self._start(process)
                self._follow()
        finally:
            self.kill_all()
            self._follow()
            self.command_ended.set()

    def _start(self, process: int) -> None:
        self._root = self._process_of[process] = process
        memory = self._memories[process] = Memory(self._programs)
        try:
            ptrace.seize(process)
        except PermissionError as error:
            raise DlcovError(FORBIDDEN) from error
        memory.refresh(process)

    def _follow(self) -> None:
        while True:
            try:
                thread, status = os.waitpid(-1, ptrace.WAIT_FLAGS)
            except ChildProcessError:
                return
            # A thread can be killed at any time, even while it is stopped.
            with suppress(ProcessLookupError, FileNotFoundError):
                if not os.WIFSTOPPED(status):
                    self._on_exit(thread, status)
                elif self._killing:
                    os.kill(thread, signal.SIGKILL)
                else:
                    self._on_stop(thread, status >> 16, os.WSTOPSIG(status))

    def _on_exit(self, thread: int, status: int) -> None:
        # A process's first thread is reported last.
        self._process_of.pop(thread, None)
        if thread in self._memories:
            self._memories.pop(thread).close()
        if thread == self._root:
            self.ending.status = os.waitstatus_to_exitcode(status)
            self._root = 0
            self.command_ended.set()

    def _on_stop(self, thread: int, event: int, signal_number: int) -> None:
        if thread not in self._process_of:
            self._adopt(thread)
        if event == Event.EXEC:
            self._on_exec(thread)
        if event == Event.STOP and signal_number in _STOPPING:
            ptrace.listen(thread)
        elif event != Event.SIGNAL:
            ptrace.resume(thread)
        elif signal_number == signal.SIGTRAP:
            self._on_trap(thread)
        else:
            ptrace.resume(thread, signal_number)

    def _adopt(self, thread: int) -> None:
        """Take on a new thread or process. It may be heard of before its creator reports it."""
        status = _read_status(thread)
        process = self._process_of[thread] = int(status["Tgid"])
        if process == thread:
            parent = self._memories.get(int(status["PPid"]))
            self._memories[process] = Memory(self._programs, parent)
            self._memories[process].refresh(thread, inherited=True)

    def _on_exec(self, thread: int) -> None:
        # Whichever thread calls exec takes the id of the first.
        self._process_of.pop(ptrace.event_message(thread), None)
        self._process_of[thread] = thread
        self._memories[thread].close()
        self._memories[thread] = Memory(self._programs)
        self._memories[thread].refresh(thread)

    def _on_trap(self, thread: int) -> None:
        if thread in self._entering_handler:
            # A trap that is hit while SIGTRAP is blocked makes Linux forget the handler.
            self._entering_handler.remove(thread)
            ptrace.unblock(thread, signal.SIGTRAP)
            ptrace.resume(thread)
        elif ptrace.is_from_kernel(thread) and self._take_trap(thread):
            ptrace.resume(thread)
        elif int(_read_status(thread)["SigCgt"], 16) >> signal.SIGTRAP - 1 & 1:
            self._entering_handler.add(thread)
            ptrace.step(thread, signal.SIGTRAP)
        else:
            ptrace.resume(thread, signal.SIGTRAP)

    def _take_trap(self, thread: int) -> bool:
        """Deal with the trap that a thread hit. Return False if it is the program's own."""
        memory = self._memories[self._process_of[thread]]
        address = processor.trap_address(thread)
        if (hook := memory.hook_at(address)) is not None:
            if hook is Hook.LOADER:
                memory.refresh(thread)
            else:
                self._programs.hooks.skipped_leak_check = True
            processor.return_at_once(thread, memory.read)
            return True
        trap = memory.trap_at(address)
        if trap is None:
            return False
        trap.program.hits.setdefault(trap.mapping.offset_of(address))
        if trap.site.code == processor.TRAP:
            return False
        memory.remove(trap)
        processor.jump(thread, address)
        return True


def _read_status(thread: int) -> dict[str, str]:
    with open(f"/proc/{thread}/status", encoding="latin-1", newline="\n") as status:
        return dict(line.split(":", 1) for line in status)
