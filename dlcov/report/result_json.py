"""`check` and `diff` as JSON. Keys are a contract: add to them, but keep them."""

from typing import Any

from msgspec import structs, to_builtins

from dlcov.model.counts import AnnotatedBytes, Reason, Totals
from dlcov.model.finding import Finding, LineLoss
from dlcov.model.pass_figures import pass_figures
from dlcov.model.result import Result
from dlcov.model.run import RunInfo
from dlcov.model.snapshot import Artifact, Snapshot
from dlcov.report.pass_changes import pass_changes_json

Json = dict[str, Any]
SCHEMA = 1


def result_json(result: Result) -> Json:
    snapshot, summary, baseline = result.snapshot, result.snapshot.summary, result.baseline
    coverage = summary.line_coverage
    return {
        "schema": SCHEMA,
        "status": result.status.value,
        "run": result.run.info.id,
        "baseline": result.run.info.baseline,
        "baseline_name": result.baseline_name,
        "baseline_run": None if baseline is None else run_json(baseline.info),
        "project": result.run.info.project,
        "link": result.link,
        "series": result.run.info.series,
        "commit": result.run.info.commit,
        "branch": result.run.info.branch,
        "compilers": result.run.info.compilers,
        "totals": totals_json(summary.totals, summary.annotated),
        "project_totals": structs.asdict(snapshot.project_totals()),
        "line_coverage": None if coverage is None else structs.asdict(coverage),
        "stops": to_builtins(summary.stops),
        "variable_histogram": summary.histogram if summary.has_variables else None,
        "diagnostics": {
            "counts": summary.diagnostic_counts,
            "worst": [structs.asdict(entry) for entry in summary.diagnostics],
        },
        "passes": passes_json(snapshot),
        "pass_changes": result.pass_changes and pass_changes_json(result.pass_changes),
        "artifacts": [_artifact_json(artifact) for artifact in snapshot.artifacts],
        "files": [
            {"path": file.path, "totals": structs.asdict(file.totals)}
            for file in snapshot.files
            if file.totals != Totals()
        ],
        "findings": [finding_json(finding) for finding in result.findings],
        "groups": [
            {**structs.asdict(group), "fails": group.waived is None} for group in result.groups
        ],
        "suggestions": result.suggestions,
        "not_evaluated": {str(rule): why for rule, why in result.not_evaluated.items()},
        "causes": result.causes,
        "stale_sources": result.stale_sources,
        "missing_sources": result.missing_sources,
        "warnings": result.warnings,
    }


def totals_json(totals: Totals, annotated: list[AnnotatedBytes]) -> Json:
    annotations = {reason.value: 0 for reason in Reason}
    for entry in annotated:
        annotations[entry.reason.value] += entry.size
    return {**structs.asdict(totals), "annotations": annotations}


def passes_json(snapshot: Snapshot) -> list[Json]:
    return [
        {
            "pass": figures.name,
            "lines_lost": figures.lines_lost,
            "suspect_drops": figures.suspect_drops,
            "annotations": {reason.value: figures.annotated.get(reason, 0) for reason in Reason},
        }
        for figures in pass_figures(snapshot)
    ]


def run_json(info: RunInfo) -> Json:
    return {
        "run": info.id,
        "series": info.series,
        "commit": info.commit,
        "status": info.status.value,
        "totals": structs.asdict(info.totals),
        "created": info.created.isoformat(timespec="seconds"),
        "paths": info.scope,
        "branch": info.branch,
        "subject": info.subject,
        "dirty": info.dirty,
        "baseline": info.baseline,
        "compilers": info.compilers,
        "reference_lines": info.reference_lines,
        "kept_lines": info.kept_lines,
        "ran_lines": info.ran_lines,
        "stopping_lines": info.stopping_lines,
        "project": info.project,
        "acceptance": to_builtins(info.approval),
    }


def finding_json(finding: Finding) -> Json:
    return {
        "id": finding.id,
        "rule": str(finding.rule),
        "fails": finding.fails,
        "file": finding.file,
        "function": finding.function,
        "lines": finding.lines,
        "pass": finding.pass_name,
        "message": finding.message,
        "artifacts": finding.artifacts,
        "lost_lines": [_loss_json(loss) for loss in finding.losses],
        "variables": [structs.asdict(variable) for variable in finding.variables],
        "waived": finding.waived,
        "next_command": finding.next_command,
        "remedy": finding.remedy,
        "group": finding.group,
    }


def _loss_json(loss: LineLoss) -> Json:
    return {
        "file": loss.file,
        "line": loss.line,
        "function": loss.function,
        "lands_on": loss.lands_on,
        "pass": loss.pass_name,
        "fate": loss.fate,
    }


def _artifact_json(artifact: Artifact) -> Json:
    return {
        "path": artifact.path,
        "status": artifact.status.value,
        "totals": totals_json(artifact.totals, artifact.annotated),
        "kind": artifact.kind.value,
        "detail": artifact.detail or None,
        "counted_in": artifact.counted_in,
        "defects": [structs.asdict(defect) for defect in artifact.defects],
    }
