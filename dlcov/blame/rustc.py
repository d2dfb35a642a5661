"""rustc, for one crate. Stable Rust loads no plugin, so it is traced by text dumps."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

from dlcov.blame.commands import absolute
from dlcov.blame.driver import CannotDisable, Context
from dlcov.blame.errors import TraceError
from dlcov.blame.fingerprint import stamp
from dlcov.blame.flags import read_dependencies
from dlcov.blame.llvm import LlvmDriver
from dlcov.blame.names import SourceNames
from dlcov.blame.objects import lines_beside, read_object
from dlcov.blame.probe import NoProbe
from dlcov.blame.trace import Compiled, Line, Removal, Trace, TraceRequest
from dlcov.debugger.landing import Landings
from dlcov.errors import UsageError
from dlcov.model.ledger import Fate, Pass, Stage
from dlcov.model.paths import SourcePaths

_WITH_VALUE = re.compile(r"(-[CoLlAWDFZ]|--[a-z-]+=)(.+)")
_SWITCHES = frozenset({"-g", "-O", "-v", "--verbose", "--test"})
_OUTPUTS = frozenset({"-o", "--out-dir", "--emit", "--json", "--error-format", "--color"})
_OWN_SETTINGS = ("incremental", "save-temps", "split-debuginfo", "remark", "strip")
_OFF = ("0", "n", "no", "off", "false", "none")
_MIR_SPAN = re.compile(rb"// .*scope \d+ at (.+?):(\d+):\d+: ")
_ONE_UNIT = (
    "rustc ran with -C codegen-units=1, since several units mix their dumps; "
    "a build with more has other code"
)
_NO_LTO = "the crate is built with LTO, but rustc ran without it, so the build has other code"
_NOT_INSTANTIATED = (
    "It is in a generic function that is not instantiated here. Only a crate that uses the "
    "function with concrete types has code for it, and even there rustc's MIR inliner may "
    "leave nothing of a small one."
)
_NOT_EMITTED = (
    "rustc gave LLVM no line of that function: it is unused, wholly inlined, or left to the "
    "crates that call it. #[inline(never)] emits a public one here"
)

MIR_OPTIMIZATIONS = Pass("MIR optimizations", Stage.FRONT_END)
# These follow the traced compile, or differ from it.
_SPLITTING = Pass("splitting into codegen units", Stage.IR)
_LTO = Pass("link-time optimization", Stage.IR)
_LINKING = Pass("the linker's removal of unused code", Stage.MACHINE)
_UNTRACED = {
    _SPLITTING: "With -C codegen-units=1, the only way that rustc can be traced, it is present.",
    _LTO: "It is present before LTO, whose passes are not traced for Rust.",
    _LINKING: "Its crate's object has it, in a function that the program never calls.",
}


class Rustc(LlvmDriver):
    inline_remarks = ("-Cremark=inline",)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.has_debug_info = False
        self.prefix_maps: list[tuple[str, str]] = []
        self.codegen_units: list[str] = []  # the build's own option
        self.dependencies = self.runner.scratch / "unit.d"
        self._uninstantiated: set[Line] = set()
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

    def _take(self, option: str, value: str) -> None:
        name, _, setting = value.partition("=")
        if option in ("-C", "--codegen"):
            name = name.replace("_", "-")
            if name in ("lto", "linker-plugin-lto") and setting not in _OFF:
                self.notes.append(_NO_LTO)
                return
            if name == "codegen-units":
                self.codegen_units = [f"-Ccodegen-units={setting}"]
                return
            if name in _OWN_SETTINGS or (name == "debuginfo" and setting in _OFF):
                return
            self.has_debug_info |= name == "debuginfo"
        if option == "--remap-path-prefix":
            old, _, new = value.rpartition("=")
            self.prefix_maps.append((old, new))
        if option not in _OUTPUTS:
            self.options += [option, value]

    def _command(self, directory: Path, *own: str) -> list[str]:
        cap = [] if "--cap-lints" in self.options else ["--cap-lints=allow"]
        return [*self.context.program, *self.options, f"--out-dir={directory}", *own, *cap]

    def arguments(self, output: Path) -> list[str]:
        return self._command(output.parent, "-Ccodegen-units=1", f"--emit=obj={output}")

    def objects_with(self, extra: Sequence[str]) -> list[Path]:
        """Only when it links does rustc split and optimize a crate as it does for Cargo."""
        directory = self.runner.new_directory()
        own = [*self.codegen_units, "--emit=link", "-Csave-temps", "-Clinker=true"]
        self.runner.run(self._command(directory, *own, *extra))
        return sorted(directory.glob("*.rcgu.o"))

    def inputs(self) -> list[Path]:
        """A crate has code of the generic and inline functions of those that it uses."""
        lists = self.context.command.dependency_files or (self.dependencies,)
        if lists == (self.dependencies,) and not self.dependencies.exists():
            self.runner.run(self._command(self.runner.scratch, f"--emit=dep-info={lists[0]}"))
        return [path for name in lists for path in read_dependencies(name, self.runner.directory)]

    def option_files(self) -> list[Path]:
        """A crate that no --extern locates is looked for in the -L directories."""
        values = [value for option, value in pairwise(self.options) if option == "-L"]
        folders = [re.sub("^(crate|all)=", "", value) for value in values]
        libraries = (
            path for name in folders for path in self.runner.directory.joinpath(name).glob("*.rlib")
        )
        return [*super().option_files(), *sorted(libraries)]

    def llvm_options(self, options: Iterable[str]) -> list[str]:
        return [f"-Cllvm-args={option}" for option in options]

    def find_probe(self) -> Path:
        raise NoProbe("stable rustc cannot load plugins")

    def trace(self, request: TraceRequest) -> Trace:
        if self.codegen_units != ["-Ccodegen-units=1"] and _ONE_UNIT not in self.notes:
            self.notes.append(_ONE_UNIT)
        trace = super().trace(request)
        line = request.watch
        rows = trace.compiled.statements | trace.compiled.others
        if line is not None and line not in trace.front_end and line not in rows:
            self._explain_unseen(line, trace)
        return trace

    def _explain_unseen(self, line: Line, trace: Trace) -> None:
        """LLVM never saw the line. An unoptimized compile tells whether it had code at all."""
        output = self.new_output()
        self.run(output, ["-Copt-level=0", "-Clink-dead-code"])
        function = lines_beside(line, output, self.context.paths)
        if not function.isdisjoint(trace.front_end):
            trace.losses[line] = Removal(MIR_OPTIMIZATIONS, Fate.UNKNOWN, "")
        elif function:
            self.notes.append(_NOT_EMITTED)
        else:
            compiled = self.read(output)
            bodies = [body for body in self._mir_bodies() if line in body]
            rows = compiled.statements | compiled.others
            rows = frozenset(row for row in rows if row.file == line.file)
            if bodies and all(body.isdisjoint(rows) for body in bodies):
                self._uninstantiated.add(line)

    def _mir_bodies(self) -> list[set[Line]]:
        """Return the lines of each function in rustc's own IR, which has the generic ones too."""
        directory = self.runner.new_directory()
        command = self._command(directory, "-Copt-level=0", f"--emit=mir={directory}/unit.mir")
        try:
            # Newer compilers print source positions only under an unstable option.
            self.runner.run([*command, "-Zmir-include-spans"], {"RUSTC_BOOTSTRAP": "1"})
        except TraceError:
            self.runner.run(command)
        key_of = cache(lambda name: self.names.opened(os.fsdecode(name)))
        items = (directory / "unit.mir").read_bytes().split(b"\n}\n")
        return [
            {Line(key_of(name), int(number)) for name, number in _MIR_SPAN.findall(item)}
            for item in items
            if re.search(rb"^fn ", item, re.MULTILINE)
        ]

    def why_no_code(self, line: Line, emitted: set[str]) -> str | None:
        return _NOT_INSTANTIATED if line in self._uninstantiated else None

    def where_lost(self, step: Pass) -> str | None:
        return _UNTRACED.get(step)

    def without(self, step: Pass) -> Compiled:
        if step in _UNTRACED:
            raise CannotDisable("it is not one pass")
        return super().without(step)

    def current(self, inputs: list[Path]) -> Compiled:
        return _together(self._programs()) if self._programs() else self.plain

    def as_built(self, trace: Trace, line: Line) -> Trace:
        """The programs decide whether the line is present, or else the build's codegen units."""
        has_lto, is_split = _NO_LTO in self.notes, _ONE_UNIT in self.notes
        real = self._programs() or (self._codegen_units if is_split and not has_lto else [])
        if not real:
            return trace
        built = replace(trace, compiled=_together(real, line))
        is_present = line in built.compiled.statements
        settled = (_ONE_UNIT, _NOT_EMITTED) if is_present else (_ONE_UNIT,)
        self.notes = [note for note in self.notes if note not in settled]
        if is_present:
            return built if line in trace.compiled.statements else replace(built, copies=[])
        if line not in trace.compiled.statements:
            return built
        loss = Removal(_LINKING, Fate.DELETED, "", discarded=True)
        if has_lto:
            loss = Removal(_LTO, Fate.UNKNOWN, "", discarded=True)
        elif is_split and line not in _together(self._codegen_units).statements:
            loss = Removal(_SPLITTING, Fate.UNKNOWN, "", discarded=True)
        return replace(built, last={}, losses={line: loss})

    def _programs(self) -> list[Compiled]:
        paths = self.context.paths
        return [_read_once(path, stamp(path), paths) for path in self.context.command.programs]

    @cached_property
    def _codegen_units(self) -> list[Compiled]:
        return [self.read(path) for path in self.objects_with(())]


@lru_cache(maxsize=8)
def _read_once(program: Path, _stamp: str, paths: SourcePaths) -> Compiled:
    """Many crates are linked into one program."""
    return read_object(program, paths)


def _together(parts: list[Compiled], line: Line | None = None) -> Compiled:
    """Join the lines of some files. The first that has `line` stands for them on the disk."""
    statements = frozenset(row for part in parts for row in part.statements)
    return Compiled(
        statements,
        frozenset(row for part in parts for row in part.others) - statements,
        {row: name for part in parts for row, name in part.openers.items()},
        landings=Landings.joined(part.landings for part in parts),
        path=next((part.path for part in parts if line in part.statements), None),
    )
