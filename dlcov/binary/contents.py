"""Taking bytes out of a file: parts that must lie inside it, and sections that are compressed."""

import struct
from typing import NamedTuple

import deflate
import zstandard

from dlcov.binary import limits
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Bytes

#: Compression methods, as ELF numbers them.
ZLIB, ZSTD = 1, 2
_ZDEBUG_HEADER = struct.Struct(">4xQ")


def part_of(data: memoryview, offset: int, size: int, what: str) -> memoryview:
    if offset + size > len(data):
        raise DamagedError(
            f"truncated: its {what} should end at byte {offset + size:,}, "
            f"but the file has {len(data):,}"
        )
    return data[offset : offset + size]


class StoredSection(NamedTuple):
    """A section as it is in its file."""

    name: str
    data: memoryview  # without any compression header
    size: int  # once inflated
    method: int | None = None  # None if it is not compressed


def stored_section(name: str, data: memoryview) -> StoredSection:
    """Recognize GNU's .zdebug sections, which ELF, PE and Mach-O may all have."""
    if bytes(data[:4]) != b"ZLIB" or not name.startswith(".zdebug"):
        return StoredSection(name, data, len(data))
    if len(data) < _ZDEBUG_HEADER.size:
        raise DamagedError(f"{name} ends in its header")
    (size,) = _ZDEBUG_HEADER.unpack_from(data)
    return compressed_section(name, data[_ZDEBUG_HEADER.size :], size, ZLIB)


def compressed_section(name: str, data: memoryview, size: int, method: int) -> StoredSection:
    if size > limits.MAX_SECTION_BYTES:
        raise DamagedError(
            f"{name} claims to inflate to {size:,} bytes; "
            f"the limit is {limits.MAX_SECTION_BYTES >> 30} GiB"
        )
    return StoredSection(name, data, size, method)


class Inflater:
    """Inflates the sections of one file, up to the limit for a file of its size."""

    def __init__(self, file_size: int) -> None:
        self._file_size = file_size
        self._allowed = limits.expansion_limit(file_size)

    def contents(self, section: StoredSection) -> Bytes:
        if section.method is None:
            return section.data
        if section.size > self._allowed:
            raise DamagedError(
                f"{section.name} claims to inflate to {section.size:,} bytes, "
                f"over the limit for a file of {self._file_size:,}"
            )
        self._allowed -= section.size
        return _inflate(section)


def _inflate(section: StoredSection) -> Bytes:
    name, packed, size, method = section
    if method not in (ZLIB, ZSTD):
        raise UnsupportedError(f"{name} uses compression method {method}, which is not supported")
    data: Bytes
    try:
        if method == ZLIB:
            data = deflate.zlib_decompress(packed, size) if size else b""
        else:
            # lld writes a frame for each piece that it compressed in parallel.
            stream = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
            data = stream.read(size + 1)
    except (deflate.DeflateError, zstandard.ZstdError) as error:
        raise DamagedError(f"{name} cannot be inflated") from error
    if len(data) != size:
        raise DamagedError(f"{name} does not inflate to the {size:,} bytes that it claims")
    return data


def joined(name: str, parts: list[Bytes]) -> Bytes:
    """Return the sections of one name as one."""
    if sum(map(len, parts)) > limits.MAX_SECTION_BYTES:
        raise DamagedError(f"{name} is larger than {limits.MAX_SECTION_BYTES >> 30} GiB")
    return parts[0] if len(parts) == 1 else b"".join(parts)


def check_section_count(count: int) -> None:
    if count > limits.MAX_SECTIONS:
        raise DamagedError(f"it claims {count:,} sections; the limit is {limits.MAX_SECTIONS:,}")


def check_overlap(total_size: int, file_size: int) -> None:
    """Many headers for the same bytes would multiply the work of reading them."""
    if total_size > 2 * file_size:
        raise DamagedError("its sections overlap")
