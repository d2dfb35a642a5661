"""Turns the probe's events into a Trace."""

from collections.abc import Iterable

from dlcov.blame import events
from dlcov.blame.drops import Judge, Judgement
from dlcov.blame.llvm_dumps import tidy_ir
from dlcov.blame.names import SourceNames, is_bookkeeping, llvm_pass_name
from dlcov.blame.trace import Held, Line, Removal, Trace, distinct, most_telling
from dlcov.model.ledger import Drop, Fate, Pass, Stage


class ProbeReader:
    def __init__(self, names: SourceNames, watch: Line | None) -> None:
        self.names = names
        self.watch = watch
        self.trace = Trace()
        self.files: list[str] = []
        self.passes: dict[str, Pass] = {}  # by LLVM's own name
        self.located: set[str] = set()  # the functions that have had a line

    def read(self, stream: Iterable[events.Event]) -> Trace:
        for event in stream:
            match event:
                case events.Change():
                    self._change(event)
                case events.FrontEnd():
                    self._front_end(event)
                case events.Final():
                    self.trace.last[event.function] = self._held(event)
                case events.File():
                    name = bytes.fromhex(event.name)
                    self.files.append(self.names.recorded(bytes.fromhex(event.directory), name))
                    self.trace.names[name] = self.files[-1]
                case events.PassRun():
                    self._pass(event)
        # A function without debug info, such as a sanitizer's constructor, has nothing to drop.
        self.located.update(name for name, held in self.trace.last.items() if held)
        drops = self.trace.drops
        self.trace.drops = [drop for drop in drops if drop.line or drop.function in self.located]
        return self.trace

    def _pass(self, event: events.PassRun) -> None:
        stage = Stage.MACHINE if event.back_end else Stage.IR
        step = self.passes[event.name] = Pass(llvm_pass_name(event.name), stage)
        if not event.back_end and not is_bookkeeping(step.name):
            self.trace.ran(step)

    def _line(self, position: events.Position) -> Line:
        return Line(self.files[position.file], position.line)

    def _held(self, state: events.State) -> dict[Line, Held]:
        held: dict[Line, Held] = {}
        for entry in state.lines:
            line = Line(self.files[entry.file], entry.line)
            watched = state.watched if line == self.watch else []
            text = tuple(_shown(inst) for inst in watched if inst.line == (entry.file, entry.line))
            _hold(held, line, Held(entry.function, entry.opcodes, text))
        return held

    def _front_end(self, state: events.State) -> None:
        for line, held in self._held(state).items():
            _hold(self.trace.front_end, line, held)
            self.located.add(state.function)

    def _change(self, change: events.Change) -> None:
        step = self.passes[change.pass_name]
        judge = Judge(change)
        suspects: dict[Line, list[Judgement]] = {}
        for verdict in judge.verdicts.values():
            line = self._line(verdict.line) if verdict.line else None
            if verdict.suspect and line is not None:
                suspects.setdefault(line, []).append(verdict)
            if step.stage is Stage.IR and (verdict.suspect or line is not None):
                opcode = verdict.instruction.opcode.partition(" ")[0]
                file, number = line or (None, None)
                drop = Drop(step.name, change.function, opcode, file, number, verdict.suspect)
                self.trace.drops.append(drop)
        by_line: dict[Line, list[events.Left]] = {}
        for left in change.left:
            assert left.line is not None
            if left.last or self._line(left.line) == self.watch:
                by_line.setdefault(self._line(left.line), []).append(left)
        for line, holders in by_line.items():
            self._lose(line, step, judge, holders, suspects.get(line, []))

    def _lose(
        self,
        line: Line,
        step: Pass,
        judge: Judge,
        holders: list[events.Left],
        suspects: list[Judgement],
    ) -> None:
        fates = [judge.fate(holder) for holder in holders]
        heirs = [verdict.instruction for verdict in suspects]
        after = [*heirs, *(holder.heir for holder in holders if holder.heir)]
        loss = Removal(
            self.trace.ran(step),
            Fate.UNEXPLAINED if suspects else most_telling(fates),
            judge.change.function,
            distinct(holder.opcode for holder in holders),
            tuple(_shown(holder) for holder in holders if holder.text),
            distinct(_shown(inst) for inst in after if inst.text),
            holders[0].inlined_at,
            judge.change.discarded,
        )
        if line == self.watch:
            self.trace.copies.append(loss)
        if holders[0].last:
            # The inliner discards a function right after it made, and simplified, the last copy.
            earlier = self.trace.losses.get(line)
            if not (loss.discarded and earlier and earlier.by == step):
                self.trace.losses[line] = loss


def _hold(table: dict[Line, Held], line: Line, held: Held) -> None:
    if (other := table.get(line)) and other.opcodes != held.opcodes:
        held = Held(other.function, distinct(other.opcodes + held.opcodes), other.text)
    table[line] = held


def _shown(instruction: events.Instruction) -> str:
    if instruction.line is not None:
        where = f"line {instruction.line.line}"
    else:
        where = "line 0" if instruction.line_zero else "no location"
    return f"{tidy_ir(instruction.text)}  ; {where}"
