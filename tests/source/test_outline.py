import pytest

from dlcov.source.text import hash_source


def words(source, path="a.cc"):
    return hash_source(source.encode(), path).outline.words


def functions(source, path="a.cc"):
    """Return the first and last line of each function."""
    outline = hash_source(source.encode(), path).outline
    assert outline.is_balanced
    found = (item for item in outline.items if item.body is not None)
    return [(outline.lines[item.start], outline.lines[item.end - 1]) for item in found]


@pytest.mark.parametrize(
    ("path", "tricky"),
    [
        ("a.cc", 'auto s = R"(logs/*.txt\n)";'),
        ("a.cc", 'auto s = u8R"x(a)" /* )x";'),
        ("a.cc", "int n = 1'000; char c = '\"'; /* ' */"),
        ("a.c", "#error don't\n"),
        ("a.c", 'char *s = "a\\\n/*";'),
        ("a.rs", 'let s = r#"a" /* "#;'),
        ("a.rs", 'let s = "one\n/* two";'),
        ("a.rs", "/* outer /* inner */ \" */ fn f<'a>(c: &'a u8) { ['é','\"']; }"),
    ],
)
def test_the_code_after_a_tricky_literal_is_code_and_a_comment_is_not(path, tricky):
    assert words(f"{tricky}\nf(1);", path) != words(f"{tricky}\nf(2);", path)
    assert words(f"{tricky}\nf(1); /* a */", path) == words(f"{tricky}\nf(1); // b", path)


@pytest.mark.parametrize(
    ("path", "text", "reformatted"),
    [
        (
            "a.c",
            "int f(int a, int b) { return a+b; }",
            "int\nf(int a,\n  int b)\n{\nreturn a + b;}",
        ),
        ("a.c", "#define A(x) x + 1\n", "#  define A(x) \\\n  x /* one\n */ + 1\n"),
        ("a.rs", "fn f() { g(a, b); }", "fn f() {\n    g(\n a,\n b,\n );\n}"),
    ],
)
def test_line_breaks_are_no_tokens(path, text, reformatted):
    assert words(text, path) == words(reformatted, path)


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        (
            "a.c",
            "struct s { int a; };\nstruct s *\nf(struct s *a) {\n{ }\n}\nint t[] = {1};",
            [(2, 5)],
        ),
        ("a.c", "int x;\nint f(a, b)\nint a;\nchar *b;\n{\n}\n", [(2, 6)]),
        (
            "a.c",
            "#if A\nint f(int a) {\n#else\nint f(long a) {\n#endif\n}\nint g() {}",
            [(2, 6), (7, 7)],
        ),
        (
            "a.cc",
            "namespace n {\ntemplate <class T> class A : B {\nT f() const {}\n};\n}",
            [(3, 3)],
        ),
        ("a.cc", "struct A {\nA() : b{1}, c{2}\n{\n}\nint f(V v = {}) {}\n};", [(2, 4), (5, 5)]),
        ("a.cc", 'extern "C" {\nTEST(a, b) {\nauto f = [] {\n};\n}\n}', [(2, 5)]),
        ("a.rs", "impl<F: Fn(u8)> A for F {\n#[inline]\nfn f(x: [u8; 4]) {\n}\n}", [(2, 4)]),
    ],
)
def test_functions_are_found_by_their_brackets(path, source, expected):
    assert functions(source, path) == expected


def test_a_bracket_that_a_macro_hides_is_noticed():
    assert not hash_source(b"void f() { if (a) { END_IF }\nvoid g() {}").outline.is_balanced


def test_raw_strings_that_never_end_are_one_literal():
    assert len(words('R"( ' * 50_000)) == 1
