"""What measuring one artifact gives: the value that workers return and the cache keeps."""

from collections import Counter
from collections.abc import Iterable

import msgspec
from msgspec import Struct, structs

from dlcov.errors import StoreError
from dlcov.measure._line_sets import LINE_BYTES, unite_lines
from dlcov.model.blobs import deflate, inflate
from dlcov.model.counts import AnnotatedBytes, Totals
from dlcov.model.paths import is_system
from dlcov.model.snapshot import Artifact, Defect, Diagnostic, Kind, LedgerRef, Readiness, Status

#: How many functions a summary names for each kind of diagnostic.
WORST_FEW = 10


class FileShare(Struct, frozen=True, array_like=True, gc=False):
    """One source file's part of a unit, an artifact or a build."""

    totals: Totals
    lines: bytes  # as _line_sets packs them, so that they can be united


class Identity(Struct):
    """Hashes by which an object is recognized inside the files that it was linked into."""

    #: For an object, its units with code.
    units: set[int] = set()
    #: For an object, its global functions.
    functions: set[int] = set()
    held_units: set[int] = set()
    #: For a linked file, its functions that no unit describes.
    held_functions: set[int] = set()
    #: The functions of each unit, if linking rewrites the line tables of this container.
    unit_functions: list[set[int]] = []


class Measurement(Struct, omit_defaults=True):
    status: Status
    detail: str = ""
    totals: Totals = Totals()
    contents: str | None = None
    producers: list[str] = []
    defects: list[Defect] = []
    annotated: list[AnnotatedBytes] = []
    ledgers: list[LedgerRef] = []
    files: dict[str, FileShare] = {}
    histogram: list[int] = []
    diagnostic_counts: dict[str, int] = {}
    diagnostics: list[Diagnostic] = []
    identity: Identity = msgspec.field(default_factory=Identity)
    #: Its bare sources are left out, since they depend on the project's files too.
    readiness: Readiness | None = None
    #: Where its functions without rows may come from; see `undescribed_names`.
    undescribed: list[str] = []

    def artifact(self, path: str, kind: Kind, counted_in: str | None = None) -> Artifact:
        return Artifact(
            path=path,
            kind=kind,
            status=self.status,
            detail=self.detail,
            totals=self.totals,
            contents=self.contents,
            counted_in=counted_in,
            producers=self.producers,
            defects=self.defects,
            annotated=self.annotated,
            readiness=self.readiness,
        )

    def pack(self) -> bytes:
        return deflate(msgspec.msgpack.encode(self))


def unpack_measurement(entry: bytes) -> Measurement | None:
    """Return None for an entry that is damaged, which is then measured again."""
    try:
        return msgspec.msgpack.decode(inflate(entry), type=Measurement)
    except (StoreError, msgspec.DecodeError):
        return None


def add_totals(parts: Iterable[Totals]) -> Totals:
    listed = list(parts)
    if len(listed) == 1:
        return listed[0]
    return Totals(*map(sum, zip(*map(structs.astuple, listed), strict=True)))


def unite_files(parts: Iterable[dict[str, FileShare]]) -> dict[str, FileShare]:
    """Add up bytes and unite lines, by source key. The result is sorted."""
    by_file: dict[str, list[FileShare]] = {}
    for part in parts:
        for key, share in part.items():
            by_file.setdefault(key, []).append(share)
    return {key: _unite(by_file[key]) for key in sorted(by_file)}


def _unite(shares: list[FileShare]) -> FileShare:
    if len(shares) == 1:
        return shares[0]
    lines = unite_lines({share.lines for share in shares})
    totals = add_totals([share.totals for share in shares])
    return FileShare(structs.replace(totals, lines=len(lines) // LINE_BYTES), lines)


def add_histograms(parts: Iterable[list[int]]) -> list[int]:
    return [sum(bucket) for bucket in zip(*filter(None, parts), strict=True)]


def add_annotated(parts: Iterable[AnnotatedBytes]) -> list[AnnotatedBytes]:
    """Add up by reason and pass, largest first."""
    sizes = Counter[tuple[str, str]]()
    first = {}
    for part in parts:
        sizes[part.reason, part.pass_name] += part.size
        first[part.reason, part.pass_name] = part
    summed = [structs.replace(part, size=sizes[key]) for key, part in first.items() if sizes[key]]
    return sorted(summed, key=lambda part: (-part.size, part.reason, part.pass_name))


def worst_diagnostics(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Keep the worst few of each kind. The toolchain's own functions are not the user's to mend."""
    ranked = sorted(
        diagnostics,
        key=lambda diagnostic: (-diagnostic.count, diagnostic.function, diagnostic.file),
    )
    by_kind: dict[str, dict[tuple[str, str], Diagnostic]] = {}
    for diagnostic in ranked:
        kept = by_kind.setdefault(diagnostic.kind, {})
        if len(kept) < WORST_FEW and not is_system(diagnostic.file):
            kept.setdefault((diagnostic.function, diagnostic.file), diagnostic)
    return [diagnostic for kind in sorted(by_kind) for diagnostic in by_kind[kind].values()]


def add_counts(parts: Iterable[dict[str, int]]) -> dict[str, int]:
    counts = Counter[str]()
    for part in parts:
        counts.update(part)
    return dict(sorted(counts.items()))
