"""What a debugger sees of a variable at the breakpoints of one file."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, pairwise

from dlcov.debugger.landing import Landings
from dlcov.measure.breakpoints import Breakpoint
from dlcov.measure.locations import Frame, VariableInScope

_MOST_NEAREST = 2  # on each side
_WITH_MARKERS = ("gcc", "dlcc")  # these give a statement a row even where it has no code


@dataclass(frozen=True)
class Sight:
    """A variable as a debugger sees it at one breakpoint address."""

    point: Breakpoint
    frame: Frame  # the one that declares the variable
    variable: VariableInScope

    @property
    def emitted(self) -> str:
        """The function whose code this is."""
        return self.point.frames[-1].function

    @property
    def is_sure(self) -> bool:
        return self.variable.located and not self.variable.entry_value


class FileSights:
    def __init__(
        self, file: str, points: Iterable[Breakpoint], landings: Landings, compiler: str
    ) -> None:
        self.file = file
        self.landings = landings
        self.has_markers = compiler.startswith(_WITH_MARKERS)
        self.by_line: dict[int, list[Breakpoint]] = defaultdict(list)
        for point in points:
            self.by_line[point.line].append(point)

    def lands_on(self, line: int) -> int | None:
        return self.landings.lands_on(self.file, line)

    def at(self, line: int, name: str) -> list[Sight]:
        """Return the variable at each address of a breakpoint where it is in scope."""
        points = self._points(line)
        return self._sights(points, name) or self._blockless(points, name)

    def names_at(self, line: int) -> list[str]:
        frames = (frame for point in self._points(line) for frame in self._frames(point)[:1])
        return sorted({variable.name for frame in frames for variable in frame.variables})

    def nearest(self, line: int, like: Sight) -> list[int]:
        """Return the nearest lines at which the same variable has a value at every address."""
        wanted = {(like.frame.function, like.variable.line, True)}
        printable = sorted(
            number
            for number, points in self.by_line.items()
            if number >= like.variable.line
            and wanted
            == {
                (sight.frame.function, sight.variable.line, sight.is_sure)
                for sight in self._sights(points, like.variable.name)
            }
        )
        before = [number for number in printable if number < line]
        after = [number for number in printable if number > line]
        return before[-_MOST_NEAREST:] + after[:_MOST_NEAREST]

    def line_after(self, point: Breakpoint) -> int | None:
        """Return the later line of the file whose code comes first from a breakpoint on."""
        later = (
            other
            for other in chain.from_iterable(self.by_line.values())
            if other.line > point.line and other.address >= point.address
        )
        following = min(later, key=lambda other: other.address, default=None)
        return None if following is None else following.line

    def _points(self, line: int) -> list[Breakpoint]:
        return self.by_line.get(self.landings.slides_to(self.file, line) or 0, [])

    def _sights(self, points: Iterable[Breakpoint], name: str) -> list[Sight]:
        sights = []
        for point in points:
            candidates = (
                Sight(point, frame, variable)
                for frame in self._frames(point)
                for variable in frame.variables
                if variable.name == name
            )
            if sight := next(candidates, None):
                sights.append(sight)
        return sights

    def _frames(self, point: Breakpoint) -> list[Frame]:
        """Return the line's own frame, and then those of the calls that the line begins with."""
        frames, lines = point.frames, (point.line, self.lands_on(point.line))
        calls = [depth for depth, frame in enumerate(frames) if (frame.call_line or 0) in lines]
        if calls:
            return [*frames[calls[-1] + 1 : calls[-1] + 2], *frames[: calls[-1] + 1]]
        if not self.has_markers:
            return frames[:1]
        # A marker shares its address with the code that follows, which may be another line's call.
        callers = [
            caller
            for callee, caller in pairwise(frames)
            if _first_line(caller) <= point.line
            and not (callee.call_line or 0) < _first_line(callee) <= point.line
        ]
        return [*frames[:1], *callers]

    def _blockless(self, points: list[Breakpoint], name: str) -> list[Sight]:
        """Find a variable whose block has no addresses in this copy of its function."""
        with_block = [
            _copy_at(point, depth)
            for point in chain.from_iterable(self.by_line.values())
            for depth, frame in enumerate(point.frames)
            if any(variable.name == name for variable in frame.variables)
        ]
        sights = []
        for point in points:
            if point.frames and _copy_at(point, 0) not in with_block:
                own = [variable for variable in point.frames[0].nested if variable.name == name]
                if own:
                    declared = [variable for variable in own if variable.line <= point.line]
                    sights.append(Sight(point, point.frames[0], (declared or own)[-1]))
        return sights


def _copy_at(point: Breakpoint, depth: int) -> list[tuple[str, int | None]]:
    return [(frame.function, frame.call_line) for frame in point.frames[depth:]]


def _first_line(frame: Frame) -> int:
    return min((variable.line for variable in frame.variables), default=0)
