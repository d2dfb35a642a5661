import pytest


@pytest.fixture(autouse=True, scope="package")
def _own_cache(probe_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(probe_cache))
        patch.setenv("DLCOV_JOBS", "1")
        yield


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
