"""Folding and the algebraic rules, against the same random expressions as LLVM compiles them."""

import random

import pytest

from compiler.ir.parser import parse_module
from compiler.passes.pipeline import PipelineOptions, optimize
from compiler.tracking.tracker import Tracker
from tests.compiler.ir.support import run_with_llvm

WIDTHS = [1, 8, 13, 32, 64]
PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
INPUTS = [0, 1, -1, 127, -128, 2**31, 2**63, 0x123456789ABCDEF]
FLOATS = ["0.0", "-0.0", "1.5", "-1.5", "1.0e-40", "3.0e+38", "1.0e+308", "0.1", "16777217.0"]
SPECIAL_FLOATS = ["0x7FF0000000000000", "0xFFF0000000000000", "0x7FF8000000000000"]


class Expression:
    """A chain of instructions that starts from `%x`, an i64, and ends in an i64."""

    def __init__(self, generator):
        self.choose = generator.choice
        self.lines = []
        self.value, self.bits = "%x", 64

    def emit(self, text, bits=None):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        self.value, self.bits = f"%v{len(self.lines) - 1}", bits or self.bits

    def constant(self):
        top = 1 << (self.bits - 1)
        return self.choose([0, 1, 2, 3, 8, 127, 128, 255, 256, -1, -2, top, top - 1]) % (2 * top)

    def operands(self):
        pair = [self.value, self.choose([self.constant()] * 4 + [self.value])]
        return "i{} {}, {}".format(self.bits, *self.choose([pair, pair, pair[::-1]]))

    def resize(self, bits):
        if bits != self.bits:
            opcode = "trunc" if bits < self.bits else self.choose(["zext", "sext"])
            self.emit(f"{opcode} i{self.bits} {self.value} to i{bits}", bits)

    def step(self):
        left = f"i{self.bits} {self.value}"
        match self.choose(["binary", "binary", "shift", "divide", "compare", "cast", "cast"]):
            case "binary":
                opcode = self.choose(["add", "sub", "mul", "and", "or", "xor"])
                self.emit(f"{opcode} {self.operands()}")
            case "shift":
                count = self.choose([0, 1, 7, 8, self.bits - 1]) % self.bits
                self.emit(f"{self.choose(['shl', 'lshr', 'ashr'])} {left}, {count}")
            case "divide" if self.bits > 1:
                opcode = self.choose(["udiv", "sdiv", "urem", "srem"])
                self.emit(f"{opcode} {left}, {self.choose([1, 2, 3, 64, -2])}")
            case "compare":
                self.emit(f"icmp {self.choose(PREDICATES)} {self.operands()}", 1)
            case _:
                self.resize(self.choose(WIDTHS))

    def integer(self):
        for _ in range(4):
            self.step()
        self.resize(64)
        return self

    def floating(self):
        """Ignores `%x`: floating point is only folded, never rewritten."""
        type = self.choose(["float", "x86_fp80", "double"])
        is_compare = self.choose([True, False, False])
        operands = []
        for _ in range(2):
            number = self.choose(FLOATS + SPECIAL_FLOATS * is_compare)
            cast = {"float": "fptrunc", "x86_fp80": "fpext", "double": "bitcast"}[type]
            if type != "double":
                self.emit(f"{cast} double {number} to {type}")
            operands.append(number if type == "double" else self.value)
        if is_compare:
            predicate = self.choose("ou") + self.choose(["eq", "ne", "lt", "le", "gt", "ge"])
            self.emit(f"fcmp {predicate} {type} {', '.join(operands)}", 1)
        else:
            self.emit(
                f"{self.choose(['fadd', 'fsub', 'fmul', 'fdiv'])} {type} {', '.join(operands)}"
            )
            if type != "double":
                self.emit(
                    f"{'fpext' if type == 'float' else 'fptrunc'} {type} {self.value} to double"
                )
            result = self.value
            # The sign of a NaN is not specified.
            self.emit(f"fcmp uno double {result}, 0.0")
            self.emit(f"select i1 {self.value}, double 42.0, double {result}")
            self.emit(f"bitcast double {self.value} to i64")
        self.resize(64)
        return self


def program(expressions):
    """Prints every expression of every input. `main` passes constants, which inlining folds."""
    body = []
    for index, expression in enumerate(expressions):
        lines = [
            *expression.lines,
            f"call i32 (ptr, ...) @printf(ptr @format, i64 {expression.value})",
        ]
        body += [line.replace("%v", f"%e{index}.") for line in lines]
    calls = [f"call void @all(i64 {number})" for number in INPUTS]
    calls += [f"call void @all(i64 {number}) alwaysinline" for number in INPUTS[2::3]]
    return "\n".join(
        [
            '@format = constant [5 x i8] c"%lx\\0A\\00"',
            "declare i32 @printf(ptr, ...)",
            *["define void @all(i64 %x) {", *body, "ret void", "}"],
            *["define i32 @main() {", *calls, "ret i32 0", "}"],
        ]
    )


@pytest.mark.parametrize(("kind", "count"), [("integer", 2500), ("floating", 600)])
def test_simplified_expressions_keep_their_values(kind, count, tmp_path):
    generator = random.Random(0)
    module = parse_module(program([getattr(Expression(generator), kind)() for _ in range(count)]))
    expected = run_with_llvm(module, tmp_path).split()
    size = len(module.globals["all"].instructions())
    optimize(module, PipelineOptions(passes=["simplify", "inline", "simplify"]), Tracker())
    assert len(module.globals["all"].instructions()) < 0.8 * size
    assert run_with_llvm(module, tmp_path).split() == expected
