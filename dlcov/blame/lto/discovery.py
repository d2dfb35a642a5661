"""Finds the links of a build, and the compiles that feed each of them."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

from dlcov.blame import flags
from dlcov.blame.cache import file_digest, key_of_bytes
from dlcov.blame.commands import (
    CompileCommand,
    absolute,
    find_database,
    listed_commands,
    load_commands,
    unwrap,
)
from dlcov.blame.lto.link_line import bitcode_inputs, quiet_words
from dlcov.errors import DlcovError

_LLVM_TOOL = re.compile(r"opt|llc")  # they read bitcode too
_LLD = re.compile(r"ld\.lld(-[\d.]+)?")
_COMPILER = re.compile(r"clang|^(cc|c\+\+)$")


def parsed(command: CompileCommand) -> flags.Flags:
    """Return a command's flags. Whoever runs a command that cannot be read will say why."""
    try:
        return flags.parse(unwrap(command).arguments)
    except DlcovError:
        return flags.Flags(links=False)


def object_of(compile_command: CompileCommand) -> Path | None:
    own = parsed(compile_command)
    if own.links or compile_command.source is None:
        return None
    written = own.output or compile_command.output or compile_command.source.with_suffix(".o").name
    return absolute(compile_command.directory, str(written))


def typed_link(command: CompileCommand) -> CompileCommand | None:
    """Return a typed command as a link, if it links bitcode. A database beside that is read."""
    command = _through_clang(command)
    own = parsed(command)
    if not own.links or own.obstacle or _LLVM_TOOL.match(Path(unwrap(command).program[0]).name):
        return None
    words = quiet_words(unwrap(command).arguments)
    inputs = [
        found for found in bitcode_inputs(words, command.directory) if found.word not in own.inputs
    ]
    if not inputs and not own.lto:
        return None
    compiles = []
    for database in dict.fromkeys(map(find_database, {found.path.parent for found in inputs})):
        with suppress(DlcovError):
            compiles += load_commands(database) if database else []
    sources = [replace(command, source=absolute(command.directory, name)) for name in own.inputs]
    return replace(command, feeds=(*(sources if own.lto else ()), *_Feeds(compiles).of(command)))


def _through_clang(command: CompileCommand) -> CompileCommand:
    """Turn a command of lld itself into one of the clang beside it, which adds no input."""
    run = unwrap(command)
    found = shutil.which(run.program[0]) if _LLD.fullmatch(Path(run.program[0]).name) else None
    if found is None:
        return command
    words = [str(Path(found).resolve().with_name("clang")), "-nostdlib", "-no-pie", "-fuse-ld=lld"]
    for previous, word in pairwise(["", *run.arguments]):
        is_shared = previous in ("-o", "-L", "-l") or word == "-o" or word.startswith(("-L", "-l"))
        words += [word] if is_shared or word.endswith((".o", ".a")) else ["-Xlinker", word]
    return replace(command, arguments=tuple(words))


def with_links(commands: Sequence[CompileCommand], build: Path) -> list[CompileCommand]:
    """Put each link of a build in place of the LTO compiles that feed it.

    If `build` is a linked file, that is the only link.
    """
    database = find_database(build)
    to_bitcode = [command for command in commands if parsed(command).lto]
    if database is None or not to_bitcode:
        return list(commands)
    feeds = _Feeds(to_bitcode)
    links: dict[Path, CompileCommand] = {}
    for link in _recorded_links(database):
        if link.output is not None and link.output not in links and (own := feeds.of(link)):
            links[link.output] = replace(link, feeds=own)
    for command in to_bitcode:  # one that compiles and links at once
        if whole := typed_link(replace(command, source=None)):
            links[absolute(command.directory, parsed(command).output or "a.out")] = whole
    fed = {feed.arguments for link in links.values() for feed in link.feeds or ()}
    asked = links.get(Path(os.path.abspath(build)))
    others = [command for command in commands if command.arguments not in fed]
    return [*others, *([asked] if asked else links.values())]


class _Feeds:
    def __init__(self, compiles: Sequence[CompileCommand]) -> None:
        self._by_path = {path: each for each in compiles if (path := object_of(each))}
        self._by_content = {file_digest(path): each for path, each in self._by_path.items()}

    def of(self, link: CompileCommand) -> tuple[CompileCommand, ...]:
        """Return the compiles whose objects a link names, or takes from a library."""
        try:
            words = quiet_words(unwrap(link).arguments)
        except DlcovError:
            return ()
        named = [self._by_path.get(absolute(link.directory, word)) for word in words]
        inputs = bitcode_inputs(words, link.directory)
        archived = [self._by_content.get(key_of_bytes(each.data)) for each in inputs if each.member]
        return tuple(feed for feed in dict.fromkeys([*named, *archived]) if feed is not None)


def _recorded_links(database: Path) -> Iterator[CompileCommand]:
    """Links are in the database itself, in CMake's link.txt files, or in build.ninja."""
    top = Path(os.path.abspath(database.parent))
    scripts = [(command.directory, command.arguments) for command in listed_commands(database)]
    lines = [
        (path.parents[2], os.fsdecode(line))
        for path in sorted(top.glob("**/CMakeFiles/*.dir/link.txt"))
        for line in path.read_bytes().splitlines()
    ]
    ninja = shutil.which("ninja")
    if ninja and (top / "build.ninja").is_file():
        # With -x, it fills in the response files, which ninja removes after a link.
        listing = subprocess.run([ninja, "-t", "compdb", "-x"], cwd=top, capture_output=True).stdout
        with suppress(ValueError):
            lines += [(top, entry["command"]) for entry in json.loads(os.fsdecode(listing))]
    for directory, line in lines:
        with suppress(ValueError):
            scripts.append((directory, tuple(shlex.split(line))))
    for directory, words in scripts:
        yield from _links_in(directory, words)


def _links_in(directory: Path, words: Sequence[str]) -> Iterator[CompileCommand]:
    """Pick the links out of a script such as `: && cd sub && clang a.o -o a && :`."""
    for is_operator, run in groupby(words, key=lambda word: word == "&&"):
        step = () if is_operator else tuple(run)
        if len(step) == 2 and step[0] == "cd":
            directory = absolute(directory, step[1])
        elif "-o" in step and "-c" not in step:
            command = CompileCommand(directory, step)
            own = parsed(command)
            if own.links and own.output and not own.inputs and _is_compiler(command):
                yield replace(command, output=absolute(directory, own.output))


def _is_compiler(command: CompileCommand) -> bool:
    """A build lists other tools that read objects too, and none of those may be run."""
    return _COMPILER.search(Path(unwrap(command).program[0]).name) is not None
