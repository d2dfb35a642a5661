"""Finding the artifacts of a build."""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dlcov.binary import archive
from dlcov.binary.containers import container_of
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.extent import Extent, unchanged
from dlcov.binary.limits import MAX_FILE_BYTES
from dlcov.binary.magic import ARCHIVE_PREFIXES, HEAD_BYTES
from dlcov.errors import MeasureError
from dlcov.model.paths import artifact_base, matches_any
from dlcov.text import text_of

#: Directories and files of version control, of dlcov, and of a build system's own experiments.
_STRAY = re.compile(
    r"""(^|/)( \.git | \.hg | \.svn | \.dlcov | \.cache | \.ccache
    | CMakeFiles/( \d+\.\d+[^/]*(?<!\.dir) | CMakeTmp | CMakeScratch | Check[A-Za-z]+
                 | _CMakeLTOTest-\w+ | Find[A-Za-z]+ )
    | meson-private | conftest(\.o|\.exe|\.dSYM)?
    | build/[^/]+-[0-9a-f]{16}/build[-_]script[-_][^/]*
    )$""",
    re.VERBOSE,
)
_CARGO_HASHED = re.compile(
    r"""(?P<profile>.*)/deps/
    ( (?P<name>[^/]+)-[0-9a-f]{16} (?P<suffix>\.(so|dylib|dll|exe|wasm))? (\.dSYM)?
    | [^/]+\.rcgu\.o )""",
    re.VERBOSE,
)
#: A tool that is interrupted leaves these empty, or zeroed after a crash.
_OUTPUT_SUFFIXES = (".o", ".a", ".so", ".ko", ".rlib", ".obj", ".exe", ".dll", ".dylib", ".wasm")
_MAGIC_NUMBERS = (b"\x7fELF", b"!<arch>\n", b"\xcf\xfa\xed\xfe", b"\0asm", b"MZ\x90\0", b"MZx\0")


@dataclass(frozen=True)
class Candidate:
    """A file or an archive member that is an object file, or that should have been."""

    path: str  # as reports show it
    extent: Extent
    modified: int  # in nanoseconds
    member: str | None = None  # its name in its archive
    problem: MeasureError | None = None

    @property
    def is_member(self) -> bool:
        return self.member is not None

    @property
    def name(self) -> str:
        """The last component of its path, or a member's own name."""
        return self.path.rpartition("/")[2] if self.member is None else self.member


def discover(paths: Sequence[Path], exclude: tuple[str, ...] = ()) -> list[Candidate]:
    """Return the artifacts at or under some paths, sorted by path.

    Links to directories are not followed. A link to a file is, unless the file is found anyway.
    """
    roots = [os.path.abspath(path) for path in paths]
    for given, root in zip(paths, roots, strict=True):
        if not os.path.exists(root):
            raise MeasureError(f"{given}: no such file or directory")
    search = _Search(str(artifact_base(paths)) if paths else "", exclude)
    for root in sorted(set(roots)):
        search.add_root(root)
    return search.candidates()


class _Search:
    def __init__(self, base: str, exclude: tuple[str, ...]) -> None:
        self.prefix = os.path.join(base, "")
        self.exclude = exclude
        self.found: dict[str, Candidate] = {}
        self.files: set[str] = set()
        self.links: list[str] = []

    def add_root(self, root: str) -> None:
        if os.path.isdir(root):
            self.add_directory(root)
        elif not self.is_excluded(root):
            self.add_file(root, named=True)

    def candidates(self) -> list[Candidate]:
        if self.links:
            targets = set(map(os.path.realpath, self.files))
            for link in sorted(self.links):
                target = os.path.realpath(link)
                if target not in targets and os.path.isfile(target):
                    targets.add(target)
                    self.add_file(link)
        return [self.found[path] for path in sorted(self.found)]

    def shown(self, path: str) -> str:
        return text_of(os.fsencode(path.removeprefix(self.prefix)))

    def is_excluded(self, path: str) -> bool:
        return bool(self.exclude) and matches_any(self.shown(path), self.exclude)

    def add_directory(self, root: str) -> None:
        pending = [root]
        while pending:
            directory = pending.pop()
            try:
                entries = list(os.scandir(directory))
            except OSError as error:
                self.add_unreadable(directory, error)
                continue
            names = {entry.name for entry in entries}
            if directory != root and "pyvenv.cfg" in names:
                continue
            for entry in entries:
                is_cargo_cache = entry.name == "incremental" and ".fingerprint" in names
                if is_cargo_cache or _STRAY.search(entry.path) or self.is_excluded(entry.path):
                    continue
                if directory != root and _is_superseded(entry.path):
                    continue
                if entry.is_symlink():
                    self.links.append(entry.path)
                elif entry.is_dir():
                    pending.append(entry.path)
                elif entry.is_file():
                    self.add_file(entry.path)

    def add_unreadable(self, path: str, error: OSError) -> None:
        shown = self.shown(path)
        problem = DamagedError(f"cannot be read: {error.strerror}")
        self.found[shown] = Candidate(shown, Extent(path, 0, 0), 0, problem=problem)

    def add_file(self, path: str, named: bool = False) -> None:
        try:
            candidates = _in_file(path, self.shown(path), named)
        except OSError as error:
            self.add_unreadable(path, error)
            return
        if candidates:
            self.files.add(path)
        for candidate in candidates:
            if not (self.exclude and self.is_part_excluded(candidate)):
                self.found[candidate.path] = candidate

    def is_part_excluded(self, candidate: Candidate) -> bool:
        """A member answers to its own name too, so that excluding an object excludes its copies."""
        names = [candidate.path, candidate.name] if candidate.is_member else [candidate.path]
        return any(matches_any(name, self.exclude) for name in names)


def _is_superseded(path: str) -> bool:
    """Cargo keeps every past build of a program in deps/, and the current one above it too.

    For macOS it also keeps their objects, which matter only where a debug map names them.
    """
    match = _CARGO_HASHED.fullmatch(path)
    if match is None or not os.path.isdir(f"{match['profile']}/.fingerprint"):
        return False
    if match["name"] is None:
        return True
    names = (match["name"], match["name"].replace("_", "-"))
    return any(
        os.path.isfile(f"{match['profile']}/{name}{match['suffix'] or ''}") for name in names
    )


def unpack(path: str) -> list[Candidate]:
    """Return the readable object files in one file: itself, or its members or slices."""
    try:
        found = _in_file(os.path.abspath(path), "", named=False)
    except OSError:
        return []
    return [candidate for candidate in found if candidate.problem is None]


def _in_file(path: str, shown: str, named: bool) -> list[Candidate]:
    status = os.stat(path)
    whole = Candidate(
        shown, Extent(path, 0, status.st_size, status.st_mtime_ns), status.st_mtime_ns
    )
    head = whole.extent.head(HEAD_BYTES) if stat.S_ISREG(status.st_mode) else b"?"
    try:
        if not head.startswith(ARCHIVE_PREFIXES) and not _holds_code(head, path):
            if not named:
                return []
            raise UnsupportedError("not a program, a library, an object or an archive")
        if status.st_size > MAX_FILE_BYTES:
            raise DamagedError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        return _inside(whole, head)
    except MeasureError as problem:
        return [replace(whole, problem=problem)]


def _inside(whole: Candidate, head: bytes) -> list[Candidate]:
    """Return an archive's members, a fat file's architectures, or else the file itself."""
    if head.startswith(ARCHIVE_PREFIXES):
        with unchanged([whole.extent]):
            return list(_in_archive(whole.extent, whole.path, whole.modified))
    container = container_of(head)
    if container is None or not container.is_sliced(head):
        return [whole]
    with unchanged([whole.extent]):
        slices = container.slices(whole.extent.map())
    found = []
    for part in slices:
        extent = whole.extent.part(part.offset, part.size)
        inner = replace(whole, path=f"{whole.path}({part.name})", extent=extent)
        inner_head = extent.head(HEAD_BYTES)
        is_library = inner_head.startswith(ARCHIVE_PREFIXES) and not whole.is_member
        found += _inside(inner, inner_head) if is_library else [inner]
    return found


def _holds_code(head: bytes, name: str) -> bool:
    """Tell an object file from a file of no interest. Raise for code that we cannot read."""
    if head.startswith(ARCHIVE_PREFIXES):
        raise UnsupportedError("an archive inside an archive is not supported")
    if container_of(head) is not None:
        return True
    if name.endswith(_OUTPUT_SUFFIXES):
        if not head:
            raise DamagedError("truncated: the file is empty")
        if any(magic.startswith(head) for magic in _MAGIC_NUMBERS):
            raise DamagedError("truncated: the file ends in its magic number")
        if not any(head):
            raise DamagedError("the file starts with zeros where its header should be")
    return False


def _in_archive(whole: Extent, shown: str, modified: int) -> Iterator[Candidate]:
    seen: Counter[str] = Counter()
    data = whole.map()
    for member in archive.members(data):
        name = text_of(member.name)
        if member.offset is None:
            name = os.path.basename(name)
        seen[name] += 1
        path = f"{shown}({name})" if seen[name] == 1 else f"{shown}({name}#{seen[name]})"
        try:
            extent = _extent_of(member, whole)
            head = extent.head(HEAD_BYTES)
            if _holds_code(head, name):
                changed = modified if member.offset else os.stat(extent.file).st_mtime_ns
                yield from _inside(Candidate(path, extent, changed, member=name), head)
        except MeasureError as problem:
            yield Candidate(path, whole, modified, member=name, problem=problem)


def _extent_of(member: archive.Member, whole: Extent) -> Extent:
    if member.offset is not None:
        return whole.part(member.offset, member.size)
    directory = os.path.dirname(os.path.realpath(whole.file))
    path = os.path.join(directory, os.fsdecode(member.name))
    if not os.path.isfile(path):
        raise DamagedError(f"the thin archive's member {text_of(member.name)} is missing")
    extent = Extent.of_file(os.path.realpath(path))
    if member.nested_at is None:
        return extent
    return _extent_of(archive.member_at(extent.map(), member.nested_at), extent)
