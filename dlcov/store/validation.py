"""The checks on a run that comes from elsewhere, before it is stored for years.

A run that passes can be written to either database, shown on every page and used as a baseline.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import msgspec

from dlcov.errors import StoreError
from dlcov.model.commits import NEAR_COMMITS
from dlcov.model.counts import DEFINITIONS
from dlcov.model.run import Run, RunInfo
from dlcov.model.unit import Function, Unit
from dlcov.settings import MAX_PROJECT_LENGTH, Settings
from dlcov.source.text import SourceText
from dlcov.store.export import referenced

#: Thousands of such numbers still add up to less than a BIGINT holds.
MAX_NUMBER = 2**48
#: PostgreSQL refuses an index entry of over about 2,700 bytes.
MAX_KEY_BYTES = 2000
MAX_SERIES_LENGTH = 200
HISTOGRAM_BUCKETS = 12

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_COMMIT = re.compile(r"[0-9a-f]{4,64}")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def validate_run(run: Run, name: str) -> None:
    """Raise a StoreError that says what is wrong, unless the run is sound."""
    try:
        _check_info(run.info)
        _check_context(run)
        _check_tables(run)
        for digest, kind in set(referenced(run.snapshot)):
            _check_value(run.snapshot.blobs.get(digest, kind))
    except (StoreError, UnicodeError, RecursionError) as error:
        raise StoreError(f"{name} is not a valid run: {error}") from error


def check_plain(value: object) -> None:
    """Check that a value holds only text and numbers that a database can."""
    pending = [msgspec.to_builtins(value)]
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            _require("\0" not in part, "a name holds a NUL character")
        elif isinstance(part, int):
            _require(abs(part) < MAX_NUMBER, "a number is out of range")
        elif isinstance(part, dict):
            pending += [*part, *part.values()]
        elif isinstance(part, list | tuple):
            pending += part


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise StoreError(problem)


def _check_info(info: RunInfo) -> None:
    _require(_UUID.fullmatch(info.uuid), "its uuid is malformed")
    _require(info.commit is None or _COMMIT.fullmatch(info.commit), "its commit is malformed")
    _require(0 < len(info.series) <= MAX_SERIES_LENGTH, "its series' name is empty or too long")
    _require(info.created.tzinfo is not None, "its time has no zone")
    _require(_is_plausible(info.created), f"its time, {info.created}, cannot be right")
    counts = (info.reference_lines, info.kept_lines, info.ran_lines, info.stopping_lines)
    _require(min(count or 0 for count in counts) >= 0, "a count is negative")


def _check_context(run: Run) -> None:
    info = run.info
    check_plain([run.explanation, run.parents])
    is_named = info.project is None or 0 < len(info.project) <= MAX_PROJECT_LENGTH
    _require(is_named, "its project's name is empty or too long")
    _require(len(info.checkout or "") <= 32, "its checkout is malformed")
    accepted = info.approval and info.approval.at
    _require(not accepted or _is_plausible(accepted), "the time of its acceptance cannot be right")
    _require(len(run.parents) <= NEAR_COMMITS, f"it lists over {NEAR_COMMITS:,} commits")
    named = (sha for commit, parents in run.parents.items() for sha in (commit, *parents))
    _require(all(map(_COMMIT.fullmatch, named)), "a commit that leads up to it is malformed")
    try:
        Settings.from_verdict(run.explanation.settings if run.explanation else {})
    except msgspec.ValidationError as error:
        raise StoreError(f"its settings are wrong: {error}") from error


def _is_plausible(moment: datetime) -> bool:
    # A run from the future would stay the newest for ever.
    return moment.tzinfo is not None and _EPOCH <= moment <= datetime.now(UTC) + timedelta(days=1)


def _check_tables(run: Run) -> None:
    snapshot, summary = run.snapshot, run.snapshot.summary
    check_plain([run.info, run.findings, run.settled])
    check_plain([summary, snapshot.artifacts, snapshot.files, snapshot.ledgers])
    _require(0 < summary.definitions <= DEFINITIONS, "it was measured by a newer dlcov")
    _require(len(summary.histogram) in (0, HISTOGRAM_BUCKETS), "its histogram is malformed")
    _require(run.info.totals == summary.totals, "it states two different totals")
    _require(snapshot.artifacts, "it has no artifact")
    for what, listed in (("source", snapshot.files), ("artifact", snapshot.artifacts)):
        _require(len({entry.path for entry in listed}) == len(listed), f"it lists a {what} twice")
    figures = [summary.totals, *(file.totals for file in snapshot.files)]
    figures += [artifact.totals for artifact in snapshot.artifacts]
    counts = [count for totals in figures for count in msgspec.structs.astuple(totals)]
    counts += [*summary.histogram, *(entry.size for entry in summary.annotated)]
    counts += [min(file.reference_lines, file.kept_lines) for file in snapshot.files]
    counts += [min(file.ran_lines, file.stopping_lines) for file in snapshot.files]
    _require(min(counts) >= 0, "a count is negative")
    _require(sum(entry.size for entry in summary.annotated) < MAX_NUMBER, "a sum is out of range")
    _check_keys([file.path for file in snapshot.files])
    _check_keys(entry.pass_name for entry in summary.annotated)
    for ref in snapshot.ledgers:
        ledger = snapshot.ledger(ref)
        _check_keys(
            {loss.pass_name for loss in ledger.lost} | {loss.pass_name for loss in ledger.drops}
        )


def _check_keys(keys: Iterable[str]) -> None:
    for key in keys:
        _require(len(key.encode()) <= MAX_KEY_BYTES, f"a name is over {MAX_KEY_BYTES} bytes long")


def _check_value(value: object) -> None:
    if isinstance(value, Unit):
        check_plain([value.name, value.files, value.origins])
        _check_range([origin.file for origin in value.origins], 0, len(value.files))
        _check_range([entry.file for entry in value.landings], 0, len(value.files))
        _check_range([nested.file for nested in value.nested], 0, len(value.files))
        check_plain([value.landings, value.nested])
        for function in value.functions:
            _check_function(function, value)
    elif isinstance(value, SourceText):
        _require(len(value.hashes) % 4 == 0, "a source's line hashes are cut short")
    else:
        check_plain(value)


def _check_function(function: Function, unit: Unit) -> None:
    origins = [function.origin, *(variable.origin for variable in function.variables)]
    _check_range(origins, -1, len(unit.origins))
    _check_range(function.inlined, -1, len(unit.origins))
    _check_range([entry.file for entry in function.lines], 0, len(unit.files))
    counts = [function.located_bytes, function.line_zero_bytes, function.unmapped_bytes]
    counts += [entry.size for entry in function.annotated]
    for variable in function.variables:
        counts += [variable.scope_bytes, variable.covered_bytes, variable.entry_value_bytes]
    _check_range(counts, 0, MAX_NUMBER)
    for entry in function.lines:
        for lines in (entry.statements, entry.others):
            _check_range(lines, 1, MAX_NUMBER)
            _require(lines == sorted(lines), "a list of lines is out of order")


def _check_range(numbers: list[int], first: int, end: int) -> None:
    if numbers:
        _require(first <= min(numbers) and max(numbers) < end, "a unit has a number out of range")
