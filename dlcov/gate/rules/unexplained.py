"""`unexplained`: code that a compiler left with neither a location nor a reason."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from dlcov.binary.demangle import demangle
from dlcov.gate.ledgers import describe_drop, suspect_drops
from dlcov.gate.rule import Rule
from dlcov.model.counts import Reason
from dlcov.model.finding import Finding, finding_id
from dlcov.model.ledger import Drop
from dlcov.model.paths import matches_any
from dlcov.model.snapshot import Snapshot
from dlcov.settings import Settings
from dlcov.text import plural, some

NAME = "unexplained"


def unexplained(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    """Find the code that an annotating compiler left with neither a location nor a reason."""
    if not any(entry.reason is Reason.UNEXPLAINED for entry in snapshot.summary.annotated):
        return
    drops: dict[tuple[str, str], list[Drop]] = defaultdict(list)
    for ref in snapshot.ledgers:
        for drop in suspect_drops(snapshot, ref):
            drops[ref.unit, drop.pass_name].append(drop)
    for unit in snapshot.units():
        if matches_any(unit.name, settings.exclude):
            continue
        sizes: dict[str, Counter[str]] = defaultdict(Counter)
        for function in unit.functions:
            for entry in function.annotated:
                if entry.reason is Reason.UNEXPLAINED:
                    sizes[entry.pass_name][function.name] += entry.size
        for name, by_function in sizes.items():
            yield _unexplained(unit.name, name, by_function, drops[unit.name, name])


def _unexplained(unit: str, pass_name: str, sizes: Counter[str], drops: list[Drop]) -> Finding:
    names = [demangle(name) for name, _ in sizes.most_common()]
    # A drop in an inlined function is listed under that one, not under the one that has its bytes.
    drops = [drop for drop in drops if drop.function in sizes] or drops
    drops = sorted(drops, key=lambda drop: (drop.line is None, drop.file != unit, drop.line))
    file = (drops[0].file if drops else None) or unit
    first = f": {describe_drop(drops[0])}" if drops else ""
    return Finding(
        id=finding_id(NAME, unit, pass_name),
        rule=NAME,
        fails=True,
        message=f"{pass_name or 'an unnamed pass'} left {plural(sizes.total(), 'byte')} of"
        f" {some(names)} with neither a location nor a reason{first}",
        file=file,
        function=names[0] if len(names) == 1 else None,
        lines=sorted({drop.line for drop in drops if drop.line and (drop.file or unit) == file}),
        pass_name=pass_name or None,
        amount=sizes.total(),
        evidence=sorted(sizes),
    )


RULE = Rule(
    name=NAME,
    description="Code has neither a location nor a reason",
    check_build=unexplained,
)
