"""Builds the LLVM pass plugin in plugin/, once for each LLVM."""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from dlcov.blame.cache import cache_directory, file_digest, key_of
from dlcov.blame.fingerprint import stamp
from dlcov.blame.toolchain import Toolchain

_SOURCES = Path(__file__).parent / "plugin"
_BUILD_SECONDS = 600
_OLDEST_LLVM = 16


class NoProbe(Exception):
    """The probe cannot be had for this compiler. The message says what would provide it."""


def probe_for(toolchain: Toolchain) -> Path:
    """Return the plugin that fits a clang or an opt, building it on first use."""
    if os.environ.get("DLCOV_NO_PROBE"):
        raise NoProbe("DLCOV_NO_PROBE is set")
    major = toolchain.version.partition(".")[0]
    if major.isdigit() and int(major) < _OLDEST_LLVM:
        raise NoProbe(f"the probe needs LLVM {_OLDEST_LLVM} or later")
    sources = [file_digest(path) for path in sorted(_SOURCES.iterdir())]
    # clang, clang++ and opt of one installation share a plugin.
    config = _llvm_config(toolchain)
    libraries = [stamp(part) for part in toolchain.parts if part.name.startswith("libLLVM")]
    name = key_of(stamp(config), libraries, toolchain.version, sources)
    plugin = cache_directory("probes") / f"{name}.so"
    if not plugin.exists() and (failure := _try_to_build(config, toolchain, plugin)):
        raise NoProbe(failure)
    return plugin


@cache
def _try_to_build(config: Path, toolchain: Toolchain, plugin: Path) -> str | None:
    """Return why the build failed. That is remembered, so that it does not fail for every file."""
    with plugin.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            if not plugin.exists():
                _build(config, toolchain, plugin)
        except NoProbe as reason:
            return str(reason)
    return None


def _needs_headers(toolchain: Toolchain) -> NoProbe:
    major = toolchain.version.partition(".")[0]
    return NoProbe(
        f"LLVM's headers are missing: install llvm-{major}-dev (Debian, Ubuntu) "
        "or llvm-devel (Fedora) to make it fast"
    )


def _llvm_config(toolchain: Toolchain) -> Path:
    major = toolchain.version.partition(".")[0]
    for name in ("llvm-config", f"llvm-config-{major}"):
        if (toolchain.home / name).is_file():
            return (toolchain.home / name).resolve()
    raise _needs_headers(toolchain)


def _build(config: Path, toolchain: Toolchain, plugin: Path) -> None:
    if not _output([str(config), "--version"]).startswith(toolchain.version):
        raise _needs_headers(toolchain)
    if not Path(_output([str(config), "--includedir"]), "llvm/Passes/PassBuilder.h").is_file():
        raise _needs_headers(toolchain)
    compiler = shutil.which("clang++", path=toolchain.home) or shutil.which("c++")
    if compiler is None:
        raise NoProbe("the probe needs a C++ compiler: install g++ to make it fast")
    flags = shlex.split(_output([str(config), "--cxxflags"]))
    flags += ["-std=c++17", "-O1", "-DNDEBUG", "-w", "-fPIC", "-shared"]
    if sys.stderr.isatty():
        print(f"dlcov: building the probe for LLVM {toolchain.version}, once", file=sys.stderr)
    partial = plugin.with_suffix(".partial")
    _output([compiler, *flags, str(_SOURCES / "plugin.cpp"), "-o", str(partial)])
    partial.replace(plugin)


def _output(arguments: list[str]) -> str:
    try:
        done = subprocess.run(
            arguments, capture_output=True, text=True, errors="replace", timeout=_BUILD_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoProbe(f"the probe did not build: {error}") from error
    if done.returncode != 0:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise NoProbe(f"the probe did not build: {errors[0] if errors else arguments[0]}")
    return done.stdout.strip()
