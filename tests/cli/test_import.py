from tests.project import Project


def test_an_exported_run_is_imported_once_and_serves_as_a_baseline(tmp_path):
    project = Project(tmp_path / "project").build("-O0")
    project.cli("check", "build", "--db", "first.db")
    project.cli("export", "-o", "run.json", "--db", "first.db")

    done = project.cli("import", "run.json")
    assert (done.returncode, done.stdout) == (0, "Imported run 1 of the series default.\n")
    code, again = project.cli_json("import", "run.json")
    assert (code, [run["run"] for run in again["runs"]]) == (0, [1])
    code, checked = project.build("-O2").cli_json("check", "build")
    assert (code, checked["baseline"]) == (1, 1)


def test_a_file_that_is_no_export_is_named(tmp_path):
    done = Project(tmp_path / "project").cli("import", "main.c")
    assert (done.returncode, done.stdout) == (3, "")
    assert "main.c is not a whole run from `dlcov export`" in done.stderr
