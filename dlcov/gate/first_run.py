"""What a build with no baseline could do better, beyond the warnings of the rules."""

from collections.abc import Iterator

from dlcov.gate.toolchain import has_key_instructions
from dlcov.model.result import Result
from dlcov.model.snapshot import Snapshot
from dlcov.source.scope import GatedSources
from dlcov.text import plural, share, some

#: Of a larger build, this many units are read, evenly spaced.
_UNITS_READ = 200
#: Every optimized build has some lines without is_stmt. Above this share they are worth a flag.
_NOTABLE_PERCENT = 2


def suggestions(result: Result, gated: GatedSources) -> list[str]:
    return [*_lines_without_is_stmt(result, gated), *_sources_out_of_reach(result)]


def _lines_without_is_stmt(result: Result, gated: GatedSources) -> Iterator[str]:
    statements, others = _lines_with_code(result.snapshot, gated)
    without, total = len(others - statements), len(others | statements)
    if without < 5 or 100 * without < _NOTABLE_PERCENT * total:
        return
    remedy = "`dlcov advise BUILD` measures which flags bring them back."
    if has_key_instructions(result.run.info.compilers):
        remedy = "Compile with -gno-key-instructions, which changes no code."
    elif any(name.startswith("GNU C") for name in result.run.info.compilers):
        remedy = (
            "Compile with -gno-statement-frontiers, which changes no code but makes stepping"
            " jump about more, or with -Og."
        )
    yield (
        f"{share(without, total)} of the project's lines with code take no breakpoint, since no row"
        f" marks them as a statement (is_stmt). {remedy}"
    )


def _lines_with_code(
    snapshot: Snapshot, gated: GatedSources
) -> tuple[set[tuple[str, int]], set[tuple[str, int]]]:
    """Return the lines that have an is_stmt row, and those that have any other row."""
    ours = {file.path for file in snapshot.files if file.text and file.path in gated}
    listed = (snapshot.contents(artifact).units for artifact in snapshot.counted() if ours)
    refs = list({ref.digest: ref for units in listed for ref in units if ref.name in ours}.values())
    statements: set[tuple[str, int]] = set()
    others: set[tuple[str, int]] = set()
    for unit in map(snapshot.unit, refs[:: len(refs) // _UNITS_READ + 1]):
        for entry in (entry for function in unit.functions for entry in function.lines):
            if (file := unit.files[entry.file]) in ours:
                statements.update((file, line) for line in entry.statements)
                others.update((file, line) for line in entry.others)
    return statements, others


def _sources_out_of_reach(result: Result) -> Iterator[str]:
    if missing := result.missing_sources:
        yield (
            f"A debugger will not find {plural(len(missing), 'source')}: {some(missing, 2)}."
            " Give gdb `set substitute-path OLD NEW`, and dlcov --path-map OLD=NEW."
        )
    facts = (artifact.readiness for artifact in result.snapshot.counted())
    remapped = [readiness.remapped for readiness in facts if readiness and readiness.remapped]
    if remapped:
        most = max(remapped, key=lambda found: found.sources)
        yield (
            f"A debugger will not find {plural(most.sources, 'source')} by itself: the debug info"
            f" has {most.key} as {most.written}. Drop -ffile-prefix-map or -fdebug-prefix-map, or"
            " tell gdb with `directory` or `set substitute-path`."
        )
