"""Variables in GCC's dumps: which pass lost which, and how one fares at one line.

GCC gives a variable its value with a debug bind: `# DEBUG x => a_1 + 2` in GIMPLE, `var_location`
in RTL. The value may be a temporary, `D#1`, which has a bind of its own. NULL is no value.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from dlcov.blame.availability import DebugRecord, FlowBlock, LineCode, VariableHistory
from dlcov.blame.trace import Held, Line, WatchedVariable
from dlcov.model.ledger import LostVariable, Pass, Stage
from dlcov.text import text_of

ALLOCATOR = Pass("rtl-ira", Stage.MACHINE)

_GIMPLE_BIND = re.compile(rb"# DEBUG (\S+) (s?=> .*)")
_RTL_BIND = re.compile(rb"\(var_location\S* (\S+) (.*(?:\n   .*)*)")
_RTL_TAIL = re.compile(rb'\)( "[^"]*":[\d:]+( discrim \d+)?)? -1\s.*', re.DOTALL)
_NO_VALUE = (b"=> NULL", b"s=> ", b"(clobber ", b"(debug_parameter_ref")
_TEMPORARY = re.compile(rb"D#\d+")
_LOCATION = re.compile(rb"\[([^\]\n]+):(\d+):\d+(?: discrim \d+)?\] ")
_STATEMENT_START = re.compile(_LOCATION.pattern + rb"# DEBUG BEGIN_STMT")
_BLOCK_LABEL = b"\n  <bb "

_UID = re.compile(rb"D\.\d+")
_FUNCTION_UID = re.compile(rb"D\.(\d+) \(")
_ALIAS = re.compile(rb" \[value-expr: [^\n]*?\b(__closure)D\.")
_BLOCK_EDGE = re.compile(rb"\n;; +(?:basic block (\d+)|succ:(.*(?:\n;;       .*)*))")
_SUCCESSOR = re.compile(rb"(?:^|\n;;) +(\d+)")
_GIMPLE_CODE = re.compile(rb"\n(?!.*(?:# DEBUG|\{CLOBBER|// predicted|:$))", re.MULTILINE)
_RTL_CODE = re.compile(rb"\n(?:\((?:insn|call_insn|jump_insn)|;; +succ)")
_INLINE_ENTRY = re.compile(rb"(?:\n.*# DEBUG \S+ s?=> .*)*\n.*# DEBUG INLINE_ENTRY (?:.*D\.(\d+))?")
# A copy of a function that lacks some parameters first shows in the dump of a later pass.
_CLONERS = {".isra": Pass("ipa-sra", Stage.IR), ".constprop": Pass("ipa-cp", Stage.IR)}


class _Bind(NamedTuple):
    name: bytes
    value: bytes
    start: int  # of its line in the dump
    end: int
    killed: bool


def _binds(body: bytes, pattern: re.Pattern[bytes]) -> Iterator[_Bind]:
    """Yield the binds of a function's variables, without those of temporaries."""
    matches = list(pattern.finditer(body))
    empty = {match[1] for match in matches if match[2].startswith(_NO_VALUE)}
    defined = {match[1] for match in matches} - empty
    users = [(match[1], _TEMPORARY.findall(match[2])) for match in matches if b"D#" in match[2]]
    while spoiled := {name for name, used in users if name in defined and set(used) - defined}:
        defined -= spoiled
    for match in matches:
        if not match[1].startswith(b"D#"):
            uses_empty = b"D#" in match[2] and not defined.issuperset(_TEMPORARY.findall(match[2]))
            killed = uses_empty or match[2].startswith(_NO_VALUE)
            start = body.rfind(b"\n", 0, match.start())
            yield _Bind(match[1], match[2], start, match.end(), killed)


class VariableLosses:
    """Finds the binds that each GIMPLE pass reset."""

    def __init__(self, key_of: Callable[[bytes], str], front_end: Mapping[Line, Held]) -> None:
        self.key_of = key_of
        self.front_end = front_end
        self.bodies: dict[str, bytes] = {}
        self.resets: dict[str, int] = {}
        self.found: list[LostVariable] = []

    def see(self, step: Pass, function: str, body: bytes) -> None:
        resets = body.count(b" => NULL")
        before, had = self.bodies.get(function), self.resets.get(function, 0)
        self.bodies[function], self.resets[function] = body, resets
        if before is None or resets in (0, had):
            return
        binds = list(_binds(body, _GIMPLE_BIND))
        names = {bind.name for bind in binds if bind.killed}
        former = _binds(before, _GIMPLE_BIND)
        old = Counter(_identity(before, bind) for bind in former if bind.name in names)
        binds = [bind for bind in binds if bind.name in names]
        new = Counter(_identity(body, bind) for bind in binds)
        for bind in binds:
            killed = _identity(body, bind)
            valued = (*killed[:2], False)
            # A value turned to NULL. Inlining also adds a NULL where each inlined body ends.
            if bind.killed and new[killed] > old[killed] and new[valued] < old[valued]:
                self._report(step, body, bind)

    def _report(self, step: Pass, body: bytes, bind: _Bind) -> None:
        name = text_of(bind.name.partition(b"$")[0])
        # The bind of an inlined call's parameter has the location of the call.
        is_parameter = _INLINE_ENTRY.match(body, bind.end) is not None
        own = None if is_parameter else _LOCATION.search(body, bind.start, bind.end)
        block_end = body.find(_BLOCK_LABEL, bind.end)
        following = _STATEMENT_START.finditer(body, bind.end, max(block_end, 0) or len(body))
        lines = [Line(self.key_of(at[1]), int(at[2])) for at in [own, *following] if at]
        lines = [line for line in lines if line in self.front_end]
        if lines and name.isidentifier():
            function = self.front_end[lines[0]].function
            later = (line for line in lines if self.front_end[line].function == function)
            line = next((line for line in later if not own or line != lines[0]), lines[0])
            self.found.append(LostVariable(step.name, function, name, *line))


def _identity(body: bytes, bind: _Bind) -> tuple[bytes, bytes, bool]:
    return bind.name, body[bind.start : bind.end].partition(b"# DEBUG")[0], bind.killed


@dataclass(frozen=True)
class _SourceFunction:
    """The function that has the watched line, before any pass."""

    name: str
    uid: bytes
    lines: frozenset[tuple[bytes, bytes]]


class VariableFollower:
    """Reads dumps that were written with -uid and -blocks.

    A name may belong to several variables once calls are inlined, and each copy has a new uid. So
    a uid is the watched variable's if its binds stand in the source function that has the line.
    """

    def __init__(self, variable: WatchedVariable, line: Line, key_of: Callable[[bytes], str]):
        self.variable = variable
        self.line = line
        self.key_of = key_of
        self.history = VariableHistory()
        self.named = _named(variable.name.encode())
        self.sources: list[_SourceFunction] = []
        self.is_callers = True  # no function with the line has it, though a debugger shows it there
        self.is_watched: dict[bytes, bool] = {}  # by uid
        self.at_entry: dict[str, DebugRecord | None] = {}  # a parameter's, or a variable in memory

    def start(self, function: str, signature: bytes, body: bytes) -> None:
        """Take a function from before SSA form, where every variable is in memory."""
        starts = self._starts(body, is_rtl=False)
        if not starts:
            return
        # A lambda's capture is only a name for a field of the closure, so it goes when that does.
        for match in self.named.finditer(body):
            if alias := _ALIAS.match(body, match.end()):
                self.variable = replace(self.variable, name=text_of(alias[1]), declared=0)
                self.named = _named(alias[1])
                break
        self.is_callers &= self.named.search(signature + body) is None
        own = _FUNCTION_UID.search(signature)
        lines = frozenset(_LOCATION.findall(body))
        self.sources.append(_SourceFunction(function, own[1] if own else b"", lines))
        first_use: dict[bytes, int] = {}
        for match in self.named.finditer(body):
            if location := _LOCATION.search(body, body.rfind(b"\n", 0, match.start()), match.end()):
                first_use.setdefault(match[2], int(location[2]))
        after = [uid for uid, line in first_use.items() if line >= self.variable.declared]
        nearest = min(after, key=first_use.__getitem__, default=None)
        self.is_watched |= {uid: uid == nearest for uid in first_use}
        home = DebugRecord(f"{self.variable.name} is in memory", in_memory=True)
        self.history.see(None, function, _blocks(body, [(0, home), *starts]))

    def see(self, step: Pass, function: str, signature: bytes, body: bytes) -> None:
        is_rtl = step.stage is Stage.MACHINE
        starts = self._starts(body, is_rtl)
        if not starts:
            return
        binds = _binds(body, _RTL_BIND if is_rtl else _GIMPLE_BIND)
        named = [(bind, match) for bind in binds if (match := self.named.fullmatch(bind.name))]
        if not is_rtl:
            self._identify(body, named)
            self.at_entry[function] = self._entry_record(function, signature, body)
        pieces = {match[1] or b"": 0 for _, match in named} | {b"": 0}
        steps: list[tuple[int, DebugRecord | LineCode]] = [
            (bind.start, _record(bind, is_rtl, sorted(pieces).index(match[1] or b"")))
            for bind, match in named
            if self._is_watched(match[2], function)
        ]
        if entry := self.at_entry.get(function):
            steps.append((0, entry))
        if function not in self.history.stories:
            step = next((by for suffix, by in _CLONERS.items() if suffix in function), step)
        self.history.see(step, function, _blocks(body, [*steps, *starts]), not is_rtl)

    def _is_watched(self, uid: bytes, function: str) -> bool:
        whole = function.partition(".")[0]
        if self.is_callers:
            return whole == self.variable.function
        return self.is_watched.get(uid, any(source.name == whole for source in self.sources))

    def _identify(self, body: bytes, named: list[tuple[_Bind, re.Match[bytes]]]) -> None:
        """The binds of an inlined call's parameters, and the NULLs that end its body, have the
        location of the call. So a NULL says little, and a parameter goes by what follows it.
        So does a bind that has no location.
        """
        for bind, match in sorted(named, key=lambda pair: pair[0].killed):
            if entry := _INLINE_ENTRY.match(body, bind.end):
                verdict = any(source.uid == entry[1] for source in self.sources)
                self.is_watched.setdefault(match[2], verdict)
                continue
            own = _LOCATION.search(body, bind.start, bind.end)
            at = own or _LOCATION.search(body, bind.end)
            if at and not (own and bind.killed):
                verdict = any(at.groups() in source.lines for source in self.sources)
                self.is_watched.setdefault(match[2], verdict)

    def _entry_record(self, function: str, signature: bytes, body: bytes) -> DebugRecord | None:
        """A parameter needs no bind until it is assigned, and a variable in memory needs none."""
        name = self.variable.name
        for match in self.named.finditer(body, body.find(b"\n;;")):
            statement = body[body.rfind(b"\n", 0, match.start()) : match.start()]
            if b"# DEBUG" not in statement and self._is_watched(match[2], function):
                return DebugRecord(f"{name} is in memory", in_memory=True)
        if any(self._is_watched(match[2], function) for match in self.named.finditer(signature)):
            return DebugRecord(f"{name} as it was passed")
        return None

    def _starts(self, body: bytes, is_rtl: bool) -> list[tuple[int, DebugRecord | LineCode]]:
        """Return where each copy of the line's first statement has its first instruction."""
        form = rb'"([^"\n]+)":%d:(\d+)' if is_rtl else rb"\[([^\[\]\n]+):%d:(\d+)"
        if b":%d:" % self.line.number not in body:
            return []
        markers, others = [], []
        for match in re.finditer(form % self.line.number, body):
            text = body[body.rfind(b"\n", 0, match.start()) : body.find(b"\n", match.end())]
            if self.key_of(match[1]) != self.line.file:
                continue
            if b"debug_marker" in text or b"BEGIN_STMT" in text or b"INLINE_ENTRY" in text:
                markers.append(match)
            elif b"DEBUG" not in text:
                others.append(match.start())
        if not markers:
            return [(start, LineCode()) for start in others[:1]]
        # A debugger sees the binds between a marker and the next instruction at the same address.
        column = min(int(marker[2]) for marker in markers)
        code = _RTL_CODE if is_rtl else _GIMPLE_CODE
        found = (code.search(body, marker.end()) for marker in markers if int(marker[2]) == column)
        return [(at.start() - 1, LineCode(start=index)) for index, at in enumerate(found) if at]


def _named(name: bytes) -> re.Pattern[bytes]:
    """Match a variable, or a field that was split from it, with its uid. `p->x` is no `x`."""
    return re.compile(rb"(?<![\w$.>])" + re.escape(name) + rb"(\$[\w$]*?)?D\.(\d+)")


def _record(bind: _Bind, is_rtl: bool, piece: int) -> DebugRecord:
    if is_rtl:
        value = b" ".join(_RTL_TAIL.sub(b"", bind.value + b"\n").split())
        text = b"(var_location %s %s)" % (bind.name, value)
    else:
        text = b"# DEBUG %s %s" % (bind.name, _LOCATION.sub(b"", bind.value))
    if bind.killed and not bind.value.startswith(_NO_VALUE):
        text += b"  ; that temporary has no value"
    return DebugRecord(text_of(_UID.sub(b"", text)), bind.killed, piece=piece)


def _blocks(body: bytes, steps: list[tuple[int, DebugRecord | LineCode]]) -> list[FlowBlock]:
    """Deal steps, each with its offset in the dump, into the function's blocks."""
    blocks, starts, numbers = [FlowBlock()], [0], {}
    edges: dict[int, list[bytes]] = {}
    for match in _BLOCK_EDGE.finditer(body):
        if match[1] is None:
            edges[len(blocks) - 1] = _SUCCESSOR.findall(match[2])
            continue
        if edges:
            blocks.append(FlowBlock())
            starts.append(match.start())
        numbers[match[1]] = len(blocks) - 1
    for index, successors in edges.items():
        blocks[index].successors = [numbers[name] for name in successors if name in numbers]
    for offset, step in sorted(steps, key=lambda pair: pair[0]):
        blocks[bisect_right(starts, offset) - 1].steps.append(step)
    return blocks
