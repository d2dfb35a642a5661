"""`no-debug-info` and `missing-code`: code that lost all its rows, and code that is not there."""

from collections import defaultdict
from collections.abc import Iterator

from dlcov.binary.demangle import demangle
from dlcov.gate.comparison import Comparison, Difference
from dlcov.gate.layout import Body
from dlcov.gate.targets import Pair
from dlcov.model.finding import Finding, Rule, finding_id
from dlcov.model.snapshot import Snapshot, Status, UnitRef
from dlcov.report.plain import plural, share, some
from dlcov.source.paths import matches_any


def no_debug_info(comparison: Comparison) -> Iterator[Finding]:
    known = {artifact.path for artifact in comparison.old.artifacts}
    for pair in comparison.pairs:
        if (
            pair.old
            and pair.old.status is Status.MEASURED
            and pair.new.status is Status.NO_DEBUG_INFO
        ):
            yield _whole_artifact(comparison, pair)
    for difference in comparison.differences:
        by_unit: dict[str, list[Body]] = defaultdict(list)
        for body in difference.delta.lost_rows:
            by_unit[body.unit.name].append(body)
        for unit, bodies in by_unit.items():
            if not matches_any(unit, comparison.settings.exclude):
                yield _part_of_artifact(comparison, difference, unit, bodies)
    for artifact in comparison.new.artifacts:
        if artifact.status is Status.NO_DEBUG_INFO and artifact.path not in known:
            yield Finding(
                id=finding_id(Rule.NO_DEBUG_INFO, artifact.path, "new"),
                rule=Rule.NO_DEBUG_INFO,
                fails=False,
                message=f"is new, and its {artifact.totals.code_bytes:,} bytes have no line rows",
                file=artifact.path,
                artifacts=[artifact.path],
                amount=artifact.totals.code_bytes,
            )


def _whole_artifact(comparison: Comparison, pair: Pair) -> Finding:
    assert pair.old is not None
    units = sorted(pair.old.unit_names)
    is_one_unit = len(units) == 1 and not pair.new.linked
    file = units[0] if is_one_unit else pair.new.path
    cause = pair.new.artifacts[0].detail or "it was stripped, or built without -g"
    where = f"{pair.new.path} " if is_one_unit else ""
    return Finding(
        id=finding_id(Rule.NO_DEBUG_INFO, file),
        rule=Rule.NO_DEBUG_INFO,
        fails=not units or any(_is_gated_unit(comparison, unit) for unit in units),
        message=f"{where}had {plural(pair.old.lines, 'line')} and has none: {cause}",
        file=file,
        artifacts=[pair.new.path],
        amount=pair.old.lines,
    )


def _is_gated_unit(comparison: Comparison, unit: str) -> bool:
    # GCC's link-time units are named "<artificial>", and hold anybody's code.
    return unit in comparison.gated or unit.endswith("<artificial>")


def _part_of_artifact(
    comparison: Comparison, difference: Difference, unit: str, bodies: list[Body]
) -> Finding:
    names = sorted(demangle(body.function.name) for body in bodies)
    lines = sum(len(entry.statements) for body in bodies for entry in body.function.lines)
    is_whole = unit not in difference.delta.new.unit_names
    cause = "was it built without -g?" if is_whole else some(names)
    return Finding(
        id=finding_id(Rule.NO_DEBUG_INFO, unit),
        rule=Rule.NO_DEBUG_INFO,
        fails=unit in comparison.gated or any(body.home is not None for body in bodies),
        message=f"{plural(len(bodies), 'function')} lost all line rows: {cause}",
        file=unit,
        function=names[0] if len(names) == 1 else None,
        artifacts=difference.artifacts,
        amount=lines,
        evidence=[] if is_whole else sorted(body.function.name for body in bodies),
    )


def missing_code(comparison: Comparison) -> Iterator[Finding]:
    old, new = comparison.old, comparison.new
    if [one.contents for one in old.counted()] == [one.contents for one in new.counted()]:
        return
    units, holders = _baseline_units(comparison)
    # Without debug info the units cannot be seen, which `no-debug-info` reports.
    stripped = (pair.old for pair in comparison.pairs if pair.new.status is Status.NO_DEBUG_INFO)
    accounted = {name for target in stripped if target for name in target.unit_names}
    accounted.update(ref.name for one in new.artifacts for ref in new.contents(one).units)
    accounted.update(file.path for file in new.files if file.totals.lines)
    absent = [name for name in units if name not in accounted and comparison.has_same_code(name)]
    if not absent:
        return
    functions = _function_names(new)
    missing = {
        name: sum(ref.lines for ref in units[name].values())
        for name in absent
        if not _lives_on(old, list(units[name].values()), functions)
    }
    total = sum(ref.lines for refs in units.values() for ref in refs.values())
    gone = sum(missing.values())
    for name, lines in missing.items():
        yield Finding(
            id=finding_id(Rule.MISSING_CODE, name),
            rule=Rule.MISSING_CODE,
            fails=100 * gone > comparison.settings.thresholds.missing_code_percent * total,
            message=f"is unchanged, but its {plural(lines, 'line')} are in no artifact"
            f" ({share(gone, total)} of the build is missing)",
            file=name,
            artifacts=[holders[name]],
            amount=lines,
        )


def _baseline_units(comparison: Comparison) -> tuple[dict[str, dict[str, UnitRef]], dict[str, str]]:
    """Return the gated units by name and digest, and an artifact that held each name."""
    units: dict[str, dict[str, UnitRef]] = defaultdict(dict)
    holders: dict[str, str] = {}
    for artifact in comparison.old.counted():
        if matches_any(artifact.path.partition("(")[0], comparison.settings.exclude):
            continue
        for ref in comparison.old.contents(artifact).units:
            # A source that is built twice counts once.
            first = holders.setdefault(ref.name, artifact.path) == artifact.path
            if first and ref.lines and _is_gated_unit(comparison, ref.name):
                units[ref.name][ref.digest] = ref
    return units, holders


def _function_names(snapshot: Snapshot) -> set[str]:
    return {function.name for unit in snapshot.units() for function in unit.functions}


def _lives_on(old: Snapshot, refs: list[UnitRef], present: set[str]) -> bool:
    """Tell whether a unit's own code is still there, under another name or without rows."""
    own = []
    for ref in refs:
        unit = old.unit(ref)
        for function in unit.functions:
            home = unit.files[unit.origins[function.origin].file] if function.origin >= 0 else None
            # Every program has a main, and every C++ unit has copies of inline functions.
            if function.name not in ("", "main") and home in (unit.name, None):
                own.append(function.name)
    return 2 * sum(name in present for name in own) > len(own)
