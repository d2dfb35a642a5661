"""Static libraries: GNU, BSD and thin archives."""

from collections.abc import Iterator
from dataclasses import dataclass

from dlcov.binary.errors import DamagedError
from dlcov.binary.limits import MAX_ARCHIVE_MEMBERS

_MAGIC_SIZE = 8
_HEADER_SIZE = 60
_MAX_NAME_BYTES = 4096
_LONG_NAMES = b"//"
_GNU_INDEXES = (b"/", b"/SYM64/", b"/<ECSYMBOLS>/")


@dataclass(frozen=True)
class Member:
    name: bytes  # in a thin archive, a path from the archive's directory
    offset: int | None  # of its bytes in the archive; None in a thin one
    size: int
    #: For a thin member that is itself in an archive, where its header is in that one.
    nested_at: int | None = None


def members(data: memoryview) -> Iterator[Member]:
    """Yield an archive's members in order, without its indexes. Names may repeat."""
    thin = bytes(data[:_MAGIC_SIZE]) == b"!<thin>\n"
    long_names = b""
    position = _MAGIC_SIZE
    for _ in range(MAX_ARCHIVE_MEMBERS + 1):
        if position >= len(data):
            return
        name, size = _header(data, position)
        start = position + _HEADER_SIZE
        is_table = name == _LONG_NAMES or name in _GNU_INDEXES
        stored = size if is_table or not thin else 0
        if start + stored > len(data):
            raise DamagedError(
                f"truncated: the member at {position:#x} runs past the archive's end"
            )
        if name == _LONG_NAMES:
            long_names = bytes(data[start : start + size])
        elif not is_table:
            member = _member(name, long_names, data[start : start + stored], start, size, thin)
            if not member.name.startswith(b"__.SYMDEF"):
                yield member
        position = start + stored + stored % 2
    raise DamagedError(f"the archive has more than {MAX_ARCHIVE_MEMBERS:,} members")


def member_at(data: memoryview, position: int) -> Member:
    """Return the place of the member whose header is at a position, with its name unresolved."""
    name, size = _header(data, position)
    return Member(name, position + _HEADER_SIZE, size)


def _header(data: memoryview, position: int) -> tuple[bytes, int]:
    header = bytes(data[position : position + _HEADER_SIZE])
    if len(header) < _HEADER_SIZE:
        raise DamagedError("truncated: the archive ends in the middle of a member's header")
    if not header.endswith(b"`\n"):
        raise DamagedError(f"the archive has no member header at {position:#x}")
    return header[:16].rstrip(b" "), _number(header[48:58])


def _member(
    name: bytes, long_names: bytes, body: memoryview, start: int, size: int, thin: bool
) -> Member:
    nested_at = None
    if name.startswith(b"#1/") and name[3:].isdigit():
        # BSD puts a long name at the front of the member's bytes.
        length = _number(name[3:])
        if length > min(len(body), _MAX_NAME_BYTES):
            raise DamagedError("a member's name is longer than the member")
        return Member(bytes(body[:length]).rstrip(b"\0"), start + length, size - length)
    if name.startswith(b"/"):
        index, _, nested = name[1:].rstrip(b" /").partition(b":")
        nested_at = _number(nested) if nested else None
        name = _long_name(long_names, _number(index))
    return Member(name.removesuffix(b"/"), None if thin else start, size, nested_at)


def _long_name(long_names: bytes, index: int) -> bytes:
    if index >= len(long_names):
        raise DamagedError("a member's name is outside the archive's table of names")
    # GNU ends a name with a newline, Microsoft with a NUL.
    return long_names[index : index + _MAX_NAME_BYTES].partition(b"\n")[0].partition(b"\0")[0]


def _number(field: bytes) -> int:
    if not field.strip().isdigit():
        raise DamagedError("a member's header has a field that is not a number")
    return int(field)
