"""Ordinary edits pass, and real regressions fail, on builds by real compilers."""

import os
import shutil
import subprocess

import pytest

from dlcov.model.run import RunStatus
from tests.project import Project, failures


@pytest.fixture(params=["gcc", "clang-22"])
def project(request, tmp_path):
    return Project(tmp_path / "project", request.param)


def rebuild(project):
    project.build()


def another_directory(project):
    project.root = project.root.rename(project.root.with_name("elsewhere"))
    project.out = project.root / "build"
    project.build()


def comments_and_crlf(project):
    for file in project.sources():
        file.write_bytes((b"// note\n" * 50 + file.read_bytes()).replace(b"\n", b"\r\n"))
    project.build()


def renamed_file(project):
    (project.root / "table.c").rename(project.root / "counts.c")
    project.build()


def deleted_function(project):
    text = (project.root / "table.c").read_text()
    (project.root / "table.c").write_text(text[: text.index("static int comes_first")])
    project.edit("main.c", "table_top(&table, best, 10)", "0")
    project.build()


def last_call_removed(project):
    project.edit("table.c", "find_slot(table, word);", "table->slots;")
    project.build()


def constant_argument(project):
    project.edit("main.c", "classify(c);", "classify('a');")
    project.build()


def edited_function(project):
    project.edit("table.c", "int found = 0;", "int found = 0;\n    most = 1;")
    project.build()


def stripped_with_its_debug_file(project):
    project.run("objcopy", "--only-keep-debug", "build/prog", "build/prog.debug")
    project.run("objcopy", "--strip-all", "--add-gnu-debuglink=build/prog.debug", "build/prog")


def sources_gone(project):
    comments_and_crlf(project)
    for file in project.sources():
        file.unlink()


@pytest.mark.parametrize(
    "change",
    [
        rebuild,
        another_directory,
        comments_and_crlf,
        renamed_file,
        deleted_function,
        last_call_removed,
        constant_argument,
        edited_function,
        stripped_with_its_debug_file,
        sources_gone,
    ],
)
def test_an_ordinary_edit_passes_even_strictly(project, change):
    assert project.build().check().status is RunStatus.NO_BASELINE
    change(project)
    result = project.check(strict=True)
    assert (result.status, failures(result)) == (RunStatus.PASSED, set())


def test_an_edit_that_is_built_only_later_is_still_an_edit(project):
    project.build().check()
    project.edit(
        "table.c", "int found = 0;", "int found = 0;\n    most = 0;\n    if (!most) return 0;"
    )
    built = (project.out / "prog").stat().st_mtime
    os.utime(project.root / "table.c", (built + 0.001, built + 0.001))
    result = project.check(strict=True)
    assert (result.status, result.stale_sources) == (RunStatus.PASSED, ["table.c"])
    result = project.build().check(strict=True)
    assert (result.status, result.stale_sources) == (RunStatus.PASSED, [])


def one_file_without_g(project):
    project.compile("table.c", "-O0")
    project.link()
    return {("no-debug-info", "table.c")}


def stripped(project):
    project.run("strip", "build/prog")
    return {("no-debug-info", "prog")}


def stopped_halfway(project):
    (project.out / "prog").unlink()
    (project.out / "table.o").unlink()
    return {("missing-code", "table.c")}


def optimized_beside_an_old_copy(project):
    shutil.copy2(project.out / "prog", project.out / "prog.old")
    project.build("-O2")
    return {("lost-lines", "main.c"), ("lost-lines", "table.c")}


def optimized_and_commented(project):
    comments_and_crlf(project)
    return {("lost-lines", "main.c"), ("lost-lines", "table.c")}


def line_tables_only(project):
    project.build("-O0", debug="-g1")
    return {("variables", "main.c"), ("variables", "table.c")}


@pytest.mark.parametrize(
    "change",
    [
        one_file_without_g,
        stripped,
        stopped_halfway,
        optimized_beside_an_old_copy,
        optimized_and_commented,
        line_tables_only,
    ],
)
def test_a_regression_fails_until_it_is_accepted(project, change):
    project.build("-O0").check()
    culprits = change(project)
    rules = {rule for rule, _ in culprits}
    for _ in range(2):
        result = project.check()
        assert (result.status, result.baseline.info.id) == (RunStatus.FAILED, 1)
        assert {found for found in failures(result) if found[0] in rules} == culprits
    project.accept()
    assert project.check().status is RunStatus.PASSED


def test_sources_are_found_after_a_prefix_map_in_a_build_directory(project):
    flags = ["-g", "-O2", f"-ffile-prefix-map={project.root}=."]
    command = [project.compiler, *flags, "-c", project.root / "table.c"]
    subprocess.run(command, cwd=project.out, check=True)
    result = project.check()
    assert "table.c" in {file.path for file in result.snapshot.files if file.totals.lines}
    assert result.missing_sources == []


def test_switching_lto_is_not_an_unfinished_build(tmp_path):
    project = Project(tmp_path / "project")
    project.build("-O2", "-flto").check()
    assert "missing-code" not in {finding.rule for finding in project.build("-O2").check().findings}


def test_an_artifact_is_excluded_by_the_path_that_one_types(project):
    project.build().check()
    result = project.check(exclude=["build/prog", "build/main.o"])
    assert [artifact.path for artifact in result.snapshot.artifacts] == ["table.o"]
    assert result.findings == []


def test_a_reference_may_have_its_own_copy_of_a_source(project):
    other = Project(project.root / "copy", project.compiler).build("-O0")
    snapshot = project.build("-O0").check(reference=str(other.out)).snapshot
    coverage = snapshot.summary.line_coverage
    assert coverage.kept_lines == coverage.reference_lines == snapshot.totals.lines


def test_line_coverage_against_a_reference(project):
    reference = shutil.copytree(project.build("-O0").out, project.root / "O0")
    whole = project.check(reference=str(reference), series="O0").snapshot
    assert whole.summary.line_coverage.kept_lines == whole.totals.lines
    result = project.build("-O2").check(reference=str(reference), fail_under={"line-coverage": 99})
    coverage = result.snapshot.summary.line_coverage
    assert 0 < coverage.kept_lines < coverage.reference_lines == whole.totals.lines
    assert failures(result) == {("fail-under", None)}
