"""`dlcov serve` and `dlcov upload`."""

from http import HTTPStatus
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dlcov.cli import options
from dlcov.cli.gate import UploadSourceOption, settings_from
from dlcov.cli.history import print_runs_json
from dlcov.cli.options import TextOrJson
from dlcov.errors import DlcovError, ServerError, UsageError
from dlcov.text import plural, safe

_REFUSALS_OF_ONE_RUN = (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)


def serve(
    host: Annotated[
        str, Option("--host", metavar="ADDRESS", help="Off loopback, reading needs the token too.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option("--port", metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = 8000,
    token: options.TokenOption = None,
    max_upload: Annotated[
        int, Option("--max-upload", metavar="MIB", min=1, max=2048, help="The largest upload.")
    ] = 64,
    db: options.DbOption = None,
    source_root: options.SourceRootOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Serve the history: pages, and an API for check --server."""
    settings = settings_from(locals())
    try:
        from dlcov.server.running import serve
    except ImportError as error:
        raise DlcovError(f"serve needs dlcov's `server` extra: {error}") from error

    def announce(url: str) -> None:
        print(f"Serving at {url}", flush=True)
        if settings.token is None:
            options.warn("DLCOV_TOKEN is not set, so nothing can be uploaded")

    serve(settings, host, port, max_upload_bytes=max_upload * 2**20, on_ready=announce)


def upload(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]", help="Exported runs. By default, the runs that were kept."),
    ] = None,
    output_format: options.FormatOption = TextOrJson.TEXT,
    server: options.ServerOption = None,
    token: options.TokenOption = None,
    upload_source: UploadSourceOption = None,
    db: options.DbOption = None,
    source_root: options.SourceRootOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Send a server exported runs, or those kept while it was down."""
    settings = settings_from(locals())
    from dlcov.commands.upload import upload
    from dlcov.remote.outbox import Outbox
    from dlcov.report.result_text import describe_run

    waiting = files or Outbox(settings).files()
    sent = [] if waiting else upload((), settings)
    refused = 0
    # One at a time, so that a run which can never be sent does not hold back the others.
    for file in waiting:
        try:
            (info,) = upload([file], settings)
        except DlcovError as error:
            if _stops_every_upload(error):
                raise
            options.warn(f"{file} is not uploaded: {error}")
            refused += 1
            continue
        sent.append(info)
        if output_format is TextOrJson.TEXT:
            print(safe(f"Uploaded {describe_run(f'run {info.id}', info)}: {info.status}."))
    if output_format is TextOrJson.JSON:
        print_runs_json(sent)
    elif not waiting:
        print("Nothing is waiting to be uploaded.")
    if refused:
        advice = "" if files else "; delete a kept file to give it up"
        raise DlcovError(f"{plural(refused, 'run')} could not be uploaded{advice}")


def _stops_every_upload(error: DlcovError) -> bool:
    if isinstance(error, ServerError):
        return error.status not in _REFUSALS_OF_ONE_RUN
    return isinstance(error, UsageError)
