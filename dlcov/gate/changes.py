"""Which functions are unchanged. Only they can fail a rule that compares.

An edit reaches further than its own lines: into the functions that inline it or are inlined with
it, into callers in its unit, which may use what it returns, and into the static helpers that it
calls, which the compiler specializes for their callers. Deleting a function reaches its whole unit:
it may have been the only one to write a static variable.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from dlcov.debugger.layout import EmittedFunction, SourceSpan
from dlcov.gate.matching import Matcher, Placement, Side


class Changes:
    """The spans and bodies of both builds, matched, and marked where an edit reaches them."""

    def __init__(self, old: Side, new: Side, same_toolchain: bool) -> None:
        self._same_toolchain = same_toolchain
        self.old, self.new = old, new
        self.forward, self.backward = Matcher(old, new), Matcher(new, old)
        #: Where each span of either build is in the other; absent if it was edited.
        self.placements: dict[SourceSpan, Placement] = {}
        self._links: dict[SourceSpan, set[SourceSpan]] = defaultdict(set)
        edited = {*self._match(self.forward), *self._match(self.backward)}
        edited |= self._linked(edited)
        self.reached_bodies = self._reach(edited)
        self.changed = edited | {span for body in self.reached_bodies for span in body.spans}
        self.changed |= self._linked(self.changed)

    def is_unchanged(self, body: EmittedFunction) -> bool:
        return body not in self.reached_bodies and body.home not in self.changed

    def partner(self, old: SourceSpan) -> SourceSpan | None:
        """Return the span that an unchanged function of the old build has in the new."""
        placement = self.placements[old]
        found = self.new.layout.span_at(placement.file, placement.lines[old.start])
        if found is not None and (found.start == placement.lines[old.start] or not old.names):
            return found
        return self.forward.namesake(old)

    def _match(self, matcher: Matcher) -> Iterator[SourceSpan]:
        """Place and link one side's spans, and yield those that were edited."""
        for span in matcher.here.layout.all_spans():
            placement = matcher.place(span)
            if placement is None:
                other = matcher.namesake(span)
                yield span
            else:
                self.placements[span] = placement
                other = matcher.there.layout.span_at(placement.file, placement.lines[span.start])
            if other is not None:
                self._links[span].add(other)
                self._links[other].add(span)

    def _linked(self, spans: set[SourceSpan]) -> set[SourceSpan]:
        return {other for span in spans for other in self._links.get(span, ())}

    def _reach(self, edited: set[SourceSpan]) -> set[EmittedFunction]:
        bodies = self.old.layout.bodies + self.new.layout.bodies
        graph = _CallGraph(bodies)
        holders = {body for body in bodies if not edited.isdisjoint(body.spans)}
        holders = graph.with_twins(holders)
        helpers = graph.helpers_of(holders)
        callers = graph.callers_of(body for body in holders if body.home in edited)
        # With fewer or more callers, a helper may be inlined on one side only.
        unsettled = {body.home for body in helpers if body.home and not graph.has_twin(body)}
        unsettled |= self._linked(unsettled)
        hosts = {body for body in bodies if not unsettled.isdisjoint(body.spans)}
        reached = holders | helpers | callers | hosts
        if self._same_toolchain:
            with_deletions = {body.unit.name for body in holders if self._was_deleted(body, edited)}
            reached.update(body for body in bodies if body.unit.name in with_deletions)
        return graph.with_twins(reached)

    def _was_deleted(self, body: EmittedFunction, edited: set[SourceSpan]) -> bool:
        home = body.home
        if home is None or home not in edited or self._links.get(home):
            return False
        return self.old.layout.span_at(home.file, home.start) is home


class _CallGraph:
    """The calls of both builds together. A function's bodies in the two builds are twins."""

    def __init__(self, bodies: list[EmittedFunction]) -> None:
        self._by_name: dict[str, list[EmittedFunction]] = defaultdict(list)
        self._by_unit: dict[str, list[EmittedFunction]] = defaultdict(list)
        for body in bodies:
            if body.function.name:
                self._by_name[body.function.name].append(body)
                self._by_unit[body.unit.name].append(body)

    def _named(self, name: str, unit: str) -> list[EmittedFunction]:
        """Resolve a name from within a unit. Under LTO a local function can be in another."""
        bodies = self._by_name.get(name, [])
        return [body for body in bodies if body.unit.name == unit] or bodies

    def has_twin(self, body: EmittedFunction) -> bool:
        return len(self._named(body.function.name, body.unit.name)) > 1

    def with_twins(self, bodies: set[EmittedFunction]) -> set[EmittedFunction]:
        twins = (self._named(body.function.name, body.unit.name) for body in bodies)
        return bodies.union(*twins)

    def helpers_of(self, callers: set[EmittedFunction]) -> set[EmittedFunction]:
        """Return the local functions that these call, at any depth."""
        helpers: set[EmittedFunction] = set()
        for unit in {body.unit.name for body in callers}:
            if not any(body.function.calls for body in self._by_unit[unit]):
                # The DWARF lists no calls, so any local function might be called.
                helpers.update(body for body in self._by_unit[unit] if body.function.local)
        pending = list(callers)
        while pending:
            caller = pending.pop()
            for name in caller.function.calls:
                callees = self._named(name, caller.unit.name)
                if any(body.function.local for body in callees):
                    pending += [body for body in callees if body not in helpers]
                    helpers.update(callees)
        return helpers

    def callers_of(self, callees: Iterable[EmittedFunction]) -> set[EmittedFunction]:
        names: dict[str, set[str]] = defaultdict(set)
        for callee in callees:
            names[callee.unit.name].add(callee.function.name)
        return {
            body
            for unit, called in names.items()
            for body in self._by_unit[unit]
            if not called.isdisjoint(body.function.calls)
        }
