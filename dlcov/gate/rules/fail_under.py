"""`fail-under`: a figure is below a floor that the user set. Nothing is rounded first."""

from collections.abc import Iterator

from dlcov.errors import UsageError
from dlcov.gate.rule import Rule
from dlcov.model.finding import Finding, finding_id
from dlcov.model.snapshot import Snapshot
from dlcov.settings import Settings
from dlcov.text import share

NAME = "fail-under"


def fail_under(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    floors = settings.fail_under
    totals, coverage = snapshot.totals, snapshot.summary.line_coverage
    if floors.lines is not None and totals.lines < floors.lines:
        yield _finding("lines", f"lines: {totals.lines:,} is under {floors.lines:,}")
    shares = [("located", floors.located, totals.located_bytes, totals.code_bytes)]
    if floors.variables is not None:
        if not snapshot.summary.has_variables:
            raise UsageError("a floor for variables cannot be checked with --no-variables")
        covered, scope = totals.variable_covered_bytes, totals.variable_scope_bytes
        shares.append(("variables", floors.variables, covered, scope))
    if floors.line_coverage is not None:
        if coverage is None:
            raise UsageError(
                "a floor for line-coverage needs --reference or --passes;"
                " for the share of bytes that have a line, use --fail-under located=PERCENT"
            )
        kept, lines = coverage.kept_lines, coverage.reference_lines
        shares.append(("line-coverage", floors.line_coverage, kept, lines))
    for name, floor, part, whole in shares:
        if floor and (whole == 0 or 100 * part < floor * whole):
            figure = f"{share(part, whole)} ({part:,} of {whole:,})"
            yield _finding(name, f"{name}: {figure} is under {floor:g}%")


def _finding(figure: str, message: str) -> Finding:
    return Finding(id=finding_id(NAME, figure), rule=NAME, fails=True, message=message)


RULE = Rule(
    name=NAME,
    description="A figure is below its floor",
    check_build=fail_under,
)
