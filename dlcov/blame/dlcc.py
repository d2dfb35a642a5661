"""dlcc records its own ledger in each object, so there is nothing to infer."""

from pathlib import Path

from msgspec import structs

from dlcov.blame.driver import CannotDisable, CDriver
from dlcov.blame.errors import TraceError
from dlcov.blame.results import TracedUnit
from dlcov.blame.trace import Compiled, Held, Line, Removal, Trace, TraceRequest, is_trivial
from dlcov.debugger.landing import Landings
from dlcov.measure.build import measure_build
from dlcov.model.ledger import Ledger, Pass
from dlcov.model.paths import artifact_base
from dlcov.settings import Settings
from dlcov.workers import LocalWorkers, Workers


def recorded_ledgers(build: Path, settings: Settings, workers: Workers) -> list[TracedUnit]:
    """Return the ledgers that the objects and programs of a build carry."""
    snapshot = measure_build([build], structs.replace(settings, variables=False), workers)
    landings = Landings(snapshot.units() if snapshot.ledgers else ())
    homes: dict[str, Path] = {}
    for artifact in snapshot.artifacts if snapshot.ledgers else ():
        path = artifact_base([build]) / artifact.path
        if artifact.contents is not None and path.is_file():
            homes = {ref.name: path for ref in snapshot.contents(artifact).units} | homes
    return [
        TracedUnit(
            _with_trivial_lines(snapshot.ledger(ref)),
            ref.output,
            landings,
            path=homes.get(ref.unit),
        )
        for ref in snapshot.ledgers
    ]


def _with_trivial_lines(ledger: Ledger) -> Ledger:
    """The section gives the opcodes that a line held, which decide whether it is trivial."""
    for lines in (ledger.lost, ledger.marked):
        lines[:] = [
            structs.replace(line, trivial=bool(line.opcodes) and is_trivial(line.opcodes))
            for line in lines
        ]
    return ledger


def as_trace(unit: TracedUnit) -> Trace:
    ledger = unit.ledger
    final = frozenset(Line(*line) for line in ledger.final_lines())
    trace = Trace(Compiled(final, landings=unit.landings, path=unit.path))
    trace.passes = {step.name: step for step in ledger.passes}
    trace.drops, trace.wrong, trace.variables = ledger.drops, ledger.wrong, ledger.variables
    trace.marked = {Line(marked.file, marked.line): marked for marked in ledger.marked}
    for file, numbers in ledger.front_end.items():
        trace.front_end |= {Line(file, number): Held("", ()) for number in numbers}
    for lost in ledger.lost:
        line = Line(lost.file, lost.line)
        trace.front_end[line] = Held(lost.function, lost.opcodes if lost.trivial else ())
        trace.losses[line] = Removal(
            trace.passes[lost.pass_name], lost.fate, lost.function, lost.opcodes
        )
    return trace


class Dlcc(CDriver):
    exact = True

    def ledger(self, request: TraceRequest) -> Ledger:
        return self._recorded().ledger

    def _recorded(self) -> TracedUnit:
        output = self.new_output()
        self.run(output)
        units = recorded_ledgers(output, self.context.settings, LocalWorkers(1))
        if not units:
            raise TraceError("the object has no .debug_dlcov section; leave out --no-tracking")
        return units[0]

    def trace(self, request: TraceRequest) -> Trace:
        return as_trace(self._recorded())

    def without(self, step: Pass) -> Compiled:
        output = self.new_output()
        try:
            self.run(output, ["--skip-pass", step.name])
        except TraceError as error:
            raise CannotDisable(f"dlcc always runs {step.name}") from error
        return self.read(output)
