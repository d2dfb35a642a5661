"""The files that a run loads, and the breakpoints for the project's lines in each."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from dlcov.binary.companions import Companions
from dlcov.binary.containers import open_object
from dlcov.binary.extent import Extent
from dlcov.binary.facts import Span, Survey
from dlcov.binary.objectfile import ObjectFile
from dlcov.binary.search import CompanionSearch
from dlcov.binary.survey import survey
from dlcov.debugger.landing import Landings
from dlcov.errors import MeasureError
from dlcov.measure.breakpoints import read_frames
from dlcov.measure.code import Code
from dlcov.measure.listing import live_sequences
from dlcov.measure.locations import Frame
from dlcov.measure.options import MeasureOptions
from dlcov.measure.units import MeasuredUnit, UnitMeter
from dlcov.model.paths import is_project, is_system, is_users, matches_any
from dlcov.model.unit import Unit
from dlcov.runtime import x86_64 as processor
from dlcov.runtime.hooks import Hooks, offset_of
from dlcov.runtime.identity import identity_of
from dlcov.settings import Settings
from dlcov.text import path_text

#: A distribution's programs name debug files that nobody expects to have.
_INSTALLED = ("/usr/", "/bin/", "/sbin/")


class SourceLine(NamedTuple):
    file: str  # a source key
    line: int


class TrapSite(Struct, gc=False):
    """An address at which the breakpoints of some lines are."""

    address: int  # as the file gives it
    unit: int
    code: bytes  # what the trap replaces
    lines: list[SourceLine]
    row: SourceLine | None = None  # in a reference, the line of the is_stmt row that starts here


@dataclass(eq=False)
class Program:
    """A program or library that has lines to trace."""

    extent: Extent
    companions: Companions
    identity: str
    modified: int
    #: Its lines are under the source root. Otherwise they are just not the system's.
    in_project: bool
    sites: dict[int, TrapSite] = field(default_factory=dict)  # by offset in the file
    statements: set[SourceLine] = field(default_factory=set)  # the lines with an is_stmt row
    #: Those of them whose rows gdb ignores, each with the line that its breakpoint slides to.
    slides: dict[SourceLine, int] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)
    #: By file and name, the lines at which functions start.
    starts: dict[str, dict[str, set[int]]] = field(default_factory=dict)
    #: The offsets of the sites that the current run has hit, in that order.
    hits: dict[int, None] = field(default_factory=dict)

    @cached_property
    def files(self) -> set[str]:
        return {line.file for line in self.statements}

    @cached_property
    def offsets(self) -> list[int]:
        return sorted(self.sites)


class Programs:
    """Reads each file once, however many processes and runs load it."""

    def __init__(self, settings: Settings, named: str, is_reference: bool) -> None:
        """`named` is the real path of the command's own program.

        A reference has a site at every is_stmt row, and not only at each breakpoint.
        """
        self.warnings: list[str] = []
        self.hooks = Hooks()
        self._settings = settings
        self.named = named
        self._is_reference = is_reference
        self._read: dict[tuple[str, int], Program | None] = {}
        self._latest: dict[str, Program | None] = {}
        self._on_disk: dict[str, bool] = {}

    def loaded(self) -> list[Program]:
        """Return the project's programs or, if none was loaded, those of anybody but the system."""
        programs = [program for program in self._read.values() if program is not None]
        return [program for program in programs if program.in_project] or programs

    def at(self, path: str) -> Program | None:
        """Return the program in a file, or None if it has no line to trace."""
        try:
            version = (path, os.stat(path).st_mtime_ns)
        except OSError:
            return self._latest.get(path)
        if version not in self._read:
            try:
                self._read[version] = self._read_program(*version)
            except (MeasureError, OSError) as error:
                self._read[version] = None
                self.warnings.append(f"{path_text(path)} is not traced: {error}")
        self._latest[path] = self._read[version]
        return self._latest[path]

    def frames_at(self, program: Program, sites: list[TrapSite]) -> dict[int, list[Frame]]:
        """Return the frames at some sites, by address. There are none once the file is gone."""
        path = program.extent.file
        if not os.path.exists(path) or os.stat(path).st_mtime_ns != program.modified:
            return {}
        by_unit: dict[int, set[int]] = defaultdict(set)
        for site in sites:
            by_unit[site.unit].add(site.address)
        frames: dict[int, list[Frame]] = {}
        options = MeasureOptions(self._settings.paths)
        with Code.open(program.extent, program.companions, options) as code:
            for unit, addresses in by_unit.items():
                frames |= read_frames(code, unit, addresses)
        return frames

    def _read_program(self, path: str, modified: int) -> Program | None:
        settings, extent = self._settings, Extent.of_file(path)
        # The C library's debug files take seconds to read, and hold nothing of the project's.
        if is_system(settings.paths.key(path_text(path))) and path != self.named:
            return None
        found = survey(open_object(extent))
        search = CompanionSearch(_look, {}, settings.debug_dirs, settings.paths)
        companions = search.find(extent, found)
        if not path.startswith(_INSTALLED):
            self.warnings += [f"{path_text(path)}: {note}" for note in companions.notes]
        if not found.has_line_section and companions.debug_file is None:
            return None
        options = MeasureOptions(settings.paths, variables=False)
        with Code.open(extent, companions, options) as code:
            if code.image.processor.name != processor.NAME:
                raise MeasureError(f"it is {code.image.processor.name} code, not {processor.NAME}")
            meter = UnitMeter(code)
            units = [meter.measure(at, with_locations=True) for at in range(len(code.dwarf.units))]
            files = {
                file for measured in units for file in measured.shares if self._is_wanted(file)
            }
            ours = {file for file in files if is_project(file) and self._is_on_disk(file)}
            if not ours and path != self.named:
                files = set(filter(self._is_on_disk, files))
            program = Program(extent, companions, identity_of(extent), modified, bool(ours))
            files = ours or files
            _add_sources(program, units, files)
            sites = _breakpoint_sites(code.image, units, files)
            _add_sliding_lines(program, sites, Landings(measured.unit for measured in units))
            if self._is_reference:
                _add_row_sites(sites, code, files)
            segments = code.image.segments
            for site in sites.values():
                if site.code and (offset := offset_of(segments, site.address)) is not None:
                    program.sites[offset] = site
        return program if program.sites else None

    def _is_wanted(self, file: str) -> bool:
        return is_users(file) and not matches_any(file, self._settings.exclude)

    def _is_on_disk(self, file: str) -> bool:
        if file not in self._on_disk:
            self._on_disk[file] = os.path.isfile(self._settings.paths.on_disk(file))
        return self._on_disk[file]


def _look(extent: Extent) -> Survey | None:
    try:
        return survey(open_object(extent))
    except MeasureError:
        return None


def _add_sources(program: Program, units: list[MeasuredUnit], files: set[str]) -> None:
    for measured in units:
        unit = measured.unit
        program.statements.update(_statements(unit, files))
        program.checksums |= {key: md5 for key, md5 in measured.checksums.items() if key in files}
        for origin in unit.origins:
            if unit.files[origin.file] in files:
                starts = program.starts.setdefault(unit.files[origin.file], {})
                starts.setdefault(origin.name, set()).add(origin.line)


def _breakpoint_sites(
    image: ObjectFile, units: list[MeasuredUnit], files: set[str]
) -> dict[int, TrapSite]:
    sites: dict[int, TrapSite] = {}
    for index, measured in enumerate(units):
        for location in measured.locations:
            if (file := measured.unit.files[location.file]) in files:
                site = _site_at(sites, image, location.address, index)
                site.lines.append(SourceLine(file, location.line))
    return sites


def _add_row_sites(sites: dict[int, TrapSite], code: Code, files: set[str]) -> None:
    for index in range(len(code.dwarf.units)):
        for row in chain.from_iterable(live_sequences(code, index)):
            if row.file in files and row.line and row.size and row.is_stmt:
                _site_at(sites, code.image, row.address, index).row = SourceLine(row.file, row.line)


def _site_at(sites: dict[int, TrapSite], image: ObjectFile, address: int, unit: int) -> TrapSite:
    if address not in sites:
        code = bytes(image.code_in(Span(address, address + len(processor.TRAP))))
        sites[address] = TrapSite(address, unit, code, [])
    return sites[address]


def _statements(unit: Unit, files: set[str]) -> Iterator[SourceLine]:
    for function in unit.functions:
        for entry in function.lines:
            if unit.files[entry.file] in files:
                yield from (SourceLine(unit.files[entry.file], line) for line in entry.statements)


def _add_sliding_lines(program: Program, sites: dict[int, TrapSite], landings: Landings) -> None:
    """A line whose statements gdb ignores has the breakpoint of the line that it slides to."""
    sliding: dict[SourceLine, list[SourceLine]] = defaultdict(list)
    for line in program.statements:
        target = landings.slides_to(*line)
        if target is not None and target != line.line:
            program.slides[line] = target
            sliding[SourceLine(line.file, target)].append(line)
    for site in sites.values():
        site.lines += [other for line in site.lines for other in sliding.get(line, ())]
