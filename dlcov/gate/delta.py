"""The difference between one target and its counterpart, in lines."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache, cached_property

from dlcov.binary.demangle import demangle
from dlcov.debugger.landing import Landings
from dlcov.debugger.layout import EmittedFunction, Layout, SourceSpan
from dlcov.gate.changes import Changes
from dlcov.gate.edits import Correspondence, SourceEdits, Texts
from dlcov.gate.ledgers import wrongly_placed
from dlcov.gate.matching import CompiledSources, Placement, Side, stable_name
from dlcov.gate.targets import Pair, Target
from dlcov.model.unit import Unit
from dlcov.source.scope import GatedSources


@dataclass(frozen=True)
class Loss:
    """A line that the old build had, as the new build's source numbers it."""

    file: str
    line: int
    function: str | None
    has_rows: bool  # it only lost is_stmt
    is_edge: bool  # the first or last line of its function, which inlining always takes
    mark: str  # names the line whatever is edited around it


class Delta:
    """Compares two targets. Units that are equal in both are looked at only when they matter."""

    def __init__(self, pair: Pair, edits: SourceEdits, gated: GatedSources) -> None:
        assert pair.old is not None
        self.old, self.new, self.gated = pair.old, pair.new, gated
        self.toolchain = pair.toolchain
        self._successor = pair.successor
        self._equal = {ref.digest for ref in self.old.units} & {
            ref.digest for ref in self.new.units
        }
        self.before = self._side(self.old, edits.old, edits.forward)
        self.after = self._side(self.new, edits.new, edits.backward)
        self.changes = Changes(self.before, self.after, self.toolchain)

        #: In unchanged functions, by file.
        self.lost: dict[str, list[Loss]] = defaultdict(list)
        self.gained: Counter[str] = Counter()
        #: In functions that an edit reaches.
        self.lost_near_edits: dict[str, list[Loss]] = defaultdict(list)
        self.gained_near_edits: Counter[str] = Counter()
        self._old_lines: dict[str, set[int]] = defaultdict(set)
        self._find_losses()
        self._find_gains()

    def _side(self, target: Target, texts: Texts, correspondence: Correspondence) -> Side:
        refs = (ref for ref in target.units if ref.digest not in self._equal)
        layout = Layout([target.snapshot.unit(ref) for ref in refs], self.gated)
        return Side(layout, CompiledSources(target, texts), correspondence)

    @cached_property
    def equal_units(self) -> list[Unit]:
        refs = (ref for ref in self.new.units if ref.digest in self._equal)
        return [self.new.snapshot.unit(ref) for ref in refs]

    @cached_property
    def _equal_lines(self) -> dict[str, set[int]]:
        lines: dict[str, set[int]] = defaultdict(set)
        for unit in self.equal_units:
            for function in unit.functions:
                for entry in function.lines:
                    lines[unit.files[entry.file]].update(entry.statements)
        return lines

    @cached_property
    def source_changed(self) -> bool:
        # A header that neither side can read, such as one of a relocated system's, says nothing.
        with_code = {*self.before.layout.spans, *self.after.layout.spans}
        return any(
            matcher.may_differ(file)
            for matcher in (self.changes.forward, self.changes.backward)
            for file in matcher.here.sources.checksums
            if file in self.gated and (file in with_code or self.before.sources.digest(file))
        )

    def count_lines(self) -> tuple[int, int]:
        """Of the old lines that were compiled another way, return how many edits keep out of the
        comparison, and how many there are."""
        spans = set(self.before.layout.all_spans())
        if not self.toolchain:
            units, twins = self.changes.reoptimized, self.changes.twins
            bodies = (body for body in self.before.layout.bodies if twins[body].unit in units)
            spans = {span for body in bodies for span in body.spans}
        kept_out = sum(len(span.lines) for span in spans if span in self.changes.changed)
        total = sum(len(span.lines) for span in spans)
        # If every unit was compiled another way, those that came out equal were compared too.
        if self.toolchain and self.toolchain.before.isdisjoint(self.toolchain.after):
            total += sum(
                len(lines) for file, lines in self._equal_lines.items() if file in self.gated
            )
        return kept_out, total

    @cached_property
    def lost_rows(self) -> list[EmittedFunction]:
        """The old bodies whose function is still there, now without any row."""
        with_rows: dict[str, set[str]] = defaultdict(set)
        without: dict[str, set[str]] = defaultdict(set)
        for body in self.after.layout.bodies:
            if body.function.code_bytes:
                table = with_rows if body.function.has_rows else without
                table[stable_name(body.function.name)].add(body.unit.name)
        # A static function elsewhere that never had rows may share the name.
        old_bodies = self.before.layout.bodies
        never = {
            (body.unit.name, stable_name(body.function.name))
            for body in old_bodies
            if not body.function.has_rows
        }

        @cache
        def newly_bare() -> set[str]:
            """In wasm, a function without DWARF has only the linker's demangled name."""
            names = (name for name, units in without.items() if "" in units)
            return {demangle(name) for name in names if ("", name) not in never}

        def lost_them(body: EmittedFunction) -> bool:
            name, unit = stable_name(body.function.name), body.unit.name
            if not body.function.has_rows or unit in with_rows[name]:
                return False
            if name not in without:
                return not with_rows[name] and demangle(name) in newly_bare()
            if unit in without[name]:
                return True
            whole_unit = unit not in self._units_with_rows
            return "" in without[name] and (whole_unit or ("", name) not in never)

        return [body for body in old_bodies if without and lost_them(body)]

    @cached_property
    def _units_with_rows(self) -> set[str]:
        return {ref.name for ref in self.new.units if ref.lines}

    def file_lines(self, file: str) -> int:
        """Return how many lines the file had in the old target."""
        return len(self._old_lines[file].union(self._equal_lines.get(file, ())))

    @cached_property
    def landings(self) -> Landings:
        """Where breakpoints go in the new target."""
        return Landings([*self.after.layout.units, *self.equal_units])

    def still_has_code(self, span: SourceSpan) -> bool:
        """Tell whether an unchanged function of the old build has any row in the new."""
        placement = self.changes.placements[span]
        partner = self.changes.partner(span)
        if partner is not None and (partner.lines or partner.other_lines):
            return True
        return any(self._has(self.after, placement.file, line) for line in placement.lines.values())

    def _has(self, side: Side, file: str, line: int) -> bool:
        return side.layout.has_line(file, line) or line in self._equal_lines.get(file, ())

    def _spans_to_judge(self) -> list[SourceSpan]:
        """Leave out the units and functions that `missing-code` and `no-debug-info` judge."""
        bodies, placements = self.before.layout.bodies, self.changes.placements
        present = self._units_with_rows | {
            self.after.correspondence.file_there(name) for name in self._units_with_rows
        }
        for body in bodies:
            # A unit lives on under another name after a rename, and under LTO.
            home = body.home
            if body.unit.name in present or home is None or home.file != body.unit.name:
                continue
            if (
                self.still_has_code(home)
                if home in placements
                else self.changes.forward.namesake(home)
            ):
                present.add(body.unit.name)
        skipped = set(self.lost_rows)
        judged = (body for body in bodies if body.unit.name in present and body not in skipped)
        spans = set[SourceSpan]().union(*(body.spans for body in judged))
        return [span for span in self.before.layout.all_spans() if span in spans]

    def _find_losses(self) -> None:
        changes = self.changes
        for span in self._spans_to_judge():
            placement = changes.placements.get(span) or changes.forward.surviving_lines(span)
            # A line that an edit removed has no new number, and still counts.
            self._old_lines[placement.file].update(
                placement.lines.get(line, -line) for line in span.lines
            )
            absent = self._absent(span, placement, self.after)
            missing = [line for line in absent if not self._was_fixed(span, placement, line)]
            if not missing or self._is_rightly_gone(span):
                continue
            table = self.lost_near_edits if span in changes.changed else self.lost
            table[placement.file] += [self._loss(span, placement, line) for line in missing]

    @cached_property
    def _wrongly_placed(self) -> list[set[tuple[str, int]]]:
        return [wrongly_placed(target.snapshot) for target in (self.old, self.new)]

    def _was_fixed(self, span: SourceSpan, placement: Placement, line: int) -> bool:
        """A line may owe its row to a wrong location, and then it goes when that is fixed."""
        before, after = self._wrongly_placed
        is_still_wrong = (placement.file, placement.lines[line]) in after
        return (span.file, line) in before and not is_still_wrong

    def _is_rightly_gone(self, span: SourceSpan) -> bool:
        """A function loses its last caller by an edit, which the linker may see in another unit."""
        if span not in self.changes.placements:
            return self.changes.forward.namesake(span) is None
        if self.still_has_code(span):
            return False
        return not self._successor or (self.source_changed and span not in self._still_inlined)

    @cached_property
    def _still_inlined(self) -> set[SourceSpan]:
        """The functions that no edit can have taken out of the unchanged ones that held them."""
        changes = self.changes
        if changes.has_other_edits:
            return set()
        hosts = (
            body
            for body in self.before.layout.bodies
            if body.home in changes.placements and changes.is_unchanged(body)
            if any(twin.function.has_rows for twin in changes.twins[body].new)
        )
        return {span for body in hosts for span in body.spans - {body.home}} - changes.changed

    def _find_gains(self) -> None:
        changes = self.changes
        for span in self.after.layout.all_spans():
            if span.file not in self.lost_near_edits and span in changes.changed:
                continue
            placement = changes.placements.get(span) or changes.backward.surviving_lines(span)
            if placement.file not in self.before.sources.checksums:
                continue  # Linking more code makes up for nothing.
            table = self.gained_near_edits if span in changes.changed else self.gained
            table[span.file] += len(self._absent(span, placement, self.before))

    def _absent(self, span: SourceSpan, placement: Placement, other: Side) -> list[int]:
        placed = (line for line in sorted(span.lines) if line in placement.lines)
        return [
            line
            for line in placed
            if not any(self._has(other, placement.file, part) for part in placement.lines_of(line))
        ]

    def _loss(self, span: SourceSpan, placement: Placement, old_line: int) -> Loss:
        parts = placement.lines_of(old_line)
        spans = ((part, self.after.layout.span_at(placement.file, part)) for part in parts)
        with_rows = [part for part, there in spans if there and part in there.other_lines]
        line, has_rows = (with_rows or parts)[0], bool(with_rows)
        text = self.before.sources.text(span.file)
        what = str(old_line - span.start) if text is None else text.hash_of(old_line).hex()
        is_edge = old_line in (min(span.lines), span.end)
        mark = f"{stable_name(span.name or '')}:{what}"
        partner = self.changes.partner(span) if span in self.changes.placements else None
        name = span.name if partner is None or span.name in partner.names else partner.name
        return Loss(placement.file, line, name, has_rows, is_edge, mark)
