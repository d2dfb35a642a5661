"""Each program must print what clang's build of it prints."""

import functools

import pytest

from compiler.x86 import allocate
from tests.compiler.running import PROGRAMS, dlcc, run
from tests.tools import need

NAMES = ["assembly", "control", "floats", "integers", "symbols", "vectors"]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    @functools.cache
    def output_of(name):
        program = tmp_path_factory.mktemp("reference") / name
        run(need("clang-22"), "-w", PROGRAMS / f"{name}.c", "-o", program, "-lm")
        return run(program)

    return output_of


def build_and_run(directory, name, *flags):
    program = directory / name
    dlcc("-w", "--verify-each", *flags, PROGRAMS / f"{name}.c", "-o", program, "-lm")
    return run(program)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", NAMES)
def test_program_matches_clang(tmp_path, capfd, expected, name, level):
    assert build_and_run(tmp_path, name, level, "-g") == expected(name)
    assert capfd.readouterr().err == "", "the checker found an unexplained location"
    assert "No errors" in run(need("llvm-dwarfdump-22"), "--verify", tmp_path / name)


@pytest.mark.parametrize("name", NAMES)
def test_program_is_right_with_every_register_spilled(tmp_path, monkeypatch, expected, name):
    monkeypatch.setattr(allocate._Assignment, "_claim", lambda self, interval, reg: False)
    assert build_and_run(tmp_path, name, "-O1") == expected(name)


@pytest.mark.parametrize("flags", [["-fPIC"], ["-fno-pic", "-no-pie"], ["-static", "-fcommon"]])
def test_symbols_in_each_code_model(tmp_path, expected, flags):
    assert build_and_run(tmp_path, "symbols", *flags) == expected("symbols")


def test_ir_of_clang_19(tmp_path, monkeypatch, expected):
    monkeypatch.setenv("DLCC_CLANG", need("clang-19"))
    assert build_and_run(tmp_path, "control", "-O2", "-g") == expected("control")
