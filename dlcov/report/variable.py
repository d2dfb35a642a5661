"""What became of one variable at one line, as text and as JSON."""

from collections.abc import Iterator

from dlcov.binary.demangle import demangle
from dlcov.blame.availability import Absence
from dlcov.blame.results import VariableAnswer, VariableStatus
from dlcov.report.bisection import STAGES, instruction_lines, source_line
from dlcov.report.passes import SCHEMA
from dlcov.text import plural, safe, shorten, some, suggestion

_CAUSES = {
    Absence.KILLED: "the pass removed the code that computed the value, or moved it past here",
    Absence.REMOVED: "after the pass, no debug record gives it a value on some path to this line",
    Absence.UNASSIGNED: "the pass took it out of memory, and on some path it is not assigned yet",
    Absence.DIVERGED: "paths bring different values, and after the pass nothing joins them",
    Absence.OVERWRITTEN: "its debug record is intact, but no register or stack slot has the value",
}


def variable_json(answer: VariableAnswer) -> dict[str, object]:
    return {
        "schema": SCHEMA,
        "file": answer.file,
        "line": answer.line,
        "variable": answer.variable,
        "status": answer.status,
        "pass": answer.step.name if answer.step else None,
        "stage": answer.step.stage if answer.step else None,
        "cause": answer.cause,
        "before": answer.before,
        "after": answer.after,
        "nearest": answer.nearest,
        "lands_on": answer.lands_on,
        "addresses": answer.addresses,
        "available_at": answer.available_at,
        "entry_value": answer.entry_value,
        "in_scope": answer.in_scope,
        "function": demangle(answer.function) if answer.function else None,
        "source": answer.sources.get(answer.line),
        "compiler": answer.compiler,
        "unit": answer.unit,
        "output": answer.output,
        "notes": answer.notes,
    }


def variable_text(answer: VariableAnswer, verbose: bool = False) -> str:
    return "\n".join(map(safe, _lines(answer, verbose)))


def _lines(answer: VariableAnswer, verbose: bool) -> Iterator[str]:
    yield _headline(answer)
    yield from source_line(answer.line, answer.sources.get(answer.line))
    if answer.lands_on is None:
        yield "A breakpoint on the line cannot be set."
        return
    if answer.lands_on != answer.line:
        yield f"A breakpoint on it lands on line {answer.lands_on}, so the answer is for that one."
        yield from source_line(answer.lands_on, answer.sources.get(answer.lands_on))
    if answer.status is VariableStatus.NOT_IN_SCOPE:
        names = some(answer.in_scope, len(answer.in_scope) if verbose else 12) or "none"
        yield f"Locals and parameters there: {names}{suggestion(answer.variable, answer.in_scope)}"
        return
    if answer.entry_value:
        yield "It is described by its value on entry, so it prints only if the caller kept that."
    if answer.step is not None and answer.cause is not None:
        stage = "" if " " in answer.step.name else f", {STAGES[answer.step.stage]}"
        what = "Its own location" if answer.entry_value else "It"
        yield f"{what} was lost by {answer.step.name}{stage}."
        yield f"Cause: {answer.cause}: {_CAUSES[answer.cause]}."
        yield from _records(answer, verbose)
    if answer.nearest:
        yield "The nearest lines where it can be printed:"
        for line in answer.nearest:
            yield from source_line(line, answer.sources.get(line, ""))
    elif answer.status is not VariableStatus.AVAILABLE and answer.has_object:
        yield "There is no line where it can be printed at every address."


def _headline(answer: VariableAnswer) -> str:
    where = f"at {answer.file}:{answer.line}"
    if answer.function:
        where += f", in {shorten(demangle(answer.function), 70)}"
    state = {
        VariableStatus.AVAILABLE: "is available",
        VariableStatus.LOST: "is optimized out",
        VariableStatus.NOT_IN_SCOPE: "is not a local variable or parameter in scope",
        VariableStatus.PARTIAL: f"is available at {answer.available_at} of"
        f" {plural(answer.addresses, 'breakpoint address', 'breakpoint addresses')}",
    }[answer.status]
    return f"{answer.variable} {state} {where} ({answer.compiler})."


def _records(answer: VariableAnswer, verbose: bool) -> Iterator[str]:
    if answer.cause is Absence.OVERWRITTEN and not answer.after:
        yield from instruction_lines("Record:", answer.before, verbose)
    elif answer.before or answer.after:
        yield from instruction_lines("Before:", answer.before or ["no record"], verbose)
        yield from instruction_lines("After:", answer.after or ["no record"], verbose)
