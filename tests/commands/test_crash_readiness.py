"""Unwind tables, the build id and inlined calls, and what a first run says, on real builds."""

import pytest

import dlcov
from tests.project import Project, failures


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", "clang-22")


def test_each_loss_fails_though_the_functions_were_renamed(project):
    baseline = project.build().check()
    assert baseline.findings == []
    for file in project.sources():
        file.write_text(file.read_text().replace("table_", "counts_"))
    project.build("-O2", "-gno-inline-line-tables")
    project.link("-Wl,--build-id=none")
    project.run("objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", "build/prog")
    result = project.check()
    expected = {("no-unwind", "prog"), ("no-build-id", "prog"), ("no-inline-info", "table.c")}
    assert expected <= failures(result)
    assert len(result.groups) == 3

    first = project.check(series="new")
    assert (first.status, failures(first)) == ("no-baseline", set())
    assert {finding.rule for finding in first.findings} == {rule for rule, _ in expected}
    assert "To fix it, link with -Wl,--build-id" in dlcov.render(first, "text")


def test_a_build_that_stops_inlining_has_no_inlined_calls_to_lose(project):
    project.build().check()
    rules = {finding.rule for finding in project.build("-O2", "-fno-inline").check().findings}
    assert "no-inline-info" not in rules


def test_a_first_run_says_what_to_mend(project):
    project.build("-O2", f"-ffile-prefix-map={project.root}=/usr/src/app")
    project.compile("table.c", "-O2")
    project.link()
    printed = dlcov.render(project.check(), "text")
    assert "warn table.c: has " in printed
    assert "To fix it, compile it with -g." in printed
    assert "has main.c as /usr/src/app/main.c" in printed
    assert "[10%,20%)" not in printed
