import os

import pytest

from dlcov.model.paths import SourcePaths, is_project, is_system, matches_any
from dlcov.text import text_of


@pytest.mark.parametrize(
    ("path", "key"),
    [
        ("/repo/build/../src/./a.c", "src/a.c"),
        ("/repository/a.c", "/repository/a.c"),
        ("./src/a.c", "src/a.c"),
        ("/builder/src/a.c", "src/a.c"),
        ("/builder2/a.c", "/builder2/a.c"),
        ("/usr/include/stdio.h", "/usr/include/stdio.h"),
    ],
)
def test_keys(path, key):
    assert SourcePaths("/repo", (("/builder/", "."),)).key(path) == key


def test_a_checkout_that_was_reached_through_a_link(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    assert SourcePaths(str(tmp_path / "real")).key(f"{tmp_path}/link/a.c") == "a.c"


def test_a_name_that_is_not_utf8_is_found_again():
    name = b"gr\xf6\xdfe.c"
    assert os.fsencode(SourcePaths("/repo").on_disk(text_of(name))) == b"/repo/" + name


def test_only_a_name_in_brackets_is_the_compilers_own():
    assert is_project("<odd>name.c")
    assert not is_project("<built-in>")


@pytest.mark.parametrize(
    "key", ["/usr/include/c++/12/vector", "/rustc/abc/library/a.rs", ".cargo/registry/src/x/a.rs"]
)
def test_system_sources(key):
    assert is_system(key)
    assert not is_project(key)


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("vendor", True),
        ("src/vendor/", True),
        ("*.c", True),
        ("src/*", True),
        ("vendor/a.c", False),
    ],
)
def test_patterns(pattern, matches):
    assert matches_any("src/vendor/a.c", (pattern,)) is matches
