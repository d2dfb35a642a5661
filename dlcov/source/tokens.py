"""A source's tokens, as a run stores them: the signs as they are, and a hash for each word."""

import zlib

from msgspec import Struct

DIRECTIVE_START, DIRECTIVE_END = "D", "E"
#: The characters from here up stand for words. Below lie the surrogates, which JSON cannot hold.
FIRST_WORD = 0xE000
#: A source with more distinct words than there are characters is compared by its lines.
MAX_WORDS = 0x110000 - FIRST_WORD


class Tokens(Struct, frozen=True, array_like=True):
    #: One character for each token, with the line ends, and marks around preprocessor directives.
    stream: str
    words: bytes  # four bytes of `word` for each character from FIRST_WORD up
    is_rust: bool = False
    includes: list[str] = []  # the headers that it includes, as it spells them


def word(spelling: str) -> int:
    """Hash a name, a keyword or a constant. No hash is a sign's code, and only a name's is odd."""
    digest = zlib.crc32(spelling.encode("utf-8", "surrogateescape")) | 2**31
    return digest & ~1 if spelling[:1].isdigit() else digest | 1
