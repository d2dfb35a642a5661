"""`no-inline-info`: a unit still inlines and no longer says so. Backtraces skip those frames."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from dlcov.debugger.layout import EmittedFunction
from dlcov.gate.comparison import Comparison, Difference
from dlcov.gate.delta import Delta
from dlcov.gate.inlining import has_inlined_variables, holds_inlined_code, still_inlines
from dlcov.gate.mentions import Mentions
from dlcov.gate.rule import CRASH_FACTS, Rule
from dlcov.gate.targets import Target
from dlcov.gate.twins import Twins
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
#: The flag leaves a few inlined calls described: up to this share of them counts as none.
_LEFT_OVER = 0.25
#: On a first run, this many static functions that vanished without a trace are taken as proof.
_VANISHED = 3
#: A build with more inlined calls than this in each unit describes them, and is not looked into.
_LEFT_OVER_IN_A_UNIT = 4


def lost_inlined_calls(comparison: Comparison, difference: Difference) -> Iterator[Finding]:
    delta = difference.delta
    before, after = _described(delta.old), _described(delta.new)
    if after.total() >= before.total() and all(after[unit] >= before[unit] for unit in after):
        return
    hosts: dict[str, list[Twins]] = defaultdict(list)
    for twins in dict.fromkeys(delta.changes.twins.values()):
        was_host = _callees(twins.old) and before[twins.old[0].unit.name]
        if was_host and any(body.function.has_rows for body in twins.new):
            hosts[twins.unit].append(twins)
    mentions = Mentions(delta.before, delta.after)
    for unit, functions in hosts.items():
        is_silent = not after[unit] or _has_only_leftovers(functions)
        if is_silent and comparison.is_gated_unit(unit) and _inlines(delta, functions, mentions):
            yield Finding(
                id=finding_id(NAME, unit),
                rule=NAME,
                fails=True,
                message=f"still inlines calls into {plural(len(functions), 'function')}, and no"
                " longer describes them, so backtraces skip their frames",
                file=unit,
                artifacts=difference.artifacts,
                amount=len(functions),
                remedy=_REMEDY,
            )


def _described(target: Target) -> Counter[str]:
    counts: Counter[str] = Counter()
    for ref in target.units:
        counts[ref.name] += ref.inlined_calls or 0
    return counts


def _callees(bodies: list[EmittedFunction]) -> int:
    """Count what was inlined. Clang's -gline-tables-only does not say, but the rows do."""
    return sum(len(body.function.inlined) or len(body.spans - {body.home}) for body in bodies)


def _has_only_leftovers(hosts: list[Twins]) -> bool:
    old = [body for twins in hosts for body in twins.old]
    new = [body for twins in hosts for body in twins.new]
    before, after = ([body.function for body in side] for side in (old, new))
    if any(f.inlined for f in before) and not any(f.inlined or f.variables for f in after):
        return False  # It went to -gline-tables-only, where the two counts do not compare.
    if _callees(new) <= _LEFT_OVER * _callees(old):
        return True
    lost_variables = has_inlined_variables(before) and has_inlined_variables(after) is False
    return _callees(new) < _callees(old) and bool(lost_variables)


def _inlines(delta: Delta, hosts: list[Twins], mentions: Mentions) -> bool:
    """A function that an edit reaches may have lost the call, so it must still name the callee."""
    voters = []
    for twins in hosts:
        pair = twins.old[0].function, twins.new[0].function
        callees = {span for body in twins.old for span in body.spans} - twins.homes
        homes = [body.home for body in twins.new if body.home is not None]
        if all(map(delta.changes.is_unchanged, twins)) or (
            holds_inlined_code(*pair) and mentions.names_of(callees) & mentions.mentioned_by(homes)
        ):
            voters.append(pair)
    return still_inlines(voters)


def without_inlined_calls(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    """One build shows it only by static functions that are called, and are nowhere in the DWARF."""
    gated = GatedSources([snapshot], settings.exclude)
    texts = {file.path: file.text for file in snapshot.files if file.text and file.path in gated}
    for artifact in snapshot.counted():
        is_clangs = any("clang version" in producer for producer in artifact.producers)
        if not is_clangs or artifact.readiness is None:
            continue
        refs = [ref for ref in snapshot.contents(artifact).units if ref.name in texts]
        if any(ref.inlined_calls is None for ref in refs):
            continue
        vanished: Counter[str] = Counter()
        described = sum(ref.inlined_calls or 0 for ref in refs)
        for ref in refs if described <= _LEFT_OVER_IN_A_UNIT * len(refs) else ():
            unit = snapshot.unit(ref)
            if ref.inlined_calls and has_inlined_variables(unit.functions) is not False:
                continue
            if not any(function.lists_all_calls for function in unit.functions):
                break  # It is not optimized.
            outline = snapshot.blobs.get(texts[ref.name], SourceText).outline
            vanished[ref.name] = 0 if outline is None else _vanished(unit, outline)
        if vanished.total() >= max(_VANISHED, described):
            yield Finding(
                id=finding_id(NAME, artifact.path),
                rule=NAME,
                fails=False,
                message=f"inlines functions in {some(+vanished, 2)} and does not describe those"
                " calls, so backtraces skip their frames",
                file=artifact.path,
                artifacts=[artifact.path],
                amount=vanished.total(),
                remedy=_REMEDY,
            )


def _vanished(unit: Unit, outline: Outline) -> int:
    """Count the functions without code that an emitted one calls in the text, at any depth."""
    starts = [origin.line for origin in unit.origins if unit.files[origin.file] == unit.name]
    emitted = {item for line in starts for item in outline.items_on(line)}
    real = {name for item in emitted for name in outline.declared_by(item)}
    real |= {word(name) for function in unit.functions for name in function.calls}
    others = (item for item in outline.items if item.body is not None and item not in emitted)
    waiting = {name: item for item in others for name in outline.declared_by(item)}
    vanished, pending = set(), list(emitted)
    while pending:
        item = pending.pop()
        for name in (outline.names_in(item.start, item.end) - real) & waiting.keys():
            pending.append(waiting.pop(name))
            vanished.add(pending[-1])
    return len(vanished)


RULE = Rule(
    name=NAME,
    description="Inlined calls are not described",
    check_first_build=without_inlined_calls,
    compare_artifact=lost_inlined_calls,
    needs=CRASH_FACTS,
    all_or_nothing=True,
)
