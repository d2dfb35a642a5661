"""The line that a user asks about, and the compiles that bear on it."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dlcov.blame.commands import CompileCommand, absolute
from dlcov.blame.compilers import open_driver
from dlcov.blame.directives import named_files
from dlcov.blame.driver import Driver
from dlcov.blame.errors import NoSource, TraceError, Untraceable
from dlcov.debugger.landing import Landings
from dlcov.errors import DlcovError, UsageError
from dlcov.model.paths import SourcePaths
from dlcov.settings import Settings
from dlcov.text import plural, some, text_of
from dlcov.workers import Workers

_WRITTEN = re.compile(r"(.+?):(\d{1,9})(?::\d+)?:?", re.DOTALL)
_UNSHIPPED = (
    ". Build scripts and procedural macros are not traced. For a test, an example or another "
    "package, give the `cargo build` command after `--`"
)
_EXPORTS_MODULE = re.compile(rb"^\s*export\s+module\s", re.MULTILINE)
_USES_MODULE = re.compile(rb"^\s*(export\s+)?(import|module)[ \t]+[\w:]", re.MULTILINE)

#: Stands for the header that was asked about, which compiles may know by different keys.
HEADER = "<header>"


@dataclass(frozen=True)
class AskedLine:
    written: str  # the file, as the user gave it
    line: int
    path: Path | None  # where it is, once that is known

    @classmethod
    def parse(cls, text: str, paths: SourcePaths) -> "AskedLine":
        """Read FILE:LINE. The file is relative to here or to the source root, or a path's end."""
        match = _WRITTEN.fullmatch(text.strip())
        if match is None or int(match[2]) == 0:
            raise UsageError(f"name a line as FILE:LINE, such as src/a.c:12, not {text!r}")
        places = (Path(match[1]), paths.on_disk(text_of(os.fsencode(match[1]))))
        path = next((place for place in places if os.path.isfile(place)), None)
        return cls(match[1], int(match[2]), Path(os.path.abspath(path)) if path else None)

    def names(self, path: Path) -> bool:
        if self.path is not None:
            return os.path.realpath(path) == os.path.realpath(self.path)
        return self._ends(os.path.normpath(path))

    def key_among(self, keys: Iterable[str], paths: SourcePaths) -> str | None:
        known = set(keys)
        own = paths.key(text_of(os.fsencode(self.path or self.written)))
        if own in known:
            return own
        # A file that exists is that file, unless the key's own file is gone or was renamed.
        candidates = [key for key in known if not (self.path and paths.on_disk(key).exists())]
        return self.only([key for key in candidates if self._ends(key)])

    def only(self, matches: Iterable[str]) -> str | None:
        distinct = sorted(set(matches))
        if len(distinct) > 1:
            raise UsageError(f"{self.written} could be {some(distinct)}; give more of its path")
        return distinct[0] if distinct else None

    def _ends(self, path: str) -> bool:
        return f"/{path}".endswith("/" + os.path.normpath(self.written))


@dataclass
class Compiles:
    target: AskedLine
    commands: list[CompileCommand]  # any whose object has the line come first
    landings: Landings | None = None  # of a header, under the key HEADER, over all the objects
    is_shared: bool = False  # as a header is: any of the compiles may have the line's code
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Question:
    command: CompileCommand
    target: AskedLine
    settings: Settings
    wants_lines: bool


@dataclass(frozen=True)
class _Use:
    """How one compile uses a header."""

    paths: tuple[str, ...] = ()  # the included files that the target may mean
    landings: Landings = field(default_factory=Landings)
    is_known: bool = True  # the compiler can say what it includes
    problem: str | None = None


def compiles_of(
    target: AskedLine,
    commands: Sequence[CompileCommand],
    settings: Settings,
    workers: Workers,
    wants_lines: bool = True,
) -> Compiles:
    """Find the commands that compile the file, or else those that include it.

    A crate's source counts as a header, since the crates that use it may have its code.
    """
    if any(command.feeds is not None for command in commands):
        return _links_of(target, commands, settings, workers)
    direct = [
        command
        for command in commands
        if command.source and target.names(command.source) and not command.dependency_files
    ]
    if direct:
        path = target.only(os.path.realpath(command.source or "") for command in direct)
        found = Compiles(replace(target, path=direct[0].source if path else None), direct)
        if _source_has(direct[0], _EXPORTS_MODULE):  # its inline functions are its importers' code
            others = (command for command in commands if command not in direct)
            found.commands += [command for command in others if _source_has(command, _USES_MODULE)]
            found.is_shared = True
        return found
    wants_lines = wants_lines and len(commands) > 1
    questions = [_Question(command, target, settings, wants_lines) for command in commands]
    uses = workers.map(_use_of, questions, "Searching")
    target.only(os.path.realpath(path) for use in uses for path in use.paths)
    using = [(use, command) for use, command in zip(uses, commands, strict=True) if use.paths]
    if not using and len(commands) == 1 and not uses[0].is_known:
        return Compiles(target, list(commands))
    problems = [use.problem for use in uses if use.problem]
    if not using and problems:
        raise DlcovError(f"found no compile of {target.written}, and cannot trace {problems[0]}")
    if not using:
        hint = _UNSHIPPED if any(command.dependency_files for command in commands) else ""
        raise DlcovError(f"no compile command compiles or includes {target.written}{hint}")
    using.sort(key=lambda pair: len(pair[1].dependency_files))  # a file's own crate comes first
    using.sort(key=lambda pair: pair[0].landings.slides_to(HEADER, target.line) != target.line)
    found = Compiles(replace(target, path=Path(using[0][0].paths[0])), [pair[1] for pair in using])
    if wants_lines:
        found.landings = Landings.joined(use.landings for use in uses)
        found.is_shared = True
    if problems:
        found.notes.append(f"{plural(len(problems), 'compile')} not searched: {problems[0]}")
    return found


def _source_has(command: CompileCommand, pattern: re.Pattern[bytes]) -> bool:
    source = command.source
    return source is not None and source.is_file() and bool(pattern.search(source.read_bytes()))


def _links_of(
    target: AskedLine, commands: Sequence[CompileCommand], settings: Settings, workers: Workers
) -> Compiles:
    """A link bears on a file if one of the compiles that feed it does."""
    parts = {each: (each,) if each.feeds is None else each.feeds for each in commands}
    compiles = list(dict.fromkeys(part for own in parts.values() for part in own))
    if len(commands) == 1 and not any(
        part.source and target.names(part.source) for part in compiles
    ):
        return Compiles(target, list(commands))  # its bitcode may be from compiles not known
    found = compiles_of(target, compiles, settings, workers, wants_lines=False)
    using = set(found.commands)
    found.commands = [command for command, own in parts.items() if not using.isdisjoint(own)]
    return found


def _named_by_directives(target: AskedLine, driver: Driver) -> tuple[str, ...]:
    """A generator may have run elsewhere, so a name that leads nowhere is matched by its end."""
    paths = []
    for name in named_files(driver.source):
        path = absolute(driver.context.command.directory, name)
        is_its_end = f"{target.path}".endswith("/" + os.path.normpath(name))
        if target.names(path) or (is_its_end and not os.path.exists(path)):
            paths.append(str(path))
    return tuple(paths)


def _is_asked(path: Path, target: AskedLine, driver: Driver) -> bool:
    """A prefix map may give the file that the compile reads the name of the one asked about."""
    if target.path is None or target.path.name != path.name:
        return target.names(path)
    keys = {driver.names.opened(str(each)) for each in (path, target.path)}
    return len(keys) == 1 or target.names(path)


def _use_of(question: _Question) -> _Use:
    target = question.target
    try:
        with open_driver(question.command, question.settings) as driver:
            if target.names(driver.source) and not question.wants_lines:
                return _Use((str(driver.source),))
            inputs = driver.inputs()
            asked = (path for path in inputs if _is_asked(path, target, driver))
            paths = tuple(map(os.path.normpath, asked)) or _named_by_directives(target, driver)
            if not paths or not question.wants_lines:
                return _Use(paths, is_known=bool(inputs))
            landings = driver.current(inputs).landings
            return _Use(paths, landings.only(driver.names.opened(paths[0]), HEADER))
    except NoSource:
        return _Use()
    except (TraceError, Untraceable) as error:
        return _Use(problem=f"{question.command.source or 'the command'}: {error}")
