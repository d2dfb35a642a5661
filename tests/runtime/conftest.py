import platform

import pytest

from tests.runtime.workspace import Workspace


@pytest.fixture
def here(tmp_path, monkeypatch):
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("tracing needs Linux on x86-64")
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path)
