"""`no-debug-info`: code that lost all its rows, and new sources that have none."""

from collections import defaultdict
from collections.abc import Iterator

from dlcov.binary.demangle import demangle
from dlcov.debugger.layout import EmittedFunction
from dlcov.gate.comparison import Comparison, Difference
from dlcov.gate.matching import stable_name
from dlcov.gate.rule import CRASH_FACTS, Rule
from dlcov.gate.stripped import hidden_by_stripping
from dlcov.gate.targets import Pair, Target
from dlcov.measure.bare_sources import is_startup_code
from dlcov.model.finding import Finding, finding_id
from dlcov.model.paths import matches_any
from dlcov.model.snapshot import NO_LINE_TABLE, Artifact, BareSource, Snapshot, Status, UnitRef
from dlcov.settings import Settings
from dlcov.source.text import is_rust
from dlcov.text import plural, shorten, some

NAME = "no-debug-info"
_FOR_AN_ARTIFACT = "build with -g, and keep a separate debug file if you strip"
_FOR_LOST_FILES = "build with -g, and keep the files that hold the debug info with the build"


def lost_or_new(comparison: Comparison) -> Iterator[Finding]:
    yield from _bare_artifacts(comparison)
    yield from _bare_sources(comparison)


def without_rows(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    for artifact in snapshot.counted():
        is_bare = artifact.status is Status.NO_DEBUG_INFO
        if is_bare and (artifact.kind.linked or not artifact.bare_sources):
            yield _without_rows(artifact, "its")
            continue
        for bare in artifact.bare_sources:
            if not matches_any(bare.path, settings.exclude):
                yield _bare_source(bare, artifact.path, [artifact], "has", fails=False)


def _bare_sources(comparison: Comparison) -> Iterator[Finding]:
    """Find the sources without rows by what they define, which no renaming hides."""
    pairs = [pair for pair in comparison.pairs if _bare_in(pair.new)]
    if not pairs:
        return
    old, edits = comparison.old, comparison.edits
    known = {bare.path for artifact in old.artifacts for bare in artifact.bare_sources}
    for pair in pairs:
        before = pair.old if pair.successor else None
        is_bare = pair.new.status is Status.NO_DEBUG_INFO
        if before and is_bare:
            continue  # Either the artifact as a whole is the finding, or it never had debug info.
        was_bare = {bare.path for bare in _bare_in(before)} if before else known
        had_lines = before.unit_names if before else edits.old.with_lines
        for bare in _bare_in(pair.new):
            earlier = edits.backward.file_there(bare.path)
            if earlier in was_bare or matches_any(bare.path, comparison.settings.exclude):
                continue
            if is_bare and bare.path in edits.new.with_lines:
                continue  # a stripped copy, beside one with debug info
            if earlier in had_lines:
                yield _bare_source(
                    bare,
                    pair.new.path,
                    pair.new.artifacts,
                    "had line rows, and now has",
                    fails=True,
                )
            elif CRASH_FACTS.is_in(old):
                yield _bare_source(
                    bare, pair.new.path, pair.new.artifacts, "is new here, and has", fails=True
                )


def _bare_in(target: Target) -> list[BareSource]:
    return [bare for artifact in target.artifacts for bare in artifact.bare_sources]


def _lost_files(artifacts: list[Artifact]) -> str:
    """Say which files with their debug info are missing or stale, such as a dSYM or an object."""
    details = (artifact.detail for artifact in artifacts if artifact.detail != NO_LINE_TABLE)
    return next(filter(None, details), "")


def _bare_source(
    bare: BareSource, artifact: str, parts: list[Artifact], verb: str, fails: bool
) -> Finding:
    lost = _lost_files(parts)
    cause = f" in {artifact}; {lost}" if lost else ""
    return Finding(
        id=finding_id(NAME, bare.path),
        rule=NAME,
        fails=fails,
        message=f"{verb} {plural(bare.functions, 'function')} with no debug info{cause}",
        file=bare.path,
        artifacts=[artifact],
        remedy=_FOR_LOST_FILES if lost else _remedy(bare.path),
    )


def _remedy(source: str) -> str:
    return (
        "set debug = true in the crate's Cargo profile" if is_rust(source) else "compile it with -g"
    )


def _without_rows(artifact: Artifact, subject: str) -> Finding:
    lost = _lost_files([artifact])
    cause = f"; {lost}" if lost else ""
    return Finding(
        id=finding_id(NAME, artifact.path, "new"),
        rule=NAME,
        fails=False,
        message=f"{subject} {artifact.totals.code_bytes:,} bytes have no line rows{cause}",
        file=artifact.path,
        artifacts=[artifact.path],
        amount=artifact.totals.code_bytes,
        remedy=_FOR_LOST_FILES if lost else _FOR_AN_ARTIFACT,
    )


def _bare_artifacts(comparison: Comparison) -> Iterator[Finding]:
    known = {artifact.path for artifact in comparison.old.artifacts}
    known.update(pair.new.path for pair in comparison.pairs if pair.old)
    for pair in comparison.pairs:
        if (
            pair.old
            and pair.old.status is Status.MEASURED
            and pair.new.status is Status.NO_DEBUG_INFO
        ):
            yield _whole_artifact(comparison, pair)
    hidden = hidden_by_stripping(comparison)
    for artifact in comparison.new.artifacts:
        if artifact.path in hidden:
            yield _in_place_of(artifact, hidden[artifact.path])
        elif artifact.status is Status.NO_DEBUG_INFO and artifact.path not in known:
            yield _without_rows(artifact, "is new, and its")


def _in_place_of(artifact: Artifact, units: list[UnitRef]) -> Finding:
    sources = some((ref.name for ref in units), 2)
    return Finding(
        id=finding_id(NAME, artifact.path),
        rule=NAME,
        fails=True,
        message=f"is new and has no line rows. The code of {sources} had them, and is now in no"
        " other program or library",
        file=artifact.path,
        artifacts=[artifact.path],
        amount=sum(ref.lines for ref in units),
        remedy=_FOR_AN_ARTIFACT,
    )


def lost_rows(comparison: Comparison, difference: Difference) -> Iterator[Finding]:
    by_unit: dict[str, list[EmittedFunction]] = defaultdict(list)
    for body in difference.delta.lost_rows:
        by_unit[body.unit.name].append(body)
    for unit, bodies in by_unit.items():
        if not matches_any(unit, comparison.settings.exclude):
            yield _part_of_artifact(comparison, difference, unit, bodies)
    if CRASH_FACTS.is_in(comparison.old):
        yield from _foreign_code(difference)


def _foreign_code(difference: Difference) -> Iterator[Finding]:
    """Warn of new functions without rows that no source of the project defines."""
    delta = difference.delta
    if not delta.new.linked or delta.lost_rows or _bare_in(delta.new):
        return
    names = sorted(
        demangle(body.function.name)
        for body in delta.after.layout.bodies
        if not body.unit.name and body.function.name and not delta.changes.twins[body].old
        # A name with two underscores is the toolchain's own.
        if not body.function.name.startswith("__") and not is_startup_code(body.function.name)
    )
    if names:
        listed = some((shorten(name, 40) for name in names), 2)
        yield Finding(
            id=finding_id(NAME, delta.new.path, "foreign"),
            rule=NAME,
            fails=False,
            message=f"gained {plural(len(names), 'function')} with no debug info, from outside the"
            f" project's sources: {listed}",
            file=delta.new.path,
            artifacts=difference.artifacts,
            amount=len(names),
            remedy="build that library with -g",
        )


def _whole_artifact(comparison: Comparison, pair: Pair) -> Finding:
    assert pair.old is not None
    units = sorted(pair.old.unit_names)
    is_one_unit = len(units) == 1 and not pair.new.linked
    file = units[0] if is_one_unit else pair.new.path
    bare = next(
        artifact for artifact in pair.new.artifacts if artifact.status is Status.NO_DEBUG_INFO
    )
    cause = bare.detail or "it was stripped, or built without -g"
    remedy = _FOR_LOST_FILES if _lost_files([bare]) else _FOR_AN_ARTIFACT
    where = f"{pair.new.path} " if is_one_unit else ""
    return Finding(
        id=finding_id(NAME, file),
        rule=NAME,
        fails=not units or any(comparison.is_gated_unit(unit) for unit in units),
        message=f"{where}had {plural(pair.old.lines, 'line')} and has none; {cause}",
        file=file,
        artifacts=[pair.new.path],
        amount=pair.old.lines,
        remedy=_remedy(file) if is_one_unit else remedy,
    )


def _part_of_artifact(
    comparison: Comparison, difference: Difference, unit: str, bodies: list[EmittedFunction]
) -> Finding:
    names = sorted(demangle(body.function.name) for body in bodies)
    lines = sum(len(entry.statements) for body in bodies for entry in body.function.lines)
    is_whole = unit not in difference.delta.new.unit_names
    lost = _lost_files(difference.delta.new.artifacts) if is_whole else ""
    cause = (lost or "was it built without -g?") if is_whole else some(names)
    remedy = _FOR_LOST_FILES if lost else _remedy(unit)
    return Finding(
        id=finding_id(NAME, unit),
        rule=NAME,
        fails=unit in comparison.gated or any(body.home is not None for body in bodies),
        message=f"{plural(len(bodies), 'function')} lost all line rows: {cause}",
        file=unit,
        function=names[0] if len(names) == 1 else None,
        artifacts=difference.artifacts,
        amount=lines,
        remedy=remedy if is_whole else None,
        evidence=[] if is_whole else sorted(stable_name(body.function.name) for body in bodies),
    )


RULE = Rule(
    name=NAME,
    description="Code has no debug info",
    check_first_build=without_rows,
    compare_builds=lost_or_new,
    compare_artifact=lost_rows,
    can_be_stricter=True,
    all_or_nothing=True,
    has_own_cause=True,
)
