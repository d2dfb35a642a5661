"""How dlcc's time and memory grow with the size of a unit, and of one function.

    python benchmarks/dlcc_scaling.py CORPUS [-O2]

Size is the front end's number of instructions. The cost of compiling an empty file is subtracted.
If growth is linear, the last two columns stay level.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

DLCC = str(Path(sys.executable).with_name("dlcc"))
LUA_UNITS = {"lapi": ["lapi"], "lua-core": ["lapi", "lcode", "ldo", "lgc", "lparser", "lvm"]}
# The time includes clang's. The peak memory is that of the Python process.
MEASURED_DLCC = """
import os, resource
from compiler.driver.main import main
assert main() == 0
print(sum(os.times()[:4]), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    kilobytes: int


def cost_of(source: Path, level: str) -> Cost:
    command = [sys.executable, "-c", MEASURED_DLCC, level, "-g", "-w", "-c", source]
    seconds, kilobytes = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()
    return Cost(float(seconds), int(kilobytes))


def instructions_in(source: Path) -> int:
    command = [DLCC, "-w", "-S", "-emit-llvm", source, "-o", "-"]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return len(re.findall(r"^  \S", text, re.MULTILINE))


def one_function(statements: int) -> str:
    """Many blocks, calls and variables, with values that are live across all of them."""
    body = [
        f"{{ int t = g(a + {n}); if (t > b) a += t * g(t); else b ^= a; }}"
        for n in range(statements)
    ]
    return "\n".join(["int g(int); int f(int a, int b) {", *body, "return a + b; }"])


def main() -> None:
    corpus, level = Path(sys.argv[1]).resolve(), [*sys.argv[2:], "-O0"][0]
    texts = {"empty": ""}
    for name, units in LUA_UNITS.items():
        texts[name] = "".join(f'#include "{corpus}/lua/{unit}.c"\n' for unit in units)
    texts["duktape"] = f'#include "{corpus}/duktape/duktape.c"\n'
    texts |= {f"function-{count}": one_function(count) for count in (500, 5000)}
    print(f"{'unit':14} {'size':>8} {'seconds':>8} {'MB':>6} {'us each':>8} {'KB each':>8}")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name, text in texts.items():
            source = Path(f"{name}.c")
            source.write_text(text)
            cost = cost_of(source, level)
            if not text:
                base = cost
                continue
            size = instructions_in(source)
            seconds, kilobytes = cost.seconds - base.seconds, cost.kilobytes - base.kilobytes
            totals = f"{name:14} {size:8} {cost.seconds:8.1f} {cost.kilobytes / 1024:6.0f}"
            print(f"{totals} {seconds / size * 1e6:8.0f} {kilobytes / size:8.1f}", flush=True)


if __name__ == "__main__":
    main()
