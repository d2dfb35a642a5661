import subprocess

import pytest

from compiler.ir.parser import parse_module
from compiler.ir.verifier import VerifyError, verify_module
from tests.compiler.ir.support import DEBUG_INFO, named
from tests.tools import need

OTHER_FUNCTION = '!5 = distinct !DISubprogram(name: "g", spFlags: DISPFlagDefinition, unit: !0)'


def module_text(body):
    header = "define i32 @f(i32 %a, i1 %c) personality ptr null !dbg !3"
    return f"declare i32 @g(i32)\n{header} {{\nentry:\n{body}\n}}{DEBUG_INFO}{OTHER_FUNCTION}"


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("%x = add i32 %y, 1\n%y = add i32 %a, 1\nret i32 %x", "does not dominate"),
        (
            "br i1 %c, label %l, label %r\nl: %x = add i32 %a, 1\nbr label %r\nr: ret i32 %x",
            "does not dominate",
        ),
        (
            "%x = invoke i32 @g(i32 0) to label %ok unwind label %pad\nok: ret i32 0\n"
            "pad: %e = landingpad i8 cleanup\nret i32 %x",
            "does not dominate",
        ),
        (
            "br i1 %c, label %l, label %r\nl: br label %r\nr: %x = phi i32 [0, %l]\nret i32 %x",
            "one entry for each predecessor",
        ),
        (
            "br label %b\nb: %x = add i32 1, 1\n%y = phi i32 [0, %entry]\nret i32 0",
            "only phis may come before",
        ),
        ("br label %entry", "is the entry block"),
        ("br label %pad\npad: %e = landingpad i8 cleanup\nret i32 0", "branch to no pad"),
        ("catchret from none to label %b\nb: ret i32 0", "must be a catchpad"),
        ("ret i8 0", "must return i32"),
        ("br i32 %a, label %b, label %b\nb: ret i32 0", "an i1 and two targets"),
        ("%x = fadd i32 %a, %a\nret i32 0", "floating-point"),
        ("%x = zext i32 %a to i8\nret i32 0", "cannot turn i32 into i8"),
        ("%x = load i8, i32 %a\nret i32 0", "not a pointer"),
        ("%x = getelementptr {i8}, ptr null, i32 0, i32 1\nret i32 0", "names no member"),
        ("%x = call i32 (i32) @g(i1 %c)\nret i32 0", "arguments do not match"),
        ("switch i32 %a, label %b [i32 1, label %b i32 1, label %b]\nb: ret i32 0", "once"),
        ("ret i32 0, !dbg !DILocation(line: 1, scope: !5)", "in another function"),
        (
            "#dbg_value(i32 0, !4, !DIExpression(), !DILocation(line: 1, scope: !5))\nret i32 0",
            "its variable's function",
        ),
    ],
)
def test_what_llvm_rejects_is_rejected(body, problem):
    text = module_text(body)
    with pytest.raises(VerifyError, match=problem):
        verify_module(parse_module(text))
    command = [need("opt-22"), "-disable-output"]
    assert subprocess.run(command, input=text.encode(), capture_output=True).stderr


def erase_while_used(function):
    named(function, "x").erase()


def bypass_the_use_list(function):
    function.entry.last.operands[0] = function.args[0]


def forget_the_terminator(function):
    function.entry.last.erase()


def set_no_location(function):
    function.entry.last.loc = None


def leave_a_clone_unplaced(function):
    function.entry.last.clone()


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (erase_while_used, "is deleted"),
        (bypass_the_use_list, "does not list this use"),
        (forget_the_terminator, "has no terminator"),
        (set_no_location, "not a DebugLoc"),
        (leave_a_clone_unplaced, "not in the function"),
    ],
)
def test_a_passes_mistakes_are_caught(damage, problem):
    module = parse_module(module_text("%x = add i32 %a, 1\nret i32 %x"))
    verify_module(module)
    damage(module.functions[-1])
    with pytest.raises(VerifyError, match=problem):
        verify_module(module)
