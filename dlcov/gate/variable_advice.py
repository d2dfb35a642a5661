"""Finds a line at which to ask about a variable that a finding names."""

from pathlib import Path

from dlcov.binary.demangle import demangle
from dlcov.errors import DlcovError
from dlcov.model.finding import VariableLoss
from dlcov.model.paths import SourcePaths


def line_without_value(loss: VariableLoss, artifact: Path, paths: SourcePaths) -> int | None:
    """Return a line where the variable has no value, best one after a line where it has.

    A run keeps no addresses, so this reads the artifact.
    """
    from dlcov.measure.breakpoints import read_breakpoints  # A check that passes needs no parser.

    try:
        points = read_breakpoints(artifact, paths, loss.file)
    except (DlcovError, OSError):  # as for a member of an archive
        return None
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
