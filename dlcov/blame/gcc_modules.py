"""GCC's C++ modules: imports come from the build, and the unit's own interface goes to scratch.

A *mapper* tells GCC where each module's compiled interface is. Without one, all are in gcm.cache.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from dlcov.blame.errors import TraceError, Untraceable
from dlcov.blame.flags import Flags
from dlcov.blame.process import Runner

_DEFAULT_ROOT = "gcm.cache"
_SWITCH = re.compile(r"-f(no-)?modules(-ts)?")
_SERVER = re.compile(r"[|=<]|.*:\d+(\?.*)?$")
_DECLARATION = re.compile(
    rb"^\s*(export\s+)?module\s+([\w.\x80-\xff]+)\s*(?::\s*([\w.\x80-\xff]+))?", re.MULTILINE
)


@dataclass(frozen=True)
class ModuleMap:
    root: Path
    files: dict[str, str]  # by module or header unit; relative to the root

    @classmethod
    def read(cls, mapper: str | None, directory: Path) -> "ModuleMap":
        """Read the value of -fmodule-mapper, as a compile in this directory would."""
        if not mapper:
            return cls._default(directory / _DEFAULT_ROOT)
        if _SERVER.match(mapper):
            raise Untraceable("its module mapper is a server, which would write into the build")
        name, _, prefix = mapper.partition("?")
        try:
            text = os.fsdecode((directory / name).read_bytes())
        except OSError as error:
            raise TraceError(
                f"cannot read the module mapper {name}: {error.strerror}; run the build first"
            ) from error
        files: dict[str, str] = {}
        for line in text.splitlines():
            words = line.strip().split(maxsplit=2 if prefix else 1)
            if prefix:
                words = words[1:] if words[:1] == [prefix] else []
            if words:
                files.setdefault(words[0], words[1] if words[1:] else _default_file(words[0]))
        return cls(directory / files.pop("$root", _DEFAULT_ROOT), files)

    @classmethod
    def _default(cls, root: Path) -> "ModuleMap":
        names = (str(path.relative_to(root)) for path in sorted(root.rglob("*.gcm")))
        return cls(root, {_default_module(name): name for name in names})

    def write(self, exported: str | None, scratch: Path) -> Path:
        """Write a mapper by which the module that a unit exports lands in the scratch directory."""
        own = {} if exported is None else {exported: str(scratch / "unit.gcm")}
        entries = {"$root": str(self.root), **self.files, **own}
        mapper = scratch / "modules.map"
        mapper.write_bytes(os.fsencode("".join(f"{name} {at}\n" for name, at in entries.items())))
        return mapper


class GccModules:
    """The modules of one compile, if it uses any."""

    def __init__(self, flags: Flags, runner: Runner) -> None:
        self._runner = runner
        self._map: ModuleMap | None = None
        self._options: list[str] | None = None
        self._exported: str | None = None
        switches = [word for word in flags.options if _SWITCH.fullmatch(word)]
        if switches and "-fno-" not in switches[-1]:
            mapper = flags.module_mapper or runner.environment.get("CXX_MODULE_MAPPER")
            self._map = ModuleMap.read(mapper, runner.directory)

    def options(self, command: list[str]) -> list[str]:
        """Return what to add to a compile command, so that it writes no module into the build."""
        if self._map is None:
            return []
        if self._options is None:
            scratch = self._runner.scratch
            options = [f"-fmodule-mapper={self._map.write(None, scratch)}"]
            preprocessed = scratch / "modules.ii"
            self._runner.run([*command, *options, "-E", "-o", str(preprocessed)])
            self._exported = _exported_module(preprocessed.read_bytes())
            self._map.write(self._exported, scratch)
            self._options = options
        return self._options

    def inputs(self) -> list[Path]:
        """Return the compiled interfaces that the unit may import."""
        if self._map is None:
            return []
        names = (name for module, name in self._map.files.items() if module != self._exported)
        return [path for name in names if (path := self._map.root / name).is_file()]


def _exported_module(preprocessed: bytes) -> str | None:
    """Return the module whose interface this unit writes: `export module m;` or a partition."""
    found = _DECLARATION.search(preprocessed)
    if found is None or not (found[1] or found[3]):
        return None
    return os.fsdecode(b":".join(filter(None, found.group(2, 3))))


def _default_file(module: str) -> str:
    return module.replace(":", "-") + ".gcm"


def _default_module(file: str) -> str:
    """In gcm.cache, `m-p.gcm` is the partition m:p, and `,/,,/a.h.gcm` the header ./../a.h."""
    *folders, name = file.removesuffix(".gcm").split("/")
    if not folders:
        return name.replace("-", ":")
    parts = [{",": ".", ",,": ".."}.get(folder, folder) for folder in folders]
    return "/".join([*([] if parts[0] == "." else [""]), *parts, name])
