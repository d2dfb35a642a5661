"""Where a breakpoint lands: as in gdb, and the same from every command."""

import pytest

import dlcov
from dlcov.debugger.landing import Landings
from dlcov.model.unit import FileLandings, FileLines, Function, Unit
from tests.debugger.oracle import wrong_landings
from tests.project import Project


def unit(statements, landings=None):
    function = Function("f", False, -1, 1, 0, 0, [FileLines(0, statements)])
    return Unit("a.c", ["a.c"], functions=[function], landings=[FileLandings(0, landings or {})])


def test_a_breakpoint_slides_past_ignored_rows_and_then_past_the_prologue():
    landings = Landings([unit([3, 10, 11], {3: 0, 10: 11})])
    assert [landings.lands_on("a.c", line) for line in (1, 3, 10, 11, 12)] == [11, 11, 11, 11, None]


def test_of_several_copies_the_lowest_line_is_reported():
    assert Landings([unit([10, 12], {10: 12}), unit([10])]).lands_on("a.c", 9) == 10


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", ["-O0"]),
        ("gcc", ["-O2"]),
        ("clang-22", ["-O0"]),
        ("clang-22", ["-O2"]),
        ("clang-22", ["-O2", "-fno-omit-frame-pointer"]),
    ],
)
def test_every_line_lands_where_gdb_puts_it(tmp_path, compiler, flags):
    project = Project(tmp_path / "project", compiler).build(*flags)
    landings = Landings(dlcov.measure_paths([project.out / "prog"], project.settings()).units())
    ours = {
        f"{source.name}:{line}": landings.lands_on(source.name, line)
        for source in project.root.glob("*.c")
        for line in range(1, len(source.read_text().splitlines()) + 1)
    }
    assert wrong_landings(project.out / "prog", ours) == {}


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_check_show_and_bisect_give_gdbs_answer(tmp_path, compiler):
    project = Project(tmp_path / "project", compiler)
    project.build("-O0").check()
    losses = [loss for found in project.build("-O2").check().findings for loss in found.losses]
    checked = {f"{loss.file}:{loss.line}": loss.lands_on for loss in losses}
    assert len(checked) > 10
    assert wrong_landings(project.out / "prog", checked) == {}

    settings = project.settings()
    marks = dlcov.show("table.c", settings=settings).marks
    shown = {f"table.c:{line}": mark.lands_on for line, mark in marks.items()}
    assert wrong_landings(project.out / "prog", shown) == {}

    moved = [line for line, mark in sorted(marks.items()) if mark.lands_on != line]
    command = [project.compiler, "-g", "-O2", "-c", str(project.root / "table.c")]
    for line in moved[:2]:
        answer = dlcov.bisect(f"{project.root}/table.c:{line}", command=command, settings=settings)
        assert answer.lands_on == marks[line].lands_on
