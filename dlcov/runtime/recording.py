"""Adds a saved trace to the snapshot of the build that it is a trace of."""

import codecs
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from dlcov.binary.extent import Extent
from dlcov.errors import UsageError
from dlcov.model.paths import artifact_base
from dlcov.model.snapshot import Snapshot, SourceFile
from dlcov.model.stops import SCHEMA, FileStops, StopSummary, StopTrace, StopVerdict, count_lines
from dlcov.runtime.identity import identity_of
from dlcov.text import path_text, some

MAX_TRACE_BYTES = 2**30
_HOW = "`dlcov trace --format json` writes one"
_RAN_AND_STOPS = {
    StopVerdict.STOPS: (True, True),
    StopVerdict.NO_ROW: (True, False),
    StopVerdict.NEVER_STOPS: (True, False),
    StopVerdict.FALSE_STOP: (False, True),
    None: (None, True),
}


def read_trace(path: Path) -> StopTrace:
    name = path_text(path)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TRACE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}") from error
    if len(data) > MAX_TRACE_BYTES:
        raise UsageError(f"{name}: a trace may hold at most {MAX_TRACE_BYTES >> 30} GiB")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UsageError(f"{name} is UTF-16; save it as UTF-8")
    try:
        trace = msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=StopTrace)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{name} is not a trace: {error}. {_HOW}") from error
    if trace.schema != SCHEMA:
        raise UsageError(f"{name} has schema {trace.schema}, and this dlcov reads {SCHEMA}")
    if contradiction := next(_contradictions(trace), None):
        raise UsageError(f"{name} contradicts itself: {contradiction}. Was it edited? {_HOW}")
    return trace


def _contradictions(trace: StopTrace) -> Iterator[str]:
    has_reference = trace.totals.ran is not None
    places = Counter((line.file, line.line) for line in trace.lines)
    places.update((line.file, line.line) for line in trace.unstable)
    yield from (f"{file}:{line} is listed twice" for (file, line), n in places.items() if n > 1)
    for line in trace.lines:
        if (line.ran, line.stops) != _RAN_AND_STOPS[line.verdict]:
            yield (
                f"{line.file}:{line.line} cannot have the verdict {_json(line.verdict)} when ran"
                f" is {_json(line.ran)} and stops is {_json(line.stops)}"
            )
        elif line.verdict is not None and not has_reference:
            yield f"{line.file}:{line.line} has a verdict, but totals.ran is null"
    counted = msgspec.structs.asdict(count_lines(trace.lines, has_reference))
    for key, stated in msgspec.structs.asdict(trace.totals).items():
        if stated != counted[key]:
            yield f"totals.{key} is {stated}, but its lines give {counted[key]}"
    if trace.variables.located > trace.variables.in_scope:
        yield "more variables are located than are in scope"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def add_trace(snapshot: Snapshot, trace: StopTrace, build: Sequence[Path]) -> list[str]:
    """Fill in `Summary.stops`, and each file's part of it. Return warnings."""
    warnings = _match_programs(snapshot, trace, build)
    files = {file.path: file for file in snapshot.files}
    if trace.lines and not any(line.file in files for line in trace.lines):
        raise UsageError(
            f"the trace names its sources otherwise than this check, as {trace.lines[0].file};"
            " give both the same --source-root and --path-map"
        )
    by_file: dict[str, FileStops] = defaultdict(FileStops)
    for line in sorted(trace.lines, key=lambda line: line.line):
        by_file[line.file].lines_with(line.verdict).append(line.line)
    for varying in trace.unstable:
        by_file[varying.file].unstable.append(varying.line)
    for path, stops in by_file.items():
        file = files.setdefault(path, SourceFile(path))
        file.stops = snapshot.blobs.add(stops)
        file.stopping_lines = len(stops.stops)
        file.ran_lines = len(stops.stops) + len(stops.no_row) + len(stops.never_stops)
    snapshot.files = [files[path] for path in sorted(files)]
    snapshot.summary.stops = StopSummary(trace.totals, trace.variables, trace.is_whole)
    if not trace.is_whole:
        warnings.append("the traced run was cut short, so lines may seem never to stop")
    return warnings


def _match_programs(snapshot: Snapshot, trace: StopTrace, build: Sequence[Path]) -> list[str]:
    """Refuse a trace of another build. It may have loaded more than what is checked."""
    linked = [artifact.path for artifact in snapshot.artifacts if artifact.kind.linked]
    base = artifact_base(build)
    identities = {identity_of(Extent.of_file(base / path)) for path in linked}
    unknown = [program.path for program in trace.programs if program.identity not in identities]
    names = set(map(posixpath.basename, linked))
    rebuilt = [path for path in unknown if posixpath.basename(path) in names]
    if rebuilt or len(unknown) == len(trace.programs):
        traced = some(rebuilt or unknown) or "no program"
        raise UsageError(
            f"the trace is of another build: the {traced} that it ran is not among the checked"
            " files, or was rebuilt since. Run `dlcov trace` on this build"
        )
    return [f"the trace also covers {some(unknown)}, outside this build"] if unknown else []
