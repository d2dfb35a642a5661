"""A real server on a loopback port, in a thread of the test."""

import http.client
import json
import socket
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass

import uvicorn
from msgspec import structs

from dlcov.server.app import create_app

TOKEN = "a token for tests"


@dataclass
class Answer:
    status: int
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Server:
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def ask(self, path, body=None, token=TOKEN, headers=()):
        headers = {"Authorization": f"Bearer {token}", **dict(headers)} if token else dict(headers)
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as client:
            client.request("GET" if body is None else "POST", path, body, headers)
            response = client.getresponse()
            return Answer(response.status, response.read())


@contextmanager
def serving(settings, token=TOKEN, *, on_loopback=True, wrap=lambda app: app, **options):
    """`on_loopback` is only what the application is told: it always listens on loopback."""
    app = create_app(structs.replace(settings, token=token), on_loopback=on_loopback, **options)
    server = uvicorn.Server(uvicorn.Config(wrap(app), log_level="error", interface="asgi3"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        found = Server(listener.getsockname()[1])
        thread.start()
        try:
            found.ask("/health")
            yield found
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def server_that_is_down():
    """Hold a port on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield Server(held.getsockname()[1])
