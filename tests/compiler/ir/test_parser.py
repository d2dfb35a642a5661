import contextlib
import random
import re
import sys
from pathlib import Path

import pytest

from compiler.errors import InputError
from compiler.ir.debug_loc import Kind
from compiler.ir.parser import ParseError, parse_module
from compiler.ir.printer import print_module
from compiler.ir.verifier import verify_module
from compiler.passes.pipeline import PipelineOptions, optimize
from compiler.tracking.tracker import Tracker
from tests.compiler.ir.support import DEBUG_INFO, front_end, parse_function

SAMPLES = sorted((Path(__file__).parents[1] / "passes" / "files").rglob("*.ll"))


def body(text):
    return f"define i32 @f(i32 %a) {{\n{text}\n}}"


@pytest.mark.parametrize(
    ("text", "line", "column", "reason"),
    [
        ("int main() {}", 1, 1, "expected a definition or a declaration, found 'int'"),
        (body("  %b = frob i32 %a"), 2, 8, "expected an instruction, found 'frob'"),
        (body("  ret i32 %b"), 2, 11, "%b is not defined"),
        (body("  ret i64 %a"), 2, 11, "%a has type i32, not i64"),
        (body("  %a = add i32 1, 2\n  ret i32 0"), 2, 3, "%a is defined twice"),
        (body("  br label %nowhere"), 2, 12, "the block %nowhere is not defined"),
        (body("  %b = add i32 1, 2"), 3, 1, "expected an instruction, found '}'"),
        (body("  ret i32 1.5"), 2, 11, "expected a value of type i32"),
        (body("  ret i32 0, !dbg !7"), 2, 19, "!7 is not defined"),
        (body("  %b = load i32, i32* null"), 2, 21, "typed pointers"),
        ("define void @f(", 1, 16, "expected a type, found the end of the input"),
        ("@a = global ptr @b", 1, 17, "@b is not defined"),
        ("@a = global i8 0\n@a = global i8 0", 2, 1, "@a is defined twice"),
        ("@a = global [2 x i8] [i8 1]", 1, 22, "the elements do not match"),
        ("@a = global i8 0, align 3", 1, 25, "a power of two"),
        ('@a = global [1 x i8] c"a', 1, 22, "expected a value"),
        ("%a = type { %b }\n%b = type { %a }", 2, 13, "contains itself"),
        ("!0 = !DILexicalBlock(scope: !0)", 1, 6, "encloses itself"),
    ],
)
def test_errors_point_at_the_fault(text, line, column, reason):
    with pytest.raises(ParseError, match=re.escape(reason)) as caught:
        parse_module(text, "a.ll")
    assert str(caught.value).startswith(f"a.ll:{line}:{column}: ")


def test_nesting_is_an_error_before_it_is_too_deep_to_print():
    with pytest.raises(ParseError, match="nested too deeply"):
        for depth in range(1, sys.getrecursionlimit()):
            constant = "getelementptr (i8, ptr " * depth + "@a" + ", i8 1)" * depth
            print_module(parse_module(f"@a = global ptr {constant}"))


def test_a_byte_order_mark_and_crlf_change_nothing():
    text = SAMPLES[0].read_text()
    saved = "\ufeff" + text.replace("\n", "\r\n")
    assert print_module(parse_module(saved)) == print_module(parse_module(text))


UNLOCATED = """
define i32 @f(i32 %arg) !dbg !3 {
  %slot = alloca i32
  store i32 %arg, ptr %slot
  br label %next
next:
  %value = load i32, ptr %slot
  %sum = add i32 %value, 1, !dbg compiler_generated(front-end)
  ret i32 %sum
}"""


@pytest.mark.parametrize(
    ("is_from_clang", "missing"), [(False, Kind.UNEXPLAINED), (True, Kind.UNKNOWN)]
)
def test_only_scaffolding_without_a_location_is_compiler_generated(is_from_clang, missing):
    module = parse_module(UNLOCATED + DEBUG_INFO, is_from_clang=is_from_clang)
    generated = Kind.COMPILER_GENERATED
    kinds = [inst.loc.kind for inst in module.functions[0].instructions()]
    assert kinds == [generated, generated, generated, missing, generated, missing]


PARAMETERS = """\
struct small { char a[3]; };
struct pair { long a; double b; };
struct large { long a[9]; };
int f(struct small s, struct pair p, struct large l, _Bool b, _Complex float c, __int128 i, int x) {
  int y = x;
  return y;
}
"""


def test_in_the_entry_block_only_receiving_parameters_needs_no_location(tmp_path):
    (tmp_path / "a.c").write_text(PARAMETERS)
    text = re.sub(r", !dbg !\d+$", "", front_end(tmp_path / "a.c", "-g"), flags=re.MULTILINE)
    instructions = parse_module(text).functions[0].instructions()
    missing = [inst.opcode for inst in instructions if inst.loc.is_unexplained]
    assert missing == ["load", "store", "load", "ret"]


def test_without_debug_info_no_location_is_missing():
    loc = parse_function("define void @f() { ret void }").entry.first.loc
    assert (loc.is_empty, loc.kind, loc.pass_name) == (True, Kind.COMPILER_GENERATED, "front-end")


def test_line_zero_is_real_and_the_front_ends():
    text = "define void @f() !dbg !3 { ret void, !dbg !DILocation(line: 0, scope: !3) }"
    loc = parse_module(text + DEBUG_INFO).functions[0].entry.first.loc
    assert (loc.is_empty, loc.kind, loc.pass_name) == (False, Kind.COMPILER_GENERATED, "front-end")


def test_a_struct_may_be_defined_after_its_use():
    module = parse_module("%outer = type { i8, [2 x %inner] }\n%inner = type { i8, x86_fp80 }")
    outer = module.struct_types["outer"]
    assert (outer.offsets, outer.size, outer.align) == ((0, 16), 80, 16)


def mutate(text, generator):
    tokens = re.findall(r"[%@!#]?[\w.]+|\S", re.sub(r";.*", "", text))
    index = generator.randrange(len(tokens))
    alike = [token for token in tokens if token[0] == tokens[index][0]]
    replacements = [[], [generator.choice(tokens)], *[[generator.choice(alike)]] * 3]
    tokens[index : index + 1] = generator.choice(replacements)
    return " ".join(tokens).replace(" :", ":").replace("- ", "-")


def test_damaged_text_is_refused_or_compiled_but_never_crashes():
    generator = random.Random(1)
    accepted = 0
    for sample in SAMPLES * 20:
        with contextlib.suppress(InputError):
            module = parse_module(mutate(sample.read_text(), generator))
            verify_module(module)
            optimize(module, PipelineOptions(level=2, verify_each=True), Tracker())
            print_module(module)
            accepted += 1
    assert 0 < accepted < len(SAMPLES) * 20
