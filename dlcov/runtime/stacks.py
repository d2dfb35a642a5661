"""Which frames of a backtrace are in a program, and at which addresses of its file.

The *bias* is what loading added to the file's addresses.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from dlcov.binary.demangle import demangle, plain_name
from dlcov.binary.facts import Span
from dlcov.debugger.flow import instructions_of
from dlcov.errors import MeasureError, UsageError
from dlcov.measure.pieces import base_name
from dlcov.model.snapshot import Kind
from dlcov.runtime.addresses import GDB_LOAD_ADDRESSES, PAGE, AddressBook, AskedAddress
from dlcov.runtime.backtraces import PastedFrame, Pointing
from dlcov.text import plural, some

_MOST_CALLS_CHECKED = 64
#: On x86-64, a signal's handler returns to this system call, rt_sigreturn.
_SIGNAL_RETURN = bytes.fromhex("48c7c00f0000000f05")
#: A sanitizer prints its own wrapper of malloc as plain `malloc`.
_INTERCEPTOR = re.compile(r"^__+interceptor_(trampoline_)?")
_EVERY_ADDRESS = "To make gdb print one for every frame: set print frame-info location-and-address"


def place_frames(frames: Sequence[PastedFrame], book: AddressBook) -> list[AskedAddress]:
    """Return the frames that have an address. Doubts go to the book's notes."""
    addressed = [frame for frame in frames if frame.has_address]
    if not addressed:
        raise UsageError(f"the backtrace has no addresses. {_EVERY_ADDRESS}")
    for frame in frames:
        if not frame.has_address and book.namesakes(frame.functions[-1]):
            book.notes.append(
                f"the frame in {frame.functions[0]} has no address, and is left out."
                f" {_EVERY_ADDRESS}"
            )
    return _Stack(addressed, book).place()


class _Stack:
    def __init__(self, frames: list[PastedFrame], book: AddressBook) -> None:
        self._frames = frames
        self._book = book
        self._program = book.program
        self._image = book.program.code.image
        self._instructions = cache(partial(instructions_of, book.program))
        self._modules = self._own_modules()

    def place(self) -> list[AskedAddress]:
        own = [frame for frame in self._frames if self._may_be_own(frame)]
        biases = self._biases(own)
        asked: list[AskedAddress] = []
        for frame in self._frames:
            placed = self._place(frame, biases)
            if self._made_no_call(frame, placed, asked[-1] if asked else None):
                placed = replace(placed, is_return_address=False)
            asked.append(placed)
        if all(address.is_elsewhere for address in asked):
            named = sorted({frame.module for frame in self._frames if frame.module} - self._modules)
            raise MeasureError(
                f"no frame of the backtrace is in {self._book.path}"
                + (f"; they are in {some(named)}" if named and not own else "")
                + (". Is it from another build? If not, give --load-address" if own else "")
            )
        if misfits := sum(map(self._is_misfit, self._frames, asked)):
            self._book.notes.append(
                f"{plural(misfits, 'frame does', 'frames do')} not fit the code of"
                f" {self._book.path}. Is the backtrace from another build, or from several runs?"
            )
        return asked

    def _may_be_own(self, frame: PastedFrame) -> bool:
        return frame.module is None or frame.module in self._modules

    def _own_modules(self) -> set[str]:
        build_id, path = self._image.build_id, self._book.path
        ids = {frame.module: frame.build_id for frame in self._frames if frame.module}
        if same := {module for module in ids if build_id and ids[module] == build_id}:
            return same
        own = set(filter(self._book.is_named, ids))
        programs = {module for module in ids if ".so" not in module.rpartition("/")[2]}
        if not own and len(programs) == 1 and self._image.kind is Kind.PROGRAM:
            own = programs
            self._book.notes.append(f"taking the backtrace's {some(own)} to be {path}")
        for module in own:
            if build_id and ids[module]:
                raise MeasureError(
                    f"the backtrace is from another build: its {module} has the build id"
                    f" {ids[module]}, and {path} has {build_id}"
                )
        return own

    def _in_file(self, frame: PastedFrame) -> int | None:
        """Return a frame's address in the file, if the frame gives that."""
        if frame.offset is None:
            return None
        if frame.symbol is None:
            return self._book.from_module_start(frame.offset)
        for symbol in self._book.by_name.get(frame.symbol, []):
            if ((frame.address or 0) - frame.offset - symbol.address) % PAGE == 0:
                return symbol.address + frame.offset
        if frame.symbol in self._book.by_name:
            raise MeasureError(
                f"the backtrace is from another build: its {frame.symbol} is at another address"
                f" than in {self._book.path}"
            )
        return None

    def _biases(self, frames: list[PastedFrame]) -> list[int]:
        """A paste may hold several runs, each with its own."""
        if self._book.bias is not None:
            return [self._book.bias]
        pairs = ((frame.address, self._in_file(frame)) for frame in frames)
        stated = [
            live - stored for live, stored in pairs if live is not None and stored is not None
        ]
        unplaced = [frame for frame in frames if frame.offset is None]
        usual = [0, *GDB_LOAD_ADDRESSES]
        return (
            list(dict.fromkeys(stated))
            or self._biases_by_names(unplaced)
            or [bias for bias in usual if any(self._fits(frame, bias) for frame in unplaced)][:1]
        )

    def _fits(self, frame: PastedFrame, bias: int) -> bool:
        address = (frame.address or 0) - bias
        is_nameless = set(frame.functions) <= {"??"} or not self._image.functions
        return is_nameless and address > 0 and self._program.is_code(address)

    def _biases_by_names(self, frames: list[PastedFrame]) -> list[int]:
        """Find the bias that puts the most frames into the functions that they name."""
        votes = Counter(bias for frame in frames for bias in set(self._possible_biases(frame)))
        most = max(votes.values(), default=0)
        best = [bias for bias, count in votes.items() if count == most]
        usual = [bias for bias in best if bias == 0 or bias in GDB_LOAD_ADDRESSES]
        if len(best) > 1 and not usual:
            # A function of several pages leaves a choice, but a return address follows a call.
            returns = [
                (frame.address or 0) - (frame.pointing is Pointing.AFTER)
                for frame in frames
                if frame.pointing is not Pointing.AT
            ][:_MOST_CALLS_CHECKED]
            calls = {
                bias: sum(bool(self._is_in_call(address - bias)) for address in returns)
                for bias in best[:_MOST_CALLS_CHECKED]
            }
            best = [bias for bias in calls if calls[bias] == max(calls.values())]
            if len(best) > 1:
                raise UsageError(
                    f"the backtrace does not tell where {self._book.path} was loaded;"
                    " give --load-address"
                )
        return (usual or best)[:1]

    def _possible_biases(self, frame: PastedFrame) -> Iterator[int]:
        if frame.address is None or not frame.functions:
            return
        address = frame.address - (frame.pointing is Pointing.AFTER)
        for symbol in self._book.namesakes(frame.functions[-1]):
            highest = (address - symbol.address) // PAGE * PAGE
            yield from range(highest, max(address - symbol.address - symbol.size, -1), -PAGE)

    def _is_in_call(self, address: int) -> bool | None:
        """Return None where the instructions cannot be read."""
        piece = self._program.piece_at(address) or self._program.piece_at(address + 1)
        steps = [] if piece is None else self._instructions(piece)
        if not steps:
            return None
        return any(step.is_call and 0 <= address - step.address < step.size for step in steps)

    def _place(self, frame: PastedFrame, biases: list[int]) -> AskedAddress:
        is_x86 = self._image.processor.name in ("x86_64", "i386")
        # A second step back stays inside an x86 call, so it is safe whether or not one was taken.
        steps_back = frame.pointing is Pointing.AFTER or (
            frame.pointing is Pointing.INSIDE and is_x86
        )
        if self._may_be_own(frame):
            stated = self._in_file(frame)
            unloaded = [(frame.address or 0) - bias for bias in biases]
            for address in unloaded if stated is None else [stated]:
                if address >= steps_back and self._program.is_code(address - steps_back):
                    return AskedAddress(frame.given, address, steps_back)
        address = (frame.offset or 0) if frame.address is None else frame.address
        names = (*frame.functions[:1], demangle(frame.symbol or ""))
        return AskedAddress(
            frame.given,
            address,
            is_elsewhere=True,
            module=None if self._may_be_own(frame) else frame.module,
            function=next((name for name in names if name not in ("", "??")), None),
        )

    def _made_no_call(
        self, frame: PastedFrame, placed: AskedAddress, inner: AskedAddress | None
    ) -> bool:
        """Tell a frame that a signal interrupted, where glibc's backtrace does not show that.

        In a static program, the signal's own frame is the program's too. And a handler may leave
        out that frame and its own.
        """
        if not _is_bare_return(frame, placed):
            return False
        if self._is_signal_return(placed) or (inner is not None and self._is_signal_return(inner)):
            return True
        is_first = inner is None or inner.is_elsewhere
        return is_first and self._is_in_call(placed.address - 1) is False

    def _is_signal_return(self, placed: AskedAddress) -> bool:
        if placed.is_elsewhere:
            return False
        code = self._image.code_in(Span(placed.address, placed.address + len(_SIGNAL_RETURN)))
        return bytes(code) == _SIGNAL_RETURN

    def _is_misfit(self, frame: PastedFrame, placed: AskedAddress) -> bool:
        """Without a build id, this is all that shows a backtrace to be from another build."""
        address = placed.address - placed.is_return_address
        if _is_bare_return(frame, placed):
            return self._is_in_call(address) is False
        if not self._may_be_own(frame) or not any(map(self._book.namesakes, frame.functions)):
            return False
        if placed.is_elsewhere:
            return any(self._possible_biases(frame))
        names = [found.linkage_name or "" for found in self._program.frames_at(address)]
        if (symbol := self._program.symbol_at(address)) is not None:
            names += [alias.name for alias in self._program.symbols[symbol.address]]
        return _plain_names(names).isdisjoint(_plain_names(frame.functions))


def _is_bare_return(frame: PastedFrame, placed: AskedAddress) -> bool:
    """gdb also shows tail calls, so only what glibc prints must follow a call."""
    return placed.is_return_address and frame.pointing is Pointing.AFTER and not frame.functions


def _plain_names(names: list[str]) -> set[str]:
    return {_INTERCEPTOR.sub("", plain_name(base_name(name))) for name in names}
