"""Measure `dlcov advise` on the corpus: its cost, and whether a real rebuild bears it out.

    python benchmarks/advise.py lua|lz4|googletest COMPILER [--timed]

The cost is CPU time, of dlcov and all that it runs, over that of the plain build, with the probe
built beforehand and nothing cached. Each set that `advise` names is then built for real. With
--timed, Lua's sets are also timed against a budget of 5%, by CPU time.
"""

import argparse
import json
import shlex
import sys
import tempfile
from pathlib import Path

from passes import build, dlcov, timed

from dlcov import load_settings, measure_paths

WORKLOAD = """
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
local words, counts = {}, {}
for i = 1, 60000 do words[i] = string.format("%x", i * 2654435761 % 99991) end
table.sort(words)
for _, word in ipairs(words) do counts[word] = (counts[word] or 0) + 1 end
assert(#table.concat(words, " "):gsub("%d+", "n") > 0 and fib(29) == 514229)
"""
# Each set is built once, so that a round costs only its runs.
REBUILD = """
program=lua-$(echo "$*" | cksum | tr -d ' ')
test -e "$program" || {compiler} -O2 -g "$@" *.c -o "$program" -lm
ln -sf "$program" lua
"""


def rebuild(root, flags):
    """Return the lines and the code of a real build with more flags."""
    objects = Path(tempfile.mkdtemp(dir=root))
    for entry in json.loads((root / "compile_commands.json").read_text()):
        *words, output = entry["arguments"]
        timed([*words, str(objects / output), *flags], root)
    return lines_and_code(root, sorted(objects.iterdir()))


def lines_and_code(root, objects):
    """Return the lines as `dlcov check` counts them, and the code as llvm-objdump prints it."""
    settings = load_settings(jobs=1, source_root=str(root))
    code = [timed(["llvm-objdump-22", "-dr", path.name], path.parent)[1] for path in objects]
    return measure_paths(objects, settings).totals.lines, code


def report(root, advice, name, plain_code):
    option = next((each for each in advice["options"] if each["flags"] == advice[name]), None)
    if option is None:
        print(f"{name}: nothing")
        return
    now = advice["current"]
    lines, code = rebuild(root, option["flags"])
    print(
        f"{name}: {shlex.join(option['flags'])}\n"
        f"  own lines {option['own_lines'] / now['own_lines'] - 1:+.1%},"
        f" variables {option['variable_coverage'] - now['variable_coverage']:+.1f},"
        f" code {option['code_bytes'] / now['code_bytes'] - 1:+.1%}, timing {option['timing']}\n"
        f"  predicted {option['lines']:,} lines, same code {option['same_code']};"
        f" rebuilt {lines:,} lines, same code {code == plain_code}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", choices=["lua", "lz4", "googletest"])
    parser.add_argument("compiler", type=shlex.split)
    parser.add_argument("--timed", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        plain = sum(build(arguments.project, arguments.compiler, root).values())
        lines, code = lines_and_code(root, sorted(root.glob("*.o")))
        (root / "warm.i").write_text("int f(void) { return 0; }\n")
        dlcov(root, "passes", "--", *arguments.compiler, "-g", "-c", "warm.i")
        options = [".", "-j1", "--time-budget", "100000"]
        seconds, advice = dlcov(root, "advise", *options, "--no-cache")
        print(f"cost {seconds / plain:.1f} plain builds of {plain:.1f} s")
        print(f"now {advice['current']}; the objects have {lines:,} lines")
        for kind in ("recommended", "alternative"):
            report(root, advice, kind, code)
        if arguments.timed:
            (root / "work.lua").write_text(WORKLOAD)
            (root / "rebuild").write_text(REBUILD.format(compiler=shlex.join(arguments.compiler)))
            options += ["--rebuild", "sh rebuild", "--benchmark", "./lua work.lua", "--cpu-time"]
            _, advice = dlcov(root, "advise", *options, "--timing-budget", "100000")
            report(root, advice, "recommended", code)
            json.dump([each for each in advice["options"] if each["timing"]], sys.stdout, indent=1)


if __name__ == "__main__":
    main()
