"""From a source's text to its SourceText. Pygments says what is a comment and what is a literal.

Its lexers try dozens of patterns on each token, and tell apart kinds that do not matter here. So
they get one more rule, which steps over code up to the next quote or comment, and that code is cut
into words and signs afterwards.
"""

import re
import string
import struct
from collections.abc import Iterator
from enum import Enum, auto
from itertools import groupby

from pygments.lexer import include
from pygments.lexers.c_cpp import CFamilyLexer, CppLexer
from pygments.lexers.rust import RustLexer
from pygments.token import Comment, Name, Other, String

from dlcov.source.tokens import DIRECTIVE_END, DIRECTIVE_START, FIRST_WORD, MAX_WORDS, Tokens, word

# A word that runs into a quote is left to Pygments: it may be a prefix, or 1'000.
_PLAIN_CODE = (r"""(?:[^\w"'/]++|/(?![/*])|\w++(?!#*+["']))++""", Other)
_C_COMMENTS = [
    rule
    for rule in CFamilyLexer.tokens["whitespace"]
    if rule[1] in (Comment.Single, Comment.Multiline)
]
_RAW_PREFIX = re.compile(r'(?:[LuU]|u8)?R"[^\\()\s]{,16}\(|b?r#*"')

_TOKEN = re.compile(r"[\w$]+|\S|\n")
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*+.*", re.MULTILINE)
# rustfmt and clang-format add one of these, or take it away, as they break a line.
_TRAILING_COMMA = re.compile(r",(?=\s*+[)\]}>])")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]{1,255})[">]', re.MULTILINE)
_SIGNS = frozenset(string.punctuation) - {"_", "$"}
_MARKS = {"\n": "\n", "\x01": DIRECTIVE_START, "\x02": DIRECTIVE_END}


class _CLexer(CppLexer):
    tokens = {"root": [_PLAIN_CODE, *_C_COMMENTS, include("statements")]}


class _RustLexer(RustLexer):
    tokens = {"root": [_PLAIN_CODE, include("base")]}


class _Piece(Enum):
    CODE = auto()
    COMMENT = auto()
    LITERAL = auto()


def lex(text: str, is_rust: bool) -> tuple[str, Tokens | None]:
    """Return the text without its comments, and its tokens. Each line of it ends with LF."""
    code, marked = [], []
    for kind, group in groupby(_pieces(text, is_rust), key=lambda piece: piece[0]):
        piece = "".join(part for _, part in group)
        breaks = piece.count("\n")
        if kind is _Piece.CODE:
            code.append(piece)
            marked.append(piece)
        elif kind is _Piece.LITERAL:
            code.append(piece)
            marked.append(f" 0x{word(piece):x}L " + "\\\n" * breaks)
        else:
            # A line comment takes its line end along. Any other leaves a directive running.
            ends_line = piece.endswith("\n")
            code.append(" " + "\n" * breaks)
            marked.append(" " + "\\\n" * (breaks - ends_line) + "\n" * ends_line)
    without_comments = "".join(code)
    includes = [] if is_rust else [*filter(str.isprintable, _INCLUDE.findall(without_comments))]
    return without_comments, _tokens("".join(marked), is_rust, includes)


def _pieces(text: str, is_rust: bool) -> Iterator[tuple[_Piece, str]]:
    lexer = _RustLexer if is_rust else _CLexer
    for at, token, piece in lexer().get_tokens_unprocessed(text):
        if token is Other:
            yield _Piece.CODE, piece
        elif token in String.Doc or (token in Comment and token not in Comment.Preproc):
            yield _Piece.COMMENT, piece
        elif token in String:
            yield _Piece.LITERAL, piece
        elif token in Name and (piece[-1] == "r") == is_rust and _RAW_PREFIX.match(text, at):
            # A raw string that never ends. Looking for the end of each would take quadratic time.
            yield _Piece.LITERAL, text[at:]
            return
        else:
            yield _Piece.CODE, piece


def _tokens(code: str, is_rust: bool, includes: list[str]) -> Tokens | None:
    if not is_rust:
        code = _DIRECTIVE.sub("\x01\\g<0>\x02", code)
    spellings = _TOKEN.findall(_TRAILING_COMMA.sub("", code.replace("\\\n", "\n")))
    letters, words = dict(_MARKS), list[int]()
    for spelling in dict.fromkeys(spellings):
        if spelling in _SIGNS:
            letters[spelling] = spelling
        elif spelling not in letters:
            if len(words) == MAX_WORDS:
                return None
            letters[spelling] = chr(FIRST_WORD + len(words))
            words.append(word(spelling))
    stream = "".join(map(letters.__getitem__, spellings)).rstrip("\n")
    return Tokens(stream, struct.pack(f">{len(words)}I", *words), is_rust, includes)
