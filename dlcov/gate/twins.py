"""Which emitted function of one build is which of the other, through renames and moves."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from dlcov.debugger.layout import EmittedFunction, SourceSpan
from dlcov.gate.matching import Side, stable_name

Links = Mapping[SourceSpan, set[SourceSpan]]


@dataclass(eq=False)
class Twins:
    """One function's code in both builds. A Rust generic has a body for each instance."""

    unit: str  # as the new build names it
    old: list[EmittedFunction] = field(default_factory=list)
    new: list[EmittedFunction] = field(default_factory=list)

    def __iter__(self) -> Iterator[EmittedFunction]:
        return iter(self.old + self.new)

    @property
    def homes(self) -> set[SourceSpan]:
        return {body.home for body in self if body.home is not None}

    @property
    def spans(self) -> set[SourceSpan]:
        return {span for body in self for span in body.spans}


def pair_functions(old: Side, new: Side, links: Links) -> dict[EmittedFunction, Twins]:
    """Pair by unit and name; then by the text, for a rename; then by name alone, as under LTO."""
    named: dict[tuple[str, str], Twins] = {}
    found: dict[EmittedFunction, Twins] = {}

    def key_of(body: EmittedFunction, unit: str) -> tuple[str, str]:
        return unit, stable_name(body.function.name)

    for body in new.layout.bodies:
        found[body] = named.setdefault(key_of(body, body.unit.name), Twins(body.unit.name))
        found[body].new.append(body)
    leftover: dict[tuple[str, str], list[EmittedFunction]] = defaultdict(list)
    for body in old.layout.bodies:
        key = key_of(body, old.correspondence.file_there(body.unit.name))
        (named[key].old if key in named else leftover[key]).append(body)

    by_home: dict[SourceSpan, list[Twins]] = defaultdict(list)
    by_name: dict[str, list[Twins]] = defaultdict(list)
    for (_, name), twins in reversed(named.items()):
        if name and not twins.old:
            by_name[name].append(twins)
            for home in twins.homes:
                by_home[home].append(twins)
    for (unit, name), bodies in leftover.items():
        homes = links.get(bodies[0].home, set()) if bodies[0].home else set()
        queues = [by_home[home] for home in sorted(homes, key=lambda span: span.start)]
        if len(by_name[name]) == 1:
            queues.insert(0, by_name[name])
        twins = _take_unpaired(queues) or named.setdefault((unit, name), Twins(unit))
        twins.old += bodies
    found.update((body, twins) for twins in named.values() for body in twins.old)
    return found


def _take_unpaired(queues: list[list[Twins]]) -> Twins | None:
    for queue in queues:
        while queue:
            if not (twins := queue.pop()).old:
                return twins
    return None
