import pytest

from tests.measure.support import Forms


@pytest.fixture(scope="session")
def forms(tmp_path_factory):
    return Forms(tmp_path_factory.mktemp("forms"))
