"""The other files that an artifact's debug info is in. They are looked for where gdb looks."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from dlcov.binary.extent import Extent
from dlcov.binary.facts import SplitLink, Survey
from dlcov.model.paths import SourcePaths
from dlcov.text import text_of

SYSTEM_DEBUG_DIRECTORY = "/usr/lib/debug"


@dataclass
class Companions:
    debug_file: Extent | None = None
    supplement: Extent | None = None  # where dwz moved what several files share
    package: Extent | None = None  # a .dwp file
    split: dict[SplitLink, Extent] = field(default_factory=dict)
    #: What was looked for and not found.
    notes: list[str] = field(default_factory=list)

    def extents(self) -> list[Extent | None]:
        return [self.debug_file, self.supplement, self.package, *self.split.values()]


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
        for extent, found in known.items():
            if extent.offset == 0 and not found.code_hash:
                self._by_build_id.setdefault(found.build_id, []).append(extent.file)
                self._by_name.setdefault(os.path.basename(extent.file), []).append(extent.file)

    def find(self, extent: Extent, found: Survey) -> Companions:
        companions = Companions()
        holder = extent
        if not found.has_line_section and not found.is_debug_file and extent.offset == 0:
            companions.debug_file = self._debug_file(extent.file, found, companions.notes)
        if companions.debug_file is not None:
            holder = companions.debug_file
            found = self._look(holder) or found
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

    def _debug_file(self, file: str, found: Survey, notes: list[str]) -> Extent | None:
        directory = os.path.dirname(os.path.realpath(file))
        name = os.fsdecode(found.links.debug_file) or os.path.basename(file) + ".debug"
        places = [os.path.dirname(file), directory, os.path.join(directory, ".debug")]
        places += [root + below for root in self._directories for below in (directory, "")]
        named = [os.path.join(place, name) for place in places]
        mismatched = False
        for extent in _existing([*named, *self._with_build_id(found.build_id)]):
            other = self._look(extent)
            if extent.file == file or other is None:
                continue
            if not _is_debug_file_of(found, other, extent):
                mismatched = True
            elif other.has_line_section:
                return extent
        if mismatched:
            notes.append(
                f"its debug file {text_of(os.fsencode(name))} is stale: from another build"
            )
        elif found.links.debug_file:
            notes.append(f"its debug file {text_of(found.links.debug_file)} is missing")
        return None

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
    # Tools such as dwz rewrite a debug file after it was linked to, so the build id comes first.
    if program.build_id and other.build_id:
        return program.build_id == other.build_id
    return (
        bool(program.links.debug_file) and zlib.crc32(extent.map()) == program.links.debug_file_crc
    )
