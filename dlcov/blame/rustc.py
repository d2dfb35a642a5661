"""rustc, for one crate. Stable Rust loads no plugin, so it is traced by text dumps."""

import re
from collections.abc import Iterable
from pathlib import Path

from dlcov.blame.commands import absolute
from dlcov.blame.driver import Context
from dlcov.blame.errors import Untraceable
from dlcov.blame.llvm import LlvmDriver
from dlcov.blame.names import SourceNames
from dlcov.blame.objects import lines_beside
from dlcov.blame.probe import NoProbe
from dlcov.blame.trace import Removal, Trace, TraceRequest
from dlcov.errors import UsageError
from dlcov.model.ledger import Fate, Pass, Stage

_WITH_VALUE = re.compile(r"(-[CoLlAWDFZ]|--[a-z-]+=)(.+)")
_SWITCHES = frozenset({"-g", "-O", "-v", "--verbose", "--test"})
_OUTPUTS = frozenset({"-o", "--out-dir", "--emit", "--json", "--error-format", "--color"})
_OWN_SETTINGS = ("incremental", "codegen-units", "save-temps", "split-debuginfo", "remark")
_OFF = ("0", "n", "no", "off", "false", "none")

MIR_OPTIMIZATIONS = Pass("MIR optimizations", Stage.FRONT_END)


class Rustc(LlvmDriver):
    inline_remarks = ("-Cremark=inline",)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.has_debug_info = False
        self.prefix_maps: list[tuple[str, str]] = []
        sources = []
        words = iter(context.arguments)
        for word in words:
            if not word.startswith("-"):
                sources.append(word)
            elif word in _SWITCHES:
                self.options.append(word)
                self.has_debug_info |= word == "-g"
            elif joined := _WITH_VALUE.fullmatch(word):
                self._take(joined[1].removesuffix("="), joined[2])
            else:
                self._take(word, next(words, ""))
        if len(sources) != 1:
            raise UsageError("the rustc command must name one crate root")
        self.options += sources if self.has_debug_info else [*sources, "-g"]
        self.source = absolute(context.command.directory, sources[0])
        self.names = SourceNames(context.paths, str(context.command.directory), self.prefix_maps)
        self.notes.append(
            "rustc ran with -C codegen-units=1, since several units mix their dumps; "
            "a build with more has other code"
        )

    def _take(self, option: str, value: str) -> None:
        name, _, setting = value.partition("=")
        if option in ("-C", "--codegen"):
            name = name.replace("_", "-")
            if name in ("lto", "linker-plugin-lto") and setting not in _OFF:
                raise Untraceable(f"it uses LTO, so most passes run at link time. Drop -C {name}")
            if name in _OWN_SETTINGS or (name == "debuginfo" and setting in _OFF):
                return
            self.has_debug_info |= name == "debuginfo"
        if option == "--remap-path-prefix":
            old, _, new = value.rpartition("=")
            self.prefix_maps.append((old, new))
        if option not in _OUTPUTS:
            self.options += [option, value]

    def arguments(self, output: Path) -> list[str]:
        own = ["-Ccodegen-units=1", f"--emit=obj={output}", f"--out-dir={output.parent}"]
        has_cap = "--cap-lints" in self.options
        return [
            *self.context.program,
            *self.options,
            *own,
            *([] if has_cap else ["--cap-lints=allow"]),
        ]

    def llvm_options(self, options: Iterable[str]) -> list[str]:
        return [f"-Cllvm-args={option}" for option in options]

    def find_probe(self) -> Path:
        raise NoProbe("stable rustc cannot load plugins")

    def trace(self, request: TraceRequest) -> Trace:
        trace = super().trace(request)
        line = request.watch
        rows = trace.compiled.statements | trace.compiled.others
        if line is not None and line not in trace.front_end and line not in rows:
            # LLVM never saw the line. An unoptimized compile tells whether it had code at all.
            output = self.new_output()
            self.run(output, ["-Copt-level=0"])
            function = lines_beside(line, output, self.context.paths)
            if not function.isdisjoint(trace.front_end):
                trace.losses[line] = Removal(MIR_OPTIMIZATIONS, Fate.UNKNOWN, "")
            elif function:
                self.notes.append(
                    "rustc gave LLVM no line of that function: it is wholly inlined, or left to "
                    "the crates that call it. #[inline(never)] emits it here"
                )
        return trace
