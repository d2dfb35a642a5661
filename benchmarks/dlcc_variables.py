"""Check under gdb that an optimized variable is shown rightly or as optimized out.

    python benchmarks/dlcc_variables.py --count 20
    python benchmarks/dlcc_variables.py --count 20 --kind branching
    python benchmarks/dlcc_variables.py --count 20 --kind csmith
    python benchmarks/dlcc_variables.py --count 20 --at calls --compiler clang-22

At every statement of a random program built at -O2, gdb prints the initialized scalar locals,
pointers aside. They are compared with those of clang's -O0 build. With `--at calls`, gdb stops in
an external `marker` function instead, and prints its caller's.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

from elftools.elf.elffile import ELFFile

DLCC = str(Path(sys.executable).with_name("dlcc"))
REFERENCE = "clang-22"
MAX_STOPS = 150
MAX_STATEMENTS = 800
Values = dict[str, str | None]  # None: optimized out
TYPES = ["int", "int", "unsigned", "long", "unsigned char", "short", "double", "_Bool"]

READING_LOCALS = """
import json
SCALARS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_ENUM)

def shown(symbol, frame):
    try:
        value = symbol.value(frame)
        return None if value.is_optimized_out else str(value)
    except gdb.error as error:
        return None if "optimized out" in str(error) else str(error)

def locals_of(frame):
    values = {}
    block, line = frame.block(), frame.find_sal().line
    while block is not None:
        for symbol in block:
            is_local = symbol.is_argument or (symbol.is_variable and symbol.line < line)
            if is_local and symbol.type.strip_typedefs().code in SCALARS:
                values.setdefault(symbol.name, shown(symbol, frame))
        block = None if block.function else block.superblock
    return values
"""
AT_CALLS = f"""
gdb.execute("break stop")
gdb.execute("run > /dev/null")
for _ in range({MAX_STOPS}):
    if not gdb.selected_inferior().pid:
        break
    print("STOP", json.dumps(locals_of(gdb.selected_frame().older().older())))
    gdb.execute("continue")
"""
AT_STATEMENTS = f"""
gdb.execute("starti > /dev/null")
base = int(gdb.parse_and_eval("(long)&main")) - MAIN
for address in ROWS:
    gdb.Breakpoint(f"*{{base + address}}", internal=True).silent = True
for _ in range({MAX_STATEMENTS}):
    gdb.execute("continue")
    if not gdb.selected_inferior().pid:
        break
    frame = gdb.selected_frame()
    print("STOP", json.dumps([ROWS[frame.pc() - base], locals_of(frame)]))
"""


class Generator:
    """Small functions with loops, branches, calls and locals that are computed, as most are."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines = ["void marker(void);", "volatile int input = 3;", "long table[8] = {5, 9, 2};"]
        self.functions: dict[str, int] = {}
        self.names = 0

    def program(self) -> str:
        for index in range(4):
            self.function(f"f{index}")
        calls = [self.call(name, ["input"]) for name in self.functions]
        return "\n".join([*self.lines, f"int main(void) {{ table[0] = {' + '.join(calls)}; }}", ""])

    def function(self, name: str) -> None:
        parameters = [self.fresh() for _ in range(self.random.randint(1, 3))]
        signature = ", ".join(f"{self.random.choice(TYPES)} {item}" for item in parameters)
        self.lines.append(f"{self.random.choice(['static ', ''])}long {name}({signature}) {{")
        visible = self.block(parameters, depth=0)
        results = self.random.sample(visible, (len(visible) + 1) // 2)
        self.lines += [f"return {' + '.join(f'(long){item}' for item in results)};", "}"]
        self.functions[name] = len(parameters)

    def block(self, outer: list[str], depth: int) -> list[str]:
        visible = list(outer)
        for _ in range(self.random.randint(3, 8 - 2 * depth)):
            choice = self.random.random()
            if choice < 0.3:
                name = self.fresh()
                self.lines.append(f"{self.random.choice(TYPES)} {name} = {self.value(visible)};")
                visible.append(name)
            elif choice < 0.5:
                target = self.random.choice([item for item in visible if item[0] == "v"])
                self.lines.append(f"{target} = {self.value([*visible, target])};")
            elif choice < 0.6:
                self.lines.append(f"table[{self.random.randrange(8)}] = {self.value(visible)};")
            elif choice < 0.8 or depth == 2:
                self.lines.append("marker();")
            else:
                self.compound(visible, depth + 1)
        return visible

    def compound(self, visible: list[str], depth: int) -> None:
        if self.random.random() < 0.5:
            counter = self.fresh("i")
            self.lines.append(f"for (int {counter} = 0; {counter} < input; {counter}++) {{")
            self.block([*visible, counter], depth)
        else:
            self.lines.append(f"if ({self.value(visible)} & 1) {{")
            self.block(visible, depth)
            self.lines.append("} else {")
            self.block(visible, depth)
        self.lines.append("}")

    def value(self, visible: list[str]) -> str:
        if self.functions and self.random.random() < 0.15:
            return f"({self.call(self.random.choice(list(self.functions)), visible)} % 1000)"
        constant = str(self.random.randint(1, 99))
        left = self.random.choice([*visible, *visible, constant, "input", "table[1]"])
        right = self.random.choice([*visible, constant, constant])
        return f"((short){left} {self.random.choice('+-*^&')} (signed char){right})"

    def call(self, name: str, visible: list[str]) -> str:
        arguments = [f"(short){self.random.choice(visible)}" for _ in range(self.functions[name])]
        return f"{name}({', '.join(arguments)})"

    def fresh(self, prefix: str = "v") -> str:
        self.names += 1
        return f"{prefix}{self.names}"


class BranchingGenerator(Generator):
    """Also switches, jumps out of loops, early returns, and arms that only assign a constant."""

    def compound(self, visible: list[str], depth: int) -> None:
        shapes = [self.switch, self.short_if, self.loop, self.early_exit, super().compound]
        self.random.choice(shapes)(visible, depth)

    def switch(self, visible: list[str], depth: int) -> None:
        self.lines.append(f"switch ({self.value(visible)} & 3) {{")
        for label in self.random.sample(["case 0:", "case 1:", "case 2:", "default:"], 3):
            ending = self.random.choice([" break;", "\nbreak;", ""])
            self.lines += [label, self.assignment(visible) + ending]
        self.lines.append("}")

    def short_if(self, visible: list[str], depth: int) -> None:
        self.lines += [f"if ({self.condition(visible)})", self.assignment(visible)]
        if self.random.random() < 0.5:
            self.lines += ["else", self.assignment(visible)]

    def loop(self, visible: list[str], depth: int) -> None:
        counter = self.fresh("i")
        test = f"while ({counter} < input)"
        head, tail = self.random.choice([(f"{test} {{", "}"), ("do {", f"}} {test};")])
        self.lines += [f"int {counter} = 0;", head, f"{counter}++;"]
        self.jump(self.block([*visible, counter], depth), self.random.choice(["break", "continue"]))
        self.lines += [self.assignment(visible), tail]

    def early_exit(self, visible: list[str], depth: int) -> None:
        label = self.fresh("out")
        self.lines.append("{")
        self.jump(visible, self.random.choice([f"goto {label}", f"return {self.value(visible)}"]))
        self.block(visible, depth)
        self.lines += ["}", f"{label}:;"]

    def jump(self, visible: list[str], statement: str) -> None:
        test = f"if ({self.condition(visible)}) {{"
        self.lines += [test, self.assignment(visible), f"{statement};", "}"]

    def condition(self, visible: list[str]) -> str:
        first, second = (f"({self.value(visible)} & 1)" for _ in range(2))
        return self.random.choice([first, f"{first} && {second}", f"{first} || {second}"])

    def assignment(self, visible: list[str]) -> str:
        target = self.random.choice([item for item in visible if item[0] == "v"])
        copy, constant = f"(short){self.random.choice(visible)}", self.random.randint(0, 9)
        return f"{target} = {self.random.choice([copy, constant, self.value(visible)])};"


GENERATORS = {"computed": Generator, "branching": BranchingGenerator}


def csmith_program(seed: int, directory: Path) -> str:
    """A csmith program with a call of `marker` after each assignment statement."""
    command = ["csmith", "--seed", str(seed), "--max-funcs", "4", "--max-block-depth", "3"]
    text = subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True).stdout
    # csmith declares its index variables without a value. Only `main` and array setup use them.
    text = re.sub(r"^( +int [ijk](, [a-z])*);$", lambda m: _zeroed(m[1]), text, flags=re.MULTILINE)
    statement = re.compile(r"^ {4,}[(*]*[gl]_\d+[^=\n]* [-+^|&]?= .*;$", re.MULTILINE)
    return "void marker(void);\n" + statement.sub(r"\g<0>\nmarker();", text)


def _zeroed(declaration: str) -> str:
    return declaration.replace(",", " = 0,") + " = 0;"


def build(compiler: str, level: str, source: Path) -> Path:
    # The marker overwrites every register that a callee may, before gdb stops in it.
    registers = ["rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11"]
    body = "".join(f"mov $-77, %{name}; " for name in registers)
    body += "".join(f"movq %rax, %xmm{number}; " for number in range(16))
    text = f'void stop(void) {{}} void marker(void) {{ __asm__("{body}"); stop(); }}'
    marker, program = source.with_name("marker.o"), source.with_name("program")
    if not marker.exists():
        subprocess.run(["gcc", "-x", "c", "-c", "-", "-o", marker], input=text.encode(), check=True)
    flags = [level, "-g", "-w", "-fwrapv", "-fno-optimize-sibling-calls", "-I/usr/include/csmith"]
    subprocess.run([compiler, *flags, source, marker, "-o", program], check=True)
    return program


def stops(program: Path, script: str) -> list:
    path = program.with_name("observe.py")
    path.write_text(READING_LOCALS + script)
    command = ["gdb", "-batch", "-nx", "-x", path, program]
    output = subprocess.run(command, capture_output=True, text=True, timeout=300).stdout
    return [json.loads(line[5:]) for line in output.splitlines() if line.startswith("STOP ")]


def judge(expected: Values, shown: Values, place: str) -> Counter[str]:
    """Counts of the values that are right, optimized out and wrong. Prints the wrong ones."""
    counts: Counter[str] = Counter()
    for name, value in expected.items():
        verdict = {value: "right", None: "optimized out"}.get(shown.get(name), "wrong")
        counts[verdict] += 1
        if verdict == "wrong":
            print(f"{place}: {name} is {value}, not {shown[name]}")
    return counts


def compare(compiler: str, source: Path) -> Counter[str]:
    """Judge the caller's variables at each call of `marker`."""
    plain, optimized = (stops(build(compiler, level, source), AT_CALLS) for level in ("-O0", "-O2"))
    counts: Counter[str] = Counter()
    for number, (expected, shown) in enumerate(zip(plain, optimized, strict=True)):
        counts += judge(expected, shown, f"{source.name}, call {number}")
    return counts


def statement_rows(program: Path, source: Path) -> str:
    """For gdb's script: the source's is_stmt lines by address, but for functions' first rows."""
    rows: dict[int, list[int]] = {}
    with program.open("rb") as stream:
        elf = ELFFile(stream)
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        starts = {item.name: item["st_value"] for item in symbols}
        dwarf = elf.get_dwarf_info()
        table = dwarf.line_program_for_CU(next(dwarf.iter_CUs()))
        for row in (entry.state for entry in table.get_entries() if entry.state):
            is_ours = Path(table["file_entry"][row.file].name.decode()).name == source.name
            if is_ours and row.is_stmt and row.line and not row.end_sequence:
                rows.setdefault(row.address, []).append(row.line)
    for address in starts.values():
        rows.pop(address, None)
    return f"MAIN = {starts['main']}\nROWS = {rows}\n"


def compare_at_statements(compiler: str, source: Path) -> Counter[str]:
    """Judge the variables at every is_stmt row, for the last statement at its address.

    The optimized program must pass its statements in the order of the reference, and may skip some.
    Of several stops in a row on one line, only the first is where its statement starts.
    """
    runs = []
    for name, level in ((REFERENCE, "-O0"), (compiler, "-O2")):
        program = build(name, level, source)
        runs.append(stops(program, statement_rows(program, source) + AT_STATEMENTS))
    is_cut_short = len(runs[0]) == MAX_STATEMENTS
    plain = [next(group) for _, group in groupby(runs[0], lambda stop: stop[0][-1])]
    passed = [lines[-1] for lines, _ in plain]
    # A line such as a `}` may have no code at -O0. Opening lines have no values there yet.
    is_compared = set(passed).__contains__
    counts: Counter[str] = Counter()
    position = 0
    for lines, shown in runs[1]:
        before = position
        for line in filter(is_compared, lines):
            if position and line == passed[position - 1]:
                continue
            if line not in passed[position:]:
                counts["out of order"] += not is_cut_short
                return counts
            position = passed.index(line, position) + 1
        if is_compared(lines[-1]) and position > before:
            counts += judge(plain[position - 1][1], shown, f"{source.name}:{lines[-1]}")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--kind", choices=[*GENERATORS, "csmith"], default="computed")
    parser.add_argument("--at", choices=["statements", "calls"], default="statements")
    parser.add_argument("--compiler", default=DLCC)
    options = parser.parse_args()
    measure = compare if options.at == "calls" else compare_at_statements
    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        for seed in range(options.first_seed, options.first_seed + options.count):
            source = Path(name, f"seed{seed}.c")
            if options.kind == "csmith":
                source.write_text(csmith_program(seed, source.parent))
            else:
                source.write_text(GENERATORS[options.kind](seed).program())
            total += measure(options.compiler, source)
    disordered = total.pop("out of order", 0)
    if disordered:
        print(f"{disordered} programs stopped where the reference did not")
    share = total["right"] / total.total()
    print(f"{total.total()} values: {share:.1%} available, {total['wrong']} wrong")
    return 1 if total["wrong"] or disordered else 0


if __name__ == "__main__":
    sys.exit(main())
