"""`dlcov locate`, as text and as JSON."""

from collections.abc import Iterator
from typing import Any

import msgspec

from dlcov.model.counts import Reason
from dlcov.model.located import (
    AddressStatus,
    CandidateLine,
    Cause,
    Located,
    LocatedAddress,
    SampleCounts,
    SourceFrame,
)
from dlcov.text import plural, safe, share, shorten

_MOST_FUNCTIONS = 8
_MOST_ADDRESSES = 8
_REASONS: dict[str, str] = {
    Cause.MERGED: "the compiler merged code of several lines into this instruction",
    Cause.SPILL: "a spill: it saves a register to the stack",
    Cause.RELOAD: "a reload: it fetches a spilled register from the stack",
    Cause.PADDING: "padding that aligns the code after it",
    Reason.COMPILER_GENERATED: "the compiler made this code, for no line of the source",
    Reason.DROPPED: "its line was dropped on purpose, as when code is moved",
    Reason.UNKNOWN: "the compiler could not tell its line",
    Reason.UNEXPLAINED: "its line was lost, and the compiler recorded no reason",
}
_SIDES = {"before": "runs just before", "after": "runs just after"}


def located_json(answer: Located) -> dict[str, Any]:
    return {"schema": 1, **msgspec.to_builtins(answer)}


def located_text(answer: Located, verbose: bool = False) -> str:
    shown = answer.addresses
    lines: list[str] = []
    if answer.samples is not None:
        gaps = [found for found in shown if found.status is not AddressStatus.LOCATED]
        shown = gaps if verbose else gaps[:_MOST_ADDRESSES]
        lines += _profile(answer, answer.samples, verbose)
        if gaps:
            lines += [
                "",
                f"The most sampled of {plural(len(gaps), 'address', 'addresses')} without a line:",
            ]
    for found in shown:
        lines += _address(found)
    if any(_is_guessed(found) for found in shown):
        more = (
            "Compiling again showed no line or reason for those addresses."
            if answer.recompiled
            else "Add -p BUILD to compile again and observe the lines."
        )
        lines += ["", f"Guesses can be wrong. {more}"]
    return "\n".join(map(safe, lines))


def _is_guessed(found: LocatedAddress) -> bool:
    return found.status is AddressStatus.LINE_ZERO and found.reason is None


def _profile(answer: Located, samples: SampleCounts, verbose: bool) -> Iterator[str]:
    elsewhere = f", and {answer.samples_elsewhere:,} elsewhere" if answer.samples_elsewhere else ""
    yield f"{plural(samples.total, 'sample')} in {answer.program}{elsewhere}"
    for label, count in (
        ("have a line", samples.located),
        ("are at line 0", samples.line_zero),
        ("are unmapped: no row covers them", samples.unmapped),
    ):
        yield f"  {share(count, samples.total):>6}  {count:>9,}  {label}"
    functions = [row for row in answer.functions if row.samples.located < row.samples.total]
    if functions:
        yield from ("", f"  {'line 0':>8} {'unmapped':>9} {'all':>9}  function")
    for row in functions if verbose else functions[:_MOST_FUNCTIONS]:
        counts = f"{row.samples.line_zero:>8,} {row.samples.unmapped:>9,} {row.samples.total:>9,}"
        yield f"  {counts}  {shorten(row.function or '(no symbol, as in the PLT)', 120)}"
    if not verbose and len(functions) > _MOST_FUNCTIONS:
        yield f"  and {len(functions) - _MOST_FUNCTIONS:,} more; -v lists them"


def _address(found: LocatedAddress) -> Iterator[str]:
    heading = [f"{found.address:#x}"]
    if found.symbol is not None:
        heading.append(found.symbol + ("" if found.offset is None else f"+{found.offset:#x}"))
    if found.samples is not None:
        heading.append(plural(found.samples, "sample"))
    if found.is_return_address:
        heading.append("(the call before it)")
    if not found.frames:
        where = "in another file" if found.symbol else "in no function of this file"
        yield "  ".join([*heading, f"in {found.module}" if found.module else where])
        return
    yield "  ".join(heading)
    if found.status is AddressStatus.UNMAPPED and found.reason is None:
        if found.object:
            yield f"  no line: {found.object} was built without -g, or stripped"
        else:
            yield "  no line: no row of the line table covers it"
        return
    for number, frame in enumerate(found.frames):
        yield f"  {'inlined into ' if number else ''}{frame.function or '??'} at {_place(frame)}"
        if not number and found.source:
            yield f"      {shorten(found.source, 90)}"
    if found.reason is not None:
        by_pass = f" ({found.pass_name})" if found.pass_name else ""
        yield f"  why line 0: {_REASONS.get(found.reason, found.reason)}{by_pass}"
    observed = [line for line in found.candidates if line.observed]
    yield from _candidates(observed or found.candidates)


def _place(frame: SourceFrame) -> str:
    return f"{frame.file or '??'}:{frame.line or 0}"


def _candidates(lines: list[CandidateLine]) -> Iterator[str]:
    labels = [
        f"observed  {line.file}:{line.line}"
        if line.observed
        else f"guess     {line.file}:{line.line} ({_SIDES[line.why]})"
        for line in lines
    ]
    width = max(map(len, labels), default=0)
    for label, line in zip(labels, lines, strict=True):
        yield f"  {label:<{width}}  {shorten(line.source or '', 60)}".rstrip()
