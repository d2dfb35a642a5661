"""Random tangles of loops, jumps and assignments keep their behaviour and their variables.

Each debug record is turned into a call that notes the variable's value, and the program prints the
notes as it runs. That shows what a debugger could, after every path, without needing one.
"""

import random

from compiler.ir.builder import Builder
from compiler.ir.constants import Undef, const_int
from compiler.ir.debug_records import VALUE
from compiler.ir.instruction import before_records
from compiler.ir.parser import parse_module
from compiler.ir.types import I32, I64
from compiler.passes.pipeline import PipelineOptions, optimize
from compiler.tracking.tracker import Tracker
from tests.compiler.ir.support import front_end, run_with_llvm

VARIABLES = "abcd"
LABELS = 2
OPTIMIZED_OUT = 0xDEAD_BEEF

PRELUDE = """
int printf(const char *, ...);
unsigned notes[4], memory[4];
int fuel;
__attribute__((noinline)) void note(int variable, unsigned value) { notes[variable] = value; }
__attribute__((noinline)) void mark(unsigned value) {
    printf("%x %x %x %x %x\\n", value, notes[0], notes[1], notes[2], notes[3]);
}
static unsigned pick(unsigned x) { if (x & 1) return 1; if (x & 2) return x; return 0; }
"""

_OPERATORS = {"plus": "add", "minus": "sub", "shr": "lshr", "shra": "ashr"}


class Generator:
    def __init__(self, seed):
        self.choose = random.Random(seed).choice

    def value(self):
        x, y, n = self.choose(VARIABLES), self.choose(VARIABLES), self.choose("0123")
        simple = [n, n, x, f"{x} + {n}", f"{x} ^ {y}", f"{x} >> {n}", f"(signed char){x}"]
        return self.choose([*simple, "p * q", f"memory[{n}]", f"pick({x})", f"({x} && {y})"])

    def condition(self):
        x, y = self.choose(VARIABLES), self.choose(VARIABLES)
        return self.choose([x, f"{x} == 1", f"{x} < {y}", f"!pick({x})", "p & 1", f"{x} && q"])

    def block(self, depth, in_loop):
        count = self.choose([0, 1, 1, 2, 3])
        return "{\n" + "".join(self.statement(depth, in_loop) for _ in range(count)) + "}\n"

    def statement(self, depth, in_loop=False):
        kinds = ["assign"] * 4 + ["mark", "mark", "store", "goto"] + ["leave"] * in_loop
        match self.choose(
            kinds + ["if", "if", "else", "while", "for", "do", "switch"] * (depth > 0)
        ):
            case "assign":
                return f"{self.choose(VARIABLES)} = {self.value()};\n"
            case "mark":
                return f"mark({self.value()});\n"
            case "store":
                return f"memory[{self.choose(VARIABLES)} & 3] = {self.value()};\n"
            case "goto":
                return (
                    f"if ({self.condition()} && fuel-- > 0) goto l{self.choose(range(LABELS))};\n"
                )
            case "leave":
                return f"if ({self.condition()}) {self.choose(['break', 'continue'])};\n"
            case "if":
                return f"if ({self.condition()}) {self.block(depth - 1, in_loop)}"
            case "else":
                arms = [self.block(depth - 1, in_loop) for _ in range(2)]
                return f"if ({self.condition()}) {arms[0]} else {arms[1]}"
            case "while":
                return f"while (fuel-- > 0 && ({self.condition()})) {self.block(depth - 1, True)}"
            case "for":
                test = f"{self.choose(VARIABLES)} = {self.value()}, fuel-- % 8 > 0"
                return f"for (; {test}; {self.choose(VARIABLES)}++) {self.block(depth - 1, True)}"
            case "do":
                return f"do {self.block(depth - 1, True)} while (fuel-- % 4 > 0);\n"
        arms = [self.block(depth - 1, in_loop) for _ in range(3)]
        cases = f"case 0: {arms[0]} case 1: {arms[1]} break; default: {arms[2]}"
        return f"switch ({self.choose(VARIABLES)}) {{ {cases} }}\n"

    def function(self, name):
        body = "".join(self.statement(2) for _ in range(5)).split(";\n")
        # A label may land inside a loop, which then has two entries.
        for label in range(LABELS):
            index = self.choose(range(len(body)))
            body[index] = f"l{label}:; {body[index]}"
        start = f"void {name}(unsigned p, unsigned q) {{ unsigned a = p, b = q, c = 0, d = 1;\n"
        return start + ";\n".join(body) + f"mark({self.value()}); }}\n"

    def program(self, count):
        functions = [self.function(f"f{index}") for index in range(count)]
        table = ", ".join(f"f{index}" for index in range(count))
        return f"""{PRELUDE}{"".join(functions)}
            void (*table[])(unsigned, unsigned) = {{{table}}};
            int main(void) {{
                for (int i = 0; i < {count} * 9; i++)
                    fuel = 30, table[i / 9](i % 3 * 0x81, i / 3 % 3);
            }}"""


def evaluate(builder, record):
    """Build what the record's DWARF expression computes."""
    if isinstance(record.value, Undef):
        return const_int(I32, OPTIMIZED_OUT)
    value = record.value
    if value.type is not I64:
        # A register holds anything above the value's own bits.
        garbage = const_int(I64, -0x55 << value.type.bits)
        value = builder.binary("or", builder.cast("zext", value, I64), garbage)
    stack = [value]
    for name, args in record.expression.operations:
        name = name.removeprefix("DW_OP_").removesuffix("_uconst")
        stack += [const_int(I64, number) for number in args]
        if name not in ("constu", "stack_value"):
            stack[-2:] = [builder.binary(_OPERATORS.get(name, name), *stack[-2:])]
    return builder.cast("trunc", stack[-1], I32)


def trace(text, options, directory):
    module = parse_module(text)
    optimize(module, options, tracker := Tracker())
    assert tracker.wrong == []
    for function in module.definitions():
        for inst in function.instructions():
            builder = Builder(before_records(inst), inst.loc)
            for record in inst.records or ():
                name = record.variable.string("name")
                if record.kind == VALUE and name in set(VARIABLES):
                    builder.loc = record.loc
                    index = const_int(I32, VARIABLES.index(name))
                    builder.call(module.globals["note"], [index, evaluate(builder, record)])
    lines = run_with_llvm(module, directory).splitlines()
    return [[int(word, 16) for word in line.split()] for line in lines]


def check(seed, count, directory):
    source = directory / f"random{seed}.c"
    source.write_text(Generator(seed).program(count))
    text = front_end(source, "-O2", "-g")
    expected = trace(text, PipelineOptions(passes=["mem2reg"]), directory)
    actual = trace(text, PipelineOptions(level=2, verify_each=True), directory)
    assert [row[0] for row in actual] == [row[0] for row in expected]
    rows = zip(actual, expected, strict=True)
    pairs = [pair for ours, right in rows for pair in zip(ours[1:], right[1:], strict=True)]
    shown = [(ours, right) for ours, right in pairs if ours != OPTIMIZED_OUT]
    assert [(ours, right) for ours, right in shown if ours != right] == []
    assert len(shown) > 0.7 * len(pairs) > count


def test_behaviour_and_variables_survive(tmp_path):
    check(seed=1, count=60, directory=tmp_path)
