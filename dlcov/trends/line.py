"""Follow one line back through edits and renames, to the run that lost it."""

import copy
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import msgspec

from dlcov.debugger.losses import lost_by_line
from dlcov.errors import UsageError
from dlcov.gate.causes import toolchain_changes
from dlcov.gate.targets import pair_targets
from dlcov.model.blobs import inflate
from dlcov.model.commits import Parents
from dlcov.model.history import (
    DEFAULT_LIMIT,
    LineHistory,
    LineState,
    LineStatus,
    RunFilter,
    Subject,
    projects_of,
)
from dlcov.model.ledger import Fate
from dlcov.model.run import RunInfo
from dlcov.model.unit import Unit
from dlcov.source.git import Checkout
from dlcov.source.moves import are_alike, find_moved_line, follow_line
from dlcov.source.text import SourceText
from dlcov.store import trends
from dlcov.store.history import Store
from dlcov.store.run_keys import RunKey, run_keys
from dlcov.store.walking import RunWalker
from dlcov.trends.lineage import Ancestry, by_branch, commits_between, latest_first


def track_line(
    store: Store,
    file: str,
    line: int,
    which: RunFilter,
    checkout: Checkout | None = None,
    today: SourceText | None = None,
) -> LineHistory:
    """Start from what is checked out, or else from the latest run of the default branch.

    Without `today`, the line is numbered as in that run.
    """
    checkout = checkout or Checkout()
    figures = trends.Figures(store, Subject(file))
    ours = replace(which, projects=which.projects or projects_of(checkout.project, private=True))
    recent = figures.newest(replace(ours, limit=DEFAULT_LIMIT)) or figures.newest(
        replace(which, limit=DEFAULT_LIMIT)
    )
    if not recent:
        raise UsageError(f"no run that matches has the source {file}")
    # The paths that are usually checked: one look at a single object has no story to tell.
    latest = recent[0].run
    own = [
        point.run
        for point in recent
        if point.run.series == latest.series and point.run.project in (latest.project, None)
    ]
    scope = statistics.mode(run.scope for run in own)
    newest = next(run for run in own if run.scope == scope)
    projects = which.projects or projects_of(newest.project, store.private)
    keys = run_keys(store, replace(which, series=newest.series, scope=scope, projects=projects))
    graph = {**store.parents(newest.project), **checkout.parents}
    if not which.branches:
        ancestry = Ancestry(keys, graph, checkout.commit, checkout.modified)
        if lineage := ancestry.lineage():
            return _tell(store, ancestry, lineage, file, line, today, which.limit)
    # In a shared history, the newest run is likely to be of someone else's branch.
    names = () if which.branches else (checkout.branch, *checkout.default_branches)
    branch = next(
        (name for name in filter(None, names) if any(key.branch == name for key in keys)),
        newest.branch,
    )
    tip = latest_first([key for key in keys if key.branch == branch], graph)[0]
    return _tell(store, *_ending_in(tip, keys, graph), file, line, today, which.limit)


def track_line_of_run(store: Store, run: RunInfo, file: str, line: int) -> LineHistory:
    """Start from one run, in which the line has this number."""
    which = RunFilter(
        series=run.series, scope=run.scope, projects=projects_of(run.project, store.private)
    )
    keys = run_keys(store, which)
    tip = next(key for key in keys if key.id == run.id)
    ancestry, lineage = _ending_in(tip, keys, store.parents(run.project))
    return _tell(store, ancestry, lineage, file, line, None, which.limit)


def _ending_in(tip: RunKey, keys: list[RunKey], graph: Parents) -> tuple[Ancestry, list[int]]:
    at = keys.index(tip)
    keys = [*(key for key in keys[:at] if key.commit != tip.commit), *keys[at:]]
    ancestry = Ancestry(keys, graph, tip.commit, tip.modified)
    return ancestry, ancestry.lineage() or by_branch(keys, tip.id)


def _tell(
    store: Store,
    ancestry: Ancestry,
    lineage: list[int],
    file: str,
    line: int,
    today: SourceText | None,
    limit: int | None,
) -> LineHistory:
    tracker = _Tracker(store, lineage)
    is_code = tracker.start(file, line, today)
    tracker.search(limit)
    while (merged := tracker.through_merge(ancestry, limit)) is not None:
        tracker = merged

    states = tracker.states()
    found = LineHistory(file, line, LineStatus.PRESENT, states, sampled=tracker.sampled)
    if not states[-1].present:
        found.status = LineStatus.NEVER_PRESENT
        had_it = [at for at, state in enumerate(states) if state.present]
        if had_it:
            found.status = LineStatus.LOST
            found.last_present, found.lost_in = states[had_it[-1] : had_it[-1] + 2]
        found.is_blank = not is_code
        _explain(found, store, ancestry.parents)
    return found


@dataclass(frozen=True)
class _Sighting:
    """The line in one run."""

    file: str
    line: int
    text: str | None  # the digest of the file's text
    holders: frozenset[str] = frozenset()  # the artifacts that have the line
    lacking: frozenset[str] = frozenset()  # those that have other lines of the file


class _Tracker:
    """Looks at the runs of a lineage, which are addressed by their age: 0 is the newest."""

    def __init__(self, store: Store, lineage: list[int]) -> None:
        self._store, self._lineage = store, lineage
        self._walker = RunWalker(store)
        self._seen: dict[int, _Sighting] = {}
        self._lines: dict[tuple[str, str], set[int]] = {}
        self._had_it: set[str] = set()  # the artifacts that had the line in any run
        self.sampled = False

    def start(self, file: str, line: int, today: SourceText | None) -> bool:
        """Look at the newest run. Return False if the line is known to hold no code."""
        digest = self._walker.texts(self._lineage[0], file).get(file)
        recorded = None if digest is None else self._text(digest)
        text = today or recorded
        if text is not None and not text.hash_of(line):
            raise UsageError(f"{file} has no line {line}")
        is_code = text is None or line in text.numbers
        if today is not None and recorded is not None and today.hashes != recorded.hashes:
            then = follow_line(today, recorded, line)
            if then is None:
                raise UsageError(
                    f"{file}:{line} holds no code that run {self._lineage[0]} saw;"
                    " build it and run `dlcov check`"
                )
            line = then
        self._seen[0] = self._look(0, _Sighting(file, line, digest))
        return is_code

    def search(self, limit: int | None) -> None:
        """Look at the newest runs one by one; then, if none has the line, bisect the rest."""
        oldest = len(self._lineage) - 1
        age = max(self._seen)
        last = oldest if limit is None else min(oldest, age + limit - 1)
        while age < last:
            if not self._follow(age, age + 1):
                return
            age += 1
        if any(map(self._is_present, self._seen.values())):
            return
        # `age` lacks the line. Find an older run that has it, or that is older than its text.
        bound = oldest + 1
        while age + 1 < bound:
            probe = min(2 * age + 1, (age + bound) // 2 if bound <= oldest else oldest)
            self.sampled |= probe > age + 1
            if self._follow(age, probe) and not self._is_present(self._seen[probe]):
                age = probe
            else:
                bound = probe

    def through_merge(self, ancestry: Ancestry, limit: int | None) -> "_Tracker | None":
        """Return a tracker that goes on in a merged branch, if that is where the story began.

        A merge only brings in a loss that the branch had, or a line that was written there.
        """
        ages = sorted(self._seen)
        absent = list(takewhile(lambda age: not self._is_present(self._seen[age]), ages))
        if not absent:
            return None
        edge, was_present = absent[-1], len(absent) < len(ages)
        for side in ancestry.merged_into(self._lineage, edge):
            other = copy.copy(self)
            other._lineage = self._lineage[: edge + 1] + side
            other._seen = {age: self._seen[age] for age in absent}
            if not other._follow(edge, edge + 1):
                continue
            if was_present and other._is_present(other._seen[edge + 1]):
                continue
            other.search(limit)
            if other._lost_outside(self._lineage):
                return other
        return None

    def _lost_outside(self, known: Iterable[int]) -> bool:
        """Tell whether the line was lost, and not in a step between two of the known runs."""
        states = self.states()
        had_it = [at for at, state in enumerate(states) if state.present]
        step = states[had_it[-1] : had_it[-1] + 2] if had_it else []
        return not {state.run.id for state in step}.issubset(known)

    def states(self) -> list[LineState]:
        numbers = [self._lineage[age] for age in self._seen]
        infos = trends.run_infos(self._store, numbers)
        return [
            LineState(infos[self._lineage[age]], seen.file, seen.line, self._is_present(seen))
            for age, seen in sorted(self._seen.items(), reverse=True)
        ]

    def _is_present(self, sighting: _Sighting) -> bool:
        """An artifact that still has the line must not hide its loss from another that had it."""
        losers = self._seen[0].lacking & self._had_it
        if losers and self._seen[0].holders:
            return not losers.isdisjoint(sighting.holders)
        return bool(sighting.holders)

    def _follow(self, known: int, age: int) -> bool:
        """Find the line in an older run. Tell whether its text is there."""
        later = self._seen[known]
        for file, digest, line in self._candidates(later, known, age):
            if line is not None:
                self._seen[age] = self._look(age, _Sighting(file, line, digest))
                return True
        return False

    def _candidates(
        self, later: _Sighting, known: int, age: int
    ) -> Iterator[tuple[str, str | None, int | None]]:
        """Yield files and the line's number in each: its own file, then those it may have left."""
        same = self._walker.texts(self._lineage[age], later.file)
        digest = same.get(later.file)
        if same and (digest is None or later.text in (None, digest)):
            yield later.file, digest or later.text, later.line
        if later.text is None:
            return
        text = self._text(later.text)
        if digest is not None:
            yield later.file, digest, follow_line(text, self._text(digest), later.line)
        remaining = self._walker.texts(self._lineage[known])
        for file, digest in sorted(self._walker.texts(self._lineage[age]).items()):
            if digest is not None and remaining.get(file) != digest:
                other = self._text(digest)
                is_renamed = not same and remaining.get(file) is None and are_alike(text, other)
                find = follow_line if is_renamed else find_moved_line
                line = find(text, other, later.line)
                # If the other file still has that code, this is a copy.
                kept = remaining.get(file)
                if kept is None or find_moved_line(text, self._text(kept), later.line) is None:
                    yield file, digest, line

    def _look(self, age: int, place: _Sighting) -> _Sighting:
        holders, lacking = set(), set()
        for artifact in self._walker.outline(self._lineage[age]).artifacts:
            units = self._walker.units_of(artifact, place.file)
            lines = [self._lines_in(unit, place.file) for unit in units]
            if any(place.line in in_unit for in_unit in lines):
                holders.add(artifact.path)
            elif any(lines):
                lacking.add(artifact.path)
        self._had_it |= holders
        return replace(place, holders=frozenset(holders), lacking=frozenset(lacking))

    def _lines_in(self, digest: str, file: str) -> set[int]:
        if (digest, file) not in self._lines:
            lines = self._lines[digest, file] = set()
            if msgspec.json.encode(file) in inflate(self._walker.blobs.packed(digest)):
                unit = self._walker.blobs.get(digest, Unit)
                for entry in (entry for function in unit.functions for entry in function.lines):
                    if unit.files[entry.file] == file:
                        lines.update(entry.statements)
        return self._lines[digest, file]

    def _text(self, digest: str) -> SourceText:
        return self._walker.blobs.get(digest, SourceText)


def _explain(found: LineHistory, store: Store, parents: Parents) -> None:
    state = found.lost_in or found.states[-1]
    run = store.load(state.run.id or 0)
    fates: list[Fate | None] = [
        loss.fate
        for finding in run.findings
        for loss in finding.losses
        if (loss.file, loss.line) == (state.file, state.line)
    ]
    found.fate = next(iter(fates), None)
    if (lost := lost_by_line(run.snapshot).get((state.file, state.line))) is not None:
        found.pass_name, found.fate = lost.pass_name, lost.fate
    if found.last_present is None:
        return
    before = found.last_present.run
    found.causes = toolchain_changes(
        pair_targets(store.load(before.id or 0).snapshot, run.snapshot)
    )
    if before.commit and state.run.commit and before.commit in parents:
        between = commits_between(parents, before.commit, state.run.commit)
        found.unchecked_commits = max(between - 1, 0)
