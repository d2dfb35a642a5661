"""Minimum and maximum, folded and lowered, bit for bit."""

import pytest

from compiler.ir.debug_loc import DebugLoc
from compiler.mir.cse_builder import CSEBuilder
from compiler.mir.function import Function
from compiler.mir.types import F16, F32, F64, F80, F128
from tests.compiler.running import build, run

# Each format's name in IR and in an intrinsic, and its 1, infinity and quiet bit.
FORMATS = {
    F16: ("half", 0x3C00, 0x7C00, 1 << 9),
    F32: ("float", 0x3F800000, 0x7F800000, 1 << 22),
    F64: ("double", 0x3FF << 52, 0x7FF << 52, 1 << 51),
    F80: ("x86_fp80", 0x3FFF8 << 60, 0x7FFF8 << 60, 1 << 62),
    F128: ("fp128", 0x3FFF << 112, 0x7FFF << 112, 1 << 111),
}
OPERATIONS = ["minimumnum", "maximumnum", "minnum", "maxnum", "minimum", "maximum"]
# Two operands, which are tried in both orders, and the result of each operation.
CASES = """
    1     -1     -1    1     -1    1     -1    1
    -inf  -1     -inf  -1    -inf  -1    -inf  -1
    0     -0     -0    0     -0    0     -0    0
    -0    -0     -0    -0    -0    -0    -0    -0
    qnan  1      1     1     1     1     qnan  qnan
    -qnan inf    inf   inf   inf   inf   -qnan -qnan
    snan  1      1     1     qnan  qnan  qnan  qnan
    snan  -0     -0    -0    qnan  qnan  qnan  qnan
    qnan  qnan   qnan  qnan  qnan  qnan  qnan  qnan
    snan  qnan   qnan  qnan  qnan  qnan  qnan  qnan
    snan  snan   qnan  qnan  qnan  qnan  qnan  qnan
"""


def cases(type):
    _, unity, infinity, quiet = FORMATS[type]
    values = {
        "0": 0,
        "1": unity,
        "inf": infinity,
        "snan": infinity | 5,
        "qnan": infinity | quiet | 5,
    }
    values |= {f"-{name}": bits | type.sign_bit for name, bits in values.items()}
    for text in CASES.strip().splitlines():
        left, right, *results = (values[word] for word in text.split())
        for operation, result in zip(OPERATIONS, results, strict=True):
            yield operation, left, right, result
            yield operation, right, left, result


@pytest.mark.parametrize("type", FORMATS, ids=str)
def test_folded(type):
    function = Function("f", ".L", DebugLoc.unknown())
    builder = CSEBuilder(function, function.entry_loc)
    for operation, left, right, result in cases(type):
        operands = function.constant(type, left), function.constant(type, right)
        folded = builder.build(f"G_F{operation.upper()}", type, *operands)
        assert folded.constant == result, (operation, hex(left), hex(right))


@pytest.mark.parametrize("type", FORMATS, ids=str)
def test_lowered(tmp_path, type):
    name = FORMATS[type][0]
    ir = [
        f"""
        declare {name} @llvm.{operation}.{type}({name}, {name})
        define void @{operation}(ptr %out, ptr %a, ptr %b) {{
          %x = load {name}, ptr %a
          %y = load {name}, ptr %b
          %z = call {name} @llvm.{operation}.{type}({name} %x, {name} %y)
          store {name} %z, ptr %out
          ret void
        }}"""
        for operation in OPERATIONS
    ]
    lowered = build(tmp_path, "".join(ir), "-c", name="lowered.ll")

    def operand(bits):
        return f"(long[]){{{bits & (1 << 64) - 1:#x}, {bits >> 64:#x}}}"

    calls = [f"show({name}, {operand(a)}, {operand(b)});" for name, a, b, _ in cases(type)]
    text = f"""
        #include <stdio.h>
        typedef void operation(long *, long *, long *);
        operation {", ".join(OPERATIONS)};
        void show(operation *f, long *a, long *b) {{
          long out[2] = {{0}};
          f(out, a, b);
          printf("%lx%016lx ", out[1], out[0]);
        }}
        int main(void) {{ {" ".join(calls)} }}
    """
    results = [int(word, 16) for word in run(build(tmp_path, text, lowered)).split()]
    assert results == [result for *_, result in cases(type)]
