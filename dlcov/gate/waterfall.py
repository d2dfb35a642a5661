"""What each pass did to a build's lines and variables, and how that moved since the baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from dlcov.model.ledger import Ledger, LostVariable
from dlcov.model.listing import FileListing
from dlcov.model.pass_figures import pass_figures
from dlcov.model.report import LineNotes, PassShare, Waterfall
from dlcov.model.snapshot import Snapshot
from dlcov.model.suspects import SuspectGroup, group_suspects

_LinesByFile = dict[str, list[int]]


def waterfall_of(
    snapshot: Snapshot, baseline: Snapshot | None, listings: dict[str, FileListing]
) -> Waterfall | None:
    """Return None for a build that was not traced."""
    ledgers = [snapshot.ledger(ref) for ref in snapshot.ledgers]
    if not ledgers:
        return None
    front_end = sum(len(lines) for ledger in ledgers for lines in ledger.front_end.values())
    added = sum(len(lines) for ledger in ledgers for lines in ledger.added.values())
    suspects = group_suspects(ledgers)
    variables = _variables_in(listings, ledgers)
    return Waterfall(
        front_end_lines=front_end,
        added_lines=added,
        final_lines=front_end - sum(len(ledger.lost) for ledger in ledgers) + added,
        passes=_shares(snapshot, baseline, _lost_by_pass(listings.values()), variables),
        exact=all(ledger.exact for ledger in ledgers),
        suspects=suspects,
        has_variables=any(ledger.variables is not None for ledger in ledgers),
        has_wrong_locations=any(ledger.wrong is not None for ledger in ledgers),
        notes=_notes(suspects, variables),
    )


def _variables_in(listings: dict[str, FileListing], ledgers: list[Ledger]) -> list[LostVariable]:
    """Return each of the project's lost variables once, though several units may have it."""
    distinct = {
        (lost.file, lost.line, lost.variable, lost.pass_name): lost
        for ledger in ledgers
        for lost in ledger.variables or ()
        if lost.file in listings
    }
    return [distinct[key] for key in sorted(distinct)]


def _lost_by_pass(listings: Iterable[FileListing]) -> dict[str, _LinesByFile]:
    """New losses come first, and then the files that lose most."""
    lost: dict[str, _LinesByFile] = defaultdict(lambda: defaultdict(list))
    new: Counter[tuple[str, str]] = Counter()
    for listing in listings:
        for line in sorted(listing.lost, key=lambda line: not listing.marks[line].new):
            mark = listing.marks[line]
            if mark.pass_name is not None:
                lost[mark.pass_name][listing.file.path].append(line)
                new[mark.pass_name, listing.file.path] += mark.new
    return {
        name: dict(sorted(files.items(), key=lambda item: (-new[name, item[0]], -len(item[1]))))
        for name, files in lost.items()
    }


def _shares(
    snapshot: Snapshot,
    baseline: Snapshot | None,
    lost: dict[str, _LinesByFile],
    variables: list[LostVariable],
) -> list[PassShare]:
    before = None
    if baseline is not None and baseline.ledgers:
        before = {figures.name: figures.lines_lost for figures in pass_figures(baseline)}
    shares = (
        PassShare(
            name=figures.name,
            lines=figures.lines_lost,
            change=None if before is None else figures.lines_lost - before.get(figures.name, 0),
            suspect_drops=figures.suspect_drops,
            wrong_locations=figures.wrong_locations,
            variables=[variable for variable in variables if variable.pass_name == figures.name],
            lost=lost.get(figures.name, {}),
        )
        for figures in pass_figures(snapshot)
    )
    return [
        share
        for share in shares
        if share.lines or share.suspect_drops or share.wrong_locations or share.variables
    ]


def _notes(
    suspects: list[SuspectGroup], variables: list[LostVariable]
) -> dict[str, dict[int, LineNotes]]:
    notes: dict[str, dict[int, LineNotes]] = defaultdict(lambda: defaultdict(LineNotes))
    for group in suspects:
        for file, line in {(site.file, site.line) for site in group.sites}:
            if file and line:
                notes[file][line].suspects.append(group)
    for lost in variables:
        notes[lost.file][lost.line].variables.append(lost)
    return notes
