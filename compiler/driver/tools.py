"""The programs that dlcc runs: clang, to parse and to assemble, and a C compiler, to link.

The assembler is clang's because the GNU assembler leaves rows with line 0 out of the line table.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from compiler.errors import CompileError, InputError

MINIMUM_CLANG = 19

_TARGET = "x86_64-linux-gnu"
_ZIG_LIBC_HEADERS = ("x86-linux-gnu", "generic-glibc", "x86-linux-any", "any-linux-any")
_ZIG_GLIBC_MINOR = 31


class ToolFailed(CompileError):
    """A program failed, and has said why."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


class Tools:
    """With `is_verbose`, each command is printed before it runs."""

    def __init__(self, is_verbose: bool = False) -> None:
        self.is_verbose = is_verbose

    @cached_property
    def clang(self) -> list[str]:
        """$DLCC_CLANG, else the newest clang on PATH, else the one in the `clang` extra."""
        if chosen := os.environ.get("DLCC_CLANG"):
            if _major_version(chosen) < MINIMUM_CLANG:
                raise InputError(f"DLCC_CLANG={chosen} is not clang {MINIMUM_CLANG} or later")
            return [chosen]
        if newest := _newest_clang():
            return [newest]
        zig = _zig_directory()
        if zig is None:
            raise InputError(
                f"dlcc needs clang {MINIMUM_CLANG} or later to parse C: "
                "put one on PATH, or run: pip install 'dlcov[clang]'"
            )
        return _zig_clang(zig)

    @cached_property
    def linker(self) -> list[str]:
        """$DLCC_LINKER, else the system's C compiler, else the `clang` extra."""
        if chosen := os.environ.get("DLCC_LINKER"):
            return [chosen]
        for name in ("cc", "gcc"):
            path = shutil.which(name)
            # `cc` may be a link to dlcc, made to build with it.
            if path is not None and Path(path).resolve().name != "dlcc":
                return [path]
        zig = _zig_directory()
        return self.clang if zig is None else [str(zig / "zig"), "cc", "-target", _TARGET]

    def run(
        self,
        command: Sequence[str],
        input: str | None = None,
        capture: bool = False,
        reword: Callable[[str], str] | None = None,
    ) -> str:
        """Give its output if that is to be captured. Its diagnostics go to the user.

        They pass through `reword`, if that is given.
        """
        if self.is_verbose:
            print(shlex.join(command), file=sys.stderr, flush=True)
        data = None if input is None else input.encode("utf-8", "surrogateescape")
        try:
            result = subprocess.run(
                command,
                input=data,
                stdout=subprocess.PIPE if capture else None,
                stderr=subprocess.PIPE if reword else None,
            )
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from error
        if reword is not None:
            sys.stderr.write(reword(result.stderr.decode("utf-8", "replace")))
        if result.returncode < 0:
            raise InputError(f"{command[0]} was killed by signal {-result.returncode}")
        if result.returncode:
            raise ToolFailed(result.returncode)
        return result.stdout.decode("utf-8", "surrogateescape") if capture else ""


def _newest_clang() -> str | None:
    versions: dict[str, int] = {}
    if plain := shutil.which("clang"):
        versions[plain] = _major_version(plain)
    for directory in os.get_exec_path():
        for path in sorted(Path(directory).glob("clang-[0-9]*")):
            if (match := re.fullmatch(r"clang-(\d+)", path.name)) and shutil.which(path):
                versions[str(path)] = int(match[1])
    newest = max(versions, key=versions.__getitem__, default=None)
    return newest if newest is not None and versions[newest] >= MINIMUM_CLANG else None


def _major_version(clang: str) -> int:
    """0 if it is no working clang."""
    try:
        result = subprocess.run([clang, "--version"], capture_output=True, errors="replace")
    except OSError:
        return 0
    match = re.search(r"clang version (\d+)", result.stdout)
    return int(match[1]) if match else 0


def _zig_directory() -> Path | None:
    spec = find_spec("ziglang")
    return None if spec is None or spec.origin is None else Path(spec.origin).parent


def _zig_clang(zig: Path) -> list[str]:
    """`zig clang` is clang's own driver, without `zig cc`'s native CPU, NDEBUG and sanitizers."""
    command = [str(zig / "zig"), "clang", f"--target={_TARGET}", "-resource-dir", str(zig / "lib")]
    if Path("/usr/include/stdio.h").exists():
        return command
    command += ["--start-no-unused-arguments", f"-D__GLIBC_MINOR__={_ZIG_GLIBC_MINOR}"]
    for name in _ZIG_LIBC_HEADERS:
        command += ["-idirafter", str(zig / "lib" / "libc" / "include" / name)]
    return [*command, "--end-no-unused-arguments"]
