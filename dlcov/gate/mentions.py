"""What a function's text names, for where the DWARF does not tell: calls and static variables."""

from collections.abc import Iterable

from dlcov.debugger.layout import SourceSpan
from dlcov.gate.matching import Side
from dlcov.source.outline import Outline


class Mentions:
    """Names are the hashes of `source.tokens.word`. A span without tokens has none."""

    def __init__(self, old: Side, new: Side) -> None:
        self._sides = {span: side for side in (old, new) for span in side.layout.all_spans()}
        self._macros: dict[Outline, dict[int, set[int]]] = {}
        self._variables: dict[Outline, set[int]] = {}
        self._mentioned: dict[SourceSpan, set[int]] = {}

    def side_of(self, span: SourceSpan) -> Side:
        return self._sides[span]

    def is_known(self, span: SourceSpan) -> bool:
        return bool(self._sides[span].functions_of(span))

    def names_of(self, spans: Iterable[SourceSpan]) -> set[int]:
        """Return what these functions are called."""
        functions = (found for span in spans for found in self._sides[span].functions_of(span))
        return {name for _, outline, item in functions for name in outline.declared_by(item)}

    def mentioned_by(self, spans: Iterable[SourceSpan]) -> set[int]:
        """Return the names in these functions' bodies, and in the macros of their file."""
        mentioned: set[int] = set()
        for span in spans:
            if span not in self._mentioned:
                self._mentioned[span] = {
                    name
                    for _, outline, item in self._sides[span].functions_of(span)
                    for name in self.expanded(
                        outline, outline.names_in(item.body or item.start, item.end)
                    )
                }
            mentioned |= self._mentioned[span]
        return mentioned

    def expanded(self, outline: Outline, names: set[int]) -> set[int]:
        if outline not in self._macros:
            self._macros[outline] = {}
            for item in filter(outline.is_macro, outline.items):
                for name in outline.declared_by(item):
                    replacement = outline.names_in(item.start + 4, item.end)
                    self._macros[outline].setdefault(name, set()).update(replacement)
        macros, found = self._macros[outline], set(names)
        while names:
            names = {inner for name in names for inner in macros.get(name, ())} - found
            found |= names
        return found

    def static_variables(self, outline: Outline) -> set[int]:
        """Return the variables that only this unit sees, whose every use the compiler knows."""
        if outline not in self._variables:
            self._variables[outline] = {
                outline.words[at]
                for item in outline.items
                if item.body is None and (item.is_private or "s" in outline.head_of(item)[:2])
                for at in outline.declarators(item)
                if outline.skeleton[at + 1 : at + 2] != "(" and not outline.is_directive(item)
            }
        return self._variables[outline]
