"""HTTP requests with time-outs and retries. Every request of the API is safe to repeat."""

import ssl
import time
from http import HTTPStatus
from urllib.parse import urlsplit

import httpx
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


class Connection:
    def __init__(self, url: str, token: str | None) -> None:
        is_local = is_loopback(_host_of(url))
        self.url = url.rstrip("/")
        headers = {"Content-Type": "application/json"}
        if token is not None:
            headers["Authorization"] = f"Bearer {clean_token(token)}"
        try:
            self._client = httpx.Client(
                headers=headers,
                follow_redirects=False,  # Following one would hand the token to another host.
                # The system's certificates, among which a team has those of its own authority.
                verify=ssl.create_default_context(),
                trust_env=not is_local,  # That is, use the proxies that the environment names.
            )
        except (ValueError, ImportError, httpx.InvalidURL) as error:
            raise UsageError(
                "cannot use the proxy that https_proxy, http_proxy, all_proxy or no_proxy"
                " describes; it must be an http:// or https:// one"
            ) from error

    def close(self) -> None:
        self._client.close()

    def request(self, path: str, body: bytes | None = None, *, upload: bool = False) -> bytes:
        """POST a body, or GET without one, and return the answer."""
        timeout = UPLOAD_TIMEOUT_SECONDS if upload else TIMEOUT_SECONDS
        for pause in RETRY_SECONDS:
            try:
                return self._attempt(path, body, timeout)
            except ServerError as error:
                if error.status and error.status < 500 and error.status not in _PASSING_TROUBLE:
                    raise
            time.sleep(pause)
        return self._attempt(path, body, timeout)

    def _attempt(self, path: str, body: bytes | None, timeout: float) -> bytes:
        method = "GET" if body is None else "POST"
        try:
            answer = self._client.request(
                method, f"{self.url}{API}{path}", content=body, timeout=timeout
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServerError(f"cannot reach the server {self.url}: {error}") from error
        if not answer.is_success:
            refusal = f"the server {self.url} answered {answer.status_code}: {_detail(answer)}"
            raise ServerError(refusal, answer.status_code)
        return answer.content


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


def _detail(answer: httpx.Response) -> str:
    if "Location" in answer.headers:
        return f"it has moved to {answer.headers['Location']}"
    try:
        return msgspec.json.decode(answer.content, type=_Problem).detail
    except (msgspec.DecodeError, UnicodeError):
        return answer.reason_phrase
