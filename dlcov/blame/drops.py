"""Judges the probe's reports: which drops are suspect, and what became of a line.

LLVM's guide to updating debug info allows an instruction no location when it moves to another
block, or when nothing in the source corresponds to it. So a drop is suspect when the instruction
stands where located code stood, or serves located code beside it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from dlcov.blame.events import Bare, ChangeEvent, Instruction, Left, Position
from dlcov.model.ledger import Fate

_NO_CODE = (
    "unreachable",
    "call llvm.lifetime.",
    "call llvm.assume",
    "call llvm.experimental.noalias",
)
_TERMINATORS = frozenset({"br", "switch", "indirectbr", "invoke", "callbr", "ret", "resume"})
_STEPS = frozenset({"add", "fadd", "sub", "fsub"})
# A pass that regroups a sum does the same to these, by the same code.
_OPERATORS = frozenset({"add", "fadd", "mul", "fmul", "and", "or", "xor"})
# An instruction is often rewritten as another of its family.
_FAMILIES = (
    {"add", "fadd", "sub", "fsub", "fneg"},
    {"mul", "fmul", "shl"},
    {"sdiv", "udiv", "fdiv", "ashr", "lshr"},
    {"srem", "urem", "frem"},
    {"icmp", "fcmp"},
    {"sext", "zext"},
    {"sitofp", "uitofp"},
    {"br", "switch", "indirectbr"},
    {"call", "invoke"},
)
# These passes put work ahead of a loop or a join, where no line of the source asks for it.
_PREPARING = frozenset(
    {
        *("LICMPass", "LoopSimplifyPass", "LoopVectorizePass", "LoopVersioningLICMPass"),
        *("LoopDistributePass", "IndVarSimplifyPass", "LoopStrengthReducePass", "GVNPass"),
        "LoopFlattenPass",
    }
)
# These passes add checks and counters, which stand for nothing in the source.
_INSTRUMENTING = re.compile("Sanitizer|Instrument|InstrProf|GCOV|MemProf|BoundsChecking")
_UNSWITCH = "SimpleLoopUnswitchPass"
# These freeze a condition before they branch on it. That makes no code.
_FREEZING = frozenset({_UNSWITCH, "JumpThreadingPass"})
_EFFECTS = ("store", "call", "fence", "atomicrmw", "cmpxchg")
_SINKING = frozenset({"LICMPass", "LoopSinkPass"})
# These passes duplicate code, or take the location of a branch that may have none.
_CLONING = re.compile(
    "Inlin|Loop|LICM|JumpThreading|SimplifyCFG|InstCombine|GVN|Splitting|Specializ|IPSCCP|Coro"
)


@dataclass(frozen=True)
class Judgement:
    instruction: Bare
    line: Position | None  # the line that it should have had
    suspect: bool


class Judge:
    """Weighs one change."""

    def __init__(self, change: ChangeEvent) -> None:
        self.change = change
        self.bare = {bare.id: bare for bare in change.bare}
        self.left_in: dict[int, list[Left]] = {}
        self.left_before: dict[int, list[Left]] = {}
        self.left_as: dict[str, list[Left]] = {}
        for left in change.left:
            self.left_as.setdefault(left.opcode, []).append(left)
            if left.heir is None or left.heir.id != left.id:
                self.left_in.setdefault(left.block, []).append(left)
                if left.anchor:
                    self.left_before.setdefault(left.anchor, []).append(left)
        self.lineless_in: dict[int, list[Instruction]] = {}
        for old in change.lineless:
            self.lineless_in.setdefault(old.block, []).append(old)
        verdicts = [] if change.discarded else map(self._judge, change.bare)
        self.verdicts = {verdict.instruction.id: verdict for verdict in verdicts if verdict}

    def fate(self, left: Left) -> Fate:
        """Return what became of one instruction that held a line."""
        heir = left.heir
        if heir is None or heir.opcode == "phi":
            return Fate.DELETED
        if heir.id in self.verdicts:
            if self.verdicts[heir.id].suspect:
                return Fate.UNEXPLAINED
            return Fate.MERGED if left.absorbed and heir.block == left.block else Fate.DROPPED
        if heir.id == left.id:
            # A call cannot go without a location, so a hoisted one is given line 0.
            hoisted = heir.line is None and heir.block != left.block and not left.absorbed
            return Fate.DROPPED if hoisted and left.opcode.startswith("call") else Fate.MERGED
        if self._was_inlined(left):
            return Fate.DELETED
        # What took over its uses shares its code only if it does the same work, or says so by its
        # location. A cast that folds into another line's load leaves nothing of its own.
        is_merged = heir.line is None or _related(left, heir)
        return (
            Fate.MERGED if heir.opcode == left.opcode or (heir.new and is_merged) else Fate.DELETED
        )

    def pattern(self, bare: Bare) -> str:
        """Say what the pass did. Instructions that compute one result get the same words."""
        chain = [
            bare,
            *(self.bare[user.id] for user in self._users_beside(bare) if user.id in self.bare),
        ]
        for member in chain:
            if member.was is not None:
                return f"`{member.opcode}` loses its location in place"
            if replaced := self._replaced_by(member):
                old = replaced[-1].opcode
                if old == member.opcode and old in _OPERATORS:
                    return "an operator replaces another of its kind"
                return f"`{member.opcode}` replaces `{old}`"
        if len(self._suspect_opcodes[self.verdicts[bare.id].line]) > 1:
            return "a sequence of new instructions has no location"
        return f"a new `{chain[-1].opcode}` has no location"

    @cached_property
    def _suspect_opcodes(self) -> dict[Position | None, set[str]]:
        by_line = defaultdict(set)
        for verdict in self.verdicts.values():
            if verdict.suspect:
                by_line[verdict.line].add(verdict.instruction.opcode)
        return by_line

    def _was_inlined(self, instruction: Instruction) -> bool:
        return "Inliner" in self.change.pass_name and instruction.opcode in ("call", "invoke")

    def _is_code_here(self, old: Instruction) -> bool:
        """A phi stands for code in other blocks, and an inlined call for another function's."""
        return old.line is not None and old.opcode != "phi" and not self._was_inlined(old)

    def _judge(self, bare: Bare) -> Judgement | None:
        """Return None for an instruction that had no line to lose."""
        if bare.opcode.startswith(_NO_CODE):
            return None
        if bare.was is not None:
            if bare.was.line is None:
                return None
            return Judgement(
                bare, bare.was.line, bare.was.block == bare.block and not bare.replaces
            )
        replaced = [old for old in bare.replaces if self._is_code_here(old)]
        if replaced and not self._rewrites_lineless(bare):
            here = [old for old in replaced if _same_place(old, bare)]
            return Judgement(bare, (here or replaced)[-1].line, bool(here))
        if replaced or self._inherits_none(bare) or _INSTRUMENTING.search(self.change.pass_name):
            return None
        if bare.opcode == "freeze" and self.change.pass_name in _FREEZING:
            return None
        verdict = self._judge_newcomer(bare)
        if verdict is not None and verdict.suspect and verdict.line is None:
            # One instruction may become several blocks, as when a switch is lowered.
            removed = {old.line for old in self.change.left}
            return Judgement(bare, removed.pop() if len(removed) == 1 else None, True)
        return verdict

    def _rewrites_lineless(self, bare: Bare) -> bool:
        """Tell whether it took over from its like without a line, and others then folded to it."""
        alike = [old for old in bare.replaces if _related(old, bare)]
        return bool(alike) and not any(old.line or old.line_zero for old in alike)

    def _stands_for_lineless_branch(self, bare: Bare) -> bool:
        """A merge of locations is none if one of them is, and a threaded jump is a copy."""
        if self.change.pass_name == "SimplifyCFGPass":
            return bare.folds_lineless
        if self.change.pass_name == "JumpThreadingPass" and bare.opcode in _TERMINATORS:
            folded = (old for old in self._left_beside(bare) if old.conditional)
            return bare.before_lineless and not any(folded)
        return False

    def _inherits_none(self, bare: Bare) -> bool:
        """Tell whether it is the rewritten form of an instruction that had no line."""
        if bare.replaces and all(old.opcode != "phi" and not old.line for old in bare.replaces):
            return True
        if self._stands_for_lineless_branch(bare):
            return True
        if bare.conditional:
            return self._is_copy(bare) or any(old.conditional for old in self.change.lineless)
        if bare.opcode == "br" and any(old.conditional for old in self.change.lineless):
            # Joining blocks removes located jumps too, but only a folded branch leaves a new one.
            return not any(old.conditional for old in self._left_beside(bare))
        return any(
            _related(old, bare) and old.anchor == bare.anchor
            for old in self.lineless_in.get(bare.block, ())
        )

    def _judge_newcomer(self, bare: Bare) -> Judgement | None:
        """Try the surest signs first."""
        if bare.opcode not in _TERMINATORS and not bare.replaces and self._is_copy(bare):
            return None
        here = self._left_beside(bare)
        relatives = [old for old in here if _related(old, bare) and self._is_code_here(old)]
        users = list(self._users_beside(bare))
        replaced = [old for user in users for old in self._replaced_by(user)]
        line = (
            _last_line(old for old in relatives if old.anchor == bare.anchor)
            or _last_line(old for old in replaced if _same_place(old, bare))
            or (relatives and _first_line(user for user in users if user.new))
            or _last_line(relatives)
            or _last_line(self._unswitched_from(bare))
        )
        if line:
            return Judgement(bare, line, True)
        served = [self.bare[user.id] for user in users if user.id in self.bare]
        if self._is_copy(bare) or any(map(self._is_copy, served)):
            return None
        if any(self._inherits_none(user) or self._rewrites_lineless(user) for user in served):
            return None
        if bare.opcode in _TERMINATORS:
            return self._judge_terminator(bare, here)
        original = _last_line(self.left_as.get(bare.opcode, ()))
        moved = self._is_speculated(bare, users) or (
            replaced and not any(user.line for user in users)
        )
        if original or moved:
            return Judgement(bare, original or _last_line(replaced) or bare.sibling, False)
        if self.change.pass_name in _SINKING and any(sunk.replaces for sunk in (bare, *served)):
            return Judgement(bare, _last_line(bare.replaces), False)
        if bare.next and self._steps_a_counter(bare):
            return Judgement(bare, bare.next, True)
        if self._was_put_by_lineless(bare) or self._is_dead(bare):
            return None
        folded = [old for old in here if old.conditional and bare.opcode == "select"]
        line = _last_line(folded) or _first_line(users)
        line = line or _last_line(old for old in here if old.anchor == bare.anchor)
        preloads = bare.opcode == "load" and self.change.pass_name.startswith("Loop")
        if (preloads or self.change.pass_name in _PREPARING) and all(user.new for user in users):
            return Judgement(bare, line, False)
        line = line or _first_line(self.change.uncopied, bare.opcode) or _first_line(bare.users)
        line = line or _last_line(bare.replaces) or _last_line(here)
        return Judgement(bare, line or bare.sibling or bare.next, True)

    def _was_put_by_lineless(self, bare: Bare) -> bool:
        """An IRBuilder takes the location of the instruction before which it inserts."""
        if any(old.anchor == bare.anchor for old in self.lineless_in.get(bare.block, ())):
            return True
        located = (old for old in self._left_beside(bare) if old.anchor == bare.anchor)
        return bare.lineless_anchor and not any(located)

    def _is_speculated(self, bare: Bare, users: list[Instruction]) -> bool:
        """Tell whether it is a copy from another block, or of a test that was joined here."""
        joins = (user for user in users if user.new and user.opcode in ("select", "and", "or"))
        return bare.copied or (self.change.pass_name == "SimplifyCFGPass" and any(joins))

    def _is_dead(self, bare: Bare) -> bool:
        return not bare.users and not bare.opcode.startswith(_EFFECTS)

    def _steps_a_counter(self, bare: Bare) -> bool:
        """Tell whether it advances a new phi that took over from a located instruction."""
        phis = {user.id for user in bare.users if user.opcode == "phi" and user.new}
        return bare.opcode in _STEPS and any(
            old.heir is not None and old.heir.id in phis and self._is_code_here(old)
            for old in (self.change.left if phis else ())
        )

    def _is_copy(self, bare: Bare) -> bool:
        """Tell whether it may be a clone of an instruction that had no location."""
        return bare.twin and _CLONING.search(self.change.pass_name) is not None

    def _judge_terminator(self, bare: Bare, here: list[Left]) -> Judgement:
        uncopied = [old for old in self.change.uncopied if old.opcode == bare.opcode]
        elsewhere = self.left_as.get(bare.opcode, [])
        line = (
            _last_line(old for old in here if old.opcode in _TERMINATORS)
            or bare.sibling
            or _first_line(old for old in uncopied if old.conditional)
            or _first_line(uncopied)
            or _last_line(here)
            or _first_line(old for old in elsewhere if old.conditional or old.opcode != "br")
        )
        # A jump that stands for nothing only ends a block that the pass made. Unswitching is the
        # other way round: its branches are hoisted tests, and its jumps stand for the old ones.
        if self.change.pass_name == _UNSWITCH:
            return Judgement(bare, line, line is not None or not bare.conditional)
        # A preparing pass adds tests, as of whether arrays overlap, that the source never had.
        if self.change.pass_name in _PREPARING and bare.conditional and not here:
            return Judgement(bare, line, False)
        is_scaffolding = self.change.pass_name in _PREPARING or not bare.conditional
        return Judgement(bare, line, line is not None or not is_scaffolding)

    def _unswitched_from(self, bare: Bare) -> list[Instruction]:
        """Return the branch that left this jump behind. Other passes move one to split a block."""
        if self.change.pass_name != _UNSWITCH or bare.opcode != "br":
            return []
        return [old for old in self.change.moved if old.block == bare.block]

    def _left_beside(self, bare: Bare) -> list[Left]:
        """Return what the pass removed at this place. The nearest comes last."""
        in_block = self.left_in.get(bare.block, [])
        at_anchor = self.left_before.get(bare.anchor, [])
        return [*in_block, *(old for old in in_block if old.anchor == bare.anchor), *at_anchor]

    def _users_beside(self, bare: Bare) -> Iterator[Instruction]:
        """Yield its users in its block, and theirs where they too lack a location."""
        seen = {bare.id}
        pending = list(bare.users)
        for user in pending:
            if user.block == bare.block and user.opcode != "phi" and user.id not in seen:
                seen.add(user.id)
                yield user
                if user.id in self.bare:
                    pending += self.bare[user.id].users

    def _replaced_by(self, user: Instruction) -> list[Instruction]:
        replaces = self.bare[user.id].replaces if user.id in self.bare else []
        return [old for old in replaces if self._is_code_here(old)]


def _same_place(old: Instruction, new: Instruction) -> bool:
    # A block that was split or joined is another block, but its instructions keep their order.
    return old.block == new.block or old.anchor == new.anchor != 0


def _related(old: Instruction, new: Instruction) -> bool:
    pair = {old.opcode, new.opcode}
    return len(pair) == 1 or any(pair <= family for family in _FAMILIES)


def _first_line(instructions: Iterable[Instruction], opcode: str | None = None) -> Position | None:
    matching = (candidate for candidate in instructions if opcode in (None, candidate.opcode))
    return next((candidate.line for candidate in matching if candidate.line), None)


def _last_line(instructions: Iterable[Instruction]) -> Position | None:
    return _first_line(reversed(list(instructions)))
