"""A Snapshot: the measurements of one build.

The summary is held in full. Units, ledgers and source texts are named by digest and unpacked on
demand, so that comparing two builds costs only what differs between them.

A *source key* is a POSIX path: relative to the source root for a file under it, else absolute.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import Struct

from dlcov.model.blobs import Blobs
from dlcov.model.counts import DEFINITIONS, AnnotatedBytes, Totals
from dlcov.model.ledger import Ledger
from dlcov.model.paths import is_project
from dlcov.model.stops import StopSummary
from dlcov.model.unit import Unit

#: `LineCoverage.reference` where the ledgers' front-end lines serve as the reference.
FRONT_END = "front end"
#: `Artifact.detail` where nothing more is known of why it has no debug info.
NO_LINE_TABLE = "its code has no line table: it was built without -g, or stripped"


class Status(StrEnum):
    MEASURED = "measured"
    NO_DEBUG_INFO = "no-debug-info"
    NO_CODE = "no-code"
    UNSUPPORTED = "unsupported"
    DAMAGED = "damaged"


class Kind(StrEnum):
    PROGRAM = "program"
    SHARED_LIBRARY = "shared-library"
    OBJECT = "object"  # archive members too
    OTHER = "other"  # of no kind that we could tell

    @property
    def linked(self) -> bool:
        return self in (Kind.PROGRAM, Kind.SHARED_LIBRARY)


class Defect(Struct, frozen=True, gc=False):
    """A structural fault in a unit's line table."""

    kind: str  # such as "overlapping-sequences", "bad-file-index", "missing-end-sequence"
    unit: str
    count: int
    detail: str = ""  # describes the first one


class UnitRef(Struct, frozen=True, omit_defaults=True, gc=False):
    """What is known of a unit without unpacking it."""

    name: str
    digest: str
    lines: int = 0
    code_bytes: int = 0
    #: How many inlined calls it describes, and how many of its functions cannot be unwound through.
    #: Each is None if it was not measured.
    inlined_calls: int | None = None
    without_unwind: int | None = None


class Contents(Struct, omit_defaults=True):
    """The part of an artifact that grows with its size."""

    units: list[UnitRef] = []
    #: Every source key that its live units name, with the MD5 in hex where the DWARF has one.
    sources: dict[str, str | None] = {}


class Unwind(Struct, frozen=True, gc=False):
    """How many functions an artifact has, and how many of them lack call frame information."""

    functions: int
    missing: int


class BareSource(Struct, frozen=True, gc=False):
    """A source of the project that has code in an artifact, and no rows."""

    path: str  # a source key
    #: Of the functions without rows, those that the source is seen to define.
    functions: int
    code_bytes: int


class Remapped(Struct, frozen=True, gc=False):
    """The project's sources that the DWARF names by a relative path, or by one to no file."""

    sources: int
    written: str  # one such path
    key: str  # and the source that it stands for


class Readiness(Struct, frozen=True, omit_defaults=True):
    """What a crash report needs of an artifact, beside its lines."""

    build_id: str | None = None  # in hex; empty if it has none, and None for an object
    unwind: Unwind | None = None  # None if the file does not tell, as a debug file alone does not
    inlined_calls: int = 0
    bare_sources: list[BareSource] = []
    remapped: Remapped | None = None


class Artifact(Struct, omit_defaults=True):
    """One program, shared library, object or archive member."""

    path: str  # relative to the checked directory; a member is "lib.a(a.o)"
    kind: Kind
    status: Status
    detail: str = ""  # the cause, for a status other than "measured"
    totals: Totals = Totals()
    contents: str | None = None  # the digest of its Contents
    #: The artifact that stands for this one in the build's totals: the linked file that holds
    #: this object, or the file that this one is a copy or the debug file of.
    counted_in: str | None = None
    producers: list[str] = []  # distinct DW_AT_producer strings: compilers, and flags if given
    defects: list[Defect] = []
    annotated: list[AnnotatedBytes] = []
    #: Sources that differ from what was compiled, or may, with the digest of the best text known.
    stale: dict[str, str | None] = {}
    readiness: Readiness | None = None  # None without code, and under version 1 of the definitions

    @property
    def bare_sources(self) -> list[BareSource]:
        return [] if self.readiness is None else self.readiness.bare_sources


class SourceFile(Struct, omit_defaults=True):
    """One source file's share of the build, with code counted once."""

    path: str  # a source key
    totals: Totals = Totals()
    text: str | None = None  # the digest of its SourceText, if it was read
    reference: str | None = None  # the digest of the ascending list of the reference's lines
    reference_lines: int = 0
    kept_lines: int = 0  # of the reference's
    stops: str | None = None  # the digest of its FileStops, if the run has a trace
    ran_lines: int = 0  # in the trace's reference
    stopping_lines: int = 0  # of those


class LedgerRef(Struct, frozen=True, gc=False):
    unit: str
    digest: str
    output: str = ""  # tells apart two compiles of one source


class Diagnostic(Struct, frozen=True, gc=False):
    """A function in which the line table misleads a debugger or a profiler."""

    kind: str  # "line-zero-calls" or "backward-steps"
    function: str
    file: str
    count: int


class LineCoverage(Struct, frozen=True, gc=False):
    """Of the project's lines that a reference has, how many this build keeps."""

    reference: str  # a build's path, or FRONT_END
    reference_lines: int
    kept_lines: int


class Summary(Struct, omit_defaults=True):
    """The figures of the whole build, with code counted once."""

    definitions: int
    totals: Totals = Totals()
    annotated: list[AnnotatedBytes] = []
    has_variables: bool = False  # they were measured
    #: Variables by coverage, in llvm-locstats's 12 buckets: 0%, (0,10%), [10,20%) ... 100%.
    histogram: list[int] = []
    diagnostic_counts: dict[str, int] = {}  # by Diagnostic.kind
    diagnostics: list[Diagnostic] = []  # the worst few of each kind, worst first
    line_coverage: LineCoverage | None = None
    stops: StopSummary | None = None  # from `check --trace`


@dataclass
class Snapshot:
    summary: Summary = field(default_factory=lambda: Summary(DEFINITIONS))
    artifacts: list[Artifact] = field(default_factory=list)  # sorted by path
    files: list[SourceFile] = field(default_factory=list)  # sorted by path
    ledgers: list[LedgerRef] = field(default_factory=list)  # sorted by unit and output
    blobs: Blobs = field(default_factory=Blobs)
    #: When each artifact's file was last written, by path, in nanoseconds. Not stored.
    modified: dict[str, int] = field(default_factory=dict)
    #: The globs, as artifacts are named, that were left out of the search. Not stored.
    skipped: tuple[str, ...] = ()

    @property
    def totals(self) -> Totals:
        return self.summary.totals

    def project_totals(self) -> Totals:
        """Return the figures of the project's own sources, without libraries and system headers."""
        own = (file for file in self.files if is_project(file.path) and file.text)
        return sum((file.totals for file in own), Totals())

    def contents(self, artifact: Artifact) -> Contents:
        if artifact.contents is None:
            return Contents()
        return self.blobs.get(artifact.contents, Contents)

    def unit(self, ref: UnitRef) -> Unit:
        return self.blobs.get(ref.digest, Unit)

    def ledger(self, ref: LedgerRef) -> Ledger:
        return self.blobs.get(ref.digest, Ledger)

    def counted(self) -> list[Artifact]:
        """Return the artifacts that make up the totals."""
        return [artifact for artifact in self.artifacts if artifact.counted_in is None]

    def units(self) -> Iterator[Unit]:
        """Yield each distinct unit of the counted artifacts."""
        seen: set[str] = set()
        for artifact in self.counted():
            for ref in self.contents(artifact).units:
                if ref.digest not in seen:
                    seen.add(ref.digest)
                    yield self.unit(ref)
