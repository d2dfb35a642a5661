"""HTTP requests with time-outs and retries. Every request of the API is safe to repeat."""

import time
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

import msgspec

from dlcov.errors import ServerError, UsageError
from dlcov.remote.messages import API, is_loopback

#: The longest that the server may stay silent. Checking a large upload takes it a while.
TIMEOUT_SECONDS = 15.0
UPLOAD_TIMEOUT_SECONDS = 120.0
#: The pauses between attempts.
RETRY_SECONDS = (0.5, 1.5, 3.0)
_PASSING_TROUBLE = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class _Problem(msgspec.Struct):
    detail: str


class _NoRedirects(HTTPRedirectHandler):
    """Following one would hand the token to another host."""

    def redirect_request(self, *_arguments: object) -> None:
        return None


class Connection:
    def __init__(self, url: str, token: str | None) -> None:
        self.url = url.rstrip("/")
        self._headers = {"Content-Type": "application/json"}
        if token is not None:
            self._headers["Authorization"] = f"Bearer {clean_token(token)}"
        proxies = ProxyHandler({} if is_loopback(_host_of(url)) else None)
        self._opener = build_opener(_NoRedirects, proxies)

    def request(self, path: str, body: bytes | None = None, *, upload: bool = False) -> bytes:
        """POST a body, or GET without one, and return the answer."""
        request = Request(f"{self.url}{API}{path}", body, self._headers)
        timeout = UPLOAD_TIMEOUT_SECONDS if upload else TIMEOUT_SECONDS
        for pause in RETRY_SECONDS:
            try:
                return self._attempt(request, timeout)
            except ServerError as error:
                if error.status and error.status < 500 and error.status not in _PASSING_TROUBLE:
                    raise
            time.sleep(pause)
        return self._attempt(request, timeout)

    def _attempt(self, request: Request, timeout: float) -> bytes:
        try:
            with self._opener.open(request, timeout=timeout) as response:
                return bytes(response.read())
        except HTTPError as error:
            answer = f"the server {self.url} answered {error.code}: {_detail(error)}"
            raise ServerError(answer, error.code) from error
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            reason = getattr(cause, "strerror", None) or cause
            raise ServerError(f"cannot reach the server {self.url}: {reason}") from error


def clean_token(token: str) -> str:
    """A token that was pasted, or read from a file, often ends in a line end."""
    token = token.strip().removeprefix("\ufeff")
    if not (token and token.isascii() and token.isprintable()):
        raise UsageError("the token must be printable ASCII, and not empty")
    return token


def _host_of(url: str) -> str:
    problem = UsageError("--server takes a URL such as https://dlcov.example.org, with no password")
    try:
        parts = urlsplit(url)
        is_plain = url.isascii() and "@" not in parts.netloc and parts.port != 0
    except ValueError:
        raise problem from None
    if not is_plain or parts.scheme not in ("http", "https") or not parts.hostname:
        raise problem
    return parts.hostname


def _detail(error: HTTPError) -> str:
    if "Location" in error.headers:
        return f"it has moved to {error.headers['Location']}"
    try:
        with error:
            return msgspec.json.decode(error.read(2**16), type=_Problem).detail
    except (msgspec.DecodeError, OSError, HTTPException):
        return str(error.reason)
