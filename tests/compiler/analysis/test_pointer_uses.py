import pytest

from compiler.analysis.pointer_uses import find_pointer_uses
from compiler.ir.builder import Builder
from compiler.ir.instruction import before
from compiler.ir.parser import parse_module
from compiler.ir.types import I8
from compiler.passes import dce, sroa
from tests.compiler.ir.support import parse_function


def uses_of_argument(body, parameter="ptr", **options):
    text = f"declare void @g(ptr)\ndefine void @f({parameter} %p, i64 %n) {{ {body}\n ret void }}"
    return find_pointer_uses(parse_function(text).args[0], **options)


def offsets(uses):
    assert uses.escape is None
    return [access.offset for access in uses.accesses]


THROUGH_CASTS = """
    %a = getelementptr { i8, [4 x i32] }, ptr %p, i64 1, i32 1, i64 2
    %b = bitcast ptr %a to ptr
    %c = getelementptr i16, ptr %b, i32 -1
    store i8 0, ptr %c"""


def test_offsets_add_up_through_geps_and_casts():
    assert offsets(uses_of_argument(THROUGH_CASTS)) == [30]


def test_the_cheap_mode_finds_the_same_accesses_without_offsets():
    assert offsets(uses_of_argument(THROUGH_CASTS, track_offsets=False)) == [None]


def test_a_variable_index_makes_the_offset_unknown():
    body = "%a = getelementptr i8, ptr %p, i64 %n\n%b = getelementptr i8, ptr %a, i64 1\n"
    assert offsets(uses_of_argument(body + "store i8 0, ptr %b")) == [None]


def test_the_offset_wraps_at_the_pointers_width():
    body = """
        %far = getelementptr i8, ptr %p, i64 4294967297
        %narrow = addrspacecast ptr %far to ptr addrspace(270)
        store i8 0, ptr %far
        store i8 0, ptr addrspace(270) %narrow"""
    assert offsets(uses_of_argument(body)) == [2**32 + 1, 1]


def test_a_cycle_of_phis_is_walked_once():
    body = """br label %loop
        loop: %q = phi ptr [ %p, %0 ], [ %next, %loop ]
        %next = getelementptr i8, ptr %q, i64 1
        store i8 0, ptr %q
        br i1 true, label %loop, label %exit
        exit:"""
    assert offsets(uses_of_argument(body)) == [None]


@pytest.mark.parametrize(
    ("body", "opcode"),
    [
        ("call void @g(ptr %p)", "call"),
        ("store ptr %p, ptr null", "store"),
        ("store ptr %p, ptr %p", "store"),
        ("%a = ptrtoint ptr %p to i64", "ptrtoint"),
        ("%a = cmpxchg ptr null, ptr null, ptr %p seq_cst seq_cst", "cmpxchg"),
        ("%a = getelementptr i8, ptr %p, <2 x i64> zeroinitializer", "getelementptr"),
        ("%a = insertelement <2 x ptr> poison, ptr %p, i32 0", "insertelement"),
    ],
)
def test_escapes(body, opcode):
    assert uses_of_argument(body).escape.opcode == opcode


def test_a_vector_of_pointers_escapes_as_a_root():
    assert uses_of_argument("", parameter="<2 x ptr>").escape is not None


def test_a_global_is_followed_through_constant_expressions():
    module = parse_module("""
        @a = internal global [4 x i32] zeroinitializer
        @b = internal global i32 0
        @holder = global ptr @b
        define void @f() {
          store i32 1, ptr getelementptr (i32, ptr @a, i64 3)
          ret void
        }""")
    assert offsets(find_pointer_uses(module.globals["a"])) == [12]
    assert find_pointer_uses(module.globals["b"]).escape is module.globals["holder"]


def test_a_chain_100_000_deep():
    depth = 100_000
    function = parse_function(f"define i8 @f() {{ %a = alloca [{depth + 1} x i8]\n ret i8 0 }}")
    alloca, ret = function.entry
    builder = Builder(before(ret), ret.loc)
    pointer = alloca
    for _ in range(depth):
        pointer = builder.offset(pointer, 1)
    ret.set_operand(0, builder.load(I8, pointer, 1))
    assert offsets(find_pointer_uses(alloca)) == [depth]
    sroa.run(function)
    dce.run(function)
    assert function.instructions() == [ret]
