import os

import pytest

_CI_VARIABLES = ("DLCOV_", "GITHUB_", "CI_", "BUILDKITE_", "CIRCLE_", "BRANCH_NAME", "GIT_")


@pytest.fixture(autouse=True, scope="session")
def _isolated_environment():
    """Keep the settings, branch names and git configuration of the machine out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(_CI_VARIABLES):
                patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
        yield


@pytest.fixture(scope="session")
def probe_cache(pytestconfig, tmp_path_factory):
    """An XDG_CACHE_HOME that is not the user's. Pytest's own keeps the slow-to-build probes."""
    kept = getattr(pytestconfig, "cache", None)
    return kept.mkdir("blame") if kept else tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def forms(tmp_path_factory):
    from tests.measure.support import Forms

    return Forms(tmp_path_factory.mktemp("forms"))


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The location of an empty history, on each kind of database."""
    if request.param == "sqlite":
        yield str(tmp_path / "history.db")
        return
    from tests.postgres import fresh_database

    with fresh_database() as url:
        yield url


@pytest.fixture
def store(database):
    from dlcov.store.history import Store

    with Store(database) as opened:
        yield opened
