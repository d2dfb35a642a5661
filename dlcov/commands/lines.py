"""`dlcov lines`: one file's line table, by function."""

from collections.abc import Sequence
from pathlib import Path

from dlcov.commands.settings import load_settings
from dlcov.errors import MeasureError, UsageError
from dlcov.measure.inspection import InspectionRequest, inspect_file
from dlcov.model.inspection import Inspection, LineListing
from dlcov.model.snapshot import Status
from dlcov.settings import Settings
from dlcov.text import PathLike, some


def list_lines(
    file: PathLike,
    settings: Settings | None = None,
    *,
    functions: Sequence[str] = (),
    rows: bool = True,
    disassemble: bool = False,
) -> LineListing:
    """List a file, or each member of an archive. `functions` are names or globs."""
    request = InspectionRequest(functions, rows, disassemble)
    inspections = inspect_file(Path(file), settings or load_settings(), request)
    if not inspections:
        raise MeasureError(f"{file}: the archive holds no objects")
    failed = _with_status(inspections, Status.DAMAGED)
    if not _with_status(inspections, Status.MEASURED):
        failed = failed or inspections
    elif functions:
        inspections = [inspection for inspection in inspections if inspection.functions]
        if not inspections and not failed:
            raise UsageError(f"{file} has no function {some(functions)}; it may have been inlined")
    return LineListing(inspections, [inspection.artifact for inspection in failed])


def _with_status(inspections: list[Inspection], status: Status) -> list[Inspection]:
    return [inspection for inspection in inspections if inspection.artifact.status is status]
