"""What the user should do next about a finding."""

import os
from pathlib import Path

from dlcov.model.finding import Finding, Rule
from dlcov.model.paths import artifact_base
from dlcov.model.result import Result
from dlcov.settings import Settings
from dlcov.text import path_text

_FOR_C = (
    "That needs a compile_commands.json: cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or",
    "bear -- make. Or replace -p and its path with `--` and the file's compile command.",
)

_FOR_RUST = (
    "Cargo writes no compile_commands.json, so replace -p and its path with `--` and the",
    "crate's rustc command, which `cargo build -v` prints.",
)


def advise(result: Result, settings: Settings, paths: list[Path], traceable: list[Path]) -> None:
    """`paths` are where the build is, and `traceable` those whose compile commands are known."""
    if not any(finding.lines or finding.artifacts for finding in result.findings):
        return
    is_exact = any(result.snapshot.ledger(ref).exact for ref in result.snapshot.ledgers[:1])
    build = next(iter(traceable or paths), None)
    for finding in result.findings:
        finding.next_command = _next_command(finding, settings, build, paths)
    files = [one.file or "" for one in result.findings if one.fails and one.lines]
    if files and not traceable and not is_exact:
        result.advice += _FOR_RUST if files[0].endswith(".rs") else _FOR_C


def _next_command(
    finding: Finding, settings: Settings, build: Path | None, paths: list[Path]
) -> list[str]:
    if finding.file is not None and finding.lines:
        source = _as_argument(settings.paths.on_disk(finding.file))
        where = "BUILD" if build is None else _as_argument(build)
        return [
            "dlcov",
            "bisect",
            f"{source}:{finding.telling_line or finding.lines[0]}",
            "-p",
            where,
        ]
    if finding.rule is Rule.MISSING_CODE or not finding.artifacts or not paths:
        return []
    artifact = artifact_base(paths) / finding.artifacts[0]
    file = artifact if artifact.exists() else Path(str(artifact).rpartition("(")[0])
    return ["dlcov", "lines", _as_argument(file)]


def _as_argument(path: Path) -> str:
    relative = os.path.relpath(path)
    text = path_text(path.absolute() if relative.startswith("../..") else relative)
    return f"./{text}" if text.startswith("-") else text
