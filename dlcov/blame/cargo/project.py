"""Which `cargo build` a path or a typed command stands for."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dlcov.errors import UsageError

MANIFEST = "Cargo.toml"
_OWN_OPTIONS = ("--target-dir", "--message-format", "--artifact-dir", "--out-dir", "--color")


@dataclass(frozen=True)
class CargoBuild:
    directory: Path  # where cargo runs
    program: tuple[str, ...] = ("cargo", "build")
    options: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    built: Path | None = None  # the user's target/PROFILE, if it is there

    def as_last_built(self, packages: Iterable[str]) -> "CargoBuild":
        """Return this build with the features and rustflags that cargo last used for packages."""
        assert self.built is not None
        features: list[str] = []
        rustflags: list[str] = []
        for package in packages:
            stamps = self.built.glob(f".fingerprint/{package}-{'?' * 16}/[bl]i[nb]-*.json")
            # This file is cargo's own affair, so a form that we do not know is no error.
            with suppress(OSError, ValueError, KeyError, TypeError):
                last = json.loads(max(stamps, key=os.path.getmtime).read_bytes())
                features += [f"{package}/{name}" for name in json.loads(last["features"])]
                rustflags = list(map(str, last["rustflags"]))
        return replace(
            self,
            options=(*self.options, "--no-default-features", f"--features={','.join(features)}"),
            environment=(("CARGO_ENCODED_RUSTFLAGS", "\x1f".join(rustflags)),),
        )


def find_cargo_build(path: Path) -> CargoBuild | None:
    """Read a project's directory or manifest, its target/PROFILE, or a file in that."""
    place = Path(os.path.abspath(path))
    if not place.exists():
        return None
    if place.name == MANIFEST or (place / MANIFEST).is_file():
        project = place if place.is_dir() else place.parent
        target = project / os.environ.get("CARGO_TARGET_DIR", "target")
        return _in_profile(project, _usual_profile(target))
    if (place / ".rustc_info.json").is_file():
        place = _usual_profile(place)
    built = next((folder for folder in (place, *place.parents[:2]) if _is_profile(folder)), None)
    if built is None:
        return None
    homes = (*built.parents[1:3], Path.cwd(), *Path.cwd().parents)
    home = next((folder for folder in homes if (folder / MANIFEST).is_file()), None)
    return None if home is None else _in_profile(home, built)


def _is_profile(folder: Path) -> bool:
    return (folder / ".cargo-lock").exists() or (folder / ".fingerprint").is_dir()


def _usual_profile(target: Path) -> Path:
    """Release, unless the only profile that was built is another optimized one."""
    built = [
        folder for folder in target.glob("*") if _is_profile(folder) and folder.name != "debug"
    ]
    return built[0] if len(built) == 1 else target / "release"


def _in_profile(project: Path, built: Path) -> CargoBuild:
    options = ["--profile", "dev" if built.name == "debug" else built.name]
    if (built.parent.parent / ".rustc_info.json").is_file():  # target/TRIPLE/PROFILE
        options += ["--target", built.parent.name]
    return CargoBuild(project, options=tuple(options), built=built if built.is_dir() else None)


def typed_cargo_build(
    program: Sequence[str], arguments: Sequence[str], environment: Sequence[tuple[str, str]]
) -> CargoBuild:
    if list(arguments[:1]) not in (["build"], ["b"], ["rustc"]):
        raise UsageError("give a `cargo build` command, such as `cargo build --release`")
    options = []
    words = iter(arguments[1:])
    for word in words:
        if word in _OWN_OPTIONS:
            next(words, None)
        elif word.partition("=")[0] not in _OWN_OPTIONS:
            options.append(word)
    return CargoBuild(Path.cwd(), (*program, arguments[0]), tuple(options), tuple(environment))
