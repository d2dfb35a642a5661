"""Snapshots written by hand, so that the lines stand beside the assertion."""

from dataclasses import dataclass, field

from dlcov.gate.verdict import judge
from dlcov.model.counts import DEFINITIONS, Totals
from dlcov.model.snapshot import (
    Artifact,
    Contents,
    Kind,
    LedgerRef,
    Snapshot,
    SourceFile,
    Status,
    Summary,
    UnitRef,
)
from dlcov.model.unit import FileLines, Function, Origin, Unit, Variable
from dlcov.settings import Settings
from dlcov.source.text import SourceText, hash_source

#: Every function's text is this long, so the n-th of a file starts at line 1 + n * LENGTH.
LENGTH = 20


def text(*names, edited=()):
    """Return a source with these functions. An edited one differs in its second line."""
    lines = []
    for name in names:
        body = [f"  {name}_{offset}();" for offset in range(1, LENGTH - 1)]
        body[0] += " edit();" if name in edited else ""
        lines += [f"void {name}(void) {{", *body, "}"]
    return "\n".join(lines) + "\n"


@dataclass
class Fn:
    """An emitted function. Lines are offsets from its first, and from each inlined one's."""

    name: str
    lines: range | list = range(LENGTH)
    inlines: dict = field(default_factory=dict)
    calls: tuple = ("puts",)
    local: bool = False
    line_zero: int = 0
    variables: dict = field(default_factory=dict)  # name: covered bytes of 1,000


class Build:
    def __init__(self, sources):
        self.sources = sources
        self.snapshot = Snapshot(Summary(DEFINITIONS, has_variables=True))
        self._lines = {file: set() for file in sources}
        self._refresh()

    def unit(self, name, *functions):
        unit = Unit(name)
        for function in functions:
            origins, lines = [], {}
            for source, offsets in {function.name: function.lines, **function.inlines}.items():
                origins.append(self._origin(unit, source))
                origin = unit.origins[origins[-1]]
                lines.setdefault(origin.file, set()).update(origin.line + at for at in offsets)
            emitted = Function(
                function.name, function.local, origins[0], 1000 - function.line_zero, 0, 0
            )
            emitted.line_zero_bytes = function.line_zero
            emitted.lines = [FileLines(file, sorted(found)) for file, found in lines.items()]
            emitted.inlined, emitted.calls = origins[1:], list(function.calls)
            emitted.variables = [
                Variable(name, origins[0], 1000, covered)
                for name, covered in function.variables.items()
            ]
            unit.functions.append(emitted)
        return unit

    def _origin(self, unit, name):
        for file, source in self.sources.items():
            if (header := f"void {name}(void) {{") in (lines := source.splitlines()):
                if file not in unit.files:
                    unit.files.append(file)
                origin = Origin(name, unit.files.index(file), lines.index(header) + 1)
                if origin not in unit.origins:
                    unit.origins.append(origin)
                return unit.origins.index(origin)
        raise KeyError(name)

    def link(self, path, *units, kind=Kind.PROGRAM, **fields):
        contents, lines = Contents(), set()
        for unit in units:
            own = {
                (unit.files[entry.file], line)
                for function in unit.functions
                for entry in function.lines
                for line in entry.statements
            }
            lines |= own
            contents.units.append(UnitRef(unit.name, self.snapshot.blobs.add(unit), len(own)))
            contents.sources.update(dict.fromkeys(unit.files))
        for file, line in lines:
            self._lines[file].add(line)
        status = Status.MEASURED if lines else Status.NO_DEBUG_INFO
        digest = self.snapshot.blobs.add(contents)
        totals = Totals(lines=len(lines))
        self.snapshot.artifacts.append(Artifact(path, kind, status, "", totals, digest, **fields))
        self._refresh()
        return self

    def program(self, *functions):
        """Link one unit, named after the first source."""
        return self.link("prog", self.unit(next(iter(self.sources)), *functions))

    def ledger(self, ledger):
        self.snapshot.ledgers.append(LedgerRef(ledger.unit, self.snapshot.blobs.add(ledger)))
        return self

    def without_text(self):
        for file in self.snapshot.files:
            file.text = None
        return self

    def as_released(self):
        """Keep only what dlcov 0.1.0 stored of the sources: the hashes of their lines."""
        blobs = self.snapshot.blobs
        for file in self.snapshot.files:
            file.text = blobs.add(SourceText(blobs.get(file.text, SourceText).hashes))
        self.snapshot.summary.definitions = 1
        return self

    def _refresh(self):
        blobs = self.snapshot.blobs
        self.snapshot.files = [
            SourceFile(
                file,
                Totals(lines=len(self._lines[file])),
                blobs.add(hash_source(data.encode(), file)),
            )
            for file, data in sorted(self.sources.items())
        ]
        self.snapshot.summary.totals = Totals(lines=sum(map(len, self._lines.values())))


def rowless(*names):
    return Unit("", functions=[Function(name, False, -1, 0, 0, 1000) for name in names])


def findings(old, new, accepted=(), **settings):
    return judge(old.snapshot, new.snapshot, Settings(**settings), accepted).findings


def failing(old, new, accepted=(), **settings):
    found = findings(old, new, accepted, **settings)
    return [(finding.rule.value, finding.file, finding.lines) for finding in found if finding.fails]
