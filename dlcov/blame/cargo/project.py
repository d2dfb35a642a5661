"""Which `cargo build` a path or a typed command stands for."""

import os
from collections.abc import Sequence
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
    is_typed: bool = False  # otherwise its options are found from what the user last built
    built: Path | None = None  # the user's target/PROFILE, once that is known

    def in_profile(self, target: Path) -> "CargoBuild":
        """Return this build for its own profile, or else the usual one of a target directory."""
        built = self.built or _usual_profile(target)
        options = ["--profile", "dev" if built.name == "debug" else built.name]
        if target_of(built) != built.parent:
            options += ["--target", built.parent.name]
        return replace(self, options=tuple(options), built=built)


def find_cargo_build(path: Path) -> CargoBuild | None:
    """Read a project's directory or manifest, its target/PROFILE, or a file in that."""
    place = Path(os.path.abspath(path))
    if not place.exists():
        return None
    if place.name == MANIFEST or (place / MANIFEST).is_file():
        return CargoBuild(place if place.is_dir() else place.parent)
    if _is_target(place):
        place = _usual_profile(place)
    built = next((folder for folder in (place, *place.parents[:2]) if _is_profile(folder)), None)
    if built is None:
        return None
    homes = (*built.parents[1:3], Path.cwd(), *Path.cwd().parents)
    home = next((folder for folder in homes if (folder / MANIFEST).is_file()), None)
    return None if home is None else CargoBuild(home, built=built)


def target_of(built: Path) -> Path:
    """Return the target directory of target/PROFILE or target/TRIPLE/PROFILE."""
    return built.parent.parent if _is_target(built.parent.parent) else built.parent


def _is_target(folder: Path) -> bool:
    return (folder / ".rustc_info.json").is_file()


def _is_profile(folder: Path) -> bool:
    return (folder / ".cargo-lock").exists() or (folder / ".fingerprint").is_dir()


def _usual_profile(target: Path) -> Path:
    """Release, unless the only profile that was built is another optimized one."""
    own, crossed = (
        [folder for folder in target.glob(pattern) if _is_profile(folder)]
        for pattern in ("*", "*/*")
    )
    # A build for a named target leaves only its build scripts and macros in target/PROFILE.
    shipped = crossed if crossed and not any(target.glob("*/*.d")) else own
    built = [folder for folder in shipped if folder.name != "debug"]
    return built[0] if len(built) == 1 else target / "release"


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
    command = (*program, arguments[0])
    return CargoBuild(Path.cwd(), command, tuple(options), tuple(environment), is_typed=True)
