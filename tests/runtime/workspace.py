"""Small programs to trace. A comment `// yes` or `// no` says whether its line runs."""

import io
import os
import subprocess
import sys
from unittest import mock

import pytest

import dlcov
from dlcov.cli.main import main
from tests.tools import need

HEADERS = ("dlfcn", "pthread", "signal", "stdio", "stdlib", "string", "unistd", "sys/wait")
INCLUDES = "".join(f"#include <{name}.h>\n" for name in HEADERS)


class Workspace:
    def __init__(self, root):
        self.root = root
        self.sources = {}

    def build(self, name, source, *flags, output="prog", compiler="gcc"):
        source = INCLUDES + source if name.endswith(".c") else source
        if self.sources.get(name) != source:
            (self.root / name).write_text(source)
        self.sources[name] = source
        (self.root / output).parent.mkdir(exist_ok=True)
        self.run(compiler, "-g", name, *flags, "-o", output)
        return f"./{output}"

    def run(self, tool, *arguments):
        subprocess.run([need(tool), *arguments], cwd=self.root, check=True)

    def settings(self, **settings):
        return dlcov.load_settings(source_root=str(self.root), jobs=1, **settings)

    def trace(self, *command, time_limit=60, **keywords):
        return dlcov.trace(command, settings=self.settings(time_limit=time_limit), **keywords)

    def command(self, *arguments):
        return [sys.executable, "-m", "dlcov", *arguments]

    def cli(self, *arguments):
        """Run the program in this process, which saves its start-up."""
        streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
        with (
            mock.patch.multiple(
                sys, argv=["dlcov", *arguments], stdout=streams[0], stderr=streams[1]
            ),
            mock.patch.dict(os.environ, DLCOV_JOBS="1"),
            pytest.raises(SystemExit) as leaving,
        ):
            main()
        texts = [stream.buffer.getvalue().decode() for stream in streams]
        return subprocess.CompletedProcess(arguments, leaving.value.code or 0, *texts)

    def spawn(self, *arguments, **keywords):
        return subprocess.run(self.command(*arguments), capture_output=True, text=True, **keywords)

    def marked(self, word):
        return {
            (name, number)
            for name, source in self.sources.items()
            for number, text in enumerate(source.splitlines(), 1)
            if text.endswith(f"// {word}")
        }

    def verdicts(self, trace, word):
        return {line.verdict for line in trace.lines if (line.file, line.line) in self.marked(word)}

    def expect_marks(self, trace, exit_code=0):
        stops = {(line.file, line.line) for line in trace.lines if line.stops}
        assert self.marked("yes")
        assert self.marked("yes") - stops == set()
        assert self.marked("no") & stops == set()
        assert trace.exit_code == exit_code
