"""Clang, with the probe where LLVM's headers are installed."""

from collections.abc import Iterable
from pathlib import Path

from dlcov.blame.driver import CDriver
from dlcov.blame.llvm import LlvmDriver


class Clang(CDriver, LlvmDriver):
    all_statements = "-gno-key-instructions"
    inline_remarks = ("-Rpass=inline", "-fno-caret-diagnostics")
    value_names = ("-fno-discard-value-names",)

    def common_arguments(self) -> list[str]:
        modules = f"-fmodules-cache-path={self.runner.scratch}"
        own = [modules] if "-fmodules" in self.flags.options else []
        return [*super().common_arguments(), "-fno-crash-diagnostics", *own]

    def llvm_options(self, options: Iterable[str]) -> list[str]:
        return [word for option in options for word in ("-mllvm", option)]

    def load_plugin(self, plugin: Path) -> list[str]:
        return [f"-fpass-plugin={plugin}"]
