"""Functions whose own text is as it was, and whose code an edit elsewhere has put together anew."""

from collections.abc import Iterable, Mapping

from dlcov.binary.demangle import demangle, is_rust_symbol
from dlcov.debugger.layout import EmittedFunction, SourceSpan
from dlcov.gate.matching import Placement
from dlcov.gate.twins import Links, Twins


def inlining_across_a_move(
    functions: Iterable[Twins], links: Links, placements: Mapping[SourceSpan, Placement]
) -> set[Twins]:
    """Return those that began or ceased to inline a function as the two met in a file or parted."""

    def has_crossed(home: SourceSpan | None, callee: SourceSpan) -> bool:
        if home is None or home not in placements or callee not in placements:
            return False
        return (home.file == callee.file) != (placements[home].file == placements[callee].file)

    def differs(mine: list[EmittedFunction], theirs: list[EmittedFunction]) -> bool:
        there = {span for body in theirs for span in body.spans}
        return any(
            has_crossed(body.home, span) and there.isdisjoint(links.get(span, ()))
            for body in mine
            for span in body.spans
        )

    in_both = (twins for twins in functions if twins.old and twins.new)
    return {t for t in in_both if differs(t.old, t.new) or differs(t.new, t.old)}


def with_other_instances(links: Links) -> set[SourceSpan]:
    """Return the templates and generics that are now used with other types.

    Their lines are those of all their instances, and `if constexpr` gives each its own.
    """
    return {
        span
        for span, others in links.items()
        if any(_instances_differ(span.names, other.names) for other in others)
    }


def _instances_differ(names: list[str], others: list[str]) -> bool:
    if names == others or not names or not others:
        return False
    if is_rust_symbol(names[0]):
        return len(names) != len(others)  # Only a hash, which is not stable, may tell them apart.
    return "<" in demangle(names[0])
