"""The table of `diff --passes`: old, new and change for each pass."""

from collections.abc import Iterator

from dlcov.model.pass_changes import Change, PassChanges

_HEADINGS = {
    "lines_lost": "lines lost",
    "suspect_drops": "suspect drops",
    "wrong_locations": "wrong locations",
    "variables_lost": "variables lost",
}
_PARTS = ("old", "new", "change")


def pass_changes_json(changes: PassChanges) -> list[dict[str, object]]:
    return [
        {
            "pass": name,
            **{
                figure: dict(zip(_PARTS, (change.old, change.new, change.difference), strict=True))
                for figure, change in row.items()
            },
        }
        for name, row in changes.passes.items()
    ]


def pass_changes_text(changes: PassChanges) -> Iterator[str]:
    figures = _shown(changes)
    table = [["pass", *_PARTS * len(figures)], *_rows(changes)]
    widths = [max(4, *map(len, column)) for column in zip(*table, strict=True)]
    groups = [widths[at : at + len(_PARTS)] for at in range(1, len(widths), len(_PARTS))]
    headings = (
        _HEADINGS[figure].rjust(sum(group) + 2 * (len(group) - 1))
        for figure, group in zip(figures, groups, strict=True)
    )
    yield "  ".join([" " * widths[0], *headings])
    for name, *numbers in table:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])])


def pass_changes_cells(changes: PassChanges) -> list[list[str]]:
    """Return the table with one row of headings."""
    headings = [f"{_HEADINGS[figure]}: {part}" for figure in _shown(changes) for part in _PARTS]
    return [["pass", *headings], *_rows(changes)]


def _shown(changes: PassChanges) -> list[str]:
    total = changes.total
    return [key for key in total if key == "lines_lost" or total[key].old or total[key].new]


def _rows(changes: PassChanges) -> Iterator[list[str]]:
    for name, row in (*changes.passes.items(), ("all", changes.total)):
        yield [name, *(cell for figure in _shown(changes) for cell in _cells(row[figure]))]


def _cells(change: Change) -> list[str]:
    sides = ["n/a" if count is None else f"{count:,}" for count in (change.old, change.new)]
    difference = change.difference
    return [*sides, "n/a" if difference is None else f"{difference:+,}" if difference else "."]
