"""Functions of the dynamic linker and of sanitizers at which the tracer steps in."""

import os
from enum import Enum

from dlcov.binary.containers import open_object
from dlcov.binary.extent import Extent
from dlcov.binary.facts import Segment
from dlcov.errors import MeasureError
from dlcov.runtime import x86_64 as processor


class Hook(Enum):
    """A function that gets a lasting trap, and from which the tracer returns 0 at once."""

    #: The dynamic linker calls this empty function whenever it has loaded or unloaded a library.
    LOADER = "_dl_debug_state"
    #: LeakSanitizer stops threads with ptrace, and ends a program that is traced already.
    LEAK_CHECK_AT_EXIT = "_ZN6__lsan11DoLeakCheckEv"
    LEAK_CHECK = "__lsan_do_leak_check"
    RECOVERABLE_LEAK_CHECK = "__lsan_do_recoverable_leak_check"


_SANITIZER_LIBRARIES = ("libasan.", "liblsan.", "libclang_rt.asan")


class Hooks:
    """Looks through each file once, however many processes and runs load it."""

    def __init__(self) -> None:
        self.skipped_leak_check = False
        self._by_file: dict[tuple[str, int], dict[int, Hook]] = {}

    @property
    def misses_leak_check(self) -> bool:
        """A file has LeakSanitizer but, being stripped, does not name its check at exit."""
        found = (set(hooks.values()) for hooks in self._by_file.values())
        return any(Hook.LEAK_CHECK in own and Hook.LEAK_CHECK_AT_EXIT not in own for own in found)

    def in_file(self, path: str, is_initial: bool) -> dict[int, Hook]:
        """Return a file's hooks by offset. `is_initial`: it is a program or its dynamic linker."""
        if not is_initial and not os.path.basename(path).startswith(_SANITIZER_LIBRARIES):
            return {}
        try:
            version = (path, os.stat(path).st_mtime_ns)
            if version not in self._by_file:
                self._by_file[version] = _find_hooks(path)
        except (MeasureError, OSError):
            return {}  # `Programs.at` warns of it
        return self._by_file[version]


def _find_hooks(path: str) -> dict[int, Hook]:
    image = open_object(Extent.of_file(path))
    if image.processor.name != processor.NAME:
        return {}
    wanted = [Hook.LOADER] if image.address_of(Hook.LEAK_CHECK.value) is None else list(Hook)
    hooks = {}
    for hook in wanted:
        address = image.address_of(hook.value)
        if address is not None and (offset := offset_of(image.segments, address)) is not None:
            hooks[offset] = hook
    return hooks


def offset_of(segments: list[Segment], address: int) -> int | None:
    """Return where in its file an address is."""
    for segment in segments:
        if segment.address <= address < segment.address + segment.size:
            return address - segment.address + segment.offset
    return None
