"""What tells one build of a program from another."""

import xxhash

from dlcov.binary.containers import open_object
from dlcov.binary.extent import Extent
from dlcov.binary.survey import code_hash


def identity_of(extent: Extent) -> str:
    """Return a file's build id or, without one, a hash of its code and its line tables."""
    image = open_object(extent)
    return image.build_id or xxhash.xxh3_128_hexdigest(
        code_hash(image).encode() + bytes(image.load(".debug_line"))
    )
