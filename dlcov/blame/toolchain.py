"""Which compiler a command runs, as the compiler itself says."""

import os
import re
import shutil
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from dlcov.blame.commands import Invocation
from dlcov.blame.errors import TraceError, Untraceable
from dlcov.blame.fingerprint import LOADER_VARIABLES, stamp, with_libraries
from dlcov.blame.option_values import grouped
from dlcov.blame.process import Runner


class Family(StrEnum):
    CLANG = "clang"
    ZIG = "zig cc"
    OPT = "opt"
    LLC = "llc"
    GCC = "gcc"
    RUSTC = "rustc"
    DLCC = "dlcc"


@dataclass(frozen=True)
class Toolchain:
    family: Family
    version: str
    home: Path  # the directory of the real program, beside which llvm-config may be
    banner: str
    #: The programs and libraries that it is made of, such as cc1 and libLLVM.
    parts: tuple[Path, ...] = ()

    @property
    def identity(self) -> str:
        """A text that differs after any part is upgraded or rebuilt."""
        return "\n".join([self.banner, *map(stamp, self.parts)])

    def __str__(self) -> str:
        return f"{self.family} {self.version}".strip()


_BANNERS = (
    (Family.DLCC, r"^dlcc\b\D*([\d.]*)"),
    (Family.RUSTC, r"^rustc ([\d.]+)"),
    (Family.CLANG, r"clang version ([\d.]+)"),
    (Family.OPT, r"LLVM version ([\d.]+)"),
    (Family.LLC, r"LLVM version ([\d.]+)"),
    (Family.GCC, r"^.*\) ([\d.]+).*\nCopyright .*\n.*source for copying conditions"),
)
_BUILD_TOOLS = {
    "make": "; `bear -- make` writes a compile_commands.json",
    "ninja": "; `ninja -t compdb -x` prints a compile_commands.json",
}
_CHOOSING_VARIABLES = (*LOADER_VARIABLES, "GCC_EXEC_PREFIX", "COMPILER_PATH", "RUSTUP_TOOLCHAIN")
_known: dict[tuple[object, ...], Toolchain] = {}


def identify(invocation: Invocation, runner: Runner) -> Toolchain:
    """Ask the program for its version, once per process."""
    name = invocation.program[0]
    if not runner.directory.is_dir():
        raise TraceError(f"its directory {runner.directory} does not exist")
    written = str(runner.directory / name) if "/" in name else name
    found = shutil.which(written, path=runner.environment.get("PATH"))
    if found is None:
        raise TraceError(f"the compiler {name} was not found")
    real = Path(os.path.realpath(found))
    # These decide which cc1, which libLLVM, and under rustup which rustc, is the one that runs.
    prefixes = tuple(
        word
        for words in grouped(invocation.arguments)
        if words[0].startswith("-B")
        for word in words
    )
    variables = tuple(map(runner.environment.get, _CHOOSING_VARIABLES))
    key = (found, stamp(real), invocation.program, prefixes, variables)
    if key not in _known:
        toolchain = _ask(invocation, runner, real)
        programs = [real, *_inner_programs(toolchain, [*invocation.program, *prefixes], runner)]
        _known[key] = replace(toolchain, parts=tuple(with_libraries(programs, runner.environment)))
    return _known[key]


def _inner_programs(toolchain: Toolchain, program: list[str], runner: Runner) -> list[Path]:
    """Return what does the work, where the command names only a driver or a wrapper."""

    def printed(option: str) -> Path:
        return runner.directory / os.fsdecode(runner.run([*program, option]).strip())

    paths = []
    if toolchain.family is Family.GCC:
        paths = [printed(f"-print-prog-name={name}") for name in ("cc1", "cc1plus", "f951")]
    elif toolchain.family is Family.RUSTC:
        paths = [printed("--print=sysroot") / "bin/rustc"]
    elif toolchain.family is Family.CLANG:
        configured = re.findall(r"^Configuration file: (.+)", toolchain.banner, re.MULTILINE)
        paths = [toolchain.home / "clang", *map(Path, configured)]
    return [path for path in paths if os.path.isfile(path)]


def _ask(invocation: Invocation, runner: Runner, real: Path) -> Toolchain:
    name = invocation.program[0]
    advice = _BUILD_TOOLS.get(Path(name).name, "")
    unknown = Untraceable(f"{name} is not clang, GCC, zig cc, rustc, opt, llc or dlcc{advice}")
    try:
        # Zig leaves a cache in the working directory even for this.
        environment = {"LC_ALL": "C", "ZIG_LOCAL_CACHE_DIR": str(runner.scratch)}
        output = runner.run([*invocation.program, "--version"], environment)
    except TraceError as error:
        raise unknown from error
    banner = output.decode(errors="backslashreplace")
    for family, pattern in _BANNERS:
        match = re.search(pattern, banner, re.MULTILINE)
        is_llvm_tool = family in (Family.OPT, Family.LLC)  # they all have one banner
        if match is None or (is_llvm_tool and not real.name.startswith(family)):
            continue
        home = _home(real, banner, match[1])
        is_zig = family is Family.CLANG and (home / "zig").exists()
        if is_zig and not (home / "clang").exists():
            return Toolchain(Family.ZIG, f"(clang {match[1]})", home, banner)
        return Toolchain(family, match[1], home, banner)
    raise unknown


def _home(real: Path, banner: str, version: str) -> Path:
    """See through ccache and wrapper scripts, where clang says which directory it ran from."""
    installed = re.search(r"^InstalledDir: (.+)", banner, re.MULTILINE)
    if installed is None:
        return real.parent
    versioned = Path(installed[1], f"clang-{version.partition('.')[0]}")
    return (versioned if versioned.exists() else Path(installed[1], "clang")).resolve().parent
