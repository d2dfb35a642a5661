"""Builds that the gate refuses to judge, since finding nothing to compare is never a pass."""

from collections import Counter
from collections.abc import Sequence

from dlcov.errors import MeasureError
from dlcov.model.snapshot import Artifact, Snapshot, Status
from dlcov.text import PathLike, path_text, plural

_MOST_LISTED = 8


def require_debug_info(snapshot: Snapshot, paths: Sequence[PathLike]) -> None:
    """Finding nothing to measure is never a pass."""
    statuses = Counter(artifact.status for artifact in snapshot.artifacts)
    if statuses[Status.MEASURED]:
        return
    where = ", ".join(map(path_text, paths))
    if not statuses:
        raise MeasureError(f"{where} holds no program, library, object or archive; is it built?")
    if statuses[Status.NO_DEBUG_INFO]:
        problem = f"nothing in {where} has debug info; build with -g, and do not strip"
    elif statuses[Status.UNSUPPORTED]:
        problem = f"{where} holds code only in formats that dlcov cannot read"
    else:
        problem = f"nothing in {where} has code"
    with_code = [
        artifact for artifact in snapshot.artifacts if artifact.status is not Status.NO_CODE
    ]
    raise MeasureError(artifact_listing(problem, with_code or snapshot.artifacts))


def require_still_readable(old: Snapshot, new: Snapshot) -> None:
    """Refuse an artifact that the baseline measured and that is now in an unsupported format."""
    measured = {artifact.path for artifact in old.artifacts if artifact.status is Status.MEASURED}
    lost = [
        artifact
        for artifact in new.artifacts
        if artifact.status is Status.UNSUPPORTED and artifact.path in measured
    ]
    if lost:
        problem = (
            f"the baseline measured {plural(len(lost), 'file')} that cannot be read now;"
            " if that is intended, pass --exclude or start another --series"
        )
        raise MeasureError(artifact_listing(problem, lost))


def artifact_listing(problem: str, artifacts: list[Artifact]) -> str:
    lines = [
        f"  {artifact.path}: {artifact.detail or artifact.status}"
        for artifact in artifacts[:_MOST_LISTED]
    ]
    if len(artifacts) > _MOST_LISTED:
        lines.append(f"  and {len(artifacts) - _MOST_LISTED:,} more")
    return "\n".join([f"{problem}:", *(line.replace("\n", "\\n") for line in lines)])
