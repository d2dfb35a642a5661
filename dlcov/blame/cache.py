"""Results kept between runs, under the user's cache directory and never in the build."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
import xxhash

Value = TypeVar("Value")

_UNUSED_SECONDS = 30 * 24 * 3600


class _Kept(msgspec.Struct):
    value: msgspec.Raw
    inputs: list[tuple[bytes, str]]  # each file that the compile read, and its digest


def cache_directory(kind: str) -> Path:
    """Return a directory of the cache, or a temporary one if the cache cannot be written."""
    home = os.environ.get("XDG_CACHE_HOME", "")
    base = Path(home if os.path.isabs(home) else os.path.expanduser("~/.cache"))
    directory = base / "dlcov" / kind
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
    return directory if os.access(directory, os.W_OK) else Path(_stand_in().name)


@cache
def _stand_in() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="dlcov-cache-")


def key_of(*parts: object) -> str:
    """Return a digest of values whose repr shows all that they hold."""
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())


def key_of_bytes(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def file_digest(path: Path) -> str:
    """Return a digest of a file's content, or "" if it cannot be read."""
    try:
        return key_of_bytes(path.read_bytes())
    except OSError:
        return ""


@cache
def _own_digest() -> str:
    """A result is only as good as the code that inferred it."""
    here = Path(__file__).parent
    return key_of(
        [file_digest(path) for path in sorted([*here.rglob("*.py"), *here.glob("plugin/*")])]
    )


def _path(key: str) -> Path:
    return cache_directory("ledgers") / key_of(key, _own_digest())


def load(key: str, kind: type[Value]) -> Value | None:
    """Return the result of a compile, unless a file that it read has changed."""
    try:
        entry = msgspec.msgpack.decode(_path(key).read_bytes(), type=_Kept)
        value = msgspec.msgpack.decode(entry.value, type=kind)
        _path(key).touch()
    except (OSError, msgspec.DecodeError):
        return None
    is_current = all(file_digest(Path(os.fsdecode(name))) == known for name, known in entry.inputs)
    return value if is_current else None


def save(key: str, value: object, inputs: Iterable[Path], since: float) -> None:
    """Keep a result, unless one of its inputs is missing or was written after `since`."""
    with suppress(OSError):
        paths = list(inputs)
        digests = [(os.fsencode(path), file_digest(path)) for path in paths]
        if not paths or any(since <= path.stat().st_mtime <= time.time() for path in paths):
            return
        partial = _path(key).with_suffix(f".{os.getpid()}")
        entry = _Kept(msgspec.Raw(msgspec.msgpack.encode(value)), digests)
        partial.write_bytes(msgspec.msgpack.encode(entry))
        partial.replace(_path(key))


def prune() -> None:
    """Remove the results and the Cargo builds that have not been used for 30 days."""
    with suppress(OSError):
        for kind, remove in (("ledgers", os.unlink), ("cargo", shutil.rmtree)):
            for path in cache_directory(kind).iterdir():
                if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                    remove(path)
