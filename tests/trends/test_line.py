import json

import pytest

import dlcov
from dlcov import RunFilter
from dlcov.errors import UsageError
from tests.gate.builds import Build, Fn, text
from tests.project import Project
from tests.trends.timeline import Timeline, build


@pytest.fixture
def timeline(tmp_path):
    return Timeline(tmp_path / "history.db", tmp_path)


def follow(timeline, line, file="a.c", **which):
    return dlcov.line_history(file, line, RunFilter(**which), timeline.settings)


def test_a_line_is_followed_through_edits_and_a_rename(database, tmp_path):
    timeline = Timeline(database, tmp_path)
    moved = "int a;\nint b;\n" + text("f", "g")
    timeline.add(build(), build(source=moved), build([4], source=moved))
    timeline.add(build([4], file="b.c", source="// A comment.\n" + moved))
    found = follow(timeline, 8, "b.c")
    assert [(state.file, state.line, state.present) for state in found.states] == [
        ("a.c", 5, True),
        ("a.c", 7, True),
        ("a.c", 7, False),
        ("b.c", 8, False),
    ]
    assert (found.status, found.last_present.run.id, found.lost_in.run.id) == ("lost", 2, 3)
    assert follow(timeline, 9, "b.c").status == "present"


def test_a_line_is_followed_when_its_function_moves(timeline):
    def program(sources, lines):
        made = Build(sources)
        functions = [Fn("f", lines), Fn("g"), Fn("h")]
        return made.link("prog", made.unit("a.c", *functions))

    kept = [at for at in range(20) if at != 4]
    timeline.add(program({"a.c": text("f", "g", "h")}, range(20)))
    timeline.add(program({"a.c": text("f", "g", "h")}, kept))
    timeline.add(program({"a.c": text("g", "h", "f")}, kept))
    timeline.add(program({"a.c": text("g", "h"), "b.c": text("f")}, kept))
    timeline.add(program({"a.c": text("g", "h"), "b.c": text("f")}, kept), scope="build/b.o")
    timeline.add(program({"a.c": text("g", "h"), "b.c": text("f")}, kept))
    timeline.add(program({"a.c": text("g", "h"), "b.c": text("f")}, kept), scope="build/a.o")
    found = follow(timeline, 5, "b.c")
    places = [(state.file, state.line) for state in found.states]
    assert places == [("a.c", 5), ("a.c", 5), ("a.c", 45), ("b.c", 5), ("b.c", 5)]
    assert found.lost_in.run.id == 2


def test_the_line_is_numbered_as_on_disk(timeline, tmp_path):
    timeline.add(build(), build([4]))
    (tmp_path / "a.c").write_bytes(
        ("\ufeffint a;\n" + text("f", "g")).encode().replace(b"\n", b"\r\n")
    )
    assert follow(timeline, 6).lost_in.line == 5
    with pytest.raises(UsageError, match="no code that run 2 saw"):
        follow(timeline, 1)
    with pytest.raises(UsageError, match="has no line 99"):
        follow(timeline, 99)


def test_the_newest_loss_is_named(timeline):
    timeline.add(build(), build([4]), build(), build([4], blame="LICMPass"), build([4]))
    found = follow(timeline, 5)
    assert (found.lost_in.run.id, found.pass_name, found.fate) == (4, "LICMPass", "deleted")


def test_a_line_that_was_written_without_code_was_never_lost(timeline):
    timeline.add(build(), build([1], source=text("f", "g", edited=["f"])))
    found = follow(timeline, 2)
    assert (found.status, [state.run.id for state in found.states]) == ("never-present", [2])


def test_a_loss_is_found_however_old(timeline):
    # Line n + 1 is lost in run n + 1, and the first line never was there.
    timeline.add(*(build(range(lost + 1)) for lost in range(19)))
    for limit in (1, 3, None):
        for line in range(2, 20):
            found = follow(timeline, line, limit=limit)
            assert (found.last_present.run.id, found.lost_in.run.id) == (line - 1, line)
        assert follow(timeline, 1, limit=limit).status == "never-present"
    assert len(follow(timeline, 2, limit=3).states) < 10


def test_another_branch_is_no_part_of_the_story(timeline, monkeypatch):
    monkeypatch.setenv("BRANCH_NAME", "topic")
    timeline.add(build())
    timeline.add(build([4]), branch="abandoned")
    timeline.add(build())
    timeline.add(build([4]), branch="topic")
    timeline.add(build([9]))
    timeline.add(build([4]), branch="topic")
    found = follow(timeline, 5)
    assert [state.run.id for state in found.states] == [1, 3, 4, 6]
    assert found.lost_in.run.id == 4


def test_an_unoptimized_program_does_not_hide_a_loss(timeline):
    for lines in (range(20), range(10)):
        made = Build({"a.c": text("f")})
        made.link("debug", made.unit("a.c", Fn("f"))).link("fast", made.unit("a.c", Fn("f", lines)))
        timeline.add(made)
    assert follow(timeline, 15).lost_in.run.id == 2
    assert follow(timeline, 5).status == "present"


class Repository:
    """Real commits, whose runs are written by hand."""

    def __init__(self, tmp_path):
        self.project = Project(tmp_path / "project")
        self.timeline = Timeline(tmp_path / "history.db", self.project.root)

    def step(self, subject, made=None, **fields):
        commit = self.project.commit(subject)
        branch = self.project.git("branch", "--show-current")
        if made is not None:
            self.timeline.add(made, commit=commit, branch=branch, subject=subject, **fields)

    def merge(self, branch, made=None):
        self.project.git("merge", "--no-ff", "--no-commit", branch)
        self.step("merge", made)

    def blame(self, line):
        found = follow(self.timeline, line)
        return found.last_present.run.subject, found.lost_in.run.subject


@pytest.mark.parametrize("order", [("main", "topic"), ("topic", "main")])
@pytest.mark.parametrize("merge_is_checked", [True, False])
def test_a_merge_is_blamed_only_for_its_own_loss(tmp_path, order, merge_is_checked):
    repository = Repository(tmp_path)
    repository.step("fork", build())
    repository.project.git("branch", "topic")
    for branch in order:
        repository.project.git("switch", branch)
        lost = {"main": [4], "topic": [5]}[branch]
        repository.step(f"{branch} 1", build())
        repository.step(f"{branch} 2", build(lost))
        repository.step(f"{branch} 3", build(lost))
    repository.project.git("switch", "main")
    repository.merge("topic", build([4, 5, 6]) if merge_is_checked else None)
    repository.step("later", build([4, 5, 6]))
    assert repository.blame(5) == ("main 1", "main 2")
    assert repository.blame(6) == ("topic 1", "topic 2")
    assert repository.blame(7) == ("main 3", "merge" if merge_is_checked else "later")
    assert follow(repository.timeline, 5).unchecked_commits == 0


def test_a_line_that_was_written_and_lost_on_a_merged_branch(tmp_path):
    repository = Repository(tmp_path)
    edited = text("f", "g", edited=["f"])
    repository.step("fork", build())
    repository.project.git("switch", "--create", "topic")
    repository.step("written", build(source=edited))
    repository.step("lost", build([1], source=edited))
    repository.project.git("switch", "main")
    repository.merge("topic", build([1], source=edited))
    assert repository.blame(2) == ("written", "lost")


def test_a_branch_that_only_inherited_an_old_loss_is_not_blamed(tmp_path):
    repository = Repository(tmp_path)
    repository.step("start", build())
    repository.step("old loss", build([4]))
    repository.project.git("switch", "--create", "topic")
    repository.step("topic", build([4]))
    repository.project.git("switch", "main")
    repository.step("mended", build())
    repository.merge("topic", build([4]))
    assert repository.blame(5) == ("mended", "merge")


def test_an_experiment_that_was_thrown_away_loses_nothing(tmp_path):
    repository = Repository(tmp_path)
    repository.step("start", build([4]))
    head = repository.project.git("rev-parse", "HEAD")
    repository.timeline.add(build(), commit=head, dirty=True)
    assert follow(repository.timeline, 5).status == "present"
    repository.timeline.add(build([4]), commit=head)
    assert follow(repository.timeline, 5).status == "never-present"
    assert follow(repository.timeline, 5, branches=("main",)).status == "never-present"


def test_without_ancestors_the_story_is_that_of_our_own_branch(timeline):
    timeline.add(build(), build([4]))
    timeline.add(build(), branch="someone-else")
    assert follow(timeline, 5).lost_in.run.id == 2


def test_a_replayed_git_history(tmp_path):
    project = Project(tmp_path / "project", "clang-22")

    def step(subject, level):
        (project.root / "flags").write_text(level)
        commit = project.commit(subject)
        project.build(level)
        arguments = [project.compiler, "-g", level, "-c", "table.c", "-o", "build/table.o"]
        entry = {"directory": str(project.root), "file": "table.c", "arguments": arguments}
        (project.out / "compile_commands.json").write_text(json.dumps([entry]))
        return commit, project.check(passes=True)

    def add_to_the_top(code):
        project.edit("table.c", "#include <string.h>\n", f"#include <string.h>\n{code}\n")

    step("start", "-O0")
    add_to_the_top("int one;")
    fork, at_fork = step("harmless", "-O0")
    project.commit("never checked")
    culprit, failed = step("planted", "-O2")
    assert not failed.passed
    project.accept()
    add_to_the_top("int two;\nint three;")
    step("later", "-O2")

    project.git("switch", "--create", "feature", fork)
    _, feature = step("feature", "-O0")
    assert feature.baseline.info.id == at_fork.run.info.id
    project.git("switch", "main")

    finding = next(
        finding
        for finding in failed.findings
        if finding.rule == "lost-lines" and finding.file == "table.c"
    )
    loss = next(loss for loss in finding.losses if loss.pass_name)
    place = f"table.c:{loss.line + 2}"
    code, line = project.cli_json("history", "--db", project.db, "--line", place)
    assert (code, line["status"], line["pass"]) == (0, "lost", loss.pass_name)
    assert (line["lost_in"]["commit"], line["lost_in"]["line"]) == (culprit, loss.line)
    assert (line["last_present"]["commit"], line["unchecked_commits"]) == (fork, 1)

    by_pass = project.cli("history", "--db", project.db, "--pass", loss.pass_name).stdout
    (worst,) = [row for row in by_pass.splitlines() if row.startswith("Worst step")]
    assert culprit[:8] in worst
    assert worst.endswith("planted")
