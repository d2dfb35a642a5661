"""Source matching: where a function of one build stands in the sources of the other.

A function is found by its tokens. A run without tokens has a hash of each line, and the function's
lines are searched for among those. Where the text is stale or missing, the function is found by
name and its lines by their offset from its first.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from dlcov.binary.demangle import demangle, is_rust_symbol
from dlcov.debugger.layout import Layout, SourceSpan
from dlcov.gate.edits import Correspondence, Texts
from dlcov.gate.renames import SourceItem
from dlcov.gate.targets import Target
from dlcov.source.text import SourceText, match_lines
from dlcov.source.tokens import word


def stable_name(name: str) -> str:
    """Drop the hash from a Rust symbol: it changes with the crate's version, flags and compiler."""
    return demangle(name) if is_rust_symbol(name) else name


class CompiledSources:
    """The sources as they were compiled into one target, so far as that is known."""

    def __init__(self, target: Target, texts: Texts) -> None:
        self.checksums = target.checksums
        self.texts = texts
        self.stale: dict[str, str | None] = {}
        for artifact in target.artifacts:
            self.stale.update(texts.stale.get(artifact.counted_in or artifact.path, {}))
            self.stale.update(artifact.stale)

    def digest(self, file: str) -> str | None:
        return self.stale.get(file) or self.texts.digests.get(file)

    def text(self, file: str) -> SourceText | None:
        digest = self.digest(file)
        return None if digest is None else self.texts.unpack(digest)

    def is_fresh(self, file: str) -> bool:
        return file not in self.stale and file in self.texts.digests

    def has_checksum_of(self, file: str, other: "CompiledSources") -> bool:
        """Tell whether the compiler says that it saw the same bytes."""
        checksum = self.checksums.get(file)
        return checksum is not None and checksum == other.checksums.get(file)

    def items_on(self, file: str, line: int) -> list[SourceItem]:
        outline = self.texts.outline(file) if self.is_fresh(file) else None
        items = [] if outline is None else outline.items_on(line)
        return [SourceItem(file, outline, item) for item in items if outline is not None]


@dataclass(frozen=True)
class Side:
    layout: Layout
    sources: CompiledSources
    correspondence: Correspondence  # where its sources are on the other side

    @cached_property
    def by_name(self) -> dict[str, dict[str, list[SourceSpan]]]:
        """The spans by their stable name, and then by their file."""
        spans: dict[str, dict[str, list[SourceSpan]]] = defaultdict(dict)
        for span in self.layout.all_spans():
            for name in dict.fromkeys(map(stable_name, span.names)):
                spans[name].setdefault(span.file, []).append(span)
        return spans

    def functions_of(self, span: SourceSpan) -> list[SourceItem]:
        """Return the text of a span; nothing if its tokens are not known."""
        return self.sources.items_on(span.file, span.start)


@dataclass(frozen=True)
class Placement:
    """An unchanged function's file in the other build, and the number there of each line."""

    file: str
    lines: dict[int, int]
    #: The lines that were broken in several, with the number of each part.
    parts: dict[int, list[int]] = field(default_factory=dict)

    def lines_of(self, line: int) -> list[int]:
        return self.parts.get(line) or [self.lines[line]]


class Matcher:
    """Finds the functions of one side, `here`, in the other, `there`."""

    def __init__(self, here: Side, there: Side) -> None:
        self.here, self.there = here, there
        self._line_maps: dict[tuple[str, str], dict[int, int]] = {}
        self._namesakes: dict[SourceSpan, SourceSpan | None] = {}
        self._shifts: dict[str, list[tuple[int, int]]] = {}

    def file_there(self, file: str) -> str:
        """After a move the old file may still be on disk, but it is the new one that was built."""
        moved = self.here.correspondence.file_there(file)
        built = self.there.sources.checksums
        return moved if moved in built and file not in built else file

    def may_differ(self, file: str) -> bool:
        """Tell whether a file's code was edited, or is not known on both sides."""
        mine, theirs, other = self.here.sources, self.there.sources, self.file_there(file)
        if mine.has_checksum_of(file, theirs):
            return False
        if not (mine.is_fresh(file) and theirs.is_fresh(other)):
            return True
        return file in self.here.correspondence.edited or other in self.there.correspondence.edited

    def place(self, span: SourceSpan) -> Placement | None:
        """Return where the function is, or None if its text was edited or is not there."""
        mine, theirs, file = self.here.sources, self.there.sources, self.file_there(span.file)
        if mine.has_checksum_of(span.file, theirs):
            return _shifted(span, span.file, 0)
        both_fresh = mine.is_fresh(span.file) and theirs.is_fresh(file)
        if both_fresh and file in theirs.checksums and self._is_same_text(span.file, file):
            return _shifted(span, file, 0)
        if span.file in self.here.correspondence.items and self.here.functions_of(span):
            placement = self._by_tokens(span)
            if placement is not None and theirs.is_fresh(placement.file):
                return placement
            outlines = mine.texts.outline(span.file), theirs.texts.outline(file)
            if both_fresh and all(outline and outline.is_balanced for outline in outlines):
                return None
        return self._by_lines(span)

    def _is_same_text(self, file: str, other: str) -> bool:
        mine, theirs = self.here.sources.texts, self.there.sources.texts
        if mine.digests[file] == theirs.digests[other]:
            return True
        before, after = mine.text(file), theirs.text(other)
        return (before.tokens is None or after.tokens is None) and before.hashes == after.hashes

    def _by_tokens(self, span: SourceSpan) -> Placement | None:
        outline = self.here.functions_of(span)[0].outline
        matched = self.here.correspondence.items[span.file]
        files: set[str] = set()
        lines: dict[int, int] = {}
        parts: dict[int, list[int]] = {}
        shift = 0
        for line in sorted({span.start, *span.lines}):
            tokens = outline.tokens_on(line)
            there: list[int] = []
            for item in outline.items_on(line):
                if item not in matched:
                    return None
                file, other, counterpart = matched[item]
                files.add(file)
                offset = counterpart.start - item.start
                first, end = max(tokens.start, item.start), min(tokens.stop, item.end)
                there += other.lines[first + offset : end + offset]
            if there and there[0] != there[-1]:
                parts[line] = [number for number, _ in Counter(there).most_common()]
            # A line without code, which #line can name, keeps its distance from the one above.
            shift = parts.get(line, there)[0] - line if there else shift
            lines[line] = line + shift
        return Placement(files.pop(), lines, parts) if len(files) == 1 else None

    def new_names(
        self, span: SourceSpan, names: Iterable[str], names_there: Iterable[str]
    ) -> dict[str, str]:
        """Return what the variables of an unchanged function were renamed to."""
        matched = self.here.correspondence.items.get(span.file, {})
        renamed: dict[int, int] = {}
        for _, outline, item in self.here.functions_of(span) if matched else ():
            if item in matched:
                _, other, counterpart = matched[item]
                pairs = zip(outline.text_of(item), other.text_of(counterpart), strict=True)
                renamed.update((was, now) for was, now in pairs if was != now)
        if not renamed:
            return {}
        spellings = {word(name): name for name in names_there}
        found = {name: spellings.get(renamed.get(word(name), 0)) for name in names}
        return {name: new_name for name, new_name in found.items() if new_name is not None}

    def namesake(self, span: SourceSpan) -> SourceSpan | None:
        """Return the function of the same name, in the same file or in the one that replaced it."""
        if span not in self._namesakes:
            found = (self._named(span, stable_name(name)) for name in span.names)
            self._namesakes[span] = next(filter(None, found), None)
        return self._namesakes[span]

    def _named(self, span: SourceSpan, name: str) -> SourceSpan | None:
        by_file = self.there.by_name.get(name, {})
        if in_file := by_file.get(self.file_there(span.file)):
            # Overloads, closures and macro-made functions can share a name: pair them in order.
            mine = self.here.by_name[name][span.file]
            at = bisect_left(mine, span.start, key=lambda other: other.start)
            return in_file[min(at, len(in_file) - 1)]
        return self._only_in_new_file.get(name)

    @cached_property
    def _only_in_new_file(self) -> dict[str, SourceSpan]:
        known = self.here.sources.checksums
        found = {
            name: [span for file, spans in by_file.items() if file not in known for span in spans]
            for name, by_file in self.there.by_name.items()
        }
        return {name: spans[0] for name, spans in found.items() if len(spans) == 1}

    def surviving_lines(self, span: SourceSpan) -> Placement:
        """Place those lines of an edited function that the edit left as they were."""
        namesake = self.namesake(span)
        file = self.file_there(span.file) if namesake is None else namesake.file
        if (span.file, file) not in self._line_maps:
            mine, theirs = self.here.sources, self.there.sources
            before, after = mine.text(span.file), theirs.text(file)
            mapping = {}
            if before and after and mine.is_fresh(span.file) and theirs.is_fresh(file):
                mapping = match_lines(before, after)
            self._line_maps[span.file, file] = mapping
        mapping = self._line_maps[span.file, file]
        return Placement(file, {line: mapping[line] for line in span.lines if line in mapping})

    def _by_lines(self, span: SourceSpan) -> Placement | None:
        mine, theirs = self.here.sources, self.there.sources
        text = mine.text(span.file)
        excerpt = b"" if text is None else text.excerpt(span.start, span.end)
        namesake = self.namesake(span)
        own = self.file_there(span.file) if namesake is None else namesake.file
        is_missing = own in theirs.checksums and theirs.digest(own) is None
        if text is None or not excerpt or is_missing:
            return self._by_offset(span, text_is_known=False)
        for file in self._files_to_search(span, own):
            placement = self._by_text(span, text, excerpt, file)
            if placement is not None:
                if mine.is_fresh(span.file) and theirs.is_fresh(file):
                    return placement
                return self._by_offset(span, text_is_known=True)
        return None

    def _files_to_search(self, span: SourceSpan, own: str) -> list[str]:
        """Its own file; then, if that lacks its name, the one edited file that has it."""
        by_file = self.there.by_name.get(stable_name(span.name or ""), {})
        if len(by_file) == 1 and not self.there.correspondence.edited.isdisjoint(by_file):
            return list(dict.fromkeys([own, *by_file]))
        return [own]

    def _by_text(
        self, span: SourceSpan, text: SourceText, excerpt: bytes, file: str
    ) -> Placement | None:
        other = self.there.sources.text(file)
        ranks = [] if other is None else other.find(excerpt)
        if other is None or not ranks:
            return None
        first = text.rank(span.start)
        mine = text.find(excerpt)
        if len(mine) != len(ranks):
            return None  # One of several equal texts changed, and we cannot tell which.
        shift = ranks[bisect_left(mine, first)] - first
        lines = {}
        for line in (span.start, *span.lines):
            # A line without code, which #line can name, keeps its distance from the one above.
            above = max(text.rank(line + 1) - 1, first)
            lines[line] = other.numbers[above + shift] + line - text.numbers[above]
        return Placement(file, lines)

    def _by_offset(self, span: SourceSpan, text_is_known: bool) -> Placement | None:
        above, below = self._shifts_around(span)
        namesake = self.namesake(span)
        if namesake is not None:
            # Without the compiled text, an edit still shows if it moves the next function.
            shift = namesake.start - span.start
            return _shifted(span, namesake.file, shift) if below in (None, shift) else None
        # It has no code there. It is unchanged if its neighbours kept their distance.
        shifts = {above, below} - {None}
        if len(shifts) == 1 and (text_is_known or shifts == {0}):
            return _shifted(span, span.file, shifts.pop() or 0)
        return None

    def _shifts_around(self, span: SourceSpan) -> tuple[int | None, int | None]:
        """Return how far the nearest functions above and below it moved within their file."""
        if span.file not in self._shifts:
            pairs = ((mine, self.namesake(mine)) for mine in self.here.layout.spans[span.file])
            self._shifts[span.file] = [
                (mine.start, theirs.start - mine.start)
                for mine, theirs in pairs
                if theirs is not None and theirs.file == span.file
            ]
        shifts = self._shifts[span.file]
        above, below = (bisect_left(shifts, (line,)) for line in (span.start, span.start + 1))
        return (
            shifts[above - 1][1] if above else None,
            shifts[below][1] if below < len(shifts) else None,
        )


def _shifted(span: SourceSpan, file: str, shift: int) -> Placement:
    return Placement(file, {line: line + shift for line in (span.start, *span.lines)})
