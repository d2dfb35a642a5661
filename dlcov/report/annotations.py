"""Findings pinned to source lines, for GitHub's annotations, SARIF and GitLab's code quality."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from urllib.parse import quote

from dlcov.gate.rules import RULES, describe_rule
from dlcov.model.finding import Finding, LineLoss
from dlcov.model.paths import SourcePaths, is_project
from dlcov.model.result import Result
from dlcov.report.result_json import Json
from dlcov.text import plural, safe, shorten, some

#: GitHub shows this many errors, and as many warnings, for one step.
_GITHUB_LIMIT = 10
_RELATED_LINES = 100


@dataclass(frozen=True)
class _Note:
    finding: Finding
    line: int | None
    text: str


def _loss(loss: LineLoss) -> str:
    function = "" if loss.function is None else f" in {shorten(loss.function, 80)}"
    cause = ", ".join(filter(None, (loss.pass_name, loss.fate)))
    landing = "" if loss.lands_on is None else f"; one set here lands on line {loss.lands_on}"
    return (
        f"Line {loss.line}{function} takes no breakpoint{f' ({cause})' if cause else ''}{landing}."
    )


def _summary(finding: Finding) -> str:
    text = finding.message if finding.file is None else f"{finding.file}: {finding.message}"
    if len(finding.lines) > 1:
        text += f" (lines {some(map(str, finding.lines), 10)})"
    return f"{text}."


def _notes(finding: Finding) -> list[_Note]:
    """Return a note that sums the finding up at its first line, then one for each other line."""
    losses = [loss for loss in finding.losses if loss.file == finding.file]
    text = " ".join([_summary(finding), *map(_loss, losses[:1])])
    first = _Note(finding, next(iter(finding.lines), None), text)
    return [first, *(_Note(finding, loss.line, _loss(loss)) for loss in losses[1:])]


def result_github(result: Result) -> str:
    """Return workflow commands. Every finding gets a place before any gets a second."""
    commands = []
    if result.baseline is None:
        commands.append("::warning title=dlcov::There is no baseline, so nothing was compared.")
    for level, fails in (("error", True), ("warning", False)):
        findings = [
            finding
            for finding in result.findings
            if finding.fails == fails and finding.waived is None
        ]
        notes = [_notes(finding) for finding in findings]
        ranked = [own[0] for own in notes] + [note for own in notes for note in own[1:]]
        commands += [_command(level, note) for note in ranked[:_GITHUB_LIMIT]]
        if len(findings) > _GITHUB_LIMIT:
            rest = plural(len(findings) - _GITHUB_LIMIT, f"more {level}")
            commands.append(f"::notice title=dlcov::{rest} did not fit.")
    return "".join(f"{command}\n" for command in commands)


def _command(level: str, note: _Note) -> str:
    properties = {}
    if note.finding.file is not None and is_project(note.finding.file):
        properties["file"] = note.finding.file
        if note.line is not None:
            properties["line"] = str(note.line)
    properties["title"] = f"dlcov {note.finding.id}"
    listed = (
        f"{name}={_escape(value).replace(',', '%2C').replace(':', '%3A')}"
        for name, value in properties.items()
    )
    return f"::{level} {','.join(listed)}::{_escape(note.text)}"


def _escape(text: str) -> str:
    """The runner reads one command from a line, and `safe` leaves no line end."""
    return safe(text).replace("%", "%25")


def result_sarif(result: Result, paths: SourcePaths) -> str:
    rules = list(dict.fromkeys([*RULES, *(finding.rule for finding in result.findings)]))
    driver = {
        "name": "dlcov",
        "version": version("dlcov"),
        "rules": [
            {"id": rule, "shortDescription": {"text": describe_rule(rule)}} for rule in rules
        ],
    }
    root = paths.on_disk("").as_uri().removesuffix("/") + "/"
    run = {
        "tool": {"driver": driver},
        "automationDetails": {"id": f"dlcov/{result.run.info.series}/"},
        "originalUriBaseIds": {"SRCROOT": {"uri": root}},
        "results": [_sarif_result(finding, rules, paths) for finding in result.findings],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _sarif_result(finding: Finding, rules: list[str], paths: SourcePaths) -> Json:
    first = _notes(finding)[0]
    related = [
        {
            "id": number,
            **_location(loss.file, loss.line, paths),
            "message": _sarif_message(_loss(loss)),
        }
        for number, loss in enumerate(finding.losses[:_RELATED_LINES], 1)
    ]
    entry = {
        "ruleId": finding.rule,
        "ruleIndex": rules.index(finding.rule),
        "level": "error" if finding.fails else "warning" if finding.waived is None else "note",
        "message": _sarif_message(first.text),
        # GitHub refuses a result without a location.
        "locations": [_location(_file_of(finding), first.line or 1, paths)],
        "relatedLocations": related,
        "partialFingerprints": {"dlcovFinding/v1": finding.id},
    }
    if finding.waived is not None:
        entry["suppressions"] = [{"kind": "external", "justification": safe(finding.waived)}]
    return entry


def _file_of(finding: Finding) -> str:
    return finding.file or next(iter(finding.artifacts), ".")


def _sarif_message(text: str) -> Json:
    """In a SARIF message, square brackets make a link and braces a placeholder."""
    escaped = safe(text).replace("[", "\\[").replace("]", "\\]")
    return {"text": escaped.replace("{", "{{").replace("}", "}}")}


def _location(file: str, line: int, paths: SourcePaths) -> Json:
    artifact = {"uri": paths.on_disk(file).as_uri()}
    if not file.startswith("/"):
        relative = paths.on_disk(file).relative_to(paths.root)
        artifact = {"uri": quote(bytes(relative)), "uriBaseId": "SRCROOT"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}


def result_gitlab(result: Result) -> str:
    """Return a code quality report, which GitLab shows in the merge request."""
    return json.dumps(list(_gitlab_issues(result)), indent=2) + "\n"


def _gitlab_issues(result: Result) -> Iterator[Json]:
    for finding in result.findings:
        if finding.waived is None:
            note = _notes(finding)[0]
            yield {
                "check_name": finding.rule,
                "description": safe(note.text),
                "fingerprint": f"{result.run.info.series}/{finding.id}",
                "severity": "major" if finding.fails else "minor",
                "location": {"path": _file_of(finding), "lines": {"begin": note.line or 1}},
            }
