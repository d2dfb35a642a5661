import shutil

import dlcov
from tests.project import Project


def test_past_builds_that_cargo_keeps_do_not_supply_the_totals(tmp_path):
    project = Project(tmp_path / "project")
    profile = tmp_path / "target/release"
    for directory in (".fingerprint", "deps"):
        (profile / directory).mkdir(parents=True)
    shutil.copy(project.build("-O0").out / "prog", profile / "deps/my_app-0123456789abcdef")
    shutil.copy(project.build("-O2").out / "prog", profile / "my-app")
    shutil.copy(profile / "my-app", profile / "deps/a_test-0123456789abcdef")
    snapshot = dlcov.measure_paths(profile, project.settings())
    assert [artifact.path for artifact in snapshot.artifacts] == [
        "deps/a_test-0123456789abcdef",
        "my-app",
    ]
    assert snapshot.totals == dlcov.measure_paths(project.out, project.settings()).totals
