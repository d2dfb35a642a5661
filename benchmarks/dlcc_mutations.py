"""Break each of dlcc's location rules in turn, and check that a test notices.

    python benchmarks/dlcc_mutations.py

It works on a copy of the compiler and its tests. Exits with 1 if a mutant survives.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
GENERATED = "DebugLoc.compiler_generated()"
BACK_END = "x86/test_location_rules.py"
PASSES = "passes/test_location_rules.py"
CHECKER = "tracking/test_wrong_locations.py"
MARKERS = "debuginfo/test_markers.py"


class Mutation(NamedTuple):
    old: str
    new: str
    tests: str


MUTATIONS = {
    "mir/phis.py": [
        Mutation("instructions[-1].loc", "instructions[0].loc", BACK_END),
        Mutation("loc.or_else(phi.loc)", "phi.loc", BACK_END),
        Mutation("loc.or_else(phi.loc)", "loc", BACK_END),
        Mutation("len(predecessor.successors) == 1", "True", BACK_END),
        Mutation("loc.without_atom()", "loc", BACK_END),
    ],
    "x86/spill.py": [
        Mutation("size, self.op.loc)", f"size, {GENERATED})", BACK_END),
        Mutation("sum, self.op.loc)", f"sum, {GENERATED})", BACK_END),
        Mutation("op.size, op.loc)", f"op.size, {GENERATED})", BACK_END),
        Mutation(f"size, {GENERATED})", "size, self.op.loc)", BACK_END),
    ],
    "passes/mem2reg.py": [
        Mutation("reduce(DebugLoc.merge, known)", "known[0]", PASSES),
        Mutation("reduce(DebugLoc.merge, known)", "known[-1]", PASSES),
        Mutation("loc or locations.get(value)", "loc", PASSES),
        Mutation("if user in self.sources", "if False", PASSES),
        Mutation(f"uninitialized = {GENERATED}", "uninitialized = DebugLoc.dropped()", PASSES),
    ],
    "passes/cloning.py": [
        Mutation("return self._call_loc ", "return loc ", PASSES),
        Mutation("call.loc.without_atom()", "call.loc", PASSES),
        Mutation("            return loc\n", "            return self._call_loc\n", PASSES),
        Mutation("return DebugLoc.dropped()", "return self._call_loc", PASSES),
        Mutation("self._site(loc.inlined_at)", "self._site(None)", PASSES),
        Mutation("self._call_loc.or_else(fallback)", "self._call_loc", PASSES),
        Mutation("copy.loc = locations(inst.loc)", "copy.loc = call.loc", PASSES),
    ],
    "passes/licm.py": [Mutation("inst.drop_location()", "pass", CHECKER)],
    "passes/simplify_cfg.py": [
        Mutation("inst.drop_location()", "pass", CHECKER),
        Mutation("kept.loc.merge(twin.loc)", "kept.loc", CHECKER),
    ],
    "passes/records.py": [Mutation(" if item.kind != STATEMENT", "", CHECKER)],
    "mir/cse_builder.py": [Mutation("instr.loc.merge(self.loc)", "instr.loc", CHECKER)],
    "x86/markers.py": [Mutation("len(successor.predecessors) == 1", "True", CHECKER)],
    "x86/variable_locations.py": [Mutation("at_marker = dict(state)", "pass", MARKERS)],
    "debuginfo/scopes.py": [Mutation("op.markers[-1] if op.markers else ", "", MARKERS)],
}


def passes(copy: Path, *tests: str) -> bool:
    paths = [f"tests/compiler/{name}" for name in tests]
    command = [sys.executable, "-B", "-m", "pytest", "-x", "-q", *paths]
    return subprocess.run(command, cwd=copy, capture_output=True).returncode == 0


def main() -> int:
    survivors = 0
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name)
        for part in ("compiler", "tests", "benchmarks"):
            shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
        if not passes(copy, BACK_END, PASSES, CHECKER, MARKERS):
            sys.exit("the tests fail without any mutation")
        for file, mutations in MUTATIONS.items():
            path = copy / "compiler" / file
            original = path.read_text()
            for old, new, tests in mutations:
                if original.count(old) != 1:
                    sys.exit(f"{file} no longer has exactly one {old!r}")
                path.write_text(original.replace(old, new))
                if passes(copy, tests):
                    survivors += 1
                    print(f"survives in {file}: {old!r} as {new!r}", flush=True)
            path.write_text(original)
    count = sum(map(len, MUTATIONS.values()))
    print(f"{count - survivors} of {count} mutants fail a test")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
