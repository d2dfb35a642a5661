from dlcov.gate.baselines import choose_baseline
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
