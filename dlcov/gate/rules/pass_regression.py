"""`pass-regression`: one compiler pass loses more than it did."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import structs

from dlcov.binary.demangle import demangle
from dlcov.debugger.losses import lost_by_line
from dlcov.gate.comparison import Comparison
from dlcov.gate.ledgers import describe_drop, suspect_drops, with_pass
from dlcov.gate.rule import Measurement, Rule, Threshold
from dlcov.gate.rules.lost_lines import describe, only_function
from dlcov.model.finding import Finding, LineLoss, finding_id
from dlcov.model.ledger import Drop
from dlcov.text import plural

NAME = "pass-regression"
LINES = Threshold("pass-regression-lines", 5)


def pass_regression(comparison: Comparison) -> Iterator[Finding]:
    yield from _newly_lost(comparison)
    yield from _new_drops(comparison)


def _newly_lost(comparison: Comparison) -> Iterator[Finding]:
    """A line that the baseline lacked too is no loss, whichever pass takes it now."""
    if not any(difference.delta.lost for difference in comparison.differences):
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


def _new_drops(comparison: Comparison) -> Iterator[Finding]:
    old, new = comparison.old, comparison.new
    by_output = {(ref.unit, ref.output): ref for ref in old.ledgers}
    by_unit = {ref.unit: ref for ref in old.ledgers}
    equal = {ref.digest for ref in old.ledgers}
    unchanged = _UnchangedFunctions(comparison)
    found: dict[tuple[str, str], list[Drop]] = defaultdict(list)
    for ref in new.ledgers:
        before = by_output.get((ref.unit, ref.output)) or by_unit.get(ref.unit)
        if before is None or ref.digest in equal:
            continue
        known = {_kind(drop) for drop in suspect_drops(old, before)}
        for drop in suspect_drops(new, ref):
            file = drop.file or ref.unit
            if _kind(drop) not in known and file in comparison.gated:
                table = "drop" if unchanged.has(drop.function, file, ref.unit) else "near edits"
                found[drop.pass_name, table].append(structs.replace(drop, file=file))
    for (name, table), drops in found.items():
        first = min(drops, key=lambda drop: (drop.line is None, drop.file, drop.line))
        functions = {drop.function for drop in drops}
        yield Finding(
            id=finding_id(NAME, name, table),
            rule=NAME,
            fails=table == "drop",
            message=f"{name} has {plural(len(drops), 'new suspect drop')}"
            f"{'' if table == 'drop' else ' near edits'}: {describe_drop(first)}"
            f"{', ...' if len(drops) > 1 else ''}",
            file=first.file,
            function=demangle(first.function) if len(functions) == 1 else None,
            lines=sorted({drop.line for drop in drops if drop.line and drop.file == first.file}),
            pass_name=name,
            amount=len(drops),
            evidence=sorted(f"{drop.function}:{drop.opcode}" for drop in drops),
        )


def _kind(drop: Drop) -> tuple[str, str, str]:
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
    description="A compiler pass loses more locations than it did",
    thresholds=(LINES,),
    compare_builds=pass_regression,
    needs=Measurement("per-pass figures", lambda snapshot: bool(snapshot.ledgers)),
)
