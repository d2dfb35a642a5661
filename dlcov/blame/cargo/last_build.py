"""What the user last built, as Cargo's own records in target/PROFILE tell it.

Cargo keeps every variant of a crate that it ever built in `deps`, under a hash of its features,
profile, flags and compiler. It links the one that was last asked for into the directory above.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dlcov.blame.cargo.project import CargoBuild
from dlcov.blame.cargo.workspace import Package
from dlcov.blame.flags import read_dependencies

_HASH = re.compile(r"-([0-9a-f]{16})(\.\w+)?$")


@dataclass(frozen=True)
class Product:
    """A library or a program that the user asked cargo for."""

    package: str
    hash: str | None  # a shared library's name has none
    features: list[str]
    rustflags: list[str]
    is_stale: bool  # a source was written since


def last_products(built: Path, packages: Sequence[Package]) -> list[Product]:
    """Return one for each package that was built for its own sake."""
    made = [(path, found[1]) for path in built.glob("deps/*") if (found := _HASH.search(path.name))]
    hashes = {name for _, name in made}
    linked = {name for path, name in made if path.stat().st_nlink > 1}
    products = []
    for package in packages:
        # These files are cargo's own affair, so a form that we do not know is no error.
        with suppress(OSError, ValueError, KeyError, TypeError):
            stamp, listing = max(
                _stamps(built, package.name),
                key=lambda pair: (_hash_of(pair[0]) in linked, os.path.getmtime(pair[0])),
            )
            record = json.loads(stamp.read_bytes())
            sources = filter(Path.exists, read_dependencies(listing, package.directory))
            products.append(
                Product(
                    package.name,
                    _hash_of(stamp) if _hash_of(stamp) in hashes else None,
                    list(map(str, json.loads(record["features"]))),
                    list(map(str, record["rustflags"])),
                    any(os.path.getmtime(path) > os.path.getmtime(stamp) for path in sources),
                )
            )
    return products


def _stamps(built: Path, package: str) -> Iterator[tuple[Path, Path]]:
    """Yield each record of a package's library or programs, with the list of their sources."""
    for stamp in built.glob(f".fingerprint/{package}-{'?' * 16}/*.json"):
        kind, _, name = stamp.stem.partition("-")
        listing = built / (f"lib{name.replace('-', '_')}.d" if kind == "lib" else f"{name}.d")
        if kind in ("lib", "bin") and listing.exists():
            yield stamp, listing


def _hash_of(stamp: Path) -> str:
    return stamp.parent.name.rpartition("-")[2]


def making(products: Sequence[Product], build: CargoBuild) -> CargoBuild:
    """Return a build of these products, with their features and flags."""
    packages = [f"--package={product.package}" for product in products]
    # Cargo's first resolver, of editions before 2021, refuses the top package's own name here.
    features = [
        f"{product.package}/{name}" if len(products) > 1 else name
        for product in products
        for name in product.features
    ]
    selection = [*packages, "--no-default-features", f"--features={','.join(features)}"]
    flags = ("CARGO_ENCODED_RUSTFLAGS", "\x1f".join(products[0].rustflags))
    return replace(build, options=(*build.options, *selection), environment=(flags,))
