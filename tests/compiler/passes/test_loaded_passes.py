"""From a user's pass, through dlcc and the object file, to dlcov's verdict."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.compiler.passes.test_pipeline import FORGETFUL
from tests.tools import need

SOURCE = """\
int f(int x, int y) {
    x *= y;
    y *= x;
    x *= y;
    y *= x;
    x *= y;
    y *= x;
    return x ^ y;
}
"""

DELIBERATE = """\
def run(function):
    for inst in function.instructions():
        if inst.opcode == "mul":
            inst.drop_location()
"""


@pytest.fixture
def run(tmp_path):
    need("clang-22")
    (tmp_path / "a.c").write_text(SOURCE)
    (tmp_path / "forgetful.py").write_text(FORGETFUL)
    (tmp_path / "deliberate.py").write_text(DELIBERATE)

    def run(command, status=0):
        program, *arguments = command.split()
        command = [Path(sys.executable).with_name(program), *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout

    return run


def findings(output, rule):
    return [finding for finding in json.loads(output)["findings"] if finding["rule"] == rule]


def verdict_on_line_3(run):
    answer = json.loads(run("dlcov bisect a.c:3 -p . --format json"))
    return answer["status"], answer["marker_only"]["pass"], answer["marker_only"]["fate"]


def test_a_forgotten_location_fails_the_check_without_a_baseline(run):
    run("dlcc -O2 -g -c a.c --load-pass forgetful.py --track-origins")
    output = run("dlcov check a.o --format json", status=1)
    (finding,) = findings(output, "unexplained")
    assert (finding["pass"], finding["function"]) == ("forgetful", "f")
    assert finding["lines"] == [2, 3, 4, 5, 6, 7]
    assert "forgetful.py:6" in output
    assert verdict_on_line_3(run) == ("present", "forgetful", "unexplained")


def test_deliberate_drops_are_a_pass_regression(run):
    run("dlcc -O2 -g -c a.c")
    run("dlcov check a.o")
    run("dlcc -O2 -g -c a.c --load-pass deliberate.py")
    output = run("dlcov check a.o --format json", status=1)
    assert [finding["pass"] for finding in findings(output, "pass-regression")] == ["deliberate"]
    assert findings(output, "unexplained") == []
    assert verdict_on_line_3(run) == ("present", "deliberate", "dropped")
