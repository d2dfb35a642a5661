"""A wasm module as an ObjectFile. An address is an offset into the code section, as in its DWARF.

An object needs no relocating: the assembler fills in each field with the object's own value.
"""

import re
from functools import cached_property
from urllib.parse import unquote_to_bytes

from dlcov.binary.contents import joined
from dlcov.binary.errors import DamagedError
from dlcov.binary.facts import Binding, Bytes, DebugLinks, Segment, Span, Symbol
from dlcov.binary.objectfile import ObjectFile, Processor, Region
from dlcov.binary.wasm._tables import bodies
from dlcov.binary.wasm.file import WasmFile
from dlcov.model.snapshot import Kind

_MAX_ID_BYTES = 64
#: A call, global.get or global.set whose index takes five bytes.
_PADDED_FIELD = re.compile(rb"[\x10\x23\x24][\x80-\xff]{3}\x80\x00")


class WasmImage(ObjectFile):
    """`debug` has the DWARF. If it is a separate file, `module` has the code."""

    container = "wasm"
    # wasm-opt ends a scope that it lost track of at 0, which makes its length nearly 2**32.
    processor = Processor("wasm", address_bits=32)
    # The linker demangles the names, and they can be stripped apart from the DWARF.
    has_linkage_names = False
    may_be_rewritten = True

    def __init__(self, debug: WasmFile, module: WasmFile) -> None:
        self._debug = debug
        self._module = module
        # A debug file may have had its code removed. Any other file was cut at a section's end.
        if module.lacks_its_code and ".debug_line" not in module.custom:
            raise DamagedError("truncated: it declares functions, but has no code section")

    @property
    def kind(self) -> Kind:
        if self._module.is_object:
            return Kind.OBJECT
        is_shared = "dylink.0" in self._module.custom or "dylink" in self._module.custom
        return Kind.SHARED_LIBRARY if is_shared else Kind.PROGRAM

    def section_sizes(self) -> dict[str, int]:
        return {name: sum(map(len, parts)) for name, parts in self._debug.custom.items()}

    def load(self, name: str) -> Bytes:
        return joined(name, [*self._debug.custom.get(name, [])])

    def notes(self) -> list[str]:
        if "sourceMappingURL" in self._module.custom and ".debug_line" not in self._debug.custom:
            return ["it has a source map, and only DWARF is read: link with -g or -gseparate-dwarf"]
        return []

    @cached_property
    def regions(self) -> list[Region]:
        """The section opens with the number of functions, so none of them is at 0."""
        code = self._module.code
        return [Region(Span(0, len(code)), None, code)] if self._bodies else []

    def name_of(self, region: Region) -> str:
        return "code"

    @property
    def segments(self) -> list[Segment]:
        """An engine's stack trace counts from the start of the file."""
        return [Segment(0, self._module.code_offset, len(self._module.code))] if self.linked else []

    @cached_property
    def _bodies(self) -> list[Span]:
        return bodies(self._module.code)

    @property
    def has_symbols(self) -> bool:
        return True

    @cached_property
    def functions(self) -> list[Symbol]:
        """One without a name is called as engines call it in a stack trace."""
        spans = self._bodies
        names = self._debug.function_names() or self._module.function_names()
        symbols = [
            _symbol(spans[found.body], found.name, found.binding)
            for found in names
            if found.body < len(spans)
        ]
        named = {found.body for found in names}
        first = self._module.imported_functions
        return symbols + [
            _symbol(span, f"wasm-function[{first + body}]", Binding.LOCAL)
            for body, span in enumerate(spans)
            if body not in named
        ]

    @property
    def link_keeps_sizes(self) -> bool:
        """--compress-relocations and wasm-opt shorten functions."""
        return False

    @cached_property
    def was_rewritten(self) -> bool:
        """A linker that keeps DWARF pads the fields that it fills in. wasm-opt does not."""
        return self.linked and _PADDED_FIELD.search(self._module.code) is None

    @property
    def build_id(self) -> str:
        return self._module.string_in("build_id")[:_MAX_ID_BYTES].hex()

    def debug_links(self) -> DebugLinks:
        """The link is a URL. One on a server is looked for under its file's name."""
        url = self._module.string_in("external_debug_info")
        path = url.partition(b"?")[0].rpartition(b"/")[2] if b"://" in url else url
        return DebugLinks(unquote_to_bytes(path).replace(b"\0", b""), debug_file_crc=None)


def _symbol(span: Span, name: str, binding: int) -> Symbol:
    return Symbol(span.start, span.end - span.start, name, binding)
