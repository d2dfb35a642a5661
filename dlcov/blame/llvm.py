"""What the compilers that are built on LLVM share: the probe, or else text dumps."""

import os
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dlcov.blame import events
from dlcov.blame.availability import Absence, VariableHistory
from dlcov.blame.driver import CannotDisable, Driver
from dlcov.blame.errors import TraceError
from dlcov.blame.llvm_dumps import DumpSection, sections
from dlcov.blame.llvm_text import TextReader, follow_machine_code
from dlcov.blame.llvm_variables import ALLOCATORS, follow_variable
from dlcov.blame.names import llvm_spellings
from dlcov.blame.probe import NoProbe, probe_for
from dlcov.blame.probe_trace import ProbeReader
from dlcov.blame.trace import Compiled, Line, Trace, TraceRequest, WatchedVariable
from dlcov.model.ledger import Pass, Stage
from dlcov.text import text_of

_PASS_ARGUMENTS = re.compile(rb"^Pass Arguments:(.*)", re.MULTILINE)
_INLINED = re.compile(rb"'?([^\s']+)'? inlined into '?([^\s']+)'?")
# Block placement runs the code of these passes again, and would redo what they did not.
_SHARED_WORK = {
    "branch-folder": ["-enable-tail-merge=false"],
    "tailduplication": ["-tail-dup-placement=false"],
}
_LIST_PASSES = "-debug-pass=Arguments"
# One argument may hold 128 KiB, and all of them together about 2 MiB.
_NAMES_PER_OPTION = 40
_MAX_FILTER_BYTES = 2**20


@dataclass(frozen=True)
class SavedModule:
    """The IR as it was before one run of a pass."""

    path: Path
    option: str  # the pass's name in `opt -passes=`


def saved_modules(report: Path) -> dict[int, SavedModule]:
    return {
        event.run: SavedModule(Path(os.fsdecode(bytes.fromhex(event.path))), event.option)
        for event in events.read_events(report)
        if isinstance(event, events.Captured)
    }


class LlvmDriver(Driver):
    has_back_end = True
    #: Options that make the inliner say what it inlined, and that keep the names of values.
    inline_remarks: Sequence[str] = ()
    value_names: Sequence[str] = ()

    @abstractmethod
    def llvm_options(self, options: Iterable[str]) -> list[str]:
        """Return the arguments that hand options to LLVM itself."""

    def load_plugin(self, plugin: Path) -> list[str]:
        raise NotImplementedError

    def find_probe(self) -> Path:
        return probe_for(self.context.toolchain)

    @cached_property
    def probe(self) -> Path | None:
        try:
            return self.find_probe()
        except NoProbe as reason:
            self._use_text(str(reason))
            return None

    def method(self) -> str:
        return "text" if self.probe is None else "probe"

    def _use_text(self, reason: str) -> None:
        self.notes.append(
            f"{self.context.toolchain} is traced by text dumps, which are slow and miss most "
            f"suspect drops: {reason}"
        )

    def trace(self, request: TraceRequest) -> Trace:
        trace, passes = self._trace_ir(request)
        if request.variable and request.watch and self.has_back_end:
            self._follow_variable(trace, passes, request.variable, request.watch)
        elif request.machine and self.has_back_end:
            self._trace_machine_code(trace, passes, request.watch)
        self.verify(trace.compiled)
        return trace

    def _trace_ir(self, request: TraceRequest) -> tuple[Trace, list[str]]:
        if self.probe is not None:
            try:
                return self._probed(self.probe, request)
            except TraceError as error:
                if not re.search("(unable to|Failed to|Could not) load", str(error)):
                    raise
                self._use_text(f"it cannot load plugins ({error})")
                self.probe = None
        return self._dumped(request.watch, request.variable)

    def probe_settings(
        self, probe: Path, request: TraceRequest
    ) -> tuple[list[str], dict[str, str]]:
        """Return the arguments and the environment that set the probe to work on a request."""
        environment = {}
        extra = self.load_plugin(probe)
        if request.machine and self.has_back_end:
            environment["DLCOV_PROBE_BACK_END"] = "1"
            extra += self.llvm_options([_LIST_PASSES])
        if request.watch is not None:
            environment["DLCOV_PROBE_LINE"] = str(request.watch.number)
            extra += self.value_names
        if request.variable is not None:
            environment["DLCOV_PROBE_VARIABLE"] = request.variable.name
        return extra, environment

    def _probed(self, probe: Path, request: TraceRequest) -> tuple[Trace, list[str]]:
        output = self.new_output()
        report = output.with_suffix(".events")
        extra, environment = self.probe_settings(probe, request)
        said = self.run(output, extra, {**environment, "DLCOV_PROBE_OUTPUT": str(report)})
        reader = ProbeReader(self.names, request.watch, request.variable)
        trace = reader.read(events.read_events(report))
        trace.compiled = self.outcome(output, trace)
        return trace, machine_passes(said)

    def modules_before(self, runs: Iterable[int]) -> dict[int, SavedModule]:
        """Compile under the probe, and save the module before these runs of passes."""
        assert self.probe is not None
        output = self.new_output()
        report = output.with_suffix(".events")
        environment = {
            "DLCOV_PROBE_OUTPUT": str(report),
            "DLCOV_PROBE_CAPTURE": "\n".join(map(str, runs)),
        }
        # LLVM 16 learns the options of its passes only when it is asked to print around one.
        naming = self.llvm_options(["-print-before=none"])
        self.run(output, [*self.load_plugin(self.probe), *self.value_names, *naming], environment)
        return saved_modules(report)

    def pipeline(self) -> str:
        """Return the passes with their parameters, if the compiler can list them."""
        try:
            said = self.run(self.new_output(), self.llvm_options(["-print-pipeline-passes"]))
        except TraceError:  # opt fails when it cannot parse what it printed
            return ""
        return text_of(said)

    def outcome(self, output: Path, trace: Trace) -> Compiled:
        return self.read(output)

    def _dumped(
        self, watch: Line | None, variable: WatchedVariable | None
    ) -> tuple[Trace, list[str]]:
        # A first compile gives the front end's IR, the object, and what is inlined where.
        output = self.new_output()
        # LLVM 14 prints the first IR only ahead of a pass that the filter lets through.
        # Every usual pipeline starts with the first of these, and opt with the second.
        options = ["-print-changed", "-filter-passes=ForceFunctionAttrsPass,VerifierPass"]
        options += [_LIST_PASSES] if self.has_back_end else []
        said = self.run(
            output, [*self.llvm_options(options), *self.value_names, *self.inline_remarks]
        )
        reader = TextReader(self.names, watch, variable)
        reader.start(sections([said]))
        if self.has_back_end:
            reader.trace.compiled = self.read(output)
        functions = None
        if watch is not None:
            functions = _with_inliners(reader.holders(watch), said)
            if not functions or (variable is None and watch in reader.trace.compiled.others):
                return reader.trace, machine_passes(said)
        options = [*reader.options(self.prints_locations()), *only_functions(functions)]
        output = self.new_output()
        reader.follow(self.dumps(output, options), functions)
        reader.trace.compiled = self.outcome(output, reader.trace)
        return reader.trace, machine_passes(said)

    def prints_locations(self) -> bool:
        asking = [*self.arguments(self.new_output()), *self.llvm_options(["-help-hidden"])]
        return b"print-inst-debug-locs" in self.runner.run(
            asking, self.environment(self.new_output())
        )

    def dumps(self, output: Path, options: list[str]) -> Iterator[DumpSection]:
        """Compile with options that make LLVM print, and yield what it prints."""
        arguments = [*self.arguments(output), *self.llvm_options(options), *self.value_names]
        return sections(self.runner.stream(arguments, self.environment(output)))

    def _trace_machine_code(self, trace: Trace, passes: list[str], watch: Line | None) -> None:
        """Compile again, and dump only the functions in which code generation lost a line."""
        rows = trace.compiled.statements | trace.compiled.others
        lost = {line for held in trace.last.values() for line in held} - rows
        if watch is not None:
            # A present line may still have lost the copy that runs.
            lost = {watch} - trace.compiled.others
        functions = trace.holders(lost)
        if functions:
            options = ["-print-changed=quiet", f"-filter-passes={','.join(passes)}"]
            output = self.new_output()
            dumps = self.dumps(output, [*options, *only_functions(functions)])
            follow_machine_code(trace, dumps, passes, watch)
            self.plain = self.read(output)  # it only printed, so `verify` needs no other
            if self.plain.code != trace.compiled.code:
                raise TraceError("the code differs from one compile to the next")
        trace.reaches_object = True

    def _follow_variable(
        self, trace: Trace, passes: list[str], variable: WatchedVariable, line: Line
    ) -> None:
        """Compile again with dumps of one function, unless an IR pass is surely to blame."""
        history = trace.history = trace.history or VariableHistory()
        story = history.story_of(variable.function)
        if story and story.state.cause not in (None, Absence.DIVERGED):
            return
        name = next((name for name in passes if name in ALLOCATORS), "register allocation")
        trace.allocator = Pass(name, Stage.MACHINE)
        function = history.emitted_as(variable.function) or variable.function
        options = [
            "-print-changed=quiet",
            f"-filter-passes={','.join(passes)}",
            *only_functions([function]),
        ]
        dumps = self.dumps(self.new_output(), options)
        follow_variable(history, dumps, variable, line, trace.names, trace.allocator)

    def also_turned_off(self, step: Pass) -> list[str]:
        return self.llvm_options(_SHARED_WORK.get(step.name, ()))

    def without(self, step: Pass) -> Compiled:
        output = self.new_output()
        required = CannotDisable(f"{self.context.toolchain} always runs {step.name}")
        if "isel" in step.name:  # told to skip it, LLVM runs it unoptimized
            raise required
        if self.probe is None:
            return self._without_probe(step, output, required)
        report = output.with_suffix(".events")
        environment = {
            "DLCOV_PROBE_OUTPUT": str(report),
            "DLCOV_PROBE_SKIP": "\n".join(llvm_spellings(step.name)),
        }
        self.run(output, [*self.load_plugin(self.probe), *self.also_turned_off(step)], environment)
        reported = list(events.read_events(report))
        if not any(isinstance(event, events.PassSkipped) for event in reported):
            raise required
        return self.outcome(output, ProbeReader(self.names, None).read(reported))

    def _without_probe(self, step: Pass, output: Path, required: CannotDisable) -> Compiled:
        """-opt-disable ignores a name that it does not know, so find the name that it uses."""
        if not self.has_back_end:
            raise CannotDisable("that needs the probe")
        verbose = "-opt-disable-enable-verbosity"
        try:
            said = self.run(self.new_output(), self.llvm_options(["-opt-disable=none", verbose]))
        except TraceError as error:
            raise CannotDisable("this LLVM has no -opt-disable") from error
        offered = set(re.findall(r"running pass (\S+) on", text_of(said)))
        names = [name for name in offered if _letters(name) == _letters(step.name)]
        if not names:
            raise required
        disabling = self.llvm_options([f"-opt-disable={names[0]}"])
        self.run(output, [*disabling, *self.also_turned_off(step)])
        return self.read(output)


_SHORT_NAMES = {
    "inliner": "inline",
    "promote": "mem2reg",
    "indvarsimplify": "indvars",
    "correlatedvaluepropagation": "correlatedpropagation",
    "loopidiomrecognize": "loopidiom",
    "loopfullunroll": "loopunrollfull",
    "deadargumentelimination": "deadargelim",
    "mergedloadstoremotion": "mldstmotion",
    "argumentpromotion": "argpromotion",
}


def _letters(name: str) -> str:
    letters = re.sub(r"Pass$|-", "", name).lower()
    return _SHORT_NAMES.get(letters, letters)


def machine_passes(said: bytes) -> list[str]:
    """Return the passes of code generation, in order."""
    words = b" ".join(_PASS_ARGUMENTS.findall(said)).split()
    return [text_of(word).removeprefix("-") for word in words]


def _with_inliners(functions: list[str], remarks: bytes) -> list[str]:
    """Add the functions that these are inlined into, at any depth."""
    callers: dict[str, list[str]] = {}
    for line in remarks.split(b"\n"):
        if (
            b" inlined into " in line
            and b"not inlined" not in line
            and (said := _INLINED.search(line))
        ):
            callers.setdefault(text_of(said[1]), []).append(text_of(said[2]))
    found = list(functions)
    for function in found:
        found += [
            caller for caller in dict.fromkeys(callers.get(function, ())) if caller not in found
        ]
    return found


def only_functions(functions: list[str] | None) -> list[str]:
    """Return the options that limit the dumps to some functions."""
    if functions is None or sum(map(len, functions)) > _MAX_FILTER_BYTES:
        return []
    return [
        "-filter-print-funcs=" + ",".join(functions[start : start + _NAMES_PER_OPTION])
        for start in range(0, len(functions), _NAMES_PER_OPTION)
    ]
