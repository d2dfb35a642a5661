"""What a run's ledgers add to a finding: the pass that lost a line, and suspect drops."""

from msgspec import structs

from dlcov.binary.demangle import demangle
from dlcov.debugger.losses import lost_by_line
from dlcov.model.finding import Finding, LineLoss
from dlcov.model.ledger import Drop, LostLine
from dlcov.model.snapshot import LedgerRef, Snapshot
from dlcov.model.suspects import Suspect


def with_pass(loss: LineLoss, lost: dict[tuple[str, int], LostLine]) -> LineLoss:
    entry = lost.get((loss.file, loss.line))
    if entry is None:
        return loss
    return structs.replace(loss, pass_name=entry.pass_name, fate=entry.fate)


def name_passes(findings: list[Finding], snapshot: Snapshot) -> None:
    """Put the pass on each lost line that a ledger accounts for."""
    with_losses = [finding for finding in findings if finding.losses]
    lost = lost_by_line(snapshot) if with_losses else {}
    for finding in with_losses:
        finding.losses = [with_pass(loss, lost) for loss in finding.losses]
        passes = {loss.pass_name for loss in finding.losses}
        if len(passes) == 1:
            finding.pass_name = passes.pop()


def suspect_drops(snapshot: Snapshot, ref: LedgerRef) -> list[Drop]:
    return [drop for drop in snapshot.ledger(ref).drops if drop.suspect]


def wrongly_placed(snapshot: Snapshot) -> set[tuple[str, int]]:
    """Return the lines that have a wrong location."""
    lists = [snapshot.ledger(ref).wrong for ref in snapshot.ledgers]
    return {(wrong.file, wrong.line) for found in lists for wrong in found or ()}


def describe_drop(drop: Suspect) -> str:
    line = "" if drop.line is None else f" of line {drop.line}"
    origin = f", made at {drop.origin.splitlines()[0]}" if drop.origin else ""
    return f"`{drop.opcode}`{line} in {demangle(drop.function)}{origin}"
