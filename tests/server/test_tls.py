import os

import pytest
import trustme

from dlcov.errors import ServerError
from dlcov.remote import connection
from dlcov.settings import Settings
from tests.project import Project
from tests.server.proxies import HOST, terminating_tls, tunnelling
from tests.server.serving import TOKEN, serving


@pytest.fixture
def tls_port(tmp_path, monkeypatch):
    """The port of a TLS proxy with a server behind it, whose authority the client trusts."""
    monkeypatch.setattr(connection, "RETRY_SECONDS", (0, 0, 0))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    settings = Settings(db=str(tmp_path / "server.db"), source_root=str(tmp_path))
    with serving(settings) as server, terminating_tls(authority, server.port) as port:
        yield port


def test_the_gate_works_behind_a_tls_proxy(tls_port, tmp_path):
    project = Project(tmp_path / "project")
    remote = {"server": f"https://127.0.0.1:{tls_port}", "token": TOKEN}
    project.build("-O0").check(**remote)
    result = project.build("-O2").check(**remote)
    assert (result.status, result.link) == ("failed", f"https://127.0.0.1:{tls_port}/runs/2/")


def test_an_unknown_authority_is_refused(tls_port, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(ServerError, match="CERTIFICATE_VERIFY_FAILED"):
        connection.Connection(f"https://127.0.0.1:{tls_port}", TOKEN).request("/runs")


def test_a_request_that_is_retried_through_a_proxy_stays_encrypted(tls_port, monkeypatch):
    seen = []
    with tunnelling(tls_port, seen, refusals=3) as port:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{port}")
        assert connection.Connection(f"https://{HOST}", TOKEN).request("/recent", b"{}") == b"[]"
    tunnels = [data.split()[1] for data in seen if data.startswith(b"CONNECT ")]
    assert tunnels == [f"{HOST}:443".encode()] * 4
    assert TOKEN.encode() not in b"".join(seen)
