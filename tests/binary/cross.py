"""Builds for macOS, Windows and wasm, and their live rows as dlcov and llvm-dwarfdump see them."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from dlcov.commands.lines import list_lines
from dlcov.settings import Settings
from tests.measure.oracle import Llvm, output_of
from tests.measure.support import run

SECTION = re.compile(r"^ *\d+ (\S+) +([0-9a-f]+) ([0-9a-f]+) .*TEXT", re.MULTILINE)


@dataclass(frozen=True)
class Toolchain:
    compiler: tuple[str, ...]
    linker: tuple[str, ...]
    program: str
    strip_dead_code: tuple[str, ...]
    keep_dead_code: tuple[str, ...] = ()

    def compile(self, directory, *arguments):
        run(directory, *self.compiler, "-c", *arguments)

    def link(self, directory, *inputs, stripped=False, output=None):
        flags = self.strip_dead_code if stripped else self.keep_dead_code
        run(directory, *self.linker, *inputs, *flags, "-o", output or self.program)
        return Path(directory, output or self.program)


def apple(architecture, *flags):
    compiler = ("clang-22", f"--target={architecture}-apple-macos13", *flags)
    linker = ("ld64.lld-22", "-arch", architecture, "-platform_version", "macos", "13", "13")
    return Toolchain(compiler, (*linker, "-undefined", "dynamic_lookup"), "prog", ("-dead_strip",))


def windows(architecture, emulation):
    """clang and lld, without a C library."""
    compiler = ("clang-22", f"--target={architecture}-w64-mingw32", "-ffunction-sections")
    linker = ("ld.lld-22", "-m", emulation, "-e", "main")
    return Toolchain(compiler, linker, "prog.exe", ("--gc-sections",))


MINGW_GCC = ("x86_64-w64-mingw32-gcc", "-ffunction-sections")
TOOLCHAINS = {
    "macos-arm64": apple("arm64"),
    "macos-x86_64": apple("x86_64", "-fdebug-default-version=5"),
    "mingw-gcc": Toolchain(MINGW_GCC, MINGW_GCC, "prog.exe", ("-Wl,--gc-sections",)),
    "windows-x86_64": windows("x86_64", "i386pep"),
    "windows-i386": windows("i686", "i386pe"),
    "windows-arm64": windows("aarch64", "arm64pe"),
    "windows-thumb": windows("armv7", "thumb2pe"),
    "wasm": Toolchain(
        ("clang-22", "--target=wasm32-wasip1"),
        ("wasm-ld-22", "--no-entry", "--export=__main_argc_argv", "--allow-undefined"),
        "prog.wasm",
        ("--gc-sections",),
        ("--no-gc-sections",),
    ),
}


def make_dsym(program):
    """Return the file that has the DWARF, inside a new bundle beside the program."""
    run(program.parent, "dsymutil-22", program.name)
    return Path(f"{program}.dSYM", "Contents/Resources/DWARF", program.name)


def code_sections(file):
    found = SECTION.findall(output_of("llvm-objdump-22", "-h", file))
    spans = [(name, int(start, 16), int(size, 16)) for name, size, start in found]
    # wasm's DWARF counts from the code section, wherever that is in the file.
    return [(name, 0 if name == "CODE" else start, size) for name, start, size in spans]


def our_rows(file, reader="fast"):
    """The rows that `dlcov lines` lists, at the addresses that LLVM's tools give them."""
    (inspection,) = list_lines(file, Settings(reader=reader, variables=False)).inspections
    starts = {name: start for name, start, _ in code_sections(file)}
    return Counter(
        (
            row.address + starts.get(row.section, 0),
            row.file.rpartition("/")[2],
            row.line,
            row.column,
            "is_stmt" in row.flags,
        )
        for function in inspection.functions
        for row in function.rows
        if row.line is not None
    )


def llvm_rows(file, dsym=None):
    """The rows of the sequences that start in a code section. In an object, all do."""
    llvm, linked = Llvm(dsym or file), Path(file).suffix != ".o"
    code = [range(start or 1, start + size + 1) for _, start, size in code_sections(file)]
    # lld sets bit 0 of a Thumb address.
    mask = ~1 if "coff-arm\n" in output_of("llvm-objdump-22", "-f", file).lower() else ~0
    found = Counter()
    for names, sequences in zip(llvm.file_names(), llvm.sequences_by_table, strict=True):
        for rows in sequences:
            if not linked or any(rows[0].address in section for section in code):
                found.update(
                    (
                        row.address & mask,
                        names[row.file].decode(),
                        row.line,
                        row.column,
                        row.is_stmt,
                    )
                    for row in rows
                    if not row.end
                )
    return found
