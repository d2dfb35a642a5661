"""The JSON API. A route's docstring is its OpenAPI description."""

from dataclasses import replace
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.security import HTTPBearer

from dlcov.errors import StoreError
from dlcov.gate.baselines import choose_baseline
from dlcov.model.history import DEFAULT_LIMIT, RunFilter, Subject
from dlcov.model.run import AcceptanceQuery, Approval, BaselineQuery
from dlcov.remote.messages import API, Choice, RunQuery, Signature, SourceTexts
from dlcov.report.history_data import history_json, line_history_json
from dlcov.report.result_json import SCHEMA, result_json, run_json
from dlcov.server.access import read_body
from dlcov.server.service import Served, reader, run_filter, writer
from dlcov.source.files import text_digests
from dlcov.store.export import Export, encode_run
from dlcov.store.sources import named_by_runs, save_sources
from dlcov.store.validation import check_plain
from dlcov.trends.figures import read_history

T = TypeVar("T")

BODIES = (Export, SourceTexts, BaselineQuery, AcceptanceQuery, RunQuery, Signature)
_MAX_QUERY_BYTES = 2 * 2**20

# This only documents the token; `reader` and `writer` check it.
_bearer = Depends(HTTPBearer(auto_error=False))
reading = APIRouter(prefix=API, dependencies=[_bearer, Depends(reader)])
writing = APIRouter(prefix=API, dependencies=[_bearer, Depends(writer)])


async def _upload(request: Request, service: Served) -> bytes:
    return await read_body(request, service.max_upload_bytes)


async def _question(request: Request) -> bytes:
    return await read_body(request, _MAX_QUERY_BYTES)


def _filter(
    project: Annotated[
        str | None, Query(description="Only this project. Empty: runs without one.")
    ] = None,
    series: Annotated[str | None, Query(description="Only this series.")] = None,
    branch: Annotated[str | None, Query(description="Only this branch.")] = None,
    since: Annotated[str | None, Query(description="A date, a time, or an age: 30d.")] = None,
    until: Annotated[str | None, Query(description="A date, a time, or an age: 30d.")] = None,
    limit: Annotated[
        int, Query(ge=1, le=10_000, description="The newest so many.")
    ] = DEFAULT_LIMIT,
) -> RunFilter:
    asked = {"series": series, "branch": branch, "since": since, "until": until, "project": project}
    return replace(run_filter(asked), limit=limit)


Upload = Annotated[bytes, Depends(_upload)]
Question = Annotated[bytes, Depends(_question)]
Which = Annotated[RunFilter, Depends(_filter)]
RunNumber = Annotated[int, Path(description="The run's number.")]


def _takes(kind: type, required: bool = True) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{kind.__name__}"}
    return {
        "requestBody": {"required": required, "content": {"application/json": {"schema": schema}}}
    }


def _decode(body: bytes, kind: type[T]) -> T:
    try:
        value = msgspec.json.decode(body, type=kind)
        check_plain(value)
    except (msgspec.DecodeError, UnicodeError, RecursionError, StoreError) as error:
        raise HTTPException(
            HTTPStatus.UNPROCESSABLE_ENTITY, f"bad request body: {error}"
        ) from error
    return value


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


@reading.get("/runs")
def history(
    service: Served,
    which: Which,
    file: Annotated[str | None, Query(description="Follow one source.")] = None,
    function: Annotated[str | None, Query(description="Follow one function.")] = None,
    pass_name: Annotated[str | None, Query(alias="pass", description="Follow one pass.")] = None,
) -> Response:
    """Runs, trends and past findings, as `dlcov history --format json` gives them."""
    subject = Subject(file or None, function or None, pass_name or None)
    return _json(history_json(read_history(service.store, which, subject)))


@reading.get("/line")
def line_history(
    service: Served,
    which: Which,
    file: Annotated[str, Query(description="A source's path, or a unique ending.")],
    line: Annotated[int, Query(ge=1, le=2**32, description="As in the branch's newest run.")],
) -> Response:
    """The run that lost a line, as `dlcov history --line` gives it. By default, on main."""
    return _json(line_history_json(service.track_line(file, line, which)))


@reading.get("/runs/{run}")
def recorded_run(service: Served, run: RunNumber) -> Response:
    """One run, as `dlcov check --format json` gave it."""
    return _json(result_json(service.recorded(run)))


@reading.get("/runs/{run}/export")
def export(service: Served, run: RunNumber) -> Response:
    """One run, as `dlcov export` writes it."""
    return Response(encode_run(service.load(run)), media_type="application/json")


@reading.get("/compare")
def compare(
    service: Served,
    old: Annotated[int, Query(description="The baseline's number.")],
    new: Annotated[int, Query(description="The number of the run to judge.")],
) -> Response:
    """Any two runs, as `dlcov diff --format json` compares them, by the new run's settings.
    For a run and its baseline, this is the verdict that the check gave."""
    return _json(result_json(service.compare(old, new)))


@reading.post("/baseline", openapi_extra=_takes(BaselineQuery))
def baseline(service: Served, body: Question) -> Response:
    """The number of the baseline for a commit with these ancestors, or null. Changes nothing."""
    return _json(Choice(choose_baseline(service.store, _decode(body, BaselineQuery))))


@reading.post("/acceptances", openapi_extra=_takes(AcceptanceQuery))
def acceptances(service: Served, body: Question) -> Response:
    """The accepted findings that can excuse a check's own. Changes nothing."""
    return _json(service.store.acceptances(_decode(body, AcceptanceQuery)))


@reading.post("/recent", openapi_extra=_takes(RunQuery))
def recent(service: Served, body: Question) -> Response:
    """The newest runs, each as the `run` key of an export. Changes nothing. With a series and
    without `projects`, only the runs that have no project; an empty list means every project."""
    query = _decode(body, RunQuery)
    projects = query.wanted_projects()
    return _json(
        service.store.recent(query.series, query.limit, failed=query.failed, projects=projects)
    )


@writing.post("/runs", openapi_extra=_takes(Export))
def upload(service: Served, body: Upload) -> Response:
    """Record an exported run, once however often it is sent. The answer has its number, and
    the digests of the sources whose text the server lacks."""
    return _json(service.receive(body))


@writing.post("/sources", openapi_extra=_takes(SourceTexts))
def upload_sources(service: Served, body: Upload) -> Response:
    """Keep source texts, in base64, for the pages. They are found by content, never by name."""
    sent = [(text, text_digests(text)) for text in _decode(body, SourceTexts).texts]
    named = named_by_runs(service.store, [digest for _, digests in sent for digest in digests])
    texts = {
        digest: text for text, digests in sent for digest in named.intersection(digests) or digests
    }
    save_sources(service.store, texts)
    return _json({"digests": list(texts)})


@writing.post("/runs/{run}/accept", openapi_extra=_takes(Signature, required=False))
def accept(service: Served, run: RunNumber, body: Question) -> Response:
    """Make a failed run a baseline, and record who did and why."""
    service.info(run)
    signed = _decode(body or b"{}", Signature)
    service.store.accept(run, Approval(by=signed.by, reason=signed.reason, at=datetime.now(UTC)))
    return _json({"schema": SCHEMA, **run_json(service.info(run))})


@writing.post("/runs/{run}/undo-accept", openapi_extra=_takes(Signature, required=False))
def undo_accept(service: Served, run: RunNumber, body: Question) -> Response:
    """Make an accepted run a failed one again. The runs that passed by it are no baselines."""
    service.info(run)
    service.store.undo_acceptance(run, _decode(body or b"{}", Signature).by or "unknown")
    return _json({"schema": SCHEMA, **run_json(service.info(run))})
