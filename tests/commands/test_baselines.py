"""Which run a check is compared with, in real git repositories."""

import shutil

import pytest

import dlcov
from dlcov.errors import MeasureError, StoreError, UsageError
from dlcov.model.run import RunStatus
from tests.project import Project, failures


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project")
    made.commit("first")
    made.build("-O0").check()
    return made


def test_a_run_records_its_commit_branch_and_flags(project):
    info = dlcov.load_run(1, project.settings()).info
    assert (info.commit, info.branch) == (project.git("rev-parse", "HEAD"), "main")
    assert any("-O0" in compiler for compiler in info.compilers)


def test_a_branch_is_compared_with_its_merge_base(project):
    project.git("branch", "feature")
    project.commit("on main")
    assert project.check().baseline.info.id == 1
    project.git("checkout", "feature")
    project.commit("on feature")
    assert project.check().baseline.info.id == 1


def test_a_shallow_detached_clone_finds_its_parent_and_else_the_default_branch(
    project, monkeypatch
):
    project.git("checkout", "-b", "unrelated")
    project.commit("unrelated")
    project.check()
    project.git("checkout", "main")
    origin = project.root
    for name, commits in (("child", 1), ("descendant", 2)):
        project.root = origin
        for _ in range(commits):
            project.commit(name)
        project.git("clone", "--depth=1", f"file://{origin}", f"../{name}")
        project.root = origin.with_name(name)
        project.out = project.root / "build"
        project.out.mkdir()
        project.git("checkout", "--detach")
        monkeypatch.setenv("GITHUB_HEAD_REF", name)
        result = project.build("-O2").check()
        assert (result.status, result.baseline.info.id) == (RunStatus.FAILED, 1)
        assert result.run.info.branch == name


def test_an_acceptance_survives_a_squash_and_is_then_spent(project):
    project.git("checkout", "-b", "feature")
    project.commit("optimize")
    assert not project.build("-O2").check().passed
    project.accept()

    project.git("checkout", "main")
    project.edit("main.c", "#include <stdio.h>", "/* Moved down. */\n#include <stdio.h>")
    project.commit("squashed")
    result = project.build("-O2").check()
    assert (result.status, result.baseline.info.id) == (RunStatus.PASSED, 1)
    assert {finding.waived for finding in result.findings} == {"accepted in run 2"}

    project.commit("back to -O0")
    project.build("-O0").check(rules={"lost-lines": "warn", "variables": "warn"})
    project.commit("the same regression, anew")
    assert not project.build("-O2").check().passed


def test_an_uncommitted_change_that_was_accepted_passes_once_committed(project):
    project.edit("main.c", "/* Print", "/* Show")
    assert project.build("-O2").check().run.info.dirty
    project.accept()
    project.commit()
    assert project.check().status is RunStatus.PASSED


def test_a_checkout_that_git_refuses_is_not_silently_outside_git(project):
    (project.root / ".git/HEAD").write_text("damaged")
    assert any("git cannot read" in warning for warning in project.check().warnings)


def test_checking_one_object_does_not_replace_the_builds_baseline(project):
    project.build("-O2")
    assert project.check(project.out / "main.o").status is RunStatus.NO_BASELINE
    assert project.check().status is RunStatus.FAILED


def test_no_baseline_is_loud_in_ci_and_can_be_required(project, monkeypatch):
    monkeypatch.setenv("CI", "true")
    with pytest.raises(MeasureError, match="baseline is required"):
        project.check(series="new", require_baseline=True)
    result = project.check(series="new")
    assert result.status is RunStatus.NO_BASELINE
    assert any("NO BASELINE" in warning for warning in result.warnings)


def test_an_export_is_the_baseline_of_a_machine_without_history(project, tmp_path):
    file = tmp_path / "baseline.json"
    project.build("-O2").check()
    assert dlcov.export(file, settings=project.settings()).id == 1
    dlcov.export(tmp_path / "failed.json", 2, project.settings())

    project.db = str(tmp_path / "empty.db")
    result = project.check(baseline=str(file))
    assert ("lost-lines", "table.c") in failures(result)
    project.accept()
    assert project.check(baseline=str(file)).passed
    with pytest.raises(StoreError, match="never a baseline"):
        project.check(baseline=str(tmp_path / "failed.json"))


def test_diff_compares_builds_or_runs_and_records_nothing(project):
    old = shutil.copytree(project.out, project.root / "old")
    checked = project.build("-O2").check()
    for sides in ((old, project.out), (1, project.out), (1, 2)):
        assert failures(dlcov.diff(*sides, project.settings())) == failures(checked)
    assert dlcov.load_run(settings=project.settings()).info.id == 2


def test_diff_knows_that_an_old_build_predates_an_edit(project):
    old = shutil.copytree(project.out, project.root / "old")
    text = (project.root / "table.c").read_text()
    start, end = text.index("    if (word[0]"), text.index("    struct entry *slot = find_slot")
    (project.root / "table.c").write_text(text[:start] + text[end:])
    result = dlcov.diff(old, project.build("-O0").out, project.settings(strict=True))
    assert failures(result) == set()


def test_a_merge_is_compared_with_the_branch_that_it_goes_into(project):
    project.git("checkout", "--orphan", "unchecked")
    project.commit("from before the first run")
    assert project.build("-O2").check().status is RunStatus.NO_BASELINE
    project.git("checkout", "main")
    project.git("merge", "--allow-unrelated-histories", "unchecked", "-m", "merge")
    result = project.check()
    assert (result.status, result.baseline.info.id) == (RunStatus.FAILED, 1)


def test_a_build_that_renames_a_tracked_file_gets_a_baseline(tmp_path):
    project = Project(tmp_path / "project")
    (project.root / "conf.in").write_text("shipped\n")
    for level, status in (("-O0", "no-baseline"), ("-O0", "passed"), ("-O2", "failed")):
        project.commit()
        (project.root / "conf.in").rename(project.out / "conf.in.included")
        result = project.build(level).check()
        assert (result.status, result.run.info.modified) == (status, ["conf.in"])
        project.git("restore", ".")


def test_an_export_must_cover_what_is_checked(project, tmp_path):
    file = str(tmp_path / "baseline.json")
    project.check(project.out / "main.o")
    dlcov.export(file, settings=project.settings())
    with pytest.raises(StoreError, match=r"a run of build/main\.o, not of build"):
        project.check(baseline=file)
    dlcov.export(file, 1, project.settings())
    with pytest.raises(StoreError, match=r"a run of build, not of build/main\.o"):
        project.check(project.out / "main.o", baseline=file)
    elsewhere = shutil.copytree(project.build("-O2").out, project.root / "other")
    assert project.check(elsewhere, baseline=file).status is RunStatus.FAILED


def test_pruning_keeps_the_run_at_an_open_branchs_merge_base(project):
    project.git("checkout", "-b", "feature")
    project.commit("never checked")
    project.git("checkout", "main")
    for subject in ("second", "third"):
        project.commit(subject)
        project.check()
    assert [info.id for info in dlcov.prune(project.settings(), keep=1)] == [2]
    project.git("branch", "-D", "feature")
    assert [info.id for info in dlcov.prune(project.settings(), keep=1)] == [1]


def test_a_local_history_keeps_its_baselines_when_the_remote_changes(project):
    for command in ("add", "set-url"):
        project.git("remote", command, "origin", f"https://example.invalid/{command}.git")
        project.commit()
        result = project.check()
        assert (result.status, result.run.info.project) == ("passed", f"example.invalid/{command}")


def test_undoing_an_acceptance_also_withdraws_the_runs_that_passed_by_it(project):
    project.commit("optimize")
    project.build("-O2").check()
    project.git("config", "user.name", "A Maintainer")
    approval = dlcov.accept(settings=project.settings(), reason="needs the speed").info.approval
    assert (approval.by, approval.reason) == ("A Maintainer", "needs the speed")
    project.commit("later")
    assert project.check().passed

    undone = dlcov.accept(settings=project.settings(), undo=True, by="someone else").info
    assert (undone.id, undone.status, undone.approval.undone_by) == (2, "failed", "someone else")
    result = project.check()
    assert (result.status, result.baseline.info.id) == (RunStatus.FAILED, 1)
    assert dlcov.export(project.root / "run.json", settings=project.settings()).id == 1
    with pytest.raises(UsageError, match="nothing to undo"):
        dlcov.accept(2, project.settings(), undo=True)

    dlcov.accept(2, project.settings())
    assert project.check().baseline.info.id == 3
