"""How far an optimizer can carry an edit. docs/edits.md has the same list, with examples.

An edit reaches the functions that inline it and all else in those, its callers in the unit, the
users of a static variable that it touches, the static functions that any of them call, and the
templates that it gives other instances. A move reaches the functions whose inlining it changes.

That allows for every way in which an edit may work, and can cover a whole file. Where a unit is
evidently compiled another way too, that is the likelier cause of a loss, so the edit reaches only
what its own statements name.
"""

from collections import defaultdict
from itertools import chain

from dlcov.debugger.layout import EmittedFunction, SourceSpan
from dlcov.gate.edits import Edit
from dlcov.gate.matching import Side, stable_name
from dlcov.gate.mentions import Mentions
from dlcov.gate.reshaping import with_other_instances
from dlcov.gate.toolchain import ToolchainChange
from dlcov.gate.twins import Links, Twins
from dlcov.source.tokens import word

_MAIN = word("main")
#: Shares of a unit's variables that lack a location somewhere in their scope.
_PATCHY_IF_OPTIMIZED, _PATCHY_IF_UNOPTIMIZED = 0.2, 0.1
_FEWEST_PATCHY = 5


class Reach:
    def __init__(
        self,
        old: Side,
        new: Side,
        functions: list[Twins],
        links: Links,
        toolchain: ToolchainChange,
        has_other_edits: bool,
    ) -> None:
        self._links, self._toolchain, self._has_other_edits = links, toolchain, has_other_edits
        self._mentions = Mentions(old, new)
        self._graph = _CallGraph(functions, self._mentions)
        self.bodies: set[EmittedFunction] = set()
        self.spans: set[SourceSpan] = set()
        self.reoptimized: set[str] = set()

    def spread(self, edited: set[SourceSpan], after_a_move: set[Twins]) -> None:
        """Fill in the bodies and spans that these edits reach."""
        holders = {twins for twins in self._graph.functions if not edited.isdisjoint(twins.spans)}
        held: dict[str, set[SourceSpan]] = defaultdict(set)
        for holder in holders:
            held[holder.unit] |= holder.spans & edited
        reached: dict[str, set[Twins]] = defaultdict(set)
        for function in self._widely(edited, holders, held) | after_a_move:
            reached[function.unit].add(function)
        templates = with_other_instances(self._links)
        for unit in list(self._graph.by_unit if self._has_other_edits else reached):
            functions, edits = reached[unit], self._edits_of(held[unit])
            if self._is_recompiled(unit, functions) and edits is not None:
                self._add_narrowly(functions, edits)
                continue
            self.bodies.update(body for function in functions for body in function)
            self.spans.update(span for function in functions for span in function.spans)
            for function in self._graph.by_unit[unit] if templates else ():
                self.spans |= function.spans & templates

    def _widely(
        self, edited: set[SourceSpan], holders: set[Twins], held: dict[str, set[SourceSpan]]
    ) -> set[Twins]:
        graph = self._graph
        users = {user for unit, spans in held.items() for user in self._users(unit, spans)}
        helpers = graph.helpers_of(holders | users)
        callers = graph.callers_of({twins for twins in holders if twins.homes & edited})
        # With fewer or more callers, a helper may be inlined on one side only.
        unsettled = {
            home for twins in helpers if not (twins.old and twins.new) for home in twins.homes
        }
        unsettled |= {other for span in unsettled for other in self._links.get(span, ())}
        hosts = {twins for twins in graph.functions if not unsettled.isdisjoint(twins.spans)}
        return holders | users | helpers | callers | hosts

    def _users(self, unit: str, edited: set[SourceSpan]) -> list[Twins]:
        """Once nothing writes a static variable, the compiler folds the code that reads it."""
        functions = self._graph.by_unit[unit]
        edits = self._edits_of(edited)
        if edits is None:
            # Without tokens, any function that was deleted may have been the only writer.
            gone = (twins.homes for twins in functions if not twins.new)
            deleted = any(
                home in edited and not self._links.get(home) for homes in gone for home in homes
            )
            return functions if deleted and not self._toolchain else []
        touched = self._touched_variables(edits)
        if not touched:
            return []
        return [twins for twins in functions if touched & self._mentions.mentioned_by(twins.spans)]

    def _touched_variables(self, edits: dict[SourceSpan, Edit]) -> set[int]:
        touched: set[int] = set()
        for span, edit in edits.items():
            for _, outline, _ in self._mentions.side_of(span).functions_of(span):
                touched |= edit.names & self._mentions.static_variables(outline)
        return touched

    def _edits_of(self, spans: set[SourceSpan]) -> dict[SourceSpan, Edit] | None:
        """Return None if the tokens of one of them are not known."""
        edits = {}
        for span in spans:
            side = self._mentions.side_of(span)
            functions = side.functions_of(span)
            if not functions or not functions[0].outline.is_balanced:
                return None
            file, outline, item = functions[0]
            whole = Edit(outline.names_in(item.start, item.end), changes_result=True)
            edit = side.correspondence.edits.get((file, item), whole)
            edits[span] = Edit(self._mentions.expanded(outline, edit.names), edit.changes_result)
        return edits

    def _is_recompiled(self, unit: str, reached: set[Twins]) -> bool:
        """Clang and rustc record no flags, but a change of them shows in the code."""
        functions = self._graph.by_unit[unit]
        before = [body for twins in functions for body in twins.old]
        after = [body for twins in functions for body in twins.new]
        if not before or not after:
            return False
        if {_is_optimized(before), _is_optimized(after)} == {False, True}:
            self.reoptimized.add(unit)
        if self._toolchain.is_major or unit in self.reoptimized:
            return True
        if self._has_other_edits:
            return False  # A new field or another macro changes the code of many functions too.
        witnesses = [twins for twins in functions if twins.homes and twins not in reached]
        changed = sum(_size(twins.old) != _size(twins.new) for twins in witnesses)
        return changed >= max(2, len(witnesses) / 2)

    def _add_narrowly(self, functions: set[Twins], edits: dict[SourceSpan, Edit]) -> None:
        mentions = self._mentions
        named = {name for edit in edits.values() for name in edit.names}
        used = mentions.names_of(span for span, edit in edits.items() if edit.changes_result)
        used |= self._touched_variables(edits)
        for span in {span for twins in functions for span in twins.spans}:
            if named & mentions.names_of([span]) or used & mentions.mentioned_by([span]):
                self.spans.add(span)
        excused = self.spans | edits.keys()
        self.bodies.update(body for twins in functions if twins.spans & excused for body in twins)


def _size(bodies: list[EmittedFunction]) -> int:
    return sum(body.function.code_bytes for body in bodies)


def _is_optimized(bodies: list[EmittedFunction]) -> bool | None:
    """Unoptimized code lists no calls, and keeps each variable in one place. None if unclear."""
    functions = [body.function for body in bodies if body.function.has_rows]
    variables = [variable for function in functions for variable in function.variables]
    patchy = sum(variable.covered_bytes < variable.scope_bytes for variable in variables)
    is_patchy = patchy >= max(_FEWEST_PATCHY, _PATCHY_IF_OPTIMIZED * len(variables))
    if is_patchy or any(function.calls for function in functions):
        return True
    if all(function.lists_all_calls for function in functions):
        return None  # GCC says so of any function that makes no call.
    return False if patchy <= _PATCHY_IF_UNOPTIMIZED * len(variables) else None


class _CallGraph:
    """The calls of both builds together."""

    def __init__(self, functions: list[Twins], mentions: Mentions) -> None:
        self.functions = functions
        self.by_unit: dict[str, list[Twins]] = defaultdict(list)
        self._mentions = mentions
        self._by_name: dict[str, dict[str, list[Twins]]] = defaultdict(dict)
        self._by_word: dict[str, dict[int, list[Twins]] | None] = {}
        for twins in functions:
            self.by_unit[twins.unit].append(twins)
            for name in {stable_name(body.function.name) for body in twins} - {""}:
                self._by_name[name].setdefault(twins.unit, []).append(twins)

    def helpers_of(self, callers: set[Twins]) -> set[Twins]:
        """Return the local functions that these call, at any depth."""
        helpers = {
            twins for unit in {caller.unit for caller in callers} for twins in self._unnamed(unit)
        }
        pending = list(callers)
        while pending:
            caller = pending.pop()
            for callee in (*self._listed_callees(caller), *self._named_callees(caller)):
                if callee not in helpers and _is_local(callee):
                    helpers.add(callee)
                    pending.append(callee)
        return helpers

    def callers_of(self, callees: set[Twins]) -> set[Twins]:
        return {
            caller
            for unit in {callee.unit for callee in callees}
            for caller in self.by_unit[unit]
            if any(
                found in callees and found.unit == unit for found in self._listed_callees(caller)
            )
        }

    def _listed_callees(self, caller: Twins) -> list[Twins]:
        """Resolve names from within the unit. Under LTO a local function can be in another."""
        callees: list[Twins] = []
        for name in {name for body in caller for name in body.function.calls}:
            by_unit = self._by_name.get(stable_name(name), {})
            callees += by_unit.get(caller.unit) or chain.from_iterable(by_unit.values())
        return callees

    def _named_callees(self, caller: Twins) -> list[Twins]:
        by_word = self._locals_by_word(caller.unit)
        names = self._mentions.mentioned_by(caller.spans) if by_word else ()
        return [callee for name in names for callee in (by_word or {}).get(name, ())]

    def _locals_by_word(self, unit: str) -> dict[int, list[Twins]] | None:
        """Return None if the unit's DWARF lists its calls, so that its text is not needed."""
        if unit not in self._by_word:
            functions = self.by_unit[unit]
            self._by_word[unit] = None
            if not any(body.function.calls for twins in functions for body in twins):
                by_word = self._by_word[unit] = defaultdict(list)
                for twins in filter(_is_local, functions):
                    for name in self._mentions.names_of(twins.homes):
                        by_word[name].append(twins)
        return self._by_word[unit]

    def _unnamed(self, unit: str) -> set[Twins]:
        """Return the local functions that any function may call: operators, and macros' helpers."""
        if self._locals_by_word(unit) is None:
            return set()
        functions = self.by_unit[unit]
        named = {callee for caller in functions for callee in self._named_callees(caller)}
        is_known = all(
            map(self._mentions.is_known, (h for twins in functions for h in twins.homes))
        )
        unnamed = {twins for twins in functions if not (is_known and twins in named)}
        # Nothing calls main, and an instance of a library's generic function is not ours to judge.
        return {
            twins
            for twins in filter(_is_local, unnamed)
            if twins.homes and _MAIN not in self._mentions.names_of(twins.homes)
        }


def _is_local(twins: Twins) -> bool:
    return any(body.function.local for body in twins)
