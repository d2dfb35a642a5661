"""Source text as HTML, one piece for each line."""

import functools

from markupsafe import Markup, escape
from pygments.lexers.c_cpp import CppLexer
from pygments.lexers.rust import RustLexer
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType

from dlcov.text import safe

#: A larger source is shown without colours, which would take many seconds.
_MAX_HIGHLIGHTED = 2**20
#: Pygments' patterns can take quadratic time in the length of a line.
_MAX_LINE = 2000

# The first that a token belongs to gives its class.
_CLASSES = (
    (Comment.Preproc, "p"),
    (Comment.PreprocFile, "s"),
    (Comment, "c"),
    (Keyword.Type, "t"),
    (Keyword, "k"),
    (String, "s"),
    (Number, "m"),
    (Name.Function, "f"),
)


def highlight(path: str, lines: list[str]) -> list[Markup]:
    shown = [safe(line.expandtabs()) for line in lines]
    code = "\n".join(shown) + "\n"
    if len(code) > _MAX_HIGHLIGHTED or max(map(len, shown), default=0) > _MAX_LINE:
        return [escape(line) for line in shown]
    lexer = RustLexer() if path.endswith(".rs") else CppLexer()
    pieces = []
    for _, token, text in lexer.get_tokens_unprocessed(code):
        name, escaped = _class_of(token), str(escape(text))
        if name is not None:
            parts = escaped.split("\n")
            escaped = "\n".join(part and f'<span class="{name}">{part}</span>' for part in parts)
        pieces.append(escaped)
    return [Markup(line) for line in "".join(pieces).split("\n")[: len(lines)]]


@functools.cache
def _class_of(token: _TokenType) -> str | None:
    return next((name for kind, name in _CLASSES if token[: len(kind)] == kind), None)
