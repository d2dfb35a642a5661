"""Which sources can fail the gate."""

from collections.abc import Iterable

from dlcov.model.paths import SourcePaths, is_project, is_users, matches_any
from dlcov.model.snapshot import Snapshot, SourceFile


class GatedSources:
    """The project's sources or, if no line is the project's, all outside the system's."""

    def __init__(
        self,
        snapshots: Iterable[Snapshot],
        exclude: tuple[str, ...] = (),
        paths: SourcePaths | None = None,
    ) -> None:
        """Give `paths` for a snapshot whose sources have not been read yet."""

        def is_ours(file: SourceFile) -> bool:
            # A distribution's static libraries have relative paths too, but are not on disk.
            if not (file.totals.lines and is_project(file.path)):
                return False
            return file.text is not None or bool(paths and paths.is_file(file.path))

        self.exclude = exclude
        # Both sides of a comparison must have some, or one side's lines would all go unseen.
        with_lines = [snapshot for snapshot in snapshots if snapshot.totals.lines]
        self.has_project = all(any(map(is_ours, snapshot.files)) for snapshot in with_lines)
        self._known: dict[str, bool] = {}

    def __contains__(self, key: str) -> bool:
        if key not in self._known:
            ours = is_project(key) if self.has_project else is_users(key)
            self._known[key] = ours and not matches_any(key, self.exclude)
        return self._known[key]
