import csv
import io
from pathlib import Path

import pytest

import dlcov
from dlcov import RunFilter
from dlcov.errors import UsageError
from dlcov.model.counts import Totals
from dlcov.model.history import Subject
from dlcov.report.history_data import history_csv, history_json
from dlcov.report.history_text import history_text, sparkline
from dlcov.store.history import Store
from dlcov.trends.figures import lead_up, read_history
from dlcov.trends.moments import parse_moment
from tests.gate.builds import Build, Fn, text
from tests.project import Project
from tests.trends.timeline import Timeline, at_commit, build


@pytest.fixture
def timeline(database, tmp_path):
    return Timeline(database, tmp_path)


def ask(timeline, which=None, **subject):
    return history_json(dlcov.history(which, timeline.settings, **subject))


def numbers(answer):
    return [run["run"] for run in answer["runs"]]


def test_an_empty_history(timeline):
    assert ask(timeline)["runs"] == []
    assert "No run" in history_text(dlcov.history(None, timeline.settings))


def test_drift_reaches_back_past_the_runs_that_are_listed(timeline):
    timeline.add(build([1]), *(build(range(1, 1 + lost)) for lost in range(7)))
    answer = ask(timeline, RunFilter(limit=3))
    assert numbers(answer) == [6, 7, 8]
    assert answer["more"]
    assert [(run["status"], run["change"]) for run in answer["runs"]] == [("passed", -1)] * 3
    drift = answer["trends"][0]["drift"]["lines"]
    assert (drift["now"], drift["best"], drift["distance"], drift["best_run"]) == (34, 40, -6, 2)
    assert answer["trends"][0]["worse_since"]["run"] == 3
    assert ask(timeline)["trends"][0]["worse_since"]["run"] == 3
    assert ask(timeline)["trends"][0]["drift"]["lines"] == drift
    assert ask(timeline, RunFilter(limit=3), file="a.c")["trends"][0]["drift"]["lines"] == drift


@pytest.mark.parametrize("subject", [{}, {"file": "a.c"}])
def test_the_best_share_of_large_counts(timeline, subject):
    for located, code in ((0, 0), (2**40 - 2**20, 2**40), (1, 2), (2, 3), (1, 4)):
        made = build()
        totals = Totals(code_bytes=code, located_bytes=located, lines=40)
        made.snapshot.summary.totals = made.snapshot.files[0].totals = totals
        timeline.add(made)
    drift = ask(timeline, RunFilter(limit=2), **subject)["trends"][0]["drift"]
    assert (drift["located"]["now"], drift["located"]["best_run"]) == (25, 2)
    assert drift["lines"]["best_run"] == 5


def test_filters(timeline):
    timeline.add(build(), build())
    timeline.add(build(), branch="topic")
    timeline.add(build(), series="arm")
    assert numbers(ask(timeline)) == [1, 2, 3, 4]
    assert numbers(ask(timeline, RunFilter(series="arm"))) == [4]
    assert numbers(ask(timeline, RunFilter(branches=("topic",)))) == [3]
    since, until = parse_moment("2020-01-02"), parse_moment("2020-01-03", end_of_day=True)
    assert numbers(ask(timeline, RunFilter(since=since, until=until))) == [2, 3]
    assert numbers(ask(timeline, RunFilter(since=parse_moment("2020-01-04T12:30+01:00")))) == [4]


def test_runs_of_other_paths_or_branches_are_no_step(timeline):
    timeline.add(build())
    timeline.add(build(range(1, 15)), scope="build/a.o")
    timeline.add(build([1, 2]), branch="topic")
    timeline.add(build())
    answer = ask(timeline)
    assert [run["change"] for run in answer["runs"]] == [None, None, -2, 0]
    assert [trend["paths"] for trend in answer["trends"]] == ["build", "build/a.o"]


def test_a_pass_that_lost_nothing_is_not_an_untraced_run(timeline):
    worse = [build(range(1, 8), blame="GVNPass") for _ in range(2)]
    timeline.add(build(), build(blame="GVNPass"), *worse)
    answer = ask(timeline, pass_name="gvn")
    assert answer["pass"] == "GVNPass"
    assert [(run["run"], run["lines_lost"]) for run in answer["runs"]] == [(2, 0), (3, 7), (4, 7)]
    assert answer["trends"][0]["worst_step"]["run"] == 3
    assert {(finding["first_run"], finding["run_count"]) for finding in answer["findings"]} == {
        (3, 2)
    }
    assert ask(timeline, RunFilter(limit=1), pass_name="gvn")["trends"][0]["worst_step"] is None
    with pytest.raises(UsageError, match="did you mean GVNPass"):
        ask(timeline, pass_name="GNVPass")


def test_a_function_has_its_own_lines_and_findings(timeline):
    timeline.add(build(), build(range(1, 7)))
    f, g = ask(timeline, function="f"), ask(timeline, function="g")
    assert [run["totals"]["lines"] for run in f["runs"]] == [20, 14]
    assert [run["totals"]["lines"] for run in g["runs"]] == [20, 20]
    assert (len(f["findings"]), len(g["findings"])) == (1, 0)


def test_a_function_keeps_its_lines_when_it_is_inlined(timeline):
    inlined = Build({"a.c": text("f", "g")}).program(Fn("g", inlines={"f": range(18)}))
    timeline.add(build(), inlined)
    totals = [run["totals"] for run in ask(timeline, function="f")["runs"]]
    assert [(counts["lines"], counts["code_bytes"]) for counts in totals] == [(20, 1000), (18, 0)]


def test_a_name_that_is_ambiguous_or_unknown(timeline):
    made = Build({"x/a.c": text("f"), "y/a.c": text("g")})
    units = [made.unit("x/a.c", Fn("f")), made.unit("y/a.c", Fn("g", range(5)))]
    units[1].origins = [type(units[1].origins[0])("f", 0, 1)]
    timeline.add(made.link("prog", *units))
    with pytest.raises(UsageError, match=r"could be x/a\.c, y/a\.c"):
        ask(timeline, file="a.c")
    with pytest.raises(UsageError, match=r"could be f in x/a\.c, f in y/a\.c"):
        ask(timeline, function="f")
    assert ask(timeline, function="f", file="y/a.c")["runs"][0]["totals"]["lines"] == 5
    for subject in ({"file": "%.c"}, {"function": "h"}, {"pass_name": "GVNPass"}):
        with pytest.raises(UsageError):
            ask(timeline, **subject)


def test_a_cxx_function_goes_by_the_name_in_its_source(tmp_path):
    project = Project(tmp_path / "project", "g++")
    (project.root / "a.cc").write_text(
        """#include <string>
        std::string label() { return "x"; }
        template <class T> T twice(T x) { return x + x; }
        template <class T> struct Box { int size() const { return sizeof(T); } };
        struct Less { bool operator()(int a, void (*)(int)) const { return a < 0; } };
        template <class T> int operator<<(Less, Box<T>) { return 1; }
        int outer(int n) {
            auto inner = [n] { return twice(n) + label().size(); };
            return inner() + Box<Box<int>>().size() + Less()(n, nullptr) + (Less() << Box<int>());
        }
        """
    )
    project.compile("a.cc", "-g")
    project.check()
    for typed, start in {
        "label": "label[abi:cxx11](",
        "twice": "twice<int>(",
        "size": "Box<Box<int> >::size(",
        "Box::size": "Box<Box<int> >::size(",
        "Less::operator()": "Less::operator()(",
        "operator<<": "operator<<",
        "outer": "outer(int)",
    }.items():
        found = dlcov.history(None, project.settings(), function=typed)
        assert found.subject.function.startswith(start)
        assert found.points


def test_csv_and_text_keep_names_as_text(timeline):
    timeline.add(build(), series="=cmd|' /C calc'!A0", branch="@x", subject='a,"b"\x1b[2J\nc')
    found = dlcov.history(None, timeline.settings)
    (row,) = csv.DictReader(io.StringIO(history_csv(found)))
    assert (row["series"], row["branch"], row["lines"]) == ("'=cmd|' /C calc'!A0", "'@x", "40")
    assert row["subject"] == r'a,"b"\x1b[2J\nc'
    assert "\x1b" not in history_text(found)


def test_the_documented_query(timeline):
    timeline.add(build(), build([1, 2]))
    manual = (Path(__file__).parents[2] / "docs/history.md").read_text()
    query = manual.partition("```sql")[2].partition("```")[0]
    with Store(timeline.settings.db) as store, store.database.reading() as connection:
        assert connection.exec_driver_sql(query).all() == [(2, f"{2:040x}", "a.c", -2)]


def test_sparklines():
    assert sparkline([0, 7, 3]) == "▁█▄"
    assert sparkline([5, 5]) == "▅▅"
    assert sparkline([10_000, 10_001]) == "▄▅"
    assert sparkline([*[9] * 99, 0], width=4) == "███▁"


@pytest.mark.parametrize("written", ["", "yesterday", "2020-13-01", "9999y", "0001-01-01T00:00+09"])
def test_a_bad_date(written):
    with pytest.raises(UsageError, match="is not a date"):
        parse_moment(written)


@pytest.mark.parametrize("limit", [1, 3, None])
@pytest.mark.parametrize("subject", [{}, {"file": "a.c"}])
def test_another_branch_is_no_part_of_the_drift(timeline, limit, subject):
    timeline.add(build([1]), build([1, 2]))
    timeline.add(build(), branch="abandoned")
    timeline.add(build([1, 2]))
    for branch, lost, distance in (("main", [1, 2], -1), ("topic", [1, 2, 3], -2)):
        timeline.add(build(lost), branch=branch)
        (trend,) = ask(timeline, RunFilter(limit=limit), **subject)["trends"]
        drift = trend["drift"]["lines"]
        assert (drift["distance"], drift["best_run"]) == (distance, 1)
        assert trend["worse_since"]["run"] == 2
    printed = history_text(dlcov.history(None, timeline.settings))
    assert "follow topic, main, and leave out 1 run elsewhere" in printed


def shared_history(timeline, **which):
    """As a server reads it."""
    with Store(timeline.settings.db) as store:
        (trend,) = read_history(store, RunFilter(**which), Subject()).trends
    return trend


@pytest.mark.parametrize("gap", [1, 7])
def test_a_fall_is_placed_by_ancestry_whatever_the_order_of_the_checks(timeline, gap):
    for number, lost in ((1, []), (4, [1, 2]), (3, [1, 2]), (2, [])):
        timeline.add(build(lost), **at_commit(number * gap))
    trend = shared_history(timeline)
    assert [(point.run.id, point.change) for point in trend.charted] == [
        (1, None),
        (4, 0),
        (3, -2),
        (2, 0),
    ]
    fall = trend.falls[0]
    assert (fall.run.id, fall.change, fall.recovered, trend.worse_since.id) == (3, -2, False, 3)
    # A run's own trend ends in it, and so does the history of a user who went back.
    with Store(timeline.settings.db) as store:
        (own,) = lead_up(store, timeline.runs[3].info).trends
    assert ([point.run.id for point in own.charted], own.falls) == ([1, 4], [])


@pytest.mark.parametrize("limit", [1, 2, None])
def test_what_the_default_branch_gained_later_is_no_fall_of_a_branch(timeline, limit):
    timeline.add(build([1, 2, 3]))
    timeline.add(build([1, 2, 3]), branch="topic")
    timeline.add(build())
    timeline.add(build([1, 2, 3]), branch="topic")
    trend = shared_history(timeline, limit=limit)
    assert (trend.drifts[0].distance, trend.falls, trend.worse_since) == (0, [], None)


@pytest.mark.parametrize("subject", [{}, {"file": "a.c"}])
def test_a_fall_is_found_before_the_runs_that_are_listed(timeline, subject):
    for lost, located in ((0, 8), (1, 8), (4, 8), (4, 5), (4, 5), (5, 4)):
        made = build(range(1, 1 + lost))
        totals = Totals(code_bytes=8, located_bytes=located, lines=40 - lost)
        made.snapshot.summary.totals = made.snapshot.files[0].totals = totals
        timeline.add(made)
    for limit in (2, None):
        (trend,) = dlcov.history(RunFilter(limit=limit), timeline.settings, **subject).trends
        falls = [(fall.metric.key, fall.run.id, fall.change) for fall in trend.falls]
        assert falls == [("lines", 3, -3), ("located", 4, -37.5)]
