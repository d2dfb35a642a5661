"""Helpers for tests that measure files."""

import shutil
import subprocess
from pathlib import Path

import pytest

from dlcov.measure.build import measure_build
from dlcov.settings import Settings
from dlcov.workers import LocalWorkers
from tests.tools import need

FORMS_SCRIPT = Path(__file__).with_name("forms.sh")
FORM_TOOLS = ("gcc", "g++", "clang-19", "clang-22", "ld.lld-22", "llvm-ar-22", "dwz", "eu-strip")
WINDOWS_GCC = "x86_64-w64-mingw32-gcc"


def measure(*paths, cache=None, workers=None, **settings):
    settings.setdefault("source_root", "/src")
    settings["source_root"] = str(settings["source_root"])
    return measure_build(paths, Settings(**settings), workers or LocalWorkers(1), cache)


def measure_bytes(tmp_path, data, name="prog", **settings):
    (tmp_path / name).write_bytes(bytes(data))
    return measure(tmp_path / name, **settings)


def byte_counts(totals):
    return totals.located_bytes, totals.line_zero_bytes, totals.unmapped_bytes


def by_path(snapshot):
    return {artifact.path: artifact for artifact in snapshot.artifacts}


def functions(snapshot):
    return {function.name: function for unit in snapshot.units() for function in unit.functions}


def lines(snapshot):
    return {
        (unit.files[each.file], line)
        for unit in snapshot.units()
        for function in unit.functions
        for each in function.lines
        for line in each.statements
    }


def stored(snapshot):
    """All of a snapshot that is recorded. Its digests stand for the rest."""
    return snapshot.summary, snapshot.artifacts, snapshot.files, snapshot.ledgers


def run(directory, tool, *arguments):
    subprocess.run([need(tool), *map(str, arguments)], cwd=directory, check=True)


class Forms:
    """Builds the forms of forms.sh on demand, once each."""

    def __init__(self, directory):
        self.directory = directory
        self.sources = directory / "_src"

    def __call__(self, name):
        if not (self.directory / name).exists():
            if name.endswith("gold") and shutil.which("ld.gold") is None:
                pytest.skip("binutils stopped including gold in 2.44")
            for tool in (*FORM_TOOLS, *["rustc"] * name.startswith("rust")):
                need(tool)
            if name in ("coff-bigobj", "pe-gnu", "pe-zdebug"):
                need(WINDOWS_GCC)
            command = [FORMS_SCRIPT, self.directory, f"^{name}$"]
            done = subprocess.run(command, check=True, capture_output=True, text=True)
            assert done.stdout == ""
        return self.directory / name

    def measure(self, name, *files, **settings):
        paths = [self(name) / file for file in files] or [self(name)]
        return measure(*paths, source_root=self.sources, **settings)


class MemoryCache:
    def __init__(self):
        self.entries = {}
        self.saves = 0

    def load(self, keys):
        return {key: self.entries[key] for key in keys if key in self.entries}

    def save(self, key, entry):
        self.entries[key] = entry
        self.saves += 1
