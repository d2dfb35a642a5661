"""The files of a reproducer: its input, what the pass did, and a text for a bug report."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from dlcov.binary.demangle import demangle
from dlcov.blame.llvm_dumps import tidy_ir
from dlcov.blame.results import Reproducer
from dlcov.model.ledger import Misplacement, WrongLocation
from dlcov.text import plural, safe

_GUIDE = "https://llvm.org/docs/HowToUpdateDebugInfo.html"
_LINES_AROUND = 6


def reproducer_files(reproducer: Reproducer) -> dict[str, bytes]:
    """Return the content of each file, by its name."""
    *words, input_name = reproducer.command
    run_line = f"; RUN: {safe(shlex.join(['opt', *words[1:]]))} %s\n"
    return {
        input_name: run_line.encode() + reproducer.module,
        "pass.diff": "".join(f"{safe(line)}\n" for line in reproducer.diff).encode(),
        "report.md": "".join(f"{safe(line)}\n" for line in _report(reproducer)).encode(),
    }


def _report(reproducer: Reproducer) -> Iterator[str]:
    group, suspect = reproducer.group, reproducer.suspect
    assert suspect is not None
    where = f"{Path(suspect.file or '').name}:{suspect.line}"
    if isinstance(suspect, WrongLocation):
        yield f"# [DebugInfo] {group.pass_name} keeps a wrong location: {group.pattern}"
        fault = f"has the location {where}"
        is_merge = suspect.kind is Misplacement.UNMERGED
        section = "merge-instruction-locations" if is_merge else "drop-an-instruction-location"
        expected = (
            "It stands for instructions of several lines, so it should have their merged location"
            if is_merge
            else "It now runs on a path where that line did not, so it should give the location up"
        )
    else:
        yield f"# [DebugInfo] {group.pass_name} drops a location: {group.pattern}"
        fault = "has no location"
        section = "preserve-an-instruction-location"
        expected = "It stands where located code stood, so it should have a location"
        expected += f", such as {where}" if suspect.line else ""
    yield ""
    yield f"With {reproducer.compiler}, after"
    yield ""
    yield f"    {shlex.join(['opt', *reproducer.command[1:]])}"
    yield ""
    yield f"this instruction {fault}:"
    yield ""
    yield f"    {reproducer.instruction}"
    yield ""
    yield f"{expected} ({_GUIDE}#when-to-{section})."
    yield f"The pass does this {plural(group.count, 'time')} in the build that the input is from."
    yield ""
    yield f"    ; in {demangle(suspect.function)}, with each location as a comment"
    yield from (f"    {line}" for line in _excerpt(reproducer, suspect.line))


def _excerpt(reproducer: Reproducer, line: int | None) -> Iterator[str]:
    """Yield the diff around the instruction, and around the nearest that gave up its line."""
    diff = reproducer.diff[3:]
    after = {index: text[1:].strip() for index, text in enumerate(diff) if text[0] != "-"}
    own = [index for index, text in after.items() if tidy_ir(text) == reproducer.instruction]
    # A jump or a store has no name, so others may read the same.
    middle = next((index for index in own if diff[index][0] == "+"), own[0] if own else 0)
    shown = set(range(middle - _LINES_AROUND, middle + _LINES_AROUND + 1))
    sources = [
        index
        for index, text in enumerate(diff)
        if text.startswith("-") and text.endswith(f":{line}")
    ]
    if sources:
        nearest = min(sources, key=lambda index: abs(index - middle))
        shown.update(range(nearest - 3, nearest + 2))
    labels = [index for index, text in enumerate(diff) if text[1] != " "]
    shown |= {max((at for at in labels if at <= index), default=0) for index in shown}
    for index, text in enumerate(diff):
        if index in shown:
            yield text
        elif index - 1 in shown:
            yield "..."
