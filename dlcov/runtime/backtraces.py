"""The frames of a pasted backtrace: gdb's, glibc's, a sanitizer's, Rust's or wasm's."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto


class Pointing(Enum):
    """Where a frame's address is, from the instruction that the frame is executing."""

    AT = auto()
    AFTER = auto()  # a return address
    #: A sanitizer has stepped back already. On x86 that is one byte, into the middle of the call.
    INSIDE = auto()


@dataclass
class PastedFrame:
    given: str
    address: int | None  # in the process
    pointing: Pointing
    #: The names printed for it. With inlined calls there are several, innermost first.
    functions: list[str] = field(default_factory=list)
    module: str | None = None  # the path of the program or library
    offset: int | None = None  # from `symbol`, or else the address in the module's file
    symbol: str | None = None
    build_id: str | None = None

    @property
    def has_address(self) -> bool:
        """gdb prints none for a frame that is at the start of a line."""
        return self.address is not None or self.offset is not None


_HEX = r"0x[0-9a-fA-F]{1,16}"
#: No frame is longer, and a log can hold anything.
_MAX_LINE = 2**14
_NUMBERED = re.compile(rf"(?:^|\s)#(?P<number>\d+)\s+(?:(?P<address>{_HEX})(?:\s+in)?(?:\s+|$))?")
_MODULE_OFFSET = re.compile(rf"\((?P<module>[^()]+?)(?::\w+)? ?\+ ?(?P<offset>{_HEX})\)")
_COLOR = re.compile(r"\x1b\[[0-9;]*m")
_BUILD_ID = re.compile(r"\(BuildId: ([0-9a-f]+)\)")
#: gdb puts a space between a name and the arguments, and a demangler does not.
_GDB_ARGUMENTS = re.compile(r" \((?:\)|[\w<>.@#$]+=|\.\.\.\)|$)")
_SANITIZER_PLACE = re.compile(r" (?:\.{0,2}/.*|\S+:\d+(?::\d+)?|\S*/\S+|<null>)$")
#: A static program's frames have only the address.
_GLIBC = re.compile(
    rf"(?:(?<!\S)(?P<module>[^\s(\[]+)|^\s*)(?:\((?P<symbol>[^()\s+]*)(?:\+(?P<offset>{_HEX}|0))?\))?"
    rf" ?\[(?P<address>{_HEX})\]\s*$"
)
_RUST = re.compile(rf"(?<!\S)\d+:\s+(?P<address>{_HEX}) - (?P<function>.*?)(?:::h[0-9a-f]{{16}})?$")
#: A JavaScript engine gives the offset in the file of the call itself.
_WASM = re.compile(rf"wasm-function\[\d+\]:(?P<offset>{_HEX})")
#: Where a signal's handler returns to.
_SIGNAL_RETURNS = ("__restore", "__restore_rt", "__kernel_sigreturn", "__kernel_rt_sigreturn")


def parse_backtrace(text: str) -> list[PastedFrame]:
    """Return the frames, in order. Other lines are passed over."""
    reader = _Reader()
    for line in text.splitlines():
        reader.read(_COLOR.sub("", line[:_MAX_LINE]).rstrip())
    return reader.frames


class _Reader:
    def __init__(self) -> None:
        self.frames: list[PastedFrame] = []
        self._open: PastedFrame | None = None  # the frame that the next line may add a name to
        self._was_interrupted = False  # the next frame made no call: a signal stopped it
        self._glibc: list[PastedFrame] = []

    def read(self, line: str) -> None:
        if numbered := _NUMBERED.search(line):
            self._read_numbered(numbered, line[numbered.end() :].strip())
        elif wasm := _WASM.search(line):
            self._add(PastedFrame(wasm[0], None, Pointing.AT, offset=int(wasm["offset"], 16)))
        elif rust := _RUST.search(line):
            address = int(rust["address"], 16)
            self._add(PastedFrame(rust["address"], address, Pointing.AFTER, [rust["function"]]))
        elif glibc := _GLIBC.search(line):
            self._read_glibc(glibc)
        elif self._open is not None and line.lstrip().startswith("from "):
            self._open.module = line.split(maxsplit=1)[1].strip()  # gdb wraps long lines

    def _add(self, frame: PastedFrame) -> None:
        """The calls that were inlined at one address may each be printed with it."""
        last = self._open
        is_repeat = last is not None and last.given == frame.given and bool(frame.functions)
        if last is not None and is_repeat and frame.functions[0] not in last.functions:
            last.functions += frame.functions
        else:
            self.frames.append(frame)
            self._open = frame

    def _read_numbered(self, numbered: re.Match[str], rest: str) -> None:
        is_innermost = int(numbered["number"]) == 0
        if is_innermost:
            self._open = None
        if rest.startswith("<signal handler called>"):
            self._open, self._was_interrupted = None, True
            return
        is_exact, self._was_interrupted = is_innermost or self._was_interrupted, False
        given, in_module = numbered["address"], _MODULE_OFFSET.search(rest)
        address = None if given is None else int(given, 16)
        if in_module is None and (arguments := _GDB_ARGUMENTS.search(rest)):
            function = rest[: arguments.start()]
            if given is None and not is_exact:
                if self._open is not None:  # That frame was inlined into this function.
                    self._open.functions.append(function)
                return
            library = rest.rpartition(") from ")[2] if ") from " in rest else None
            pointing = Pointing.AT if is_exact else Pointing.AFTER
            self._add(PastedFrame(given or "", address, pointing, [function], library))
        elif given is not None or in_module is not None:
            pointing = Pointing.AT if is_exact else Pointing.INSIDE
            self._add(_sanitizer_frame(given, pointing, rest, in_module))

    def _read_glibc(self, match: re.Match[str]) -> None:
        offset = None if match["offset"] is None else int(match["offset"], 16)
        frame = PastedFrame(match["address"], int(match["address"], 16), Pointing.AFTER)
        frame.module, frame.offset, frame.symbol = match["module"], offset, match["symbol"] or None
        self._glibc = [*self._glibc[-2:], frame]
        if len(self._glibc) == 3 and _is_signal_return(*self._glibc):
            frame.pointing = Pointing.AT
        self._add(frame)


def _sanitizer_frame(
    given: str | None, pointing: Pointing, rest: str, in_module: re.Match[str] | None
) -> PastedFrame:
    named = rest if in_module is None else rest[: in_module.start()].rstrip()
    function = _SANITIZER_PLACE.sub("", named).removeprefix("n/a")
    frame = PastedFrame(given or "", None if given is None else int(given, 16), pointing)
    frame.functions = [function] if function else []
    if in_module is not None:
        frame.given = given or in_module[0].strip("()")
        frame.module, frame.offset = in_module["module"], int(in_module["offset"], 16)
    if build_id := _BUILD_ID.search(rest):
        frame.build_id = build_id[1]
    return frame


def _is_signal_return(handler: PastedFrame, between: PastedFrame, frame: PastedFrame) -> bool:
    """glibc does not mark a signal. It shows as one nameless frame of libc under the handler.

    A library that calls back, as qsort does, was itself called by a name that it exports.
    """
    name = (between.module or "").rpartition("/")[2]
    is_system = name.startswith(("libc.", "libc-", "libpthread", "linux-vdso", "linux-gate"))
    is_alone = between.module not in (handler.module, frame.module)
    return is_system and is_alone and between.symbol in (None, *_SIGNAL_RETURNS)
