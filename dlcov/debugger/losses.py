"""Which pass lost each line."""

from dlcov.model.ledger import LostLine
from dlcov.model.snapshot import Snapshot


def lost_by_line(snapshot: Snapshot) -> dict[tuple[str, int], LostLine]:
    lost: dict[tuple[str, int], LostLine] = {}
    for ref in snapshot.ledgers:
        for line in snapshot.ledger(ref).lost:
            lost.setdefault((line.file, line.line), line)
    return lost
