"""Holds the stops of an optimized build against the lines that ran in its reference."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable

from dlcov.model.paths import SourcePaths
from dlcov.model.stops import StopVerdict, TracedLine
from dlcov.runtime.observation import Observation
from dlcov.runtime.programs import Program, SourceLine
from dlcov.source.capture import have_same_text


class Reference:
    """What the reference's runs showed, with each file keyed as the traced build keys it."""

    def __init__(self, seen: Observation, build: Observation, paths: SourcePaths) -> None:
        self._theirs, self._ours = seen.programs.loaded(), build.programs.loaded()
        self._paths = paths
        statements = seen.statements()
        self._keys = _pair_files(
            {line.file for line in statements}, {line.file for line in build.statements()}
        )
        self.ran = self._rekeyed(seen.stops)
        self.unstable = self._rekeyed(seen.unstable)
        self._statements = self._rekeyed(statements)
        self._touched = self._rekeyed(seen.touched)
        ending = seen.endings[0]
        #: It came to its own end, or to the crash that the build came to.
        self._is_whole = not ending.is_cut_short and (
            ending.status >= 0 or ending.status == build.endings[0].status
        )

    def did_run(self, line: SourceLine) -> bool | None:
        """Return None if the reference did not stop on a line that may have run all the same.

        It may have no row there, like a bare declaration, to which GCC gives one only when it
        optimizes. Or gdb set the breakpoint in other code of it: that of a closing brace is often
        in the cleanup for an exception.
        """
        if line in self.ran:
            return True
        is_certain = self._is_whole and line in self._statements and line not in self._touched
        return False if is_certain else None

    @property
    def shares_sources(self) -> bool:
        return bool(self._keys)

    def shared_programs(self) -> list[Program]:
        """Return the build's programs and libraries that the reference ran as well."""
        identities = {program.identity for program in self._theirs}
        return [program for program in self._ours if program.identity in identities]

    def differing_sources(self) -> list[str]:
        """Return the files that the two builds seem to have compiled in different versions."""
        return sorted(ours for theirs, ours in self._keys.items() if self._differs(theirs, ours))

    def _rekeyed(self, lines: Iterable[SourceLine]) -> set[SourceLine]:
        return {SourceLine(self._keys.get(file, file), line) for file, line in lines}

    def _differs(self, their_key: str, our_key: str) -> bool:
        theirs, ours = _holder(self._theirs, their_key), _holder(self._ours, our_key)
        if their_key in theirs.checksums and our_key in ours.checksums:
            return theirs.checksums[their_key] != ours.checksums[our_key]
        # GCC records no checksums.
        their_starts, our_starts = theirs.starts.get(their_key, {}), ours.starts.get(our_key, {})
        shared = (name for name in their_starts.keys() & our_starts.keys() if name.isidentifier())
        if any(their_starts[name].isdisjoint(our_starts[name]) for name in shared):
            return True
        if their_key != our_key:
            return not have_same_text(self._paths, their_key, our_key)
        source = self._paths.on_disk(our_key)
        older, newer = sorted((theirs.modified, ours.modified))
        return source.exists() and older < source.stat().st_mtime_ns <= newer


def _holder(programs: list[Program], file: str) -> Program:
    return next(program for program in programs if file in program.files)


def _pair_files(theirs: set[str], ours: set[str]) -> dict[str, str]:
    """A source that is generated into each build directory has a different path in each."""
    unmatched: dict[str, list[str]] = defaultdict(list)
    for path in sorted(ours - theirs):
        unmatched[posixpath.basename(path)].append(path)
    keys = {path: path for path in theirs & ours}
    for path in sorted(theirs - ours):
        if namesakes := unmatched[posixpath.basename(path)]:
            keys[path] = max(namesakes, key=lambda other: _common_end(path, other))
    return keys


def _common_end(path: str, other: str) -> int:
    return len(posixpath.commonprefix([path[::-1], other[::-1]]))


def judge_lines(seen: Observation, reference: Reference | None) -> list[TracedLine]:
    """Return the lines that ran or stopped, but for those on which repeated runs disagree."""
    lines = set(seen.stops)
    if reference is not None:
        lines = (lines | reference.ran) - seen.unstable - reference.unstable
    statements = seen.statements()
    judged = []
    for line in sorted(lines):
        stop = seen.stops.get(line)
        ran = None if reference is None else reference.did_run(line)
        verdict = None if ran is None else _verdict(ran, stop is not None, line in statements)
        slides_to = None if stop is None else stop.program.slides.get(line)
        judged.append(TracedLine(*line, ran, stop is not None, verdict, slides_to))
    return judged


def _verdict(ran: bool, stops: bool, has_row: bool) -> StopVerdict:
    if stops:
        return StopVerdict.STOPS if ran else StopVerdict.FALSE_STOP
    return StopVerdict.NEVER_STOPS if has_row else StopVerdict.NO_ROW
