"""Likely compiler bugs, grouped so that one bug is one entry however often it struck."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from dlcov.model.ledger import Drop, Ledger, Misplacement, WrongLocation

Suspect = Drop | WrongLocation


class SuspectKind(StrEnum):
    DROP = "drop"  # an instruction has no location, and should have one
    WRONG = "wrong"  # it has a location, and should not have that one


@dataclass(frozen=True)
class Site:
    """One place where a bug struck."""

    function: str  # a linkage name
    opcode: str
    file: str | None
    line: int | None
    costs_line: bool  # the object lacks that line
    unit: str
    origin: str | None = None  # where the compiler's own source made the instruction
    count: int = 1


@dataclass(frozen=True)
class SuspectGroup:
    kind: SuspectKind
    pass_name: str
    pattern: str  # what the pass did, as in "`select` replaces `load`"
    sites: list[Site]  # those that cost a line first

    @property
    def count(self) -> int:
        return sum(site.count for site in self.sites)

    @property
    def lines_lost(self) -> int:
        return len({(site.file, site.line) for site in self.sites if site.costs_line})


_MISPLACEMENTS = {
    Misplacement.NEW_PATH: "runs where its line might not have run",
    Misplacement.UNMERGED: "moves to stand for several lines, and keeps one",
}


def fault_of(suspect: Suspect) -> str:
    """Say what is wrong with the one instruction."""
    if isinstance(suspect, WrongLocation):
        return f"`{suspect.opcode}` {_MISPLACEMENTS[suspect.kind]}"
    return f"`{suspect.opcode}` has no location"


def pattern_of(suspect: Suspect) -> str:
    return suspect.pattern or fault_of(suspect)


def kind_of(suspect: Suspect) -> SuspectKind:
    return SuspectKind.WRONG if isinstance(suspect, WrongLocation) else SuspectKind.DROP


def group_suspects(ledgers: Iterable[Ledger]) -> list[SuspectGroup]:
    """Group by pass and pattern. Groups that cost lines come first, and then the frequent ones."""
    sites: dict[tuple[SuspectKind, str, str], Counter[Site]] = defaultdict(Counter)
    for ledger in ledgers:
        for suspect, site in _sites(ledger):
            sites[kind_of(suspect), suspect.pass_name, pattern_of(suspect)][site] += 1
    groups = [SuspectGroup(*key, _ranked(counted)) for key, counted in sites.items()]
    return sorted(groups, key=lambda group: (-group.lines_lost, -group.count, group.pass_name))


def _sites(ledger: Ledger) -> Iterator[tuple[Suspect, Site]]:
    lost = {(line.file, line.line) for line in ledger.lost}
    suspects: list[Suspect] = [drop for drop in ledger.drops if drop.suspect]
    for suspect in [*suspects, *(ledger.wrong or ())]:
        place = (suspect.file, suspect.line)
        costs_line = isinstance(suspect, Drop) and place in lost
        site = Site(
            suspect.function, suspect.opcode, *place, costs_line, ledger.unit, suspect.origin
        )
        yield suspect, site


def _ranked(counted: Counter[Site]) -> list[Site]:
    sites = [replace(site, count=count) for site, count in counted.items()]
    return sorted(sites, key=lambda site: (not site.costs_line, site.line is None))
