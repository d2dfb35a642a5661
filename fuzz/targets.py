"""One function for each parser. Given any bytes, it returns or the parser has a bug."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress

import msgspec

from compiler.errors import CompileError
from compiler.ir.parser import parse_module
from compiler.ir.printer import print_module
from compiler.ir.verifier import verify_module
from dlcov.binary.annotations import read_annotations
from dlcov.binary.archive import members
from dlcov.binary.companions import Companions
from dlcov.binary.containers import container_named, container_of, open_files
from dlcov.binary.dwarf._dies import DebugInfo, DwarfUnit
from dlcov.binary.dwarf._lines import LineSection
from dlcov.binary.dwarf._ranges import subprograms
from dlcov.binary.dwarf.split import read_index
from dlcov.binary.facts import Binding, Span, Symbol
from dlcov.binary.magic import ARCHIVE_PREFIXES, HEAD_BYTES
from dlcov.binary.objectfile import Container, FileSet
from dlcov.binary.survey import survey
from dlcov.errors import MeasureError
from dlcov.measure._code import CodeMap
from dlcov.measure._scopes import ScopeWalker
from dlcov.measure._tally import UnitTally
from dlcov.measure.artifact import join_shards, measure_shard
from dlcov.measure.code import Code
from dlcov.measure.explain import ledger_of
from dlcov.measure.options import MeasureOptions
from dlcov.measure.pieces import Piece, merge_spans
from dlcov.measure.sources import SourceKeys
from dlcov.model.paths import SourcePaths

#: An input is several sections, or several files, with this between them.
SEPARATOR = b"<|section|>"
#: Linked files are padded to whole pages. In an input, a mark stands for that many zeros, so that
#: mutations are not spent on them.
PADDING, PADDING_MARK = bytes(256), b"<|0"
CONTAINERS = {
    "elf": container_named("ELF"),
    "macho": container_named("Mach-O"),
    "coff": container_named("COFF"),
    "wasm": container_named("wasm"),
}
LINE_SECTIONS = (".debug_line", ".debug_str", ".debug_line_str")
DIE_SECTIONS = (
    ".debug_info",
    ".debug_abbrev",
    ".debug_str",
    ".debug_line_str",
    ".debug_str_offsets",
    ".debug_addr",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_loc",
    ".debug_loclists",
)
_MOST_FILES = 4
_MOST_NESTING = 2
_PATHS = SourcePaths("/src")
_ALL_BITS = 2**64 - 1
_ALL_ADDRESSES = [Span(0, _ALL_BITS)]


def _sections(data: bytes, names: tuple[str, ...]) -> Callable[[str], bytes]:
    """Give each section an allocation of its own, so that the sanitizer sees a read past it."""
    parts = dict(zip(names, data.split(SEPARATOR), strict=False))
    return lambda name: parts.get(name, b"")


def _pieces(spans: list[Span]) -> list[Piece]:
    symbol = Symbol(0, 0, "", Binding.GLOBAL)
    return [Piece(span.start, span.end, f"f{span.start % 5}", False, symbol) for span in spans]


_SOME_FUNCTIONS = _pieces([Span(start, start + 40) for start in range(4, 8192, 48)])


def _measure(files: FileSet) -> None:
    image = open_files(files)
    msgspec.msgpack.encode(survey(image))
    if ".debug_cu_index" in image.section_sizes():
        read_index(image.load(".debug_cu_index"), image.processor.byte_order)
    image.source_names()
    code = Code(image, Companions(), MeasureOptions(_PATHS))
    with closing(code.dwarf):
        measurement = join_shards([measure_shard(code)]).measurement
        measurement.pack()
        assert measurement.totals.code_bytes == sum(p.end - p.start for p in code.pieces)


def files_in(container: Container, data: memoryview, depth: int = 0) -> Iterator[memoryview]:
    """Yield the file itself, or what it holds if it is an archive, a fat file or a component."""
    head = bytes(data[:HEAD_BYTES])
    places: list[tuple[int, int]] = []
    with suppress(MeasureError):
        if container.recognizes(head):
            yield data
        elif container.is_sliced(head):
            places = [(found.offset, found.size) for found in container.slices(data)]
        elif head.startswith(ARCHIVE_PREFIXES):
            places = [(found.offset, found.size) for found in members(data) if found.offset]
    for offset, size in places[:_MOST_FILES] if depth < _MOST_NESTING else ():
        assert offset + size <= len(data)
        yield from files_in(container, data[offset : offset + size], depth + 1)


def _measure_as(container: Container, data: bytes) -> None:
    """A second part serves as each object of a debug map, and then as the debug file."""
    first, _, second = data.replace(PADDING_MARK, PADDING).partition(SEPARATOR)
    companions = list(files_in(container, memoryview(second)))[:1]
    for file in files_in(container, memoryview(first)):
        with suppress(MeasureError):
            _measure(FileSet(file, objects=lambda name: companions))
        with suppress(MeasureError):
            for debug_file in companions:
                _measure(FileSet(file, debug_file))


def elf(data: bytes) -> None:
    """Headers, symbols, relocations and compression, and then all that measuring does."""
    _measure_as(CONTAINERS["elf"], data)


def macho(data: bytes) -> None:
    """The same, with fat headers, the debug map and compact unwind."""
    _measure_as(CONTAINERS["macho"], data)


def coff(data: bytes) -> None:
    """The same for objects and PE images, with .pdata and the debug directory."""
    _measure_as(CONTAINERS["coff"], data)


def wasm(data: bytes) -> None:
    """The same for modules and components, with their imports, symbols and names."""
    _measure_as(CONTAINERS["wasm"], data)


def archive(data: bytes) -> None:
    with suppress(MeasureError):
        for member in members(memoryview(data)):
            if member.offset is not None:
                assert member.size >= 0 and member.offset + member.size <= len(data)
                container_of(data[member.offset : member.offset + member.size])


def lines(data: bytes) -> None:
    """Line programs, and the count of their rows, which must give each byte to one class."""
    sections = map(_sections(data, LINE_SECTIONS), LINE_SECTIONS)
    section = LineSection(*sections, len(data) % 16 == 0, _ALL_BITS)
    with suppress(MeasureError):
        tables = [section.read(offset, b"/src") for offset in section.offsets()]
        code = CodeMap(_ALL_ADDRESSES, _SOME_FUNCTIONS, True)
        for table in tables:
            code.add(table, 0)
        code.settle()
        owned = code.pieces_by_unit()
        total = 40 * len(owned.get(None, []))
        for index, table in enumerate(tables):
            tally = UnitTally(code, index)
            tally.add_pieces(owned.get(index, []))
            tally.add_rows(table, [-1 if path is None else len(path) % 3 for path in table.paths])
            tally.finish()
            total += sum(function.code_bytes for function in tally.functions)
        assert total == 40 * len(_SOME_FUNCTIONS)


def dies(data: bytes) -> None:
    """Units, DIEs and lists: as they stand, and then as a split file and a supplement."""
    load = _sections(data, DIE_SECTIONS)
    big_endian = len(data) % 16 == 0
    with suppress(MeasureError):
        info = DebugInfo(load, big_endian, _ALL_BITS, None, None)
        try:
            _walk(info.units)
            for skeleton in info.units[:1]:
                _walk(DebugInfo(load, big_endian, _ALL_BITS, info, skeleton).units)
        finally:
            info.close()


def _walk(units: list[DwarfUnit]) -> None:
    for unit in units:
        spans = [span for found in subprograms(unit) for span in found.spans]
        tally = UnitTally(CodeMap(_ALL_ADDRESSES, _pieces(merge_spans(spans)), False), None)
        walker = ScopeWalker(tally, lambda _, number: number % 4 - 1, True)
        walker.walk(unit)
        assert all(count < 2**32 for count in walker.finish())
        tally.finish()


def annotations(data: bytes) -> None:
    with suppress(MeasureError):
        for contribution in read_annotations(data, False).contributions:
            msgspec.json.encode(ledger_of(contribution, SourceKeys(_PATHS)))


def ir(data: bytes) -> None:
    with suppress(CompileError):
        module = parse_module(data.decode("latin-1"))
        verify_module(module)
        print_module(module)


TARGETS = {
    target.__name__: target
    for target in (elf, macho, coff, wasm, archive, lines, dies, annotations, ir)
}
