"""The per-pass figures that are stored with a run."""

from dlcov.model.run import PassFigures
from dlcov.model.snapshot import Snapshot


def pass_figures(snapshot: Snapshot) -> list[PassFigures]:
    """Sum the ledgers and the annotations by pass, in pipeline order, for passes that cost any."""
    table: dict[str, PassFigures] = {}

    def of(name: str) -> PassFigures:
        return table.setdefault(name, PassFigures(name))

    for ref in snapshot.ledgers:
        ledger = snapshot.ledger(ref)
        for step in ledger.passes:
            of(step.name)
        for lost in ledger.lost:
            of(lost.pass_name).lines_lost += 1
        for drop in ledger.drops:
            of(drop.pass_name).suspect_drops += drop.suspect
    for entry in snapshot.summary.annotated:
        sizes = of(entry.pass_name).annotated
        sizes[entry.reason] = sizes.get(entry.reason, 0) + entry.size
    return [
        figures
        for figures in table.values()
        if figures.lines_lost or figures.suspect_drops or figures.annotated
    ]
