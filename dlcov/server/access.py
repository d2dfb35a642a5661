"""Who may read and who may write, and how much they may send."""

import base64
import binascii
import secrets
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from dlcov.remote.messages import is_loopback


@dataclass(frozen=True)
class Access:
    token: str | None
    on_loopback: bool

    async def reader(self, request: Request) -> None:
        """A browser gives the token as the password, with any user name."""
        # A proxy, or a site that points its own name at loopback, names another host.
        is_local = self.on_loopback and is_loopback(request.url.hostname or "")
        if not (is_local or self._matches(_bearer(request)) or self._matches(_password(request))):
            raise _refusal(request, "reading", 'Basic realm="dlcov"')
        if any("\0" in value for _, value in request.query_params.multi_items()):
            raise HTTPException(HTTPStatus.BAD_REQUEST, "a parameter holds a NUL character")

    async def writer(self, request: Request) -> None:
        """Never the password, which a browser would add to another site's requests too."""
        if self.token is None:
            raise HTTPException(
                HTTPStatus.FORBIDDEN, "this server has no token, so it is read-only"
            )
        if not self._matches(_bearer(request)):
            raise _refusal(request, "writing", "Bearer")

    def _matches(self, offered: bytes) -> bool:
        return self.token is not None and secrets.compare_digest(offered, self.token.encode())


def _refusal(request: Request, action: str, challenge: str) -> HTTPException:
    advice = ", and another was sent" if _bearer(request) else ""
    detail = f"{action} needs the server's token{advice}: set DLCOV_TOKEN"
    return HTTPException(HTTPStatus.UNAUTHORIZED, detail, {"WWW-Authenticate": challenge})


def _credentials(request: Request, wanted: str) -> bytes:
    scheme, _, rest = request.headers.get("Authorization", "").partition(" ")
    return rest.strip().encode("latin-1") if scheme.lower() == wanted else b""


def _bearer(request: Request) -> bytes:
    return _credentials(request, "bearer")


def _password(request: Request) -> bytes:
    try:
        return base64.b64decode(_credentials(request, "basic")).partition(b":")[2]
    except binascii.Error:
        return b""


async def read_body(request: Request, limit: int) -> bytes:
    """Return the body, or refuse it as soon as it is known to be too large."""
    too_large = HTTPException(413, f"the request is over the limit of {limit / 2**20:g} MiB")
    stated = request.headers.get("Content-Length", "")
    if stated.isdecimal() and int(stated) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(HTTPStatus.BAD_REQUEST, "the request was cut short") from None
    return bytes(body)
