"""What became of one line, as text and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from dlcov.binary.demangle import demangle
from dlcov.blame.results import Bisection, Confirmation, CopyKind, Presence
from dlcov.model.ledger import Fate, Stage
from dlcov.model.suspects import fault_of
from dlcov.report.passes import SCHEMA, drop_json, wrong_json
from dlcov.text import plural, safe, shorten, some

_MOST_LISTED = 4
_WIDTH = 110
_COPY_KINDS = {
    CopyKind.BREAKPOINT: "Its breakpoint is at",
    CopyKind.PASSED_OVER: "gdb takes one address in each block, so it sets none at",
    CopyKind.NOT_STATEMENT: "It also has code without is_stmt, where nothing stops, at",
}
_FATES = {
    Fate.DELETED: "its code is gone",
    Fate.MERGED: "its code is shared with another line",
    Fate.DROPPED: "its code moved, and gave up the line on purpose",
    Fate.UNEXPLAINED: "its code stayed in place without a location: likely a compiler bug",
    Fate.NOT_STATEMENT: "it has code, but none of its rows is marked is_stmt",
    Fate.UNKNOWN: "nothing shows what became of its code",
}
STAGES = {
    Stage.FRONT_END: "in the front end",
    Stage.IR: "an IR pass",
    Stage.MACHINE: "a machine pass",
}


def bisection_json(answer: Bisection) -> dict[str, object]:
    marked = answer.marked
    copies = [
        {
            "function": demangle(copy.function),
            "inlined_at": copy.inlined_at,
            "pass": copy.pass_name,
            "fate": copy.fate,
        }
        for copy in answer.copies
    ]
    return {
        "schema": SCHEMA,
        "file": answer.file,
        "line": answer.line,
        "status": answer.status,
        "pass": answer.step.name if answer.step else None,
        "stage": answer.step.stage if answer.step else None,
        "fate": answer.fate,
        "reason": answer.reason,
        "lands_on": answer.lands_on,
        "exact": answer.exact,
        "compiler": answer.compiler,
        "unit": answer.unit,
        "output": answer.output,
        "function": demangle(answer.function) if answer.function else None,
        "source": answer.source,
        "opcodes": answer.opcodes,
        "before": answer.before,
        "after": answer.after,
        "trivial": answer.trivial,
        "marker_only": marked and {"pass": marked.pass_name, "fate": marked.fate},
        "kept_in": [demangle(function) for function in answer.kept_in],
        "lost_copies": copies,
        "remaining_copies": [
            {**asdict(copy), "function": demangle(copy.symbol)} for copy in answer.remaining
        ],
        "drops": [drop_json(drop) for drop in answer.drops],
        "wrong": [wrong_json(wrong) for wrong in answer.wrong],
        "confirm": asdict(answer.confirmation) if answer.confirmation else None,
        "notes": answer.notes,
    }


def bisection_text(answer: Bisection, verbose: bool = False) -> str:
    lines = [_headline(answer), *source_line(answer.line, answer.source)]
    if answer.fate is not None:
        lines += _loss(answer, answer.fate, verbose)
    if (marked := answer.marked) is not None:
        lines.append("It owns no code: a statement marker keeps it, so a breakpoint still stops.")
        lines.append(f"{marked.pass_name} took its code ({marked.fate}): {_FATES[marked.fate]}.")
    if answer.reason is not None:
        lines.append(answer.reason)
    lines += _remaining(answer, verbose)
    lines += _copies(answer, verbose)
    lines += _drops(answer)
    lines += _wrong(answer)
    lines += () if answer.numbers_instructions else _breakpoint(answer)
    if answer.advice and answer.confirmation is None:
        aim = "To mark its other code is_stmt" if answer.remaining else "To make it a statement"
        lines.append(f"{aim}, compile with {answer.advice}.")
    if answer.confirmation is not None:
        lines.append(_confirmation(answer.confirmation))
    return "\n".join(safe(line if verbose else shorten(line, 2 * _WIDTH)) for line in lines)


def _headline(answer: Bisection) -> str:
    where = f"{answer.file}:{answer.line}"
    if answer.numbers_instructions:
        where = f"Instruction {answer.line} of {answer.file}, as debugify numbers them"
    if answer.function:
        where += f", in {shorten(demangle(answer.function), 70)},"
    context = answer.compiler
    if answer.unit != answer.file:
        context += f", compiling {answer.unit}"
    if answer.status is Presence.PRESENT:
        return f"{where} is present ({context})."
    if answer.step is None and answer.reason:
        return f"{where} has no code here ({context})."
    if answer.step is None:
        return f"{where} never had code: the front end emitted nothing for it ({context})."
    if answer.fate is Fate.NOT_STATEMENT or " " in answer.step.name:
        return f"{where} was lost in {answer.step.name} ({context})."
    return f"{where} was lost by {answer.step.name}, {STAGES[answer.step.stage]} ({context})."


def source_line(number: int, text: str | None) -> list[str]:
    if text is None:
        return []
    return [f"{number:>7} | {shorten(text.expandtabs(4).strip(), _WIDTH)}".rstrip()]


def _loss(answer: Bisection, fate: Fate, verbose: bool) -> Iterator[str]:
    meaning = _FATES[fate]
    if answer.discarded and fate is Fate.DELETED:
        meaning = "its function was removed, and no inlined copy of the line is left"
    elif answer.trivial and fate is Fate.DELETED:
        meaning = "it only held a jump or a marker, which is gone"
    yield f"Fate: {fate} ({'recorded' if answer.exact else 'inferred'}): {meaning}."
    if fate is Fate.NOT_STATEMENT:
        yield from instruction_lines("Code:", answer.before, verbose)
    elif answer.before or answer.opcodes:
        yield from instruction_lines(
            "Before:", answer.before or [", ".join(answer.opcodes)], verbose
        )
        if answer.after or fate is Fate.DELETED:
            yield from instruction_lines("After:", answer.after or ["nothing"], verbose)


def instruction_lines(title: str, texts: Sequence[str], verbose: bool) -> Iterator[str]:
    shown = texts if verbose else texts[:_MOST_LISTED]
    for index, text in enumerate(shown):
        code, separator, location = text.rpartition("  ; ")
        short = shorten(code, _WIDTH - 25) + separator + location if code else shorten(text, _WIDTH)
        yield f"{title if index == 0 else '':<9} {text if verbose else short}"
    if len(shown) < len(texts):
        yield f"{'':<9} and {len(texts) - len(shown):,} more (-v)"


def _remaining(answer: Bisection, verbose: bool) -> Iterator[str]:
    for kind, heading in _COPY_KINDS.items():
        places = [
            f"{shorten(demangle(copy.symbol), 60)}+{copy.offset:#x}"
            + (f" (inlined at line {copy.inlined_at})" if copy.inlined_at else "")
            for copy in answer.remaining
            if copy.kind is kind
        ]
        if places:
            yield f"{heading} {some(places, len(places) if verbose else _MOST_LISTED)}."


def _copies(answer: Bisection, verbose: bool) -> Iterator[str]:
    names = [shorten(demangle(function), 60) for function in answer.kept_in]
    if answer.kept_in and answer.kept_in != [answer.function] and not answer.remaining:
        yield f"Its code is in {some(names, len(names) if verbose else _MOST_LISTED)}."
    if answer.step is not None and len(answer.copies) == 1:
        (copy,) = answer.copies
        if copy.pass_name == answer.step.name:
            if copy.inlined_at:
                function = shorten(demangle(copy.function), 60)
                yield f"That was its last copy, inlined into {function} at {copy.inlined_at}."
            return
    if not answer.copies:
        return
    yield "Copies that were lost:"
    shown = answer.copies if verbose else answer.copies[-_MOST_LISTED:]
    for copy in shown:
        site = f", inlined at {copy.inlined_at}" if copy.inlined_at else ""
        yield f"  in {shorten(demangle(copy.function), 60)}{site}: {copy.pass_name}, {copy.fate}"
    if len(shown) < len(answer.copies):
        yield f"  and {len(answer.copies) - len(shown):,} more (-v)"


def _drops(answer: Bisection) -> Iterator[str]:
    for drop in answer.drops[:_MOST_LISTED]:
        function = shorten(demangle(drop.function), 60)
        yield f"Suspect drop: {drop.pass_name} left `{drop.opcode}` in {function} without it."
        yield from (f"  made at {frame}" for frame in (drop.origin or "").splitlines()[:1])


def _wrong(answer: Bisection) -> Iterator[str]:
    for wrong in answer.wrong[:_MOST_LISTED]:
        function = shorten(demangle(wrong.function), 60)
        yield f"Wrong location: after {wrong.pass_name}, in {function}, its {fault_of(wrong)}."


def _breakpoint(answer: Bisection) -> Iterator[str]:
    if answer.status is Presence.PRESENT and answer.lands_on == answer.line:
        yield from [] if answer.remaining else ["A breakpoint on it stays there."]
    elif answer.lands_on is None:
        yield "A breakpoint on it cannot be set: no later line of the file has a statement."
    else:
        yield f"A breakpoint on it lands on line {answer.lands_on}."
        yield from source_line(answer.lands_on, answer.lands_on_source)


def _confirmation(result: Confirmation) -> str:
    if result.restored is None:
        return f"Not compiled {result.experiment}: {result.obstacle}."
    outcome = "the line came back" if result.restored else "the line did not come back"
    changes = f"{plural(result.lines_lost, 'other line')} went, and {result.lines_gained:,} came"
    return f"Compiled {result.experiment}, {outcome}; {changes}."
