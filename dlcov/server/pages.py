"""The pages. Links are relative, so a proxy may serve them under any prefix."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from dlcov.debugger.marks import view_source
from dlcov.errors import UsageError
from dlcov.gate.file_changes import file_rows
from dlcov.model.counts import Totals
from dlcov.model.history import NO_PROJECT, History, Subject, projects_of
from dlcov.model.listing import SourceView
from dlcov.model.report import RunReport
from dlcov.report.html.pages import ASSET_TYPES, RunPages, assets, render_page
from dlcov.server.service import Served, Service, reader, run_filter
from dlcov.source.keys import source_key
from dlcov.store.branches import BranchKey
from dlcov.trends.figures import find_file, lead_up, line_of_work, read_history
from dlcov.trends.line import track_line_of_run
from dlcov.trends.overview import BRANCHES_SHOWN, read_overview

router = APIRouter(dependencies=[Depends(reader)], include_in_schema=False)
#: The page that asks for the token needs its style sheet too.
public = APIRouter(include_in_schema=False)

_RUN_TO_ROOT = "../../"


@router.get("/")
def front_page(request: Request, service: Served) -> Response:
    """Show every project. With a question in the address, show that history instead."""
    return history(request, service) if request.query_params else overview(service)


@router.get("/overview")
def overview(
    service: Served, branches: Annotated[int, Query(ge=1, le=1000)] = BRANCHES_SHOWN
) -> Response:
    projects = read_overview(service.store, service.branches(), service.default_branches, branches)
    return HTMLResponse(render_page("overview.html", root="", projects=projects))


@router.get("/history")
def history(request: Request, service: Served, run: int | None = None) -> Response:
    """Show one series of one project: by default, those of the newest run.

    With a run, show only its branch and what led up to that.
    """
    known = service.branches()
    asked = _with_defaults(request, known)
    subject = Subject(asked.get("file"), asked.get("function"), asked.get("pass"))
    found, problem, older, followed = History(Subject()), None, None, None
    try:
        which = run_filter(asked)
        if run is not None:
            which = replace(line_of_work(service.store, service.info(run)), until=which.until)
            followed = which.branches
        found = read_history(service.store, which, subject)
    except UsageError as error:
        problem = str(error)
    if found.more and found.points:
        until = found.points[0].run.created - timedelta(microseconds=1)
        older = {**asked, "until": until.isoformat()}
    own = [key for key in known if (key.project or NO_PROJECT) == asked.get("project")]
    page = render_page(
        "history.html",
        root="",
        history=found,
        asked=asked,
        projects=sorted({key.project or NO_PROJECT for key in known}),
        series=sorted({key.series for key in own or known}),
        followed=followed,
        problem=problem,
        older=older,
    )
    return HTMLResponse(page)


def _with_defaults(request: Request, known: list[BranchKey]) -> dict[str, str]:
    """An empty project is the runs without one. Any other empty field was not filled in."""
    asked = {
        name: value for name, value in request.query_params.items() if value or name == "project"
    }
    choices = [{"project": key.project or NO_PROJECT, "series": key.series} for key in known]
    # Whoever chooses another project in the form sends the last one's series with it.
    for names in (("project", "series"), ("project",) if "project" in asked else ("series",)):
        for own in choices:
            if all(asked.get(name, own[name]) == own[name] for name in names):
                return {**asked, **own}
    return asked


@router.get("/line")
def ask_about_line(request: Request, service: Served, file: str, line: int) -> Response:
    """Find the latest run of a branch, by default the main one, and show its line's story."""
    asked = _with_defaults(request, service.branches())
    try:
        story = service.track_line(file, _line_number(line), run_filter(asked))
    except UsageError as error:
        fixed = {name: asked[name] for name in ("project", "series", "branch") if name in asked}
        page = render_page(
            "line.html", root="", file=file, line=line, story=None, problem=str(error), fixed=fixed
        )
        return HTMLResponse(page, HTTPStatus.NOT_FOUND)
    place = urlencode({"file": story.file, "line": line})
    return RedirectResponse(f"runs/{story.states[-1].run.id}/line.html?{place}")


def _line_number(typed: int) -> int:
    if typed < 1:
        raise UsageError("lines are numbered from 1")
    return typed


@router.get("/runs/{number}")
def run_directory(number: int) -> Response:
    return RedirectResponse(f"{number}/")


@router.get("/runs/{number}/")
@router.get("/runs/{number}/index.html")
def summary(service: Served, number: int) -> Response:
    report = service.report(number)
    report = replace(report, history=lead_up(service.store, report.run.info))
    return HTMLResponse(_run_pages(service, report).page("index.html"))


@router.get("/runs/{number}/line.html")
def line_story(service: Served, number: int, file: str, line: int) -> Response:
    """Show the run that lost a line, which is numbered as in this run."""
    report = service.report(number)
    render = partial(
        render_page, "line.html", root=_RUN_TO_ROOT, report=report, line=line, fixed={}
    )
    try:
        key = _source_of(service, report, file.strip())
        story = track_line_of_run(service.store, report.run.info, key, _line_number(line))
    except UsageError as error:
        return HTMLResponse(render(file=file, story=None, problem=str(error)), HTTPStatus.NOT_FOUND)
    view = _view(service, report, key) if key in report.listings else None
    return HTMLResponse(render(file=key, story=story, view=view))


def _source_of(service: Service, report: RunReport, typed: str) -> str:
    """A source that lost its debug info is missing from the run, and has a story all the same."""
    try:
        return source_key(typed, report.listings, None, f"run {report.run.info.id}")
    except UsageError:
        projects = projects_of(report.run.info.project, service.store.private)
        return find_file(service.store, typed, None, projects)


@router.get("/runs/{number}/{page}")
def run_page(service: Served, number: int, page: str) -> Response:
    pages = _run_pages(service, service.report(number))
    if page not in pages.names():
        raise HTTPException(HTTPStatus.NOT_FOUND, f"run {number} has no such page")
    return HTMLResponse(pages.page(page))


def _run_pages(service: Service, report: RunReport) -> RunPages:
    return RunPages(report, partial(_view, service, report), _RUN_TO_ROOT)


def _view(service: Service, report: RunReport, path: str) -> SourceView:
    listing = report.listings[path]
    return view_source(
        report.run.snapshot, listing, service.source(listing.file, report.run.info.commit)
    )


@router.get("/compare")
def compare(service: Served, old: int, new: int) -> Response:
    result, report = service.compare(old, new), service.report(new)
    assert result.baseline is not None
    exclude = service.settings_of(report.run).exclude
    rows = file_rows(result.run, report.listings, result.baseline.snapshot, exclude)
    before = {file.path: file.totals for file in result.baseline.snapshot.files}
    pairs = ((row, before.get(row.old_path or row.path, Totals())) for row in rows)
    page = render_page(
        "compare.html",
        root="",
        result=result,
        files=[(row, totals) for row, totals in pairs if row.event or totals != row.file.totals],
        pages=report.listings,
        is_recorded=report.run.info.baseline == old,
    )
    return HTMLResponse(page)


@router.get("/docs")
def documentation(request: Request) -> Response:
    """FastAPI's own page would load its scripts from the internet."""
    return HTMLResponse(render_page("api.html", root="", spec=request.app.openapi()))


@router.get("/openapi.json")
def specification(request: Request) -> Response:
    return JSONResponse(request.app.openapi())


@public.get("/dlcov.{suffix}")
def asset(suffix: str) -> Response:
    name = f"dlcov.{suffix}"
    if name not in ASSET_TYPES:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    return Response(assets()[name], media_type=ASSET_TYPES[name])
