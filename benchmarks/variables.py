"""Hold `dlcov bisect --variable` to gdb, on random variables of a program that runs.

    python benchmarks/variables.py BUILD [--count 50] [--seed 1] -- PROGRAM ARGUMENT...

gdb stops once on each of many random lines of the build's sources, and prints the variables there.
For those that it calls optimized out, dlcov should name a pass. For those that it prints, dlcov
should say `available`. BUILD has a compile_commands.json.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import dlcov

LINES_PER_SAMPLE = 30
IN_GDB = """
import json
seen = []

class Once(gdb.Breakpoint):
    def stop(self):
        frame = gdb.selected_frame()
        file, line = self.location.rsplit(":", 1)
        if self.enabled and frame.find_sal().line == int(line):
            names, block = set(), frame.block()
            while block is not None:
                for symbol in block:
                    is_label = symbol.type.name == "__CORE_ADDR"
                    is_data = (symbol.is_variable or symbol.is_argument) and not is_label
                    if is_data and symbol.name not in names:
                        names.add(symbol.name)
                        value = symbol.value(frame).format_string(max_elements=1)
                        seen.append([self.location, symbol.name, value != "<optimized out>"])
                block = None if block.function else block.superblock
        self.enabled = False
        return False

gdb.execute("set breakpoint pending off")
for place in json.load(open(PLACES)):
    try:
        Once(place, internal=True)
    except gdb.error:
        pass
gdb.execute("run")
json.dump(seen, open(PLACES, "w"))
"""


def seen_by_gdb(places, program):
    """Return (place, variable, whether gdb printed it) for the first stop at each place."""
    with tempfile.TemporaryDirectory() as name:
        exchange, script = Path(name, "places.json"), Path(name, "script.py")
        exchange.write_text(json.dumps(places))
        script.write_text(f"PLACES = {str(exchange)!r}\n{IN_GDB}")
        command = ["gdb", "-nx", "-batch", "-x", script, "--args", *program]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return json.loads(exchange.read_text())


def draw(build, program, count, seed):
    """Return random (place, variable) pairs: those that gdb cannot print, and those that it can."""
    entries = json.loads((build / "compile_commands.json").read_text())
    sources = sorted(Path(entry["directory"], entry["file"]) for entry in entries)
    places = [
        f"{source}:{number}"
        for source in sources
        for number in range(1, source.read_bytes().count(b"\n") + 1)
    ]
    chance = random.Random(seed)
    seen = seen_by_gdb(chance.sample(places, LINES_PER_SAMPLE * count), program)
    pools = [
        sorted((place, name) for place, name, shown in seen if shown == printed)
        for printed in (False, True)
    ]
    print(f"gdb cannot print {len(pools[0])} variables, and prints {len(pools[1])}")
    return [chance.sample(pool, count) for pool in pools]


def ask(build, place, name):
    """Return the status, the pass, the cause, and whether it has only an entry value."""
    answer = dlcov.bisect_variable(place, name, build, settings=dlcov.load_settings(jobs=1))
    outcome = (str(answer.status), answer.step and answer.step.name, str(answer.cause))
    print(Path(place).name, name, *outcome, answer.before[:1], answer.after[:1], flush=True)
    return (*outcome, answer.entry_value)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("build", type=Path)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("program", nargs="+")
    options = parser.parse_args()
    samples = draw(options.build, options.program, options.count, options.seed)
    lost, printed = ([ask(options.build, *pair) for pair in sample] for sample in samples)
    named = sum(culprit is not None for _, culprit, _, _ in lost)
    available = sum(status == "available" for status, *_ in printed)
    print(f"Of {len(lost)} that gdb cannot print, dlcov names a pass for {named}")
    print(f"Of {len(printed)} that gdb prints, dlcov says available for {available}")
    for (status, culprit, cause, entry_value), count in Counter(lost).most_common():
        print(f"{count:4} {status} {culprit} {cause}{', an entry value' * entry_value}")


if __name__ == "__main__":
    main()
