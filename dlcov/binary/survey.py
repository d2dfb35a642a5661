"""A first look at a file: what it is, and which other files its debug info needs."""

import re
from contextlib import closing

import xxhash

from dlcov.binary.companions import Companions
from dlcov.binary.containers import open_object
from dlcov.binary.dwarf.units import Dwarf
from dlcov.binary.facts import SplitLink, Survey
from dlcov.binary.objectfile import ObjectFile

#: DW_AT_dwo_name or its GNU forerunner, with a string form. A false match only costs time.
_DWO_NAME = re.compile(rb"(\x76|\xb0\x42)[\x08\x0e\x1a\x1f\x25-\x28]")


def survey(image: ObjectFile) -> Survey:
    sizes = image.section_sizes()
    code = [region for region in image.regions if region.span.end > region.span.start]
    return Survey(
        kind=image.kind,
        container=image.container,
        build_id=image.build_id,
        code_hash=code_hash(image),
        line_bytes=sizes.get(".debug_line", 0),
        is_debug_file=bool(code) and not any(region.code for region in code),
        weight=sum(size for name, size in sizes.items() if name.startswith(".debug_")),
        links=image.debug_links(),
        split_links=_split_links(image) if ".debug_addr" in sizes else [],
    )


def code_hash(image: ObjectFile) -> str:
    """Return a hash of the executable sections' bytes, or "" if they have none."""
    hasher = xxhash.xxh3_128()
    parts = [region.code for region in image.regions if region.code]
    for part in parts:
        hasher.update(part)
    return hasher.hexdigest() if parts else ""


def _split_links(image: ObjectFile) -> list[SplitLink]:
    if not _DWO_NAME.search(image.load(".debug_abbrev")):
        return []
    with closing(Dwarf(image, Companions(), open_object, locations=False)) as dwarf:
        return dwarf.split_links()
