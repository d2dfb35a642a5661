"""What is compared with what: each linked artifact, and each object linked into none.

Never the union of a build's lines, or one leftover -O0 program would hide every loss.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from dlcov.binary.demangle import demangle
from dlcov.gate.toolchain import ToolchainChange
from dlcov.model.snapshot import Artifact, Snapshot, Status, UnitRef

_VERSION = re.compile(r"[-_.]v?(?:[0-9a-f]{7,}|\d+)\b")
#: A stripped file under a new name replaces one that is gone, if their code is this near in size.
_SIZE_TOLERANCE = 0.25


@dataclass(eq=False)
class Target:
    """One artifact, or several among which code moves, as in the members of a Rust library."""

    snapshot: Snapshot
    path: str
    artifacts: list[Artifact]
    other_paths: list[str] = field(default_factory=list)  # of the objects that were joined to it

    @cached_property
    def units(self) -> list[UnitRef]:
        return [
            ref for artifact in self.artifacts for ref in self.snapshot.contents(artifact).units
        ]

    @cached_property
    def unit_names(self) -> set[str]:
        return {ref.name for ref in self.units if ref.name}

    @cached_property
    def checksums(self) -> dict[str, str | None]:
        contents = (self.snapshot.contents(artifact) for artifact in self.artifacts)
        return {key: md5 for held in contents for key, md5 in held.sources.items()}

    @cached_property
    def function_names(self) -> set[str]:
        units = (self.snapshot.unit(ref) for ref in self.units)
        return {demangle(function.name) for unit in units for function in unit.functions} - {
            "",
            "main",
        }

    @property
    def contents(self) -> tuple[str | None, ...]:
        return tuple(artifact.contents for artifact in self.artifacts)

    @property
    def status(self) -> Status:
        statuses = {artifact.status for artifact in self.artifacts}
        return next(status for status in Status if status in statuses)

    @property
    def linked(self) -> bool:
        return self.artifacts[0].kind.linked

    @property
    def judged(self) -> bool:
        return self.linked or any(artifact.counted_in is None for artifact in self.artifacts)

    @property
    def producers(self) -> set[str]:
        return {name for artifact in self.artifacts for name in artifact.producers}

    @property
    def code_bytes(self) -> int:
        return sum(artifact.totals.code_bytes for artifact in self.artifacts)

    @property
    def lines(self) -> int:
        return sum(artifact.totals.lines for artifact in self.artifacts)


@dataclass(frozen=True)
class Pair:
    old: Target | None
    new: Target
    #: The new target replaces the old. Otherwise it only shares units with it, and may well
    #: link fewer of their functions.
    successor: bool = True

    @property
    def differs(self) -> bool:
        return self.old is None or self.old.contents != self.new.contents

    @property
    def gained_units(self) -> bool:
        return self.differs and bool(self.old and self.new.unit_names - self.old.unit_names)

    @cached_property
    def toolchain(self) -> ToolchainChange:
        before = frozenset(self.old.producers if self.old else ())
        return ToolchainChange(before, frozenset(self.new.producers))


def targets(snapshot: Snapshot) -> list[Target]:
    groups: dict[str, list[Artifact]] = defaultdict(list)
    for artifact in snapshot.artifacts:
        library, is_member, _ = artifact.path.partition(".rlib(")
        groups[library + ".rlib" if is_member else artifact.path].append(artifact)
    return [Target(snapshot, path, artifacts) for path, artifacts in groups.items()]


def pair_targets(old: Snapshot, new: Snapshot, old_name: Callable[[str], str] = str) -> list[Pair]:
    """Give each target that is judged its counterpart: by path, else by its units.

    `old_name` gives the path that a source had in the old build.
    """
    before = {target.path: target for target in targets(old)}
    after = targets(new)
    paths = {target.path for target in after}
    index = _UnitIndex(list(before.values()))
    known = (
        target for target in after if target.linked and target.unit_names and target.path in before
    )
    copies = {target.contents: before[target.path] for target in known}
    orphans = _Orphans(
        [target for target in before.values() if target.path not in paths],
        len(before) == len(after) == 1,
    )
    pairs = []
    # Those with debug info choose first, since they have better evidence.
    for target in sorted(after, key=lambda target: target.status is not Status.MEASURED):
        if not target.judged or target.status is Status.NO_CODE:
            continue
        # A program may have a steady name, and a copy under one that changes.
        counterpart = before.get(target.path) or (
            copies.get(target.contents) if target.linked else None
        )
        if counterpart is not None:
            pairs.append(Pair(counterpart, target))
            continue
        counterpart = index.closest(target, old_name) or orphans.renamed_to(target)
        replaces = (
            counterpart is not None
            and counterpart.path not in paths
            and counterpart.linked == target.linked
        )
        pairs.append(Pair(counterpart, target, replaces))
        orphans.claimed.add(counterpart)
    return sorted(pairs, key=lambda pair: pair.new.path)


class _Orphans:
    """The old targets whose path is gone, for new ones that share no unit with any."""

    def __init__(self, candidates: list[Target], sole: bool) -> None:
        self._candidates = [target for target in candidates if target.status is Status.MEASURED]
        self.claimed: set[Target | None] = set()  # by a target that has its units
        self._sole = sole  # each build is one file, as in `diff prog prog.stripped`

    @cached_property
    def _holders(self) -> dict[str, Target]:
        objects = (target for target in self._candidates if not target.linked)
        return {name: target for target in objects for name in target.function_names}

    def renamed_to(self, target: Target) -> Target | None:
        """Find a linked file by its name or its size, and an object by its functions."""
        if self._sole:
            return next(iter(self._candidates), None)
        if target.linked:
            return self._moved_to(target)
        if not self._candidates:
            return None
        names = sorted(target.function_names)
        shared = Counter(self._holders[name] for name in names if name in self._holders)
        for candidate, count in shared.most_common(1):
            if 2 * count > max(len(names), len(candidate.function_names)):
                return candidate
        return None

    def _moved_to(self, target: Target) -> Target | None:
        kind = target.artifacts[0].kind
        linked = [old for old in self._candidates if old.linked]
        for name_of in (_unversioned, lambda path: _unversioned(posixpath.basename(path))):
            namesakes = [old for old in linked if name_of(old.path) == name_of(target.path)]
            if namesakes:
                return min(namesakes, key=lambda old: abs(old.code_bytes - target.code_bytes))
        if target.status is not Status.NO_DEBUG_INFO:
            return None
        alike = (old for old in linked if old.artifacts[0].kind is kind and old not in self.claimed)
        nearest = min(alike, key=lambda old: abs(old.code_bytes - target.code_bytes), default=None)
        if (
            nearest
            and abs(nearest.code_bytes - target.code_bytes) <= _SIZE_TOLERANCE * nearest.code_bytes
        ):
            return nearest
        return None


def _unversioned(path: str) -> str:
    return _VERSION.sub("", path)


class _UnitIndex:
    def __init__(self, candidates: list[Target]) -> None:
        self._candidates = candidates

    @cached_property
    def _holders(self) -> dict[str, list[Target]]:
        holders: dict[str, list[Target]] = defaultdict(list)
        for candidate in self._candidates:
            for name in sorted(candidate.unit_names):
                holders[name].append(candidate)
        return holders

    def closest(self, target: Target, old_name: Callable[[str], str]) -> Target | None:
        names = sorted(map(old_name, target.unit_names))
        shared = Counter(holder for name in names for holder in self._holders.get(name, ()))
        digests = {ref.digest for ref in target.units}

        def likeness(candidate: Target) -> tuple[float, int, bool, int]:
            either = len(candidate.unit_names) + len(names) - shared[candidate]
            equal_units = sum(ref.digest in digests for ref in candidate.units)
            same_kind = candidate.linked == target.linked
            return (
                shared[candidate] / either,
                equal_units,
                same_kind,
                -abs(candidate.lines - target.lines),
            )

        return max(shared, key=likeness, default=None)
