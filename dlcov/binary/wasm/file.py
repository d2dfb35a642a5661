"""A wasm module's sections, and the names of its functions."""

from collections.abc import Iterator
from typing import NamedTuple

from dlcov.binary.contents import part_of
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Slice, Span
from dlcov.binary.wasm import _tables
from dlcov.text import text_of

_HEADER_SIZE = 8
_CUSTOM, _IMPORT, _FUNCTION, _MEMORY, _EXPORT, _CODE = 0, 2, 3, 5, 7, 10
_CORE_MODULE, _COMPONENT = 1, 4  # a component's sections
_MAX_NESTING = 100
_FUNCTION_NAMES = 1  # a subsection of "name"
_SYMBOL_TABLE = 8  # a subsection of "linking"
_LINKING_VERSION = b"\x02"
_EMPTY = memoryview(b"")


class FunctionName(NamedTuple):
    body: int  # its index in the code section
    name: str
    binding: int


def modules_of(component: memoryview) -> list[Slice]:
    return [
        Slice(f"module{number}", span.start, span.end - span.start)
        for number, span in enumerate(_module_spans(component, 0, 0))
    ]


def _module_spans(component: memoryview, offset: int, depth: int) -> Iterator[Span]:
    """Composing components nests them. `offset` is where this one is in the file."""
    if depth > _MAX_NESTING:
        raise DamagedError(f"its components nest more than {_MAX_NESTING} deep")
    part_of(component, 0, _HEADER_SIZE, "header")
    for kind, span in _tables.records(component, _HEADER_SIZE, "section"):
        if kind == _CORE_MODULE:
            yield Span(offset + span.start, offset + span.end)
        elif kind == _COMPONENT:
            inner = component[span.start : span.end]
            yield from _module_spans(inner, offset + span.start, depth + 1)


class WasmFile:
    def __init__(self, data: memoryview) -> None:
        version = int.from_bytes(part_of(data, 0, _HEADER_SIZE, "header")[4:], "little")
        if version != 1:
            raise UnsupportedError(f"version {version} of WebAssembly is not supported")
        self._known: dict[int, memoryview] = {}
        self.custom: dict[str, list[memoryview]] = {}
        #: Where the code section's contents are in the file.
        self.code_offset = 0
        for kind, span in _tables.records(data, _HEADER_SIZE, "section"):
            contents = data[span.start : span.end]
            if kind == _CUSTOM:
                name, end = _tables.leading_bytes(contents)
                self.custom.setdefault(text_of(name), []).append(contents[end:])
            elif kind in self._known:
                raise DamagedError(f"it has two sections of kind {kind}")
            else:
                self._known[kind] = contents
            if kind == _CODE:
                self.code_offset = span.start
        self.code = self._known.get(_CODE, _EMPTY)
        self.imported_functions, memory = _tables.imports(self._known.get(_IMPORT, _EMPTY))
        # A linked module may keep its symbols (--emit-relocs), but shares its memory with a host.
        is_linked = memory == b"memory" or {_MEMORY, _EXPORT} <= self._known.keys()
        self.is_object = "linking" in self.custom and not is_linked

    @property
    def lacks_its_code(self) -> bool:
        """It declares functions, and has no code section."""
        return _CODE not in self._known and any(self._known.get(_FUNCTION, _EMPTY)[:1])

    def first(self, name: str) -> memoryview:
        """Return the first custom section of a name, or no bytes."""
        return self.custom.get(name, [_EMPTY])[0]

    def string_in(self, name: str) -> bytes:
        return _tables.leading_bytes(self.first(name))[0] if self.first(name) else b""

    def function_names(self) -> list[FunctionName]:
        """From the symbol table, else from the name section, else from the exports."""
        linking = self.first("linking")
        if linking and bytes(linking[:1]) != _LINKING_VERSION:
            raise UnsupportedError(f"version {linking[0]} of its linking section is not supported")
        found = (
            _tables.defined_functions(_subsection(linking, 1, _SYMBOL_TABLE))
            or _tables.named_functions(_subsection(self.first("name"), 0, _FUNCTION_NAMES))
            or _tables.exported_functions(self._known.get(_EXPORT, _EMPTY))
        )
        return [
            FunctionName(index - self.imported_functions, text_of(name), binding)
            for index, name, binding in found
            if index >= self.imported_functions and name
        ]


def _subsection(section: memoryview, start: int, wanted: int) -> memoryview:
    for kind, span in _tables.records(section, start, "subsection"):
        if kind == wanted:
            return section[span.start : span.end]
    return _EMPTY
