"""LLVM bitcode, which clang and rustc write in place of an object under LTO.

It has no machine code and no line table yet. Both are measured in the file that it is linked into.
"""

from dlcov.binary.facts import Bytes, DebugLinks, Symbol
from dlcov.binary.objectfile import Container, ObjectFile, Processor, Region
from dlcov.model.snapshot import Kind

#: Bare, and in the wrapper that Apple's targets use.
_PREFIXES = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


class Bitcode(ObjectFile):
    container = "LLVM bitcode"
    processor = Processor("llvm")
    kind = Kind.OBJECT
    is_lto = True
    has_symbols = False
    build_id = ""

    @property
    def regions(self) -> list[Region]:
        return []

    @property
    def functions(self) -> list[Symbol]:
        return []

    def section_sizes(self) -> dict[str, int]:
        return {}

    def load(self, name: str) -> Bytes:
        return b""

    def name_of(self, region: Region) -> str:
        return ""

    def debug_links(self) -> DebugLinks:
        return DebugLinks()


CONTAINER = Container(
    Bitcode.container, lambda head: head.startswith(_PREFIXES), lambda files: Bitcode()
)
