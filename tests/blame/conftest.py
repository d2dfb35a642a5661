import pytest


@pytest.fixture(autouse=True, scope="package")
def _own_cache(pytestconfig, tmp_path_factory):
    """Keep out of the user's cache. Pytest's own keeps the probes, which take 10 s each."""
    kept = getattr(pytestconfig, "cache", None)
    directory = kept.mkdir("blame") if kept else tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(directory))
        patch.setenv("DLCOV_JOBS", "1")
        yield


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
