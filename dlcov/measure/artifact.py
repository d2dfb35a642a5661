"""Measuring one artifact: its units added up, and its status."""

from collections import Counter
from collections.abc import Iterator

from msgspec import structs

from dlcov.binary.annotations import SECTION
from dlcov.binary.demangle import demangle, plain_name
from dlcov.binary.facts import Binding, Symbol
from dlcov.measure.bare_sources import is_startup_code, undescribed_names
from dlcov.measure.code import Code
from dlcov.measure.explain import ledger_of
from dlcov.measure.pieces import unversioned
from dlcov.measure.results import (
    FileShare,
    Identity,
    Measurement,
    add_annotated,
    add_counts,
    add_histograms,
    add_totals,
    unite_files,
    worst_diagnostics,
)
from dlcov.measure.shards import Job, Shard
from dlcov.measure.units import MeasuredUnit, UnitMeter, hash_of
from dlcov.model.blobs import Blobs
from dlcov.model.counts import AnnotatedBytes, Totals
from dlcov.model.snapshot import (
    NO_LINE_TABLE,
    Contents,
    Defect,
    Diagnostic,
    LedgerRef,
    Readiness,
    Remapped,
    Status,
    UnitRef,
    Unwind,
)
from dlcov.model.unit import Function, Unit
from dlcov.text import some, text_of

LINE_ZERO_CALLS = "line-zero-calls"
BACKWARD_STEPS = "backward-steps"


def run_job(job: Job) -> Shard:
    """Measure a job's units. A job that has them all returns a finished measurement."""
    with Code.open(job.extent, job.companions, job.options) as code:
        shard = measure_shard(code, job.shard, job.shards)
    return join_shards([shard]) if job.shards == 1 else shard


def measure_shard(code: Code, shard: int = 0, shards: int = 1) -> Shard:
    meter = UnitMeter(code)
    sums = _Sums(code)
    for index in _units_of(code, shard, shards):
        sums.add(meter.measure(index))
    if shard == shards - 1:
        sums.add(meter.measure_undescribed())
        sums.add_whole_file_facts()
    return sums.finish()


def _units_of(code: Code, shard: int, shards: int) -> Iterator[int]:
    """Yield a run of units that has about an equal share of the line tables."""
    size = code.dwarf.line_bytes
    for index, unit in enumerate(code.dwarf.units):
        own = shards - 1 if unit.line_offset is None else unit.position * shards // size
        if own == shard:
            yield index


class _Sums:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.out = Shard(Measurement(Status.MEASURED), notes=list(code.notes))
        self.totals: list[Totals] = []
        self.shares: list[dict[str, FileShare]] = []
        self.checksums: dict[str, str] = {}
        self.histograms: list[list[int]] = []
        self.annotated: list[AnnotatedBytes] = []
        self.diagnostics: list[Diagnostic] = []

    def add(self, measured: MeasuredUnit) -> None:
        unit, result = measured.unit, self.out.measurement
        result.defects += measured.defects
        if unit.name:
            result.identity.held_units.update((measured.fingerprint, hash_of(unit.name)))
        if not unit.functions:
            return
        if unit.name and not self.code.image.linked:
            # LTO compiles the unit anew, so only its name is the same in the linked file.
            result.identity.units.add(
                hash_of(unit.name) if self.code.image.is_lto else measured.fingerprint
            )
        if unit.name:
            self._add_function_marks(unit)
        totals = totals_of(measured)
        self.totals.append(totals)
        self._add_ref(measured, totals)
        self.out.contents.sources.update(dict.fromkeys(unit.files))
        self.checksums.update(measured.checksums)
        self.out.remapped.update(measured.remapped)
        result.producers += measured.producers
        self.histograms.append(measured.histogram)
        self.shares.append(measured.shares)
        for function in unit.functions:
            self.annotated += function.annotated
            if function.line_zero_calls and function.name:
                self._add_diagnostic(LINE_ZERO_CALLS, function.line_zero_calls, unit, function)
            if function.backward_steps and function.name:
                self._add_diagnostic(BACKWARD_STEPS, function.backward_steps, unit, function)

    def _add_function_marks(self, unit: Unit) -> None:
        """Where no fingerprint of a unit survives linking, the unit is known by its functions."""
        image = self.code.image
        prefix = f"{image.processor.name} {unit.name}"
        if not image.link_keeps_line_tables:
            marks = {
                hash_of(f"{prefix} {function.name} {function.code_bytes} {function.lines}")
                for function in unit.functions
            }
        elif image.was_rewritten or (image.may_be_rewritten and not image.linked):
            marks = {hash_of(f"{prefix} {function.name}") for function in unit.functions}
        else:
            return
        self.out.measurement.identity.unit_functions.append(marks)

    def _add_ref(self, measured: MeasuredUnit, totals: Totals) -> None:
        unit = measured.unit
        unwinds = Counter(function.has_unwind for function in unit.functions)
        self.out.function_count += unwinds[True] + unwinds[False]
        ref = UnitRef(
            name=unit.name,
            digest=self.out.blobs.add(unit),
            lines=totals.lines,
            code_bytes=totals.code_bytes,
            inlined_calls=measured.inlined_calls,
            without_unwind=None if self.code.without_unwind is None else unwinds[False],
        )
        self.out.contents.units.append(ref)

    def _add_diagnostic(self, kind: str, count: int, unit: Unit, function: Function) -> None:
        counts = self.out.measurement.diagnostic_counts
        counts[kind] = counts.get(kind, 0) + count
        file = unit.name if function.origin < 0 else unit.files[unit.origins[function.origin].file]
        self.diagnostics.append(Diagnostic(kind, function.name, file, count))

    def add_whole_file_facts(self) -> None:
        code, result = self.code, self.out.measurement
        rowless = (code.pieces[index].name for index in code.pieces_by_unit.get(None, []))
        if not all(map(is_startup_code, rowless)):
            self.out.source_names = code.image.source_names()
        if code.image.linked:
            self.out.build_id = code.image.build_id
            starts = {code.pieces[index].start for index in code.pieces_by_unit.get(None, [])}
            bare = (symbol for symbol in code.image.functions if symbol.address in starts)
            result.identity.held_functions.update(map(self._hash_symbol, bare))
        else:
            # A weak function may be in a program that never saw this object.
            strong = [symbol for symbol in code.image.functions if symbol.binding == Binding.GLOBAL]
            weak = [symbol for symbol in code.image.functions if symbol.binding == Binding.WEAK]
            result.identity.functions.update(map(self._hash_symbol, strong or weak))
        if code.companions.has_stale_debug_file and code.dwarf.units:
            # Its objects serve for now, but the debug file is what gets shipped or archived.
            result.defects.append(Defect("stale-debug-file", "", 1, code.companions.notes[0]))
        for contribution in code.annotations.contributions:
            ledger = ledger_of(contribution, code.keys)
            result.ledgers.append(LedgerRef(ledger.unit, self.out.blobs.add(ledger)))
        for version in sorted(code.annotations.unsupported_versions):
            self.out.notes.append(f"version {version} of {SECTION} is not supported")
        if code.dwarf.line_bytes and len(code.pieces_by_unit) == 1:
            self.out.has_only_dead_rows = None in code.pieces_by_unit
        if self.code.image.is_lto and not code.pieces:
            self.out.notes.append("an object for LTO: its code is made at link time")
        elif not code.pieces and any(region.code for region in code.image.regions):
            self.out.notes.append("it has no function symbol with a size")

    def _hash_symbol(self, symbol: Symbol) -> int:
        image = self.code.image
        size = symbol.size if image.link_keeps_sizes else 0
        name = symbol.name if image.has_linkage_names else plain_name(symbol.name)
        return hash_of(f"{image.processor.name} {unversioned(name)} {size}")

    def finish(self) -> Shard:
        result = self.out.measurement
        result.totals = add_totals(self.totals)
        result.files = unite_files(self.shares)
        result.histogram = add_histograms(self.histograms)
        result.annotated = add_annotated(self.annotated)
        result.diagnostics = worst_diagnostics(self.diagnostics)
        self.checksums.pop("", None)
        self.out.contents.sources.update(self.checksums)
        self.out.lost_split_files = [text_of(name) for name in self.code.dwarf.lost_split_files]
        return self.out


def totals_of(measured: MeasuredUnit) -> Totals:
    functions = measured.unit.functions
    located = sum(function.located_bytes for function in functions)
    line_zero = sum(function.line_zero_bytes for function in functions)
    unmapped = sum(function.unmapped_bytes for function in functions)
    return structs.replace(
        add_totals(share.totals for share in measured.shares.values()),
        code_bytes=located + line_zero + unmapped,
        located_bytes=located,
        line_zero_bytes=line_zero,
        unmapped_bytes=unmapped,
    )


def join_shards(shards: list[Shard]) -> Shard:
    """Return the finished measurement. It is the same however the units were shared out."""
    parts = [shard.measurement for shard in shards]
    blobs = Blobs()
    for shard in shards:
        blobs.held.update(shard.blobs.held)
    files = parts[0].files if len(parts) == 1 else unite_files(part.files for part in parts)
    lines = sum(share.totals.lines for share in files.values())
    totals = structs.replace(add_totals(part.totals for part in parts), lines=lines)
    worst = worst_diagnostics(diagnostic for part in parts for diagnostic in part.diagnostics)
    status = _status(totals)
    contents = _join_contents(shards)
    names = shards[-1].source_names
    measurement = Measurement(
        status=status,
        detail=_detail(status, shards),
        totals=totals,
        contents=blobs.add(contents) if totals.code_bytes else None,
        producers=sorted({producer for part in parts for producer in part.producers}),
        defects=[defect for part in parts for defect in part.defects],
        annotated=add_annotated(share for part in parts for share in part.annotated),
        ledgers=parts[-1].ledgers,
        files=files,
        histogram=add_histograms(part.histogram for part in parts),
        diagnostic_counts=add_counts(part.diagnostic_counts for part in parts),
        diagnostics=[
            structs.replace(diagnostic, function=demangle(diagnostic.function))
            for diagnostic in worst
        ],
        identity=_join_identities([part.identity for part in parts]),
        readiness=_readiness(shards, contents.units),
        undescribed=[]
        if names is None
        else undescribed_names(names, (ref.name for ref in contents.units)),
    )
    if status is Status.NO_CODE:
        return Shard(Measurement(status, measurement.detail, identity=measurement.identity))
    return Shard(measurement, blobs=blobs)


def _readiness(shards: list[Shard], units: list[UnitRef]) -> Readiness:
    functions = sum(shard.function_count for shard in shards)
    missing = sum(unit.without_unwind or 0 for unit in units)
    remapped = sorted(dict(pair for shard in shards for pair in shard.remapped.items()).items())
    return Readiness(
        remapped=Remapped(len(remapped), remapped[0][1], remapped[0][0]) if remapped else None,
        build_id=shards[-1].build_id,
        unwind=Unwind(functions, missing) if functions else None,
        inlined_calls=sum(unit.inlined_calls or 0 for unit in units),
    )


def _status(totals: Totals) -> Status:
    if totals.code_bytes == 0:
        return Status.NO_CODE
    return Status.NO_DEBUG_INFO if totals.unmapped_bytes == totals.code_bytes else Status.MEASURED


def _detail(status: Status, shards: list[Shard]) -> str:
    notes = list(dict.fromkeys(note for shard in shards for note in shard.notes))
    lost = sorted({name for shard in shards for name in shard.lost_split_files})
    if lost:
        notes.append(f"split DWARF is missing or stale, so variables are left out: {some(lost)}")
    if shards[-1].has_only_dead_rows:
        notes.append("its line table has no rows for any of its functions")
    if not notes and status is Status.NO_DEBUG_INFO:
        return NO_LINE_TABLE
    if not notes and status is Status.NO_CODE:
        return "it holds no code"
    return "; ".join(notes)


def _join_contents(shards: list[Shard]) -> Contents:
    sources: dict[str, str | None] = {}
    for shard in shards:
        for key, checksum in shard.contents.sources.items():
            sources[key] = checksum or sources.get(key)
    units = [unit for shard in shards for unit in shard.contents.units]
    return Contents(units, dict(sorted(sources.items())))


def _join_identities(parts: list[Identity]) -> Identity:
    return Identity(
        units=set().union(*(part.units for part in parts)),
        functions=parts[-1].functions,
        held_units=set().union(*(part.held_units for part in parts)),
        held_functions=parts[-1].held_functions,
        unit_functions=[marks for part in parts for marks in part.unit_functions],
    )
