"""LLVM's llc: code generation alone, from IR or from machine IR. It is traced by text dumps."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dlcov.blame.commands import absolute
from dlcov.blame.driver import CannotDisable, Context
from dlcov.blame.dumps import Dialect, Follower
from dlcov.blame.errors import TraceError
from dlcov.blame.llvm import LlvmDriver, only_functions
from dlcov.blame.llvm_dumps import DumpSection, Ir, MachineCode, Metadata, definitions
from dlcov.blame.names import UNUSED_FUNCTIONS, SourceNames, llvm_pass_name
from dlcov.blame.opt import input_files, not_in_input
from dlcov.blame.probe import NoProbe
from dlcov.blame.trace import Compiled, Line, Trace, TraceRequest
from dlcov.debugger.landing import Landings
from dlcov.errors import UsageError
from dlcov.model.ledger import Pass, Stage
from dlcov.text import text_of

_OUTPUT = re.compile(
    r"--?(o|filetype|split-dwarf-(file|output)|pass-remarks-output|info-output-file"
    r"|time-trace-file|ir-dump-directory|filter-print-funcs|print-before|print-after)(=.*)?"
)
_SIDE_EFFECT = re.compile(
    r"--?(time-trace|save-stats|print-(before|after)-all|print-changed)(=.*)?"
)
_STOPS_EARLY = re.compile(r"--?(run-pass|stop-(before|after))(=.*)?")
_TITLE = re.compile(r"Dump (Before|After) .*\(([^()\s]+)\)")
_MACHINE_FUNCTION = re.compile(rb"# Machine code for function (.+): ")
_FIRST_PASS = "pre-isel-intrinsic-lowering"


class Llc(LlvmDriver):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        words = iter(context.arguments)
        for word in words:
            output = _OUTPUT.fullmatch(word)
            if output and "=" not in word:
                next(words, None)
            elif not output and not _SIDE_EFFECT.fullmatch(word):
                self.options.append(word)
        directory = context.command.directory
        files = input_files(self.options, directory)
        if not files:
            raise UsageError("the llc command must name an IR or MIR file that exists")
        self.source = absolute(directory, files[-1])
        self.names = SourceNames(context.paths, str(directory))
        self.makes_object = not any(map(_STOPS_EARLY.fullmatch, self.options))

    def arguments(self, output: Path) -> list[str]:
        kind = ["-filetype=obj"] if self.makes_object else []
        return [*self.context.program, *self.options, *kind, "-o", str(output)]

    def llvm_options(self, options: Iterable[str]) -> list[str]:
        return list(options)

    def method(self) -> str:
        return "text"

    def find_probe(self) -> Path:
        raise NoProbe("llc does not show its passes to plugins")

    def trace(self, request: TraceRequest) -> Trace:
        """Code generation is all that llc does, so it is always split by pass."""
        output = self.new_output()
        said = self.run(output, [f"-print-before={_FIRST_PASS}"])
        # Machine IR starts further on. Its file holds the module, indented.
        module = said if _FIRST_PASS.encode() in said else self.source.read_bytes()
        trace = Trace(self.read(output) if self.makes_object else Compiled(frozenset()))
        metadata = Metadata(module.replace(b"\n  !", b"\n!"))
        trace.names = metadata.files(self.names.recorded)
        reader = _DumpReader(trace, request.watch, whole_modules=not self.prints_locations())
        options = [*reader.scope, "-print-after-all"]
        if module is said:
            for function, body in definitions(said):
                reader.start(function, reader.ir, metadata.spell_out(body))
        else:
            options.append("-print-before-all")
        if request.watch is not None and module is said:
            reader.only = reader.holders(request.watch)
            options += only_functions(reader.only)
        output = self.new_output()
        for dump in self.dumps(output, options) if reader.only != [] else ():
            reader.read(dump)
        reader.finish()
        if not self.makes_object:
            lines = frozenset(line for held in trace.last.values() for line in held)
            trace.compiled = Compiled(lines, landings=Landings.of_statements(lines))
        elif reader.only != [] and self.read(output).code != trace.compiled.code:
            raise TraceError("the code differs from one compile to the next")
        return trace

    def why_no_code(self, line: Line, emitted: set[str]) -> str | None:
        return not_in_input(line, self.source)

    def without(self, step: Pass) -> Compiled:
        if not self.makes_object:
            raise CannotDisable("the command makes no object")
        return super().without(step)


class _DumpReader:
    """Follows each function through its dumps, first as IR and then as machine code."""

    def __init__(self, trace: Trace, watch: Line | None, whole_modules: bool) -> None:
        self.trace = trace
        self.follower = Follower(trace, watch)
        self.ir = Ir(lambda name: trace.names.get(name, text_of(name)))
        self.machine = MachineCode(self.ir.key_of)
        self.whole_modules = whole_modules  # older versions print a location only as metadata
        self.only: list[str] | None = None

    @property
    def scope(self) -> list[str]:
        if self.whole_modules:
            return ["-print-module-scope"]
        return ["-print-inst-debug-locs", "-print-loop-func-scope"]

    def holders(self, line: Line) -> list[str]:
        return [name for name, body in self.follower.bodies.items() if line in body.lines]

    def start(self, function: str, dialect: Dialect, text: bytes) -> None:
        self.follower.see(None, function, dialect, text)
        for line, held in self.follower.bodies[function].held(function, None).items():
            self.trace.front_end.setdefault(line, held)

    def read(self, dump: DumpSection) -> None:
        title = _TITLE.match(dump.title)
        if title is None:
            return
        step = Pass(llvm_pass_name(title[2]), Stage.MACHINE)
        for function, dialect, text in self._functions(dump.text):
            if function not in self.follower.bodies:
                self.start(function, dialect, text)
            elif title[1] == "After" and text != self.follower.bodies[function].text:
                self.follower.see(self.trace.ran(step), function, dialect, text)

    def _functions(self, text: bytes) -> Iterator[tuple[str, Dialect, bytes]]:
        if header := _MACHINE_FUNCTION.search(text):
            yield text_of(header[1]), self.machine, text
            return
        metadata = Metadata(text) if self.whole_modules else None
        for function, body in definitions(text):
            # A whole module also shows the old IR of functions that are machine code by now.
            if not self._is_selected(function) and (self.only is None or function in self.only):
                yield function, self.ir, metadata.spell_out(body) if metadata else body

    def _is_selected(self, function: str) -> bool:
        body = self.follower.bodies.get(function)
        return body is not None and body.dialect is self.machine

    def finish(self) -> None:
        followed = list(self.follower.bodies) if self.only is None else self.only
        reached_machine_code = any(map(self._is_selected, followed))
        for function in followed:
            if self._is_selected(function) or not reached_machine_code:
                self.follower.emit(function)
            else:  # such as an available_externally function
                self.follower.discard(function, UNUSED_FUNCTIONS)
        self.trace.reaches_object = self.only is None
