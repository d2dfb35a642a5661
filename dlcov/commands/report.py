"""`report`: a run as static pages."""

import re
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
from dlcov.model.report import RunReport
from dlcov.model.run import Run
from dlcov.settings import Settings
from dlcov.source.files import read_recorded_source, read_source
from dlcov.store.history import Store
from dlcov.text import PathLike
from dlcov.trends.figures import lead_up

DEFAULT_DIRECTORY = "dlcov-report"
_SOURCE_PAGE = re.compile(r"source-.*-[0-9a-f]{12}\.html")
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


def write_pages(target: Path, found: Run, baseline: Run | None, settings: Settings) -> Path:
    from dlcov.report.html.pages import RunPages, assets, source_page_name

    _refuse_foreign(target)
    with open_records(settings) as records:
        history = None
        if isinstance(records, Store) and found.info.id is not None:
            history = lead_up(records, found)
        report = report_on(found, baseline, history, settings.exclude)
    pages = RunPages(report)

    if not target.exists():
        target.mkdir(parents=True)
        (target / ".gitignore").write_text("*\n")
    for old in target.iterdir():
        if _SOURCE_PAGE.fullmatch(old.name):
            old.unlink()
    for name, text in {**pages.overviews(), **assets()}.items():
        (target / name).write_text(text, encoding="utf-8")
    for path, listing in report.listings.items():
        data = read_recorded_source(settings.paths, listing.file) or _edited(report, path, settings)
        page = pages.source(view_source(found.snapshot, listing, data))
        (target / source_page_name(path)).write_text(page, encoding="utf-8")
    return target / "index.html"


def _edited(report: RunReport, path: str, settings: Settings) -> bytes | None:
    """Return today's text of a source that was edited, if most of the recorded lines are in it."""
    listing = report.listings[path]
    data = None if listing.file.text is None else read_source(settings.paths, path)
    followed = view_source(report.run.snapshot, listing, data).marks
    return data if 2 * len(followed) > len(listing.marks) else None


def _refuse_foreign(directory: Path) -> None:
    """Never overwrite pages or style sheets that are not ours."""
    index = directory / "index.html"
    if directory.exists() and not directory.is_dir():
        raise UsageError(f"{directory} is a file; the report needs a directory")
    if any(directory.glob("*.html")) and not (index.exists() and _SIGNATURE in index.read_bytes()):
        raise UsageError(f"{directory} holds pages that dlcov did not write; choose another -o")


def report_on(
    run: Run, baseline: Run | None, history: History | None, exclude: tuple[str, ...] = ()
) -> RunReport:
    """Work out everything that a run's pages show."""
    old = None if baseline is None else baseline.snapshot
    listings = list_sources(run, exclude)
    functions = [function for listing in listings.values() for function in listing.functions]
    listed_lines = sum(listing.file.totals.lines for listing in listings.values())
    return RunReport(
        run=run,
        baseline=baseline,
        listings=listings,
        files=file_rows(listings, old),
        functions=sorted(functions, key=lambda function: (-function.lost, -function.totals.lines)),
        foreign_lines=run.snapshot.totals.lines - listed_lines,
        history=history,
        waterfall=waterfall_of(run.snapshot, old),
        causes=[] if old is None else toolchain_changes(pair_targets(old, run.snapshot)),
    )
