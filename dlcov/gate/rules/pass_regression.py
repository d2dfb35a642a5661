"""`pass-regression`: one compiler pass loses more than it did."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from msgspec import structs

from dlcov.binary.demangle import demangle
from dlcov.debugger.losses import lost_by_line
from dlcov.gate.comparison import Comparison
from dlcov.gate.ledgers import describe_drop, with_pass
from dlcov.gate.rule import Prerequisite, Rule, Threshold
from dlcov.gate.rules.lost_lines import describe, only_function
from dlcov.model.finding import Finding, LineLoss, finding_id
from dlcov.model.ledger import Fate, Ledger, LostLine
from dlcov.model.suspects import Suspect
from dlcov.text import plural

NAME = "pass-regression"
LINES = Threshold("pass-regression-lines", 5)
_STRIPPED = (Fate.DROPPED, Fate.UNEXPLAINED, Fate.UNKNOWN)


def pass_regression(comparison: Comparison) -> Iterator[Finding]:
    yield from _newly_lost(comparison)
    yield from _new_suspects(comparison, _new_drops, "suspect drop", ())
    yield from _new_suspects(comparison, _new_wrong, "wrong location", ("wrong",))


def _newly_lost(comparison: Comparison) -> Iterator[Finding]:
    """A line that the baseline lacked too is no loss, whichever pass takes it now."""
    stripped = _newly_stripped(comparison)
    if not stripped and not any(difference.delta.lost for difference in comparison.differences):
        return
    lost = lost_by_line(comparison.new)
    by_pass: dict[str, dict[tuple[str, int], LineLoss]] = defaultdict(dict)
    marks: dict[tuple[str, int], str] = {}
    artifacts: dict[str, list[str]] = defaultdict(list)
    for difference in comparison.differences:
        for loss in (loss for losses in difference.delta.lost.values() for loss in losses):
            key = (loss.file, loss.line)
            if key in lost:
                name = lost[key].pass_name
                by_pass[name][key] = with_pass(describe(difference.delta, loss), lost)
                marks[key] = loss.mark
                if difference.artifacts[0] not in artifacts[name]:
                    artifacts[name] += difference.artifacts
    for line in stripped:
        key = (line.file, line.line)
        by_pass[line.pass_name][key] = LineLoss(
            *key, line.function, None, line.pass_name, line.fate
        )
        marks[key] = f"{line.function}:{line.fate}"
    settings = comparison.settings
    for name, losses in by_pass.items():
        if len(losses) < LINES.of(settings):
            continue
        files = [file for file, _ in Counter(file for file, _ in losses).most_common()]
        ordered = sorted(losses.values(), key=lambda loss: (files.index(loss.file), loss.line))
        fates = Counter(str(loss.fate) for loss in ordered).most_common()
        where = f" in {len(files):,} files, most here" if len(files) > 1 else ""
        yield Finding(
            id=finding_id(NAME, name),
            rule=NAME,
            fails=True,
            message=f"{name} newly loses {plural(len(losses), 'line')}{where}"
            f" ({', '.join(f'{count:,} {fate}' for fate, count in fates)})",
            file=files[0],
            function=only_function(ordered),
            lines=[loss.line for loss in ordered if loss.file == files[0]],
            pass_name=name,
            artifacts=artifacts[name],
            amount=len(losses),
            losses=ordered,
            evidence=sorted(marks[key] for key in losses),
        )


def _newly_stripped(comparison: Comparison) -> list[LostLine]:
    """Lines whose code is still there, but without them, while a marker keeps their breakpoint.

    A crash in that code has no line. Lines may have moved, so each function's are only counted.
    """
    old, new = comparison.old, comparison.new
    old_digests, new_digests = ({ref.digest for ref in side.ledgers} for side in (old, new))
    now = _stripped_lines(
        new.ledger(ref).marked for ref in new.ledgers if ref.digest not in old_digests
    )
    if not now:
        return []
    ledgers = [old.ledger(ref) for ref in old.ledgers if ref.digest not in new_digests]
    before = _stripped_lines(ledger.lost + ledger.marked for ledger in ledgers)
    known = {file for ledger in ledgers for file in ledger.front_end}
    unchanged = _UnchangedFunctions(comparison)
    return [
        line
        for (file, function), lines in now.items()
        if file in known and file in comparison.gated and unchanged.has(function, file, file)
        for line in _surplus(lines, before.get((file, function), set()))
    ]


def _stripped_lines(lists: Iterable[list[LostLine]]) -> dict[tuple[str, str], set[LostLine]]:
    by_function: dict[tuple[str, str], set[LostLine]] = defaultdict(set)
    for line in chain.from_iterable(lists):
        if line.fate in _STRIPPED:
            by_function[line.file, line.function].add(line)
    return by_function


def _surplus(now: set[LostLine], before: set[LostLine]) -> list[LostLine]:
    """The lines of each pass that has more of them than it had."""
    allowed = Counter(line.pass_name for line in before)
    surplus = []
    for line in sorted(now, key=lambda line: (line not in before, line.line)):
        allowed[line.pass_name] -= 1
        if allowed[line.pass_name] < 0:
            surplus.append(line)
    return surplus


def _new_drops(before: Ledger, after: Ledger) -> list[Suspect]:
    known = {_kind(drop) for drop in before.drops if drop.suspect}
    return [drop for drop in after.drops if drop.suspect and _kind(drop) not in known]


def _new_wrong(before: Ledger, after: Ledger) -> list[Suspect]:
    """Lines may have moved, so those of each kind are only counted."""
    if before.wrong is None:  # nothing looked for them, so none is known to be new
        return []
    known = set(before.wrong)
    allowed = Counter(map(_kind, known))
    surplus: list[Suspect] = []
    for wrong in sorted(dict.fromkeys(after.wrong or ()), key=lambda wrong: wrong not in known):
        allowed[_kind(wrong)] -= 1
        if allowed[_kind(wrong)] < 0:
            surplus.append(wrong)
    return surplus


def _new_suspects(
    comparison: Comparison,
    find: Callable[[Ledger, Ledger], list[Suspect]],
    noun: str,
    id_parts: tuple[str, ...],
) -> Iterator[Finding]:
    old, new = comparison.old, comparison.new
    by_output = {(ref.unit, ref.output): ref for ref in old.ledgers}
    by_unit = {ref.unit: ref for ref in old.ledgers}
    equal = {ref.digest for ref in old.ledgers}
    unchanged = _UnchangedFunctions(comparison)
    found: dict[tuple[str, str], list[Suspect]] = defaultdict(list)
    for ref in new.ledgers:
        before = by_output.get((ref.unit, ref.output)) or by_unit.get(ref.unit)
        if before is None or ref.digest in equal:
            continue
        for drop in find(old.ledger(before), new.ledger(ref)):
            file = drop.file or ref.unit
            if file in comparison.gated:
                table = "drop" if unchanged.has(drop.function, file, ref.unit) else "near edits"
                found[drop.pass_name, table].append(structs.replace(drop, file=file))
    for (name, table), drops in found.items():
        first = min(drops, key=lambda drop: (drop.line is None, drop.file, drop.line))
        functions = {drop.function for drop in drops}
        yield Finding(
            id=finding_id(NAME, name, table, *id_parts),
            rule=NAME,
            fails=table == "drop",
            message=f"{name} has {plural(len(drops), f'new {noun}')}"
            f"{'' if table == 'drop' else ' near edits'}: {describe_drop(first)}"
            f"{', ...' if len(drops) > 1 else ''}",
            file=first.file,
            function=demangle(first.function) if len(functions) == 1 else None,
            lines=sorted({drop.line for drop in drops if drop.line and drop.file == first.file}),
            pass_name=name,
            amount=len(drops),
            evidence=sorted(f"{drop.function}:{drop.opcode}" for drop in drops),
        )


def _kind(drop: Suspect) -> tuple[str, str, str]:
    return drop.pass_name, drop.function, drop.opcode


class _UnchangedFunctions:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._verdicts: dict[tuple[str, str], bool] = {}
        for difference in comparison.differences:
            changes = difference.delta.changes
            for span in changes.new.layout.all_spans():
                for name in span.names:
                    was = self._verdicts.get((name, span.file), True)
                    self._verdicts[name, span.file] = was and span not in changes.changed

    def has(self, function: str, file: str, unit: str) -> bool:
        for key in ((function, file), (function, unit)):
            if key in self._verdicts:
                return self._verdicts[key]
        return self._comparison.has_same_code(file) and self._comparison.has_same_code(unit)


RULE = Rule(
    name=NAME,
    description="A compiler pass loses or misplaces more locations than it did",
    thresholds=(LINES,),
    compare_builds=pass_regression,
    needs=Prerequisite("per-pass figures", lambda snapshot: bool(snapshot.ledgers)),
)
