"""Which functions are unchanged. Only they can fail a rule that compares."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from dlcov.debugger.layout import EmittedFunction, SourceSpan
from dlcov.gate.matching import Matcher, Placement, Side
from dlcov.gate.reach import Reach
from dlcov.gate.reshaping import inlining_across_a_move
from dlcov.gate.toolchain import ToolchainChange
from dlcov.gate.twins import Twins, pair_functions


class Changes:
    """The spans and bodies of both builds, matched, and marked where an edit reaches them."""

    def __init__(self, old: Side, new: Side, toolchain: ToolchainChange) -> None:
        self.old, self.new = old, new
        self.forward, self.backward = Matcher(old, new), Matcher(new, old)
        #: Where each span of either build is in the other; absent if it was edited.
        self.placements: dict[SourceSpan, Placement] = {}
        self._links: dict[SourceSpan, set[SourceSpan]] = defaultdict(set)
        #: The spans whose own text was edited, added or deleted.
        self.edited = self._with_linked({*self._match(self.forward), *self._match(self.backward)})
        #: Those, and the spans that the edits reach.
        self.changed = self.edited
        self._reached_bodies: set[EmittedFunction] = set()
        #: A macro, a type or a declaration was edited.
        self.has_other_edits = any(
            side.correspondence.edited_outside_functions for side in (old, new)
        )
        #: The units with an edit that went from unoptimized to optimized, or back.
        self.reoptimized: set[str] = set()
        has_moves = any(
            placement.file != old.correspondence.file_there(span.file)
            for span in old.layout.all_spans()
            if (placement := self.placements.get(span))
        )
        if self.edited or self.has_other_edits or has_moves:
            functions = list(dict.fromkeys(self.twins.values()))
            reach = Reach(old, new, functions, self._links, toolchain, self.has_other_edits)
            moved = functions if has_moves else ()
            reach.spread(self.edited, inlining_across_a_move(moved, self._links, self.placements))
            self._reached_bodies, self.reoptimized = reach.bodies, reach.reoptimized
            self.changed = self._with_linked(self.edited | reach.spans)

    @cached_property
    def twins(self) -> dict[EmittedFunction, Twins]:
        """Each body of either build, with those of the same function."""
        return pair_functions(self.old, self.new, self._links)

    def is_unchanged(self, body: EmittedFunction) -> bool:
        return body not in self._reached_bodies and body.home not in self.changed

    def is_in_both(self, span: SourceSpan) -> bool:
        return span in self._links

    def partner(self, old: SourceSpan) -> SourceSpan | None:
        """Return the span that an unchanged function of the old build has in the new."""
        return self._at_start(old, self.new) or self.forward.namesake(old)

    def _at_start(self, span: SourceSpan, there: Side) -> SourceSpan | None:
        placement = self.placements[span]
        for line in placement.lines_of(span.start):
            found = there.layout.span_at(placement.file, line)
            if found is not None and (found.start == line or not span.names):
                return found
        return None

    def _match(self, matcher: Matcher) -> Iterator[SourceSpan]:
        """Place and link one side's spans, and yield those that were edited."""
        for span in matcher.here.layout.all_spans():
            placement = matcher.place(span)
            if placement is None:
                other = matcher.namesake(span)
                yield span
            else:
                self.placements[span] = placement
                other = self._at_start(span, matcher.there) or matcher.there.layout.span_at(
                    placement.file, placement.lines[span.start]
                )
            if other is not None:
                self._links[span].add(other)
                self._links[other].add(span)

    def _with_linked(self, spans: set[SourceSpan]) -> set[SourceSpan]:
        return spans | {other for span in spans for other in self._links.get(span, ())}
