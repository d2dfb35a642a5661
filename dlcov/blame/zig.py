"""zig cc: a clang that cannot load plugins, behind a cache of its own."""

from collections.abc import Mapping
from pathlib import Path

from dlcov.blame.clang import Clang
from dlcov.blame.driver import Context
from dlcov.blame.probe import NoProbe


class Zig(Clang):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.has_debug_info = self.flags.debug is not False

    def environment(self, output: Path) -> Mapping[str, str]:
        # From a warm cache, zig would print nothing and succeed.
        return {"ZIG_LOCAL_CACHE_DIR": str(output.parent / "cache")}

    def find_probe(self) -> Path:
        raise NoProbe("zig cannot load plugins, as a clang with LLVM's headers can")
