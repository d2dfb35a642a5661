"""Source matching: where a function of one build stands in the sources of the other.

A function's text is searched for, so it is found after lines were added above it, and after it
moved or its file was renamed. Where the text is stale or missing, the function is found by name
and its lines by their offset from its first.
"""

from dataclasses import dataclass
from functools import cached_property

from dlcov.debugger.layout import Layout, SourceSpan
from dlcov.gate.targets import Target
from dlcov.model.snapshot import Snapshot
from dlcov.source.text import SourceText, match_lines


class Texts:
    """The source texts of one snapshot, unpacked once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.digests = {file.path: file.text for file in snapshot.files if file.text is not None}
        self._snapshot = snapshot
        self._unpacked: dict[str, SourceText] = {}

    @cached_property
    def artifacts(self) -> dict[str, dict[str, str | None]]:
        """The stale sources of each artifact that has some."""
        return {
            artifact.path: artifact.stale for artifact in self._snapshot.artifacts if artifact.stale
        }

    def unpack(self, digest: str) -> SourceText:
        if digest not in self._unpacked:
            self._unpacked[digest] = self._snapshot.blobs.get(digest, SourceText)
        return self._unpacked[digest]


class Sources:
    """The sources as they were compiled into one target, so far as that is known."""

    def __init__(self, target: Target, texts: Texts) -> None:
        self.checksums = target.checksums
        self._texts = texts
        self._stale: dict[str, str | None] = {}
        for artifact in target.artifacts:
            self._stale.update(texts.artifacts.get(artifact.counted_in or artifact.path, {}))
            self._stale.update(artifact.stale)

    def digest(self, file: str) -> str | None:
        return self._stale.get(file) or self._texts.digests.get(file)

    def text(self, file: str) -> SourceText | None:
        digest = self.digest(file)
        return None if digest is None else self._texts.unpack(digest)

    def is_fresh(self, file: str) -> bool:
        return file not in self._stale and file in self._texts.digests

    def same_checksum(self, file: str, other: "Sources") -> bool | None:
        """Tell whether the compiler saw the same bytes; None if it left no checksum."""
        mine, theirs = self.checksums.get(file), other.checksums.get(file)
        return None if mine is None or theirs is None else mine == theirs

    def may_differ(self, file: str, other: "Sources") -> bool:
        """Tell whether a file's code differs, or is not known on both sides."""
        if self.same_checksum(file, other):
            return False
        if not (self.is_fresh(file) and other.is_fresh(file)):
            return True
        if self.digest(file) == other.digest(file):
            return False
        mine, theirs = self.text(file), other.text(file)
        return mine is None or theirs is None or not mine.same_code(theirs)


@dataclass(frozen=True)
class Side:
    layout: Layout
    sources: Sources


@dataclass(frozen=True)
class Placement:
    """An unchanged function's file in the other build, and the number there of each line."""

    file: str
    lines: dict[int, int]


class Matcher:
    """Finds the functions of one side, `here`, in the other, `there`."""

    def __init__(self, here: Side, there: Side) -> None:
        self.here, self.there = here, there
        self._line_maps: dict[tuple[str, str], dict[int, int]] = {}

    def place(self, span: SourceSpan) -> Placement | None:
        """Return where the function is, or None if its text was edited or is not there."""
        mine, theirs = self.here.sources, self.there.sources
        # A file can be on disk and unchanged, while the other build was made from a copy of it.
        both_fresh = (
            mine.is_fresh(span.file)
            and theirs.is_fresh(span.file)
            and span.file in theirs.checksums
        )
        if mine.same_checksum(span.file, theirs):
            return _shifted(span, span.file, 0)
        if both_fresh and mine.digest(span.file) == theirs.digest(span.file):
            return _shifted(span, span.file, 0)
        text = mine.text(span.file)
        excerpt = b"" if text is None else text.excerpt(span.start, span.end)
        is_missing = span.file in theirs.checksums and theirs.digest(span.file) is None
        if text is None or not excerpt or is_missing:
            return self._by_offset(span, text_is_known=False)
        for file in self._files_to_search(span):
            placement = self._by_text(span, text, excerpt, file)
            if placement is not None:
                if mine.is_fresh(span.file) and theirs.is_fresh(file):
                    return placement
                return self._by_offset(span, text_is_known=True)
        return None

    def namesake(self, span: SourceSpan) -> SourceSpan | None:
        """Return the function of the same name, in the same file or in the one that replaced it."""
        by_name = self.there.layout.by_name
        found = list(dict.fromkeys(other for name in span.names for other in by_name.get(name, ())))
        in_file = [other for other in found if other.file == span.file]
        if in_file:
            # Overloads and macro-made functions can share a name: pair them in order.
            mine = self.here.layout.by_name[span.names[0]]
            at = [other for other in mine if other.file == span.file].index(span)
            return in_file[min(at, len(in_file) - 1)]
        renamed = [other for other in found if other.file not in self.here.sources.checksums]
        return renamed[0] if len(renamed) == 1 else None

    def surviving_lines(self, span: SourceSpan) -> Placement:
        """Place those lines of an edited function that the edit left as they were."""
        namesake = self.namesake(span)
        file = span.file if namesake is None else namesake.file
        if (span.file, file) not in self._line_maps:
            mine, theirs = self.here.sources, self.there.sources
            before, after = mine.text(span.file), theirs.text(file)
            mapping = {}
            if before and after and mine.is_fresh(span.file) and theirs.is_fresh(file):
                mapping = match_lines(before, after)
            self._line_maps[span.file, file] = mapping
        mapping = self._line_maps[span.file, file]
        return Placement(file, {line: mapping[line] for line in span.lines if line in mapping})

    @cached_property
    def _changed_files(self) -> list[str]:
        mine, theirs = self.here.sources, self.there.sources
        return [
            file
            for file in sorted(theirs.checksums)
            if theirs.digest(file) is not None
            and (theirs.digest(file) != mine.digest(file) or file not in mine.checksums)
        ]

    def _files_to_search(self, span: SourceSpan) -> list[str]:
        """Its own file; then, if the function may have moved, where it could have gone."""
        theirs = self.there.sources
        own = [span.file] if theirs.digest(span.file) is not None else []
        named = [
            other.file for name in span.names for other in self.there.layout.by_name.get(name, ())
        ]
        elsewhere = [file for file in self._changed_files if file != span.file]
        if named:
            elsewhere = [file for file in elsewhere if file in named and span.file not in named]
        elif span.file in theirs.checksums:
            elsewhere = []
        # After a rename the old file may still be on disk, but it is the new one that was built.
        return own + elsewhere if span.file in theirs.checksums else elsewhere + own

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
        shift = ranks[mine.index(first)] - first
        lines = {}
        for line in (span.start, *span.lines):
            # A line without code, which #line can name, keeps its distance from the one above.
            above = max(text.rank(line + 1) - 1, first)
            lines[line] = other.numbers[above + shift] + line - text.numbers[above]
        return Placement(file, lines)

    def _by_offset(self, span: SourceSpan, text_is_known: bool) -> Placement | None:
        namesake = self.namesake(span)
        if namesake is not None:
            if self._room_changed(span, namesake):
                return None
            return _shifted(span, namesake.file, namesake.start - span.start)
        # It has no code there. It is unchanged if its neighbours kept their distance.
        spans = self.here.layout.spans[span.file]
        at = spans.index(span)
        shifts = {self._first_shift(spans[:at][::-1]), self._first_shift(spans[at + 1 :])} - {None}
        if len(shifts) == 1 and (text_is_known or shifts == {0}):
            return _shifted(span, span.file, shifts.pop() or 0)
        return None

    def _first_shift(self, spans: list[SourceSpan]) -> int | None:
        for span in spans:
            namesake = self.namesake(span)
            if namesake is not None and namesake.file == span.file:
                return namesake.start - span.start
        return None

    def _room_changed(self, span: SourceSpan, namesake: SourceSpan) -> bool:
        """Without the compiled text, an edit still shows if it moves the next function."""
        spans = self.here.layout.spans[span.file]
        shift = self._first_shift(spans[spans.index(span) + 1 :])
        return shift is not None and shift != namesake.start - span.start


def _shifted(span: SourceSpan, file: str, shift: int) -> Placement:
    return Placement(file, {line: line + shift for line in (span.start, *span.lines)})
