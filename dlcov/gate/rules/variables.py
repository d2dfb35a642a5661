"""`variables`: locals and parameters that show as <optimized out> for more of their scope."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from dlcov.binary.demangle import demangle
from dlcov.debugger.layout import EmittedFunction, Layout, SourceSpan
from dlcov.gate.comparison import Comparison, Difference
from dlcov.gate.delta import Delta
from dlcov.gate.matching import Side
from dlcov.gate.rule import Prerequisite, Rule, Threshold
from dlcov.gate.shares import Limits, Share, Shares
from dlcov.model.finding import Finding, VariableLoss, finding_id
from dlcov.model.unit import Variable
from dlcov.source.tokens import word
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
    """Find the units that have no variable left, though their source still has some."""
    now: dict[str, list[EmittedFunction]] = defaultdict(list)
    for body in delta.after.layout.bodies:
        if body.function.has_rows and body.home is not None:
            now[_unit_of(body)].append(body)
    bare = {unit for unit, bodies in now.items() if not any(map(_own_variables, bodies))}
    found: dict[str, tuple[Share, list[VariableLoss]]] = defaultdict(lambda: (Share(), []))
    remaining: Counter[str] = Counter()
    for body in delta.before.layout.bodies if bare else ():
        twins = [twin for twin in delta.changes.twins[body].new if twin.function.has_rows]
        unit = delta.before.correspondence.file_there(_unit_of(body))
        if unit not in now and twins:
            unit = _unit_of(twins[0])
        if unit not in bare or unit not in delta.gated or not _own_variables(body):
            continue
        remaining[unit] += bool(twins)
        change, vanished = found[unit]
        function = demangle((twins or [body])[0].function.name)
        for variable in body.function.variables:
            covered, scope = variable.covered_bytes, variable.scope_bytes
            change.add(Share(scope - covered, scope, scope, scope))
            vanished.append(VariableLoss(variable.name, function, unit, covered, scope, 0, 0, True))
    # No edit takes every variable from several functions, or from one that has a parameter.
    return {
        unit: entry
        for unit, entry in found.items()
        if remaining[unit] > 1 or any(_has_parameter(delta.after, body) for body in now[unit])
    }


def _unit_of(body: EmittedFunction) -> str:
    """GCC's link-time units hold anybody's code, so there a function's own file stands in."""
    is_merged = body.unit.name.endswith("<artificial>")
    return body.home.file if is_merged and body.home is not None else body.unit.name


def _own_variables(body: EmittedFunction) -> list[Variable]:
    """Leave out what was inlined from another file, which may have been built with other flags."""
    function, origins = body.function, body.unit.origins
    if not function.has_rows or function.origin < 0:
        return []
    file = origins[function.origin].file
    return [v for v in function.variables if v.origin < 0 or origins[v.origin].file == file]


def _has_parameter(side: Side, body: EmittedFunction) -> bool:
    functions = side.functions_of(body.home) if body.home else []
    return any(outline.has_parameter(item) for _, outline, item in functions)


def _coverage(delta: Delta, layout: Layout) -> _Coverage:
    """Sum each variable of an unchanged function over all the places where it was emitted."""
    coverage: _Coverage = defaultdict(dict)
    for body in layout.bodies:
        # Version 1 of the definitions counted the variables of code that gold had discarded.
        for variable in body.function.variables if body.function.has_rows else ():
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
        new_names = delta.changes.forward.new_names(span, old_variables, new_variables)
        for old_name, (old_uncovered, old_scope) in old_variables.items():
            name = new_names.get(old_name, old_name)
            vanished = name not in new_variables
            # Or dropping a variable's DIE altogether would improve the figure.
            uncovered, scope = new_variables.get(name, (old_scope, old_scope))
            change = Share(old_uncovered, old_scope, uncovered, scope)
            shares.files[file].add(change)
            if change.excess > 0:
                function = demangle((partner or span).name or "")
                now = (scope - uncovered, 0 if vanished else scope)
                was = (old_scope - old_uncovered, old_scope)
                line = _line_that_uses(name, partner, delta.after) if partner else None
                losses[file].append(VariableLoss(name, function, file, *was, *now, vanished, line))
    return shares, losses


def _line_that_uses(variable: str, span: SourceSpan, side: Side) -> int | None:
    """Return the last line with a breakpoint that names a variable, where it is in scope."""
    name = word(variable)
    for _, outline, item in side.functions_of(span):
        for at in reversed(range(item.start, item.end)):
            is_member = outline.skeleton[at - 1] == "." or outline.skeleton[at - 2 : at] == "->"
            if outline.words[at] == name and outline.lines[at] in span.lines and not is_member:
                return outline.lines[at]
    return max(span.lines, default=None)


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
    spares_edits=True,
    needs=Prerequisite("variables", lambda snapshot: snapshot.summary.has_variables),
)
