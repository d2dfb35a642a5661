"""The line hashes of dlcov 0.1.0. Its runs name their sources by them, so they must not change."""

import codecs
import re
import zlib

from dlcov.source.text import SourceText

# Unlike the lexer, this knows no raw string, nested comment or string of several lines.
_COMMENT_OR_LITERAL = re.compile(
    rb"""//[^\r\n]* | /\*.*?(?:\*/|\Z) | "(?:\\.|[^"\\\r\n])*+"? | '(?:\\.|[^'\\\r\n])'""",
    re.DOTALL | re.VERBOSE,
)


def hash_as_released(data: bytes) -> SourceText:
    code = _COMMENT_OR_LITERAL.sub(_without_comment, data.removeprefix(codecs.BOM_UTF8))
    lines = code.translate(None, b" \t\f\v").splitlines()
    return SourceText(b"".join(zlib.crc32(line).to_bytes(4) for line in lines))


def _without_comment(found: re.Match[bytes]) -> bytes:
    return re.sub(rb"[^\r\n]+", b" ", found[0]) if found[0].startswith(b"/") else found[0]
