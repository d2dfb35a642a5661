"""`malformed`: a line table has a structural defect that the baseline's had not."""

from collections import Counter
from collections.abc import Iterator

from dlcov.gate.comparison import Comparison
from dlcov.gate.rule import Rule
from dlcov.gate.targets import Target
from dlcov.model.finding import Finding, finding_id
from dlcov.model.paths import is_system, matches_any
from dlcov.model.snapshot import Defect, Snapshot
from dlcov.settings import Settings

NAME = "malformed"
_STALE_DEBUG_FILE = "stale-debug-file"


def malformed(comparison: Comparison) -> Iterator[Finding]:
    for pair in comparison.pairs:
        defects = _defects(pair.new)
        if not defects:
            continue
        before = _defects(pair.old) if pair.old else []
        known = {(defect.kind, defect.unit) for defect in before}
        # A renamed unit brings its defects along, and leaves their number as it was.
        grown = Counter(defect.kind for defect in defects) - Counter(
            defect.kind for defect in before
        )
        for defect in defects:
            file = defect.unit or pair.new.path
            renamed = defect.kind not in grown and pair.old and file not in pair.old.unit_names
            if (defect.kind, defect.unit) in known or renamed:
                continue
            if matches_any(file, comparison.settings.exclude):
                continue
            if defect.kind == _STALE_DEBUG_FILE:
                yield _stale_debug_file(pair.new.path, defect, fails=True)
                continue
            detail = f": {defect.detail}" if defect.detail else ""
            yield Finding(
                id=finding_id(NAME, file, defect.kind),
                rule=NAME,
                fails=not is_system(file),
                message=f"{defect.kind} ({defect.count:,}) in {pair.new.path}{detail}",
                file=file,
                artifacts=[pair.new.path],
                amount=defect.count,
            )


def stale_debug_files(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    for artifact in snapshot.counted():
        for defect in artifact.defects:
            if defect.kind == _STALE_DEBUG_FILE:
                yield _stale_debug_file(artifact.path, defect, fails=False)


def _stale_debug_file(path: str, defect: Defect, fails: bool) -> Finding:
    return Finding(
        id=finding_id(NAME, path, defect.kind),
        rule=NAME,
        fails=fails,
        message=f"{defect.detail}, so it cannot symbolize a crash of this one",
        file=path,
        artifacts=[path],
        amount=defect.count,
        remedy="run dsymutil after every link",
    )


def _defects(target: Target) -> list[Defect]:
    return [defect for artifact in target.artifacts for defect in artifact.defects]


RULE = Rule(
    name=NAME,
    description="A line table has a new structural defect, or a dSYM is stale",
    check_first_build=stale_debug_files,
    compare_builds=malformed,
    all_or_nothing=True,
    has_own_cause=True,
)
