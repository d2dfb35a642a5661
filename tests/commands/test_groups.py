"""Findings with one cause are accepted by one line, which excuses nothing else."""

import json

import pytest

import dlcov
from tests.project import Project

CHECKS = "".join(f"    assert(n != {number});\n" for number in range(8))


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    (project.root / "include").mkdir()
    (project.root / "include/config.h").write_text("#define CHECKED\n")
    for name in "ab":
        extra = "".join(f"    TRACE({number});\n" for number in range(8))
        (project.root / f"{name}.c").write_text(
            "#include <config.h>\n#include <assert.h>\n#ifdef QUIET\n#define TRACE(n)\n#else\n"
            "#define TRACE(n) __builtin_printf(#n)\n#endif\n"
            f"void {name}(int n) {{\n{CHECKS}{extra}}}\n"
        )
    check(project)
    return project


def check(project, *flags, **settings):
    return project.build("-O0", "-Iinclude", *flags).check(**settings)


def test_one_line_accepts_a_group_and_no_other_loss(project):
    failed = check(project, "-DNDEBUG")
    report = json.loads(dlcov.render(failed, "json"))
    (group,) = report["groups"]
    assert sorted(group["findings"]) == sorted(finding["id"] for finding in report["findings"])
    assert {finding["file"] for finding in report["findings"]} == {"a.c", "b.c"}
    assert {finding["group"] for finding in report["findings"]} == {group["id"]}
    assert f'{group["id"]} = "REASON"' in dlcov.render(failed, "text")
    failed.link = "https://dlcov.example.org/runs/2/"
    for form in ("text", "markdown"):
        assert failed.link in dlcov.render(failed, form)
        assert "dlcov advise " in dlcov.render(failed, form)

    ignore = {group["id"]: "release builds have no assertions"}
    assert not check(project, "-DNDEBUG", "-DQUIET", ignore=ignore).passed
    project.edit("a.c", "#include <config.h>", "// moves every line\n#include <config.h>")
    assert check(project, "-DNDEBUG", ignore=ignore).passed
    assert not check(project, "-DNDEBUG", "-DQUIET", ignore=ignore).passed
    # The line is spent, so it does not excuse even the same loss a second time.
    assert check(project, ignore=ignore).passed
    assert not check(project, "-DNDEBUG", ignore=ignore).passed


def test_a_header_of_macros_is_named_as_the_cause(project):
    project.edit("include/config.h", "CHECKED", "NDEBUG")
    project.edit("table.c", "#include", "#include <stdio.h>\n#include")
    (group,) = check(project).groups
    assert group.cause == "Edited in the same unit, which may be the cause: include/config.h"
