import pytest

from dlcov.gate.baselines import choose_baseline
from dlcov.model.commits import by_preference
from dlcov.model.run import RunStatus
from tests.store.runs import make_run, query


def chosen(store, **fields):
    return choose_baseline(store, query(**fields))


def test_the_baseline_is_the_newest_run_at_the_nearest_ancestor(store):
    store.record(make_run(commit="parent"))
    newest = store.record(make_run(commit="parent"))
    store.record(make_run(commit="grandparent"))
    store.record(make_run(commit="sibling"))
    store.record(make_run(RunStatus.FAILED, commit="head"))
    store.record(make_run(commit="head", series="other"))
    store.record(make_run(commit="head", scope="build/a.o"))
    between = [f"unchecked{number}" for number in range(1200)]
    assert chosen(store, ancestors=["head", *between, "parent", "grandparent"]) == newest
    assert chosen(store, ancestors=["unrelated"]) is None


def test_a_failed_run_is_a_baseline_only_once_accepted(store):
    failed = store.record(make_run(RunStatus.FAILED))
    assert chosen(store) is None
    store.accept(failed)
    assert chosen(store) == failed


def test_a_modified_run_serves_only_modified_runs_at_its_commit(store):
    clean = store.record(make_run(commit="c1"))
    modified = store.record(make_run(commit="c1", dirty=True))
    assert chosen(store, ancestors=["c1"], dirty=True) == modified
    assert chosen(store, ancestors=["c1"]) == clean
    assert chosen(store, ancestors=["c2", "c1"], dirty=True) == clean


def test_hidden_ancestors_fall_back_to_this_branch_then_the_default(store):
    feature = store.record(make_run(commit="c1", branch="feature"))
    main = store.record(make_run(commit="c2", branch="main"))
    other = store.record(make_run(commit="c3", branch="other"))
    shallow = {"ancestors": ["c9"], "truncated": True}
    assert chosen(store, **shallow, branch="feature", default_branches=["main"]) == feature
    assert chosen(store, **shallow, branch="new", default_branches=["main"]) == main
    assert chosen(store, **shallow, default_branches=["trunk"]) == other


MAIN = {"default_branches": ["main"]}


def at(head, **parents):
    """The fields of a query at a commit of a graph, which lists children first."""
    graph = {commit: listed.split() for commit, listed in parents.items()}
    return {"ancestors": by_preference(graph, head), "parents": graph, **MAIN}


@pytest.mark.parametrize("parents", ["m2 topic", "topic m2"])
def test_a_merge_in_either_direction_is_compared_with_the_default_branch(store, parents):
    store.record(make_run(commit="m1", branch="main"))
    mainline = store.record(make_run(commit="m2", branch="main"))
    store.record(make_run(commit="topic", branch="topic"))
    assert chosen(store, **at("merge", merge=parents, topic="m1", m2="m1", m1="")) == mainline


def test_an_unchecked_branch_that_merged_the_default_branch_gets_its_newer_run(store):
    store.record(make_run(commit="m1", branch="main"))
    newer = store.record(make_run(commit="m2", branch="main"))
    assert chosen(store, **at("merge", merge="topic m2", topic="m1", m2="m1", m1="")) == newer


def test_a_merge_of_two_topics_follows_its_first_parent(store):
    first = store.record(make_run(commit="a", branch="a"))
    store.record(make_run(commit="b", branch="b"))
    assert chosen(store, **at("merge", merge="a b", b="root", a="root", root="")) == first


def dirty(*files):
    return {"dirty": True, "modified": list(files)}


def test_files_that_every_build_modifies_keep_no_run_from_being_a_baseline(store):
    store.record(make_run(commit="c0"))
    built = store.record(make_run(commit="c1", **dirty("conf.h")))
    store.record(make_run(commit="c1", **dirty("conf.h", "Makefile")))
    for ancestors in (["c1", "c0"], ["c2", "c1", "c0"]):
        assert chosen(store, ancestors=ancestors, **dirty("conf.h")) == built
    assert chosen(store, ancestors=["c2", "c1", "c0"], **dirty("conf.h", "Makefile")) == built


def test_an_experiment_displaces_no_clean_run(store):
    clean = store.record(make_run(commit="c0"))
    store.record(make_run(commit="c0", **dirty("Makefile")))
    store.record(make_run(commit="c1", **dirty("Makefile")))
    assert chosen(store, ancestors=["c2", "c1", "c0"]) == clean
    assert chosen(store, ancestors=["c2", "c1", "c0"], **dirty("a.c")) == clean
    assert chosen(store, ancestors=["c3", "c0"], **dirty("Makefile")) == clean


def test_a_dirty_run_from_before_the_files_were_recorded_is_better_than_none(store):
    old = store.record(make_run(commit="c1", dirty=True))
    assert chosen(store, ancestors=["c2", "c1"], **dirty("conf.h")) == old
    assert chosen(store, ancestors=["c2", "c1"]) is None


def test_a_shared_history_keeps_projects_apart(store):
    unnamed = store.record(make_run(commit="c1", branch="main"))
    store.record(make_run(commit="c1", branch="main", project="other"))
    shallow = {"truncated": True, **MAIN}
    assert chosen(store, ancestors=["c9"], project="ours", **shallow) is None
    assert chosen(store, ancestors=["c9", "c1"], project="ours", **shallow) == unnamed
    assert chosen(store, ancestors=["c9"], **shallow) == unnamed
    store.private = True
    assert chosen(store, ancestors=["c9"], project="ours", **shallow) == unnamed
