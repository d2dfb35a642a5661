"""`report`: a run as static pages."""

from pathlib import Path

from dlcov.commands.records import open_records
from dlcov.commands.settings import load_settings
from dlcov.commands.show import run_or_build
from dlcov.debugger.marks import list_sources, view_source
from dlcov.errors import UsageError
from dlcov.gate.causes import toolchain_changes
from dlcov.gate.file_changes import file_rows
from dlcov.gate.targets import pair_targets
from dlcov.gate.waterfall import waterfall_of
from dlcov.model.history import History
from dlcov.model.listing import FileListing, SourceView
from dlcov.model.report import MarkedLine, RunReport
from dlcov.model.run import Run
from dlcov.model.stops import StopVerdict
from dlcov.settings import Settings
from dlcov.source.committed import read_committed_source
from dlcov.source.files import read_recorded_source, read_source
from dlcov.store.history import Store
from dlcov.text import PathLike
from dlcov.trends.figures import lead_up

DEFAULT_DIRECTORY = "dlcov-report"
#: The history page lists no more.
MAX_RUNS = 10_000
_SIGNATURE = b'<meta name="generator" content="dlcov">'


def write_report(
    directory: PathLike = DEFAULT_DIRECTORY,
    run: int | None = None,
    settings: Settings | None = None,
    *,
    build: PathLike | None = None,
) -> Path:
    """Write static pages for a run or a build, as `show` chooses it, and return the first."""
    settings = settings or load_settings()
    _refuse_foreign(Path(directory))
    found = run_or_build(run, build, settings)
    with open_records(settings) as records:
        baseline = None if found.info.baseline is None else records.load(found.info.baseline)
    return write_pages(Path(directory), found, baseline, settings)


def write_pages(
    target: Path, run: Run, baseline: Run | None, settings: Settings, *, is_in_reach: bool = True
) -> Path:
    """Write a run's pages, and remove those of an older report that this one does not have."""
    from dlcov.report.html.pages import PAGE_NAME, RunPages, assets

    _refuse_foreign(target)
    with open_records(settings) as records:
        history = None
        if isinstance(records, Store) and run.info.id is not None:
            history = lead_up(records, run.info, MAX_RUNS)
        report = report_on(run, baseline, history, settings.exclude)
    report.is_in_reach = is_in_reach
    views = {path: _view(run, listing, settings) for path, listing in report.listings.items()}
    renumbering = {path: view.renumbering for path, view in views.items() if view.edited}
    pages = RunPages(report, views.__getitem__, renumbering=renumbering)

    if not target.exists():
        target.mkdir(parents=True)
        (target / ".gitignore").write_text("*\n")
    for name, text in assets().items():
        (target / name).write_text(text, encoding="utf-8")
    for name in pages.names():
        (target / name).write_text(pages.page(name), encoding="utf-8")
    for name in {file.name for file in target.iterdir()}.difference(pages.names()):
        if PAGE_NAME.fullmatch(name) and _is_ours(target / name):
            (target / name).unlink()
    return target / "index.html"


def _view(run: Run, listing: FileListing, settings: Settings) -> SourceView:
    """Show the text that the run saw. Failing that, today's, if most of the marks fit it."""
    data = read_recorded_source(settings.paths, listing.file)
    data = data or read_committed_source(settings.paths, listing.file, run.info.commit)
    if data is None and listing.file.text is not None:
        today = view_source(run.snapshot, listing, read_source(settings.paths, listing.file.path))
        if 2 * len(today.marks) > len(listing.marks):
            return today
    return view_source(run.snapshot, listing, data)


def _is_ours(page: Path) -> bool:
    return page.is_file() and _SIGNATURE in page.read_bytes()


def _refuse_foreign(directory: Path) -> None:
    """Never overwrite pages or style sheets that are not ours."""
    if directory.exists() and not directory.is_dir():
        raise UsageError(f"{directory} is a file; the report needs a directory")
    if any(directory.glob("*.html")) and not _is_ours(directory / "index.html"):
        raise UsageError(f"{directory} holds pages that dlcov did not write; choose another -o")


def report_on(
    run: Run, baseline: Run | None, history: History | None, exclude: tuple[str, ...] = ()
) -> RunReport:
    """Work out everything that a run's pages show."""
    old = None if baseline is None else baseline.snapshot
    listings = list_sources(run, exclude)
    functions = [
        function
        for listing in listings.values()
        for function in listing.functions + listing.nameless
    ]
    listed_lines = sum(listing.file.totals.lines for listing in listings.values())
    return RunReport(
        run=run,
        baseline=baseline,
        listings=listings,
        files=file_rows(run, listings, old, exclude),
        functions=sorted(functions, key=lambda function: (-function.lost, -function.totals.lines)),
        foreign_lines=run.snapshot.totals.lines - listed_lines,
        history=history,
        waterfall=waterfall_of(run.snapshot, old, listings),
        causes=causes_of(run, baseline),
        bad_stops=_bad_stops(listings),
    )


def _bad_stops(listings: dict[str, FileListing]) -> list[MarkedLine]:
    return [
        MarkedLine(path, line)
        for verdict in (StopVerdict.NEVER_STOPS, StopVerdict.FALSE_STOP, StopVerdict.NO_ROW)
        for path, listing in listings.items()
        for line in sorted(line for line, mark in listing.marks.items() if mark.stop is verdict)
    ]


def causes_of(run: Run, baseline: Run | None) -> list[str]:
    """Return the changes of compiler or flags that its check found. dlcov 0.1.0 stored none."""
    if run.explanation is not None:
        return run.explanation.causes
    if baseline is None:
        return []
    return toolchain_changes(pair_targets(baseline.snapshot, run.snapshot))
