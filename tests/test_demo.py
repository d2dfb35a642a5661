import subprocess
import sys

import pytest

from tests.project import EXAMPLE
from tests.tools import need


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_the_demo_catches_a_regression_and_names_a_pass(
    compiler, tmp_path, monkeypatch, probe_cache
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(probe_cache))
    monkeypatch.setenv("CC", need(compiler))
    command = [sys.executable, EXAMPLE.parent / "demo.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    before, _, answer = done.stdout.partition("$ dlcov bisect")
    assert "FAILED: run 2" in before
    assert "was lost" in answer
