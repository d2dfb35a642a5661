"""Whether two items differ only in that something was renamed.

Putting one name in place of another is a renaming if the declaration went along. Calling `push`
where it was `pop`, with both still declared, is an edit.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from dlcov.source.outline import Item, Outline

#: How far back a declaration of a local may start, in tokens.
_LOOK_BACK = 64

# These match the skeleton up to a name, and say that it declares a local.
_TYPE = r"[sqck]*[nt](?:::n|<[^;{}]*>|[ntq])*[*&q]*"
_C_LOCAL = re.compile(
    r"(?:[nt]|t[*&q]+)$"  # int x
    rf"|(?:[;{{}}E]|r\(|\]\()(?!k){_TYPE}(?<![nt])$"  # Table *x, or a lambda's parameter
    rf"|(?:[;{{}}E]|r\()(?!k){_TYPE}n(?:[^;{{}}()]|\([^;{{}}()]*\))*,\**$"  # int y = 0, x
)
_C_PARAMETER = re.compile(r"\(.*[nt*&>]$")
_RUST_LOCAL = re.compile(r"[lr](?:[^=;{}:]|::)*$|[(,=k]\|[^|;{}]*$")
#: In C++ and in Rust: `template <typename T`, and `fn f<T`.
_TYPE_PARAMETER = (re.compile(r"^k<(?:[^()]*,)?[kct]\.*$"), re.compile(r"fn<(?:[^()<>]*,)?$"))
_RUST_PATTERN = re.compile(r"[^;{(]*=>")
_RUST_IN = re.compile(r"r[^k]*[n)]k")


class SourceItem(NamedTuple):
    file: str
    outline: Outline
    item: Item


def shape_of(located: SourceItem) -> tuple[int, ...]:
    """Return the tokens with every name blanked. A renaming leaves that as it was."""
    _, outline, item = located
    tokens = zip(outline.text_of(item), outline.skeleton[item.start : item.end], strict=True)
    return tuple(0 if letter == "n" else token for token, letter in tokens)


class Renames:
    def __init__(self, old: Iterable[SourceItem], new: Iterable[SourceItem]) -> None:
        """Give the items of each side that the other does not have."""
        before, after = (
            Counter(name for _, outline, item in side for name in outline.declared_by(item))
            for side in (old, new)
        )
        self._gone, self._come = before - after, after - before
        self._macros: dict[tuple[int, int], tuple[SourceItem, SourceItem]] = {}
        self._uses: Counter[tuple[int, int]] = Counter()

    def unused_macros(self) -> list[tuple[SourceItem, SourceItem]]:
        """Return the macros that got another name, while nothing else changed over to it.

        That is a switch, as from `#define CHECKED` to `#define NDEBUG`, and no renaming.
        """
        return [items for names, items in self._macros.items() if self._uses[names] == 1]

    def explain(self, old: SourceItem, new: SourceItem) -> bool:
        """Tell whether renamings are all that differs between two items of one shape."""
        before, after = old.outline.text_of(old.item), new.outline.text_of(new.item)
        places: dict[tuple[int, int], list[int]] = defaultdict(list)
        for offset, names in enumerate(zip(before, after, strict=True)):
            if names[0] != names[1]:
                places[names].append(old.item.start + offset)
        for (was, now), positions in places.items():
            if was in self._gone and now in self._come:
                continue
            if not any(_declares_local(old, at, len(positions) > 1) for at in positions):
                return False
            # Two parameters that swap their names, in a body that stays, swap their meanings.
            if (now, was) in places and (was, was) in zip(before, after, strict=True):
                return False
        self._uses.update(places.keys())
        if old.outline.is_macro(old.item) and before[3:4] != after[3:4]:
            self._macros[before[3], after[3]] = old, new
        return True


def _declares_local(located: SourceItem, at: int, is_used: bool) -> bool:
    _, outline, item = located
    before = outline.skeleton[max(at - _LOOK_BACK, item.start) : at]
    after = outline.skeleton[at + 1 : at + _LOOK_BACK]
    if item.body is None or at < item.body:
        if _TYPE_PARAMETER[outline.is_rust].search(before) and after[:1] in ",>=:":
            return True
        if outline.is_rust:
            return before[-1:] in ("(", ",", "k") and after[:1] == ":" != after[1:2]
        is_in_list = after[:1] in ",)=[" and not outline.is_directive(item)
        return is_in_list and _C_PARAMETER.search(before) is not None
    if not outline.is_rust:
        is_label = after[:1] == ":" != after[1:2] and before[-1:] in ";{}"
        return is_label or (after[:1] in "=;,[):({" and _C_LOCAL.search(before) is not None)
    if after[:1] in "({!" or after[:2] == "::" or before[-1:] in ".:":
        return False
    binding = _RUST_LOCAL.search(before)
    if binding is not None:
        return not _RUST_IN.match(binding[0])
    if after[:2] == "=>":
        return is_used  # by its arm; else it is likelier a constant
    return before[-1:] in "(,k" and _RUST_PATTERN.match(after) is not None
