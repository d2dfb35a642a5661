"""A build as an LCOV tracefile: a line that takes a breakpoint is "hit", and a lost one is not."""

import os
from collections.abc import Iterable, Iterator

from dlcov.model.listing import FileListing, Mark
from dlcov.model.paths import SourcePaths
from dlcov.text import safe


def listings_lcov(listings: Iterable[FileListing], paths: SourcePaths) -> str:
    """genhtml stops at a source that it cannot open, so those are left out.

    So is one with a control character in its path, which the format has no way to spell.
    """
    lines: list[str] = []
    for listing in listings:
        if listing.file.text is not None and safe(listing.file.path) == listing.file.path:
            lines += _record(listing, os.path.normpath(paths.on_disk(listing.file.path)))
    return "".join(f"{line}\n" for line in lines)


def _record(listing: FileListing, path: str) -> Iterator[str]:
    kept = {line for line, mark in listing.marks.items() if mark.mark is Mark.BREAKABLE}
    # lcov 2 wants a function to start at a line that is listed, and to have its name once.
    starts = {
        safe(function.names[0]).replace(",", ";"): min(function.lines & kept)
        for function in listing.functions
        if not kept.isdisjoint(function.lines)
    }
    yield from ("TN:", f"SF:{path}")
    yield from (f"FN:{line},{name}" for name, line in starts.items())
    yield from (f"FNDA:1,{name}" for name in starts)
    yield from (f"FNF:{len(starts)}", f"FNH:{len(starts)}")
    yield from (f"DA:{line},{int(line in kept)}" for line in sorted(listing.marks))
    yield from (f"LF:{len(listing.marks)}", f"LH:{len(kept)}", "end_of_record")
