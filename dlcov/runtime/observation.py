"""The lines on which the runs of one command stopped."""

import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from dlcov.model.stops import VariablesAtStops
from dlcov.runtime.programs import Program, Programs, SourceLine, TrapSite
from dlcov.runtime.shared_input import SharedInput
from dlcov.runtime.tracer import Ending, run_traced
from dlcov.settings import Settings


@dataclass(frozen=True)
class Stop:
    program: Program
    site: TrapSite


@dataclass
class Observation:
    command: Sequence[str]
    programs: Programs
    endings: list[Ending] = field(default_factory=list)  # of each run
    stops: dict[SourceLine, Stop] = field(default_factory=dict)  # the first, if every run has one
    unstable: set[SourceLine] = field(default_factory=set)  # some runs stopped there
    touched: set[SourceLine] = field(default_factory=set)  # in a reference, some of their code ran

    @property
    def interrupted(self) -> bool:
        return self.endings[-1].interrupted

    @property
    def is_direct(self) -> bool:
        """The command names a traced program, and not a script or a runner."""
        return any(program.extent.file == self.programs.named for program in self.programs.loaded())

    def statements(self) -> dict[SourceLine, Program]:
        """Return the lines that have an is_stmt row, each with a program that has it."""
        loaded = reversed(self.programs.loaded())
        return {line: program for program in loaded for line in program.statements}

    def count_variables(self, lines: list[SourceLine]) -> VariablesAtStops:
        sites: dict[Program, list[TrapSite]] = defaultdict(list)
        for line in lines:
            sites[self.stops[line].program].append(self.stops[line].site)
        in_scope = located = 0
        for program, own in sites.items():
            frames = self.programs.frames_at(program, own)
            for site in own:
                for frame in frames.get(site.address, [])[:1]:
                    in_scope += len(frame.variables)
                    located += sum(variable.located for variable in frame.variables)
        return VariablesAtStops(in_scope, located)


def observe(
    command: Sequence[str], repeat: int, stdin: SharedInput, settings: Settings, is_reference: bool
) -> Observation:
    """Run a command `repeat` times, or until a run is cut short."""
    named = os.path.realpath(shutil.which(command[0]) or command[0])
    seen = Observation(command, Programs(settings, named, is_reference))
    for number in range(repeat):
        with stdin.for_one_run() as descriptor:
            ending = run_traced(command, seen.programs, descriptor, settings.time_limit)
        seen.endings.append(ending)
        for program in seen.programs.loaded():
            seen.touched.update(filter(None, (program.sites[hit].row for hit in program.hits)))
        stops = _take_stops(seen.programs.loaded())
        if number == 0:
            seen.stops = stops
        elif not ending.is_cut_short:
            seen.unstable |= seen.stops.keys() ^ stops.keys()
            seen.stops = {line: stop for line, stop in seen.stops.items() if line in stops}
        if ending.is_cut_short:
            break
    return seen


def _take_stops(programs: list[Program]) -> dict[SourceLine, Stop]:
    """Return each line's first stop, and clear the hits for the next run."""
    stops: dict[SourceLine, Stop] = {}
    for program in programs:
        for site in map(program.sites.__getitem__, program.hits):
            for line in site.lines:
                stops.setdefault(line, Stop(program, site))
        program.hits.clear()
    return stops
