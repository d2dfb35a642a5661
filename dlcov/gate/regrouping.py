"""Code that moved from one artifact to another, paired with what it was there.

In a static library each object is compared by itself. When a file is split, the new object would
have no counterpart, so it could lose anything, and the old one would seem to lose lines of headers.
"""

from collections import defaultdict
from collections.abc import Iterable

from dlcov.gate.edits import Correspondence
from dlcov.gate.targets import Pair, Target, targets
from dlcov.model.snapshot import Snapshot, Status
from dlcov.source.alignment import common_ends

#: An object of the old build (False) or of the new (True), by its path.
_Node = tuple[bool, str]


def arrivals(pairs: list[Pair], old: Snapshot, backward: Correspondence) -> list[Pair]:
    """Pair each linked file with the others that it took units from, as from a former library."""
    successors = {pair.old.path: pair.new for pair in pairs if pair.old and pair.successor}

    def sources(target: Target | None) -> set[str]:
        return set(map(backward.file_there, target.unit_names if target else ()))

    left: dict[str, Target] = {}
    for giver in (target for target in targets(old) if target.linked):
        left.update(dict.fromkeys(giver.unit_names - sources(successors.get(giver.path)), giver))
    found = []
    for pair in (pair for pair in pairs if left and pair.old and pair.new.linked):
        added = sources(pair.new) - (pair.old.unit_names if pair.old else set())
        givers = dict.fromkeys(left[name] for name in sorted(added & left.keys()))
        found += [Pair(giver, pair.new, successor=False) for giver in givers]
    return found


def regroup_objects(pairs: list[Pair], old: Snapshot, forward: Correspondence) -> list[Pair]:
    """Return the pairs, with one in place of all those that exchanged functions."""
    moves = {
        (file, there.file)
        for file, items in forward.items.items()
        for there in items.values()
        if there.item.body is not None and there.file != forward.file_there(file)
    }
    if not moves:
        return pairs
    before = {target.path: target for target in targets(old) if _is_loose_object(target)}
    after = {pair.new.path: pair for pair in pairs if _is_loose_object(pair.new)}
    neighbours: dict[_Node, list[_Node]] = defaultdict(list)

    def connect(old_path: str, new_path: str) -> None:
        neighbours[False, old_path].append((True, new_path))
        neighbours[True, new_path].append((False, old_path))

    givers, takers = _by_source(before.values()), _by_source(pair.new for pair in after.values())
    for source, destination in sorted(moves):
        for taker in takers[destination] if givers[source] else ():
            # A source may be built several times, each in a directory of its own.
            connect(_nearest(givers[source], taker), taker)
    starts = list(neighbours)
    for path, pair in after.items():
        if pair.old is not None and pair.old.path in before and pair.successor:
            connect(pair.old.path, path)

    merged: list[Pair] = []
    seen: set[_Node] = set()
    for start in starts:
        if group := _take_connected(start, neighbours, seen):
            was = _joined([before[path] for is_new, path in group if not is_new])
            now = _joined([after[path].new for is_new, path in group if is_new])
            merged.append(Pair(was, now))
    return [pair for pair in pairs if (True, pair.new.path) not in seen] + merged


def _is_loose_object(target: Target) -> bool:
    return target.judged and not target.linked and target.status is Status.MEASURED


def _by_source(objects: Iterable[Target]) -> dict[str, list[str]]:
    paths = defaultdict(list)
    for target in objects:
        for name in target.unit_names:
            paths[name].append(target.path)
    return paths


def _nearest(paths: list[str], to: str) -> str:
    return max(paths, key=lambda path: common_ends(path, to)[0])


def _take_connected(
    start: _Node, neighbours: dict[_Node, list[_Node]], seen: set[_Node]
) -> list[_Node]:
    group, pending = [], [start]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            group.append(node)
            pending += neighbours[node]
    return sorted(group)


def _joined(members: list[Target]) -> Target:
    artifacts = [artifact for member in members for artifact in member.artifacts]
    return Target(members[0].snapshot, members[0].path, artifacts, [m.path for m in members[1:]])
