"""What was edited between two builds' sources: which files moved, and which items stayed.

Items are compared by their tokens, so comments, white space and line breaks are no edit. Neither is
a renaming, or a move to another place. Only files that differ are looked at, each a few times.
"""

import posixpath
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TypeVar

from dlcov.gate.renames import Renames, SourceItem, shape_of
from dlcov.model.snapshot import Snapshot
from dlcov.source.alignment import align, common_ends
from dlcov.source.outline import Item, Outline
from dlcov.source.text import SourceText
from dlcov.source.tokens import word

T = TypeVar("T")

#: Among items of one shape, such as getters, this many are tried as the renamed one.
_CANDIDATES = 16
_RETURN = word("return")


class Texts:
    """The source texts of one snapshot, unpacked once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.digests = {file.path: file.text for file in snapshot.files if file.text is not None}
        self.with_lines = {file.path for file in snapshot.files if file.totals.lines}
        self._snapshot = snapshot
        self._unpacked: dict[str, SourceText] = {}

    @cached_property
    def stale(self) -> dict[str, dict[str, str | None]]:
        """The stale sources of each artifact."""
        return {artifact.path: artifact.stale for artifact in self._snapshot.artifacts}

    def unpack(self, digest: str) -> SourceText:
        if digest not in self._unpacked:
            self._unpacked[digest] = self._snapshot.blobs.get(digest, SourceText)
        return self._unpacked[digest]

    def text(self, file: str) -> SourceText:
        return self.unpack(self.digests[file])

    def outline(self, file: str) -> Outline | None:
        return self.text(file).outline if file in self.digests else None

    def items(self, file: str) -> list[SourceItem]:
        outline = self.outline(file)
        return (
            [] if outline is None else [SourceItem(file, outline, item) for item in outline.items]
        )


@dataclass(frozen=True)
class Edit:
    """What an edit of one function touches."""

    names: set[int]  # those in the statements that differ
    changes_result: bool  # what the function returns may differ


@dataclass
class Correspondence:
    """Where the sources of one build are in the other."""

    moved: dict[str, str] = field(default_factory=dict)  # files, under another path there
    #: For each file that differs and has tokens, those of its items that the other build has.
    items: dict[str, dict[Item, SourceItem]] = field(default_factory=dict)
    edits: dict[tuple[str, Item], Edit] = field(default_factory=dict)  # of the other functions
    #: The files whose code differs in more than names, and those where that is outside functions.
    edited: set[str] = field(default_factory=set)
    edited_outside_functions: set[str] = field(default_factory=set)
    edited_directives: set[str] = field(default_factory=set)

    def file_there(self, file: str) -> str:
        return self.moved.get(file, file)


class SourceEdits:
    def __init__(self, old: Texts, new: Texts) -> None:
        self.old, self.new = old, new
        self.forward, self.backward = Correspondence(), Correspondence()
        gone = [file for file in old.digests if file not in new.digests]
        come = [file for file in new.digests if file not in old.digests]
        if come:
            self._find_moved_files(gone, come)
        self._old_items: list[SourceItem] = []
        self._new_items: list[SourceItem] = []
        for file in old.digests:
            self._align(file, self.forward.file_there(file))
        for file in come:
            if file not in self.backward.moved:
                self._add_file(file, new, self.backward, self._new_items)
        self._match_the_rest()

    def is_edited(self, file: str) -> bool:
        return file in self.forward.edited or file in self.backward.edited

    def _find_moved_files(self, gone: list[str], come: list[str]) -> None:
        old, new = self.old, self.new
        # A build may switch to a copy of a file, and leave the original where it is.
        gone = gone + [
            file
            for file in sorted(old.with_lines - new.with_lines)
            if file in new.digests and old.digests.get(file) == new.digests[file]
        ]

        def by(key: Callable[[Texts, str], Hashable]) -> None:
            before = _grouped(self._unmoved(gone, self.forward), lambda file: key(old, file))
            after = _grouped(self._unmoved(come, self.backward), lambda file: key(new, file))
            for common in before.keys() & after.keys():
                if len(before[common]) == len(after[common]):
                    for was, now in zip(before[common], after[common], strict=True):
                        self.forward.moved[was], self.backward.moved[now] = now, was

        if gone:
            by(lambda texts, file: (texts.text(file).hashes, posixpath.basename(file)))
            by(lambda texts, file: texts.text(file).hashes)
            self._move_by_functions(gone, come)
            by(lambda texts, file: posixpath.basename(file))

    @staticmethod
    def _unmoved(files: list[str], side: Correspondence) -> list[str]:
        return [file for file in files if file not in side.moved]

    def _move_by_functions(self, gone: list[str], come: list[str]) -> None:
        """Pair a file with the one that has at least half of its functions, names aside."""

        def shapes(texts: Texts, file: str) -> set[int]:
            functions = (found for found in texts.items(file) if found.item.body is not None)
            return {hash(shape_of(function)) for function in functions}

        holders: dict[int, list[str]] = defaultdict(list)
        gone = self._unmoved(gone, self.forward)
        for file in self._unmoved(come, self.backward) if gone else ():
            for shape in shapes(self.new, file):
                holders[shape].append(file)
        for file in gone if holders else ():
            telling = [holders.get(shape, []) for shape in sorted(shapes(self.old, file))]
            telling = [files for files in telling if len(files) <= 1]
            for other, votes in Counter(files[0] for files in telling if files).most_common(1):
                if 2 * votes >= len(telling) and other not in self.backward.moved:
                    self.forward.moved[file], self.backward.moved[other] = other, file

    def _align(self, file: str, other: str) -> None:
        """Match the items that are equal and in the same order in two versions of a file."""
        if other not in self.new.digests:
            self._add_file(file, self.old, self.forward, self._old_items)
            return
        if self.old.digests[file] == self.new.digests[other]:
            return
        was, now = self.old.text(file), self.new.text(other)
        if was.tokens is None or now.tokens is None:
            if not was.same_code(now):
                self.forward.edited.add(file)
                self.backward.edited.add(other)
            return
        before = self._add_file(file, self.old, self.forward, self._old_items)
        after = self._add_file(other, self.new, self.backward, self._new_items)
        for first, second in align([*map(_text_of, before)], [*map(_text_of, after)]):
            self._link(before[first], after[second])

    @staticmethod
    def _add_file(
        file: str, texts: Texts, side: Correspondence, items: list[SourceItem]
    ) -> list[SourceItem]:
        if texts.outline(file) is None:
            side.edited.add(file)
            return []
        side.items[file] = {}
        added = texts.items(file)
        items += added
        return added

    def _link(self, old: SourceItem, new: SourceItem) -> None:
        self.forward.items[old.file][old.item] = new
        self.backward.items[new.file][new.item] = old

    def _unmatched(self) -> tuple[list[SourceItem], list[SourceItem]]:
        sides = (self._old_items, self.forward), (self._new_items, self.backward)
        for items, side in sides:
            items[:] = [found for found in items if found.item not in side.items[found.file]]
        return self._old_items, self._new_items

    def _match_the_rest(self) -> None:
        self._match_by(_text_of, lambda old, new: True, is_move=True)
        renames = Renames(*self._unmatched())
        self._match_by(shape_of, renames.explain, is_move=False)
        for pair in renames.unused_macros():
            _note_edit(self.forward, pair[0])
            _note_edit(self.backward, pair[1])
        before, after = self._unmatched()
        for items, side in (before, self.forward), (after, self.backward):
            for file, outline, item in items:
                _note_edit(side, SourceItem(file, outline, item))
                if item.body is not None:
                    side.edits[file, item] = Edit(outline.names_in(item.start, item.end), True)
        self._narrow_edits(before, after)

    def _match_by(
        self,
        key: Callable[[SourceItem], Hashable],
        fits: Callable[[SourceItem, SourceItem], bool],
        is_move: bool,
    ) -> None:
        """Match within each file, and then between files."""
        for within_file in (True, False):
            before, after = self._unmatched()
            if not before or not after:
                return
            waiting: dict[Hashable, deque[SourceItem]] = defaultdict(deque)
            for new in after:
                waiting[within_file and new.file, key(new)].append(new)
            for old in before:
                file = within_file and self.forward.file_there(old.file)
                queue = waiting.get((file, key(old)), deque())
                found = next((new for new in islice(queue, _CANDIDATES) if fits(old, new)), None)
                if found is None:
                    continue
                queue.remove(found)
                self._link(old, found)
                # A move may cross an #if, or change what can be inlined.
                if is_move or not within_file:
                    _note_edit(self.forward, old)
                    _note_edit(self.backward, found)

    def _narrow_edits(self, before: list[SourceItem], after: list[SourceItem]) -> None:
        """Of a function that both builds have, only the statements that differ are touched."""

        def by_name(
            items: list[SourceItem], rename: Callable[[str], str]
        ) -> dict[Hashable, list[SourceItem]]:
            functions = (found for found in items if found.item.body is not None)
            return _grouped(functions, lambda f: (rename(f.file), *f.outline.declared_by(f.item)))

        earlier, later = by_name(before, self.forward.file_there), by_name(after, str)
        for name in earlier.keys() & later.keys():
            if len(earlier[name]) == len(later[name]):
                for old, new in zip(earlier[name], later[name], strict=True):
                    head, tail = common_ends(_text_of(old), _text_of(new))
                    self.forward.edits[old.file, old.item] = _edit_of(old, head, tail)
                    self.backward.edits[new.file, new.item] = _edit_of(new, head, tail)


def _text_of(located: SourceItem) -> tuple[int, ...]:
    return located.outline.text_of(located.item)


def _note_edit(side: Correspondence, located: SourceItem) -> None:
    file, outline, item = located
    side.edited.add(file)
    if item.body is None:
        side.edited_outside_functions.add(file)
    if outline.is_directive(item):
        side.edited_directives.add(file)


def _edit_of(function: SourceItem, head: int, tail: int) -> Edit:
    """`head` and `tail` count the tokens that stayed at either end."""
    _, outline, item = function
    skeleton = outline.skeleton[item.start : item.end]
    first = max(skeleton.rfind(sign, 0, head) for sign in ";{}") + 1
    ends = (skeleton.find(sign, max(len(skeleton) - tail - 1, first)) for sign in ";{}")
    last = min((end for end in ends if end >= 0), default=len(skeleton))
    start, end = item.start + first, item.start + last
    is_last_expression = outline.is_rust and skeleton[last : last + 1] == "}"
    return Edit(
        outline.names_in(start, end), is_last_expression or _RETURN in outline.words[start:end]
    )


def _grouped(values: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups
