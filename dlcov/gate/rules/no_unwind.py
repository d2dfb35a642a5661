"""`no-unwind`: functions lost their call frame information, so a backtrace stops at them."""

from collections.abc import Iterator

from dlcov.binary.demangle import demangle
from dlcov.gate.comparison import Comparison, Difference
from dlcov.gate.matching import stable_name
from dlcov.gate.rule import CRASH_FACTS, Rule
from dlcov.gate.targets import Target
from dlcov.measure.bare_sources import is_startup_code
from dlcov.model.finding import Finding, finding_id
from dlcov.model.snapshot import Snapshot, Status
from dlcov.settings import Settings
from dlcov.source.scope import GatedSources
from dlcov.text import plural, shorten, some

NAME = "no-unwind"


def lost_by_functions(comparison: Comparison, difference: Difference) -> Iterator[Finding]:
    delta = difference.delta
    if not any(ref.without_unwind for ref in delta.new.units):
        return
    # A function that was both renamed and edited has no twin, so its unit speaks for it.
    forward = comparison.edits.forward
    complete = {forward.file_there(ref.name) for ref in delta.old.units if ref.without_unwind == 0}
    covered = {body.unit.name for body in delta.after.layout.bodies if body.function.has_unwind}
    lost, units = set(), set()
    for body in delta.after.layout.bodies:
        unit, name = body.unit.name, body.function.name
        if body.function.has_unwind is not False or is_startup_code(name):
            continue
        before = delta.changes.twins[body].old
        had_it = any(old.function.has_unwind for old in before)
        if had_it or (not before and unit in complete and unit not in covered):
            lost.add(stable_name(name))
            units.add(unit)
    if lost:
        names = some((shorten(demangle(name), 40) for name in sorted(lost)), 2)
        message = f"{plural(len(lost), 'function')} ({names}) lost their unwind tables"
        # Code without debug info has no unit, and may be anybody's.
        fails = any(not unit or comparison.is_gated_unit(unit) for unit in units)
        finding = _finding(difference.artifacts, message, len(lost), fails)
        finding.evidence = sorted(lost)
        yield finding


def lost_by_bare_artifacts(comparison: Comparison) -> Iterator[Finding]:
    """An artifact without debug info has no functions to compare, only their number."""
    for pair in comparison.pairs:
        if pair.old is not None and pair.successor and pair.new.status is Status.NO_DEBUG_INFO:
            before, after = _covered(pair.old), _covered(pair.new)
            if before and after == 0:
                yield _finding([pair.new.path], "lost its unwind tables", before, fails=True)


def without_unwind(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    gated = GatedSources([snapshot], settings.exclude)
    for artifact in snapshot.counted():
        unwind = artifact.readiness and artifact.readiness.unwind
        units = snapshot.contents(artifact).units if unwind and unwind.missing else []
        lacking = [ref for ref in units if ref.without_unwind and ref.name in gated]
        if count := sum(ref.without_unwind or 0 for ref in lacking):
            where = some(dict.fromkeys(ref.name for ref in lacking), 2)
            message = f"has no unwind tables for {plural(count, 'function')} of {where}"
            yield _finding([artifact.path], message, count, fails=False)


def _covered(target: Target) -> int | None:
    counts = [artifact.readiness and artifact.readiness.unwind for artifact in target.artifacts]
    known = [unwind.functions - unwind.missing for unwind in counts if unwind]
    return sum(known) if known else None


def _finding(artifacts: list[str], message: str, functions: int, fails: bool) -> Finding:
    return Finding(
        id=finding_id(NAME, artifacts[0]),
        rule=NAME,
        fails=fails,
        message=f"{message}, so backtraces stop there",
        file=artifacts[0],
        artifacts=artifacts,
        amount=functions,
        remedy="compile with -fasynchronous-unwind-tables (rustc: -C force-unwind-tables=yes),"
        " and keep .eh_frame, .pdata or __unwind_info after linking",
    )


RULE = Rule(
    name=NAME,
    description="Functions have no unwind tables",
    check_first_build=without_unwind,
    compare_builds=lost_by_bare_artifacts,
    compare_artifact=lost_by_functions,
    needs=CRASH_FACTS,
    can_be_stricter=True,
    all_or_nothing=True,
    has_own_cause=True,
)
