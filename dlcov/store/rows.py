"""A run as rows and back. What did not change since an earlier run adds no row."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, structs
from sqlalchemy import Column, ColumnElement, Connection, Row, Table, insert, select

from dlcov.errors import StoreError
from dlcov.model.blobs import Blobs, digest_of
from dlcov.model.commits import Parents
from dlcov.model.counts import Reason, Totals
from dlcov.model.finding import Finding
from dlcov.model.history import NO_PROJECT
from dlcov.model.pass_figures import pass_figures
from dlcov.model.run import Approval, Explanation, Run, RunInfo, RunStatus
from dlcov.model.snapshot import Artifact, LedgerRef, Snapshot, SourceFile, Summary
from dlcov.store import tables

T = TypeVar("T")

_MEAN_GROUP_SIZE = 16
_BATCH = 500
#: The fields of a SourceFile after its path and totals, each of which has a column.
_FILE_FIELDS: tuple[str, ...] = SourceFile.__struct_fields__[2:]


class Manifest(Struct, omit_defaults=True):
    """The parts of a run that have no table."""

    summary: Summary
    artifacts: list[str] = []  # digests of lists of Artifact
    ledgers: list[str] = []  # digests of lists of LedgerRef
    settled: list[str] = []
    explanation: Explanation | None = None


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Split the values of an IN clause, which databases limit."""
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))


def write_run(connection: Connection, run: Run) -> int:
    """Insert a run, and return its number."""
    snapshot, blobs = run.snapshot, run.snapshot.blobs
    manifest = Manifest(
        snapshot.summary,
        [blobs.add(group) for group in _groups(snapshot.artifacts, lambda artifact: artifact.path)],
        [blobs.add(group) for group in _groups(snapshot.ledgers, lambda ref: ref.unit)],
        run.settled,
        run.explanation,
    )
    values = _run_values(run.info, snapshot.summary)
    values.update(compilers=blobs.add(run.info.compilers), manifest=blobs.add(manifest))
    values.update(ledgers=len(snapshot.ledgers))
    inserted = connection.execute(insert(tables.runs).values(values)).inserted_primary_key
    assert inserted is not None
    number: int = inserted[0]
    _write_commits(connection, run.info.project or NO_PROJECT, run.parents)
    _write_files(connection, number, snapshot.files)
    _write_findings(connection, number, run.findings, blobs)
    _write_pass_figures(connection, number, snapshot)
    new = absent(connection, tables.blobs.c.digest, blobs.held)
    for batch in batches(new):
        _insert(
            connection, tables.blobs, [{"digest": key, "data": blobs.held[key]} for key in batch]
        )
    return number


def read_run(connection: Connection, row: Row[Any], blobs: Blobs) -> Run:
    preload(connection, blobs, [row.manifest, row.compilers])
    manifest = blobs.get(row.manifest, Manifest)
    preload(connection, blobs, manifest.artifacts + manifest.ledgers)
    snapshot = Snapshot(manifest.summary, files=read_files(connection, row.id), blobs=blobs)
    for digest in manifest.artifacts:
        snapshot.artifacts += blobs.get(digest, list[Artifact])
    for digest in manifest.ledgers:
        snapshot.ledgers += blobs.get(digest, list[LedgerRef])
    findings = read_findings(connection, row.id, blobs)
    return Run(read_info(row, blobs), snapshot, findings, manifest.settled, manifest.explanation)


def read_info(row: Row[Any], blobs: Blobs) -> RunInfo:
    return RunInfo(
        id=row.id,
        uuid=row.uuid,
        created=row.created.replace(tzinfo=UTC),
        series=row.series,
        scope=row.scope,
        commit=row.commit_sha,
        branch=row.branch,
        subject=row.subject,
        dirty=row.dirty,
        status=RunStatus(row.status),
        baseline=row.baseline_id,
        totals=read_totals(row),
        compilers=blobs.get(row.compilers, list[str]),
        reference_lines=row.reference_lines,
        kept_lines=row.kept_lines,
        ran_lines=row.ran_lines,
        stopping_lines=row.stopping_lines,
        project=row.project,
        checkout=row.checkout,
        modified=row.modified,
        approval=_read_approval(row),
    )


def _read_approval(row: Row[Any]) -> Approval | None:
    approval = Approval(
        by=row.accepted_by,
        reason=row.accepted_reason,
        at=row.accepted_at and row.accepted_at.replace(tzinfo=UTC),
        undone_by=row.undone_by,
    )
    return None if approval == Approval() else approval


def approval_values(approval: Approval) -> dict[str, Any]:
    return {
        "accepted_by": approval.by,
        "accepted_reason": approval.reason,
        "accepted_at": approval.at and stored_time(approval.at),
        "undone_by": approval.undone_by,
    }


def stored_time(moment: datetime) -> datetime:
    """Return a time as the database holds it. One without a zone is taken to be UTC."""
    return moment if moment.tzinfo is None else moment.astimezone(UTC).replace(tzinfo=None)


def read_totals(row: Row[Any]) -> Totals:
    return Totals(*(getattr(row, name) for name in tables.TOTALS))


def read_files(connection: Connection, run: int) -> list[SourceFile]:
    groups, files = tables.run_file_groups, tables.files
    names = ("path", *tables.TOTALS, *_FILE_FIELDS)
    query = (
        select(*(files.c[name] for name in names))
        .join(groups, groups.c.file_group == files.c.file_group)
        .where(groups.c.run_id == run)
    )
    split = 1 + len(tables.TOTALS)
    read = [
        SourceFile(row[0], Totals(*row[1:split]), *row[split:]) for row in connection.execute(query)
    ]
    return sorted(read, key=lambda file: file.path)


def read_findings(connection: Connection, run: int, blobs: Blobs) -> list[Finding]:
    findings = tables.findings
    query = select(findings.c.finding).where(findings.c.run_id == run).order_by(findings.c.position)
    digests = list(connection.scalars(query))
    preload(connection, blobs, digests)
    return [blobs.get(digest, Finding) for digest in digests]


def preload(connection: Connection, blobs: Blobs, digests: Iterable[str]) -> None:
    """Fetch many values in few queries."""
    wanted = sorted(set(digests) - blobs.held.keys())
    for batch in batches(wanted):
        query = select(tables.blobs).where(tables.blobs.c.digest.in_(batch))
        blobs.held.update((row.digest, row.data) for row in connection.execute(query))
    for digest in wanted:
        if digest not in blobs.held:
            raise StoreError(f"the history lacks the stored value {digest}")


def absent(
    connection: Connection, key: Column[str], values: Iterable[str], *where: ColumnElement[bool]
) -> list[str]:
    """Return the values that no row has in this column."""
    missing = set(values)
    for batch in batches(sorted(missing)):
        query = select(key).where(key.in_(batch), *where).distinct()
        missing.difference_update(connection.scalars(query))
    return sorted(missing)


def _groups(items: Iterable[T], name: Callable[[T], str]) -> Iterator[list[T]]:
    """Cut a sorted list after certain names, so that adding an item changes only one group."""
    group: list[T] = []
    for item in items:
        group.append(item)
        if zlib.crc32(name(item).encode()) % _MEAN_GROUP_SIZE == 0:
            yield group
            group = []
    if group:
        yield group


def _insert(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(insert(table), rows)


def _run_values(info: RunInfo, summary: Summary) -> dict[str, Any]:
    same = (
        "uuid",
        "series",
        "scope",
        "branch",
        "subject",
        "dirty",
        "reference_lines",
        "kept_lines",
        "ran_lines",
        "stopping_lines",
        "project",
        "checkout",
        "modified",
    )
    return {
        **approval_values(info.approval or Approval()),
        **{name: getattr(info, name) for name in same},
        **structs.asdict(summary.totals),
        "created": stored_time(info.created),
        "commit_sha": info.commit,
        "status": info.status.value,
        "baseline_id": info.baseline,
        "definitions": summary.definitions,
    }


def _write_commits(connection: Connection, project: str, parents: Parents) -> None:
    commits = tables.commits
    new = absent(connection, commits.c.sha, parents, commits.c.project == project)
    rows = [{"project": project, "sha": sha, "parents": " ".join(parents[sha])} for sha in new]
    _insert(connection, commits, rows)


def _write_files(connection: Connection, run: int, files: list[SourceFile]) -> None:
    groups = {
        digest_of(msgspec.json.encode(group)): group
        for group in _groups(files, lambda file: file.path)
    }
    links = [{"run_id": run, "file_group": digest} for digest in groups]
    _insert(connection, tables.run_file_groups, links)
    same = ("path", *_FILE_FIELDS)
    rows = [
        {
            "file_group": digest,
            **{name: getattr(file, name) for name in same},
            **structs.asdict(file.totals),
        }
        for digest in absent(connection, tables.files.c.file_group, groups)
        for file in groups[digest]
    ]
    _insert(connection, tables.files, rows)


def _write_findings(
    connection: Connection, run: int, findings: list[Finding], blobs: Blobs
) -> None:
    same = ("fails", "file", "function", "pass_name", "amount", "message")
    rows = [
        {
            "run_id": run,
            "position": position,
            "finding_id": finding.id,
            "rule": str(finding.rule),
            **{name: getattr(finding, name) for name in same},
            "finding": blobs.add(finding),
        }
        for position, finding in enumerate(findings)
    ]
    _insert(connection, tables.findings, rows)


def _write_pass_figures(connection: Connection, run: int, snapshot: Snapshot) -> None:
    rows = [
        {
            "run_id": run,
            "pass_name": figures.name,
            "position": position,
            "lines_lost": figures.lines_lost,
            "suspect_drops": figures.suspect_drops,
            **{f"{reason}_bytes": figures.annotated.get(reason, 0) for reason in Reason},
        }
        for position, figures in enumerate(pass_figures(snapshot))
    ]
    _insert(connection, tables.pass_figures, rows)
