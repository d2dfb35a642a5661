"""Finding the files that hold an artifact's debug info, where gdb and lldb look for them."""

import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import takewhile

from dlcov.binary.companions import Companions
from dlcov.binary.containers import container_named
from dlcov.binary.discover import unpack
from dlcov.binary.extent import Extent
from dlcov.binary.facts import SplitLink, Survey
from dlcov.binary.objectfile import DebugPlace
from dlcov.model.paths import SourcePaths
from dlcov.model.snapshot import Kind
from dlcov.text import path_text, text_of

SYSTEM_DEBUG_DIRECTORY = "/usr/lib/debug"
_MEMBER = re.compile(r"(?P<archive>.+)\((?P<member>[^/]+)\)")


class CompanionSearch:
    """Finds companions. `look` surveys a file, and gives None if it cannot be read.

    `known` are the build's own files, among which a companion may be found wherever it lies.
    `members` names those of them that are in archives.
    """

    def __init__(
        self,
        look: Callable[[Extent], Survey | None],
        known: Mapping[Extent, Survey],
        debug_directories: Sequence[str],
        paths: SourcePaths,
        members: Mapping[Extent, str] | None = None,
    ) -> None:
        self._look = look
        self._paths = paths
        self._directories = [*map(os.path.abspath, debug_directories), SYSTEM_DEBUG_DIRECTORY]
        self._by_build_id: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        self._members = {(extent.file, name): extent for extent, name in (members or {}).items()}
        self._known = known
        for extent, found in known.items():
            if not found.code_hash and _is_whole(extent, found):
                self._by_build_id.setdefault(found.build_id, []).append(extent.file)
                self._by_name.setdefault(os.path.basename(extent.file), []).append(extent.file)
        self._unpacked = cache(_by_member)

    def find(self, extent: Extent, found: Survey) -> Companions:
        companions = Companions()
        holder = extent
        if not found.has_line_section and not found.is_debug_file and _is_whole(extent, found):
            self._find_debug_file(extent.file, found, companions)
        if companions.debug_file is not None:
            holder = companions.debug_file
            found = self._look(holder) or found
        for name in found.links.objects:
            companions.objects[name] = self._objects(extent.file, name)
        if found.links.supplement and found.has_line_section:
            companions.supplement = self._supplement(holder.file, found, companions.notes)
        if found.split_links:
            packages = [extent.file + ".dwp", os.path.realpath(extent.file) + ".dwp"]
            packages.append(os.path.splitext(holder.file)[0] + ".dwp")
            companions.package = next(_existing(packages), None)
        for link in found.split_links:
            # With split-debuginfo=packed, rustc keeps a library's .dwo files inside the .rlib.
            beside = self._members.get((extent.file, text_of(os.path.basename(link.name))))
            split = beside or next(_existing(self._split_paths(extent.file, link)), None)
            if split is not None:
                companions.split[link] = split
        return companions

    def _with_build_id(self, build_id: str) -> list[str]:
        if not build_id:
            return []
        name = f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
        installed = [os.path.join(directory, name) for directory in self._directories]
        return [*self._by_build_id.get(build_id, []), *installed]

    def _debug_places(self, file: str, found: Survey) -> Iterator[DebugPlace]:
        yield from container_named(found.container).debug_places(file, self._directories)
        directory = os.path.dirname(os.path.realpath(file))
        name = os.fsdecode(found.links.debug_file) or os.path.basename(file) + ".debug"
        places = [os.path.dirname(file), directory, os.path.join(directory, ".debug")]
        places += [root + below for root in self._directories for below in (directory, "")]
        # wasm's link may have directories in it, which need not have been copied along.
        names = dict.fromkeys((name, os.path.basename(name)))
        paths = [os.path.join(place, spelling) for spelling in names for place in places]
        for path in (*paths, *self._with_build_id(found.build_id)):
            yield DebugPlace(path, f"debug file {path_text(name)}")

    def _find_debug_file(self, file: str, found: Survey, companions: Companions) -> None:
        stale: dict[Extent, str] = {}
        for place in self._debug_places(file, found):
            if place.path == file or not os.path.isfile(place.path):
                continue
            others = {part.extent: self._look(part.extent) for part in unpack(place.path)}
            readable = {extent: other for extent, other in others.items() if other is not None}
            own = [
                extent for extent in readable if _is_debug_file_of(found, readable[extent], extent)
            ]
            if not own and not stale:
                stale = dict.fromkeys(readable, place.label)
            for extent in own:
                if readable[extent].has_line_section:
                    companions.debug_file = extent
                    return
        if stale:
            companions.stale = list(stale)
            companions.notes.append(
                f"its {stale[companions.stale[0]]} is stale: from another build"
            )
        elif found.links.debug_file:
            companions.notes.append(f"its debug file {text_of(found.links.debug_file)} is missing")

    def _objects(self, file: str, link: bytes) -> list[Extent]:
        """A build that was moved or copied has its own objects: prefer those to the first's."""
        recorded = os.fsdecode(link)
        in_archive = None if os.path.isfile(recorded) else _MEMBER.fullmatch(recorded)
        member = None
        if in_archive:
            recorded, member = in_archive["archive"], path_text(in_archive["member"])
        namesakes = self._object_files.get(os.path.basename(recorded), [])
        paths = sorted(namesakes, key=lambda path: _kinship(path, recorded, file))[-1:]
        parts = recorded.split("/")
        paths += [os.path.join(os.path.dirname(file), *parts[at:]) for at in range(len(parts))]
        paths.append(str(self._paths.on_disk(self._paths.key(path_text(recorded)))))
        files = dict.fromkeys(os.path.realpath(path) for path in paths if os.path.isfile(path))
        return [extent for path in files for extent in self._unpacked(path).get(member, [])]

    @cached_property
    def _object_files(self) -> dict[str, list[str]]:
        """The build's objects and archives, by the last component of their paths."""
        files = (extent.file for extent, found in self._known.items() if found.kind is Kind.OBJECT)
        by_name: dict[str, list[str]] = {}
        for file in dict.fromkeys(files):
            by_name.setdefault(os.path.basename(file), []).append(file)
        return by_name

    def _supplement(self, file: str, found: Survey, notes: list[str]) -> Extent | None:
        link = os.fsdecode(found.links.supplement)
        directory = os.path.dirname(os.path.realpath(file))
        name = os.path.basename(link)
        paths = [os.path.join(directory, link), os.path.join(directory, name)]
        paths += self._with_build_id(found.links.supplement_id)
        paths += [root + link.removeprefix(SYSTEM_DEBUG_DIRECTORY) for root in self._directories]
        problem = "missing"
        for extent in _existing(paths):
            other = self._look(extent)
            if other is not None and other.build_id == found.links.supplement_id:
                return extent
            problem = "stale: from another build"
        notes.append(f"its dwz file {text_of(found.links.supplement)} is {problem}")
        return None

    def _split_paths(self, file: str, link: SplitLink) -> Iterator[str]:
        """A build that was moved or copied has its own .dwo files: prefer those to the first's."""
        name = os.fsdecode(link.name)
        recorded = os.path.join(os.fsdecode(link.directory), name)
        namesakes = self._by_name.get(os.path.basename(name), [])
        if namesakes:
            yield max(namesakes, key=lambda path: _kinship(path, recorded, file))
        yield os.path.join(os.path.dirname(file), name)
        yield str(self._paths.on_disk(self._paths.key(text_of(os.fsencode(recorded)))))
        for directory in (os.path.dirname(file), *self._directories):
            yield os.path.join(directory, os.path.basename(name))


def _is_whole(extent: Extent, found: Survey) -> bool:
    """Tell a file or one of its slices from a member of an archive."""
    return extent.offset == 0 or found.kind.linked


def _by_member(path: str) -> dict[str | None, list[Extent]]:
    """Return a file's objects by their names in it. A plain object is under None."""
    found: dict[str | None, list[Extent]] = {}
    for candidate in unpack(path):
        found.setdefault(candidate.member, []).append(candidate.extent)
    return found


def _kinship(path: str, recorded: str, artifact: str) -> tuple[int, int]:
    """Rank a file by how much of its path ends as recorded, then by how near the artifact it is."""
    backwards = zip(
        path.split("/")[::-1], os.path.normpath(recorded).split("/")[::-1], strict=False
    )
    common_end = list(takewhile(lambda pair: pair[0] == pair[1], backwards))
    return len(common_end), len(os.path.commonpath([path, artifact]))


def _existing(paths: Iterable[str]) -> Iterator[Extent]:
    return (Extent.of_file(path) for path in paths if os.path.isfile(path))


def _is_debug_file_of(program: Survey, other: Survey, extent: Extent) -> bool:
    if other.container != program.container:
        return False
    # Tools such as dwz rewrite a debug file after it was linked to, so the build id comes first.
    if program.build_id and other.build_id:
        return program.build_id == other.build_id
    if program.links.debug_file_crc is None:
        # With neither an id nor a checksum, only a copy of the code can show a mismatch.
        return other.code_hash in ("", program.code_hash)
    return (
        bool(program.links.debug_file) and zlib.crc32(extent.map()) == program.links.debug_file_crc
    )
