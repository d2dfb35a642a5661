"""Starts a command under ptrace, with what it would inherit if dlcov were not in between."""

import os
import resource
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dlcov.errors import DlcovError, UsageError
from dlcov.runtime import ptrace
from dlcov.text import path_text

FORBIDDEN = (
    "this system does not let dlcov trace a program with ptrace. In a container, allow it with"
    " `docker run --cap-add SYS_PTRACE`; under Yama, set kernel.yama.ptrace_scope to 0 or 1."
    " Nor can dlcov trace while it runs under a debugger, strace or an emulator"
)
#: Python sets LC_CTYPE to one of these if it is started in the C locale.
_COERCED_LOCALES = (b"C.UTF-8", b"C.utf8", b"UTF-8")


@contextmanager
def launched(command: Sequence[str], stdin: int) -> Iterator[int]:
    """Yield the id of a process that has yet to be seized, and has run no instruction.

    Meanwhile we may open as many files as the system allows: each traced process takes one.
    """
    file_limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        child = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=2,
            env=_users_environment(),
            close_fds=False,  # such as make's jobserver; Python's own are closed on exec
            preexec_fn=ptrace.stop_at_exec,
            # Its `kill 0` must not reach us, but only our group may read a terminal.
            process_group=None if os.isatty(0) else 0,
        )
    except subprocess.SubprocessError as error:
        raise DlcovError(FORBIDDEN) from error
    except OSError as error:
        raise UsageError(f"cannot run {path_text(command[0])}: {error.strerror}") from error
    child.returncode = 0  # so that Popen leaves the waiting to the tracer
    resource.setrlimit(resource.RLIMIT_NOFILE, (file_limits[1], file_limits[1]))
    try:
        yield child.pid
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, file_limits)


def _users_environment() -> dict[bytes, bytes]:
    environment = dict(os.environb)
    if environment.get(b"LC_CTYPE") in _COERCED_LOCALES:
        del environment[b"LC_CTYPE"]
        for entry in Path("/proc/self/environ").read_bytes().split(b"\0"):
            name, _, value = entry.partition(b"=")
            if name == b"LC_CTYPE":
                environment[name] = value
    return environment
