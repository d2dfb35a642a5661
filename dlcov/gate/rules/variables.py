"""`variables`: locals and parameters that show as <optimized out> for more of their scope."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from dlcov.binary.demangle import demangle
from dlcov.debugger.layout import Layout, SourceSpan
from dlcov.gate.comparison import Comparison, Difference
from dlcov.gate.delta import Delta
from dlcov.gate.rule import Measurement, Rule, Threshold
from dlcov.gate.shares import Limits, Share, Shares
from dlcov.model.finding import Finding, VariableLoss, finding_id
from dlcov.text import share

NAME = "variables"
POINTS = Threshold("variables-points", 1.0, is_percent=True)
FILE_POINTS = Threshold("variables-file-points", 10.0, is_percent=True)
BYTES = Threshold("variables-bytes", 256)

#: By the function that declares a variable and its name: (uncovered bytes, scope bytes).
_Coverage = dict[SourceSpan, dict[str, tuple[int, int]]]


def variables(comparison: Comparison, difference: Difference) -> Iterator[Finding]:
    settings = comparison.settings
    limits = Limits(
        NAME, settings.ignore, POINTS.of(settings), FILE_POINTS.of(settings), BYTES.of(settings)
    )
    shares, losses = _measure(difference.delta)
    failing = shares.failing(limits, partial(_equal_share, difference.delta))
    for file in failing:
        yield _finding(difference, file, shares.files[file], losses[file])
    for unit, (change, vanished) in _bare_units(difference.delta).items():
        if unit not in failing and change.excess > limits.size:
            yield _finding(difference, unit, change, vanished)


def _bare_units(delta: Delta) -> dict[str, tuple[Share, list[VariableLoss]]]:
    """Find the units that have no variable left. No edit does that to several functions."""
    now = delta.after.layout.bodies
    described = {body.unit.name for body in now if body.function.variables}
    remaining = {(body.unit.name, body.function.name) for body in now if body.function.has_rows}
    found: dict[str, tuple[Share, list[VariableLoss]]] = defaultdict(lambda: (Share(), []))
    for body in delta.before.layout.bodies:
        unit, name = body.unit.name, body.function.name
        if unit in described or unit not in delta.gated or (unit, name) not in remaining:
            continue
        change, vanished = found[unit]
        for variable in body.function.variables:
            covered, scope = variable.covered_bytes, variable.scope_bytes
            change.add(Share(scope - covered, scope, scope, scope))
            vanished.append(
                VariableLoss(variable.name, demangle(name), unit, covered, scope, 0, 0, True)
            )
    return {
        unit: entry
        for unit, entry in found.items()
        if len({loss.function for loss in entry[1]}) > 1
    }


def _coverage(delta: Delta, layout: Layout) -> _Coverage:
    """Sum each variable of an unchanged function over all the places where it was emitted."""
    coverage: _Coverage = defaultdict(dict)
    for body in layout.bodies:
        for variable in body.function.variables:
            span = layout.span_of(body.unit, variable.origin)
            if span is not None and span not in delta.changes.changed:
                uncovered, scope = coverage[span].get(variable.name, (0, 0))
                uncovered += variable.scope_bytes - variable.covered_bytes
                coverage[span][variable.name] = (uncovered, scope + variable.scope_bytes)
    return coverage


def _measure(delta: Delta) -> tuple[Shares, dict[str, list[VariableLoss]]]:
    before, after = _coverage(delta, delta.before.layout), _coverage(delta, delta.after.layout)
    shares = Shares()
    losses: dict[str, list[VariableLoss]] = defaultdict(list)
    for span, old_variables in before.items():
        partner = delta.changes.partner(span)
        if not delta.still_has_code(span):
            continue
        file = delta.changes.placements[span].file
        new_variables = after.get(partner, {}) if partner else {}
        for name, (old_uncovered, old_scope) in old_variables.items():
            vanished = name not in new_variables
            # Or dropping a variable's DIE altogether would improve the figure.
            uncovered, scope = new_variables.get(name, (old_scope, old_scope))
            change = Share(old_uncovered, old_scope, uncovered, scope)
            shares.files[file].add(change)
            if change.excess > 0:
                function = demangle(span.name or "")
                now = (scope - uncovered, 0 if vanished else scope)
                was = (old_scope - old_uncovered, old_scope)
                losses[file].append(VariableLoss(name, function, file, *was, *now, vanished))
    return shares, losses


def _equal_share(delta: Delta) -> Share:
    uncovered = scope = 0
    for unit in delta.equal_units:
        gated = [unit.files[origin.file] in delta.gated for origin in unit.origins]
        for function in unit.functions:
            for variable in function.variables:
                if variable.origin >= 0 and gated[variable.origin]:
                    uncovered += variable.scope_bytes - variable.covered_bytes
                    scope += variable.scope_bytes
    return Share(uncovered, scope, uncovered, scope)


def _bytes_lost(loss: VariableLoss) -> float:
    if loss.vanished:
        return loss.old_covered_bytes
    return loss.scope_bytes * loss.old_covered_bytes / loss.old_scope_bytes - loss.covered_bytes


def _finding(
    difference: Difference, file: str, change: Share, losses: list[VariableLoss]
) -> Finding:
    losses = sorted(losses, key=lambda loss: (-_bytes_lost(loss), loss.function, loss.name))
    vanished = sum(loss.vanished for loss in losses)
    counts = [(len(losses) - vanished, "got worse"), (vanished, "vanished")]
    functions = {loss.function for loss in losses}
    before = share(change.old_all - change.old_bad, change.old_all)
    after = share(change.new_all - change.new_bad, change.new_all)
    return Finding(
        id=finding_id(NAME, file),
        rule=NAME,
        fails=True,
        message=f"variable coverage fell from {before} to {after}"
        + "".join(f", {count:,} {what}" for count, what in counts if count),
        file=file,
        function=functions.pop() if len(functions) == 1 else None,
        artifacts=difference.artifacts,
        amount=change.excess,
        variables=losses,
        evidence=sorted(f"{loss.function}:{loss.name}" for loss in losses),
    )


RULE = Rule(
    name=NAME,
    description="Variables are visible over less of their scope",
    thresholds=(POINTS, FILE_POINTS, BYTES),
    compare_artifact=variables,
    needs=Measurement("variables", lambda snapshot: snapshot.summary.has_variables),
)
