"""How what each pass loses changed from one build to another."""

from dataclasses import dataclass

from dlcov.model.pass_figures import pass_figures
from dlcov.model.snapshot import Snapshot

#: The attributes of PassFigures that are compared.
COMPARED = ("lines_lost", "suspect_drops", "wrong_locations", "variables_lost")


@dataclass(frozen=True)
class Change:
    """A count in both builds. None where a build was not traced, or not for this."""

    old: int | None
    new: int | None

    @property
    def difference(self) -> int | None:
        return None if self.old is None or self.new is None else self.new - self.old


@dataclass(frozen=True)
class PassChanges:
    passes: dict[str, dict[str, Change]]  # by pass, the largest change first; then by figure
    total: dict[str, Change]

    @classmethod
    def between(cls, old: Snapshot, new: Snapshot) -> "PassChanges":
        before, after = _counts(old), _counts(new)
        names = dict.fromkeys(
            name for side in (after, before) for row in side.values() for name in row
        )

        def count(side: dict[str, dict[str, int]], figure: str, name: str | None) -> int | None:
            if figure not in side:
                return None
            return sum(side[figure].values()) if name is None else side[figure].get(name, 0)

        def changes(name: str | None) -> dict[str, Change]:
            return {
                key: Change(count(before, key, name), count(after, key, name)) for key in COMPARED
            }

        rows = {name: changes(name) for name in names}
        return cls(dict(sorted(rows.items(), key=lambda row: _weight(row[1]))), changes(None))


def _counts(snapshot: Snapshot) -> dict[str, dict[str, int]]:
    """Return each figure that the build's trace looked for, by pass."""
    ledgers = [snapshot.ledger(ref) for ref in snapshot.ledgers]
    looked_for = (
        bool(ledgers),
        bool(ledgers),
        any(ledger.wrong is not None for ledger in ledgers),
        any(ledger.variables is not None for ledger in ledgers),
    )
    rows = pass_figures(snapshot)
    return {
        figure: {row.name: getattr(row, figure) for row in rows if getattr(row, figure)}
        for figure, is_known in zip(COMPARED, looked_for, strict=True)
        if is_known
    }


def _weight(row: dict[str, Change]) -> list[int]:
    differences = [-abs(change.difference or 0) for change in row.values()]
    return [*differences, -max(row["lines_lost"].new or 0, row["lines_lost"].old or 0)]
