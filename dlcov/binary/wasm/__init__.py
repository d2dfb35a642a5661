"""WebAssembly: objects, linked modules, and the components that wrap modules."""

from dlcov.binary.facts import Slice
from dlcov.binary.objectfile import Container, FileSet, ObjectFile

_MAGIC = b"\0asm"
#: After the magic number come a version and a layer, which is 1 in a component.
_COMPONENT_LAYER = b"\x01\0"


def _recognizes(head: bytes) -> bool:
    return head.startswith(_MAGIC) and not _is_component(head)


def _is_component(head: bytes) -> bool:
    return head.startswith(_MAGIC) and head[6:8] == _COMPONENT_LAYER


def _modules(data: memoryview) -> list[Slice]:
    from dlcov.binary.wasm.file import modules_of

    return modules_of(data)


def _open(files: FileSet) -> ObjectFile:
    from dlcov.binary.wasm.file import WasmFile
    from dlcov.binary.wasm.image import WasmImage

    module = WasmFile(files.data)
    return WasmImage(module if files.debug_file is None else WasmFile(files.debug_file), module)


CONTAINER = Container("wasm", _recognizes, _open, is_sliced=_is_component, slices=_modules)
