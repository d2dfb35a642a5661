"""Finds a line at which to ask about a variable that a finding names."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from dlcov.binary.demangle import demangle
from dlcov.errors import DlcovError
from dlcov.model.finding import Finding, VariableLoss
from dlcov.model.paths import SourcePaths

if TYPE_CHECKING:
    from dlcov.measure.breakpoints import Breakpoint


def variable_to_ask_about(finding: Finding) -> VariableLoss | None:
    return next((loss for loss in finding.variables if loss.line is not None), None)


def lines_without_values(
    findings: Iterable[Finding], build: Path, paths: SourcePaths
) -> dict[VariableLoss, int]:
    """Return, for the variable of each finding, a line where it has no value, if there is one.

    A run keeps no addresses, so this reads the artifacts under `build`, each of them once.
    """
    by_artifact: dict[str, dict[VariableLoss, tuple[str, int]]] = defaultdict(dict)
    for finding in findings:
        if finding.artifacts and (loss := variable_to_ask_about(finding)) and loss.line:
            by_artifact[finding.artifacts[0]][loss] = loss.file, loss.line
    lines = {}
    for artifact, uses in by_artifact.items():
        # A check that passes has no need of the parsers.
        from dlcov.measure.breakpoints import read_function_breakpoints

        try:
            points = read_function_breakpoints(build / artifact, paths, uses.values())
        except (DlcovError, OSError):  # as for a member of an archive
            continue
        for loss, use in uses.items():
            if line := _line_without_value(loss, points.get(use, [])):
                lines[loss] = line
    return lines


def _line_without_value(loss: VariableLoss, points: list["Breakpoint"]) -> int | None:
    """Prefer a line after one where the variable has a value."""
    located: set[int] = set()
    lacking: set[int] = set()
    declared = 0
    for point in points:
        for frame in point.frames[:1]:
            own = [variable for variable in frame.variables if variable.name == loss.name]
            if own and demangle(frame.function) == loss.function:
                (located if own[0].located else lacking).add(point.line)
                declared = own[0].line
    assigned = max(declared, min(located, default=0))
    return min(lacking, key=lambda line: (line <= assigned, line), default=None)
