"""Proxies on loopback, in front of a test's own server. They connect to nothing else."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress

HOST = "dlcov.invalid"


@contextmanager
def _listening(handle):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                handle(self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _relay(client, port, seen):
    with socket.create_connection(("127.0.0.1", port)) as server:
        while True:
            for source in select.select([client, server], [], [])[0]:
                data = source.recv(2**20)
                if not data:
                    return
                seen.append(data)
                (server if source is client else client).sendall(data)


def terminating_tls(authority, port):
    """Give the port of a proxy that speaks TLS, as HOST and as 127.0.0.1, for a plain server."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST, "127.0.0.1").configure_cert(context)
    return _listening(
        lambda client: _relay(context.wrap_socket(client, server_side=True), port, [])
    )


def tunnelling(port, seen, refusals):
    """Give the port of an https_proxy that fails its first requests, and tunnels the rest."""
    refused = []

    def handle(client):
        seen.append(client.recv(2**16))
        if len(refused) < refusals:
            refused.append(client)
            client.sendall(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
        else:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            _relay(client, port, seen)

    return _listening(handle)
