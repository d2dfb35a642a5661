"""Cross each ordinary edit with each harm: no edit may fail alone, and none may hide a harm.

    python benchmarks/gate_matrix.py lua-gcc=LUA lua-clang=LUA googletest=GOOGLETEST cargo=CRATE

LUA holds Lua 5.4's sources, GOOGLETEST is googletest's top directory, and CRATE holds the sources
of the semver crate, which is built in a workspace with a small program. The seed chooses one
source file and where it is edited. A harm changes how that same file is built, or what is done to
the program. Compiles go through ccache where it is installed.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from gate_edits import EDITS, Tree

import dlcov

_ATTEMPTS = 12
_CCACHE = ["ccache"] if shutil.which("ccache") else []


@dataclass(frozen=True)
class Recipe:
    """How a tree is built. `level`, `debug`, `flags` and `compiler` are for its target alone."""

    level: int = 2
    debug: int = 2
    flags: tuple[str, ...] = ()
    compiler: str | None = None
    build_id: bool = True
    after: tuple[str, ...] = ()  # a command that is run on the program
    bare_file: bool = False  # one more source is linked in, without -g


_USUAL = Recipe()
_NO_UNWIND = ("objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr")
#: The baseline's recipe, and the harmful one.
HARMS = {
    "no -g": (_USUAL, Recipe(debug=0)),
    "-g1": (_USUAL, Recipe(debug=1)),
    "-O0 to -O2": (Recipe(level=0), _USUAL),
    "stripped": (_USUAL, Recipe(after=("strip",))),
    "no unwind tables": (_USUAL, Recipe(after=_NO_UNWIND)),
    "no build id": (_USUAL, Recipe(build_id=False)),
}
C_HARMS = {**HARMS, "new file without -g": (_USUAL, Recipe(bare_file=True))}
CLANG_HARMS = {
    **C_HARMS,
    "clang 19 to 22": (Recipe(compiler="clang-19"), _USUAL),
    "no inlined calls": (_USUAL, Recipe(flags=("-gno-inline-line-tables",))),
}


class Project:
    """A directory in which one tree after another is built and checked."""

    harms = HARMS

    def __init__(self, root: Path) -> None:
        self.root = root
        self._written: dict[str, str] = {}

    def run(self, *command: str | Path) -> None:
        subprocess.run(command, cwd=self.root, check=True, capture_output=True)

    def write(self, files: dict[str, str]) -> None:
        for path in self._written.keys() - files.keys():
            (self.root / path).unlink()
        for path, text in files.items():
            if self._written.get(path) != text:
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (self.root / path).write_text(text)
        self._written = files

    def link(self, tree: Tree, recipe: Recipe, program: Path) -> None:
        raise NotImplementedError

    def build(self, tree: Tree, recipe: Recipe) -> None:
        program = self.root / "out" / tree.program
        shutil.rmtree(self.root / "out", ignore_errors=True)
        program.parent.mkdir(parents=True)
        self.link(tree, recipe, program)
        if recipe.after:
            self.run(*recipe.after, program)

    def check(self, tree: Tree, recipe: Recipe, baseline: Path | None) -> dlcov.Result:
        self.build(tree, recipe)
        return dlcov.check(self.root / "out", self.settings(baseline=baseline and str(baseline)))

    def settings(self, **settings: object) -> dlcov.Settings:
        database = str(self.root.parent / "history.db")
        return dlcov.load_settings(db=database, source_root=str(self.root), jobs=1, **settings)


class CProject(Project):
    def __init__(self, root: Path, compiler: str, flags: list[str], libraries: list[str]) -> None:
        super().__init__(root)
        self.harms = CLANG_HARMS if "clang" in compiler else C_HARMS
        self._compiler, self._flags, self._libraries = compiler, flags, libraries
        self._objects: dict[object, Path] = {}

    def link(self, tree: Tree, recipe: Recipe, program: Path) -> None:
        bare = {"extra.c": "int extra(int n) { return n * n + 1; }\n"} if recipe.bare_file else {}
        self.write({**tree.files, **bare})
        headers = hash(tuple(text for path, text in tree.files.items() if path.endswith(".h")))
        objects = []
        for source in sorted(path for path in self._written if not path.endswith(".h")):
            others = Recipe(debug=0) if source in bare else _USUAL
            own = recipe if source in (tree.target, tree.split_from) else others
            command = (
                own.compiler or self._compiler,
                f"-O{own.level}",
                f"-g{own.debug}",
                *own.flags,
            )
            key = (command, source, self._written[source], headers)
            if key not in self._objects:
                output = self.root.parent / f"{len(self._objects)}.o"
                self.run(*_CCACHE, *command, *self._flags, "-c", source, "-o", output)
                self._objects[key] = output
            objects.append(self._objects[key])
        build_id = f"-Wl,--build-id={'sha1' if recipe.build_id else 'none'}"
        self.run(self._compiler, *objects, "-o", program, build_id, *self._libraries)


_MANIFESTS = {
    "Cargo.toml": '[workspace]\nmembers = ["app", "semver"]\nresolver = "2"\n'
    "[profile.dev]\nincremental = false\n"
    "[profile.dev.package.semver]\nopt-level = {level}\ndebug = {debug}\n",
    "semver/Cargo.toml": '[package]\nname = "semver"\nversion = "{version}"\nedition = "2018"\n'
    '[features]\ndefault = ["std"]\nstd = []\n',
    "app/Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
    '[dependencies]\nsemver = {{ path = "../semver" }}\n',
}
_APP = """\
fn main() {
    let words: Vec<String> = std::env::args().collect();
    let wanted = semver::VersionReq::parse(&words[1]).unwrap();
    let mut versions: Vec<_> = words[2..].iter().flat_map(|w| semver::Version::parse(w)).collect();
    versions.sort();
    for found in versions {
        println!("{} {} {}", wanted, found, wanted.matches(&found));
    }
}
"""


class CargoProject(Project):
    def link(self, tree: Tree, recipe: Recipe, program: Path) -> None:
        values = {"version": "0.1.0", "level": recipe.level, "debug": recipe.debug, **tree.settings}
        self.write(tree.files | {path: text.format(**values) for path, text in _MANIFESTS.items()})
        link = [] if recipe.build_id else ["--", "-C", "link-arg=-Wl,--build-id=none"]
        self.run("cargo", "rustc", "--offline", "-p", "app", *link)
        shutil.copy(self.root / "target/debug/app", program)


def read(top: Path, *globs: str, under: str = "") -> dict[str, str]:
    found = sorted(path for glob in globs for path in top.glob(glob))
    return {f"{under}{path.relative_to(top)}": path.read_text() for path in found}


def open_project(
    name: str, sources: Path, root: Path, chance: random.Random
) -> tuple[Project, Tree]:
    if name == "cargo":
        files = read(sources, "src/*.rs", under="semver/") | {"app/src/main.rs": _APP}
        target = chance.choice(["eval", "identifier", "parse"])
        return CargoProject(root), Tree(files, f"semver/src/{target}.rs")
    if name == "googletest":
        # These two are quick to compile. What they need of the rest is left undefined.
        targets = ["src/gtest-filepath.cc", "src/gtest-printers.cc"]
        files = read(sources / "googletest", "**/*.h", *targets)
        flags = ["-fPIC", "-w", "-I.", "-Iinclude"]
        return CProject(root, "g++", flags, ["-shared"]), Tree(files, chance.choice(targets))
    files = read(sources, "*.[ch]")
    files = {
        path: text for path, text in files.items() if path not in ("luac.c", "ltests.c", "onelua.c")
    }
    targets = [
        path for path, text in files.items() if path.endswith(".c") and 10_000 < len(text) < 30_000
    ]
    compiler = {"lua-gcc": "gcc", "lua-clang": "clang-22"}[name]
    flags = ["-std=gnu99", "-DLUA_USE_POSIX", "-Werror=implicit-function-declaration"]
    return CProject(root, compiler, flags, ["-lm"]), Tree(files, chance.choice(targets))


def first_that_builds(project: Project, original: Tree, attempts: Iterable[Tree]) -> Tree | None:
    for tree in attempts:
        try:
            if tree != original:
                project.build(tree, _USUAL)
                return tree
        except subprocess.CalledProcessError:
            continue
    return None


def cross(name: str, project: Project, original: Tree, seed: int, only: str) -> int:
    """Print a row for each edit, and return how many verdicts were wrong."""
    baselines = {}
    for number, recipe in enumerate(
        dict.fromkeys([_USUAL, *(pair[0] for pair in project.harms.values())])
    ):
        project.build(original, recipe)
        settings = project.settings(series=f"baseline {number}")
        baselines[recipe] = project.root.parent / f"baseline-{number}.json"
        dlcov.check(project.root / "out", settings)
        dlcov.export(baselines[recipe], settings=settings)

    def fails(tree: Tree, before: Recipe, after: Recipe) -> bool:
        return not project.check(tree, after, baselines[before]).passed

    harms = {harm: pair for harm, pair in project.harms.items() if fails(original, *pair)}
    harmless = ", ".join(project.harms.keys() - harms.keys()) or "none"
    print(f"{name}, {original.target}: {len(harms)} harms fail alone; the others: {harmless}")
    edits = alarms = hidden = 0
    for edit in (edit for edit in EDITS if re.search(only, edit.__name__)):
        chance = random.Random(f"{seed} {edit.__name__}")
        tree = first_that_builds(project, original, islice(edit(original, chance), _ATTEMPTS))
        if tree is None:
            print(f"  -     {edit.__name__}: does not apply")
            continue
        is_alarm = any(fails(tree, recipe, recipe) for recipe in baselines)
        passing = [harm for harm, pair in harms.items() if not fails(tree, *pair)]
        edits, alarms, hidden = edits + 1, alarms + is_alarm, hidden + len(passing)
        faults = ["fails alone"] * is_alarm + [f"hides {harm}" for harm in passing]
        print(f"  {'WRONG' if faults else 'ok   '} {edit.__name__} {', '.join(faults)}", flush=True)
    crossed = edits * len(harms)
    print(f"{name}: {alarms} of {edits} edits fail alone; {hidden} of {crossed} harms hidden")
    return alarms + hidden


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", metavar="NAME=SOURCES")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--no-harms", action="store_true", help="only make the edits")
    parser.add_argument("--only", default=".", metavar="REGEX", help="the edits to make")
    parser.add_argument(
        "--work", type=Path, help="a directory to build in, the same each time for ccache"
    )
    arguments = parser.parse_args()
    wrong = 0
    with tempfile.TemporaryDirectory() as temporary:
        for named, seed in product(arguments.projects, arguments.seeds):
            name, _, sources = named.partition("=")
            root = Path(
                os.path.realpath(arguments.work or temporary), f"gate-matrix-{name}", "tree"
            )
            shutil.rmtree(root.parent, ignore_errors=True)
            root.mkdir(parents=True)
            project, tree = open_project(name, Path(sources), root, random.Random(f"{seed} {name}"))
            if arguments.no_harms:
                project.harms = {}
            wrong += cross(name, project, tree, seed, arguments.only)
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
