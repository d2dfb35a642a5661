"""dlcc as a user, make and CMake run it."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import compiler
from compiler.driver import tools
from compiler.driver.main import main
from tests.compiler.running import PROGRAMS, build, dlcc, rows, run, section
from tests.tools import missing, need

DLCC = Path(sys.executable).with_name("dlcc")
HELLO = '#include <stdio.h>\nint main(void) { printf("%d", ANSWER); }\n'


@pytest.fixture(autouse=True)
def _in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hello.c").write_text(HELLO)


def failure(capfd, *arguments):
    need("clang-22")
    assert main(list(arguments)) == 1
    return capfd.readouterr().err


def test_default_names_of_each_stage(capfd):
    dlcc("-DANSWER=42", "-E", "hello.c")
    assert 'printf("%d", 42)' in capfd.readouterr().out
    dlcc("-D", "ANSWER=42", "-S", "-emit-llvm", "hello.c")
    dlcc("-S", "hello.ll")
    dlcc("-c", "hello.s")
    dlcc("hello.o")
    assert run("./a.out") == "42"


def test_dependency_file_names_the_object():
    Path("out dir").mkdir()
    Path("answer.h").write_text("#define ANSWER 1")
    dlcc("-MMD", "-include", "answer.h", "-c", "hello.c", "-o", "out dir/x.o")
    assert Path("out dir/x.d").read_text().split() == ["out\\", "dir/x.o:", "hello.c", "answer.h"]


def test_response_file_and_standard_input():
    Path("flags").write_text("\ufeff'-DANSWER=(1 + 2)'\r\n-x c -\r\n")
    run(DLCC, "@flags", "-o", "program", input=HELLO)
    assert run("./program") == "3"


def test_sources_archives_and_libraries_link_in_order(tmp_path):
    root = build(tmp_path, "double cbrt(double); int root(int x) { return cbrt(x); }", "-c")
    run(need("ar"), "rc", "libroot.a", root)
    Path("root.h").write_text("int root(int);")
    dlcc("-include", "root.h", "-DANSWER=root(64)", "hello.c", "-L.", "-lroot", "-lm")
    assert run("./a.out") == "4"


def test_old_c_compiles_with_the_usual_flags(tmp_path):
    text = """
        half(x, y) float x; char y; { return x / y; }
        main() { printf("%d", half(9.0, 2)); return 0; }
    """
    flags = [
        "-std=gnu89",
        "-w",
        "-Wall",
        "-fwrapv",
        "-fno-strict-aliasing",
        "-pipe",
        "-ggdb3",
        "-Os",
    ]
    assert run(build(tmp_path, text, *flags)) == "4"


def test_cmake_builds_a_library_and_a_program():
    Path("answer.c").write_text("int answer(void) { return 42; }")
    Path("answer.h").write_text("int answer(void);\n#define ANSWER answer()")
    Path("CMakeLists.txt").write_text(
        """
        cmake_minimum_required(VERSION 3.16)
        project(hello C)
        add_library(answer SHARED answer.c)
        add_executable(hello hello.c)
        target_precompile_headers(hello PRIVATE answer.h)
        target_link_libraries(hello answer)
        """
    )
    run(need("cmake"), "-B", "b", f"-DCMAKE_C_COMPILER={DLCC}", "-DCMAKE_BUILD_TYPE=RelWithDebInfo")
    run("cmake", "--build", "b")
    assert run("b/hello") == "42"
    assert section("b/libanswer.so", ".debug_dlcov")


@pytest.mark.parametrize("arguments", [["answer.h"], ["-c", "-x", "c-header", "answer.h"]])
def test_a_precompiled_header_is_made_and_used(arguments):
    Path("answer.h").write_text("static int answer(void) { return 42; }\n#define ANSWER answer()")
    dlcc("-O2", "-g", *arguments)
    dlcc("-O2", "-g", "-include-pch", "answer.h.pch", "hello.c")
    assert run("./a.out") == "42"


def test_the_clang_extra_serves_with_clangs_defaults(tmp_path, monkeypatch):
    if tools._zig_directory() is None:
        missing("the clang extra is not installed")
    monkeypatch.setattr(tools, "_newest_clang", lambda: None)
    text = """\
        #if defined NDEBUG || defined __SSE3__ || !defined __PIE__
        #error not clang's defaults
        #endif
    """
    program = build(tmp_path, text + HELLO, "-DANSWER=7", "-O2", "-g")
    assert run(program) == "7"
    assert {row.line for row in rows(program)} == {5}


def test_without_any_clang_it_says_what_to_install(monkeypatch, capfd):
    monkeypatch.setattr(tools, "_newest_clang", lambda: None)
    monkeypatch.setattr(tools, "_zig_directory", lambda: None)
    assert "pip install 'dlcov[clang]'" in failure(capfd, "hello.c")


def test_output_does_not_depend_on_hashing():
    command = [DLCC, "-O2", "-g", "-w", "-S", "-o", "-", PROGRAMS / "control.c"]
    first, second = (run(*command, env={**os.environ, "PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second


def test_odd_file_names_reach_the_line_table(tmp_path):
    name = 'é "q" \\ $x.c'
    found = rows(build(tmp_path, "int main(void) { return 0; }", "-g", name=name))
    assert {row.file for row in found} == {name}


def test_printing_after_a_machine_pass(capfd):
    dlcc("-DANSWER=1", "-g", "-c", "hello.c", "--print-after=legalize,regalloc")
    listing = capfd.readouterr().err
    assert (
        listing.index("G_CALL")
        < listing.index("# main after regalloc")
        < listing.index("call printf")
    )


@pytest.mark.parametrize("debug", [[], ["-g"]])
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.c",
            "typedef int v __attribute__((vector_size(32)));\nv f(v *p) { return *p; }",
            "wide vector",
        ),
        (
            "a.c",
            "typedef int v __attribute__((vector_size(256)));\nvoid f(v *p) { *p += 1; }",
            "vector of",
        ),
        ("a.c", "\nint f(int __seg_gs *p) { return *p; }", "address space 256"),
        ("a.c", "\n__attribute__((ms_abi)) int f(int x) { return x; }", "calling convention"),
        (
            "a.c",
            "#include <emmintrin.h>\nint f(__m128i x) { return __builtin_ia32_pmovmskb128(x); }",
            "llvm.x86",
        ),
        ("a.cc", "void g();\nvoid f() { try { g(); } catch (...) {} }", "exception handling"),
    ],
)
def test_what_is_unsupported_is_refused_with_its_line(capfd, name, text, message, debug):
    Path(name).write_text(text)
    error = failure(capfd, "-c", "-w", name, *debug)
    assert error.startswith(f"dlcc: error: {name}:2") and message in error
    assert not Path("a.o").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no input files"),
        (["absent.c"], "absent.c"),
        (["absent.ll"], "absent.ll: No such file"),
        (["hello.c"], "undeclared identifier 'ANSWER'"),
        (["hello.c", "-o"], "'-o' needs a value"),
        (["hello.c", "-o", "hello.c"], "would overwrite the source"),
        (["-c", "hello.c", "hello.c", "-o", "x"], "one for each source"),
        (["-Ox", "hello.c"], "no optimization level"),
        (["-fsanitize=address", "hello.c"], "not supported"),
        (["-fpatchable-function-entry=4", "hello.c"], "not supported"),
        (["-fsanitize-coverage=trace-pc", "hello.c"], "not supported"),
        (["-fxray-instrument", "hello.c"], "not supported"),
        (["-DANSWER=1", "--pass-limit=x", "hello.c"], "needs a number"),
        (["-DANSWER=1", "--skip-pass", "regalloc", "hello.c"], "cannot be skipped"),
        (["-DANSWER=1", "-S", "hello.c", "-o", "no/such.s"], "No such file"),
        (["-m32", "-c", "-x", "c", os.devnull], "the target i386"),
        (["@absent"], "cannot read the response file"),
    ],
)
def test_bad_input_gets_a_message(capfd, arguments, message):
    assert message in failure(capfd, *arguments)
    assert Path("hello.c").read_text() == HELLO


@pytest.mark.parametrize("flags", [[], ["-O2", "-g"]])
def test_the_assemblers_messages_name_the_asm_statement(capfd, flags):
    Path("a.h").write_text('static void g(void) {\n  asm("nop\\nnop\\nsecond");\n}')
    Path("a.c").write_text(
        '#include "a.h"\nasm("nop\\nfirst");\n'
        'void f(void) {\n  asm("nop\\n.warning \\"odd\\"");\n  g();\n}'
    )
    error = failure(capfd, "-c", "a.c", *flags)
    assert [line for line in error.splitlines() if line.startswith(("a.", "<"))] == [
        "a.c: error: in file-scope assembly: invalid instruction mnemonic 'first'",
        "a.c:4:3: warning: in inline assembly: odd",
        "a.h:2:3: error: in inline assembly: invalid instruction mnemonic 'second'",
    ]
    assert not Path("a.o").exists()


def test_each_ignored_hardening_flag_gets_a_warning(capfd):
    flags = [
        "-mretpoline",
        "-mfunction-return=thunk-extern",
        "-fzero-call-used-regs=all",
        "-mspeculative-load-hardening",
        "-mharden-sls=all",
        "-mlvi-cfi",
        "-fstack-usage",
        "-fstack-protector-strong",
    ]
    dlcc("-DANSWER=1", "-c", "hello.c", *flags)
    warnings = capfd.readouterr().err.splitlines()
    assert warnings == [
        f"dlcc: warning: the option '{flag}' is not supported, and is ignored" for flag in flags
    ]


def test_a_probe_that_goes_by_the_exit_code_learns_it_too(capfd):
    probe = ["-DANSWER=1", "-c", "hello.c", "-Werror=unused-command-line-argument"]
    dlcc(*probe)
    assert "'-fstack-protector' is not supported" in failure(capfd, *probe, "-fstack-protector")


def test_turning_hardening_off_gets_no_warning(capfd):
    flags = ["-fcf-protection=none", "-fzero-call-used-regs=skip", "-fpatchable-function-entry=0"]
    dlcc("-DANSWER=1", "-c", "hello.c", "-mfunction-return=keep", "-mno-retpoline", *flags)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "attribute",
    [
        'zero_call_used_regs("all")',
        "patchable_function_entry(4)",
        'function_return("thunk-extern")',
        "speculative_load_hardening",
    ],
)
def test_an_ignored_attribute_gets_a_warning(tmp_path, capfd, attribute):
    build(tmp_path, f"__attribute__(({attribute})) void f(void) {{}}", "-c")
    assert f"'{attribute.partition('(')[0]}' is ignored (in 'f')" in capfd.readouterr().err


def test_jump_tables_can_be_turned_off():
    cases = "".join(f"case {number}: return g({number * number});" for number in range(8))
    Path("a.c").write_text(f"int g(int); int f(int x) {{ switch (x) {{ {cases} }} return 0; }}")
    for flag, has_table in [("-fjump-tables", True), ("-fno-jump-tables", False)]:
        dlcc("-S", "a.c", flag)
        assert ("jmp *" in Path("a.s").read_text()) == has_table


def test_opt_is_forwarded():
    result = subprocess.run([DLCC, "opt", "--help"], capture_output=True, text=True)
    assert result.stdout.startswith("usage: dlcc opt")


PORTABLE = """\
#if defined(__SSE2__) || defined(__AVX2__) || defined(__BMI2__)
#include <immintrin.h>
int first_bit(char *p) { return _mm_movemask_epi8(_mm_loadu_si128((void *)p)) & 1; }
#else
int first_bit(char *p) { return *p < 0; }
#endif
_Static_assert(__x86_64__ && __SSE2_MATH__, "these are true");
"""


@pytest.mark.parametrize("flags", [[], ["-march=haswell"], ["-mavx2", "-O2"]])
def test_portable_code_picks_the_path_that_compiles(tmp_path, capfd, flags):
    build(tmp_path, PORTABLE, "-c", *flags)
    dlcc("-E", *flags, "a.c")
    assert "_mm_" not in capfd.readouterr().out


def test_a_macro_that_the_user_defines_still_counts(tmp_path, capfd):
    Path("a.c").write_text(PORTABLE)
    assert "a.c:3" in failure(capfd, "-D__SSE2__", "-c", "a.c")


def test_cmake_learns_which_flags_work(tmp_path):
    need("clang-22")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(probe C)\ninclude(CheckCCompilerFlag)\n"
        "check_c_compiler_flag(-fstack-protector PROTECTOR)\ncheck_c_compiler_flag(-Wall WALL)\n"
    )
    output = run(need("cmake"), "-B", "build", f"-DCMAKE_C_COMPILER={DLCC}")
    assert "PROTECTOR - Failed" in output and "WALL - Success" in output


def test_the_version_is_the_packages():
    assert compiler.__version__ == version("dlcov")
