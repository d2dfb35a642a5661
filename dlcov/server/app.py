"""The application: routes, the headers of every answer, and errors as answers."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from importlib.metadata import version

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dlcov.errors import DlcovError, StoreError, UsageError
from dlcov.remote.connection import clean_token
from dlcov.remote.messages import API
from dlcov.report.html.pages import render_page
from dlcov.server import api, pages
from dlcov.server.access import Access
from dlcov.server.service import Service
from dlcov.settings import Settings

MAX_UPLOAD_BYTES = 64 * 2**20

_DESCRIPTION = (
    "Send the token as `Authorization: Bearer TOKEN`. Writing always needs it, and off loopback"
    ' so does reading. A refusal has a 4xx status, and its reason under "detail".'
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self';"
    " img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_LINGER_SECONDS = 5


def create_app(
    settings: Settings, *, on_loopback: bool = False, max_upload_bytes: int = MAX_UPLOAD_BYTES
) -> FastAPI:
    """Return the ASGI application. Only `on_loopback` lets anyone read without the token."""
    token = None if settings.token is None else clean_token(settings.token)
    if token is None and not on_loopback:
        raise UsageError("off loopback the server needs a token: set DLCOV_TOKEN")
    service = Service(settings, Access(token, on_loopback), max_upload_bytes)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        with service.store:
            yield

    app = FastAPI(
        title="dlcov",
        version=version("dlcov"),
        description=_DESCRIPTION,
        openapi_url=None,  # `pages` serves it, to readers only.
        lifespan=lifespan,
    )
    app.state.service = service
    app.add_api_route(
        "/health", lambda: {"status": "ok"}, methods=["GET", "HEAD"], include_in_schema=False
    )
    for router in (api.reading, api.writing, pages.public, pages.router):
        app.include_router(router)
    for kind in (HTTPException, RequestValidationError, DlcovError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(_Courtesies)

    template = "#/components/schemas/{name}"
    _, schemas = msgspec.json.schema_components(api.BODIES, ref_template=template)
    app.openapi()["components"]["schemas"].update(schemas)
    return app


def _explain(request: Request, error: Exception) -> Response:
    status, detail, headers = HTTPStatus.BAD_REQUEST, str(error), None
    if isinstance(error, HTTPException):
        status, detail, headers = HTTPStatus(error.status_code), error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status = HTTPStatus.UNPROCESSABLE_ENTITY
        detail = "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
    elif isinstance(error, StoreError):
        # Its message names the database, which is no client's business.
        logging.getLogger("uvicorn.error").error("%s", error)
        status, detail = HTTPStatus.SERVICE_UNAVAILABLE, "the history failed; see the server's log"
    path: str = request.scope["path"]
    if API in path:
        return JSONResponse({"detail": detail}, status, headers)
    root = "../" * (path.count("/") - 1)
    page = render_page("error.html", root=root, status=status, detail=detail)
    return HTMLResponse(page, status, headers)


class _Courtesies:
    """Add the security headers, and let a client that is refused finish sending.

    Closing on unread data resets the connection, and the client would never see the reason.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = scope.get("method") == "POST"

        async def receive_and_note() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_and_linger(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            elif unread and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LINGER_SECONDS):
                        while unread:
                            await receive_and_note()
                message = {"type": "http.response.body"}
            await send(message)

        await self._app(scope, receive_and_note, send_and_linger)
