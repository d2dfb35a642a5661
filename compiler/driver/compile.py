"""One source file, from C or IR text to assembly."""

import re
import sys
from dataclasses import replace
from pathlib import Path

from compiler.driver.arguments import Invocation, Source
from compiler.driver.codegen import MACHINE_PASSES, CodegenOptions, generate
from compiler.driver.tools import ToolFailed, Tools
from compiler.errors import InputError, UnsupportedError
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.module import Module
from compiler.ir.parser import parse_module
from compiler.ir.printer import print_module
from compiler.ir.verifier import verify_module
from compiler.mir.errors import UnsupportedFeature
from compiler.passes.pipeline import PipelineOptions, optimize
from compiler.tracking.tracker import Tracker
from compiler.x86.emit import Listing, Sections

_ASSEMBLER_PLACE = re.compile(r"^<stdin>:(\d+):\d+: (\w+):", re.MULTILINE)
# Hardening and patching that a function can ask for: the IR's attribute, and its name in C.
_IGNORED_ATTRIBUTES = {
    '"zero-call-used-regs"': "zero_call_used_regs",
    '"patchable-function-entry"': "patchable_function_entry",
    "fn_ret_thunk_extern": "function_return",
    "speculative_load_hardening": "speculative_load_hardening",
}
_TURNED_OFF = ("skip", "0")


class Compilation:
    """`extra_flags` go to the front end, for this source only."""

    def __init__(
        self, invocation: Invocation, tools: Tools, source: Source, extra_flags: list[str]
    ) -> None:
        self._invocation = invocation
        self._tools = tools
        self._source = source
        self._extra_flags = extra_flags
        # Standard input can be read only once, and a refusal may need the source again.
        self._stdin: str | None = None
        if source.path == "-":
            self._stdin = sys.stdin.buffer.read().decode("utf-8", "surrogateescape")

    def run(self, producer: str) -> Listing:
        """The assembly text or, with -emit-llvm, the optimized IR."""
        try:
            return self._compile(self._front_end(), producer)
        except UnsupportedFeature as error:
            raise UnsupportedError(f"{self._place_of(error)}: {error}") from error

    def name_source_lines(self, listing: Listing, diagnostics: str) -> str:
        """Put the place of each asm statement into what the assembler said about `listing`."""
        if not listing.inline or not _ASSEMBLER_PLACE.search(diagnostics):
            return diagnostics
        # -g never changes the code, so both listings have the same statements.
        located = self._compile_with_lines() or listing

        def reword(match: re.Match[str]) -> str:
            index = listing.inline_at(int(match[1]))
            if index is None:
                return match[0]
            loc = located.inline[index].loc
            what = "file-scope assembly" if loc is None else "inline assembly"
            return f"{self._describe(loc)}: {match[2]}: in {what}:"

        return _ASSEMBLER_PLACE.sub(reword, diagnostics)

    def _front_end(self) -> str:
        invocation, (path, language) = self._invocation, self._source
        if language == "ir":
            return self._stdin or Path(path).read_text("utf-8-sig", "surrogateescape")
        command = [*self._tools.clang, *invocation.parsing_flags, *self._extra_flags]
        command += ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"]
        return self._tools.run([*command, "-x", language, path], self._stdin, capture=True)

    def _compile(self, text: str, producer: str) -> Listing:
        invocation = self._invocation
        name = self._source.path
        is_c = self._source.language != "ir"
        module = parse_module(text, f"IR of {name}" if is_c else name, is_from_clang=is_c)
        tracker = Tracker(
            enabled=not invocation.has("--no-tracking"),
            track_origins=invocation.has("--track-origins"),
        )
        pipeline = self._pipeline_options()
        # IR that no front end made may be malformed, and the passes rely on it not being so.
        if not is_c:
            verify_module(module)
        if "-w" not in invocation.front_end_flags + self._extra_flags:
            _warn_of_ignored_attributes(module, name)
        optimize(module, pipeline, tracker)
        if invocation.has("-emit-llvm"):
            result = Listing([print_module(module).removesuffix("\n")])
        else:
            options = CodegenOptions(
                producer,
                invocation.level > 0,
                Sections(invocation.has("-ffunction-sections"), invocation.has("-fdata-sections")),
                pipeline.verify_each,
                self._names("--print-after"),
            )
            result = generate(module, options, tracker)
        for fault in tracker.faults():
            print(f"dlcc: warning: {fault}", file=sys.stderr)
        return result

    def _names(self, option: str) -> list[str]:
        return [
            name for value in self._invocation.options.get(option, []) for name in value.split(",")
        ]

    def _pipeline_options(self) -> PipelineOptions:
        invocation = self._invocation
        limit = invocation.options.get("--pass-limit", [None])[-1]
        if limit is not None and not limit.isdecimal():
            raise InputError(f"--pass-limit needs a number of passes, not '{limit}'")
        for name in self._names("--skip-pass"):
            if name in MACHINE_PASSES:
                raise InputError(f"the machine pass '{name}' cannot be skipped")
        return PipelineOptions(
            level=invocation.level,
            load_passes=[Path(path) for path in invocation.options.get("--load-pass", [])],
            skip=self._names("--skip-pass"),
            limit=None if limit is None else int(limit),
            print_after=[
                name for name in self._names("--print-after") if name not in MACHINE_PASSES
            ],
            verify_each=invocation.has("--verify-each"),
        )

    def _place_of(self, error: UnsupportedFeature) -> str:
        if error.loc is None:
            try:
                self._compile_with_lines()
            except UnsupportedFeature as located:
                error = located
        return self._describe(error.loc)

    def _compile_with_lines(self) -> Listing | None:
        """Without -g there are no lines, so compile again with them to find the one to name."""
        if self._invocation.debug_flag is not None:
            return None
        options = {**self._invocation.options, "--print-after": []}
        self._invocation = replace(self._invocation, debug_flag="-g", options=options)
        self._extra_flags = [*self._extra_flags, "-w"]
        try:
            return self._compile(self._front_end(), "")
        except ToolFailed:
            return None

    def _describe(self, loc: DebugLoc | None) -> str:
        if loc is None or loc.scope is None or not loc.line:
            return self._source.path
        path = Path(loc.scope.path)
        shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        return f"{shown}:{loc.line}" + (f":{loc.column}" if loc.column else "")


def _warn_of_ignored_attributes(module: Module, path: str) -> None:
    for function in module.definitions():
        for key, name in _IGNORED_ATTRIBUTES.items():
            if key in function.attributes and function.attributes[key] not in _TURNED_OFF:
                message = f"the attribute '{name}' is ignored (in '{function.name}')"
                print(f"dlcc: warning: {path}: {message}", file=sys.stderr)
