"""`lost-lines`: lines that could take a breakpoint, and now cannot."""

from collections.abc import Iterator

from dlcov.binary.demangle import demangle
from dlcov.gate.comparison import Comparison, Difference
from dlcov.gate.delta import Delta, Loss
from dlcov.gate.rule import Rule, Threshold
from dlcov.model.finding import Finding, LineLoss, finding_id
from dlcov.model.ledger import Fate
from dlcov.settings import Settings
from dlcov.text import plural

NAME = "lost-lines"
LINES = Threshold("lost-lines", 5)
FILE_PERCENT = Threshold("lost-lines-file-percent", 1.0, is_percent=True)
ARTIFACT_PERCENT = Threshold("lost-lines-artifact-percent", 0.25, is_percent=True)


def lost_lines(comparison: Comparison, difference: Difference) -> Iterator[Finding]:
    settings = comparison.settings
    delta = difference.delta
    failing = _failing_files(delta, settings)
    for file, losses in delta.lost.items():
        yield _finding(difference, file, losses, file in failing, near_edits=False)
    for file, losses in delta.lost_near_edits.items():
        if len(losses) > delta.gained_near_edits[file]:
            yield _finding(difference, file, losses, False, near_edits=True)


def _failing_files(delta: Delta, settings: Settings) -> set[str]:
    if settings.strict:
        return set(delta.lost)
    # An ignored file must not push the others over the artifact's limit.
    files = [
        file
        for file in {*delta.lost, *delta.gained}
        if finding_id(NAME, file) not in settings.ignore
    ]

    def net(file: str) -> int:
        return len(delta.lost.get(file, ())) - delta.gained[file]

    def is_over(lost: int, percent: float, lines: int) -> bool:
        return lost >= LINES.of(settings) and 100 * lost > percent * lines

    if is_over(sum(map(net, files)), ARTIFACT_PERCENT.of(settings), delta.old.lines):
        return {file for file in delta.lost if net(file) > 0}
    return {
        file
        for file in delta.lost
        if is_over(net(file), FILE_PERCENT.of(settings), delta.file_lines(file))
    }


def describe(delta: Delta, loss: Loss) -> LineLoss:
    return LineLoss(
        loss.file,
        loss.line,
        None if loss.function is None else demangle(loss.function),
        delta.landings.lands_on(loss.file, loss.line),
        fate=Fate.NOT_STATEMENT if loss.has_rows else None,
    )


def only_function(losses: list[LineLoss]) -> str | None:
    functions = {loss.function for loss in losses}
    return functions.pop() if len(functions) == 1 else None


def _telling(losses: list[Loss]) -> Loss:
    """Choose a line from inside a function, lost in the way that most of them were."""
    most_have_rows = 2 * sum(loss.has_rows for loss in losses) > len(losses)
    return min(losses, key=lambda loss: (loss.is_edge, loss.has_rows != most_have_rows, loss.line))


def _finding(
    difference: Difference, file: str, losses: list[Loss], fails: bool, near_edits: bool
) -> Finding:
    delta = difference.delta
    # Lines that were joined into one are listed once.
    by_line = {loss.line: loss for loss in losses}
    described = [describe(delta, by_line[line]) for line in sorted(by_line)]
    gained = (delta.gained_near_edits if near_edits else delta.gained)[file]
    message = f"lost {len(losses):,} of {plural(delta.file_lines(file), 'line')}"
    if gained:
        message += f", gained {gained:,}"
    if near_edits:
        message += ", in functions that an edit reaches"
    return Finding(
        id=finding_id(NAME, file, *(["near edits"] if near_edits else [])),
        rule=NAME,
        fails=fails,
        message=message,
        file=file,
        function=only_function(described),
        lines=[loss.line for loss in described],
        telling_line=_telling(losses).line,
        artifacts=difference.artifacts,
        amount=len(losses) - gained,
        losses=described,
        evidence=sorted(loss.mark for loss in losses),
    )


RULE = Rule(
    name=NAME,
    description="Source lines no longer take a breakpoint",
    thresholds=(LINES, FILE_PERCENT, ARTIFACT_PERCENT),
    compare_artifact=lost_lines,
    spares_edits=True,
)
