"""`no-build-id`: a linked file lost the identity by which a crash finds its symbols."""

from collections.abc import Iterator

from dlcov.gate.comparison import Comparison
from dlcov.gate.rule import CRASH_FACTS, Rule
from dlcov.model.finding import Finding, finding_id
from dlcov.model.snapshot import Artifact, Snapshot, Status
from dlcov.settings import Settings

NAME = "no-build-id"


def lost_build_ids(comparison: Comparison) -> Iterator[Finding]:
    for pair in comparison.pairs:
        artifact = pair.new.artifacts[0]
        if pair.old is not None and _build_id(pair.old.artifacts[0]) and _build_id(artifact) == "":
            verb = "lost its" if pair.successor else "is new, and has no"
            yield _finding(artifact, verb, fails=pair.successor)


def without_build_id(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    for artifact in snapshot.counted():
        if artifact.status is Status.MEASURED and _build_id(artifact) == "":
            yield _finding(artifact, "has no", fails=False)


def _build_id(artifact: Artifact) -> str | None:
    return None if artifact.readiness is None else artifact.readiness.build_id


def _finding(artifact: Artifact, verb: str, fails: bool) -> Finding:
    return Finding(
        id=finding_id(NAME, artifact.path),
        rule=NAME,
        fails=fails,
        message=f"{verb} build id, so a crash report cannot be matched to its symbols",
        file=artifact.path,
        artifacts=[artifact.path],
        remedy="link with -Wl,--build-id (Mach-O: without -no_uuid)",
    )


RULE = Rule(
    name=NAME,
    description="A program or library has no build id",
    check_first_build=without_build_id,
    compare_builds=lost_build_ids,
    needs=CRASH_FACTS,
    can_be_stricter=True,
    all_or_nothing=True,
    has_own_cause=True,
)
