"""`line-zero`: more of the code has rows without a line, which is where backtraces go blank."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from dlcov.binary.demangle import demangle
from dlcov.gate.comparison import Comparison, Difference
from dlcov.gate.delta import Delta
from dlcov.gate.matching import stable_name
from dlcov.gate.rule import Rule, Threshold
from dlcov.gate.shares import Limits, Share, Shares
from dlcov.model.finding import Finding, finding_id
from dlcov.text import share, some

NAME = "line-zero"
POINTS = Threshold("line-zero-points", 1.0, is_percent=True)
FILE_POINTS = Threshold("line-zero-file-points", 10.0, is_percent=True)
BYTES = Threshold("line-zero-bytes", 256)


def line_zero(comparison: Comparison, difference: Difference) -> Iterator[Finding]:
    settings = comparison.settings
    limits = Limits(
        NAME, settings.ignore, POINTS.of(settings), FILE_POINTS.of(settings), BYTES.of(settings)
    )
    shares, growth = _measure(difference.delta)
    failing = shares.failing(limits, partial(_equal_share, difference.delta))
    for file in failing:
        change = shares.files[file]
        names = [demangle(name) for name, more in growth[file].most_common() if more > 0]
        yield Finding(
            id=finding_id(NAME, file),
            rule=NAME,
            fails=True,
            message=f"code at line 0 rose from {share(change.old_bad, change.old_all)} to"
            f" {share(change.new_bad, change.new_all)}"
            f" ({change.old_bad:,} to {change.new_bad:,} bytes),"
            f" most in {some(names[:3])}",
            file=file,
            function=names[0] if len(names) == 1 else None,
            artifacts=difference.artifacts,
            amount=change.excess,
        )


def _measure(delta: Delta) -> tuple[Shares, dict[str, Counter[str]]]:
    """Return the shares of the unchanged functions, and each function's growth in bytes."""
    shares, changes = Shares(), delta.changes
    growth: dict[str, Counter[str]] = defaultdict(Counter)
    compared = set()
    corrected = _corrected_units(delta)
    for body in delta.before.layout.bodies:
        if body.unit.name in corrected:
            continue
        home, function = body.home, body.function
        if home and function.has_rows and changes.is_unchanged(body) and delta.still_has_code(home):
            file = changes.placements[home].file
            compared.add(file)
            shares.files[file].add(Share(function.line_zero_bytes, function.code_bytes))
            growth[file][stable_name(function.name)] -= function.line_zero_bytes
    for body in delta.after.layout.bodies:
        if delta.after.correspondence.file_there(body.unit.name) in corrected:
            continue
        home, function = body.home, body.function
        if not (home and home.file in compared and function.has_rows):
            continue
        # A function that came from another artifact has nothing here to be compared with.
        if changes.is_unchanged(body) and changes.is_in_both(home):
            shares.files[home.file].add(Share(0, 0, function.line_zero_bytes, function.code_bytes))
            growth[home.file][stable_name(function.name)] += function.line_zero_bytes
    return shares, growth


def _corrected_units(delta: Delta) -> set[str]:
    """Version 1 of the definitions left out the bytes of parts such as clang's `f.cold`."""
    if delta.old.snapshot.summary.definitions > 1:
        return set()
    return {body.unit.name for body in delta.before.layout.bodies if not body.function.name}


def _equal_share(delta: Delta) -> Share:
    zero = size = 0
    for unit in delta.equal_units:
        for function in unit.functions:
            if (
                function.origin >= 0
                and unit.files[unit.origins[function.origin].file] in delta.gated
            ):
                zero += function.line_zero_bytes
                size += function.code_bytes
    return Share(zero, size, zero, size)


RULE = Rule(
    name=NAME,
    description="More code is at line 0",
    thresholds=(POINTS, FILE_POINTS, BYTES),
    compare_artifact=line_zero,
    spares_edits=True,
)
