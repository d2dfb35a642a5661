import subprocess
import sys

import pytest

from tests.compiler.ir.support import assert_llvm_accepts
from tests.compiler.passes.file_tests import DIRECTORY, FILES, run_file, run_opt


@pytest.fixture(params=FILES, ids=lambda path: str(path.relative_to(DIRECTORY)))
def path(request):
    return request.param


def test_output_is_as_expected(path):
    output = run_file(path, "--verify-each")
    assert "warning:" not in output
    if "; UNCHANGED" in path.read_text():
        assert output == run_opt(path)
        return
    command = [sys.executable, "-m", "filecheck", path]
    result = subprocess.run(command, input=output, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr + output


def test_llvm_accepts_the_output(path, tmp_path):
    run_file(path, "--no-annotations", "-o", tmp_path / "out.ll")
    assert_llvm_accepts((tmp_path / "out.ll").read_text())
