"""GCC: read the dump that each pass writes."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dlcov.blame.driver import CannotDisable, CDriver, Context
from dlcov.blame.dumps import Follower
from dlcov.blame.errors import TraceError
from dlcov.blame.gcc_dumps import Gimple, Rtl
from dlcov.blame.gcc_modules import GccModules
from dlcov.blame.gcc_variables import ALLOCATOR, VariableFollower, VariableLosses
from dlcov.blame.trace import CODE_GENERATION, Compiled, Line, Trace, TraceRequest, WatchedVariable
from dlcov.model.ledger import Fate, Pass, Stage
from dlcov.text import text_of

_DUMP_NAME = re.compile(r".*\.(\d+)([tir])\.(.+)")
_PASS_LIST = re.compile(r"^\s*(tree|rtl)-(?:\S+ )?(\S+) *:", re.MULTILINE)
_READS_PROFILE = re.compile(r"-fprofile-use|-fbranch-probabilities")
_PROFILE_DIRECTORY = re.compile(r"-fprofile-(?:use|dir)=(.*)")
_MERGED_FUNCTION = re.compile(rb"Assembler symbol names:\*?\S+?(?:/\d+)?->\*?([^\s/]+)")

#: The front end's lines, the end of the GIMPLE passes, and the end of the RTL passes.
_LANDMARKS = ("-fdump-tree-lower-lineno", "-fdump-tree-optimized-lineno", "-fdump-rtl-final")
# The last pass that sees debug binds. The next one, vartrack, turns them into locations.
_BEFORE_VARTRACK = "alignments"
_VARIABLE_LANDMARKS = (
    *(f"-fdump-tree-{name}-lineno" for name in ("cfg", "ssa", "optimized")),
    f"-fdump-rtl-{_BEFORE_VARTRACK}",
)
_IPA = ("-fdump-ipa-inline-lineno", "-fdump-ipa-icf-optimized")
# These only analyse, warn, reorder or rewrite in place. Their dumps would double the cost.
# The dump of fnsplit prints one function under another's name, so the next one stands for it.
_KEEPING_LINES = {
    "tree": re.compile(
        r"(w(alloca|access|restrict)|e?alias|modref|local-(pure-const|fnsummary)|fnsplit"
        r"|early_optimizations|adjust_alignment|retslot|stdarg|uncprop|omplower|no_loop|loop"
        r"|laddress|lower|optimized|nothrow|profile_estimate|(early_)?objsz|cplxlower|fix_loops"
        r"|loopinit|isel)\d*"
    ),
    "rtl": re.compile(
        r"(vregs|dfinit|reginfo|loop2(_init)?|stv|init-regs|mode_sw|asmcons|subreg|ira|sched|stack"
        r"|zero_call_used_regs|alignments|vartrack|mach|barriers|shorten|nothrow|dwarf|dfinish"
        r"|compgotos|csa|ree|final)\d*"
    ),
}
_pass_lists: dict[str, list[tuple[str, str]]] = {}


class _Dump(NamedTuple):
    number: int
    kind: str  # t for tree, i for IPA, r for RTL
    name: str
    path: Path

    @property
    def step(self) -> Pass:
        if self.kind == "r":
            return Pass(f"rtl-{self.name}", Stage.MACHINE)
        return Pass(f"ipa-{self.name}" if self.kind == "i" else self.name, Stage.IR)


class Gcc(CDriver):
    all_statements = "-gno-statement-frontiers"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.profile = self._find_profile()
        if self.profile is not None:
            self.options = [
                "-fprofile-use" if option.startswith("-fprofile-use=") else option
                for option in self.options
                if not option.startswith("-fprofile-dir=")
            ]
        self.modules = GccModules(self.flags, self.runner)

    def common_arguments(self) -> list[str]:
        plain = super().common_arguments()
        return [*plain, *self.modules.options(plain)]

    def _find_profile(self) -> Path | None:
        """Return the counts that -fprofile-use reads. GCC names them after the object."""
        options = self.flags.options
        if self.output is None or not any(map(_READS_PROFILE.match, options)):
            return None
        directory = self.context.command.directory
        name = os.path.splitext(self.flags.output or self.output.name)[0] + ".gcda"
        homes = [home[1] for home in map(_PROFILE_DIRECTORY.match, options) if home]
        if homes and not os.path.isabs(name):
            name = f"{directory}/{name}"
            for option in options:
                if option.startswith("-fprofile-prefix-path="):
                    name = name.removeprefix(option.partition("=")[2].rstrip("/") + "/")
            name = "#".join("^" if part == ".." else part for part in name.split("/"))
        profile = directory / (f"{homes[-1]}/{name}" if homes else name)
        return profile if os.path.isfile(profile) else None

    def new_output(self) -> Path:
        output = super().new_output()
        if self.profile is not None:
            shutil.copyfile(self.profile, output.with_suffix(".gcda"))
        return output

    def inputs(self) -> list[Path]:
        return [*super().inputs(), *filter(None, [self.profile]), *self.modules.inputs()]

    def trace(self, request: TraceRequest) -> Trace:
        if request.watch is not None and request.variable is not None:
            trace = self._trace_variable(request.variable, request.watch)
        elif request.watch is not None:
            trace = self._trace_line(request.watch)
        else:
            trace = self._traced(("tree", "rtl") if request.machine else ("tree",), None)
        self.verify(trace.compiled)
        return trace

    def _trace_line(self, line: Line) -> Trace:
        """Find which half of the compiler lost the line, and pay only for that half's dumps."""
        trace = self._traced((), line)
        if line in trace.compiled.statements:
            losses = [*trace.copies, *trace.thinned]
        elif line in trace.losses and line not in trace.compiled.others:
            losses = [trace.losses[line]]
        else:
            losses = []
        kinds = {"rtl" if loss.by == CODE_GENERATION else "tree" for loss in losses}
        return self._traced(tuple(sorted(kinds)), line) if kinds else trace

    def _traced(self, kinds: tuple[str, ...], watch: Line | None) -> Trace:
        output = self.new_output()
        options = [*_LANDMARKS, *(_IPA if "tree" in kinds else ())]
        self.run(output, [*options, *self._dump_options(kinds), "-dumpdir", f"{output.parent}/"])
        reader = _DumpReader(self, Trace(self.read(output)), watch, "rtl" in kinds)
        for dump in sorted(_dumps(output.parent)):
            reader.read(dump)
            dump.path.unlink()
        return reader.finish()

    def _dump_options(self, kinds: tuple[str, ...]) -> list[str]:
        return [
            f"-fdump-{kind}-{name}" + ("-lineno" if kind == "tree" else "")
            for kind, name in (self._passes() if kinds else ())
            if kind in kinds and not _KEEPING_LINES[kind].fullmatch(name)
        ]

    def _trace_variable(self, variable: WatchedVariable, line: Line) -> Trace:
        """As for a line, a few dumps say which half of the compiler needs them all."""
        trace = self._variable_traced([], variable, line)
        story = trace.history.story_of(variable.function) if trace.history else None
        if story is None or story.culprit is None or story.culprit.by.name == "ssa":
            return trace
        if story.culprit.by.stage is Stage.MACHINE:
            options = [f"-fdump-rtl-{name}" for kind, name in self._passes() if kind == "rtl"]
            return self._variable_traced(options, variable, line)
        options = ["-fdump-ipa-inline-lineno", *self._dump_options(("tree",))]
        return self._variable_traced(options, variable, line)

    def _variable_traced(self, options: list[str], variable: WatchedVariable, line: Line) -> Trace:
        output = self.new_output()
        detailed = [f"{option}-uid-blocks" for option in (*_VARIABLE_LANDMARKS, *options)]
        self.run(output, [*detailed, "-dumpdir", f"{output.parent}/"])
        gimple = Gimple(lambda name: self.names.opened(text_of(name)))
        follower = VariableFollower(variable, line, gimple.key_of)
        is_done = False
        for dump in sorted(_dumps(output.parent)):
            text = b"" if is_done else dump.path.read_bytes()
            dump.path.unlink()
            if dump.kind == "r":
                for function, body in Rtl(gimple.key_of).functions(text):
                    follower.see(dump.step, function, b"", body)
            elif dump.name == "cfg":
                for definition in gimple.definitions(text):
                    follower.start(*definition)
            elif follower.sources:
                for definition in gimple.definitions(text):
                    follower.see(dump.step, *definition)
            is_done |= dump.name == _BEFORE_VARTRACK
        return Trace(self.read(output), history=follower.history, allocator=ALLOCATOR)

    def _passes(self) -> list[tuple[str, str]]:
        """Ask for the names of the passes, since GCC refuses to dump one that it lacks."""
        identity = self.context.toolchain.identity
        if identity not in _pass_lists:
            source = self.runner.new_directory() / "empty.c"
            source.write_text("void f(void) {}\n")
            asking = ["-w", "-S", "-fdump-passes", str(source), "-o", str(source.with_suffix(".s"))]
            listing = text_of(self.runner.run([*self.context.program, *asking]))
            _pass_lists[identity] = list(dict.fromkeys(_PASS_LIST.findall(listing)))
        return _pass_lists[identity]

    def without(self, step: Pass) -> Compiled:
        name = step.name if step.name.startswith(("rtl-", "ipa-")) else f"tree-{step.name}"
        output = self.new_output()
        try:
            self.run(output, [f"-fdisable-{name}"])
        except TraceError as error:
            raise CannotDisable(f"GCC cannot compile with -fdisable-{name}") from error
        return self.read(output)


def _dumps(directory: Path) -> Iterator[_Dump]:
    for path in directory.iterdir():
        if name := _DUMP_NAME.fullmatch(path.name):
            yield _Dump(int(name[1]), name[2], name[3], path)


class _DumpReader:
    """Reads dumps in the order of their numbers, which is each function's order of passes."""

    def __init__(self, driver: Gcc, trace: Trace, watch: Line | None, splits_rtl: bool) -> None:
        self.trace = trace
        self.splits_rtl = splits_rtl
        self.follower = Follower(trace, watch)
        self.gimple = Gimple(lambda name: driver.names.opened(text_of(name)))
        self.rtl = Rtl(self.gimple.key_of)
        self.variables = VariableLosses(self.gimple.key_of, trace.front_end)
        self.folded: set[str] = set()  # functions found identical to another

    def read(self, dump: _Dump) -> None:
        text = dump.path.read_bytes()
        step = dump.step
        if step.name == "ipa-icf":
            self.folded = set(map(text_of, _MERGED_FUNCTION.findall(text)))
            self.trace.ran(step)
            return
        if dump.kind == "r" and not self.splits_rtl:
            step = CODE_GENERATION
        dialect = self.rtl if dump.kind == "r" else self.gimple
        bodies = dict(dialect.functions(text))
        if dump.name == "release_ssa":
            self._split(bodies)
        for function, body in bodies.items():
            if dump.name == "lower":
                self._start(function, body)
                continue
            self.trace.ran(step)
            self.follower.see(self._blamed(step, function), function, dialect, body)
            if dump.kind != "r" and self.follower.watch is None:
                self.variables.see(step, function, body)
            if dump.name == "final":
                self.follower.emit(function)

    def _split(self, bodies: dict[str, bytes]) -> None:
        """A line that moved to the split-off part of its function is not lost."""
        for part, body in bodies.items():
            whole, is_part, _ = part.rpartition(".part.")
            if is_part and whole in bodies and part not in self.follower.bodies:
                step = Pass("fnsplit", Stage.IR)
                self.follower.see(step, whole, self.gimple, bodies[whole] + body)
                self.follower.see(None, whole, self.gimple, bodies[whole])

    def _blamed(self, step: Pass, function: str) -> Pass:
        if step.name == "ipa-inline" and function in self.folded:
            return Pass("ipa-icf", Stage.IR)
        return step

    def _start(self, function: str, body: bytes) -> None:
        self.follower.see(None, function, self.gimple, body)
        for line, held in self.follower.bodies[function].held(function, None).items():
            self.trace.front_end.setdefault(line, held)

    def finish(self) -> Trace:
        self.trace.reaches_object = True
        self.trace.variables = self.variables.found
        functions = self.follower.bodies.keys()
        specialized = {
            name.partition(".constprop")[0] for name in functions if ".constprop" in name
        }
        inlined_late = self.follower.gained.get("ipa-inline", set())
        for function in functions:
            if function in self.trace.last:
                continue
            if function in self.folded:
                name = "ipa-icf"
            elif not self.follower.was_copied(function):
                name = "ipa-remove_symbols"
            elif function in specialized:
                name = "ipa-cp"
            else:
                late = not inlined_late.isdisjoint(self.follower.bodies[function].lines)
                name = "ipa-inline" if late else "einline"
            fate = Fate.MERGED if name == "ipa-icf" else Fate.DELETED
            self.follower.discard(function, Pass(name, Stage.IR), fate)
        return self.trace
