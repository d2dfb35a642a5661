"""A link that optimizes bitcode. The probe runs in the compiles that feed it, and then in lld."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from dlcov.blame import events
from dlcov.blame.clang import Clang
from dlcov.blame.commands import CompileCommand, absolute
from dlcov.blame.driver import CannotDisable, Context, open_context
from dlcov.blame.errors import Untraceable
from dlcov.blame.fingerprint import files_in_options
from dlcov.blame.llvm import LlvmDriver, SavedModule, machine_passes, saved_modules
from dlcov.blame.lto.discovery import object_of, parsed
from dlcov.blame.lto.joining import RUNS_PER_PART, LinkedHistory, joined, was_lost_in_linker
from dlcov.blame.lto.link_line import BitcodeInput, bitcode_inputs, quiet_words
from dlcov.blame.names import SourceNames, llvm_spellings
from dlcov.blame.objects import read_object
from dlcov.blame.probe import NoProbe
from dlcov.blame.probe_trace import ProbeReader
from dlcov.blame.trace import Compiled, Line, Trace, TraceRequest
from dlcov.model.ledger import Pass, Stage

_TARGET_OPTION = re.compile(r"--target=.*|-m(32|64|x32)")
_NOT_ELF = re.compile(rb"^(wasm\d+-|\S+-(apple|windows|mingw32|cygwin|uefi)\b)", re.MULTILINE)
_LLD = re.compile(r"-fuse-ld=.*lld.*|--ld-path=.*lld.*")
_UNKNOWN_COMPILE = (
    "No code of it reached the linker: it never had any, or lost it when its source was compiled. "
    "To trace that compile too, name the build with -p, or put the source in the link command."
)


class _ToBitcode(Clang):
    """One of the compiles that feed a link."""

    has_back_end = False
    value_names = ()  # they would make the bitcode differ from the build's
    made: bytes

    def read(self, output: Path) -> Compiled:
        self.made = output.read_bytes()
        return Compiled(frozenset())

    def verify(self, traced: Compiled) -> None:
        """The linked code is compared."""


class LtoLink(LlvmDriver):
    all_statements = Clang.all_statements

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        command, directory = context.command, context.command.directory
        self.feeds = command.feeds or ()
        self.source = self.output = absolute(directory, parsed(command).output or "a.out")
        first = self.feeds[0] if self.feeds else command
        own = parsed(first)
        self.names = SourceNames(
            context.paths, str(first.directory), own.prefix_maps, own.compilation_directory
        )
        self.options = quiet_words(context.arguments)
        self.linker = context.toolchain.home / "ld.lld"
        self.runner.extend_time_limit(max(len(self.feeds), len(self.bitcode)))
        self._replaced: dict[CompileCommand, Path] = {}  # by bitcode that the build does not have
        self._traced: list[CompileCommand] = []
        self._inputs: list[Path] = []
        self._parts = 0  # the traces that came before the linker's
        self._in_linker = False  # the watched line got that far

    @cached_property
    def bitcode(self) -> list[BitcodeInput]:
        return list(bitcode_inputs(self.options, self.runner.directory))

    @property
    def _uses_lld(self) -> bool:
        return any(map(_LLD.fullmatch, self.options))

    def llvm_options(self, options: Iterable[str]) -> list[str]:
        return _for_linker(f"--mllvm={option}" for option in options)

    def load_plugin(self, plugin: Path) -> list[str]:
        return _for_linker([f"--load-pass-plugin={plugin}", "--trace"])

    def find_probe(self) -> Path:
        target = self.runner.run([*self.context.program, *self.options, "-w", "-dumpmachine"])
        if _NOT_ELF.search(target):
            raise Untraceable("LTO is traced only where it links ELF: compile without -flto")
        if not self.linker.exists():
            major = self.context.toolchain.version.partition(".")[0]
            raise Untraceable(f"tracing LTO needs the lld of this clang: install lld-{major}")
        try:
            return super().find_probe()
        except NoProbe as reason:
            raise Untraceable(f"tracing LTO needs the probe, but {reason}") from reason

    def option_files(self) -> list[Path]:
        own = [self.linker, *super().option_files(), *(found.path for found in self.bitcode)]
        for feed in self.feeds:
            own += files_in_options(parsed(feed).options, feed.directory, self.runner.environment)
        return list(dict.fromkeys(own))

    def inputs(self) -> list[Path]:
        return list(dict.fromkeys([*self._inputs, *(found.path for found in self.bitcode)]))

    def arguments(self, output: Path) -> list[str]:
        # One module at a time, so that their dumps do not mix.
        own = _for_linker(["--thinlto-jobs=1", f"--lto-obj-path={output.parent}/native"])
        linker = ["-fuse-ld=lld", f"--ld-path={self.linker}"]
        program = ["-o", str(output.parent / "program")]
        return [*self.context.program, *self._words(), "-w", *linker, *own, *program]

    def _words(self) -> list[str]:
        """Put fresh bitcode in place of a source or a stale object, or ahead of its library."""
        words = list(self.options)
        for feed, fresh in self._replaced.items():
            old = object_of(feed) or feed.source
            places = [absolute(self.runner.directory, word) for word in words]
            if old in places:
                words[places.index(old)] = str(fresh)
            elif found := self._input_of(feed):
                at = words.index(found.word)
                at -= words[at - 1 : at] == ["-Xlinker"]
                words[at:at] = _for_linker(["--start-lib", str(fresh), "--end-lib"])
        return words

    def _input_of(self, feed: CompileCommand) -> BitcodeInput | None:
        return self._by_content.get(_content(object_of(feed)))

    @cached_property
    def _by_content(self) -> dict[bytes, BitcodeInput]:
        return {found.data: found for found in self.bitcode}

    def read(self, output: Path) -> Compiled:
        """Return the lines of the code that LTO made, without those of the other objects."""
        natives = sorted(map(str, output.parent.glob("native*")))
        if not natives:
            raise Untraceable("it links no bitcode")
        self.runner.run([str(self.linker), "-r", *natives, "-o", str(output)])
        program = read_object(output.parent / "program", self.context.paths)
        return replace(super().read(output), code=program.code)

    def verify(self, traced: Compiled) -> None:
        if not self._uses_lld:
            self.notes.append(
                "only lld can load the probe, so it stood in for the build's linker, "
                "which may make slightly different code"
            )
            self.built = None
        super().verify(traced)

    @contextmanager
    def _compiling(self, feed: CompileCommand) -> Iterator[_ToBitcode]:
        """Give a feed's driver, and link what it makes from now on."""
        with open_context(feed, self.context.settings) as context:
            driver = _ToBitcode(context)
            if not driver.has_debug_info and driver.output is not None:
                driver.flags.debug = True  # the build leaves -g out here, so none is added
            yield driver
        self.notes += [note for note in driver.notes if note not in self.notes]
        self._replaced.pop(feed, None)
        if driver.made != _content(driver.output):
            self._replaced[feed] = self.runner.new_directory() / f"{driver.source.name}.o"
            self._replaced[feed].write_bytes(driver.made)

    def _trace_ir(self, request: TraceRequest) -> tuple[Trace, list[str]]:
        assert self.probe is not None
        compiles = self._trace_feeds(replace(request, machine=False))
        output = self.new_output()
        options, environment = self.probe_settings(self.probe, request)
        said, reports = self._link(output, options, environment)
        history = LinkedHistory.after(compiles.values())
        modules = [self._read_report(report, request, history) for report in reports]
        loaded = set(os.fsdecode(said).splitlines())
        self._traced = [feed for feed in compiles if self._was_linked(feed, loaded)]
        before = [compiles[feed] for feed in self._traced]
        if request.watch is None or not any(request.watch in t.front_end for t in before + modules):
            known = {self._input_of(feed) for feed in self.feeds}
            given = [each for each in self.bitcode if each not in known and each.is_among(loaded)]
            before += [self._as_given(found) for found in given]
        self._parts = len(before)
        trace = joined(before, modules)
        trace.history, trace.compiled = history, self.read(output)
        if not trace.front_end:
            raise Untraceable("its bitcode is compiled without -g")
        if request.watch is not None:
            self._in_linker = was_lost_in_linker(request.watch, modules, trace)
        return trace, list(dict.fromkeys(machine_passes(said)))

    def _trace_feeds(self, request: TraceRequest) -> dict[CompileCommand, Trace]:
        """Trace the compiles that bear on the request, and run those whose object is missing."""
        watched = request.watch and request.watch.file
        holding = [feed for feed in self.feeds if self.names.opened(str(feed.source)) == watched]
        traces = {}
        for feed in self.feeds:
            if feed in holding or not holding:
                with self._compiling(feed) as driver:
                    traces[feed] = driver.trace(request)
                    self._inputs += driver.inputs()
                    self.has_debug_info &= driver.has_debug_info or driver.output is not None
            elif feed not in self._replaced and not _content(object_of(feed)):
                self._recompile([feed], lambda driver: driver.plain)
        return traces

    def _recompile(
        self, feeds: Sequence[CompileCommand], compile_it: Callable[[_ToBitcode], object]
    ) -> None:
        for feed in feeds:
            with self._compiling(feed) as driver:
                compile_it(driver)

    def _was_linked(self, feed: CompileCommand, loaded: set[str]) -> bool:
        if feed in self._replaced:
            return str(self._replaced[feed]) in loaded
        found = self._input_of(feed)
        return found is None or found.is_among(loaded)

    def _link(
        self, output: Path, options: list[str], environment: Mapping[str, str]
    ) -> tuple[bytes, list[Path]]:
        """Link under the probe, and return what was printed and the report on each module."""
        own = {"DLCOV_PROBE_OUTPUT": f"{output.parent}/events", "DLCOV_PROBE_EACH_MODULE": "1"}
        said = self.run(output, options, {**environment, **own})
        reports = [path for path in output.parent.glob("events.*") if path.name[7:].isdigit()]
        return said, sorted(reports, key=lambda path: int(path.suffix[1:]))

    def _read_report(self, report: Path, request: TraceRequest, history: LinkedHistory) -> Trace:
        reader = ProbeReader(self.names, request.watch, request.variable)
        reader.history = history
        return reader.read(events.read_events(report))

    def _as_given(self, found: BitcodeInput) -> Trace:
        """Read bitcode whose compile is not known. Its lines stand for the front end's."""
        assert self.probe is not None
        bitcode = self.new_output().with_suffix(".bc")
        bitcode.write_bytes(found.data)
        report = bitcode.with_suffix(".events")
        target = [word for word in self.options if _TARGET_OPTION.fullmatch(word)]
        command = [*self.context.program, *target, "-w", "-O0", "-c", "-emit-llvm", str(bitcode)]
        self.runner.run(
            [*command, f"-fpass-plugin={self.probe}", "-o", os.devnull],
            {"DLCOV_PROBE_OUTPUT": str(report)},
        )
        read = ProbeReader(self.names, None).read(events.read_events(report))
        return Trace(front_end=read.front_end, last=read.last, names=read.names)

    def why_no_code(self, line: Line, emitted: set[str]) -> str | None:
        for feed in self.feeds:
            if self.names.opened(str(feed.source)) == line.file:
                native = replace(feed, arguments=(*feed.arguments, "-fno-lto"))
                with open_context(native, self.context.settings) as context:
                    return Clang(context).why_no_code(line, emitted)
        known = {self._input_of(feed) for feed in self.feeds}
        return None if known.issuperset(self.bitcode) else _UNKNOWN_COMPILE

    def where_lost(self, step: Pass) -> str | None:
        return (
            f"That was {'in the link' if self._in_linker else 'in its compile, before the link'}."
        )

    def with_all_statements(self) -> Compiled:
        if not self._traced:
            raise CannotDisable("that takes the compile command")
        self._recompile(self._traced, _ToBitcode.with_all_statements)
        output = self.new_output()
        self.run(output)
        return self.read(output)

    def without(self, step: Pass) -> Compiled:
        """Turn a pass off in the compiles that were traced, and in the linker."""
        assert self.probe is not None
        required = CannotDisable(f"{self.context.toolchain} always runs {step.name}")
        if "isel" in step.name or " " in step.name:
            raise required
        was_skipped = False
        for feed in self._traced if step.stage is Stage.IR else ():
            with suppress(CannotDisable):
                self._recompile([feed], lambda driver: driver.without(step))
                was_skipped = True
        output = self.new_output()
        skipping = {"DLCOV_PROBE_SKIP": "\n".join(llvm_spellings(step.name))}
        _, reports = self._link(
            output, [*self.load_plugin(self.probe), *self.also_turned_off(step)], skipping
        )
        reported = (event for report in reports for event in events.read_events(report))
        if not (was_skipped or any(isinstance(event, events.PassSkipped) for event in reported)):
            raise required
        return self.read(output)

    def modules_before(self, runs: Iterable[int]) -> dict[int, SavedModule]:
        assert self.probe is not None
        wanted: dict[int, list[int]] = {}
        for part, run in (divmod(run, RUNS_PER_PART) for run in runs):
            wanted.setdefault(part, []).append(run)
        saved = {}
        for part, feed in enumerate(self._traced):
            with open_context(feed, self.context.settings) as context:
                modules = _ToBitcode(context).modules_before(wanted[part]) if part in wanted else {}
                for run, module in modules.items():
                    kept = Path(shutil.copy(module.path, self.runner.new_directory()))
                    saved[part * RUNS_PER_PART + run] = replace(module, path=kept)
        in_linker = {run for part, own in wanted.items() if part >= self._parts for run in own}
        if in_linker:
            options = [*self.load_plugin(self.probe), *self.llvm_options(["-print-before=none"])]
            capture = {"DLCOV_PROBE_CAPTURE": "\n".join(map(str, in_linker))}
            _, reports = self._link(self.new_output(), options, capture)
            for part, report in enumerate(reports, self._parts):
                modules = saved_modules(report)
                saved |= {part * RUNS_PER_PART + run: each for run, each in modules.items()}
        return saved


def _for_linker(options: Iterable[str]) -> list[str]:
    return [word for option in options for word in ("-Xlinker", option)]


def _content(path: Path | None) -> bytes:
    return path.read_bytes() if path is not None and path.is_file() else b""
