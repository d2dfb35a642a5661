import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlcov.source.text import hash_source, match_lines

CLEAN = b'int a;\n\nchar *s = "x // y";\nint b;\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.rstrip(),
        b'\tint a; /* caf\xe9\n */\nchar *s = "x // y"; // note\nint  b;\n',
    ],
)
def test_how_a_file_is_saved_does_not_matter(saved):
    assert hash_source(saved) == hash_source(CLEAN)


@pytest.mark.parametrize(
    ("text", "other"),
    [
        (b'f("// a");', b'f("// b");'),
        (b"f('\"'); g(1); // \"", b"f('\"'); g(2); // \""),
        (b"fn f<'a>(x: &'a u8) { 1 }", b"fn f<'a>(x: &'a u8) { 2 }"),
    ],
)
def test_code_that_looks_like_a_comment_is_code(text, other):
    assert hash_source(text) != hash_source(other)


def test_lines_are_followed_through_edits():
    old = hash_source(b"a;\nb;\nc;\nd;\ne;\n")
    new = hash_source(b"// new\na;\nx;\ny;\nc;\ne;\n")
    assert match_lines(old, new) == {1: 2, 3: 5, 5: 6}


SOURCES = st.lists(st.sampled_from([b"a;", b"b;", b"}", b""]), max_size=12).map(b"\n".join)


@settings(derandomize=True, deadline=None)
@given(SOURCES, SOURCES)
def test_matched_lines_are_equal_and_keep_their_order(before, after):
    old, new = hash_source(before), hash_source(after)
    pairs = sorted(match_lines(old, new).items())
    assert all(old.hash_of(was) == new.hash_of(now) for was, now in pairs)
    assert [now for _, now in pairs] == sorted({now for _, now in pairs})


def test_lines_are_followed_through_a_long_source_with_edits_all_over():
    before = [f"f{number}();\n}}\n" for number in range(5000)]
    after = [text if number % 100 else "edited();\n}\n" for number, text in enumerate(before)]
    moved = match_lines(
        *(hash_source("".join(side).encode()) for side in (before, ["x;\n", *after]))
    )
    assert moved == {line: line + 1 for line in range(1, 10_001) if line % 200 != 1}
