"""Where a build's lines went, pass by pass, and how that moved since the baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from dlcov.model.listing import FileListing
from dlcov.model.pass_figures import pass_figures
from dlcov.model.report import PassShare, Waterfall
from dlcov.model.snapshot import Snapshot


def waterfall_of(
    snapshot: Snapshot, baseline: Snapshot | None, listings: Iterable[FileListing]
) -> Waterfall | None:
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
    shares = _shares(snapshot, baseline, _lost_by_pass(listings))
    return Waterfall(front_end, added, front_end - lost + added, shares, exact)


def _lost_by_pass(listings: Iterable[FileListing]) -> dict[str, dict[str, list[int]]]:
    """Return each pass's lines by file. New losses come first, and then the files with most."""
    lost: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    new: Counter[tuple[str, str]] = Counter()
    for listing in listings:
        for line, mark in sorted(
            listing.marks.items(), key=lambda item: (not item[1].new, item[0])
        ):
            if mark.pass_name is not None:
                lost[mark.pass_name][listing.file.path].append(line)
                new[mark.pass_name, listing.file.path] += mark.new
    return {
        name: dict(sorted(files.items(), key=lambda item: (-new[name, item[0]], -len(item[1]))))
        for name, files in lost.items()
    }


def _shares(
    snapshot: Snapshot, baseline: Snapshot | None, lost: dict[str, dict[str, list[int]]]
) -> list[PassShare]:
    before = None
    if baseline is not None and baseline.ledgers:
        before = {figures.name: figures.lines_lost for figures in pass_figures(baseline)}
    return [
        PassShare(
            figures.name,
            figures.lines_lost,
            None if before is None else figures.lines_lost - before.get(figures.name, 0),
            figures.suspect_drops,
            lost.get(figures.name, {}),
        )
        for figures in pass_figures(snapshot)
        if figures.lines_lost or figures.suspect_drops
    ]
