import json
import subprocess

import pytest

import dlcov
from dlcov.errors import DlcovError
from tests.blame.support import LOOP, entry, run, write_database

pytestmark = pytest.mark.usefixtures("_builds")


@pytest.fixture(scope="module")
def _builds(tmp_path_factory):
    top = tmp_path_factory.mktemp("diff")
    (top / "a.c").write_text(LOOP)
    for name, level in (("old", "-O0"), ("new", "-O2"), ("bare", "-O0")):
        compile_a = entry("gcc", "../a.c", level)
        write_database(top / name, compile_a)
        subprocess.run(compile_a["arguments"], cwd=top / name, check=True)
    (top / "bare/compile_commands.json").unlink()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(top)
        patch.setenv("XDG_CACHE_HOME", str(top / "cache"))
        yield


def lines_lost(build):
    return {row.name: row.lines_lost for row in dlcov.trace_passes(build).figures()}


def test_each_pass_has_its_old_and_new_figure():
    rows = json.loads(run("diff", "old", "new", "--passes", "--format=json").stdout)["pass_changes"]
    old, new = lines_lost("old"), lines_lost("new")
    assert sum(new.values()) > sum(old.values())
    for row in rows:
        before, after = old.get(row["pass"], 0), new.get(row["pass"], 0)
        assert row["lines_lost"] == {"old": before, "new": after, "change": after - before}
    assert sum(row["lines_lost"]["new"] for row in rows) == sum(new.values())


def test_recorded_runs_give_the_same_table_as_their_builds():
    settings = dlcov.load_settings(passes=True)
    runs = [dlcov.check(build, settings).run.info.id for build in ("old", "new")]
    result = dlcov.diff(*runs, settings)
    assert result.pass_changes == dlcov.diff("old", "new", settings).pass_changes
    change = result.pass_changes.total["lines_lost"]
    assert f"| all | {change.old} | {change.new} | +" in dlcov.render(result, "markdown")


def test_one_side_is_enough():
    done = run("diff", "bare", "new", "--passes")
    (total,) = (line.split() for line in done.stdout.splitlines() if line.startswith("all "))
    assert total[:4] == ["all", "n/a", str(sum(lines_lost("new").values())), "n/a"]
    assert "bare has no compile commands" in done.stderr
    with pytest.raises(DlcovError, match="neither bare nor bare"):
        dlcov.diff("bare", "bare", dlcov.load_settings(passes=True))
