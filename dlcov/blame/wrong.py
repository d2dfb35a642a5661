"""Judges the instructions that brought a line to another block: which should have given it up."""

from dlcov.blame.events import Arrival
from dlcov.model.ledger import Misplacement


def misplacement(arrival: Arrival) -> Misplacement | None:
    """Return why an instruction's location is wrong, or None if it is right."""
    if _keeps_one_of_several(arrival):
        return Misplacement.UNMERGED
    return None if arrival.will_run else Misplacement.NEW_PATH


def _keeps_one_of_several(arrival: Arrival) -> bool:
    """One that only takes over from a repeat in its new block was not merged by moving."""
    now, was = arrival.instruction, arrival.was
    if was is None or was.line != now.line:
        return False
    return any(
        old.opcode == now.opcode and old.line not in (None, now.line) and old.block != now.block
        for old in arrival.replaces
    )
