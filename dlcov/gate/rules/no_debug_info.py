"""`no-debug-info`: code that lost all its rows."""

from collections import defaultdict
from collections.abc import Iterator

from dlcov.binary.demangle import demangle
from dlcov.debugger.layout import EmittedFunction
from dlcov.gate.comparison import Comparison, Difference
from dlcov.gate.rule import Rule
from dlcov.gate.targets import Pair
from dlcov.model.finding import Finding, finding_id
from dlcov.model.paths import matches_any
from dlcov.model.snapshot import Status
from dlcov.text import plural, some

NAME = "no-debug-info"


def bare_artifacts(comparison: Comparison) -> Iterator[Finding]:
    known = {artifact.path for artifact in comparison.old.artifacts}
    known.update(pair.new.path for pair in comparison.pairs if pair.old)
    for pair in comparison.pairs:
        if (
            pair.old
            and pair.old.status is Status.MEASURED
            and pair.new.status is Status.NO_DEBUG_INFO
        ):
            yield _whole_artifact(comparison, pair)
    for artifact in comparison.new.artifacts:
        if artifact.status is Status.NO_DEBUG_INFO and artifact.path not in known:
            yield Finding(
                id=finding_id(NAME, artifact.path, "new"),
                rule=NAME,
                fails=False,
                message=f"is new, and its {artifact.totals.code_bytes:,} bytes have no line rows",
                file=artifact.path,
                artifacts=[artifact.path],
                amount=artifact.totals.code_bytes,
            )


def lost_rows(comparison: Comparison, difference: Difference) -> Iterator[Finding]:
    by_unit: dict[str, list[EmittedFunction]] = defaultdict(list)
    for body in difference.delta.lost_rows:
        by_unit[body.unit.name].append(body)
    for unit, bodies in by_unit.items():
        if not matches_any(unit, comparison.settings.exclude):
            yield _part_of_artifact(comparison, difference, unit, bodies)


def _whole_artifact(comparison: Comparison, pair: Pair) -> Finding:
    assert pair.old is not None
    units = sorted(pair.old.unit_names)
    is_one_unit = len(units) == 1 and not pair.new.linked
    file = units[0] if is_one_unit else pair.new.path
    bare = next(
        artifact for artifact in pair.new.artifacts if artifact.status is Status.NO_DEBUG_INFO
    )
    cause = bare.detail or "it was stripped, or built without -g"
    where = f"{pair.new.path} " if is_one_unit else ""
    return Finding(
        id=finding_id(NAME, file),
        rule=NAME,
        fails=not units or any(comparison.is_gated_unit(unit) for unit in units),
        message=f"{where}had {plural(pair.old.lines, 'line')} and has none; {cause}",
        file=file,
        artifacts=[pair.new.path],
        amount=pair.old.lines,
    )


def _part_of_artifact(
    comparison: Comparison, difference: Difference, unit: str, bodies: list[EmittedFunction]
) -> Finding:
    names = sorted(demangle(body.function.name) for body in bodies)
    lines = sum(len(entry.statements) for body in bodies for entry in body.function.lines)
    is_whole = unit not in difference.delta.new.unit_names
    cause = "was it built without -g?" if is_whole else some(names)
    return Finding(
        id=finding_id(NAME, unit),
        rule=NAME,
        fails=unit in comparison.gated or any(body.home is not None for body in bodies),
        message=f"{plural(len(bodies), 'function')} lost all line rows: {cause}",
        file=unit,
        function=names[0] if len(names) == 1 else None,
        artifacts=difference.artifacts,
        amount=lines,
        evidence=[] if is_whole else sorted(body.function.name for body in bodies),
    )


RULE = Rule(
    name=NAME,
    description="Code has no debug info",
    compare_builds=bare_artifacts,
    compare_artifact=lost_rows,
    can_be_stricter=True,
    all_or_nothing=True,
)
