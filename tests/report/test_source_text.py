import re

import pytest

import dlcov
from dlcov.errors import UsageError
from dlcov.report.source_text import source_json, source_text
from tests.gate.builds import text
from tests.project import Project
from tests.report import hostile
from tests.tools import need
from tests.trends.timeline import Timeline


@pytest.fixture
def timeline(tmp_path):
    return Timeline(tmp_path / "history.db", tmp_path)


def test_marks_agree_with_gdb(tmp_path):
    project = Project(tmp_path / "project").build("-O0")
    reference = project.out.joinpath("prog").rename(project.root / "reference")
    project.build("-O2")
    settings = project.settings(reference=str(reference))
    lines = source_json(dlcov.show("table.c", None, settings, build=project.out))["lines"]
    commands = [f"--eval-command=info line table.c:{entry['line']}" for entry in lines]
    answers = project.run(need("gdb"), "--batch", "--nx", *commands, "build/prog").splitlines()
    lost = {entry["line"] for entry in lines if entry["status"] == "lost"}
    with_code = {int(answer.split()[1]) for answer in answers if "starts at" in answer}
    assert lost
    assert with_code
    assert lost.isdisjoint(with_code)


def test_a_lost_line_shows_its_pass_its_fate_and_its_landing(timeline, tmp_path):
    hostile.record_plain_regression(timeline, tmp_path)
    view = dlcov.show("a.c", settings=timeline.settings)
    shown = source_text(view).splitlines()
    assert " 1 + void f(void) {" in shown
    assert " 2 !   f_1();  <- newly lost: GVNPass, deleted; breakpoint lands on 9" in shown
    assert source_text(view, only_lost=True).splitlines()[-1] == "10 +   f_9();"
    with pytest.raises(UsageError, match=r"run 2 has no lines of b\.c"):
        dlcov.show("b.c", settings=timeline.settings)


def test_marks_follow_an_edit(timeline, tmp_path):
    hostile.record_plain_regression(timeline, tmp_path)
    saved = "\ufeffint a;\f\n" + text("f", "g", edited=["f"])
    (tmp_path / "a.c").write_bytes(saved.replace("\n", "\r\n").encode())
    shown = source_text(dlcov.show("a.c", settings=timeline.settings))
    assert "edited after the run" in shown
    assert " 3     f_1(); edit();\n 4 !   f_2();" in shown
    assert "lands on 10" in shown
    (tmp_path / "a.c").unlink()
    assert "not available" in source_text(dlcov.show("a.c", settings=timeline.settings))


def test_a_source_cannot_drive_the_terminal(timeline, tmp_path):
    hostile.record_regression(timeline, tmp_path)
    view = dlcov.show(hostile.FILE, 2, timeline.settings)
    assert "\x1b" not in source_text(view)
    assert re.sub(r"\x1b\[[\d;]+m", "", source_text(view, color=True)).count(hostile.SHOWN) == 19
