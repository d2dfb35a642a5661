import pytest

from dlcov.commands.settings import load_settings
from dlcov.errors import UsageError

FILE = """\
series = "file"
jobs = 3
exclude = ["vendor"]
[thresholds]
lost-lines = 9
line-zero-bytes = 1
[ignore]
lost-lines-1234abcd = "a compiler bug"
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_flags_beat_variables_which_beat_the_file(here, monkeypatch):
    (here / "dlcov.toml").write_text(FILE)
    monkeypatch.setenv("DLCOV_SERIES", "variable")
    monkeypatch.setenv("DLCOV_JOBS", "4")
    monkeypatch.setenv("DLCOV_THRESHOLDS", "lost-lines=11")
    monkeypatch.setenv("DLCOV_STRICT", "true")
    settings = load_settings(series="flag", jobs=None)
    assert (settings.series, settings.jobs, settings.exclude) == ("flag", 4, ("vendor",))
    assert (settings.thresholds.lost_lines, settings.thresholds.line_zero_bytes) == (11, 1)
    assert settings.strict


def test_a_db_flag_beats_a_server_variable(monkeypatch):
    monkeypatch.setenv("DLCOV_SERVER", "http://localhost:8000")
    assert load_settings().server == "http://localhost:8000"
    assert load_settings(db="mine.db").server is None


def test_a_file_saved_on_windows(here):
    (here / "dlcov.toml").write_text(FILE)
    clean = load_settings()
    (here / "dlcov.toml").write_bytes(b"\xef\xbb\xbf" + FILE.replace("\n", "\r\n").encode())
    assert load_settings() == clean


def test_pyproject_at_the_top_level_serves_every_subdirectory(here, monkeypatch):
    (here / ".git").mkdir()
    (here / "src").mkdir()
    (here / "pyproject.toml").write_text('[tool.dlcov]\nbaseline = "ci/base.json"\n')
    monkeypatch.chdir(here / "src")
    settings = load_settings()
    assert settings.baseline == str(here / "ci/base.json")
    assert settings.db == str(here / ".dlcov/history.db")
    assert settings.paths.root == str(here)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"fail_under = {}", "did you mean 'fail-under'"),
        (b"[thresholds]\nlost-line = 3", "did you mean 'lost-lines'"),
        (b"[thresholds]\nlost-lines = 2.5", "lost-lines must be a whole number"),
        (b"[thresholds]\nmissing-code-percent = 101", "from 0 to 100"),
        (b'[rules]\n"Lost Lines" = "off"', "did you mean 'lost-lines'"),
        (b'[rules]\nlost-lines = "error"', "'error'"),
        (b'[ignore]\nlost-lines-1234abcd = " "', "needs a reason"),
        (b"jobs = 0", "jobs"),
        (b'path-map = ["/a"]', "OLD=NEW"),
        (b"series = release", "not valid TOML"),
        ('series = "a"'.encode("utf-16"), "not UTF-8"),
        (b"#" * 2**21, "at most 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_with_its_file(here, text, message):
    (here / "dlcov.toml").write_bytes(text)
    with pytest.raises(UsageError, match=rf"dlcov\.toml.*{message}"):
        load_settings()
