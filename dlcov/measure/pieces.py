"""Code bytes: the functions' ranges, with each byte in exactly one."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from msgspec import Struct, structs

from dlcov.binary.dwarf.units import Dwarf
from dlcov.binary.facts import Binding, Span, Symbol

#: A part of a function that was moved out of line.
_PART = r"\.(?:cold|eh|__part|resume|destroy|cleanup)(?:\.\d+)?"
#: A copy that was specialized, or renamed so as not to clash. GCC numbers same-named statics of an
#: LTO link with .lto_priv.N: all but the first keep theirs, as they are different functions.
_CLONE = (
    r"\.(?:isra|constprop|part|clone|specialized|argprom|argelim|llvm|__uniq|localalias)(?:\.\d+)?"
    r"|\.lto_priv\.0|(?<!\.lto_priv)\.\d+"
)
_SUFFIX = re.compile(f"(?:{_PART}|{_CLONE})$")
_ONLY_PARTS = re.compile(f"(?:{_PART})+")
_MAX_SUFFIXES = 16
_LOCAL = Binding.LOCAL.value
_BINDING_RANKS: dict[int, int] = {Binding.LOCAL: 2, Binding.WEAK: 1}


class Piece(Struct, frozen=True, gc=False):
    """One contiguous range of a function."""

    start: int
    end: int
    name: str  # less any suffix
    local: bool
    symbol: Symbol


def unversioned(symbol: str) -> str:
    """Drop @VERSION, or stdcall's @SIZE. In Microsoft's mangling, @ starts no suffix."""
    return symbol if symbol.startswith("?") else symbol.partition("@")[0] or symbol


def base_name(symbol: str) -> str:
    """Return a symbol's name less its version and its clone and part suffixes."""
    name = unversioned(symbol)
    if "." not in name:
        return name
    for _ in range(_MAX_SUFFIXES):
        suffix = _SUFFIX.search(name, 1)
        if suffix is None:
            break
        name = name[: suffix.start()]
    return name


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Return the union of some spans, ascending. Spans that only touch stay apart."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start < merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged


def find_pieces(dwarf: Dwarf, regions: list[Span]) -> list[Piece]:
    """Return the pieces, ascending: from symbols, else from subprograms, else from sections."""
    return (
        _disjoint(_function_symbols(dwarf), regions)
        or _disjoint(_subprogram_symbols(dwarf), regions)
        or _disjoint(_section_symbols(dwarf), regions)
    )


def _function_symbols(dwarf: Dwarf) -> list[Symbol]:
    """Return the function symbols, with the sizes or names that their container lacks from DIEs."""
    image = dwarf.image
    if image.has_symbol_sizes and image.has_linkage_names:
        return image.functions
    described = {symbol.address: symbol for symbol in _one_per_address(_subprogram_symbols(dwarf))}
    if not image.has_linkage_names:
        return [_named_as(symbol, described.get(symbol.address)) for symbol in image.functions]
    # A function whose symbol was stripped would count as a part of the one before it.
    starts = sorted(described)
    symbols = []
    for symbol in image.functions:
        index = bisect_right(starts, symbol.address)
        size = described.get(symbol.address, symbol).size
        if index < len(starts):
            size = min(size, starts[index] - symbol.address)
        symbols.append(structs.replace(symbol, size=min(size, symbol.size)))
    named = {symbol.address for symbol in symbols}
    return symbols + [described[start] for start in starts if start not in named]


def _named_as(symbol: Symbol, described: Symbol | None) -> Symbol:
    return structs.replace(symbol, name=described.name) if described and described.name else symbol


def _subprogram_symbols(dwarf: Dwarf) -> list[Symbol]:
    """Without symbols, code that is at 0 cannot be told from code that was discarded."""
    described = (found for unit in dwarf.units for found in dwarf.subprograms(unit))
    return [_symbol(span, found.name) for found in described for span in found.spans if span.start]


def _section_symbols(dwarf: Dwarf) -> list[Symbol]:
    if not dwarf.image.linked and dwarf.image.has_symbols and not dwarf.units:
        # Assembly without .size is not counted in a program, so it must not be in its object.
        return []
    return [_symbol(region.span, dwarf.image.name_of(region)) for region in dwarf.image.regions]


def _symbol(span: Span, name: str) -> Symbol:
    return Symbol(span.start, span.end - span.start, name, Binding.GLOBAL)


def _precedence(symbol: Symbol) -> tuple[int, int, int, str]:
    """Of several names at one address, the most public and then the shortest stands for it."""
    return -symbol.size, _BINDING_RANKS.get(symbol.binding, 0), len(symbol.name), symbol.name


def _one_per_address(symbols: list[Symbol]) -> list[Symbol]:
    chosen: dict[int, Symbol] = {}
    for symbol in symbols:
        rival = chosen.setdefault(symbol.address, symbol)
        if rival is not symbol:
            chosen[symbol.address] = min(rival, symbol, key=_precedence)
    return [chosen[address] for address in sorted(chosen)]


def _disjoint(symbols: list[Symbol], regions: list[Span]) -> list[Piece]:
    """Clip each symbol to its section, and to what the symbols before it leave."""
    pieces = []
    remaining = iter(regions)
    region = next(remaining, None)
    reached = 0
    for symbol in _one_per_address(symbols):
        start, end = symbol.address, symbol.address + symbol.size
        while region is not None and region.end <= start:
            region = next(remaining, None)
        if region is None or start < region.start:
            continue
        if start < reached or end > region.end:
            start, end = max(start, reached), min(end, region.end)
        if start < end:
            name, is_local = symbol.name, symbol.binding == _LOCAL
            if "." in name or "@" in name:
                name = base_name(name)
                is_local = _is_local(symbol, name)
            pieces.append(Piece(start, end, name, is_local, symbol))
            reached = end
    return pieces


def _is_local(symbol: Symbol, name: str) -> bool:
    if len(name) < len(symbol.name) and symbol.name[len(name)] == ".":
        # A cold part's symbol is local whatever the function is.
        return _ONLY_PARTS.fullmatch(symbol.name, len(name)) is None
    return symbol.binding == _LOCAL
