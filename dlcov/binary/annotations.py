"""The .debug_dlcov section, in which a compiler says why code has no line.

docs/annotation-section.md defines it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from dlcov.binary.errors import DamagedError
from dlcov.binary.facts import Bytes, Span
from dlcov.binary.limits import expansion_limit
from dlcov.model.counts import Reason
from dlcov.model.ledger import (
    Drop,
    Fate,
    LostLine,
    LostVariable,
    Misplacement,
    Pass,
    Stage,
    WrongLocation,
)
from dlcov.text import text_of

SECTION = ".debug_dlcov"
VERSION = 1

_STAGES = dict(enumerate((Stage.FRONT_END, Stage.IR, Stage.MACHINE)))
_REASONS = dict(
    enumerate(
        (
            Reason.UNEXPLAINED,
            Reason.COMPILER_GENERATED,
            Reason.DROPPED,
            Reason.UNKNOWN,
            Reason.MERGED,
        )
    )
)
_FATES = dict(
    enumerate(
        (
            Fate.UNKNOWN,
            Fate.DELETED,
            Fate.MERGED,
            Fate.DROPPED,
            Fate.UNEXPLAINED,
            Fate.NOT_STATEMENT,
        )
    )
)
_MISPLACEMENTS = dict(enumerate((Misplacement.NEW_PATH, Misplacement.UNMERGED)))
_WRONG_LOCATIONS, _LOST_VARIABLES = 1, 2
_MAX_LINE = 2**32 - 1
_MAX_LEB_BYTES = 10

T = TypeVar("T")


@dataclass(frozen=True)
class ExplainedSpan:
    span: Span
    reason: Reason
    pass_name: str


@dataclass(frozen=True)
class AnnotatedCode:
    function: str
    span: Span
    explanations: list[ExplainedSpan]


@dataclass
class Contribution:
    """One unit's records. Its files are paths as written, not yet source keys."""

    name: str = ""
    directory: str = ""
    producer: str = ""
    files: list[str] = field(default_factory=list)
    passes: list[Pass] = field(default_factory=list)
    code: list[AnnotatedCode] = field(default_factory=list)
    front_end: dict[str, set[int]] = field(default_factory=dict)
    added: dict[str, set[int]] = field(default_factory=dict)
    lost: list[LostLine] = field(default_factory=list)
    drops: list[Drop] = field(default_factory=list)
    marked: list[LostLine] = field(default_factory=list)
    wrong: list[WrongLocation] | None = None  # None if the compiler did not look
    variables: list[LostVariable] | None = None


@dataclass
class Annotations:
    contributions: list[Contribution] = field(default_factory=list)
    unsupported_versions: set[int] = field(default_factory=set)


class _Cursor:
    def __init__(self, data: bytes, order: Literal["big", "little"]) -> None:
        self.data = data
        self.order = order
        self.position = 0

    def __bool__(self) -> bool:
        return self.position < len(self.data)

    def take(self, size: int) -> bytes:
        if size > len(self.data) - self.position:
            raise DamagedError(f"a record of {SECTION} is cut short")
        self.position += size
        return self.data[self.position - size : self.position]

    def part(self, size: int) -> "_Cursor":
        return _Cursor(self.take(size), self.order)

    def unsigned(self, size: int) -> int:
        return int.from_bytes(self.take(size), self.order)

    def uleb(self) -> int:
        value = 0
        for index in range(_MAX_LEB_BYTES):
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                return value
        raise DamagedError(f"a number in {SECTION} has more than 64 bits")

    def pick(self, choices: Sequence[T]) -> T:
        index = self.uleb()
        if index >= len(choices):
            raise DamagedError(f"an index in {SECTION} is out of range")
        return choices[index]


def read_annotations(data: Bytes, big_endian: bool) -> Annotations:
    annotations = Annotations()
    cursor = _Cursor(bytes(data), "big" if big_endian else "little")
    allowed = expansion_limit(len(data))
    while cursor:
        body = cursor.part(cursor.unsigned(4))
        version = body.unsigned(2)
        if version != VERSION:
            annotations.unsupported_versions.add(version)
            continue
        reader = _ContributionReader(address_size=body.unsigned(1), allowed=allowed)
        body.take(1)
        annotations.contributions.append(reader.read(body))
        allowed = reader.allowed
    return annotations


class _ContributionReader:
    def __init__(self, address_size: int, allowed: int) -> None:
        if address_size not in (2, 4, 8):
            raise DamagedError(f"{SECTION} claims addresses of {address_size} bytes")
        self.address_size = address_size
        self.allowed = allowed
        self.strings: list[str] = []
        self.out = Contribution()

    def read(self, body: _Cursor) -> Contribution:
        readers: dict[int, Callable[[_Cursor], None]] = {
            1: self.read_strings,
            2: self.read_unit,
            3: self.read_files,
            4: self.read_passes,
            5: self.read_code,
            6: self.read_lines,
            7: self.read_lost,
            8: self.read_added,
            9: self.read_drop,
            10: self.read_marked,
            11: self.read_wrong,
            12: self.read_variable,
            13: self.read_checked,
        }
        while body:
            tag = body.uleb()
            payload = body.part(body.uleb())
            if tag in readers:
                readers[tag](payload)
        return self.out

    def spend(self, name: str) -> str:
        """Count a name against the limit: one byte can refer to a long one."""
        self.allowed -= len(name)
        if self.allowed < 0:
            raise DamagedError(f"the names in {SECTION} add up to more than the limit")
        return name

    def string(self, cursor: _Cursor) -> str:
        return self.spend(cursor.pick(self.strings))

    def file(self, cursor: _Cursor) -> str:
        return self.spend(cursor.pick(self.out.files))

    def pass_name(self, cursor: _Cursor) -> str:
        return self.spend(cursor.pick(self.out.passes).name)

    def line(self, cursor: _Cursor, previous: int = 0) -> int:
        line = previous + cursor.uleb()
        if line > _MAX_LINE:
            raise DamagedError(f"a line in {SECTION} is out of range")
        return line

    def read_strings(self, cursor: _Cursor) -> None:
        count = cursor.uleb()
        strings = cursor.data[cursor.position :].split(b"\0")
        if count >= len(strings):
            raise DamagedError(f"{SECTION} claims {count:,} strings, more than it has")
        self.strings = [text_of(string) for string in strings[:count]]

    def read_unit(self, cursor: _Cursor) -> None:
        self.out.name = self.string(cursor)
        self.out.directory = self.string(cursor)
        self.out.producer = self.string(cursor)

    def read_files(self, cursor: _Cursor) -> None:
        if self.out.files:
            # Earlier records would be left naming files that the unit no longer lists.
            raise DamagedError(f"a unit in {SECTION} lists its files twice")
        self.out.files = [self.string(cursor) for _ in range(cursor.uleb())]

    def read_passes(self, cursor: _Cursor) -> None:
        for _ in range(cursor.uleb()):
            name = self.string(cursor)
            self.out.passes.append(Pass(name, _STAGES.get(cursor.unsigned(1), Stage.IR)))

    def read_code(self, cursor: _Cursor) -> None:
        function = self.string(cursor)
        start = cursor.unsigned(self.address_size)
        end = start + cursor.uleb()
        explanations = []
        reached = start
        for _ in range(cursor.uleb()):
            first = start + cursor.uleb()
            span = Span(first, first + cursor.uleb())
            reason = _REASONS.get(cursor.unsigned(1), Reason.UNKNOWN)
            explanations.append(ExplainedSpan(span, reason, self.pass_name(cursor)))
            if span.start < reached or span.end > end:
                raise DamagedError(f"the ranges of {function} in {SECTION} overlap or overrun it")
            reached = span.end
        self.out.code.append(AnnotatedCode(function, Span(start, end), explanations))

    def read_lines(self, cursor: _Cursor) -> None:
        lines = self.out.front_end.setdefault(self.file(cursor), set())
        self.string(cursor)  # the function
        line = 0
        for _ in range(cursor.uleb()):
            line = self.line(cursor, line)
            lines.add(line)

    def read_lost(self, cursor: _Cursor) -> None:
        self.out.lost.append(self.lost_line(cursor))

    def read_marked(self, cursor: _Cursor) -> None:
        self.out.marked.append(self.lost_line(cursor))

    def lost_line(self, cursor: _Cursor) -> LostLine:
        return LostLine(
            file=self.file(cursor),
            line=self.line(cursor),
            function=self.string(cursor),
            pass_name=self.pass_name(cursor),
            fate=_FATES.get(cursor.unsigned(1), Fate.UNKNOWN),
            opcodes=tuple(self.string(cursor) for _ in range(cursor.uleb())),
        )

    def read_added(self, cursor: _Cursor) -> None:
        self.out.added.setdefault(self.file(cursor), set()).add(self.line(cursor))

    def read_drop(self, cursor: _Cursor) -> None:
        pass_name = self.pass_name(cursor)
        function, opcode = self.string(cursor), self.string(cursor)
        file, line = self.file(cursor), self.line(cursor)
        origin = self.string(cursor) or None
        drop = Drop(pass_name, function, opcode, file if line else None, line or None, True, origin)
        self.out.drops.append(drop)

    def read_wrong(self, cursor: _Cursor) -> None:
        wrong = WrongLocation(
            pass_name=self.pass_name(cursor),
            function=self.string(cursor),
            opcode=self.string(cursor),
            file=self.file(cursor),
            line=self.line(cursor),
            kind=_MISPLACEMENTS.get(cursor.unsigned(1), Misplacement.NEW_PATH),
        )
        self.out.wrong = self.out.wrong or []
        self.out.wrong.append(wrong)

    def read_variable(self, cursor: _Cursor) -> None:
        lost = LostVariable(
            pass_name=self.pass_name(cursor),
            function=self.string(cursor),
            variable=self.string(cursor),
            file=self.file(cursor),
            line=self.line(cursor),
            before=self.string(cursor) if cursor else "",
            after=self.string(cursor) if cursor else "",
        )
        self.out.variables = self.out.variables or []
        self.out.variables.append(lost)

    def read_checked(self, cursor: _Cursor) -> None:
        checks = cursor.uleb()
        if checks & _WRONG_LOCATIONS:
            self.out.wrong = self.out.wrong or []
        if checks & _LOST_VARIABLES:
            self.out.variables = self.out.variables or []
