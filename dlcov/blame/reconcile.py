"""Holds a trace against the real object, which has the last word on every line."""

from collections.abc import Iterable

from dlcov.blame.trace import (
    CODE_GENERATION,
    STATEMENT_PLACEMENT,
    Held,
    Line,
    Removal,
    Trace,
    is_trivial,
)
from dlcov.model.ledger import Fate, Ledger, LostLine, Pass, Stage


class Reconciled:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.last: dict[Line, tuple[str, Held]] = {
            line: (function, held)
            for function, lines in trace.last.items()
            for line, held in lines.items()
        }

    def loss(self, line: Line) -> Removal | None:
        """Return how a line was lost, or None if it is present or never had code."""
        trace = self.trace
        if line in trace.compiled.statements:
            return None
        function, held = self.last.get(line, ("", Held("", ())))
        if line in trace.compiled.others:
            return Removal(
                STATEMENT_PLACEMENT, Fate.NOT_STATEMENT, function, held.opcodes, held.text
            )
        if line in self.last:
            fate = Fate.DELETED if is_trivial(held.opcodes) else Fate.UNKNOWN
            return Removal(CODE_GENERATION, fate, function, held.opcodes, held.text)
        if line in trace.losses:
            return trace.losses[line]
        if line in trace.front_end:
            return Removal(CODE_GENERATION, Fate.UNKNOWN, trace.front_end[line].function)
        return None

    def residual(self) -> set[Line]:
        """Return the lines on which the last traced state and the object disagree."""
        trace, compiled = self.trace, self.trace.compiled
        rows = compiled.statements | compiled.others
        disagreeing = set(rows - self.last.keys() - compiled.openers.keys())
        disagreeing |= trace.front_end.keys() - rows - self.last.keys() - trace.losses.keys()
        if trace.reaches_object:
            disagreeing |= self.last.keys() - rows
        return disagreeing

    def ledger(self, unit: str, compiler: str) -> Ledger:
        trace = self.trace
        # A row that is not is_stmt came from the front end even if no dump shows it there, as
        # with the closing brace of a function in GCC.
        front_end = trace.front_end.keys() | trace.compiled.others
        passes = dict(trace.passes)
        lost = []
        for line in sorted(front_end - trace.compiled.statements):
            loss = self.loss(line)
            assert loss is not None
            passes.setdefault(loss.by.name, loss.by)
            first = trace.front_end.get(line)
            function = first.function if first else loss.function
            trivial = first is not None and is_trivial(first.opcodes)
            lost.append(LostLine(*line, function, loss.by.name, loss.fate, loss.opcodes, trivial))
        return Ledger(
            unit,
            compiler,
            exact=False,
            passes=sorted(passes.values(), key=_pipeline_order),
            front_end=_by_file(front_end),
            added=_by_file(trace.compiled.statements - front_end),
            lost=lost,
            drops=trace.drops,
            residual=len(self.residual()),
            wrong=trace.wrong,
            variables=trace.variables and list(dict.fromkeys(trace.variables)),
        )


def _pipeline_order(step: Pass) -> tuple[int, bool, bool]:
    return list(Stage).index(step.stage), step == STATEMENT_PLACEMENT, step == CODE_GENERATION


def _by_file(lines: Iterable[Line]) -> dict[str, list[int]]:
    table: dict[str, list[int]] = {}
    for line in sorted(lines):
        table.setdefault(line.file, []).append(line.number)
    return table
