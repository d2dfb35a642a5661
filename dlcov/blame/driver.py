"""What every compiler's module provides: a way to run one compile again, traced."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dlcov.blame import cache, flags
from dlcov.blame.commands import CompileCommand, absolute, unwrap
from dlcov.blame.errors import TraceError, Untraceable
from dlcov.blame.fingerprint import files_in_options, stamp
from dlcov.blame.names import SourceNames
from dlcov.blame.objects import read_object
from dlcov.blame.process import Runner, scratch_directory
from dlcov.blame.reconcile import Reconciled
from dlcov.blame.toolchain import Family, Toolchain, identify
from dlcov.blame.trace import Compiled, Line, Trace, TraceRequest
from dlcov.errors import DlcovError
from dlcov.model.ledger import Ledger, Pass
from dlcov.model.paths import SourcePaths
from dlcov.settings import Settings

# What a compiler, or the choice of how to trace it, takes from the environment.
_ENVIRONMENT = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT", "GCC_EXEC_PREFIX"),
    *("COMPILER_PATH", "CCC_OVERRIDE_OPTIONS", "CXX_MODULE_MAPPER", "DLCOV_NO_PROBE"),
)
_MSVC_DRIVER = re.compile(r"clang-cl\b")
_AS_MSVC = "--driver-mode=cl"


class CannotDisable(Exception):
    """The compiler will not run without this pass. The message says why."""


@dataclass(frozen=True)
class Context:
    command: CompileCommand
    program: Sequence[str]
    arguments: Sequence[str]
    toolchain: Toolchain
    runner: Runner
    settings: Settings

    @property
    def paths(self) -> SourcePaths:
        return self.settings.paths


@contextmanager
def open_context(command: CompileCommand, settings: Settings) -> Iterator[Context]:
    """Give what a driver needs to run a command. All that it writes is removed afterwards."""
    invocation = unwrap(command)
    with scratch_directory() as scratch:
        environment = {**dict(invocation.environment), "PWD": str(command.directory)}
        runner = Runner(command.directory, scratch, environment, settings.time_limit)
        toolchain = identify(invocation, runner)
        yield Context(
            command, invocation.program, invocation.arguments, toolchain, runner, settings
        )


def untraced_lto(toolchain: Toolchain) -> Untraceable:
    remedy = "Only clang's is traced; `dlcov check` does read programs linked with any"
    if toolchain.family is Family.CLANG:
        remedy = "No link of it is known: give the link command after `--`"
    return Untraceable(f"it uses LTO, so the linker runs most passes and makes the code. {remedy}")


class Driver(ABC):
    """Runs one compile, with its output in a scratch directory."""

    source: Path
    output: Path | None = None  # the object that the build itself makes
    names: SourceNames
    has_debug_info = True  # otherwise the driver asks for it
    makes_object = True
    numbers_instructions = False  # its lines count instructions, as after debugify
    exact = False  # the compiler records its own ledger
    all_statements: str | None = None  # the flag that gives every line with code an is_stmt row

    def __init__(self, context: Context) -> None:
        self.context = context
        self.runner = context.runner
        self.notes: list[str] = []
        self.options: list[str] = []  # of the command, less those that write a file

    @abstractmethod
    def arguments(self, output: Path) -> list[str]:
        """Return a command that writes the object here, and nothing outside its directory."""

    @abstractmethod
    def trace(self, request: TraceRequest) -> Trace: ...

    @abstractmethod
    def without(self, step: Pass) -> Compiled:
        """Compile with a pass turned off, or raise CannotDisable."""

    def also_turned_off(self, step: Pass) -> list[str]:
        """Return the options that `without` adds, to stop other passes from doing its work."""
        return []

    def instruction_numbered(self, number: int) -> str | None:
        """Return the instruction that a line number stands for, where lines count instructions."""
        return None

    def why_no_code(self, line: Line, emitted: set[str]) -> str | None:
        """Say why a line that no pass saw is missing, if another build would have it."""
        return None

    def where_lost(self, step: Pass) -> str | None:
        """Say in which part of the build the watched line was lost, if it has several."""
        return None

    def as_built(self, trace: Trace, line: Line) -> Trace:
        """Where tracing had to change the code, hold a line's trace to the build's own."""
        return trace

    def method(self) -> str:
        """Name the way of tracing, where a compiler has more than one."""
        return ""

    @property
    def unit(self) -> str:
        return self.names.opened(str(self.source))

    def checked_trace(self, request: TraceRequest) -> Trace:
        trace = self.trace(request)
        if not trace.front_end and (trace.compiled.statements - trace.compiled.openers.keys()):
            raise TraceError("the trace is empty, though the object has lines")
        has_rows = trace.compiled.statements or trace.compiled.others
        if not has_rows and any(trace.last.values()):
            raise TraceError("its object has no DWARF line table, though its code has lines")
        if not self.has_debug_info:
            self.notes.append("the command does not ask for debug info, so -g was added")
        return trace

    def ledger(self, request: TraceRequest) -> Ledger:
        return Reconciled(self.checked_trace(request)).ledger(
            self.unit, str(self.context.toolchain)
        )

    def with_all_statements(self) -> Compiled:
        output = self.new_output()
        self.run(output, [self.all_statements or ""])
        return self.read(output)

    def current(self, inputs: list[Path]) -> Compiled:
        """Return the build's object if it is newer than its inputs, or else a fresh one."""
        if self.output is not None and self.built is not None:
            made = self.output.stat().st_mtime_ns
            if all(path.exists() and path.stat().st_mtime_ns <= made for path in inputs):
                return self.built
        return self.plain

    def inputs(self) -> list[Path]:
        """Return every file that the compile reads, or nothing if that is not known."""
        return []

    def option_files(self) -> list[Path]:
        """Return the files that the command's options name, such as plugins."""
        files = files_in_options(self.options, self.runner.directory, self.runner.environment)
        return [path for path in files if not path.is_relative_to(self.runner.scratch)]

    def fingerprint(self) -> str:
        """Return a digest of all that decides the compile's result, but for its `inputs`."""
        context = self.context
        return cache.key_of(
            (context.command, context.arguments, context.toolchain.identity, context.paths),
            [self.runner.environment.get(name) for name in _ENVIRONMENT],
            list(map(stamp, self.option_files())),
            # A new header can hide one that the compile read before. The object would show that.
            self.output and cache.file_digest(self.output),
        )

    def environment(self, output: Path) -> Mapping[str, str]:
        return {}

    def new_output(self) -> Path:
        return self.runner.new_directory() / "unit.o"

    def run(
        self, output: Path, extra: Sequence[str] = (), environment: Mapping[str, str] | None = None
    ) -> bytes:
        variables = {**self.environment(output), **(environment or {})}
        return self.runner.run([*self.arguments(output), *extra], variables)

    def objects_with(self, extra: Sequence[str]) -> list[Path]:
        """Compile as the build does, but for some more flags, and return the objects."""
        output = self.new_output()
        self.run(output, extra)
        return [output]

    def read(self, output: Path) -> Compiled:
        if not output.exists():
            raise TraceError("the compile wrote no object file")
        return read_object(output, self.context.paths)

    @cached_property
    def plain(self) -> Compiled:
        output = self.new_output()
        self.run(output)
        return self.read(output)

    @cached_property
    def built(self) -> Compiled | None:
        """The build's own object, if it has one."""
        if self.output is None or not self.output.is_file():
            return None
        try:
            return read_object(self.output, self.context.paths)
        except DlcovError:
            return None

    def verify(self, traced: Compiled) -> None:
        """Make sure that tracing changed nothing. The build's object saves a compile."""
        if self.built is not None and self.built.code == traced.code:
            return
        if self.plain.code != traced.code:
            raise TraceError(
                "the traced object's code differs from that of a plain compile, so the trace "
                "does not describe your build. Is the compile reproducible?"
            )
        command = self.context.command
        if self.built is not None and (command.source or command.feeds):
            self.notes.append(
                f"{self.output} is not what its command makes now, so it is out of date; "
                "the figures are for a fresh compile"
            )


class CDriver(Driver):
    """A compiler with the command line of `cc`."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        command = context.command
        if _MSVC_DRIVER.match(Path(context.program[0]).name) or _AS_MSVC in context.arguments:
            raise Untraceable("it has MSVC's command line (clang-cl), which is not traced")
        self.flags = flags.parse(context.arguments)
        self.options = self.flags.options
        self.input = flags.choose_input(self.flags, command.directory, command.source)
        self.source = absolute(command.directory, self.input)
        self.has_debug_info = bool(self.flags.debug)
        if len(self.flags.architectures) > 1:  # the build's object is fat, and so is not compared
            first = self.flags.architectures[0]
            self.notes.append(f"of several architectures, only the first, {first}, is compiled")
        elif not self.flags.links:
            written = self.flags.output or command.output or self.source.with_suffix(".o").name
            self.output = absolute(command.directory, str(written))
        self.names = SourceNames(
            context.paths,
            str(command.directory),
            self.flags.prefix_maps,
            self.flags.compilation_directory,
        )
        self.dependencies = self.runner.scratch / "unit.d"

    def _require_machine_code(self) -> None:
        if self.flags.lto:
            raise untraced_lto(self.context.toolchain)

    def checked_trace(self, request: TraceRequest) -> Trace:
        self._require_machine_code()
        return super().checked_trace(request)

    def read(self, output: Path) -> Compiled:
        self._require_machine_code()
        return super().read(output)

    def common_arguments(self) -> list[str]:
        debug = [] if self.flags.debug else ["-g"]
        # With -w, -Werror cannot fail on an option that tracing adds or leaves unused.
        options = [*self.options, *debug, "-w", *self.flags.languages[self.input]]
        return [*self.context.program, *options, self.input]

    def arguments(self, output: Path) -> list[str]:
        side_file = ["-MD", "-MF", str(self.dependencies), "-MT", "unit"]
        return [*self.common_arguments(), "-c", "-o", str(output), *side_file]

    def inputs(self) -> list[Path]:
        if not self.dependencies.exists():
            listing = ["-M", "-MF", str(self.dependencies), "-MT", "unit"]
            environment = self.environment(self.new_output())
            self.runner.run([*self.common_arguments(), *listing], environment)
        return flags.read_dependencies(self.dependencies, self.context.command.directory)
