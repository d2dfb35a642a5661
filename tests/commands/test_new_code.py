"""Code without debug info that is new to a program, or that left it for a stripped file."""

import pytest

from tests.project import Project, failures

DEFINITIONS = {
    "operator.cc": "struct V { int operator+(V) const; };\nint V::operator+(V) const { return 1; }",
    "knr.c": "int product(n, m)\n int n; int m;\n{ return n * m; }",
    "comments.c": 'char *s = "/*";\nint square(int n /* (a; b) */) // why\n{ return n * n; }',
    "pointer.c": "int (*handler(long n))(void) { return (int (*)(void))n; }",
    "pasted.c": "#define GETTER(n) int get_##n(int a) { return a * n; }\nGETTER(3)",
}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    project.build().check()
    return project


def test_a_new_source_without_rows_is_found_however_it_defines_its_functions(project):
    for name, text in {**DEFINITIONS, "data.c": "const int numbers[] = {1, 2};"}.items():
        (project.root / name).write_text(text + "\n")
        project.compile(name, "-O2")
    project.link()
    for built in project.out.glob("*.o"):
        built.unlink()
    assert failures(project.check()) == {("no-debug-info", name) for name in DEFINITIONS}


def test_a_library_from_outside_only_warns(project):
    (project.root.parent / "vendor.c").write_text("int vendor(int n) { return n * n; }\n")
    project.run("gcc", "-c", "../vendor.c", "-o", "../vendor.o")
    project.link("../vendor.o")
    (finding,) = project.check().findings
    assert (finding.fails, finding.rule, finding.file) == (False, "no-debug-info", "prog")
    assert finding.message.endswith("from outside the project's sources: vendor")


def test_code_that_moves_to_a_library_and_back_is_still_compared(project):
    def link(*flags):
        project.run("gcc", "-O2", "-g", "-fPIC", "-shared", *flags, "table.c", "-obuild/table.so")
        project.run("gcc", "build/main.o", "build/table.so", "-obuild/prog")

    (project.out / "table.o").unlink()
    link("-s")
    assert failures(project.check()) == {("no-debug-info", "table.so")}
    link()
    assert project.check().passed
    (project.out / "table.so").unlink()
    project.compile("table.c", "-O2", "-g1")
    project.link()
    assert ("variables", "table.c") in failures(project.check())
