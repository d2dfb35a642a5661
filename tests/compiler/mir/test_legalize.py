"""Random IR at widths that C seldom reaches must compute what clang's build of it computes."""

import random

import pytest

from tests.compiler.running import build, run
from tests.tools import need

WIDTHS = [1, 2, 7, 8, 16, 24, 31, 32, 33, 48, 63, 64, 65, 80, 96, 128, 136, 192]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
BINARY_INTRINSICS = ["smin", "umax", "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat"]
OVERFLOWS = ["sadd", "uadd", "ssub", "usub", "smul", "umul"]
HARNESS = """
#include <stdio.h>
void compute(unsigned char *in);
void show(int number, unsigned long *value) {
  printf("%d: %lx %lx %lx\\n", number, value[2], value[1], value[0]);
}
int main(void) {
  unsigned char in[24];
  for (int round = 0; round < 6; round++) {
    for (int i = 0; i < 24; i++)
      in[i] = round < 2 ? -round : (i + 3) * (i + round) * 37 >> round % 3;
    compute(in);
  }
}
"""


class RandomFunction:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.declarations = set()
        self.values = {}

    def text(self, length):
        for width in WIDTHS:
            self.values[width] = [self.emit(f"trunc i256 %all to i{width}")]
        for number in range(length):
            width = self.random.choice(WIDTHS)
            value = self.operation(width)
            self.values[width].append(value)
            self.lines.append(f"store i256 {self.emit(f'zext i{width} {value} to i256')}, ptr %out")
            self.lines.append(f"call void @show(i32 {number}, ptr %out)")
        start = [
            "%out = alloca i256",
            "%some = load i192, ptr %in",
            "%all = zext i192 %some to i256",
        ]
        body = "\n".join([*start, *self.lines, "ret void"])
        declarations = "\n".join(["declare void @show(i32, ptr)", *sorted(self.declarations)])
        return f"{declarations}\ndefine void @compute(ptr %in) {{\n{body}\n}}\n"

    def emit(self, instruction):
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def operand(self, width):
        if self.random.random() < 0.75:
            return self.random.choice(self.values[width])
        choices = [0, 1, -1, 1 << width - 1, 4, 7, self.random.getrandbits(width)]
        return str(self.random.choice(choices) % (1 << width))

    def call(self, name, width, operands, result=None, flag=""):
        type = f"i{width}"
        parameters = ", ".join([type] * len(operands) + ["i1"] * bool(flag))
        self.declarations.add(f"declare {result or type} @llvm.{name}.{type}({parameters})")
        arguments = ", ".join(f"{type} {operand}" for operand in operands)
        return self.emit(f"call {result or type} @llvm.{name}.{type}({arguments}{flag})")

    def operation(self, width):
        choose, type, other = self.random.choice, f"i{width}", self.random.choice(WIDTHS)
        a, b, c = (self.operand(width) for _ in range(3))
        match self.random.randrange(11):
            case 0:
                return self.emit(
                    f"{choose(['shl', 'lshr', 'ashr'])} {type} {a}, {self.below(b, width)}"
                )
            case 1 if width > 2:
                positive = self.emit(f"or {type} {self.emit(f'lshr {type} {b}, 1')}, 1")
                divisor = choose([positive, "2", "7", "16"])
                return self.emit(
                    f"{choose(['udiv', 'sdiv', 'urem', 'srem'])} {type} {a}, {divisor}"
                )
            case 2:
                compared = f"i{other} {self.operand(other)}, {self.operand(other)}"
                condition = self.emit(f"icmp {choose(PREDICATES)} {compared}")
                return self.emit(f"select i1 {condition}, {type} {a}, {type} {b}")
            case 3 if other != width:
                cast = "trunc" if other > width else choose(["zext", "sext"])
                return self.emit(f"{cast} i{other} {self.operand(other)} to {type}")
            case 4:
                return self.call(choose(["ctlz", "cttz", "abs"]), width, [a], flag=", i1 false")
            case 5:
                names = ["ctpop", "bitreverse", *["bswap"] * (width % 16 == 0)]
                return self.call(choose(names), width, [a])
            case 6 if width <= 128:  # clang itself fails beyond that
                return self.call(choose(["fshl", "fshr"]), width, [a, choose([a, b]), c])
            case 7:
                return self.call(choose(BINARY_INTRINSICS), width, [a, b])
            case 8:
                pair = f"{{{type}, i1}}"
                result = self.call(f"{choose(OVERFLOWS)}.with.overflow", width, [a, b], pair)
                wrapped, flag = (self.emit(f"extractvalue {pair} {result}, {n}") for n in (0, 1))
                return self.emit(f"select i1 {flag}, {type} {c}, {type} {wrapped}")
            case 9:
                self.lines.append(f"store volatile {type} {a}, ptr %out")
                return self.emit(f"load volatile {type}, ptr %out")
        return self.emit(f"{choose(['add', 'sub', 'mul', 'and', 'or', 'xor'])} {type} {a}, {b}")

    def below(self, value, width):
        """A shift amount that is defined."""
        if width == 1 or value.isdigit():
            return str(self.random.randrange(width))
        return self.emit(f"urem i{width} {value}, {width}")


@pytest.mark.parametrize("seed", range(3))
def test_random_operations(tmp_path, seed):
    ours = build(tmp_path, RandomFunction(seed).text(300), "-c", name="random.ll")
    (tmp_path / "harness.c").write_text(HARNESS)
    for name, source in (("ours", ours), ("theirs", "random.ll")):
        run(need("clang-22"), "-w", "harness.c", source, "-o", name, cwd=tmp_path)
    assert run(tmp_path / "ours").splitlines() == run(tmp_path / "theirs").splitlines()
