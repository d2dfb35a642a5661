"""Follows a variable's debug records through LLVM's dumps of IR, where there is no probe.

A record names its variable by a node of the metadata, so each dump must be of the whole module.
"""

import re
from collections.abc import Callable

from dlcov.blame.availability import DebugRecord, FlowBlock, LineCode
from dlcov.blame.llvm_dumps import Ir, Metadata
from dlcov.blame.trace import Line, WatchedVariable
from dlcov.text import text_of

# LLVM 18 and older write a record as a call, with its location attached.
_RECORD = re.compile(
    rb" +(?:#dbg_|(?:tail )?call void @llvm\.dbg\.)(value|declare|assign)\w*\((?:metadata )?(.*?), "
    rb"(?:metadata )?(!\d+), (?:metadata )?(!DIExpression\(.*?\))(.*)(!\d+)\)?$"
)
_NO_VALUE = re.compile(rb"\b(?:poison|undef)\b|^!\{\}$")
_FRAGMENT = re.compile(rb"DW_OP_LLVM_fragment, (\d+)")
_NO_CODE = re.compile(rb" = phi |@llvm\.(?:lifetime|dbg)\.")
_LOCATION = re.compile(rb", !dbg (!\d+)")
_LABEL = re.compile(rb'("[^"]*"|[^\s:]+):')
_TARGET = re.compile(rb'label %("[^"]*"|[-\w$.]+)')


class IrFlow:
    """Reduces functions of one dump to their blocks, one variable's records and one line's code."""

    def __init__(
        self,
        metadata: Metadata,
        variable: WatchedVariable,
        line: Line,
        key_of: Callable[[bytes], str],
    ) -> None:
        self.metadata = metadata
        self.variable = variable
        self.line = line
        self.key_of = key_of
        self.copies: dict[bytes, int] = {}  # by the node of the inlined call

    def blocks(self, body: bytes) -> list[FlowBlock]:
        blocks: dict[bytes, FlowBlock] = {}
        targets: dict[bytes, list[bytes]] = {}
        label = b""
        for piece in filter(None, Ir(self.key_of).split(body.replace(b"\n    #", b"\n  #"))):
            if header := _LABEL.match(piece):
                label = header[1]
                continue
            record = _RECORD.match(piece)
            step = self._record(record) if record else self._code(piece)
            blocks.setdefault(label, FlowBlock()).steps += [step] if step else []
            targets[label] = _TARGET.findall(piece)
        order = {label: index for index, label in enumerate(blocks)}
        for label, block in blocks.items():
            block.successors = [order[target] for target in targets[label]]
        return list(blocks.values())

    def _record(self, match: re.Match[bytes]) -> DebugRecord | None:
        kind, value, node, expression, address, location = match.groups()
        variable = self.metadata.fields(node)
        if variable.get(b"name") != self.variable.name.encode():
            return None
        if self.variable.declared not in (0, int(variable.get(b"line", 0))):
            return None
        has_home = kind == b"assign" and not _NO_VALUE.search(address)
        fragment = _FRAGMENT.search(expression)
        return DebugRecord(
            text_of(b'#dbg_%s(%s, "%s", %s)' % (kind, value, variable[b"name"], expression)),
            killed=_NO_VALUE.search(value) is not None and not has_home,
            in_memory=kind == b"declare" or has_home,
            copy=self._copy(self.metadata.fields(location)),
            piece=int(fragment[1]) if fragment else 0,
        )

    def _code(self, piece: bytes) -> LineCode | None:
        """Code that was inlined at the line is code of the line."""
        attached = None if _NO_CODE.search(piece) else _LOCATION.search(piece)
        frame = self.metadata.fields(attached[1]) if attached else {}
        while frame:
            is_on_number = int(frame.get(b"line", 0)) == self.line.number
            if is_on_number and self.key_of(self.metadata.file_of(frame)) == self.line.file:
                return LineCode(self._copy(frame))
            frame = self.metadata.fields(frame.get(b"inlinedAt", b""))
        return None

    def _copy(self, location: dict[bytes, bytes]) -> int:
        return self.copies.setdefault(location.get(b"inlinedAt", b""), len(self.copies))
