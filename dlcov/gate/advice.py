"""What the user should do next about a finding."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dlcov.gate.next_commands import as_argument, bisect_command_for
from dlcov.gate.rules import RULES, can_be_accepted
from dlcov.gate.toolchain import has_key_instructions
from dlcov.gate.variable_advice import lines_without_values, variable_to_ask_about
from dlcov.model.finding import Finding, Group, VariableLoss
from dlcov.model.ledger import Fate
from dlcov.model.paths import artifact_base
from dlcov.model.result import Result
from dlcov.settings import Settings
from dlcov.text import plural, some

_FOR_C = (
    "That needs a compile_commands.json: cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or",
    "bear -- make. Or replace -p and its path with `--` and the file's compile command.",
)

_FOR_RUST = (
    "For a crate, -p takes the Cargo project's directory. Or replace -p and its path with `--`",
    "and the crate's rustc command, which `cargo build -v` prints.",
)


@dataclass
class NextSteps:
    """What a failed check tells the user after its findings."""

    groups: list[Group] = field(default_factory=list)  # those that still fail
    causes: list[str] = field(default_factory=list)  # the likely causes that no group names
    reasons: list[str] = field(default_factory=list)  # sentences on what the findings share
    question: str | None = None  # asked where no command would find the cause
    command: list[str] = field(default_factory=list)  # the one to run first
    command_notes: list[str] = field(default_factory=list)  # what that command needs
    advise_command: list[str] = field(default_factory=list)  # finds flags that undo the loss
    can_accept: bool = False  # `dlcov accept` would put an end to the failure
    ignore_lines: list[str] = field(default_factory=list)  # for dlcov.toml, which would too


def advise(result: Result, settings: Settings, paths: list[Path], traceable: list[Path]) -> None:
    """`paths` are where the build is, and `traceable` those whose compile commands are known."""
    if not any(finding.lines or finding.artifacts for finding in result.findings):
        return
    is_exact = any(result.snapshot.ledger(ref).exact for ref in result.snapshot.ledgers[:1])
    build = next(iter(traceable or paths), None)
    failing = [finding for finding in result.findings if finding.fails]
    valueless = lines_without_values(failing, artifact_base(paths), settings.paths) if paths else {}
    for finding in result.findings:
        finding.next_command = _next_command(finding, settings, build, paths, valueless)
    if build is not None and any(RULES[finding.rule].spares_edits for finding in failing):
        result.advise_command = ["dlcov", "advise", as_argument(build)]
    files = [finding.file or "" for finding in failing if "bisect" in finding.next_command]
    if files and not traceable and not is_exact:
        result.advice += _FOR_RUST if files[0].endswith(".rs") else _FOR_C


def next_steps(result: Result) -> NextSteps:
    """Sum up a run's failing findings. It needs nothing but what a history keeps of the run."""
    failing = [finding for finding in result.findings if finding.fails]
    if not failing:
        return NextSteps(causes=result.causes)
    groups = [group for group in result.groups if group.waived is None]
    command = next((finding.next_command for finding in failing if finding.next_command), [])
    return NextSteps(
        groups=groups,
        causes=[cause for cause in result.causes if not any(cause in g.cause for g in groups)],
        advise_command=result.advise_command,
        ignore_lines=[f'{group.id} = "REASON"' for group in groups],
        reasons=list(_reasons(failing, result.run.info.compilers)),
        question=_question(failing[0]),
        command=command,
        command_notes=result.advice if "bisect" in command else [],
        can_accept=all(can_be_accepted(finding.rule) for finding in failing),
    )


def _question(finding: Finding) -> str | None:
    return RULES[finding.rule].question if finding.rule in RULES else None


def _reasons(failing: list[Finding], compilers: list[str]) -> Iterator[str]:
    losses = {
        (loss.file, loss.line): loss for finding in failing for loss in finding.losses
    }.values()
    passes = Counter(loss.pass_name for loss in losses if loss.pass_name is not None)
    if passes:
        worst = some((f"{name} {count:,}" for name, count in passes.most_common()), 5)
        lost = plural(len(losses), "lost line")
        yield f"Passes account for {passes.total():,} of {lost}: {worst}"
        if passes.total() < len(losses):
            yield "No pass is known for the rest, such as the opening lines of inlined functions."
    demoted = sum(loss.fate is Fate.NOT_STATEMENT for loss in losses)
    if 2 * demoted > len(losses):
        yield f"{demoted:,} of {len(losses):,} lost lines still have code, but no is_stmt row."
        if has_key_instructions(compilers):
            yield "Clang's key instructions do that: -gno-key-instructions turns them off."


def _next_command(
    finding: Finding,
    settings: Settings,
    build: Path | None,
    paths: list[Path],
    valueless: dict[VariableLoss, int],
) -> list[str]:
    if finding.file is not None and finding.lines:
        line = finding.telling_line or finding.lines[0]
        return bisect_command_for(settings.paths.on_disk(finding.file), build)(line)
    if (loss := variable_to_ask_about(finding)) and loss.line:
        line = valueless.get(loss, loss.line)
        command = bisect_command_for(settings.paths.on_disk(loss.file), build)(line)
        return [*command[:3], "--variable", loss.name, *command[3:]]
    if _question(finding) or finding.remedy or not finding.artifacts or not paths:
        return []
    artifact = artifact_base(paths) / finding.artifacts[0]
    file = artifact if artifact.exists() else Path(str(artifact).rpartition("(")[0])
    return ["dlcov", "lines", as_argument(file)]
