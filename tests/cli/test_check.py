"""The program itself: exit codes, streams and the JSON contract."""

import os
import subprocess
import sys

import pytest

from tests.project import Project
from tests.tools import need

TOTALS = {
    "code_bytes",
    "located_bytes",
    "line_zero_bytes",
    "unmapped_bytes",
    "lines",
    "variable_scope_bytes",
    "variable_covered_bytes",
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def test_the_life_of_a_regression(project):
    code, first = project.build("-O0").cli_json("check", "build")
    assert (code, first["schema"], first["status"]) == (0, 1, "no-baseline")
    assert (first["run"], first["baseline"], first["findings"]) == (1, None, [])
    assert first["totals"].keys() >= TOTALS
    assert [artifact["path"] for artifact in first["artifacts"]] == ["main.o", "prog", "table.o"]

    done = project.build("-O2").cli("check", "build")
    assert done.returncode == 1
    assert len(done.stdout.splitlines()) <= 25
    for expected in ("baseline run 1", "a breakpoint lands on", "-O0 -> -O2", "dlcov bisect "):
        assert expected in done.stdout
    assert "compile_commands.json" in done.stdout

    code, failed = project.cli_json("diff", "1", "2")
    assert (code, failed["status"], failed["run"], failed["baseline"]) == (1, "failed", 2, 1)
    assert failed["findings"][0].keys() >= {
        "id",
        "rule",
        "fails",
        "file",
        "function",
        "lines",
        "pass",
    }

    reasons = "".join(f'{finding["id"]} = "known"\n' for finding in failed["findings"])
    (project.root / "known.toml").write_text("[ignore]\n" + reasons)
    assert project.cli("diff", "1", "2", "--config", "known.toml").returncode == 0

    assert project.cli("accept").returncode == 0
    assert project.cli("export", "-o", "base.json").returncode == 0
    code, passed = project.cli_json("check", "build", "--baseline", "base.json", "--db", "other.db")
    assert (code, passed["status"], passed["baseline_name"]) == (0, "passed", "base.json")


def test_what_cannot_be_measured_exits_3_and_leaves_the_history_alone(project):
    def refused(*expected):
        done = project.cli("check", "build")
        assert (done.returncode, done.stdout) == (3, "")
        assert all(text in done.stderr for text in expected), done.stderr

    refused("build holds no program")
    project.build(debug="-g0")
    refused("prog", "-g")
    history = project.root / ".dlcov/history.db"
    assert not history.exists()

    assert project.build().cli("check", "build").returncode == 0
    recorded = history.read_bytes()
    whole = (project.out / "table.o").read_bytes()
    (project.out / "table.o").write_bytes(whole[:-300])
    refused("table.o", "truncated")
    aix = (need("clang-22"), "--target=powerpc-aix", "-xc", "-c", "/dev/null")
    project.run(*aix, "-o", "build/table.o")
    refused("table.o", "XCOFF")
    assert history.read_bytes() == recorded


@pytest.mark.parametrize(
    "arguments",
    [
        ["check"],
        ["check", ""],
        ["check", ".", "--rule", "lost=warn"],
        ["check", ".", "--ignore", "id"],
    ],
)
def test_wrong_usage_exits_2(project, arguments):
    done = project.cli(*arguments)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr


def test_a_path_cannot_drive_the_terminal(project):
    (project.root / "table.c").rename(project.root / "t\x1b[31m $(x)##[.c")
    project.build("-O0").cli("check", "build")
    output = project.build("-O2").cli("check", "build", "-v").stdout
    assert "\x1b" not in output
    assert "dlcov bisect 't\\x1b[31m $(x)##\\x5b.c:" in output


def test_a_closed_pipe_is_not_a_failed_gate(project):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "dlcov", "lines", project.build().out / "prog"]
    assert subprocess.run(command, cwd=project.root, stdout=writer).returncode == 141
    os.close(writer)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "dlcov", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imported
    assert not [name for name in ("sqlalchemy", "numpy", "elftools") if name in imported]
