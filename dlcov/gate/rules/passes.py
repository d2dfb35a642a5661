"""`pass-regression` and `unexplained`: the rules that name a compiler pass."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import structs

from dlcov.binary.demangle import demangle
from dlcov.debugger.losses import lost_by_line
from dlcov.gate.comparison import Comparison
from dlcov.gate.rules.lines import describe, only_function
from dlcov.model.counts import Reason
from dlcov.model.finding import Finding, LineLoss, Rule, finding_id
from dlcov.model.ledger import Drop, LostLine
from dlcov.model.paths import matches_any
from dlcov.model.snapshot import LedgerRef, Snapshot
from dlcov.text import plural, some


def with_pass(loss: LineLoss, lost: dict[tuple[str, int], LostLine]) -> LineLoss:
    entry = lost.get((loss.file, loss.line))
    if entry is None:
        return loss
    return structs.replace(loss, pass_name=entry.pass_name, fate=entry.fate)


def name_passes(findings: list[Finding], snapshot: Snapshot) -> None:
    """Put the pass on each lost line that a ledger accounts for."""
    with_losses = [finding for finding in findings if finding.losses]
    lost = lost_by_line(snapshot) if with_losses else {}
    for finding in with_losses:
        finding.losses = [with_pass(loss, lost) for loss in finding.losses]
        passes = {loss.pass_name for loss in finding.losses}
        if len(passes) == 1:
            finding.pass_name = passes.pop()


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
        for loss in (one for losses in difference.delta.lost.values() for one in losses):
            key = (loss.file, loss.line)
            if key in lost:
                name = lost[key].pass_name
                by_pass[name][key] = with_pass(describe(difference.delta, loss), lost)
                marks[key] = loss.mark
                if difference.artifacts[0] not in artifacts[name]:
                    artifacts[name] += difference.artifacts
    settings = comparison.settings
    for name, losses in by_pass.items():
        if len(losses) < settings.thresholds.pass_regression_lines:
            continue
        files = [file for file, _ in Counter(file for file, _ in losses).most_common()]
        ordered = sorted(losses.values(), key=lambda loss: (files.index(loss.file), loss.line))
        fates = Counter(str(loss.fate) for loss in ordered).most_common()
        where = f" in {len(files):,} files, most here" if len(files) > 1 else ""
        yield Finding(
            id=finding_id(Rule.PASS_REGRESSION, name),
            rule=Rule.PASS_REGRESSION,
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
        known = {_kind(drop) for drop in _suspects(old, before)}
        for drop in _suspects(new, ref):
            file = drop.file or ref.unit
            if _kind(drop) not in known and file in comparison.gated:
                table = "drop" if unchanged.has(drop.function, file, ref.unit) else "near edits"
                found[drop.pass_name, table].append(structs.replace(drop, file=file))
    for (name, table), drops in found.items():
        first = min(drops, key=lambda drop: (drop.line is None, drop.file, drop.line))
        functions = {drop.function for drop in drops}
        yield Finding(
            id=finding_id(Rule.PASS_REGRESSION, name, table),
            rule=Rule.PASS_REGRESSION,
            fails=table == "drop",
            message=f"{name} has {plural(len(drops), 'new suspect drop')}"
            f"{'' if table == 'drop' else ' near edits'}: {_describe(first)}"
            f"{', ...' if len(drops) > 1 else ''}",
            file=first.file,
            function=demangle(first.function) if len(functions) == 1 else None,
            lines=sorted({one.line for one in drops if one.line and one.file == first.file}),
            pass_name=name,
            amount=len(drops),
            evidence=sorted(f"{drop.function}:{drop.opcode}" for drop in drops),
        )


def _suspects(snapshot: Snapshot, ref: LedgerRef) -> list[Drop]:
    return [drop for drop in snapshot.ledger(ref).drops if drop.suspect]


def _kind(drop: Drop) -> tuple[str, str, str]:
    return drop.pass_name, drop.function, drop.opcode


def _describe(drop: Drop) -> str:
    line = "" if drop.line is None else f" of line {drop.line}"
    origin = f", made at {drop.origin.splitlines()[0]}" if drop.origin else ""
    return f"`{drop.opcode}`{line} in {demangle(drop.function)}{origin}"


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


def unexplained(snapshot: Snapshot, exclude: tuple[str, ...]) -> Iterator[Finding]:
    """Find the code that an annotating compiler left with neither a location nor a reason."""
    if not any(entry.reason is Reason.UNEXPLAINED for entry in snapshot.summary.annotated):
        return
    drops: dict[tuple[str, str], list[Drop]] = defaultdict(list)
    for ref in snapshot.ledgers:
        for drop in _suspects(snapshot, ref):
            drops[ref.unit, drop.pass_name].append(drop)
    for unit in snapshot.units():
        if matches_any(unit.name, exclude):
            continue
        sizes: dict[str, Counter[str]] = defaultdict(Counter)
        for function in unit.functions:
            for entry in function.annotated:
                if entry.reason is Reason.UNEXPLAINED:
                    sizes[entry.pass_name][function.name] += entry.size
        for name, by_function in sizes.items():
            yield _unexplained(unit.name, name, by_function, drops[unit.name, name])


def _unexplained(unit: str, pass_name: str, sizes: Counter[str], drops: list[Drop]) -> Finding:
    names = [demangle(name) for name, _ in sizes.most_common()]
    # A drop in an inlined function is listed under that one, not under the one that has its bytes.
    drops = [drop for drop in drops if drop.function in sizes] or drops
    drops = sorted(drops, key=lambda drop: (drop.line is None, drop.file != unit, drop.line))
    file = (drops[0].file if drops else None) or unit
    first = f": {_describe(drops[0])}" if drops else ""
    return Finding(
        id=finding_id(Rule.UNEXPLAINED, unit, pass_name),
        rule=Rule.UNEXPLAINED,
        fails=True,
        message=f"{pass_name or 'an unnamed pass'} left {plural(sizes.total(), 'byte')} of"
        f" {some(names)} with neither a location nor a reason{first}",
        file=file,
        function=names[0] if len(names) == 1 else None,
        lines=sorted({drop.line for drop in drops if drop.line and (drop.file or unit) == file}),
        pass_name=pass_name or None,
        amount=sizes.total(),
        evidence=sorted(sizes),
    )
