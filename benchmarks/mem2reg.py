"""Time and memory of mem2reg on a block with N allocas and N successors.

    python benchmarks/mem2reg.py

Exits with 1 if either grows more than 15 times from N = 1,000 to N = 10,000.
"""

import gc
import sys
import time
import tracemalloc

from compiler.ir.module import Function
from compiler.ir.parser import parse_module
from compiler.passes import mem2reg

SIZES = (1_000, 10_000)
MAX_GROWTH = 15
REPEATS = 5


def wide_function(size: int) -> Function:
    """Each successor reads one variable and writes another, and all meet at a phi."""
    lines = ["define i32 @f(i32 %n) {"]
    lines += [f"%v{i} = alloca i32\nstore i32 {i}, ptr %v{i}" for i in range(size)]
    cases = " ".join(f"i32 {i}, label %b{i}" for i in range(size))
    lines.append(f"%result = alloca i32\nswitch i32 %n, label %exit [{cases}]")
    for i in range(size):
        lines += [
            f"b{i}: %x{i} = load i32, ptr %v{i}",
            f"store i32 %x{i}, ptr %v{(i + 1) % size}",
            f"store i32 %x{i}, ptr %result",
            "br label %exit",
        ]
    lines.append("exit: %r = load i32, ptr %result\nret i32 %r }")
    return parse_module("\n".join(lines)).functions[0]


def seconds(size: int) -> float:
    function = wide_function(size)
    start = time.process_time()
    mem2reg.run(function)
    return time.process_time() - start


def peak_bytes(size: int) -> int:
    function = wide_function(size)
    tracemalloc.start()
    mem2reg.run(function)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> int:
    gc.disable()  # as in dlcc
    times = [min(seconds(size) for _ in range(REPEATS)) for size in SIZES]
    peaks = [peak_bytes(size) for size in SIZES]
    for size, elapsed, peak in zip(SIZES, times, peaks, strict=True):
        print(f"N = {size:>6,}: {elapsed * 1000:7.1f} ms {peak / 1e6:6.2f} MB")
    time_growth, memory_growth = times[1] / times[0], peaks[1] / peaks[0]
    print(f"growth: time {time_growth:.1f}x, memory {memory_growth:.1f}x (limit {MAX_GROWTH}x)")
    return int(max(time_growth, memory_growth) > MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
