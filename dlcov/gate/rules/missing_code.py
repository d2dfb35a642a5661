"""`missing-code`: code that should be in the build, and is in no artifact."""

from collections import defaultdict
from collections.abc import Iterator

from dlcov.gate.comparison import Comparison
from dlcov.gate.delta import Delta
from dlcov.gate.matching import stable_name
from dlcov.gate.rule import Rule, Threshold
from dlcov.gate.stripped import hidden_by_stripping
from dlcov.model.finding import Finding, finding_id
from dlcov.model.paths import matches_any
from dlcov.model.snapshot import Artifact, Snapshot, Status, UnitRef
from dlcov.text import plural, share

NAME = "missing-code"
PERCENT = Threshold("missing-code-percent", 5.0, is_percent=True)


def missing_code(comparison: Comparison) -> Iterator[Finding]:
    old, new = comparison.old, comparison.new
    if [artifact.contents for artifact in old.counted()] == [
        artifact.contents for artifact in new.counted()
    ]:
        return
    units = list(_missing_units(comparison))
    yield from units
    if not any(finding.fails for finding in units):
        yield from _missing_programs(comparison)


def _missing_programs(comparison: Comparison) -> Iterator[Finding]:
    """Warn of a linked file that is gone, as after a failed link, though its code may remain."""
    paired = {
        artifact.path
        for pair in comparison.pairs
        if pair.old and pair.new.linked
        for artifact in pair.old.artifacts
    }
    paired.update(artifact.path for artifact in comparison.new.artifacts)
    for artifact in _counted(comparison):
        if (
            artifact.kind.linked
            and artifact.status is Status.MEASURED
            and artifact.path not in paired
        ):
            yield Finding(
                id=finding_id(NAME, artifact.path),
                rule=NAME,
                fails=False,
                message="was in the baseline, and is gone; did it link?",
                file=artifact.path,
            )


def _counted(comparison: Comparison) -> list[Artifact]:
    skipped = (*comparison.settings.exclude, *comparison.new.skipped)
    counted = comparison.old.counted()
    return [
        artifact
        for artifact in counted
        if not matches_any(artifact.path.partition("(")[0], skipped)
    ]


def _missing_units(comparison: Comparison) -> Iterator[Finding]:
    old, new = comparison.old, comparison.new
    units, holders = _baseline_units(comparison)
    # Without debug info the units cannot be seen, which `no-debug-info` reports.
    stripped = (pair.old for pair in comparison.pairs if pair.new.status is Status.NO_DEBUG_INFO)
    accounted = {name for target in stripped if target for name in target.unit_names}
    accounted.update(ref.name for refs in hidden_by_stripping(comparison).values() for ref in refs)
    accounted.update(ref.name for artifact in new.artifacts for ref in new.contents(artifact).units)
    accounted.update(file.path for file in new.files if file.totals.lines)
    accounted.update(bare.path for artifact in new.artifacts for bare in artifact.bare_sources)
    absent = [name for name in units if name not in accounted and _still_has_code(comparison, name)]
    # A file that was linked anew is whole. After an edit or under other flags the linker may
    # need fewer archive members, and LTO may leave no unit of the old name.
    relinked = {
        delta.old.path
        for delta in (difference.delta for difference in (comparison.differences if absent else ()))
        if delta.old.linked and delta.new.linked
        if delta.old.producers != delta.new.producers
        or (delta.source_changed and _may_drop(comparison, delta, set(absent)))
    }
    differences = comparison.differences if absent else ()
    rowless = {body.unit.name for found in differences for body in found.delta.lost_rows}
    absent = [name for name in absent if holders[name] not in relinked and name not in rowless]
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
            id=finding_id(NAME, name),
            rule=NAME,
            fails=100 * gone > PERCENT.of(comparison.settings) * total,
            message=f"is {'unchanged' if comparison.has_same_code(name) else 'still there'}, but"
            f" its {plural(lines, 'line')} are in no artifact"
            f" ({share(gone, total)} of the build is missing)",
            file=name,
            artifacts=[holders[name]],
            amount=lines,
        )


def _may_drop(comparison: Comparison, delta: Delta, absent: set[str]) -> bool:
    """Tell whether the edits may have removed the last use of one of these sources."""
    edits = comparison.edits
    if edits.forward.edited_outside_functions or edits.backward.edited_directives:
        return True
    touched: set[int] = set()
    called: set[str] = set()
    defined: set[str] = set()
    for body in delta.before.layout.bodies:
        if body.unit.name in absent:
            defined.add(body.function.name)
        elif body.home is not None and not delta.before.functions_of(body.home):
            return True  # Its text is not known.
        elif body.spans and not delta.changes.twins[body].new:
            return True  # Code is gone from another unit too, and its uses with it.
        elif not delta.changes.is_unchanged(body):
            called.update(body.function.calls)
    for edit in edits.forward.edits.values():
        touched |= edit.names
    for source in absent:
        outline = edits.old.outline(source)
        # A crate is used through its modules and traits, which this file need not name.
        if outline is None or outline.is_rust:
            return True
        if any(touched.intersection(outline.declared_by(item)) for item in outline.items):
            return True
    still_called = {name for body in delta.after.layout.bodies for name in body.function.calls}
    return bool((called - still_called) & defined)


def _still_has_code(comparison: Comparison, source: str) -> bool:
    """An edit empties a file only by an #if or a macro, or by taking its functions away."""
    edits = comparison.edits
    if source in edits.forward.moved:
        return False
    if comparison.has_same_code(source):
        return True
    if source in edits.forward.edited_directives or source in edits.backward.edited_directives:
        return False
    kept = edits.forward.items.get(source, {}).values()
    return any(file == source and item.body is not None for file, _, item in kept)


def _baseline_units(comparison: Comparison) -> tuple[dict[str, dict[str, UnitRef]], dict[str, str]]:
    """Return the gated units by name and digest, and an artifact that held each name."""
    units: dict[str, dict[str, UnitRef]] = defaultdict(dict)
    holders: dict[str, str] = {}
    for artifact in _counted(comparison):
        for ref in comparison.old.contents(artifact).units:
            # A source that is built twice counts once.
            first = holders.setdefault(ref.name, artifact.path) == artifact.path
            if first and ref.lines and comparison.is_gated_unit(ref.name):
                units[ref.name][ref.digest] = ref
    return units, holders


def _function_names(snapshot: Snapshot) -> set[str]:
    return {stable_name(function.name) for unit in snapshot.units() for function in unit.functions}


def _lives_on(old: Snapshot, refs: list[UnitRef], present: set[str]) -> bool:
    """Tell whether a unit's own code is still there, under another name or without rows."""
    own = []
    for ref in refs:
        unit = old.unit(ref)
        for function in unit.functions:
            home = unit.files[unit.origins[function.origin].file] if function.origin >= 0 else None
            # Every program has a main, and every C++ unit has copies of inline functions.
            if function.name not in ("", "main") and home in (unit.name, None):
                own.append(stable_name(function.name))
    return 2 * sum(name in present for name in own) > len(own)


RULE = Rule(
    name=NAME,
    description="Code whose source is still there is missing from the build",
    thresholds=(PERCENT,),
    compare_builds=missing_code,
    can_be_stricter=True,
    all_or_nothing=True,
    has_own_cause=True,
    question="Did the build finish?",
)
