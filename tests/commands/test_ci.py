"""What `ci` compares a change with."""

import sys

import pytest

import dlcov
from dlcov.errors import MeasureError, UsageError
from tests.ci.repository import BROKEN, BUILD, GOOD, HARMFUL, HARMLESS, Repository, git


@pytest.fixture
def repository(tmp_path, monkeypatch):
    repository = Repository(tmp_path)
    monkeypatch.setenv("BUILDS", str(repository.log))
    return repository


@pytest.fixture
def ci(repository, tmp_path, monkeypatch):
    def run(ref="main", build=BUILD, path="build", **options):
        monkeypatch.chdir(repository.check_out(ref))
        monkeypatch.setenv("WORKSPACE", str(repository.workspace))
        settings = dlcov.load_settings(db=str(tmp_path / "history.db"), jobs=1)
        return dlcov.ci(path, build, settings, **options)

    return run


def test_a_pull_request_does_not_answer_for_a_failing_default_branch(repository, ci):
    ci()
    repository.commit("harm", HARMFUL)
    assert ci().status == "failed"
    repository.branch("harmless", HARMLESS)
    assert ci("harmless").status == "passed"
    assert repository.built() == ["harm", "harmless"]
    # Building that commit as a base has not made it a baseline.
    repository.commit("later", {})
    assert ci().status == "failed"


def test_one_committed_line_accepts_a_loss_before_and_after_the_merge(repository, ci):
    ci()
    repository.branch("harmful", HARMFUL)
    (group,) = ci("harmful").groups
    repository.branch("excused", {**HARMFUL, "dlcov.toml": f'[ignore]\n{group.id} = "faster"\n'})
    assert ci("excused").status == "passed"
    git(repository.origin, "merge", "excused")
    assert ci().status == "passed"


def test_the_base_is_measured_under_the_changes_settings(repository, ci):
    repository.branch("adopt", {"dlcov.toml": 'series = "release"\n'})
    result = ci("adopt")
    assert result.status == "passed"
    assert (result.baseline.info.series, result.baseline.info.branch) == ("release", "main")


@pytest.mark.parametrize("checkout", ["$WORKSPACE", "{workspace}"])
def test_a_build_that_names_the_checkout_builds_the_bases(repository, ci, checkout):
    repository.branch("harmful", HARMFUL)
    build = f'cd "{checkout.format(workspace=repository.workspace)}"\n{BUILD}'
    assert ci("harmful", build).status == "failed"
    assert repository.built() == ["start", "harmful"]
    assert len(git(repository.workspace, "worktree", "list").splitlines()) == 1


def test_a_base_that_does_not_build(repository, ci):
    repository.commit("break", BROKEN)
    repository.branch("mend", GOOD)
    with pytest.raises(MeasureError, match="no baseline: the build failed"):
        ci("mend")
    assert ci("mend", require_baseline=False).status == "no-baseline"
    # The default branch must be able to start a history.
    repository.commit("mended", GOOD)
    result = ci()
    assert result.status == "no-baseline"
    assert any("the build failed" in warning for warning in result.warnings)


def test_an_older_run_serves_where_the_base_does_not_build(repository, ci):
    ci()
    repository.commit("break", BROKEN)
    repository.branch("mend", GOOD)
    assert ci("mend").status == "passed"


def test_a_shallow_clone_is_deepened_to_the_merge_base(repository, ci, monkeypatch):
    monkeypatch.setattr("dlcov.source.base._DEPTH", 1)
    repository.branch("old", HARMLESS)
    repository.commit("harm", HARMFUL)
    assert ci("old").baseline.info.subject == "start"


def test_both_sides_get_their_own_trace(repository, ci):
    repository.branch("harmless", HARMLESS)
    trace = f"{sys.executable} -m dlcov trace --format json -- build/program </dev/null"
    result = ci("harmless", f"{BUILD}{trace} >build/trace.json", trace="build/trace.json")
    stops = [run.snapshot.summary.stops.totals.stops for run in (result.baseline, result.run)]
    assert stops[0] == stops[1] > 0


def test_mistakes_are_named_before_anything_is_built(repository, ci, tmp_path):
    with pytest.raises(UsageError, match="outside the checkout"):
        ci(path=tmp_path / "elsewhere")
    with pytest.raises(MeasureError, match="cannot tell where this change starts"):
        ci(target="trunk")
    assert repository.built() == []
