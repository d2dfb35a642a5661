"""Flags are tried on real compiles, and the predictions are held to real rebuilds."""

import json
import subprocess
from pathlib import Path

import pytest

import dlcov
from dlcov.blame.advice import sampling, timing
from dlcov.errors import DlcovError
from dlcov.report.advice import advice_text
from dlcov.report.build_snippets import build_snippets
from tests.blame.support import (
    LOOP,
    TAILS,
    entry,
    files_under,
    run,
    statement_lines,
    write_database,
)
from tests.test_cluster import dask_cluster
from tests.tools import need

# Under key instructions, the line of an argument has code and no is_stmt row.
SPREAD = """\
int take(int, int);
int spread(int *p) {
  return take(
      p[0] * 3,
      p[1] ^ 5) + 1;
}
"""
SOURCES = {"loop.c": LOOP + SPREAD, "tails.c": TAILS}


def write_project(top, program):
    for name, text in SOURCES.items():
        (top / name).write_text(text)
    write_database(top / "build", *(entry(program, f"../{name}") for name in SOURCES))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    top = tmp_path_factory.mktemp("advised")
    write_project(top, "clang-22")
    return top


@pytest.fixture
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)
    return project


def rebuilt(program, flags, directory):
    """Return how many lines a real build with these flags has, and its code."""
    lines, code = 0, b""
    for name in SOURCES:
        output = directory / f"{name}.o"
        subprocess.run([program, "-O2", "-g", *flags, "-c", name, "-o", output], check=True)
        lines += len(statement_lines(output))
        subprocess.run([need("objcopy"), "-Obinary", "-j.text", output], check=True)
        code += output.read_bytes()
    return lines, code


def test_the_recommendation_is_what_a_rebuild_gives(in_project, tmp_path):
    before = files_under(in_project)
    answer = json.loads(run("advise", "build", "--format", "json").stdout)
    assert files_under(in_project) == before
    assert answer["recommended"] == ["-gno-key-instructions"]
    options = {tuple(option["flags"]): option for option in answer["options"]}
    plain_lines, plain_code = rebuilt("clang-22", [], tmp_path)
    assert answer["current"]["lines"] == plain_lines
    for flags in (answer["recommended"], answer["alternative"], ["-Og"]):
        lines, code = rebuilt("clang-22", flags, tmp_path)
        option = options[tuple(flags)]
        assert (option["lines"], option["same_code"]) == (lines, code == plain_code)
        assert option["lines"] > plain_lines and option["slowdown"] is None
    picking = options["-mllvm", "-pick-merged-source-locations"]
    assert picking["same_code"] and picking["lines"] > plain_lines and picking["warning"]
    assert any(option["effect"].startswith("turns off") for option in options.values())


@pytest.mark.parametrize("files", [[], ["tails.c"]])
def test_cmake_and_make_keep_every_pasted_flag(in_project, tmp_path, files):
    flags = ["-mllvm", "-enable-tail-merge=false", "-mllvm", "-disable-machine-sink"]
    advice = dlcov.advise("build", files=files)
    advice.cmake_source, advice.warnings_fail = str(in_project), True
    pasted = {key: "\n".join(lines) for key, lines in build_snippets(advice, flags).items()}
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.16)\nproject(p C)\n{pasted['cmake']}\n"
        "add_library(a loop.c tails.c)\n"
    )
    options = ["-Bb", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_C_COMPILER_FORCED=ON"]
    subprocess.run([need("cmake"), *options], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "Makefile").write_text(
        f"CC = clang-22\nCFLAGS = -Werror\n{pasted['make']}\n"
        "all: loop.o tails.o\n\t@$(CC) $(CFLAGS) -r $^ -o all.o\n"
    )
    for commands in (
        (tmp_path / "b/compile_commands.json").read_text(),
        subprocess.check_output([need("make"), "all"], cwd=tmp_path, text=True),
    ):
        assert commands.count(" ".join(flags)) == (len(files) or 2)


def test_a_build_without_debug_info_is_told_to_add_it(in_project):
    advice = dlcov.advise(command=["clang-22", "-O2", "-flto", "-c", "loop.c"])
    assert advice.recommended == ["-g", "-gno-key-instructions"]
    assert "CFLAGS += -g -gno-key-instructions" in advice_text(advice)
    # Under LTO a compile's -mllvm options never reach the passes that they are for.
    assert not any("-mllvm" in option.flags for option in advice.options)


def test_a_file_or_a_function_narrows_the_figures(in_project):
    whole = dlcov.advise("build").current.lines
    tails = dlcov.advise("build", files=["tails.c"])
    loop = [dlcov.advise("build", functions=[name]) for name in ("sum", "square", "spread")]
    assert tails.current.lines + sum(part.current.lines for part in loop) == whole
    assert [Path(file.source).name for file in loop[2].files] == ["loop.c"]
    assert "loop.o: CFLAGS += -gno-key-instructions" in advice_text(loop[2])
    with pytest.raises(DlcovError, match="no code of a function spraed; did you mean spread"):
        dlcov.advise("build", functions=["spraed"])


def test_figures_from_a_part_of_the_files_are_marked(in_project, monkeypatch):
    monkeypatch.setattr(sampling, "_LEAST_SCREENED_BYTES", 1)
    advice = dlcov.advise("build")
    assert advice.screened_files == 1 and not advice.alternative.estimated
    assert "~ Estimated from 1 of the 2 files" in advice_text(advice)
    assert not any(option.estimated for option in dlcov.advise("build", thorough=True).options)


def test_a_build_too_large_for_the_time_is_sampled(here):
    write_project(here, "gcc")
    write_database(here, *(entry("gcc", "tails.c", output=f"{n}.o") for n in range(50)))
    advice = dlcov.advise(here, time_budget=0.001)
    assert "Sampled: 2 of 50 files" in advice_text(advice)
    assert {untried.reason for untried in advice.untried} == {"the time ran out"}


def test_gcc_gets_back_what_its_flags_gave_up(here):
    (here / "a.c").write_text(LOOP)
    command = [need("gcc"), "-O2", "-g", "-fno-var-tracking", "-c", "a.c"]
    advice = dlcov.advise(command=command)
    assert "-fvar-tracking-assignments" in advice.recommended
    assert advice.choice.same_code and advice.choice.gain.variable_points > 10


def test_a_cluster_gives_the_same_advice(in_project):
    local = dlcov.advise("build", files=["tails.c"])
    with dask_cluster(1) as (address, _):
        settings = dlcov.load_settings(cluster=address)
        assert dlcov.advise("build", files=["tails.c"], settings=settings) == local


def timed(monkeypatch, tmp_path, seconds):
    """Run the real commands once, and then let a function of the flags stand for the clock."""
    log = tmp_path / "log"

    def time(stopwatch, flags):
        stopwatch._build(flags)
        return seconds(flags)

    monkeypatch.setattr(timing.Stopwatch, "_time", time)
    advice = dlcov.advise("build", rebuild=f"sh -c 'echo \"$*\" >> {log}' sh", benchmark="true")
    return advice, log.read_text().splitlines()


def test_the_best_set_within_the_budget_wins(in_project, monkeypatch, tmp_path):
    slow = "-fextend-variable-liveness"
    advice, builds = timed(monkeypatch, tmp_path, lambda flags: 2 if slow in flags else 1)
    assert not advice.choice.same_code and slow not in advice.recommended
    over = [option for option in advice.options if option.slowdown and slow in option.flags]
    assert over and all(option.slowdown.percent == pytest.approx(100) for option in over)
    assert "-pick-merged-source-locations" not in " ".join(builds)
    assert "no difference beyond the noise" in advice_text(advice)
    assert builds[-1] == "" and builds.count("") >= 4  # the plain build is timed in each round


def test_one_slow_flag_does_not_spoil_the_others(in_project, monkeypatch, tmp_path):
    slow = dlcov.advise("build").alternative.flags[-1]  # so it is in every set
    advice, _ = timed(monkeypatch, tmp_path, lambda flags: 2 if slow in flags else 1)
    assert not advice.choice.same_code and slow not in advice.recommended


def test_noise_above_the_budget_leaves_the_code_as_it_is(in_project, monkeypatch, tmp_path):
    visits = {}

    def seconds(flags):
        visits[flags] = visits.get(flags, 0) + 1
        return (0.7, 1.4)[visits[flags] % 2] if flags else 1

    advice, _ = timed(monkeypatch, tmp_path, seconds)
    assert advice.recommended == ["-gno-key-instructions"]
    assert "the noise hides it" in advice_text(advice)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--benchmark true", 2, "needs both"),
        ("--rebuild true --benchmark true --max-slowdown fast", 2, "such as 5%"),
        ("--rebuild true --benchmark true --max-slowdown nan", 2, "such as 5%"),
        ("--rebuild true --benchmark false", 3, "the benchmark ended with status 1"),
        ("--file none.c", 3, "no compile command compiles or includes none.c"),
    ],
)
def test_bad_requests_are_explained(in_project, options, code, message):
    done = run("advise", "build", *options.split())
    assert done.returncode == code and message in done.stderr
