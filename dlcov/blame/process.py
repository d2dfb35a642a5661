"""Runs compilers: by argument list, within a time limit, with a scratch directory to write to."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from dlcov.blame.errors import TraceError, Untraceable

_CHUNK_BYTES = 2**20
_KEPT_BYTES = 2**16
# Each of these makes a compiler write a file of its own choosing.
_UNSET = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CC_LOG_DIAGNOSTICS", "CC_PRINT_OPTIONS")


class Runner:
    """Runs the compiles of one source file, which share a time limit."""

    def __init__(
        self, directory: Path, scratch: Path, environment: Mapping[str, str], time_limit: float
    ) -> None:
        self.directory = directory
        self.scratch = scratch
        self.time_limit = time_limit
        self.seconds_left = time_limit
        self.environment = {name: os.environ[name] for name in os.environ if name not in _UNSET}
        # ccache may stand in for the compiler under the compiler's own name.
        self.environment |= {**environment, "CCACHE_DISABLE": "1", "TMPDIR": str(scratch)}

    def extend_time_limit(self, files: int) -> None:
        """A link does the work of many files, and gets the time of all."""
        self.time_limit = self.seconds_left = self.time_limit * max(files, 1)

    def new_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def run(self, arguments: Sequence[str], environment: Mapping[str, str] | None = None) -> bytes:
        """Run a command, and return its output and its diagnostics as one."""
        return b"".join(self.stream(arguments, environment))

    def stream(
        self, arguments: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> Iterator[bytes]:
        """Yield a command's output and diagnostics as they come. Raise if it fails."""
        started = time.monotonic()
        process = self._start(arguments, environment or {})
        assert process.stdout is not None
        timer = threading.Timer(self.seconds_left, _kill, [process])
        timer.start()
        tail = b""
        try:
            while chunk := process.stdout.read(_CHUNK_BYTES):
                tail = (tail + chunk)[-_KEPT_BYTES:]
                yield chunk
            process.wait()
        finally:
            timer.cancel()
            _kill(process)
            process.stdout.close()
            process.wait()
        self.seconds_left -= time.monotonic() - started
        if process.returncode != 0 and self.seconds_left <= 0:
            raise Untraceable(f"it took over {self.time_limit:g} s; raise --time-limit")
        if process.returncode != 0:
            raise TraceError(f"the compile failed: {_cause(tail, process.returncode)}")

    def _start(
        self, arguments: Sequence[str], environment: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                arguments,
                cwd=self.directory,
                env={**self.environment, **environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=0,  # so that the time limit also stops cc1
            )
        except OSError as error:
            raise TraceError(f"cannot run {arguments[0]}: {error.strerror}") from error


@contextmanager
def scratch_directory() -> Iterator[Path]:
    """Give a temporary directory. Ctrl-C unwinds, even in a worker, so that it is removed."""
    takes_over = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.SIG_DFL
    )
    if takes_over:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="dlcov-") as name:
            yield Path(name)
    finally:
        if takes_over:
            signal.signal(signal.SIGINT, signal.SIG_DFL)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _cause(output: bytes, status: int) -> str:
    lines = output.decode(errors="backslashreplace").strip().splitlines()
    errors = [line for line in lines if "error:" in line or line.startswith("error")]
    ending = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
    return (errors[:1] or lines[-1:] or [ending])[0].strip()[:400]
