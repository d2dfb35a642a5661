"""The figures of one build, as the few lines at the top of `check` and `diff`."""

from collections import Counter
from collections.abc import Iterator

from dlcov.binary.demangle import demangle
from dlcov.model.counts import Reason, Totals, percent
from dlcov.model.snapshot import FRONT_END, Artifact, Kind, Snapshot, Status
from dlcov.report.stops import stop_figures
from dlcov.text import plural, share, shorten, some

_BUCKETS = ["0%", "(0%,10%)", *(f"[{low}%,{low + 10}%)" for low in range(10, 100, 10)), "100%"]
_DIAGNOSTICS = {
    "line-zero-calls": ("backtraces", "show no line for {}", "call"),
    "backward-steps": ("stepping", "jumps back up the file in {}", "place"),
}
_BAR_WIDTH = 30


def _row(label: str, text: str) -> str:
    return f"  {label:<15} {text}"


def figures(snapshot: Snapshot, baseline: Snapshot | None) -> Iterator[str]:
    now, summary = snapshot.totals, snapshot.summary
    then = None if baseline is None else baseline.totals
    yield _row("measured", _artifacts(snapshot))
    yield from _unmeasured(snapshot.artifacts)

    change = "" if then is None or then.lines == now.lines else f" ({now.lines - then.lines:+,})"
    yield _row("lines", f"{now.lines:,}{change}")
    if (coverage := summary.line_coverage) is not None:
        kept = share(coverage.kept_lines, coverage.reference_lines)
        of = f"{coverage.kept_lines:,} of the {coverage.reference_lines:,} lines"
        reference = "the front end" if coverage.reference == FRONT_END else coverage.reference
        yield _row("line coverage", f"{kept}: {of} of {reference}")
    if summary.stops is not None:
        yield _row("stops", stop_figures(summary.stops.totals))

    located = _moved(now, then, "located_bytes", "code_bytes")
    zero = _moved(now, then, "line_zero_bytes", "code_bytes")
    unmapped = _moved(now, then, "unmapped_bytes", "code_bytes")
    split = f"{located} located, {zero} line 0, {unmapped} unmapped"
    yield _row("code", f"{now.code_bytes:,} bytes: {split}")
    if summary.has_variables and now.variable_scope_bytes:
        comparable = then if baseline and baseline.summary.has_variables else None
        covered = _moved(now, comparable, "variable_covered_bytes", "variable_scope_bytes")
        entry = share(now.variable_entry_value_bytes, now.variable_scope_bytes)
        yield _row("variables", f"{covered} of scope bytes covered, {entry} by entry values")
    yield from _project(snapshot, baseline)
    yield from _annotations(snapshot)


def _project(snapshot: Snapshot, baseline: Snapshot | None) -> Iterator[str]:
    """Libraries and system headers can outweigh the code that the user can do something about."""
    now = snapshot.project_totals()
    then = None if baseline is None else baseline.project_totals()
    if not 0 < now.lines < 0.99 * snapshot.totals.lines:
        return
    parts = [
        plural(now.lines, "line"),
        f"{_moved(now, then, 'line_zero_bytes', 'code_bytes')} line 0",
    ]
    if now.variable_scope_bytes:
        covered = _moved(now, then, "variable_covered_bytes", "variable_scope_bytes")
        parts.append(f"variables {covered} covered")
    parts.insert(1, f"{_moved(now, then, 'located_bytes', 'code_bytes')} located")
    yield _row("project only", ", ".join(parts))


def _moved(now: Totals, then: Totals | None, part: str, whole: str) -> str:
    text = share(getattr(now, part), getattr(now, whole))
    after = percent(getattr(now, part), getattr(now, whole))
    before = None if then is None else percent(getattr(then, part), getattr(then, whole))
    if before is None or after is None or abs(after - before) < 0.05:
        return text
    return f"{text} ({after - before:+.1f})"


def _artifacts(snapshot: Snapshot) -> str:
    counted = [artifact for artifact in snapshot.counted() if artifact.status is Status.MEASURED]
    counted.sort(key=lambda artifact: (not artifact.kind.linked, -artifact.totals.lines))
    inside = [artifact for artifact in snapshot.artifacts if artifact.counted_in is not None]
    objects = sum(artifact.kind is Kind.OBJECT for artifact in inside)
    text = some([shorten(artifact.path, 36) for artifact in counted], 2) or "nothing"
    if objects:
        text += f"; the same code in {plural(objects, 'object')} counts once"
    return text


def _unmeasured(artifacts: list[Artifact]) -> Iterator[str]:
    bare = [artifact.path for artifact in artifacts if artifact.status is Status.NO_DEBUG_INFO]
    if bare:
        yield _row("no debug info", some([shorten(path, 36) for path in bare], 2))
    formats: dict[str, list[str]] = {}
    for artifact in artifacts:
        if artifact.status is Status.UNSUPPORTED:
            formats.setdefault(artifact.detail, []).append(artifact.path)
    for detail, paths in formats.items():
        yield _row("unsupported", f"{some(paths, 2)}: {detail}")


def _annotations(snapshot: Snapshot) -> Iterator[str]:
    by_reason: dict[Reason, Counter[str]] = {reason: Counter() for reason in Reason}
    for entry in snapshot.summary.annotated:
        by_reason[entry.reason][entry.pass_name] += entry.size
    label = "without a line"
    for reason, passes in by_reason.items():
        if passes:
            worst = some(f"{name or 'no pass'} {size:,}" for name, size in passes.most_common())
            yield _row(label, f"{passes.total():,} bytes {reason.replace('_', ' ')}: {worst}")
            label = ""


def diagnostics(snapshot: Snapshot, most: int) -> Iterator[str]:
    """What misleads a debugger or a profiler, with the functions that have most of it."""
    for kind, (label, effect, noun) in _DIAGNOSTICS.items():
        count = snapshot.summary.diagnostic_counts.get(kind, 0)
        worst = [entry for entry in snapshot.summary.diagnostics if entry.kind == kind][:most]
        names = ", ".join(
            f"{shorten(demangle(entry.function), 28)} ({entry.count:,})" for entry in worst
        )
        if count:
            text = effect.format(plural(count, noun))
            yield _row(label, f"{text}, most in {names}" if names else text)
    defects: dict[str, list[str]] = {}
    for artifact in snapshot.counted():
        for defect in artifact.defects:
            defects.setdefault(defect.kind, []).append(defect.unit or artifact.path)
    for kind, units in sorted(defects.items()):
        yield _row("defects", f"{kind} in {some(dict.fromkeys(units), most)}")


def histogram(snapshot: Snapshot) -> Iterator[str]:
    """How many variables have each coverage, in llvm-locstats's buckets."""
    counts = snapshot.summary.histogram
    if not any(counts):
        return
    total = sum(counts)
    yield ""
    yield _row("coverage", "variables")
    for name, count in zip(_BUCKETS, counts, strict=True):
        bar = "#" * round(_BAR_WIDTH * count / max(counts))
        yield _row(name, f"{count:>9,} {share(count, total):>6}  {bar}").rstrip()
