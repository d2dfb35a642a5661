"""The pages. Links are relative, so a proxy may serve them under any prefix."""

from dataclasses import dataclass, replace
from datetime import timedelta
from http import HTTPStatus

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from dlcov.debugger.marks import view_source
from dlcov.errors import UsageError
from dlcov.model.counts import Totals
from dlcov.model.history import History, Subject
from dlcov.model.listing import SourceView
from dlcov.model.report import RunReport
from dlcov.report.html.pages import ASSET_TYPES, RunPages, assets, render_page
from dlcov.server.service import Served, Service, reader, run_filter
from dlcov.source.git import Checkout
from dlcov.source.scope import GatedSources
from dlcov.store.trends import known_series
from dlcov.trends.figures import lead_up, leading_to, read_history
from dlcov.trends.line import track_line

router = APIRouter(dependencies=[Depends(reader)], include_in_schema=False)

_RUN_TO_ROOT = "../../"


@dataclass(frozen=True)
class _FileChange:
    path: str
    old: Totals
    new: Totals


@router.get("/")
def history(request: Request, service: Served) -> Response:
    """Show one series: by default, that of the newest run."""
    asked = {name: value for name, value in request.query_params.items() if value}
    if "series" not in asked:
        asked.update(("series", info.series) for info in service.store.recent(None, 1))
    subject = Subject(asked.get("file"), asked.get("function"), asked.get("pass"))
    found, problem, older = History(Subject()), None, None
    try:
        found = read_history(service.store, run_filter(asked), subject)
    except UsageError as error:
        problem = str(error)
    if found.more and found.points:
        until = found.points[0].run.created - timedelta(microseconds=1)
        older = {**asked, "until": until.isoformat()}
    series = known_series(service.store)
    values = {"asked": asked, "series": series, "problem": problem, "older": older}
    return HTMLResponse(render_page("history.html", root="", history=found, **values))


@router.get("/runs/{number}")
def run_directory(number: int) -> Response:
    return RedirectResponse(f"{number}/")


@router.get("/runs/{number}/")
@router.get("/runs/{number}/index.html")
def summary(service: Served, number: int) -> Response:
    report = service.report(number)
    report = replace(report, history=lead_up(service.store, report.run))
    return HTMLResponse(_run_pages(service, report).page("index.html"))


@router.get("/runs/{number}/line.html")
def line_story(service: Served, number: int, file: str, line: int) -> Response:
    """Show the run that lost a line, which is numbered as in this run."""
    report = service.report(number)
    if file not in report.listings or line not in report.listings[file].marks:
        raise HTTPException(HTTPStatus.NOT_FOUND, f"run {number} has no such line")
    which = leading_to(service.store, report.run)
    story = track_line(service.store, file, line, which, Checkout(default_branches=()))
    return HTMLResponse(render_page("line.html", root=_RUN_TO_ROOT, report=report, story=story))


@router.get("/runs/{number}/{page}")
def run_page(service: Served, number: int, page: str) -> Response:
    pages = _run_pages(service, service.report(number))
    if page not in pages.names():
        raise HTTPException(HTTPStatus.NOT_FOUND, f"run {number} has no such page")
    return HTMLResponse(pages.page(page))


def _run_pages(service: Service, report: RunReport) -> RunPages:
    def view(path: str) -> SourceView:
        listing = report.listings[path]
        return view_source(report.run.snapshot, listing, service.source(listing.file))

    return RunPages(report, view, _RUN_TO_ROOT)


@router.get("/compare")
def compare(service: Served, old: int, new: int) -> Response:
    result = service.compare(old, new)
    assert result.baseline is not None
    gated = GatedSources([result.snapshot], service.settings.exclude)
    before, after = (
        {file.path: file.totals for file in run.snapshot.files if file.path in gated}
        for run in (result.baseline, result.run)
    )
    every = (
        _FileChange(path, before.get(path, Totals()), after.get(path, Totals()))
        for path in sorted({*before, *after})
    )
    files = [file for file in every if file.old != file.new]
    files.sort(key=lambda file: file.new.lines - file.old.lines)
    pages = {path for path, totals in after.items() if totals.lines}
    return HTMLResponse(
        render_page("compare.html", root="", result=result, files=files, pages=pages)
    )


@router.get("/docs")
def documentation(request: Request) -> Response:
    """FastAPI's own page would load its scripts from the internet."""
    return HTMLResponse(render_page("api.html", root="", spec=request.app.openapi()))


@router.get("/openapi.json")
def specification(request: Request) -> Response:
    return JSONResponse(request.app.openapi())


@router.get("/dlcov.{suffix}")
def asset(suffix: str) -> Response:
    name = f"dlcov.{suffix}"
    if name not in ASSET_TYPES:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    return Response(assets()[name], media_type=ASSET_TYPES[name])
