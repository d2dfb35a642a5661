"""Real compile commands, and all that can go wrong with them."""

import json
import shlex
import subprocess

import pytest

import dlcov
from dlcov.blame.commands import find_database
from dlcov.errors import DlcovError
from tests.blame.support import LOOP, entry, files_under, run, write_database
from tests.tools import need


@pytest.fixture
def build(here):
    (here / "a.c").write_text(LOOP)
    (here / "build").mkdir()
    return here / "build"


def wrapper(here, body):
    """Return a compiler that runs some shell first. It counts its compiles in `log`."""
    path = here / "cc"
    path.write_text(
        f'#!/bin/sh\ncase " $* " in *" -c "*) echo >> {here}/log; {body};; esac\n'
        f'exec {need("gcc")} "$@"\n'
    )
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize("name", ["clang-22", "gcc"])
def test_a_real_command_is_traced_and_the_build_is_untouched(here, build, name):
    (build / "more.rsp").write_text("-g '-DTEXT=\"a b\"'\r\n")
    (build / "flags.rsp").write_text("\ufeff-O2 -Wall -Werror @more.rsp")
    side_files = "-MD -MT a.o -MF a.d -save-temps -fstack-usage -gsplit-dwarf -Wp,-MMD,b.d"
    command = f"{need('ccache')} {name} @flags.rsp {side_files} -oa.o -c ../a.c"
    write_database(build, {"file": "../a.c", "command": command})
    before = files_under(here)
    (unit,) = dlcov.trace_passes("build").ledgers
    assert (unit.ledger.unit, unit.output, unit.ledger.residual) == ("a.c", "a.o", 0)
    assert unit.ledger.lost
    assert files_under(here) == before


def test_cmake(here, build):
    project = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_library(a a.c)\n"
    (here / "CMakeLists.txt").write_text(project)
    options = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_BUILD_TYPE=RelWithDebInfo"]
    subprocess.run([need("cmake"), "-B", build, *options], check=True, capture_output=True)
    (unit,) = dlcov.trace_passes(build).ledgers
    assert unit.output == "CMakeFiles/a.dir/a.c.o"


def test_one_source_built_twice_has_two_ledgers(build):
    twice = [entry("gcc", "../a.c"), entry("gcc", "../a.c", "-O0", output="debug.o")]
    write_database(build, *twice, twice[0])
    optimized, debug = dlcov.trace_passes(build).ledgers
    assert (optimized.output, debug.output) == ("a.o", "debug.o")
    assert len(optimized.ledger.lost) > len(debug.ledger.lost)


def test_a_command_that_links_is_traced_source_by_source(here, build):
    (here / "main.c").write_text("void ext(int a) {}\nint main(void) { return 0; }\n")
    trace = dlcov.trace_passes(command=[need("gcc"), "-O2", "a.c", "main.c", "-lm", "-o", "p"])
    assert [unit.ledger.unit for unit in trace.ledgers] == ["a.c", "main.c"]
    assert "-g was added" in trace.notes[0]
    assert not (here / "p").exists()


def test_results_are_cached_by_content(here, build):
    (here / "a.c").write_text('#include "a b.h"\n')
    (here / "a b.h").write_text(LOOP)
    write_database(build, entry(wrapper(here, ":"), "../a.c"))
    first = dlcov.trace_passes(build)
    compiles = (here / "log").read_text()
    (here / "a b.h").write_text(LOOP)
    assert dlcov.trace_passes(build) == first
    assert (here / "log").read_text() == compiles
    (here / "a b.h").write_text("\n" + LOOP)
    moved = dlcov.trace_passes(build).ledgers[0].ledger.lost
    assert [lost.line - 1 for lost in moved] == [lost.line for lost in first.ledgers[0].ledger.lost]


def test_the_build_s_own_object_saves_the_plain_compile(here, build):
    compile_a = entry(wrapper(here, ":"), "../a.c")
    subprocess.run(compile_a["arguments"], cwd=build, check=True)
    write_database(build, compile_a)
    assert dlcov.trace_passes(build).notes == []
    assert (here / "log").read_text() == "\n" * 2
    (here / "a.c").write_text(LOOP.replace("> 3", "> 4"))
    assert "out of date" in dlcov.trace_passes(build).notes[0]


def test_what_cannot_be_traced_is_listed(here, build):
    (here / "start.S").write_text("nop\n")
    (here / "broken.c").write_text("int f( {\n")
    write_database(
        build,
        entry("gcc", "../a.c"),
        entry("gcc", "../a.c", "-flto", output="lto.o"),
        entry("gcc", "../a.c", "-g0", output="bare.o"),
        entry("gcc", "../start.S"),
        entry("gcc", "../broken.c"),
        {"file": "../a.c", "arguments": ["true", "../a.c"]},
    )
    done = run("passes", build, "--format", "json", "-j2")
    skipped = json.loads(done.stdout)["skipped"]
    assert [skip["file"] for skip in skipped if skip["failed"]] == ["broken.c"]
    for words in (
        "uses LTO",
        "compiled without -g",
        "assembly",
        "the compile failed",
        "is not clang",
    ):
        assert sum(words in skip["reason"] for skip in skipped) == 1
    assert done.returncode == 3 and "broken.c:1" in done.stderr


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('case "$*" in *-fdump-*) set -- "$@" -O0;; esac', "code differs"),
        ('for a; do shift; case $a in -fdump-*) ;; *) set -- "$@" "$a";; esac; done', "is empty"),
        ("exit 0", "no object"),
        ("sleep 60", "took over 2 s"),
    ],
)
def test_a_trace_that_cannot_be_trusted_is_an_error(here, build, body, message):
    write_database(build, entry(wrapper(here, body), "../a.c"))
    settings = dlcov.load_settings(time_limit=2 if "sleep" in body else 600)
    with pytest.raises(DlcovError, match=message):
        dlcov.trace_passes(build, settings=settings)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "CMAKE_EXPORT_COMPILE_COMMANDS"),
        (b"[]", "lists no commands"),
        (b"[{", "not a compilation database"),
        (b'[{"file": "a.c"}]', "directory"),
        (b'[{"directory": ".", "file": "a.c"}]', "no command or arguments"),
        (b'[{"directory": ".", "file": "a.c", "command": "cc \'"}]', "quotation"),
        (b'[{"directory": ".", "file": "a.c", "command": "no-such-cc a.c"}]', "not found"),
        (b'[{"directory": "gone", "file": "a.c", "command": "cc a.c"}]', "does not exist"),
        (b'[{"directory": ".", "file": "a.c", "command": "cc @gone"}]', "response file"),
        ("[]".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_database_is_explained(build, content, message):
    if content is not None:
        (build / "compile_commands.json").write_bytes(content)
    with pytest.raises(DlcovError, match=message):
        dlcov.trace_passes(build)


def test_the_database_is_found_from_inside_the_build(build):
    assert find_database(build) is None
    write_database(build)
    (build / "lib").mkdir()
    (build / "lib/a.o").touch()
    assert find_database(build / "lib/a.o") == build / "compile_commands.json"


def test_the_json_keeps_its_keys(build):
    write_database(build, entry("clang-22", "../a.c"))
    table = json.loads(run("passes", build, "--format", "json").stdout)
    lost = sum(row["lines_lost"] for row in table["passes"])
    assert table["front_end_lines"] - lost + table["added_lines"] == table["final_lines"]
    assert {"pass", "function", "opcode", "line", "suspect"} <= table["drops"][0].keys()
    answer = json.loads(run("bisect", "a.c:10", "-p", build, "--format", "json").stdout)
    expected = {"schema": 1, "file": "a.c", "line": 10, "status": "lost", "pass": "LICMPass"}
    assert {**expected, "fate": "dropped", "lands_on": 11}.items() <= answer.items()


def test_text_is_plain_and_keeps_source_harmless(here, build):
    (here / "a.c").write_text(LOOP.replace("n * 3;", "n * 3; // \x1b[2J"))
    command = shlex.split(f"{need('clang-22')} -O2 -g -c a.c")
    answer = run("bisect", "a.c:8", "--", *command).stdout
    assert answer.startswith("a.c:8, in sum, was lost by EarlyCSEPass, an IR pass")
    assert "\\x1b[2J" in answer and "lands on line 9" in answer
    table = run("passes", "--", *command).stdout
    assert "residual 0" in table and "EarlyCSEPass" in table and "inferred" in table
