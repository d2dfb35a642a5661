import re
from pathlib import Path

import pytest

from compiler.ir.parser import parse_module
from compiler.ir.printer import print_module
from compiler.ir.verifier import verify_module
from tests.compiler.ir.support import DEBUG_INFO, front_end, llvm_opt

EVERYTHING = Path(__file__).with_name("everything.c")

FUNCLETS = """
declare void @g()
declare i32 @__CxxFrameHandler3(...)

define void @f() personality ptr @__CxxFrameHandler3 {
entry:
  invoke void @g() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  call void @g() [ "funclet"(token %pad) ]
  catchret from %pad to label %done
cleanup:
  %first = cleanuppad within none []
  cleanupret from %first unwind label %last
last:
  %second = cleanuppad within none []
  cleanupret from %second unwind to caller
done:
  ret void
}
"""


def as_llvm_sees_it(text):
    return re.sub(r" +; preds = .*", "", llvm_opt(text))


def assert_round_trips(text):
    module = parse_module(text)
    verify_module(module)
    assert as_llvm_sees_it(print_module(module, annotations=False)) == as_llvm_sees_it(text)
    printed = print_module(module)
    assert print_module(parse_module(printed)) == printed


@pytest.mark.parametrize("clang", ["clang-19", "clang-22"])
@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O0 -g3 -fno-discard-value-names -fPIC",
        "-O2 -g -fexceptions -fstack-protector-all",
        "-Os -ffast-math -ftrapv -fno-pic",
    ],
)
def test_nothing_of_the_front_ends_output_is_lost(clang, flags):
    assert_round_trips(front_end(EVERYTHING, *flags.split(), clang=clang))


def test_funclets_round_trip():
    assert_round_trips(FUNCLETS)


@pytest.mark.parametrize(
    "location",
    [
        "compiler_generated(front-end)",
        "dropped(licm)",
        "unknown(cse)",
        'temporary("my pass")',
        "unexplained(mine)",
        "unexplained()",
        "!DILocation(line: 0, scope: !3) merged(simplifycfg)",
        "!DILocation(line: 4, column: 2, scope: !3, atomGroup: 7, atomRank: 2)",
    ],
)
def test_annotations_print_as_they_parse(location):
    module = parse_module(f"define void @f() !dbg !3 {{ ret void, !dbg {location} }}{DEBUG_INFO}")
    assert f"  ret void, !dbg {location.replace('!3', '!0')}\n" in print_module(module)
    llvm_opt(print_module(module, annotations=False))


def test_equal_names_are_told_apart():
    module = parse_module("define i8 @f(i8 %a, i8 %a.1) { %b = add i8 %a, %a.1\n ret i8 %b }")
    module.functions[0].entry.first.name = "a"
    assert "%a.2 = add i8 %a, %a.1" in print_module(module)
