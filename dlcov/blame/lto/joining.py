"""Joins the traces of the compiles and of the linker's modules into one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dlcov.blame.availability import FlowBlock, VariableHistory
from dlcov.blame.trace import Held, Line, Removal, Trace
from dlcov.model.ledger import Fate, Pass, Stage

#: The linker leaves out the functions that nothing refers to, before any pass runs.
DEAD_SYMBOLS = Pass("LTO dead symbol removal", Stage.IR)
#: A joined trace numbers a run of a pass by its part times this, plus its number in the part.
RUNS_PER_PART = 2**32
_LINKING = Pass("LTO linking", Stage.IR)


class LinkedHistory(VariableHistory):
    """A variable's history in the linker, which goes on from that in the compiles."""

    @classmethod
    def after(cls, compiles: Iterable[Trace]) -> "LinkedHistory":
        histories = (trace.history for trace in compiles if trace.history is not None)
        return cls({name: story for each in histories for name, story in each.stories.items()})

    def see(
        self, step: Pass | None, function: str, blocks: Sequence[FlowBlock], is_ssa: bool = True
    ) -> None:
        super().see(step or _LINKING, function, blocks, is_ssa)


def joined(compiles: Sequence[Trace], modules: Sequence[Trace]) -> Trace:
    """A line's last copy went in the linker if any reached it, and otherwise in a compile."""
    whole = Trace(wrong=[], variables=[])
    for number, part in enumerate([*compiles, *modules]):
        _add(whole, part, number)
    for part in compiles:
        whole.losses |= part.losses
    linked = {line for module in modules for line in module.front_end}
    for function, lines in (entry for part in compiles for entry in part.last.items()):
        for line in lines.keys() - linked:
            whole.losses[line] = _dead(function, lines[line])
    # ThinLTO copies a function into other modules, and discards the copies that it did not
    # inline. A pass that worked on the line tells more than that.
    losses = [entry for module in modules for entry in module.losses.items()]
    whole.losses |= sorted(losses, key=lambda entry: not entry[1].discarded)
    for function, lines in (entry for module in modules for entry in module.last.items()):
        whole.last.setdefault(function, {}).update(lines)
    return whole


def was_lost_in_linker(line: Line, modules: Sequence[Trace], whole: Trace) -> bool:
    loss = whole.losses.get(line)
    return any(line in module.front_end for module in modules) or (
        loss is not None and loss.by == DEAD_SYMBOLS
    )


def _dead(function: str, held: Held) -> Removal:
    return Removal(DEAD_SYMBOLS, Fate.DELETED, function, held.opcodes, held.text, discarded=True)


def _add(whole: Trace, part: Trace, number: int) -> None:
    whole.passes |= part.passes
    whole.names |= part.names
    for line, held in part.front_end.items():
        whole.front_end.setdefault(line, held)
    whole.drops += part.drops
    whole.copies += part.copies
    assert whole.wrong is not None and whole.variables is not None
    whole.wrong += part.wrong or ()
    whole.variables += part.variables or ()
    whole.sightings += [
        replace(seen, run=number * RUNS_PER_PART + seen.run) for seen in part.sightings
    ]
