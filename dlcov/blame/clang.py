"""Clang, with the probe where LLVM's headers are installed."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from dlcov.binary.demangle import demangle
from dlcov.blame.driver import CDriver
from dlcov.blame.errors import TraceError
from dlcov.blame.llvm import LlvmDriver
from dlcov.blame.trace import Line


class Clang(CDriver, LlvmDriver):
    all_statements = "-gno-key-instructions"
    inline_remarks = ("-Rpass=inline", "-fno-caret-diagnostics")
    value_names: Sequence[str] = ("-fno-discard-value-names",)

    def common_arguments(self) -> list[str]:
        modules = f"-fmodules-cache-path={self.runner.scratch}"
        own = [modules] if "-fmodules" in self.flags.options else []
        return [*super().common_arguments(), "-fno-crash-diagnostics", *own]

    def llvm_options(self, options: Iterable[str]) -> list[str]:
        return [word for option in options for word in ("-mllvm", option)]

    def load_plugin(self, plugin: Path) -> list[str]:
        return [f"-fpass-plugin={plugin}"]

    def why_no_code(self, line: Line, emitted: set[str]) -> str | None:
        """No instruction holds a function's opening line, yet an -O0 build has a row for it."""
        output = self.new_output()
        try:
            self.run(output, ["-O0"])
            function = self.read(output).openers.get(line)
        except TraceError:  # some code compiles only when optimized
            return None
        if function is None:
            return None
        state = "has none" if function in emitted else "was inlined or removed"
        return f"Only a prologue carries this line, and {demangle(function)} {state}."
