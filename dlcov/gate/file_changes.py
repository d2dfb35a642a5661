"""What became of each source file since the baseline."""

from collections.abc import Mapping

from dlcov.model.listing import FileListing
from dlcov.model.report import FileRow
from dlcov.model.snapshot import Snapshot


def file_rows(listings: Mapping[str, FileListing], baseline: Snapshot | None) -> list[FileRow]:
    """Return a row for each listed source, worst first."""
    before = {} if baseline is None else {file.path: file.totals.lines for file in baseline.files}
    rows = [
        FileRow(
            listing, None if baseline is None else listing.file.totals.lines - before.get(path, 0)
        )
        for path, listing in listings.items()
    ]
    return sorted(rows, key=lambda row: (-row.listing.newly_lost, -len(row.listing.lost)))
