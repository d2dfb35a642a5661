"""Which sources can fail the gate."""

from collections.abc import Iterable

from dlcov.model.snapshot import Snapshot
from dlcov.source.paths import is_project, is_system, matches_any


class GatedSources:
    """The project's sources or, if no line is the project's, all outside the system's."""

    def __init__(self, snapshots: Iterable[Snapshot], exclude: tuple[str, ...] = ()) -> None:
        self.exclude = exclude
        # Both sides of a comparison must have some, or one side's lines would all go unseen.
        with_lines = [snapshot for snapshot in snapshots if snapshot.totals.lines]
        self.has_project = all(
            any(file.totals.lines and is_project(file.path) for file in snapshot.files)
            for snapshot in with_lines
        )
        self._known: dict[str, bool] = {}

    def __contains__(self, key: str) -> bool:
        if key not in self._known:
            ours = is_project(key) if self.has_project else _is_third_party(key)
            self._known[key] = ours and not matches_any(key, self.exclude)
        return self._known[key]


def _is_third_party(key: str) -> bool:
    return key != "" and not key.startswith("<") and not is_system(key)
