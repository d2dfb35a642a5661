"""A profile's samples in one program, from perf.data or from the text of `perf script`."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dlcov.binary.containers import open_object
from dlcov.binary.demangle import demangle
from dlcov.binary.extent import Extent
from dlcov.binary.survey import code_hash
from dlcov.debugger.flow import instructions_of
from dlcov.errors import MeasureError
from dlcov.measure.pieces import Piece
from dlcov.runtime.addresses import PAGE, AddressBook
from dlcov.text import plural, some, text_of

_MAGICS = (b"PERFILE2", b"2ELIFREP")
_SCRIPT = ("script", "--hide-call-graph", "--show-mmap-events", "--fields", "pid,event,ip,dso")
_MAPPING = re.compile(
    r"PERF_RECORD_MMAP2? (?P<pid>-?\d+)/-?\d+: \[(?P<start>\w+)\((?P<size>\w+)\) @ (?P<offset>\w+)"
    r"(?: <(?P<build_id>[0-9a-f]+)>)?[^]]*\]: \S+ (?P<module>.*)"
)
#: What comes before a sample's address: the thread, the time, the period and the event.
_HEADER = re.compile(
    r"(?:.*?(?<!\S)(?P<pid>\d+)(?:/\d+)?\s+(?:\[\d+\]\s+)?(?:\d+\.\d+:\s+(?:\d+\s+)?)?|\s*)"
    r"(?P<event>[a-zA-Z]\S*):(?:\s+|$)"
)
_PLACE = re.compile(
    r"\s*(?P<address>[0-9a-f]{1,16}) (?:(?P<symbol>.*?)(?:\+0x(?P<offset>[0-9a-f]+))? )?"
    r"\((?P<module>[^()]*(?: \(deleted\))?)\)\s*$"
)
#: A processor with two kinds of core has an event for each, such as cpu_core/cycles/.
_CORE_KIND = re.compile(r"^cpu_\w+/")
_MAX_LINE = 2**14
_MOST_FUNCTIONS_CHECKED = 50


class _Mapping(NamedTuple):
    pid: int
    start: int
    size: int
    offset: int  # in the file


class _Sample(NamedTuple):
    event: str
    pid: int
    module: str
    address: int
    symbol: str | None
    offset: int | None  # from the symbol
    mapping: _Mapping | None


@dataclass
class Profile:
    samples: Counter[int] = field(default_factory=Counter)  # by address in the file
    elsewhere: int = 0


def read_profile(path: Path, book: AddressBook) -> Profile:
    """Raise MeasureError if the samples are from another build of the program."""
    script = _Script()
    with path.open("rb") as stream:
        is_binary = stream.peek().startswith(_MAGICS)
        if is_binary and not stream.seekable():
            raise MeasureError("a perf.data cannot be piped; give its file, or pipe `perf script`")
        if is_binary:
            listed = (line.strip().partition(" ") for line in _perf(path, "buildid-list"))
            script.build_ids.update((module, build_id) for build_id, _, module in listed if module)
        script.read(_perf(path, *_SCRIPT) if is_binary else map(text_of, stream))
    if not script.samples:
        raise MeasureError(
            f"{path} has no samples. It must be a perf.data, or what `perf script` prints with"
            " its usual fields, or at least with `-F ip,sym,symoff,dso`"
        )
    samples = _of_main_event(script.samples, book)
    modules = _own_modules({sample.module for sample in samples}, script.build_ids, book)
    own = {sample: count for sample, count in samples.items() if sample.module in modules}
    addresses = _addresses(list(own), book)
    has_build_id = book.program.code.image.build_id and modules <= script.build_ids.keys()
    if not has_build_id and all(sample.offset is None for sample in own):
        _require_same_file(modules, path, book)
    elif not has_build_id:
        _require_same_instructions(addresses, book)
    profile = Profile(elsewhere=samples.total() - sum(own.values()))
    for sample, count in own.items():
        profile.samples[addresses[sample]] += count
    return profile


def _perf(path: Path, command: str, *options: str) -> Iterator[str]:
    arguments = ["perf", command, "--input", os.path.abspath(path), *options]
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                env={**os.environ, "DEBUGINFOD_URLS": ""},
            )
        except FileNotFoundError as error:
            raise MeasureError(
                f"reading {path} takes perf, which is not installed. Or give the output of"
                " `perf script --show-mmap-events` in its place"
            ) from error
        with process:
            yield from map(text_of, process.stdout or ())
        if process.returncode:
            errors.seek(0)
            cause = " ".join(text_of(errors.read(400)).split())
            raise MeasureError(f"perf cannot read {path}: {cause}")


class _Script:
    """Counts the samples in the text of `perf script`. Of a call chain, only the top is one."""

    def __init__(self) -> None:
        self.samples: Counter[_Sample] = Counter()
        self.build_ids: dict[str, str] = {}
        self._mappings: dict[str, list[_Mapping]] = {}
        self._by_process: dict[tuple[str, int, int], _Mapping | None] = {}

    def read(self, lines: Iterable[str]) -> None:
        waiting: tuple[str, int] | None = None  # the event and process of a call chain
        for whole in lines:
            line = whole[:_MAX_LINE].rstrip()
            if "PERF_RECORD_" in line:
                self._add_mapping(line)
            elif line.startswith("\t"):
                place = _PLACE.match(line) if waiting else None
                # With --call-graph dwarf, inlined calls come first and name no file.
                if waiting and place and place["module"] != "inlined":
                    self._add(*waiting, place)
                    waiting = None
            elif not line.startswith("#"):
                header = _HEADER.match(line)
                origin = ("", 0) if header is None else (header["event"], int(header["pid"] or 0))
                place = _PLACE.match(line, header.end() if header else 0)
                if waiting:
                    self.samples[_Sample(*waiting, "[unknown]", 0, None, None, None)] += 1
                waiting = origin if header and header.end() == len(line) else None
                if place:
                    self._add(*origin, place)

    def _add_mapping(self, line: str) -> None:
        if match := _MAPPING.search(line):
            numbers = (int(match[name], 16) for name in ("start", "size", "offset"))
            mapping = _Mapping(int(match["pid"]), *numbers)
            self._mappings.setdefault(match["module"], []).append(mapping)
            self._by_process.clear()
            if match["build_id"]:
                self.build_ids[match["module"]] = match["build_id"]

    def _add(self, event: str, pid: int, place: re.Match[str]) -> None:
        module, address = place["module"], int(place["address"], 16)
        offset = None if place["offset"] is None else int(place["offset"], 16)
        key = (module, pid, address // PAGE)
        if key not in self._by_process:
            # A forked process has its parent's mappings, and no events for them.
            newest_first = reversed(self._mappings.get(module, []))
            around = [part for part in newest_first if 0 <= address - part.start < part.size]
            self._by_process[key] = min(around, key=lambda part: part.pid != pid, default=None)
        sample = _Sample(
            event, pid, module, address, place["symbol"], offset, self._by_process[key]
        )
        self.samples[sample] += 1


def _of_main_event(samples: Counter[_Sample], book: AddressBook) -> Counter[_Sample]:
    """Samples of cycles and of cache misses do not add up to anything."""
    events = Counter[str]()
    for sample, count in samples.items():
        events[_CORE_KIND.sub("", sample.event)] += count
    main = events.most_common(1)[0][0]
    if len(events) > 1:
        book.notes.append(f"of {plural(len(events), 'event')}, only {main} is counted")
    is_main = (_CORE_KIND.sub("", sample.event) == main for sample in samples)
    return Counter(
        {sample: samples[sample] for sample, kept in zip(samples, is_main, strict=True) if kept}
    )


def _own_modules(sampled: set[str], build_ids: dict[str, str], book: AddressBook) -> set[str]:
    own_id = book.program.code.image.build_id
    known = {module: build_ids[module] for module in sampled & build_ids.keys()}
    # Older perf pads an id to 20 bytes, and none keeps more.
    same = {
        name
        for name in known
        if own_id and known[name].ljust(40, "0") == own_id.ljust(40, "0")[:40]
    }
    named = set(filter(book.is_named, sampled))
    if not same and (others := sorted(named & known.keys())):
        raise MeasureError(
            f"the samples are from another build: their {others[0]} has the build id"
            f" {known[others[0]]}, and {book.path} has {own_id or 'none'}"
        )
    if not same and not named:
        raise MeasureError(f"no sample is in {book.path}; they are in {some(sorted(sampled), 5)}")
    here = {name for name in named if os.path.realpath(name) == os.path.realpath(book.path)}
    return same or here or named


def _require_same_file(modules: set[str], profile: Path, book: AddressBook) -> None:
    """With no build id and no symbols to go by, the file that was sampled must still be there."""
    for module in sorted(modules):
        is_there = os.path.isfile(module) and os.stat(module).st_mtime <= profile.stat().st_mtime
        own_code = code_hash(book.program.code.image)
        if not is_there or code_hash(open_object(Extent.of_file(module))) != own_code:
            raise MeasureError(
                f"the samples may be from another build: they have no build id, and {module}"
                f" was rebuilt since, is gone, or differs from {book.path}. Link with --build-id"
            )


def _require_same_instructions(addresses: dict[_Sample, int], book: AddressBook) -> None:
    """A function that changed may start where it did, but its samples fall between instructions."""
    by_piece: dict[Piece, set[int]] = {}
    for sample, address in addresses.items():
        if piece := book.program.piece_at(address - (sample.offset or 0)):
            by_piece.setdefault(piece, set()).add(address)
    most_sampled = sorted(by_piece, key=lambda piece: -len(by_piece[piece]))
    for piece in most_sampled[:_MOST_FUNCTIONS_CHECKED]:
        instructions = instructions_of(book.program, piece)
        # Capstone takes what it does not know for data, and may go astray after it.
        is_read = instructions and not any(step.text.startswith(".byte") for step in instructions)
        if is_read and not by_piece[piece] <= {step.address for step in instructions}:
            raise MeasureError(
                f"the samples are from another build: those in {demangle(piece.symbol.name)} are"
                f" not at its instructions in {book.path}"
            )


def _addresses(samples: list[_Sample], book: AddressBook) -> dict[_Sample, int]:
    """Return each sample's address in the file: by its mapping, else by its symbol."""
    segments = book.program.code.image.segments
    choices = {sample: _biases_by_symbol(sample, book) for sample in samples}
    votes: dict[int, Counter[int]] = {}
    for sample, biases in choices.items():
        votes.setdefault(sample.pid, Counter()).update(biases)
    everyone = sum(votes.values(), Counter[int]())
    found = {}
    for sample, biases in choices.items():
        if sample.mapping is not None:
            offset = sample.address - sample.mapping.start + sample.mapping.offset
            holders = (part for part in segments if 0 <= offset - part.offset < part.size)
            found[sample] = next((offset - part.offset + part.address for part in holders), offset)
            continue
        # A sample in the PLT has no symbol that we know, but its process has others.
        ranked = votes[sample.pid] or everyone
        fitting = biases or [bias for bias in (*ranked, 0) if _is_code(sample.address - bias, book)]
        if not fitting:
            raise MeasureError(
                f"the samples do not tell where {book.path} was loaded."
                " Give the perf.data, or the output of `perf script --show-mmap-events`"
            )
        found[sample] = sample.address - max(fitting, key=ranked.__getitem__)
    return found


def _is_code(address: int, book: AddressBook) -> bool:
    return address > 0 and book.program.is_code(address)


def _biases_by_symbol(sample: _Sample, book: AddressBook) -> list[int]:
    """Return what may have been added to a sample's address, for it to be where perf names it.

    A symbol keeps its place within a page wherever the file is loaded. If it has moved, the
    program is not the one that was sampled.
    """
    if sample.symbol is None or sample.offset is None or "@" in sample.symbol:
        return []
    start = sample.address - sample.offset
    namesakes = book.namesakes(sample.symbol)
    biases = [
        start - symbol.address for symbol in namesakes if (start - symbol.address) % PAGE == 0
    ]
    if namesakes and not biases and re.fullmatch(r"[\w:.]+", sample.symbol):
        raise MeasureError(
            f"the samples are from another build: their {sample.symbol} is at another address"
            f" than in {book.path}"
        )
    return biases
