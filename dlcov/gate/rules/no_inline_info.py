"""`no-inline-info`: a unit still inlines and no longer says so. Backtraces skip those frames."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from dlcov.gate.comparison import Comparison, Difference
from dlcov.gate.delta import Delta
from dlcov.gate.mentions import Mentions
from dlcov.gate.rule import CRASH_FACTS, Rule
from dlcov.gate.twins import Twins
from dlcov.measure.inlining import still_inlines
from dlcov.model.finding import Finding, finding_id
from dlcov.model.snapshot import Snapshot
from dlcov.model.unit import Unit
from dlcov.settings import Settings
from dlcov.source.outline import Outline
from dlcov.source.scope import GatedSources
from dlcov.source.text import SourceText
from dlcov.source.tokens import word
from dlcov.text import plural, some

NAME = "no-inline-info"
_REMEDY = "compile without -gno-inline-line-tables"
#: On a first run, this many static functions that vanished without a trace are taken as proof.
_VANISHED = 3


def lost_inlined_calls(comparison: Comparison, difference: Difference) -> Iterator[Finding]:
    delta = difference.delta
    described: Counter[str] = Counter()
    for ref in delta.old.units:
        described[comparison.edits.forward.file_there(ref.name)] += ref.inlined_calls or 0
    silent = {ref.name for ref in delta.new.units if ref.lines and described[ref.name]}
    silent -= {ref.name for ref in delta.new.units if ref.inlined_calls != 0}
    hosts: dict[str, list[Twins]] = defaultdict(list)
    for twins in dict.fromkeys(delta.changes.twins.values()) if silent else ():
        if twins.unit in silent and twins.new and any(body.function.inlined for body in twins.old):
            hosts[twins.unit].append(twins)
    mentions = Mentions(delta.before, delta.after) if hosts else None
    for unit, functions in hosts.items():
        if mentions and comparison.is_gated_unit(unit) and _inlines(delta, functions, mentions):
            yield Finding(
                id=finding_id(NAME, unit),
                rule=NAME,
                fails=True,
                message=f"described {plural(described[unit], 'inlined call')} and now describes"
                " none, though it still inlines, so backtraces skip those frames",
                file=unit,
                artifacts=difference.artifacts,
                amount=described[unit],
                remedy=_REMEDY,
            )


def _inlines(delta: Delta, hosts: list[Twins], mentions: Mentions) -> bool:
    """An edit may have removed the inlined calls, so the functions that have none vote."""
    edited = delta.changes.edited
    voters = [twins for twins in hosts if edited.isdisjoint(twins.spans)]
    if not voters:
        # Then those vote that still name a function which they inlined, and which is as it was.
        for twins in hosts:
            unedited = twins.spans - twins.homes - edited
            now = [body.home for body in twins.new if body.home is not None]
            if mentions.names_of(unedited) & mentions.mentioned_by(now):
                voters.append(twins)
        if len(voters) < 2:
            return False
    return still_inlines((twins.old[0].function, twins.new[0].function) for twins in voters)


def without_inlined_calls(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    """One build shows it only by static functions that are called, and are nowhere in the DWARF."""
    gated = GatedSources([snapshot], settings.exclude)
    texts = {file.path: file.text for file in snapshot.files if file.text and file.path in gated}
    for artifact in snapshot.counted():
        is_clangs = any("clang version" in producer for producer in artifact.producers)
        if not is_clangs or artifact.readiness is None:
            continue
        refs = [ref for ref in snapshot.contents(artifact).units if ref.name in texts]
        if any(ref.inlined_calls != 0 for ref in refs):
            continue
        vanished: Counter[str] = Counter()
        for ref in refs:
            unit = snapshot.unit(ref)
            if not any(function.lists_all_calls for function in unit.functions):
                break  # It is not optimized.
            outline = snapshot.blobs.get(texts[ref.name], SourceText).outline
            vanished[ref.name] = 0 if outline is None else _vanished(unit, outline)
        if vanished.total() >= _VANISHED:
            yield Finding(
                id=finding_id(NAME, artifact.path),
                rule=NAME,
                fails=False,
                message=f"inlines functions in {some(+vanished, 2)} and describes no inlined call,"
                " so backtraces skip those frames",
                file=artifact.path,
                artifacts=[artifact.path],
                amount=vanished.total(),
                remedy=_REMEDY,
            )


def _vanished(unit: Unit, outline: Outline) -> int:
    """Count the functions that an emitted one calls, in the text, and that have no code."""
    starts = [origin.line for origin in unit.origins if unit.files[origin.file] == unit.name]
    emitted = {item for line in starts for item in outline.items_on(line)}
    called = {name for item in emitted for name in outline.names_in(item.start, item.end)}
    called -= {name for item in emitted for name in outline.declared_by(item)}
    called -= {word(name) for function in unit.functions for name in function.calls}
    others = (item for item in outline.items if item.body is not None and item not in emitted)
    return sum(not called.isdisjoint(outline.declared_by(item)) for item in others)


RULE = Rule(
    name=NAME,
    description="Inlined calls are not described",
    check_first_build=without_inlined_calls,
    compare_artifact=lost_inlined_calls,
    needs=CRASH_FACTS,
    all_or_nothing=True,
)
