"""`dlcov show`, from the command line."""

import pytest

from tests.debugger.oracle import wrong_landings
from tests.project import Project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("show") / "project", "clang-22")
    assert project.build("-O0").cli("check", "build").returncode == 0
    assert project.build("-O2").cli("check", "build").returncode == 1
    return project


def test_every_listed_line_says_where_gdb_puts_its_breakpoint(project):
    code, shown = project.cli_json("show", "table.c")
    assert (code, shown["file"]) == (0, "table.c")
    assert {line["status"] for line in shown["lines"]} == {"breakable", "lost"}
    landings = {f"table.c:{line['line']}": line["lands_on"] for line in shown["lines"]}
    assert wrong_landings(project.out / "prog", landings) == {}


def test_the_text_marks_the_source_and_lost_shortens_it(project):
    whole = project.cli("show", "table.c").stdout
    assert whole.startswith("table.c: ")
    assert "<- newly lost: " in whole
    assert "\x1b" not in whole
    lost = project.cli("show", "table.c", "--lost").stdout
    assert lost.count("<- newly lost") == whole.count("<- newly lost")
    assert len(lost.splitlines()) < len(whole.splitlines())


def test_an_earlier_run_and_a_build_on_disk(project):
    _, first = project.cli_json("show", "table.c", "--run", 1)
    assert {line["status"] for line in first["lines"]} == {"breakable"}
    _, on_disk = project.cli_json("show", "table.c", "-p", "build")
    _, newest = project.cli_json("show", "table.c")
    unflagged = [{**line, "new": False} for line in newest["lines"]]
    assert all(line in unflagged for line in on_disk["lines"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tabel.c"], "table.c"),
        (["table.c", "--run", 1, "-p", "build"], "not both"),
        (["table.c", "--passes"], "add -p BUILD"),
    ],
)
def test_wrong_usage_is_explained(project, arguments, message):
    done = project.cli("show", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
