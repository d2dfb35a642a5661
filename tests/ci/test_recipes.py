"""The action and the template, through the life of a repository."""

import pytest

from tests.ci.repository import BROKEN, HARMFUL, HARMLESS, Repository, git
from tests.ci.services import GitHub, GitLab, gitlab_jobs, gitlab_rule


@pytest.mark.parametrize("kind", [GitHub, GitLab])
def test_the_life_of_a_repository(kind, tmp_path):
    repository = Repository(tmp_path)
    service = kind(repository, tmp_path)

    def expect(job, code, says, builds):
        assert (job.code, len(repository.built())) == (code, builds), job.log
        assert says in job.log
        return job

    expect(service.push(), 0, "NO BASELINE", builds=1)

    repository.branch("harmless", HARMLESS)
    passed = expect(service.pull_request("harmless"), 0, "PASSED", builds=1)
    assert passed.findings == []

    repository.branch("harmful", HARMFUL)
    failed = expect(service.pull_request("harmful"), 1, "against baseline run 1", builds=1)
    assert failed.findings
    assert "harmful" in failed.report
    assert "dlcov accept" not in failed.log + failed.report
    if kind is GitHub:
        assert failed.outputs["status"] == "failed"
        assert "::error file=table.c" in failed.log
        assert "dlcov failed" in (tmp_path / "temp" / "summary").read_text()

    repository.branch("broken", BROKEN)
    broken = expect(service.pull_request("broken"), 3, "the build failed", builds=1)
    assert (broken.findings, broken.report) == (None, None)

    # The cache expires, or this is the pull request that brings dlcov in.
    service.caches.clear()
    expect(service.pull_request("harmful"), 1, "FAILED", builds=2)
    assert repository.built()[0] == "start"

    # A push of two commits, of which the first does the harm.
    before = repository.tip()
    git(repository.origin, "merge", "harmful")
    repository.commit("later", {})
    expect(service.push(before), 1, "FAILED", builds=2)
    expect(service.accept(), 0, "accepted", builds=1)
    repository.branch("next", HARMLESS)
    expect(service.pull_request("next"), 0, "PASSED", builds=1)


def test_the_template_causes_no_pipeline():
    """GitLab drops a pipeline that has only .pre and .post jobs."""
    jobs = gitlab_jobs()
    assert {name: job["stage"] for name, job in jobs.items()} == {
        "dlcov": ".post",
        "dlcov-accept": ".post",
    }


def test_the_template_runs_none_of_the_projects_default_scripts():
    for job in gitlab_jobs().values():
        assert job["before_script"] == job["after_script"] == []


def test_only_the_default_branch_offers_to_accept_and_never_waits_for_it():
    job = gitlab_jobs()["dlcov-accept"]
    rule = gitlab_rule(job, {"CI_DEFAULT_BRANCH": "main", "CI_COMMIT_BRANCH": "main"})
    assert (rule["when"], rule["allow_failure"]) == ("manual", True)
    assert gitlab_rule(job, {"CI_DEFAULT_BRANCH": "main", "CI_COMMIT_BRANCH": "other"}) is None
