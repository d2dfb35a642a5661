"""`dlcov lines`, as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from msgspec import structs, to_builtins

from dlcov.model.counts import AnnotatedBytes, Totals
from dlcov.model.inspection import (
    Annotation,
    InspectedFunction,
    InspectedRow,
    Inspection,
    SourceFault,
)
from dlcov.model.snapshot import Snapshot, Status, Summary
from dlcov.report.result_json import totals_json
from dlcov.report.summary_text import histogram
from dlcov.text import plural, safe, share, shorten, some

_FLAGS = {
    "is_stmt": "stmt",
    "prologue_end": "prologue-end",
    "epilogue_begin": "epilogue",
    "basic_block": "block",
}
_DIAGNOSTICS = {"line-zero-calls": "calls at line 0", "backward-steps": "backward steps"}
_FAULTS = {
    SourceFault.MISSING: "sources not found (try --source-root or --path-map)",
    SourceFault.CHECKSUM_MISMATCH: "sources that differ from their DWARF checksum",
}
_RANKED = 5
_SOURCE_WIDTH = 72
_NAME_WIDTH = 80


def lines_text(inspections: list[Inspection], variables: bool, summary_only: bool) -> Iterator[str]:
    """Yield the lines of the listing. Each artifact's summary comes last, where the eye lands."""
    for number, inspection in enumerate(inspections):
        if number:
            yield ""
        for function in () if summary_only else inspection.functions:
            yield from map(safe, _function(function, variables))
            yield ""
        yield from map(safe, _summary(inspection, variables))


def _figures(totals: Totals) -> str:
    parts = [f"{share(totals.located_bytes, totals.code_bytes)} located"]
    if totals.line_zero_bytes:
        parts.append(f"{share(totals.line_zero_bytes, totals.code_bytes)} line 0")
    if totals.unmapped_bytes:
        parts.append(f"{share(totals.unmapped_bytes, totals.code_bytes)} unmapped")
    split = f" ({', '.join(parts)})" if totals.code_bytes else ""
    text = f"{plural(totals.lines, 'line')}, {plural(totals.code_bytes, 'byte')}{split}"
    if totals.variable_scope_bytes:
        covered = share(totals.variable_covered_bytes, totals.variable_scope_bytes)
        text += f", variables {covered} covered"
    return text


def _function(function: InspectedFunction, variables: bool) -> Iterator[str]:
    place = "" if function.file is None else f"  {function.file}:{function.line}"
    yield f"{function.name or '(outside every function)'}{place}"
    facts = [_figures(function.totals)]
    if function.line_zero_calls:
        facts.append(f"{plural(function.line_zero_calls, 'call')} at line 0")
    if function.backward_steps:
        facts.append(plural(function.backward_steps, "backward step"))
    yield "  " + ", ".join(facts)
    yield from _rows(function)
    if variables and function.variables:
        yield from _variables(function)


def _rows(function: InspectedFunction) -> Iterator[str]:
    places = [_place(row, function) for row in function.rows]
    flags = [" ".join(_FLAGS[flag] for flag in row.flags) for row in function.rows]
    place_width = max(map(len, places), default=0)
    flags_width = max(map(len, flags), default=0)
    address_width = len(f"{max((row.address + row.size for row in function.rows), default=0):#x}")
    previous = None
    for row, place, flag in zip(function.rows, places, flags, strict=True):
        if row.section is not None and (previous is None or previous.section != row.section):
            yield f"  in {row.section}:"
        note = "; ".join(_annotation(annotation, row) for annotation in row.annotations)
        if row.source and (
            previous is None or (previous.file, previous.line) != (row.file, row.line)
        ):
            note = shorten(row.source, _SOURCE_WIDTH)
        columns = f"{row.size:>4}  {place:<{place_width}}  {flag:<{flags_width}}  {note}"
        yield f"  {row.address:#0{address_width}x} {columns}".rstrip()
        for instruction in row.instructions:
            mark = "    <- call at line 0" if instruction.is_call and row.line == 0 else ""
            yield f"      {instruction.address:>{address_width}x}:  {instruction.text}{mark}"
        previous = row


def _place(row: InspectedRow, function: InspectedFunction) -> str:
    if row.line is None:
        return "no row"
    if row.line == 0:
        return "line 0"
    file = "" if row.file is not None and row.file == function.file else f"{row.file or '?'}:"
    return f"{file.rpartition('/')[2]}{row.line}" + (f":{row.column}" if row.column else "")


def _reason(part: Annotation | AnnotatedBytes) -> str:
    reason = part.reason.replace("_", " ")
    return f"{reason} ({part.pass_name})" if part.pass_name else reason


def _annotation(annotation: Annotation, row: InspectedRow) -> str:
    whole_row = annotation.size == row.size
    return _reason(annotation) + ("" if whole_row else f" at {annotation.address:#x}")


def _variables(function: InspectedFunction) -> Iterator[str]:
    yield "  variables:"
    for variable in function.variables:
        name = variable.name or "(unnamed)"
        if variable.function != function.name:
            name += f" in {shorten(variable.function, _NAME_WIDTH)}"
        covered = share(variable.covered_bytes, variable.scope_bytes)
        entry = (
            f" ({variable.entry_value_bytes:,} by entry values)"
            if variable.entry_value_bytes
            else ""
        )
        yield f"    {covered:>6} of {variable.scope_bytes:>6,} bytes  {name}{entry}"


def _summary(inspection: Inspection, variables: bool) -> Iterator[str]:
    artifact = inspection.artifact
    if artifact.status is not Status.MEASURED:
        yield f"{artifact.path}: {artifact.status}: {artifact.detail}"
        return
    yield f"{artifact.path}: {_figures(artifact.totals)}"
    if artifact.detail:
        yield f"  {artifact.detail}"
    if artifact.annotated:
        yield "  bytes without a line:"
        yield from (f"    {part.size:>8,}  {_reason(part)}" for part in artifact.annotated)
    for kind, label in _DIAGNOSTICS.items():
        if inspection.diagnostic_counts.get(kind):
            yield f"  {label}: {inspection.diagnostic_counts[kind]:,}"
        for worst in [found for found in inspection.diagnostics if found.kind == kind][:_RANKED]:
            yield f"    {worst.count:>8,}  {shorten(worst.function, _NAME_WIDTH)}  {worst.file}"
    for defect in artifact.defects:
        more = f", and {defect.count - 1:,} more" if defect.count > 1 else ""
        yield f"  {defect.kind} in {defect.unit}: {defect.detail}{more}"
    for fault, label in _FAULTS.items():
        files = [problem.file for problem in inspection.source_problems if problem.fault is fault]
        if files:
            yield f"  {label}: {some(files, _RANKED)}"
    if variables:
        yield from histogram(Snapshot(Summary(0, histogram=inspection.histogram)))


def lines_json(inspections: list[Inspection]) -> dict[str, Any]:
    return {"schema": 1, "artifacts": [_artifact_json(found) for found in inspections]}


def _artifact_json(inspection: Inspection) -> dict[str, Any]:
    artifact = inspection.artifact
    return {
        "path": artifact.path,
        "kind": artifact.kind,
        "status": artifact.status,
        "detail": artifact.detail,
        "reader": inspection.reader,
        "totals": totals_json(artifact.totals, artifact.annotated),
        "defects": to_builtins(artifact.defects),
        "source_problems": to_builtins(inspection.source_problems),
        "diagnostic_counts": inspection.diagnostic_counts,
        "diagnostics": to_builtins(inspection.diagnostics),
        "variable_histogram": inspection.histogram,
        "functions": [_function_json(function) for function in inspection.functions],
    }


def _function_json(function: InspectedFunction) -> dict[str, Any]:
    document = structs.asdict(function)
    document["totals"] = totals_json(function.totals, document.pop("annotated"))
    return to_builtins(document)  # type: ignore[no-any-return]
