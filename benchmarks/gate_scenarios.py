"""Hold the gate to real edits and real regressions of Lua.

    python benchmarks/gate_scenarios.py LUA_SOURCES [--cc gcc --cc clang-22] [--only REGEX]
    python benchmarks/gate_scenarios.py LUA_SOURCES --random 60

LUA_SOURCES is the directory of Lua 5.4's *.c and *.h. Each scenario starts from a copy of one
checked build, changes something, rebuilds with make, and runs `dlcov check`. With --random, each
step deletes one statement or makes one condition constant, and every step should pass.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MAKEFILE = """\
OBJECTS := $(patsubst %.c,build/%.o,$(filter-out lua.c luac.c,$(wildcard *.c)))
build/lua: build/lua.o build/liblua.a
\t$(CC) -o $@ $^ -lm
build/liblua.a: $(OBJECTS)
\trm -f $@; ar rcs $@ $^
build/%.o: %.c
\t$(CC) $(FLAGS) -std=gnu99 -DLUA_USE_POSIX -w -c $< -o $@
"""


@dataclass
class Lua:
    root: Path
    compiler: str
    db: Path

    def run(self, *command: str) -> None:
        subprocess.run(command, cwd=self.root, check=True, stdout=subprocess.DEVNULL)

    def make(self, *arguments: str, flags: str = "-O2 -g") -> None:
        self.run("make", "-j2", f"CC={self.compiler}", f"FLAGS={flags}", *arguments)

    def edit(self, name: str, pattern: str, replacement: str) -> None:
        file = self.root / name
        text, count = re.subn(pattern, replacement, file.read_text(), count=1, flags=re.DOTALL)
        assert count == 1, f"{name} has no {pattern}"
        file.write_text(text)

    def rewrite_all(self, change: Callable[[bytes], bytes]) -> None:
        for file in self.root.glob("*.[ch]"):
            file.write_bytes(change(file.read_bytes()))

    def dlcov(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "dlcov", *arguments, "--db", str(self.db)]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True)


Scenario = Callable[[Lua], None]
SCENARIOS: list[tuple[Scenario, str | None, str]] = []


def scenario(fails: str | None = None, start: str = "-O2") -> Callable[[Scenario], Scenario]:
    """Register a scenario, with the rule that must fail it, if any."""

    def register(function: Scenario) -> Scenario:
        SCENARIOS.append((function, fails, start))
        return function

    return register


@scenario()
def rebuild(lua: Lua) -> None:
    lua.make("-B")


@scenario()
def other_directory(lua: Lua) -> None:
    lua.root = lua.root.rename(lua.root.with_name("elsewhere"))
    lua.make("-B")


@scenario()
def comments_on_top(lua: Lua) -> None:
    lua.rewrite_all(lambda text: b"/* a comment */\n" * 50 + text)
    lua.make()


@scenario()
def crlf(lua: Lua) -> None:
    lua.rewrite_all(lambda text: text.replace(b"\n", b"\r\n"))
    lua.make()


@scenario()
def renamed_file(lua: Lua) -> None:
    (lua.root / "lstrlib.c").rename(lua.root / "strings.c")
    (lua.root / "build/lstrlib.o").unlink()
    lua.make()


@scenario()
def deleted_function(lua: Lua) -> None:
    lua.edit("lstrlib.c", r"static int str_pack \(.*?\n}\n", "")
    lua.edit("lstrlib.c", r'  {"pack", str_pack},\n', "")
    lua.make()


@scenario()
def last_call_removed(lua: Lua) -> None:
    lua.edit("lgc.c", r"  convergeephemerons\(g\);\n", "")
    lua.edit("lgc.c", r"  convergeephemerons\(g\);\n", "")
    lua.edit("lparser.c", r"      repeatstat\(ls, line\);\n", "")
    lua.make()


@scenario()
def constant_argument(lua: Lua) -> None:
    for _ in range(2):
        lua.edit("lstrlib.c", r"return str_find_aux\(L, [01]\);", "return str_find_aux(L, 2);")
    lua.edit("lstrlib.c", r"add_value\(&ms, &b, src, e, tr\)", "add_value(&ms, &b, src, e, 5)")
    lua.make()


@scenario()
def edited_function(lua: Lua) -> None:
    lua.edit("ltable.c", r"(lua_Unsigned luaH_getn \(Table \*t\) {\n)", r"\1  if (t) return 0;\n")
    lua.edit("lvm.c", r"      vmcase\(OP_FORLOOP\) {.*?vmbreak;\n      }\n", "")
    lua.edit("ljumptab.h", r"&&L_OP_FORLOOP", "&&L_OP_MOVE")
    lua.make()


@scenario()
def edited_not_rebuilt(lua: Lua) -> None:
    lua.edit("lgc.c", r"\n", "\n" * 30)
    lua.edit("lparser.c", r"      repeatstat\(ls, line\);\n", "")
    assert lua.dlcov("check", "build").returncode == 0
    lua.make()


@scenario()
def stripped_with_debug_file(lua: Lua) -> None:
    lua.run("objcopy", "--only-keep-debug", "build/lua", "build/lua.debug")
    lua.run("objcopy", "--strip-all", "--add-gnu-debuglink=build/lua.debug", "build/lua")


@scenario(fails="no-debug-info")
def one_file_without_g(lua: Lua) -> None:
    lua.make("-B", "build/lzio.o", flags="-O2")
    lua.make()


@scenario(fails="no-debug-info")
def stripped(lua: Lua) -> None:
    lua.run("strip", "build/lua")


@scenario(fails="missing-code")
def stopped_halfway(lua: Lua) -> None:
    for file in [*sorted(lua.root.glob("build/*.o"))[16:], *lua.root.glob("build/l*[a]")]:
        file.unlink()


@scenario(fails="lost-lines", start="-O0")
def optimized(lua: Lua) -> None:
    lua.make("-B")


@scenario(fails="lost-lines", start="-O0")
def optimized_beside_old_copy(lua: Lua) -> None:
    shutil.copy2(lua.root / "build/lua", lua.root / "build/lua.old")
    lua.make("-B")


@scenario(fails="variables")
def line_tables_only(lua: Lua) -> None:
    lua.make("-B", flags="-O2 -gline-tables-only" if "clang" in lua.compiler else "-O2 -g1")


@scenario(fails="lost-lines", start="clang-19")
def newer_clang(lua: Lua) -> None:
    lua.make("-B")


def prepare(sources: Path, work: Path, compiler: str, start: str) -> Path:
    """Build and check a starting point where the scenarios will run, then put it aside."""
    saved = work / f"start-{start}"
    if not saved.exists():
        is_level = start.startswith("-")
        lua = Lua(work / "run/lua", compiler if is_level else start, work / "run/history.db")
        (lua.root / "build").mkdir(parents=True)
        for file in sources.glob("*.[ch]"):
            shutil.copy(file, lua.root)
        (lua.root / "Makefile").write_text(MAKEFILE)
        lua.make(flags=f"{start if is_level else '-O2'} -g")
        assert lua.dlcov("check", "build").returncode == 0
        (work / "run").rename(saved)
    return saved


def play(lua: Lua, change: Scenario, rule: str | None) -> tuple[bool, str]:
    change(lua)
    done = lua.dlcov("check", "build", "--format", "json")
    if done.returncode not in (0, 1):
        return False, done.stderr
    report = json.loads(done.stdout)
    failing = sorted({finding["rule"] for finding in report["findings"] if finding["fails"]})
    lost = sum(len(finding["lines"]) for finding in report["findings"])
    outcome = f"{report['status']}, {lost} lines lost {' '.join(failing)}"
    if rule is None:
        return report["status"] == "passed", outcome
    codes = [lua.dlcov(*command).returncode for command in (CHECK, ("accept",), CHECK)]
    return rule in failing and codes == [1, 0, 0], f"{outcome}; again, accept, again: {codes}"


CHECK = ("check", "build")


RANDOM_EDITS = [
    (r"(?m)^ +\w+\(.*\);", ";"),
    (r"(?m)(?<=  )if \((?=.*\) {$)", "if (0 && "),
    (r"(?m)(?<=  )if \((?=.*\)$)", "if (1 || "),
    (r"(?m)^ +[\w>.-]+ = .*;$", ";"),
]


def edit_at_random(lua: Lua, steps: int) -> int:
    """Make edits one after another, and return how many failed the gate."""
    chance = random.Random(1)
    done = wrong = worst = 0
    while done < steps:
        file = chance.choice(sorted(lua.root.glob("*.c")))
        text, (pattern, replacement) = file.read_text(), chance.choice(RANDOM_EDITS)
        matches = list(re.finditer(pattern, text))
        if not matches:
            continue
        match = chance.choice(matches)
        file.write_text(text[: match.start()] + replacement + text[match.end() :])
        try:
            lua.make("--silent")
        except subprocess.CalledProcessError:
            file.write_text(text)
            continue
        done += 1
        findings = json.loads(lua.dlcov(*CHECK, "--format", "json").stdout)["findings"]
        unchanged = [finding for finding in findings if "an edit reaches" not in finding["message"]]
        worst = max(worst, sum(len(finding["lines"]) for finding in unchanged))
        if any(finding["fails"] for finding in findings):
            wrong += 1
            print(f"WRONG {file.name}: {match[0].strip()} -> {replacement}", unchanged, flush=True)
            lua.dlcov("accept")
    print(f"{lua.compiler}: {wrong} of {steps} edits failed; most unchanged lines lost: {worst}")
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--cc", action="append")
    parser.add_argument("--only", default=".")
    parser.add_argument("--random", type=int, metavar="STEPS")
    arguments = parser.parse_args()
    wrong = 0
    for compiler in arguments.cc or ["gcc", "clang-22"]:
        with tempfile.TemporaryDirectory() as directory:
            work = Path(directory)
            if arguments.random:
                shutil.copytree(prepare(arguments.sources, work, compiler, "-O2"), work / "run")
                lua = Lua(work / "run/lua", compiler, work / "run/history.db")
                wrong += edit_at_random(lua, arguments.random)
                continue
            for change, rule, start in SCENARIOS:
                applies = start != "clang-19" or "clang" in compiler
                if not applies or not re.search(arguments.only, change.__name__):
                    continue
                shutil.copytree(prepare(arguments.sources, work, compiler, start), work / "run")
                right, outcome = play(
                    Lua(work / "run/lua", compiler, work / "run/history.db"), change, rule
                )
                wrong += not right
                print(
                    f"{'ok   ' if right else 'WRONG'} {compiler:9} {change.__name__:26} {outcome}",
                    flush=True,
                )
                shutil.rmtree(work / "run")
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
