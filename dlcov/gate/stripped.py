"""Code that left the build's linked files as a new, stripped one appeared."""

from dlcov.gate.comparison import Comparison
from dlcov.model.snapshot import Status, UnitRef

#: About what the toolchain adds to any linked file: start-up code and stubs.
_STARTUP_BYTES = 1024


def hidden_by_stripping(comparison: Comparison) -> dict[str, list[UnitRef]]:
    """Return the new stripped files that seem to hold such code, each with the units that left.

    Nothing in a stripped file names its code, so this goes by its size.
    """
    new = (pair.new for pair in comparison.pairs if pair.old is None and pair.new.linked)
    stripped = [
        artifact
        for target in new
        for artifact in target.artifacts
        if artifact.status is Status.NO_DEBUG_INFO
        if artifact.counted_in is None and not artifact.bare_sources
    ]
    units = _no_longer_linked(comparison) if stripped else []
    size = sum(ref.code_bytes for ref in units)
    return {
        artifact.path: units
        for artifact in stripped
        if units and size / 2 <= artifact.totals.code_bytes <= 4 * size + _STARTUP_BYTES
    }


def _no_longer_linked(comparison: Comparison) -> list[UnitRef]:
    """Return the units that were in a linked file and are in none, though their source is there."""
    edits = comparison.edits
    present: set[str] = set()
    for pair in (pair for pair in comparison.pairs if pair.new.linked):
        present.update(map(edits.backward.file_there, pair.new.unit_names))
        if pair.old and pair.new.status is Status.NO_DEBUG_INFO:
            present |= pair.old.unit_names
    linked = (artifact for artifact in comparison.old.counted() if artifact.kind.linked)
    gone = {
        ref.name: ref
        for artifact in linked
        for ref in comparison.old.contents(artifact).units
        if ref.lines and ref.name not in present and ref.name in comparison.gated
        if edits.forward.file_there(ref.name) in edits.new.digests
    }
    return [gone[name] for name in sorted(gone)]
