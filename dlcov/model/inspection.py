"""One file's line table, by function: what `dlcov lines` shows."""

from enum import StrEnum

from msgspec import Struct, field

from dlcov.model.counts import AnnotatedBytes, Reason, Totals
from dlcov.model.snapshot import Artifact, Diagnostic, Status


class Annotation(Struct, frozen=True, gc=False):
    """Why some of a row's bytes have no line."""

    address: int
    size: int
    reason: Reason
    pass_name: str = field(name="pass")


class InstructionText(Struct, frozen=True, gc=False):
    address: int
    size: int
    text: str
    is_call: bool


class InspectedRow(Struct, gc=False):
    """A row, or a stretch of a function that no row covers, which has no file and no line."""

    section: str | None  # in an object, the section that `address` counts from
    address: int
    size: int
    file: str | None = None
    line: int | None = None
    column: int = 0
    flags: list[str] = []
    source: str | None = None  # the line's text, if the source is there and is not stale
    annotations: list[Annotation] = []
    instructions: list[InstructionText] = []


class InspectedVariable(Struct, frozen=True, gc=False):
    name: str
    function: str  # the one that declares it, demangled
    parameter: bool
    scope_bytes: int
    covered_bytes: int
    entry_value_bytes: int


class InspectedFunction(Struct, kw_only=True):
    name: str  # demangled; empty for the rows that are in no function
    linkage_name: str
    unit: str
    file: str | None
    line: int | None
    totals: Totals
    annotated: list[AnnotatedBytes]
    line_zero_calls: int
    backward_steps: int
    variables: list[InspectedVariable]
    rows: list[InspectedRow]


class SourceFault(StrEnum):
    MISSING = "missing"
    CHECKSUM_MISMATCH = "checksum-mismatch"


class SourceProblem(Struct, frozen=True, gc=False):
    file: str
    fault: SourceFault


class Inspection(Struct):
    """Its figures are those of the whole artifact, whichever functions were asked for."""

    artifact: Artifact
    functions: list[InspectedFunction] = []
    histogram: list[int] = []
    diagnostic_counts: dict[str, int] = {}
    diagnostics: list[Diagnostic] = []
    source_problems: list[SourceProblem] = []
    reader: str | None = None  # what decoded its line tables: "pyelftools" or "fast"


class LineListing(Struct):
    inspections: list[Inspection]
    #: The artifacts that are damaged or, if none has rows, those that say why.
    failed: list[Artifact]

    @property
    def has_rows(self) -> bool:
        return any(found.artifact.status is Status.MEASURED for found in self.inspections)
