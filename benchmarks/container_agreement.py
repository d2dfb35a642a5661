"""Build LZ4 for macOS, Windows and wasm, and hold dlcov to the right answers.

    python -m benchmarks.container_agreement LZ4_SOURCES

LZ4_SOURCES is the lib/ directory of LZ4. This needs Debian's gcc-mingw-w64-x86-64 and wasi-libc,
and takes the macOS headers from the ziglang package.

The live rows must be llvm-dwarfdump's, and each build must count as its program. The gate must pass
a rebuild and an edit, and fail a file that loses -g and a change from -O0 to -O2.
"""

import argparse
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import dlcov
from dlcov.settings import Settings
from tests.binary.cross import MINGW_GCC, TOOLCHAINS, Toolchain, llvm_rows, make_dsym, our_rows
from tests.measure.support import measure, run

DRIVER = Path(__file__).with_name("drivers") / "lz4.c"
LIBRARY = ("lz4", "lz4hc", "lz4frame", "xxhash")
#: The edit adds a statement after this one, in LZ4F_compressFrame.
EDITED = "    cctx.version = LZ4F_VERSION;"
ADDED = "    if (srcSize > 0x7E000000) return 0;"


def with_headers(name, directory):
    toolchain = TOOLCHAINS[name]
    return replace(toolchain, compiler=(*toolchain.compiler, "-isystem", directory))


def toolchains():
    zig = Path(importlib.util.find_spec("ziglang").origin).parent
    darwin = zig / "lib/libc/include/any-darwin-any"
    libgcc = subprocess.check_output([MINGW_GCC[0], "-print-libgcc-file-name"], text=True)
    clang = TOOLCHAINS["windows-x86_64"].compiler
    lld = (*clang, "-fuse-ld=lld", "-L", Path(libgcc.strip()).parent)
    wasi = Path("/usr/lib/wasm32-wasi")
    wasm_ld = ("wasm-ld-22", "--allow-undefined", wasi / "crt1-command.o", wasi / "libc.a")
    return {
        "Mach-O arm64": with_headers("macos-arm64", darwin),
        "Mach-O x86-64": with_headers("macos-x86_64", darwin),
        "PE, GCC": TOOLCHAINS["mingw-gcc"],
        "PE, clang": Toolchain(clang, lld, "prog.exe", ("-Wl,--gc-sections",)),
        "wasm": replace(with_headers("wasm", "/usr/include/wasm32-wasi"), linker=wasm_ld),
    }


class Build:
    """LZ4 at one level, in a directory of a project that has its sources in src/."""

    def __init__(self, toolchain, root, level):
        self.toolchain, self.root, self.level = toolchain, root, level
        self.directory = root / f"build{level}"
        self.directory.mkdir()
        self.settings = Settings(source_root=str(root), db=str(root / f"{level}.db"), jobs=1)
        for name in ("main", *LIBRARY):
            self.compile(name)

    def compile(self, name, *flags):
        source = self.root / f"src/{name}.c"
        self.toolchain.compile(self.directory, "-g", self.level, *flags, source)

    def link(self, stripped=True):
        run(self.directory, "llvm-ar-22", "rc", "liblz4.a", *(f"{name}.o" for name in LIBRARY))
        program = self.toolchain.link(self.directory, "main.o", "liblz4.a", stripped=stripped)
        return program, make_dsym(program) if "ld64" in self.toolchain.linker[0] else None

    def failing_rules(self):
        self.link()
        return failing_rules(dlcov.check(self.directory, self.settings))


def failing_rules(result):
    return {finding.rule for finding in result.findings if finding.fails}


def comparisons(build):
    """Yield what was compared, how many rows it has, and whether the two sides are equal."""

    def compare(label, file, dsym=None):
        ours = our_rows(file)
        return label, ours.total(), bool(ours) and ours == llvm_rows(file, dsym)

    for file in sorted(build.directory.glob("*.o")):
        yield compare(file.name, file)
    for stripped in (False, True):
        label = "linked, dead code " + ("stripped" if stripped else "kept")
        program, dsym = build.link(stripped)
        yield compare(label, program, dsym)
        if dsym:
            aside = dsym.rename(build.root / "aside")
            yield compare(f"{label}, debug map", program, aside)
            aside.rename(dsym)
        whole, alone = measure(build.directory), measure(program)
        yield f"{label}, counted once", 0, whole.totals == alone.totals


def verdicts(build):
    """Yield each change, and whether the gate judged it rightly. The build is left as it was."""
    source = build.root / "src/lz4frame.c"
    text = source.read_text()
    assert EDITED in text
    build.failing_rules()
    build.compile("lz4frame")
    yield "rebuild", not build.failing_rules()
    source.write_text("/* Frames. */\n\n" + text.replace(EDITED, f"{EDITED}\n{ADDED}", 1))
    build.compile("lz4frame")
    yield "edit", not build.failing_rules()
    build.compile("xxhash", "-g0")
    yield "a file without -g", build.failing_rules() == {"no-debug-info"}
    source.write_text(text)
    build.compile("lz4frame")
    build.compile("xxhash")
    build.link()


def faults(name, toolchain, root):
    """Print the figures for one toolchain, and yield what went wrong."""
    builds = [Build(toolchain, root, level) for level in ("-O0", "-O2")]
    for build in builds:
        compared, judged = list(comparisons(build)), list(verdicts(build))
        rows = sum(count for _, count, _ in compared)
        print(f"{name} {build.level}: {len(compared)} comparisons of {rows:,} rows", flush=True)
        yield from (f"{build.level} {label}" for label, *_, ok in compared + judged if not ok)
    for file in builds[0].directory.rglob("*"):
        file.touch()  # the other build's edit, though undone, made a source newer than these
    result = dlcov.diff(builds[0].directory, builds[1].directory, builds[0].settings)
    if "lost-lines" not in failing_rules(result):
        yield "-O0 to -O2"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sources", type=Path)
    parser.add_argument("--only", default="", help="the builds whose names start with this")
    arguments = parser.parse_args()
    failed = False
    for name, toolchain in toolchains().items():
        if name.startswith(arguments.only):
            with tempfile.TemporaryDirectory() as scratch:
                root = Path(scratch).resolve()
                shutil.copytree(arguments.sources, root / "src", copy_function=shutil.copyfile)
                shutil.copyfile(DRIVER, root / "src/main.c")
                wrong = list(faults(name, toolchain, root))
            print(f"{name}: WRONG: {'; '.join(wrong)}" if wrong else f"{name}: all right")
            failed |= bool(wrong)
    sys.exit(failed)


if __name__ == "__main__":
    main()
