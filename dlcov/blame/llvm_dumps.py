"""The formats of LLVM's dumps: the banners between them, IR, and machine code."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from dlcov.blame.dumps import Dialect, Statement
from dlcov.blame.trace import Line
from dlcov.text import text_of

_BANNER = re.compile(rb"\*\*\* IR ([^\n]*) \*\*\*:?\n")
_DEFINITION = re.compile(rb'\ndefine [^@\n]*@(?:"([^"]+)"|([^(]+))\([^\n]*(\n.*?)\n}\n', re.DOTALL)
_DEBUG_RECORD = re.compile(rb"\n +(?:#dbg_|(?:tail )?call void @llvm\.dbg\.)[^\n]*")
# A switch, an invoke and a landingpad go on over several lines.
_NEXT_INSTRUCTION = re.compile(rb"\n(?!   |  \])")
_COMMENT = re.compile(rb"(.+?):(\d+)(?::\d+)?(?: @\[ (.+?:\d+)[: ].*)?")
_IR_OPCODE = re.compile(r'(?:(%"[^"]*"|%\S+) = )?(?:(?:tail|musttail|notail) )?(\w+)')
_INTRINSIC = re.compile(r"@(llvm\.lifetime\.\w+|llvm\.[a-z]+)")
_ATTACHMENTS = re.compile(r"( #\d+)?(, ![\w.]+ !\d+)*( *; .*)?$")
_NODE = re.compile(
    rb"\n(!\d+) = (?:distinct )?!DI(?:Location|Subprogram|Lexical\w+|File|LocalVariable)\((.*)"
)
_FIELD = re.compile(rb'(\w+): ("[^"]*"|[^,)]+)')
_DBG = re.compile(rb", !dbg (!\d+)[^\n;]*$", re.MULTILINE)
_ESCAPE = re.compile(rb"\\([0-9A-F]{2}|\\)")

MACHINE_BANNER = re.compile(r"Dump After .* \(([^()\s]+)\) on (.+)")  # the pass, the function
# These take no bytes, or count as the prologue, and so get no row.
MACHINE_NO_ROW = re.compile(
    rb"\b(DBG_\w+|CFI_INSTRUCTION|KILL|IMPLICIT_DEF|\w+_LABEL|LIFETIME_\w+|FAKE_USE|MEMBARRIER"
    rb"|JUMP_TABLE_DEBUG_INFO|frame-setup)\b"
)
_MACHINE_BLOCK = re.compile(rb"(\d+B\t)?bb\.\d")
_MACHINE_OPCODE = re.compile(r"(?:.*? = )?(?:[a-z-]+ )*([A-Za-z]\w*)")
_MACHINE_NOISE = re.compile(
    r",? (implicit|debug-instr-number|debug-location|<regmask|:: ).*|\b(renamable|killed) "
)


@dataclass(frozen=True)
class DumpSection:
    title: str  # such as "Dump After GVNPass on f"; empty for what precedes the first banner
    text: bytes


def sections(chunks: Iterable[bytes]) -> Iterator[DumpSection]:
    """Cut a stream at its banners, holding one section at a time."""
    title, parts, unfinished = "", [], b""
    for chunk in chunks:
        whole, newline, unfinished = (unfinished + chunk).rpartition(b"\n")
        first, *rest = _BANNER.split(whole + newline)
        parts.append(first)
        for banner, text in zip(rest[::2], rest[1::2], strict=True):
            yield DumpSection(title, b"".join([b"\n", *parts]))
            title, parts = text_of(banner), [text]
    yield DumpSection(title, b"".join([b"\n", *parts, unfinished]))


def _unescape(name: bytes) -> bytes:
    return _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes.fromhex(m[1].decode()), name)


def definitions(text: bytes, with_records: bool = False) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the body of each function that some IR defines."""
    for match in _DEFINITION.finditer(text):
        body = match[3] if with_records else _DEBUG_RECORD.sub(b"", match[3])
        yield text_of(_unescape(match[1] or match[2])), body


class Metadata:
    """The debug metadata at the end of a whole module."""

    def __init__(self, module: bytes) -> None:
        self.nodes: dict[bytes, bytes] = dict(_NODE.findall(module))

    def fields(self, node: bytes) -> dict[bytes, bytes]:
        fields = _FIELD.findall(self.nodes.get(node, b""))
        return {name: _unescape(value.strip(b'"')) for name, value in fields}

    def files(self, key_of: Callable[[bytes, bytes], str]) -> dict[bytes, str]:
        """Return the source keys by the name that a location prints, which has no directory."""
        files = [self.fields(node) for node, text in self.nodes.items() if b"filename: " in text]
        return {f[b"filename"]: key_of(f.get(b"directory", b""), f[b"filename"]) for f in files}

    def spell_out(self, body: bytes) -> bytes:
        """Put each location in a comment, as -print-inst-debug-locs does."""
        return _DBG.sub(lambda match: b" ; " + self._location(match[1]), body)

    def file_of(self, location: dict[bytes, bytes]) -> bytes:
        scope = self.fields(location.get(b"scope", b""))
        return self.fields(scope.get(b"file", b"")).get(b"filename", b"?")

    def _location(self, node: bytes, follow: bool = True) -> bytes:
        location = self.fields(node)
        text = self.file_of(location) + b":" + location.get(b"line", b"0")
        if follow and b"inlinedAt" in location:
            text += b" @[ " + self._location(location[b"inlinedAt"], follow=False) + b" ]"
        return text


def _comment(piece: bytes) -> re.Match[bytes] | None:
    code, _, comment = piece.rpartition(b"; ")
    return _COMMENT.fullmatch(comment) if code.startswith(b"  ") else None


class _Commented(Dialect):
    """Both of LLVM's formats end an instruction with `; file:line:column`."""

    def line(self, piece: bytes) -> Line | None:
        comment = _comment(piece)
        return Line(self.key_of(comment[1]), int(comment[2])) if comment else None

    def inlined_at(self, piece: bytes) -> str:
        comment = _comment(piece)
        return text_of(comment[3] or b"") if comment else ""


def tidy_ir(text: str) -> str:
    """Return an instruction on one line, without its attachments and comment."""
    return _ATTACHMENTS.sub("", " ".join(text.split()), count=1)


class Ir(_Commented):
    def split(self, text: bytes) -> Sequence[bytes]:
        return _NEXT_INSTRUCTION.split(text)

    def statement(self, piece: bytes) -> Statement | None:
        code = tidy_ir(text_of(piece))
        match = _IR_OPCODE.match(code) if piece.startswith(b"  ") else None
        if match is None:
            return None
        result, opcode = match[1] or "", match[2]
        if opcode == "call" and (intrinsic := _INTRINSIC.search(code)):
            opcode = f"call {intrinsic[1]}"
        name = "" if result[1:].isdigit() else result  # numbers change from dump to dump
        jumps = opcode in ("br", "switch", "ret", "unreachable")
        return Statement(opcode, code, self.known_line(piece), name, jumps, self.inlined_at(piece))

    def block(self, piece: bytes) -> bytes | None:
        return piece.partition(b":")[0] if piece[:1].strip() else None


class MachineCode(_Commented):
    def split(self, text: bytes) -> Sequence[bytes]:
        return text.split(b"\n")

    def starts_block(self, piece: bytes) -> bool:
        return _MACHINE_BLOCK.match(piece) is not None

    def line(self, piece: bytes) -> Line | None:
        if b"debug-location" not in piece or MACHINE_NO_ROW.search(piece):
            return None
        return super().line(piece)

    def statement(self, piece: bytes) -> Statement | None:
        if not piece.startswith(b"  ") or MACHINE_NO_ROW.search(piece):
            return None
        code = _MACHINE_NOISE.sub("", text_of(piece).rstrip()).strip()
        match = _MACHINE_OPCODE.match(code)
        if match is None or code.startswith(("successors:", "liveins:", "fi#", "cp#", ";")):
            return None
        jumps = "%bb." in code and match[1] != "PHI"
        return Statement(match[1], code, self.known_line(piece), "", jumps, self.inlined_at(piece))
