"""Gives every run the same standard input."""

import os
import select
import signal
import stat
import tempfile
import termios
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

_CHUNK_BYTES = 2**16
_CTRL_D = b"\x04"


class SharedInput:
    """A file is rewound for each run. A pipe or a terminal is recorded as the runs read it.

    Nothing is read to its end in advance: in CI, standard input is often a pipe that never closes.
    """

    def __init__(self, runs: int, record: IO[bytes]) -> None:
        self._record = record
        self._has_ended = False
        mode = os.fstat(0).st_mode
        self._start = os.lseek(0, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None
        self._is_terminal = os.isatty(0)
        is_stream = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or self._is_terminal
        self._is_recorded = runs > 1 and is_stream

    @contextmanager
    def for_one_run(self) -> Iterator[int]:
        """Yield the descriptor to give to a run."""
        if not self._is_recorded:
            if self._start is not None:
                os.lseek(0, self._start, os.SEEK_SET)
            yield 0
            return
        reading, writing = _open_terminal() if self._is_terminal else os.pipe()
        feeder = threading.Thread(target=self._feed, args=[writing], daemon=True)
        feeder.start()
        try:
            yield reading
        finally:
            os.close(reading)  # With no reader left, the feeder ends.
            feeder.join()

    def _feed(self, writing: int) -> None:
        # A job in the background then fails to read the terminal, and is not stopped for it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
        with suppress(OSError), open(writing, "wb") as run:
            self._record.seek(0)
            while chunk := self._record.read(_CHUNK_BYTES) or self._read_more(writing):
                run.write(chunk)
                run.flush()

    def _read_more(self, writing: int) -> bytes:
        """Wait for input, and record it. Return nothing at its end, or at the end of the run."""
        waiting = select.poll()
        waiting.register(0, select.POLLIN)
        waiting.register(writing, select.POLLERR)
        if self._has_ended:
            return b""
        ready = dict(waiting.poll())
        if writing in ready:
            return b""
        chunk = os.read(0, _CHUNK_BYTES)
        if self._is_terminal and not ready[0] & select.POLLHUP and not chunk.endswith(b"\n"):
            chunk += _CTRL_D  # That is what sent it. A terminal can be read on after it.
        self._has_ended = not chunk
        self._record.write(chunk)
        return chunk


def _open_terminal() -> tuple[int, int]:
    """Return the two ends of a pseudo-terminal, as os.pipe does. The real one does the echoing."""
    writing, reading = os.openpty()
    modes = termios.tcgetattr(reading)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(reading, termios.TCSANOW, modes)
    return reading, writing


@contextmanager
def shared_input(runs: int) -> Iterator[SharedInput]:
    with tempfile.TemporaryFile() as record:
        yield SharedInput(runs, record)
