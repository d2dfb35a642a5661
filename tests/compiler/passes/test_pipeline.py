"""The pipeline's controls and users' passes, through `dlcc opt`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from compiler.driver import opt
from tests.compiler.ir.support import DEBUG_INFO, at, front_end
from tests.compiler.passes.file_tests import run_opt

EXAMPLE = Path(__file__).parents[3] / "examples" / "multiply_by_shifts.py"

FORGETFUL = """\
from compiler.ir.instruction import Instruction, before

def run(function):
    for old in function.instructions():
        if old.opcode == "mul":
            new = Instruction("add", old.type, list(old.operands))
            old.replace_with(new.insert_at(before(old)))
"""


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "a.ll"
    path.write_text(f"""
        define i32 @f(i32 %a) !dbg !3 {{
          %slot = alloca i32
          store i32 %a, ptr %slot, {at(2)}
          %b = load i32, ptr %slot, {at(3)}
          %c = mul i32 %b, 9, {at(3)}
          ret i32 %c, {at(4)}
        }}{DEBUG_INFO}""")
    return path


@pytest.fixture
def write_pass(tmp_path):
    def write(text, name="mine"):
        (tmp_path / f"{name}.py").write_text(text)
        return tmp_path / f"{name}.py"

    return write


@pytest.fixture
def error_of(capsys):
    def run(*arguments):
        assert opt.main([str(argument) for argument in arguments]) == 1
        return capsys.readouterr().err

    return run


def passes_run(*arguments):
    return re.findall(r"; IR after (.*)", run_opt("--print-after=all", *arguments))


def test_print_after_shows_the_state_at_that_pass(source):
    _, dump, result = run_opt("--passes=dce,mem2reg", "--print-after=dce", source).split("define")
    assert ("alloca" in dump, "alloca" in result) == (True, False)


def test_skip_leaves_out_every_run_of_a_pass(source):
    everything = passes_run("-O2", source)
    assert everything.count("sroa") > 1
    expected = [name for name in everything if name != "sroa"]
    assert passes_run("-O2", "--skip-pass=sroa", source) == expected


def test_the_limit_stops_all_but_the_required_passes(source):
    required = ["mark-statements", *passes_run("-O0", source)]
    assert passes_run("-O2", "--pass-limit=0", source) == required
    limited = passes_run("-O2", "--pass-limit=2", source)
    assert [name for name in limited if name not in required] == ["mem2reg", "sroa"]


def test_optnone_is_obeyed(source):
    source.write_text(source.read_text().replace("%a) !dbg", "%a) noinline optnone !dbg"))
    assert "alloca" in run_opt("-O2", source)


def test_a_loaded_pass_goes_where_it_asks(source, write_pass):
    early = write_pass("NAME = 'early'\nAFTER = 'mem2reg'\ndef run(function): pass", "first")
    late = write_pass("def run_on_module(module): pass", "late")
    loads = ["--load-pass", late, "--load-pass", early]
    assert passes_run("--passes=mem2reg,dce", *loads, source) == ["mem2reg", "early", "dce", "late"]
    assert passes_run("--passes=late,early,dce", *loads, source) == ["late", "early", "dce"]


def test_a_forgotten_location_names_pass_function_line_and_origin(source, write_pass):
    path = write_pass(FORGETFUL)
    output = run_opt("--load-pass", path, "--track-origins", source)
    assert "!dbg unexplained(mine)" in output
    assert "warning: /src/a.c:3: pass 'mine' left 'add' in 'f' with neither" in output
    assert output.endswith(f"a reason\n    from {path}:6 in run\n")


def test_a_pass_can_import_a_module_beside_it(source, write_pass, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_pass("def run(function): pass", "helper_of_mine")
    path = write_pass("from helper_of_mine import run")
    assert passes_run("--load-pass", path, source) == ["mine"]


def test_the_example_pass_keeps_its_lines(source):
    output = run_opt("-O2", "--load-pass", EXAMPLE, source)
    assert re.search(r"shl i32 %a, 3, !dbg !DILocation\(line: 3.*\n.*add i32 .*line: 3", output)
    assert "warning" not in output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def run(:", "cannot load the pass .*SyntaxError"),
        ("import missing_module", r"ModuleNotFoundError.*mine.py:1\)"),
        ("x = 1", r"must define either run\(function\)"),
        ("NAME = 'dce'\ndef run(f): pass", "'dce' is a built-in pass"),
        ("AFTER = 'gvn'\ndef run(f): pass", "there is no pass 'gvn'"),
        ("def run(f):\n    1 / 0", r"'mine' failed: ZeroDivisionError.*mine.py:2\)"),
        ("raise SystemExit(0)", "cannot load the pass .*SystemExit"),
        ("def run(f): raise SystemExit(0)", "'mine' failed: SystemExit"),
        ("def run(f): f.entry.first.erase()", "'mine' left invalid IR in @f: 'store"),
    ],
)
def test_a_broken_pass_gets_a_message(source, write_pass, error_of, text, message):
    assert re.search(message, error_of("--load-pass", write_pass(text), source))


def test_wrong_options_and_files_get_a_message(source, error_of, tmp_path):
    assert "there is no pass 'gvn'; the passes are" in error_of("--passes=gvn", source)
    assert "cannot be skipped" in error_of("-O2", "--skip-pass=always-inline", source)
    assert "no such file" in error_of("--load-pass", tmp_path / "none.py", source)
    assert "none.ll: No such file" in error_of(tmp_path / "none.ll")
    source.write_bytes(b"BC\xc0\xde\x35")
    assert "is LLVM bitcode" in error_of(source)
    source.write_bytes(b"\n\xff\xfe")
    assert "a.ll:2:1: expected" in error_of(source)


def test_output_is_the_same_in_every_process():
    text = front_end(Path(__file__).with_name("programs") / "control.c", "-O2", "-g")
    program = "from compiler.driver import opt; opt.main(['-O2'])"
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program],
            input=text,
            text=True,
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in "123"
    }
    assert len(outputs) == 1
    assert "define" in outputs.pop()
