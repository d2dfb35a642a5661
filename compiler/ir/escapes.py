"""The escapes of IR text. Text is UTF-8, and other bytes survive as surrogates."""

import re

_PLAIN_NAME = re.compile(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*|[0-9]+")
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|\\)")
_SPELLING = [
    chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in range(256)
]


def quote_bytes(data: bytes) -> str:
    return '"' + "".join([_SPELLING[byte] for byte in data]) + '"'


def quote_string(text: str) -> str:
    return quote_bytes(text.encode("utf-8", "surrogateescape"))


def quote_name(name: str) -> str:
    """Spell the name of a value or type, without its sigil."""
    return name if _PLAIN_NAME.fullmatch(name) else quote_string(name)


def _escaped_byte(match: re.Match[bytes]) -> bytes:
    return b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)])


def unquote_bytes(literal: str) -> bytes:
    """The bytes of a literal, which is given with its quotes."""
    return _ESCAPE.sub(_escaped_byte, literal[1:-1].encode("utf-8", "surrogateescape"))


def unquote_string(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    return unquote_bytes(literal).decode("utf-8", "surrogateescape")
