"""Lost variables, and `bisect --variable`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import dlcov
from tests.blame.support import entry, line_of, run, write_database
from tests.tools import need

SOURCE = """\
void put(int);
int get(void);
static inline void twice(int x) {
  put(x + x);
  put(1);
}
int f(int x, int n) {
  int later;
  int early = get();
  put(early);
  put(2);
  later = get();
  put(later);
  twice(get());
  put(3);
  return x + n;
}
int paid(int count, int tip) {
  int less = count - 2;
  int each = get();
  return each + tip + less;
}
int unused(void) {
  int result = get() + 3;
  put(4);
  return 0;
}
"""
DLCC = str(Path(sys.executable).with_name("dlcc"))
PROMOTERS = {"clang-19": "SROAPass", "clang-22": "SROAPass", "gcc": "ssa", DLCC: "mem2reg"}
ALLOCATORS = {"clang-19": "greedy", "clang-22": "greedy", "gcc": "rtl-ira", DLCC: "regalloc"}
each_compiler = pytest.mark.parametrize("name", PROMOTERS, ids=lambda name: Path(name).name)


@pytest.fixture(autouse=True)
def _source(here):
    (here / "a.c").write_text(SOURCE)


def command(name):
    return [need(name), "-O2", "-g", "-c", "a.c"]


def ask(name, text, variable):
    return dlcov.bisect_variable(f"a.c:{line_of(SOURCE, text)}", variable, command=command(name))


@each_compiler
def test_a_variable_that_is_not_assigned_yet(name):
    answer = ask(name, "put(2)", "later")
    assert (answer.status, answer.step.name, answer.cause) == (
        "lost",
        PROMOTERS[name],
        "unassigned",
    )
    assert line_of(SOURCE, "put(later)") in answer.nearest


@each_compiler
def test_a_value_whose_register_was_reused(name):
    answer = ask(name, "put(3)", "early")
    assert (answer.step.name, answer.cause) == (ALLOCATORS[name], "overwritten")
    assert line_of(SOURCE, "put(early)") in answer.nearest


@each_compiler
def test_an_inlined_parameter_is_not_its_namesake_in_the_caller(name):
    assert ask(name, "put(3)", "x").status == "available"
    inner = ask(name, "put(1)", "x")
    assert (inner.status, inner.function, inner.step.name) == ("lost", "twice", ALLOCATORS[name])


@each_compiler
def test_a_callers_variable_is_not_in_scope_in_an_inlined_call(name):
    answer = ask(name, "put(1)", "n")
    assert (answer.status, answer.in_scope) == ("not-in-scope", ["x"])
    assert min(ask(name, "put(2)", "later").nearest) > line_of(SOURCE, "int f(")


def test_a_breakpoint_in_a_prologue_lands_where_bisect_says():
    place, compile_it = f"a.c:{line_of(SOURCE, 'int f(')}", [*command("gcc"), "-O0"]
    answer = dlcov.bisect_variable(place, "n", command=compile_it)
    assert answer.lands_on == dlcov.bisect(place, command=compile_it).lands_on > answer.line
    assert answer.status == "available"


def test_a_field_is_not_its_namesake_variable(here):
    source = """struct s { int i; }; void put(int); int get(void);
    void f(struct s *p) {
      int i;
      put(p->i);
      i = get();
      put(i);
    }"""
    (here / "a.c").write_text(source)
    answer = dlcov.bisect_variable("a.c:4", "i", command=command("gcc"))
    assert (answer.step.name, answer.cause) == ("ssa", "unassigned")


def test_a_capture_goes_with_its_closure(here):
    source = """void put(int);
    void f(int n) {
      auto add = [&](int x) {
        put(x + n);
        put(2);
      };
      add(1);
    }"""
    (here / "a.cc").write_text(source)
    answer = dlcov.bisect_variable("a.cc:5", "n", command=[need("g++"), "-O2", "-g", "-c", "a.cc"])
    assert answer.status == "lost" and "__closure" in answer.before[0]
    with_clang = [need("clang++-22"), "-O2", "-g", "-c", "a.cc"]
    assert dlcov.bisect_variable("a.cc:5", "n", command=with_clang).in_scope == ["this", "x"]


@pytest.mark.parametrize(
    ("name", "text", "variable", "culprit", "nothing"),
    [
        ("clang-22", "int each", "less", "ReassociatePass", "poison"),
        ("gcc", "put(4)", "result", "cddce1", "NULL"),
    ],
)
def test_passes_and_bisect_name_the_pass_that_killed_a_record(
    name, text, variable, culprit, nothing
):
    answer = ask(name, text, variable)
    assert (answer.status, answer.step.name, answer.cause) == ("lost", culprit, "killed")
    assert nothing not in answer.before[0] and nothing in answer.after[0]
    result = json.loads(run("passes", "--format", "json", "--", *command(name)).stdout)
    lost = [(entry["pass"], entry["variable"], entry["line"]) for entry in result["variables"]]
    assert lost == [(culprit, variable, line_of(SOURCE, text))]
    assert [row["pass"] for row in result["passes"] if row["variables_lost"]] == [culprit]


@pytest.mark.parametrize("name", ["clang-22", "gcc"])
def test_the_status_is_what_gdb_shows(here, name):
    (here / "main.c").write_text(
        "int f(int, int); void put(int v) {} int get(void) { return 7; }\n"
        "int main(void) { return f(1, 2) != 3; }\n"
    )
    write_database(here, entry(name, "a.c"))
    subprocess.run([name, "-O2", "-g", "a.c", "main.c", "-o", "program"], check=True)
    places = [f"a.c:{line_of(SOURCE, text)}" for text in ("put(early)", "put(later)", "put(3)")]
    script = [f"break {place}" for place in places] + ["run"]
    script += ["print early", "print later", "continue"] * len(places)
    gdb = [need("gdb"), "-nx", "-batch", *(word for step in script for word in ("-ex", step))]
    shown = subprocess.run([*gdb, "program"], capture_output=True, text=True).stdout
    printed = ["optimized" not in text for text in shown.splitlines() if text.startswith("$")]
    answers = [dlcov.bisect_variable(at, v, here) for at in places for v in ("early", "later")]
    assert printed == [answer.status == "available" for answer in answers]
    assert set(printed) == {True, False}


def test_rust_is_followed_through_its_ir_passes(here):
    source = """extern "C" { fn put(v: i32); fn get() -> i32; }
    #[inline(always)] fn fetch() -> i32 { unsafe { get() } }
    #[no_mangle] pub unsafe fn f(n: i32) {
        let less = fetch() - 2;
        let each = get();
        put(each + n + less);
    }"""
    (here / "a.rs").write_text(source)
    rustc = [need("rustc"), "-O", "-g", "--crate-type=lib", "a.rs"]
    answer = dlcov.bisect_variable("a.rs:5", "less", command=rustc)
    assert (answer.step.name, answer.cause) == ("ReassociatePass", "killed")
    assert dlcov.bisect_variable("a.rs:3", "n", command=rustc).status == "available"


def test_the_objects_of_dlcc_need_no_command(here):
    subprocess.run(command(DLCC), check=True)
    answer = dlcov.bisect_variable(f"a.c:{line_of(SOURCE, 'put(3)')}", "early", here)
    assert (answer.status, answer.step.name, answer.output) == ("lost", "regalloc", "a.o")


def test_opt_goes_by_its_last_ir():
    front_end = [*command("clang-22"), "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]
    subprocess.run(front_end, check=True, capture_output=True)
    place = f"a.c:{line_of(SOURCE, 'int each')}"
    outcomes = []
    for passes in ("sroa", "sroa,instcombine,reassociate"):
        opt = [need("opt-22"), f"-passes={passes}", "a.ll"]
        answer = dlcov.bisect_variable(place, "less", command=opt)
        outcomes.append((answer.status, answer.step and answer.step.name))
    assert outcomes == [("available", None), ("lost", "ReassociatePass")]
    subprocess.run([*opt, "-S", "-o", "b.ll"], check=True)
    lost_already = dlcov.bisect_variable(place, "less", command=[opt[0], "-O1", "b.ll"])
    assert (lost_already.status, lost_already.step) == ("lost", None)


def test_the_command_line():
    place, compile_it = f"a.c:{line_of(SOURCE, 'put(3)')}", ["--", *command("gcc")]
    done = run("bisect", place, "--variable", "early", "--format", "json", *compile_it)
    wanted = {"schema": 1, "file": "a.c", "variable": "early", "status": "lost", "pass": "rtl-ira"}
    assert wanted.items() <= json.loads(done.stdout).items()
    misspelt = run("bisect", place, "--variable", "erly", *compile_it)
    assert misspelt.returncode == 0
    assert (
        "not a local variable or parameter in scope" in misspelt.stdout
        and "did you mean early?" in misspelt.stdout
    )
    assert run("bisect", place, "--variable", "p->next", *compile_it).returncode == 2
    assert run("bisect", place, "--variable", "early", "--confirm", *compile_it).returncode == 2
    assert run("bisect", "a.c:900", "--variable", "early", *compile_it).returncode == 2


def test_a_variables_finding_prints_a_command_that_names_the_pass(here):
    names = [f"v{number}" for number in range(12)]
    body = "".join(f"  int {name} = get();\n  put({name});\n" for name in names)
    (here / "a.c").write_text(f"void put(int); int get(void);\nvoid f(void) {{\n{body}}}\n")
    for directory, level in (("old", "-O0"), ("new", "-O2")):
        compile_it = entry("clang-22", "../a.c", level)
        write_database(here / directory, compile_it)
        subprocess.run(compile_it["arguments"], cwd=directory, check=True)
    result = dlcov.diff("old", "new")
    (finding,) = (finding for finding in result.findings if finding.rule == "variables")
    assert "--variable" in finding.next_command
    answer = json.loads(run(*finding.next_command[1:], "--format", "json").stdout)
    assert (answer["status"], answer["pass"]) == ("lost", "greedy")
