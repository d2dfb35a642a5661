"""Source keys: names for source files that do not depend on where the checkout is."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from dlcov.model import windows_paths
from dlcov.text import text_of

_SYSTEM = re.compile(
    r"/(usr/(include|lib|lib64|libexec|local/include|local/lib|[^/]*-linux-[^/]*)"
    r"|lib|lib64|rustc|rust/deps|nix/store|opt/rh|wasi-libc|mingw-gcc)/"
    r"|(.*/)?(\.cargo/(registry|git)|\.rustup|ziglang/lib|lib/clang/[0-9.]+/include)/"
    # The C libraries and SDKs of MinGW, Visual Studio, Xcode, WASI and Emscripten.
    r"|/usr/([^/]*-w64-mingw32|share/mingw-w64)/|/(.*/)?mingw-w64-(crt|libraries|headers)/"
    r"|(?i:/[a-z]:/(.*/)?(msys64/(mingw|ucrt|clang)\w+|[^/]*-w64-mingw32|windows kits"
    r"|microsoft visual studio|gcc-[0-9.]+/lib(gcc|ssp|stdc\+\+-v3)))/"
    r"|/(.*/)?([^/]*\.(sdk|xctoolchain)/(usr|System)|wasi-sysroot|emscripten/(system|cache))/"
    r"|/(Library/Developer/CommandLineTools|opt/homebrew|usr/local/(Cellar|opt))/"
)
#: Its builds record relative paths, which would pass for the project's own.
_WASI_LIBC = re.compile(r"(build/)?libc-(top|bottom)-half/|dlmalloc/src/(dl)?malloc\.c$|wasisdk:/")
#: So does Debian's MinGW, for the libraries that are built along with GCC.
_MINGW_GCC = re.compile(
    r"-w64-mingw32/(32/)?lib(gcc|ssp|stdc\+\+-v3|gomp|atomic|quadmath|gfortran|backtrace)/"
)
_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


@lru_cache(maxsize=1 << 16)
def is_system(key: str) -> bool:
    """Tell whether a source belongs to the toolchain or to a package manager."""
    return _SYSTEM.match(key) is not None


def is_users(key: str) -> bool:
    """Tell a source of somebody's own from the system's, and from names such as <built-in>."""
    is_file = key != "" and not (key.startswith("<") and key.endswith(">"))
    return is_file and not is_system(key)


def is_project(key: str) -> bool:
    return not key.startswith(("/", "../")) and is_users(key)


def matches_any(path: str, patterns: tuple[str, ...]) -> bool:
    """Tell whether a glob matches the path or a directory above it.

    As in .gitignore, a pattern without a slash matches a name at any depth.
    """
    if not patterns:
        return False
    parts = path.split("/")
    prefixes = ["/".join(parts[: count + 1]) for count in range(len(parts))]
    for written in patterns:
        pattern = written.removeprefix("./").rstrip("/")
        is_anchored = "/" in written.rstrip("/")
        candidates = prefixes if is_anchored else [*parts, path]
        if any(fnmatchcase(candidate, pattern) for candidate in candidates):
            return True
    return False


@dataclass(frozen=True)
class SourcePaths:
    """The settings that turn a path in DWARF into a source key."""

    root: str  # absolute, with links resolved
    path_map: tuple[tuple[str, str], ...] = ()  # (prefix in the DWARF, its replacement)

    def key(self, path: str) -> str:
        """Return the key of a path that is already joined to its compilation directory.

        A path that is still relative, as after -ffile-prefix-map, is relative to the root.
        """
        return _key(self, path)

    def on_disk(self, key: str) -> Path:
        return Path(self._joined(key))

    def is_file(self, key: str) -> bool:
        return os.path.isfile(self._joined(key))

    def is_directory(self, key: str) -> bool:
        return os.path.isdir(self._joined(key))

    def _joined(self, key: str) -> str:
        """A build names many thousand sources, and a Path costs more to make than to look up."""
        name = key
        if "\\" in key or not key.isascii():
            escaped = _ESCAPED_BYTE.sub(
                lambda match: bytes.fromhex(match[1].decode()), key.encode()
            )
            name = os.fsdecode(escaped)
        return name if name.startswith("/") else f"{self.root.rstrip('/')}/{name}"


@lru_cache(maxsize=1 << 16)
def _key(paths: SourcePaths, path: str) -> str:
    if windows_paths.is_absolute(path):
        return _windows_key(paths, path)
    key = _mapped(paths, path)
    if (is_system(key) and "\\" not in key) or paths.is_file(key):
        return key
    if "\\" in path:
        # A backslash is also a letter of a POSIX name, and starts our spelling of a stray byte.
        windows = _windows_key(paths, path)
        if os.path.exists(paths.on_disk(windows)) or not _ESCAPED_BYTE.search(path.encode()):
            return windows
    if _WASI_LIBC.match(key):
        return f"/wasi-libc/{key}"
    if _MINGW_GCC.search(path):
        return f"/mingw-gcc/{key.lstrip('./')}"
    # -ffile-prefix-map=$PWD=. turns an absolute name into "./src/a.c", which is relative to the
    # root and not to the compilation directory. Debuggers find it in their working directory.
    names = [path.rpartition("/./")[2]] if "/./" in path else []
    if is_project(key) and not path.startswith("/"):
        parts = key.split("/")
        depths = range(1, len(parts))
        within = takewhile(lambda depth: paths.is_directory("/".join(parts[:depth])), depths)
        names += ["/".join(parts[at:]) for at in within]
    found = (name for name in map(posixpath.normpath, names) if is_project(name))
    return next((name for name in found if paths.is_file(name)), key)


def _windows_key(paths: SourcePaths, path: str) -> str:
    path = posixpath.normpath(windows_paths.as_posix(path))
    for old, new in paths.path_map:
        prefix = posixpath.normpath(windows_paths.as_posix(old))
        if _below(path.lower(), prefix.lower()) is not None:
            rest = path if prefix == "." else path[len(prefix) :].lstrip("/")
            path = posixpath.join(new, rest)
            break
    key = _mapped(SourcePaths(paths.root), path)
    return key if key.startswith("/") else windows_paths.spelled_on_disk(paths.root, key) or key


def _mapped(paths: SourcePaths, path: str) -> str:
    path = posixpath.normpath(path)
    for old, new in paths.path_map:
        rest = _below(path, posixpath.normpath(old))
        if rest is not None:
            path = posixpath.normpath(posixpath.join(new, rest))
            break
    if not path.startswith("/") or is_system(path):
        return path
    root = text_of(os.fsencode(paths.root))
    inside = _below(path, root)
    if inside is None and "\0" not in path:
        # The compiler may have reached the checkout through a link.
        directory, name = posixpath.split(path)
        inside = _below(posixpath.join(_resolved(directory), name), root)
    return inside or path


@lru_cache(maxsize=1 << 14)
def _resolved(directory: str) -> str:
    return text_of(os.fsencode(os.path.realpath(directory)))


def _below(path: str, directory: str) -> str | None:
    """Return the rest of a path after a directory, or None if it is not inside."""
    if directory == ".":
        return None if path.startswith("/") else path
    if path == directory:
        return ""
    prefix = directory.rstrip("/") + "/"
    return path.removeprefix(prefix) if path.startswith(prefix) else None


def top_level(directory: Path) -> Path | None:
    """Return the nearest directory, this one or above, that holds a .git."""
    return next((up for up in (directory, *directory.parents) if (up / ".git").exists()), None)


def artifact_base(paths: Sequence[Path]) -> Path:
    """Return the directory that artifacts are named from."""
    base = Path(os.path.commonpath([os.path.abspath(path) for path in paths]))
    return base if base.is_dir() else base.parent
