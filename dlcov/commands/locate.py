"""`locate`: the source behind a crash's addresses, or a profile's samples."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import structs

from dlcov.binary.demangle import demangle
from dlcov.blame.unmapped import BareObjects
from dlcov.commands.settings import load_settings
from dlcov.commands.workers import open_workers
from dlcov.debugger.guesses import Guesser
from dlcov.errors import MeasureError, UsageError
from dlcov.measure.opening import open_program
from dlcov.measure.symbolizer import Symbolizer
from dlcov.model.inspection import SourceFault
from dlcov.model.located import (
    AddressStatus,
    Located,
    LocatedAddress,
    SampleCounts,
    SampledFunction,
)
from dlcov.runtime.addresses import AddressBook, AskedAddress, listed_words
from dlcov.runtime.backtraces import parse_backtrace
from dlcov.runtime.stacks import place_frames
from dlcov.settings import Settings
from dlcov.source.lines import SourceLines
from dlcov.text import PathLike, path_text, plural, some
from dlcov.workers import Workers


def locate(
    program: PathLike,
    addresses: Sequence[int | str] = (),
    *,
    backtrace: str | None = None,
    perf: PathLike | None = None,
    build: PathLike | None = None,
    load_address: int | None = None,
    architecture: str | None = None,
    settings: Settings | None = None,
    workers: Workers | None = None,
) -> Located:
    """Return the source behind some addresses, the frames of a backtrace, or perf's samples.

    An address is a number, or text such as "401a2c" or "main+0x1c". With `build`, this runs the
    compilers that its compile_commands.json names, to observe what code at line 0 is.
    """
    if sum((bool(addresses), backtrace is not None, perf is not None)) != 1:
        raise UsageError("give addresses, a backtrace or --perf, and only one of them")
    if build is not None and not Path(build).exists():
        raise MeasureError(f"{path_text(build)}: no such file or directory")
    settings = settings or load_settings()
    with open_program(Path(program), settings, architecture) as code:
        symbolizer = Symbolizer(code)
        book = AddressBook(symbolizer, path_text(program), load_address)
        answer = Located(program=book.path, addresses=[], recompiled=build is not None)
        if perf is not None:
            from dlcov.runtime.perf import read_profile

            profile = read_profile(Path(perf), book)
            ranked = sorted(profile.samples.items(), key=lambda entry: (-entry[1], entry[0]))
            asked = [AskedAddress(f"{address:#x}", address) for address, _ in ranked]
        else:
            asked = _asked(book, addresses, backtrace)
        locator = _Locator(symbolizer, None if build is None else Path(build))
        answer.addresses = [locator.locate(address) for address in asked]
        answer.notes = [*book.notes, *_file_notes(symbolizer, book, asked)]
        if build is not None:
            answer.notes += locator.observe(settings, workers)
        answer.notes += _add_source_text(answer, SourceLines(settings.paths, symbolizer.checksums))
        if perf is not None:
            _add_samples(answer, [count for _, count in ranked], profile.elsewhere)
        answer.notes = list(dict.fromkeys(answer.notes))
        return answer


def _asked(
    book: AddressBook, addresses: Sequence[int | str], backtrace: str | None
) -> list[AskedAddress]:
    if backtrace is None:
        listed = [addresses] if isinstance(addresses, str) else addresses
        words = [word if isinstance(word, str) else f"{word:#x}" for word in listed]
        if not all(map(parse_backtrace, words)):
            return [book.of_word(word) for word in words]
        backtrace = "\n".join(words)
    if frames := parse_backtrace(backtrace):
        return place_frames(frames, book)
    if not (words := listed_words(backtrace)):
        raise UsageError("give addresses, or a backtrace on standard input")
    try:
        return [book.of_word(word) for word in words]
    except UsageError as error:
        raise UsageError(
            f"{error}\nNor does the input hold a backtrace with addresses from gdb, glibc, a"
            " sanitizer or RUST_BACKTRACE=full"
        ) from error


def _file_notes(program: Symbolizer, book: AddressBook, asked: list[AskedAddress]) -> Iterator[str]:
    code = program.code
    yield from (f"{book.path}: {note}" for note in code.notes)
    if not code.dwarf.units:
        yield (
            f"{book.path} has no line table: it was built without -g, or stripped."
            " --debug-dir names a directory to find its debug file in"
        )
    if code.dwarf.lost_split_files:
        yield "its .dwo or .dwp files are missing or stale, so inlined calls are left out"
    outside = sum(not entry.is_elsewhere and not program.is_code(entry.address) for entry in asked)
    if outside:
        yield (
            f"{plural(outside, 'address is', 'addresses are')} outside the code of {book.path}."
            " For addresses of a running process, give --load-address"
        )


class _Locator:
    def __init__(self, program: Symbolizer, build: Path | None) -> None:
        self._program = program
        self._build = build
        self._guesser = Guesser(program)
        self._bare = BareObjects(program, build)
        #: The answers at line 0 that have no reason yet, each with the address it is about.
        self._unexplained: list[tuple[int, LocatedAddress]] = []

    def locate(self, asked: AskedAddress) -> LocatedAddress:
        found = LocatedAddress(
            address=asked.address,
            given=asked.given,
            is_return_address=asked.is_return_address,
            status=AddressStatus.UNMAPPED,
            symbol=asked.function,
            module=asked.module,
        )
        program, address = self._program, asked.address - asked.is_return_address
        if asked.is_elsewhere:
            return found
        image, row = program.code.image, program.row_at(address)
        found.frames = program.frames_at(address)
        if (symbol := program.symbol_at(address)) is not None:
            found.symbol, found.offset = demangle(symbol.name), asked.address - symbol.address
        if not image.linked and (region := image.region_at(address)) is not None:
            found.address -= region.span.start
        if row is not None and row.line:
            found.status = AddressStatus.LOCATED
            return found
        self._add_recorded_reason(found, address)
        if row is not None:
            found.status = AddressStatus.LINE_ZERO
            found.candidates = self._guesser.guess(address)
            if found.reason is None:
                self._unexplained.append((address, found))
        elif found.reason is None:
            found.object = self._bare.holder_of(address)
        return found

    def _add_recorded_reason(self, found: LocatedAddress, address: int) -> None:
        piece = self._program.piece_at(address)
        for recorded in self._program.code.explainer.explanations([piece] if piece else []):
            if recorded.span.start <= address < recorded.span.end:
                found.reason, found.pass_name = recorded.reason.value, recorded.pass_name or None

    def observe(self, settings: Settings, workers: Workers | None) -> list[str]:
        """Add what compiling again shows to the answers so far. Return what stood in the way."""
        from dlcov.blame.inputs import open_build
        from dlcov.blame.line_zero import LineZeroObserver

        if self._build is None or not self._unexplained:
            return []
        build = open_build(self._build, dependencies=True)
        with open_workers(settings, workers) as pool:
            seen = LineZeroObserver(self._program, settings, pool)
            seen.observe(sorted({address for address, _ in self._unexplained}), build.commands)
        for address, found in self._unexplained:
            if (observation := seen.by_address.get(address)) is not None:
                places = {(line.file, line.line) for line in observation.lines}
                guesses = [
                    line for line in found.candidates if (line.file, line.line) not in places
                ]
                found.reason = observation.cause.value
                found.candidates = [*observation.lines, *guesses]
        return [*build.notes, *seen.notes]


def _add_source_text(answer: Located, sources: SourceLines) -> list[str]:
    """Return a warning if a source is not the one that was compiled."""
    files: set[str] = set()
    for found in answer.addresses:
        for frame in found.frames[:1]:
            found.source = (
                sources.text(frame.file, frame.line) if frame.file and frame.line else None
            )
        found.candidates = [
            structs.replace(line, source=sources.text(line.file, line.line))
            for line in found.candidates
        ]
        files.update(frame.file for frame in found.frames if frame.file)
    problems = sources.problems(sorted(files))
    stale = [problem.file for problem in problems if problem.fault is SourceFault.CHECKSUM_MISMATCH]
    return [f"edited since the build, so its lines may have moved: {some(stale)}"] if stale else []


def _add_samples(answer: Located, counts: list[int], elsewhere: int) -> None:
    answer.samples, answer.samples_elsewhere = SampleCounts(), elsewhere
    by_function: dict[str | None, SampleCounts] = {}
    for found, count in zip(answer.addresses, counts, strict=True):
        found.given, found.samples = None, count
        for sums in (answer.samples, by_function.setdefault(found.symbol, SampleCounts())):
            sums.total += count
            sums.located += count * (found.status is AddressStatus.LOCATED)
            sums.line_zero += count * (found.status is AddressStatus.LINE_ZERO)
            sums.unmapped += count * (found.status is AddressStatus.UNMAPPED)
    answer.functions = [SampledFunction(name, sums) for name, sums in by_function.items()]
    answer.functions.sort(
        key=lambda row: (row.samples.located - row.samples.total, -row.samples.total)
    )
