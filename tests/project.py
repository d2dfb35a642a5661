"""A real C project to build, edit and check: a copy of examples/wordfreq."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import dlcov
from tests.tools import need

EXAMPLE = Path(__file__).parent.parent / "examples" / "wordfreq"


class Project:
    def __init__(self, root, compiler="gcc"):
        self.root = root
        self.compiler = need(compiler)
        self.out = root / "build"
        self.db = str(root.parent / "history.db")
        shutil.copytree(EXAMPLE, root)
        self.out.mkdir()

    def run(self, *command):
        done = subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def compile(self, source, *flags):
        self.run(self.compiler, *flags, "-c", source, "-o", f"build/{Path(source).stem}.o")

    def link(self, *flags):
        objects = sorted(f"build/{path.name}" for path in self.out.glob("*.o"))
        self.run(self.compiler, *flags, *objects, "-o", "build/prog")

    def build(self, level="-O2", *flags, debug="-g"):
        for stale in self.out.glob("*.o"):
            stale.unlink()
        for source in sorted(self.root.glob("*.c")):
            self.compile(source.name, debug, level, *flags)
        self.link()
        return self

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def sources(self):
        return sorted(self.root.glob("*.[ch]"))

    def git(self, *arguments):
        return self.run(need("git"), *arguments)

    def commit(self, subject="change"):
        if not (self.root / ".git").exists():
            self.git("init", "--initial-branch=main")
            (self.root / ".gitignore").write_text("build/\n")
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def settings(self, **settings):
        defaults = {"db": self.db, "source_root": str(self.root), "jobs": 1}
        return dlcov.load_settings(**{**defaults, **settings})

    def check(self, path=None, **settings):
        return dlcov.check(path or self.out, self.settings(**settings))

    def accept(self):
        return dlcov.accept(settings=self.settings())

    def cli(self, *arguments, **keywords):
        """Run the real program in the project, with its default history."""
        command = [sys.executable, "-m", "dlcov", *map(str, arguments)]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, **keywords)

    def cli_json(self, *arguments):
        done = self.cli(*arguments, "--format", "json")
        return done.returncode, json.loads(done.stdout)


def failures(result):
    return {(finding.rule.value, finding.file) for finding in result.findings if finding.fails}
