"""Where a build's lines went, pass by pass, and how that moved since the baseline."""

from dlcov.model.pass_figures import pass_figures
from dlcov.model.report import PassShare, Waterfall
from dlcov.model.snapshot import Snapshot


def waterfall_of(snapshot: Snapshot, baseline: Snapshot | None) -> Waterfall | None:
    """Return None for a build that was not traced."""
    if not snapshot.ledgers:
        return None
    front_end = added = lost = 0
    exact = True
    for ledger in map(snapshot.ledger, snapshot.ledgers):
        front_end += sum(map(len, ledger.front_end.values()))
        added += sum(map(len, ledger.added.values()))
        lost += len(ledger.lost)
        exact &= ledger.exact
    return Waterfall(front_end, added, front_end - lost + added, _shares(snapshot, baseline), exact)


def _shares(snapshot: Snapshot, baseline: Snapshot | None) -> list[PassShare]:
    before = None
    if baseline is not None and baseline.ledgers:
        before = {figures.name: figures.lines_lost for figures in pass_figures(baseline)}
    return [
        PassShare(
            figures.name,
            figures.lines_lost,
            None if before is None else figures.lines_lost - before.get(figures.name, 0),
            figures.suspect_drops,
        )
        for figures in pass_figures(snapshot)
        if figures.lines_lost or figures.suspect_drops
    ]
