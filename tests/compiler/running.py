"""Building and running programs, and reading objects with tools other than ours."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from compiler.driver.main import main
from tests.tools import need

PROGRAMS = Path(__file__).parent / "x86" / "programs"


class Row(NamedTuple):
    address: int
    file: str
    line: int
    is_stmt: bool


def dlcc(*arguments):
    """Run the driver in this process, which saves starting Python, and require success."""
    need("clang-22")
    assert main([str(argument) for argument in arguments]) == 0


def run(*command, **options):
    """The output of a program that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build(directory, text, *flags, name="a.c"):
    """Compile a source with dlcc, and give the path of the program or, with -c, the object."""
    source = directory / name
    source.write_text(text)
    output = source.with_suffix(".o" if "-c" in flags else ".out")
    dlcc(source, "-o", output, "--verify-each", *flags)
    return output


def gdb(program, *commands):
    arguments = [word for command in commands for word in ("-ex", command)]
    return run(need("gdb"), "-batch", "-nx", *arguments, program)


def rows(path):
    """The rows of the first unit's line table."""
    with open(path, "rb") as file:
        dwarf = ELFFile(file).get_dwarf_info()
        program = dwarf.line_program_for_CU(next(dwarf.iter_CUs()))
        names = [Path(entry.name.decode()).name for entry in program["file_entry"]]
        states = [entry.state for entry in program.get_entries() if entry.state]
    live = [state for state in states if not state.end_sequence]
    return [
        Row(state.address, names[state.file], state.line, bool(state.is_stmt)) for state in live
    ]


def section(path, name):
    """A section's bytes, or None if the file has no such section."""
    with open(path, "rb") as file:
        found = ELFFile(file).get_section_by_name(name)
        return None if found is None else found.data()
