"""Listening."""

import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from dlcov.commands.settings import load_settings
from dlcov.errors import DlcovError
from dlcov.remote.messages import is_loopback
from dlcov.server.app import MAX_UPLOAD_BYTES, create_app
from dlcov.settings import Settings


def serve(
    settings: Settings | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    max_upload_bytes: int = MAX_UPLOAD_BYTES,
    on_ready: Callable[[str], None] = lambda url: None,
) -> None:
    """Serve the history until interrupted. `on_ready` gets the URL once the port is open."""
    settings = settings or load_settings()
    app = create_app(settings, on_loopback=is_loopback(host), max_upload_bytes=max_upload_bytes)
    is_ipv6 = ":" in host
    try:
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        raise DlcovError(f"cannot listen on {host} port {port}: {error}") from error
    with listener, suppress(KeyboardInterrupt):
        # Connections inherit this. Without it, a short answer can wait 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        on_ready(f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}/")
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=10)
        uvicorn.Server(config).run([listener])
