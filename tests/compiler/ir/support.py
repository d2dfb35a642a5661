"""Clang and LLVM as the source of real IR and as the judge of ours."""

import subprocess
from functools import cache

from compiler.ir.parser import parse_module
from compiler.ir.printer import print_module
from tests.tools import need

# Makes `!dbg !3` a valid subprogram, and `!4` a local variable of it.
DEBUG_INFO = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0,
                            keyInstructions: true)
!4 = !DILocalVariable(name: "x", scope: !3)
"""


def at(line):
    return f"!dbg !DILocation(line: {line}, scope: !3)"


def parse_function(text):
    """The last function of `text`."""
    return parse_module(text + DEBUG_INFO).functions[-1]


def named(function, name):
    things = [*function.args, *function.blocks, *function.instructions()]
    return next(thing for thing in things if thing.name == name)


@cache
def front_end(path, *flags, clang="clang-22"):
    command = [need(clang), "-w", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"]
    return subprocess.check_output([*command, *flags, path], text=True)


def llvm_opt(text, *flags):
    result = subprocess.run(
        [need("opt-22"), "-S", *flags], input=text, capture_output=True, text=True
    )
    # Broken debug info is only a warning.
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def assert_llvm_accepts(text):
    llvm_opt(text, "-passes=verify")


def run_with_llvm(module, directory):
    """What the module prints, when LLVM compiles it without optimizing."""
    source, program = directory / "program.ll", directory / "program"
    source.write_text(print_module(module, annotations=False))
    subprocess.run([need("clang-22"), "-w", source, "-o", program, "-lm"], check=True)
    return subprocess.check_output([program], text=True, timeout=60)
