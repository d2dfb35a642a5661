"""Compile commands, from a compilation database or from the command line."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dlcov.blame.errors import TraceError, Untraceable
from dlcov.errors import DlcovError, UsageError

DATABASE = "compile_commands.json"
MAX_DATABASE_BYTES = 2**30
MAX_RESPONSE_FILES = 200
HOW_TO_MAKE_ONE = (
    "Make one with `cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`, `ninja -t compdb` or "
    "`bear -- make` (Meson always writes one), or pass the compile command after `--`."
)
SOURCE_SUFFIXES = frozenset(
    {
        *(".c", ".i", ".ii", ".cc", ".cp", ".cxx", ".cpp", ".c++", ".C", ".CPP", ".cppm"),
        *(".m", ".mm", ".ll", ".bc", ".f", ".f90", ".F", ".F90"),
    }
)

_LAUNCHERS = frozenset({"ccache", "sccache", "distcc", "icecc", "buildcache", "env"})
_ASSIGNMENT = re.compile(r"[A-Za-z_][\w-]*=")
_SHELL_OPERATORS = frozenset({"&&", "||", ";", "|", ">", ">>", "2>", "2>&1"})


@dataclass(frozen=True)
class CompileCommand:
    """One run of a compiler, as the build wrote it."""

    directory: Path  # absolute
    arguments: tuple[str, ...]
    source: Path | None = None  # absolute; None if only the arguments can tell
    output: Path | None = None
    #: For a crate, the files that list its sources and those of the crates that it uses.
    dependency_files: tuple[Path, ...] = ()
    #: For a crate, the programs that it is linked into, if they show all that is left of it.
    programs: tuple[Path, ...] = ()
    #: For a link that optimizes bitcode, the compiles that are known to make it.
    feeds: tuple["CompileCommand", ...] | None = None


@dataclass(frozen=True)
class Invocation:
    """A command without its launchers and response files."""

    program: tuple[str, ...]  # ("clang",) or ("zig", "cc")
    arguments: tuple[str, ...]
    environment: tuple[tuple[str, str], ...]


class _Entry(msgspec.Struct):
    directory: str
    file: str
    arguments: list[str] | None = None
    command: str | None = None
    output: str | None = None


def find_database(build: Path) -> Path | None:
    """Return the compilation database of a build: in it, or in a directory above it.

    `build` may be a directory, a file that the build made, or the database itself. The search
    stops at the working directory and at the top of a repository.
    """
    if build.suffix.lower() == ".json" and build.is_file():
        return build
    directory = build if build.is_dir() else build.parent
    if not build.exists():
        return None
    while not (directory / DATABASE).is_file():
        here = directory.resolve()
        if here in (Path.cwd(), here.parent) or (here / ".git").exists():
            return None
        directory = directory.parent if directory.name not in ("", "..") else here.parent
    return directory / DATABASE


def load_commands(build: Path) -> list[CompileCommand]:
    """Return the distinct commands of a build's database, in order."""
    if not build.exists():
        raise DlcovError(f"{build}: no such file or directory")
    database = find_database(build)
    if database is None:
        raise DlcovError(f"{build} has no {DATABASE}. {HOW_TO_MAKE_ONE}")
    commands = [command for command in listed_commands(database) if _compiles(command)]
    if not commands:
        raise DlcovError(f"{database} lists no commands that compile a source")
    distinct = list(dict.fromkeys(commands))
    if build in (database, database.parent):
        return distinct
    # A part of a build: one object, or a directory of them. A program is made of all.
    part = Path(os.path.abspath(build))
    return [command for command in distinct if _output_of(command).is_relative_to(part)] or distinct


def listed_commands(database: Path) -> list[CompileCommand]:
    """Return every entry of a database, whatever it runs."""
    base = Path(os.path.abspath(database.parent))
    return [_command(entry, base, database) for entry in _read_entries(database)]


def _compiles(command: CompileCommand) -> bool:
    """`ninja -t compdb` also lists links, generators and phony targets. None may be run."""
    if not command.arguments or command.source is None:
        return False
    if command.source.suffix in SOURCE_SUFFIXES | {".rs"}:
        return True
    return "-c" in command.arguments and Path(command.arguments[0]).name not in ("sh", "bash")


def _output_of(command: CompileCommand) -> Path:
    words = command.arguments
    if command.output is None and "-o" in words[:-1]:
        return absolute(command.directory, words[words.index("-o") + 1])
    return command.output or command.directory


def _read_entries(database: Path) -> list[_Entry]:
    if database.stat().st_size > MAX_DATABASE_BYTES:
        raise DlcovError(f"{database}: a compilation database may hold at most 1 GiB")
    try:
        # A path need not be UTF-8, and generators copy its bytes. json.loads keeps the escapes.
        text = database.read_text(encoding="utf-8-sig", errors="surrogateescape")
        if "\0" in text[:4]:
            raise DlcovError(f"{database} is not UTF-8; save it as UTF-8")
        return msgspec.convert(json.loads(text), list[_Entry])
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise DlcovError(f"{database} is not a compilation database: {error}") from error


def _command(entry: _Entry, base: Path, database: Path) -> CompileCommand:
    try:
        arguments = entry.arguments or shlex.split(entry.command or "")
    except ValueError as error:
        raise DlcovError(f"{database}: the command for {entry.file}: {error}") from error
    if any("\0" in text for text in (*arguments, entry.directory, entry.file, entry.output or "")):
        raise DlcovError(f"{database}: the entry for {entry.file} holds a NUL character")
    if entry.arguments is None and entry.command is None:
        raise DlcovError(f"{database}: the entry for {entry.file} has no command or arguments")
    directory = absolute(base, entry.directory)
    output = absolute(directory, entry.output) if entry.output else None
    return CompileCommand(directory, tuple(arguments), absolute(directory, entry.file), output)


def typed_command(arguments: Sequence[str]) -> CompileCommand:
    """Return the command that the user gave after `--`."""
    if len(arguments) == 1 and not os.path.exists(arguments[0]):
        try:
            arguments = shlex.split(arguments[0])
        except ValueError as error:
            raise UsageError(f"the compile command: {error}") from error
    if not arguments:
        raise UsageError("the compile command is empty")
    return CompileCommand(Path.cwd(), tuple(arguments))


def absolute(directory: Path, path: str) -> Path:
    return Path(os.path.normpath(directory / path))


def unwrap(command: CompileCommand) -> Invocation:
    """Take off ccache and its like, and put the response files in line."""
    words = list(command.arguments)
    if not _SHELL_OPERATORS.isdisjoint(words):
        raise Untraceable("the command is a shell script, not one run of a compiler")
    environment = []
    while len(words) > 1 and (Path(words[0]).name in _LAUNCHERS or _ASSIGNMENT.match(words[0])):
        name, equals, value = words.pop(0).partition("=")
        if equals:
            environment.append((name, value))
    length = _program_length(words)
    by_line = Path(words[0]).name.startswith("rustc")
    arguments = _expand(words[length:], command.directory, by_line)
    return Invocation(tuple(words[:length]), tuple(arguments), tuple(environment))


def _program_length(words: list[str]) -> int:
    length = 3 if words[1:2] == ["-m"] and Path(words[0]).name.startswith("python") else 1
    following = "".join(words[length : length + 1])
    takes_subcommand = "zig" in Path(words[length - 1 if length <= len(words) else 0]).name
    if (takes_subcommand and following in ("cc", "c++")) or following.startswith("+"):
        return length + 1
    return length


def _expand(words: list[str], directory: Path, by_line: bool) -> list[str]:
    expanded = []
    pending = words[::-1]
    files_read = 0
    while pending:
        word = pending.pop()
        if not word.startswith("@"):
            expanded.append(word)
            continue
        files_read += 1
        if files_read > MAX_RESPONSE_FILES:
            raise TraceError(f"the response file {word[1:]} includes itself")
        try:
            text = (directory / word[1:]).read_text("utf-8-sig", "surrogateescape")
            if "\0" in text:
                raise ValueError("it is not UTF-8 text")
            pending += reversed(text.splitlines() if by_line else shlex.split(text))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise TraceError(f"cannot read the response file {word[1:]}: {cause}") from error
    return expanded
