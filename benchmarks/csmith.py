"""Compile random programs with dlcc, and compare their checksums with gcc's.

    python benchmarks/csmith.py --count 200 -- -O0 -g
    python benchmarks/csmith.py --count 200 -- -O2 -g

A seed counts only if gcc's program ends within a second. Programs and gcc's output are cached.
"""

import argparse
import itertools
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

DLCC = Path(sys.executable).with_name("dlcc")
INCLUDES = ["-w", "-I/usr/include/csmith"]
REFERENCE_SECONDS = 1
OUR_SECONDS = 60


def expected_output(seed: int, cache: Path, csmith_flags: list[str]) -> str | None:
    """What gcc's build of the program prints, or None if that runs too long."""
    source, answer = cache / f"{seed}.c", cache / f"{seed}.out"
    if not source.exists():
        command = ["csmith", "--seed", str(seed), *csmith_flags]
        text = subprocess.run(command, cwd=cache, check=True, capture_output=True).stdout
        program = cache / f"{seed}.gcc"
        subprocess.run(["gcc", *INCLUDES, "-x", "c", "-", "-o", program], input=text, check=True)
        try:
            result = subprocess.run([program], capture_output=True, timeout=REFERENCE_SECONDS)
            if result.returncode == 0:
                answer.write_bytes(result.stdout)
        except subprocess.TimeoutExpired:
            pass
        program.unlink()
        source.write_bytes(text)
    return answer.read_text() if answer.exists() else None


def find_fault(source: Path, expected: str, flags: list[str]) -> str | None:
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "program")
        command = [DLCC, *INCLUDES, *flags, source, "-o", program]
        build = subprocess.run(command, capture_output=True, text=True)
        # A warning is a fault too: it reports an unexplained or wrong location.
        if build.returncode or build.stderr:
            return build.stderr.strip().rpartition("\n")[2]
        try:
            result = subprocess.run([program], capture_output=True, text=True, timeout=OUR_SECONDS)
        except subprocess.TimeoutExpired:
            return "the program does not end"
    if result.returncode or result.stdout != expected:
        return f"exit {result.returncode} and {result.stdout!r}, where gcc gives {expected!r}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--csmith-flags", default="", help="such as '--max-funcs 5'")
    parser.add_argument("--cache", type=Path, help="one directory per set of csmith flags")
    parser.add_argument("flags", nargs="*", help="dlcc's options")
    options = parser.parse_args()
    name = "".join(options.csmith_flags.split()) or "default"
    cache = (options.cache or Path.home() / ".cache" / "dlcov-csmith" / name).resolve()
    cache.mkdir(parents=True, exist_ok=True)

    tried = faults = 0
    for seed in itertools.count(options.first_seed):
        expected = expected_output(seed, cache, shlex.split(options.csmith_flags))
        if expected is None:
            continue
        source = cache / f"{seed}.c"
        fault = find_fault(source, expected, options.flags)
        tried += 1
        if fault is not None:
            faults += 1
            print(f"{source}: {fault}", flush=True)
        if tried % 25 == 0 or tried >= options.count:
            print(f"{tried - faults} of {tried} match gcc, up to seed {seed}", flush=True)
        if tried >= options.count:
            break
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
