"""Where `break FILE:LINE` goes. Every command and page asks here."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from dlcov.model.unit import Unit


class Landings:
    """The lines on which gdb puts breakpoints, in the code of some units.

    A unit that dlcov 0.1 measured does not say which rows gdb moves or ignores, so there a
    breakpoint lands on the next line that has a statement.
    """

    def __init__(self, units: Iterable[Unit] = ()) -> None:
        #: By file, each line that has a breakpoint of its own, with the line reported for it.
        self._reported: dict[str, dict[int, int]] = defaultdict(dict)
        self._ascending: dict[str, list[int]] = {}
        for unit in units:
            self._add_unit(unit)

    def lands_on(self, file: str, line: int) -> int | None:
        """Return the line that gdb reports: of several, the lowest. None if it refuses."""
        target = self.slides_to(file, line)
        return None if target is None else self._reported[file][target]

    def slides_to(self, file: str, line: int) -> int | None:
        """Return the line whose rows a breakpoint goes by: this one, or the next that has any."""
        if file not in self._ascending:
            self._ascending[file] = sorted(self._reported.get(file, ()))
        lines = self._ascending[file]
        at = bisect_left(lines, line)
        return lines[at] if at < len(lines) else None

    def only(self, file: str, renamed: str) -> "Landings":
        """Return the part about one file, under another key."""
        part = Landings()
        part._add(renamed, self._reported.get(file, {}))
        return part

    @classmethod
    def of_statements(cls, lines: Iterable[tuple[str, int]]) -> "Landings":
        """Return the landings in code that has no addresses yet, such as a compiler's IR."""
        landings = cls()
        for file, line in lines:
            landings._add(file, {line: line})
        return landings

    @classmethod
    def joined(cls, parts: Iterable["Landings"]) -> "Landings":
        """Return the landings of all the parts' code together."""
        whole = cls()
        for part in parts:
            for file, reported in part._reported.items():
                whole._add(file, reported)
        return whole

    def _add_unit(self, unit: Unit) -> None:
        statements: dict[int, set[int]] = defaultdict(set)
        for function in unit.functions:
            for entry in function.lines:
                statements[entry.file].update(entry.statements)
        exceptions = {entry.file: entry.lines for entry in unit.landings}
        for file, lines in statements.items():
            reported = dict(zip(lines, lines, strict=True)) | exceptions.get(file, {})
            self._add(unit.files[file], reported)

    def _add(self, file: str, reported: dict[int, int]) -> None:
        known = self._reported[file]
        for line, landing in reported.items():
            if landing and landing < known.get(line, landing + 1):
                known[line] = landing
