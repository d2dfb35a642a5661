"""`dlcov report`, as a user runs it."""

import pytest

from tests.project import Project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A project whose second run lost lines."""
    project = Project(tmp_path_factory.mktemp("report") / "project")
    project.build("-O0").check()
    project.build("-O2").check()
    return project


def test_the_newest_run_goes_to_a_directory_that_git_ignores(project):
    done = project.cli("report", "--db", project.db)
    assert (done.returncode, done.stdout) == (0, "Wrote dlcov-report/index.html\n")
    written = project.root / "dlcov-report"
    assert "<title>Run 2 " in (written / "index.html").read_text()
    assert (written / ".gitignore").read_text() == "*\n"
    (page,) = written.glob("source-table_c-*.html")
    assert 'class="lost new"' in page.read_text()


def test_a_run_by_its_number(project, tmp_path):
    assert project.cli("report", 1, "-o", tmp_path, "--db", project.db).returncode == 0
    assert "<title>Run 1 " in (tmp_path / "index.html").read_text()


def test_a_build_needs_no_history_and_records_nothing(project, tmp_path):
    assert project.cli("report", "-p", "build", "-o", tmp_path).returncode == 0
    assert "table.c" in (tmp_path / "index.html").read_text()
    assert not (project.root / ".dlcov").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--passes"], 2, "add -p BUILD"),
        (["1", "-p", "build"], 2, "a run or a build, not both"),
        (["-o", "main.c"], 2, "main.c is a file"),
        (["7"], 2, "no run 7"),
    ],
)
def test_a_mistake_is_named(project, arguments, code, message):
    done = project.cli("report", *arguments, "--db", project.db)
    assert done.returncode == code
    assert message in done.stderr
