"""Judges the instructions that brought a line to another block: which should have given it up."""

from dlcov.blame.events import Arrival
from dlcov.model.ledger import Misplacement

_NOT_ARITHMETIC = ("br", "switch", "ret", "call", "invoke", "load", "store", "select", "freeze")


def misplacement(arrival: Arrival) -> Misplacement | None:
    """Return why an instruction's location is wrong, or None if it is right."""
    if _keeps_one_of_several(arrival):
        return Misplacement.UNMERGED
    return None if arrival.will_run else Misplacement.NEW_PATH


def wrong_pattern(arrival: Arrival, kind: Misplacement) -> str:
    """Say what the pass did. Code that moves or computes anything is one bug, whatever it meets."""
    if kind is Misplacement.UNMERGED:
        return "an instruction moves to stand for several lines, and keeps one"
    now, was = arrival.instruction, arrival.was
    if was is None:
        opcode = now.opcode.partition(" ")[0]
        what = f"a new `{opcode}`" if opcode in _NOT_ARITHMETIC else "new arithmetic"
        return f"{what} gets a line that might not run there"
    if was.line != now.line:
        return "an instruction is given another line, which might not run there"
    return "an instruction moves to where its line might not run"


def _keeps_one_of_several(arrival: Arrival) -> bool:
    """One that only takes over from a repeat in its new block was not merged by moving."""
    now, was = arrival.instruction, arrival.was
    if was is None or was.line != now.line:
        return False
    return any(
        old.opcode == now.opcode and old.line not in (None, now.line) and old.block != now.block
        for old in arrival.replaces
    )
