"""LLVM's opt. It makes no object, so the lines of its last IR are final."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dlcov.blame.commands import absolute
from dlcov.blame.driver import Context
from dlcov.blame.llvm import LlvmDriver
from dlcov.blame.llvm_dumps import DumpSection, Ir, Metadata, definitions
from dlcov.blame.llvm_text import FINAL_IR
from dlcov.blame.names import SourceNames
from dlcov.blame.trace import Compiled, Line, Trace
from dlcov.debugger.landing import Landings
from dlcov.errors import UsageError
from dlcov.text import text_of

_OUTPUT = re.compile(r"--?(o|pass-remarks-output|info-output-file|thin-link-bitcode-file)(=.*)?")
_FORMAT = re.compile(r"--?(S|disable-output)")
_LEADING_DEBUGIFY = re.compile(r"^(--?(?:passes|p)=)?debugify,")
_DEBUGIFY_OPTION = re.compile(r"--?(enable-)?debugify")
_IR_SUFFIXES = (".ll", ".bc", ".mir")


def input_files(options: list[str], directory: Path) -> list[str]:
    """Return the words that may be an LLVM tool's input, and not an option's value."""
    files = [word for word in options if word[:1] != "-" and os.path.isfile(directory / word)]
    return [word for word in files if word.endswith(_IR_SUFFIXES)] or files


def not_in_input(line: Line, source: Path) -> str:
    reason = f"No instruction of {source.name} has this line"
    if Path(line.file).name == source.name:
        return f"{reason}. Ask for a line of the source that its debug info names."
    return f"{reason}: it never had code, or lost it before that file was written."


class Opt(LlvmDriver):
    has_back_end = False
    makes_object = False
    inline_remarks = ("-pass-remarks=inline",)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        words = iter(context.arguments)
        for word in words:
            output = _OUTPUT.fullmatch(word)
            if output and output[2] is None:
                next(words, None)
            elif not output and not _FORMAT.fullmatch(word):
                self.options.append(word)
        directory = context.command.directory
        files = input_files(self.options, directory)
        if not files:
            raise UsageError("the opt command must name an IR file that exists")
        self.source = absolute(directory, files[-1])
        self.names = SourceNames(context.paths, str(directory))
        self._located = b""  # the input, as debugify numbered it
        self._debugify(files[-1])

    def _debugify(self, input_file: str) -> None:
        """Run a leading debugify on its own, so that its lines are the front end's."""
        options = [_LEADING_DEBUGIFY.sub(r"\1", word) for word in self.options]
        options = [word for word in options if not _DEBUGIFY_OPTION.fullmatch(word)]
        if options == self.options:
            return
        located = str(self.new_output())
        levels = [word for word in options if "-debugify-level=" in word]
        step = [input_file, "-passes=debugify", *levels, "-S", "-o", located]
        self.runner.run([*self.context.program, *step])
        self.options = [located if word == input_file else word for word in options]
        module = Path(located).read_bytes()
        # It leaves alone a module that has debug info.
        self.numbers_instructions = b"\n!llvm.debugify = " in module
        if self.numbers_instructions:
            # It puts the input in the directory "/", where the input is not.
            module = module.replace(b', directory: "/")', b', directory: "")', 1)
            Path(located).write_bytes(module)
            self._located = module

    def instruction_numbered(self, number: int) -> str | None:
        metadata, dialect = Metadata(self._located), Ir(text_of)
        for _, body in definitions(self._located):
            for piece in dialect.split(metadata.spell_out(body)):
                statement = dialect.statement(piece)
                if statement and statement.line and statement.line.number == number:
                    return statement.code
        return None

    def why_no_code(self, line: Line, emitted: set[str]) -> str | None:
        return None if self.numbers_instructions else not_in_input(line, self.source)

    def arguments(self, output: Path) -> list[str]:
        return [*self.context.program, *self.options, "-S", "-o", str(output)]

    def llvm_options(self, options: Iterable[str]) -> list[str]:
        return list(options)

    def load_plugin(self, plugin: Path) -> list[str]:
        return [f"-load-pass-plugin={plugin}"]

    def dumps(self, output: Path, options: list[str]) -> Iterator[DumpSection]:
        yield from super().dumps(output, options)
        yield DumpSection(FINAL_IR, output.read_bytes())

    def outcome(self, output: Path, trace: Trace) -> Compiled:
        lines = frozenset(line for held in trace.last.values() for line in held)
        return Compiled(lines, landings=Landings.of_statements(lines))

    def verify(self, traced: Compiled) -> None:
        """There is no code to compare."""
