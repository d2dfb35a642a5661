"""Build LZ4 for macOS, Windows and wasm, and hold the live rows to llvm-dwarfdump's.

    python -m benchmarks.container_agreement LZ4_SOURCES

LZ4_SOURCES is the lib/ directory of LZ4. This needs Debian's gcc-mingw-w64-x86-64 and wasi-libc,
and takes the macOS headers from the ziglang package. Each build must also count as its program.
"""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.binary.cross import MINGW_GCC, TOOLCHAINS, Toolchain, llvm_rows, make_dsym, our_rows
from tests.measure.support import measure, run

DRIVER = Path(__file__).with_name("drivers") / "lz4.c"
LIBRARY = ("lz4", "lz4hc", "lz4frame", "xxhash")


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


def comparisons(toolchain, sources, level, directory):
    """Yield what was compared, how many rows it has, and whether the two sides are equal."""

    def compare(label, file, dsym=None):
        ours = our_rows(file)
        return label, ours.total(), ours == llvm_rows(file, dsym)

    flags = ("-g", level, "-I", sources)
    toolchain.compile(directory, *flags, DRIVER, "-o", "main.o")
    toolchain.compile(directory, *flags, *(sources / f"{name}.c" for name in LIBRARY))
    for file in sorted(directory.glob("*.o")):
        yield compare(file.name, file)
    run(directory, "llvm-ar-22", "rc", "liblz4.a", *(f"{name}.o" for name in LIBRARY))
    for stripped in (False, True):
        label = "linked, dead code " + ("stripped" if stripped else "kept")
        program = toolchain.link(directory, "main.o", "liblz4.a", stripped=stripped)
        if "ld64" in toolchain.linker[0]:
            dsym = make_dsym(program)
            yield compare(f"{label}, dSYM", program, dsym)
            aside = dsym.rename(directory.parent / "aside")
            yield compare(f"{label}, debug map", program, aside)
            aside.rename(dsym)
        else:
            yield compare(label, program)
        yield f"{label}, counted once", 0, measure(directory).totals == measure(program).totals


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sources", type=Path)
    parser.add_argument("--only", default="", help="the builds whose names start with this")
    arguments = parser.parse_args()
    sources = arguments.sources.resolve()
    failed = False
    for name, toolchain in toolchains().items():
        for level in ("-O0", "-O2"):
            if not f"{name} {level}".startswith(arguments.only):
                continue
            with tempfile.TemporaryDirectory() as scratch:
                directory = Path(scratch, "build")
                directory.mkdir()
                results = list(comparisons(toolchain, sources, level, directory))
            wrong = [label for label, _, is_equal in results if not is_equal]
            rows = sum(count for _, count, _ in results)
            verdict = f"DIFFER: {'; '.join(wrong)}" if wrong else "all equal"
            print(
                f"{name} {level}: {len(results)} comparisons, {rows:,} rows, {verdict}", flush=True
            )
            failed |= bool(wrong)
    sys.exit(failed)


if __name__ == "__main__":
    main()
