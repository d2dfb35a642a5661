"""Gives every run the same standard input."""

import os
import select
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

_CHUNK_BYTES = 2**16


class SharedInput:
    """A file is rewound for each run. A pipe or a terminal is recorded as the runs read it.

    Nothing is read to its end in advance: in CI, standard input is often a pipe that never closes.
    """

    def __init__(self, runs: int, record: IO[bytes]) -> None:
        self._record = record
        self._has_ended = False
        mode = os.fstat(0).st_mode
        self._start = os.lseek(0, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None
        self._is_stream = runs > 1 and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(0))

    @contextmanager
    def for_one_run(self) -> Iterator[int]:
        """Yield the descriptor to give to a run."""
        if not self._is_stream:
            if self._start is not None:
                os.lseek(0, self._start, os.SEEK_SET)
            yield 0
            return
        reading, writing = os.pipe()
        feeder = threading.Thread(target=self._feed, args=[writing], daemon=True)
        feeder.start()
        try:
            yield reading
        finally:
            os.close(reading)  # With no reader left, the feeder ends.
            feeder.join()

    def _feed(self, pipe: int) -> None:
        with suppress(BrokenPipeError), open(pipe, "wb") as run:
            self._record.seek(0)
            while chunk := self._record.read(_CHUNK_BYTES) or self._read_more(pipe):
                run.write(chunk)
                run.flush()

    def _read_more(self, pipe: int) -> bytes:
        """Wait for input, and record it. Return nothing at its end, or at the end of the run."""
        waiting = select.poll()
        waiting.register(0, select.POLLIN)
        waiting.register(pipe, select.POLLERR)
        if self._has_ended or pipe in dict(waiting.poll()):
            return b""
        chunk = os.read(0, _CHUNK_BYTES)
        self._has_ended = not chunk
        self._record.write(chunk)
        return chunk


@contextmanager
def shared_input(runs: int) -> Iterator[SharedInput]:
    with tempfile.TemporaryFile() as record:
        yield SharedInput(runs, record)
