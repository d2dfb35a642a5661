"""Findings pinned to source lines, for GitHub's annotations, SARIF and GitLab's code quality.

Those services name a file from the top of its repository, which need not be the source root.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from dlcov.gate.rules import RULES, describe_rule
from dlcov.model.finding import Finding, LineLoss
from dlcov.model.paths import SourcePaths, is_users
from dlcov.model.result import Result
from dlcov.report.result_json import Json
from dlcov.text import path_text, plural, safe, shorten, some

#: GitHub shows this many errors, and as many warnings, for one step.
_GITHUB_LIMIT = 10
_RELATED_LINES = 100
_SARIF_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


@dataclass(frozen=True)
class Repository:
    """The checkout that a CI service shows the findings in."""

    top: Path
    sources: SourcePaths

    def locate(self, key: str) -> Path:
        """Return a source's path from the top, or its absolute path if it is elsewhere."""
        path = Path(os.path.normpath(self.sources.on_disk(key)))
        return path.relative_to(self.top) if path.is_relative_to(self.top) else path

    def place_of(self, finding: Finding) -> Path:
        """Both services refuse a result without a location, so an artifact stands in for one."""
        if finding.file is None:
            return Path(next(iter(finding.artifacts), "."))
        return self.locate(finding.file)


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
    text = text if text.endswith("?") else f"{text}."
    return text if finding.remedy is None else f"{text} To fix it, {finding.remedy}."


def _notes(finding: Finding) -> list[_Note]:
    """Return a note that sums the finding up at its first line, then one for each other line."""
    losses = [loss for loss in finding.losses if loss.file == finding.file]
    text = " ".join([_summary(finding), *map(_loss, losses[:1])])
    first = _Note(finding, next(iter(finding.lines), None), text)
    return [first, *(_Note(finding, loss.line, _loss(loss)) for loss in losses[1:])]


def result_github(result: Result, repository: Repository) -> str:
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
        commands += [_command(level, note, repository) for note in ranked[:_GITHUB_LIMIT]]
        if len(findings) > _GITHUB_LIMIT:
            rest = plural(len(findings) - _GITHUB_LIMIT, f"more {level}")
            commands.append(f"::notice title=dlcov::{rest} did not fit.")
    return "".join(f"{command}\n" for command in commands)


def _command(level: str, note: _Note, repository: Repository) -> str:
    properties = {}
    place = repository.place_of(note.finding)
    if is_users(note.finding.file or "") and not place.is_absolute():
        properties["file"] = path_text(place)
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


def result_sarif(result: Result, repository: Repository) -> str:
    """Leave waived findings out: GitHub ignores SARIF's suppressions, and would open alerts."""
    findings = [finding for finding in result.findings if finding.waived is None]
    rules = list(dict.fromkeys([*RULES, *(finding.rule for finding in findings)]))
    driver = {"name": "dlcov", "version": version("dlcov"), "rules": list(map(_sarif_rule, rules))}
    run = {
        "tool": {"driver": driver},
        "automationDetails": {"id": f"dlcov/{result.run.info.series}/"},
        "originalUriBaseIds": {"SRCROOT": {"uri": repository.top.as_uri().removesuffix("/") + "/"}},
        "results": [_sarif_result(finding, rules, repository) for finding in findings],
    }
    log = {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def _sarif_rule(rule: str) -> Json:
    """GitHub requires all three texts."""
    description = describe_rule(rule)
    remedy = "If that is intended, add the finding's id and a reason under [ignore] in dlcov.toml."
    return {
        "id": rule,
        "shortDescription": {"text": description},
        "fullDescription": {"text": f"{description}."},
        "help": {"text": f"{description}. {remedy}"},
    }


def _sarif_result(finding: Finding, rules: list[str], repository: Repository) -> Json:
    first = _notes(finding)[0]
    related = [
        {
            "id": number,
            **_location(repository.locate(loss.file), loss.line),
            "message": _sarif_message(_loss(loss)),
        }
        for number, loss in enumerate(finding.losses[:_RELATED_LINES], 1)
    ]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rules.index(finding.rule),
        "level": "error" if finding.fails else "warning",
        "message": _sarif_message(f"{first.text} Its id is {finding.id}."),
        "locations": [_location(repository.place_of(finding), first.line or 1)],
        "relatedLocations": related,
        "partialFingerprints": {"dlcovFinding/v1": finding.id},
    }


def _sarif_message(text: str) -> Json:
    """In a SARIF message, square brackets make a link and braces a placeholder."""
    escaped = safe(text).replace("[", "\\[").replace("]", "\\]")
    return {"text": escaped.replace("{", "{{").replace("}", "}}")}


def _location(path: Path, line: int) -> Json:
    if path.is_absolute():
        artifact = {"uri": path.as_uri()}
    else:
        artifact = {"uri": quote(bytes(path)), "uriBaseId": "SRCROOT"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}


def result_gitlab(result: Result, repository: Repository) -> str:
    """Return a code quality report, which GitLab shows in the merge request."""
    return json.dumps(list(_gitlab_issues(result, repository)), indent=2) + "\n"


def _gitlab_issues(result: Result, repository: Repository) -> Iterator[Json]:
    for finding in result.findings:
        if finding.waived is None:
            note = _notes(finding)[0]
            yield {
                "check_name": finding.rule,
                "description": safe(note.text),
                "fingerprint": f"{result.run.info.series}/{finding.id}",
                "severity": "major" if finding.fails else "minor",
                "location": {
                    "path": path_text(repository.place_of(finding)),
                    "lines": {"begin": note.line or 1},
                },
            }
