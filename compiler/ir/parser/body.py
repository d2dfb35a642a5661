"""Function bodies: blocks, debug records, and the metadata behind each instruction."""

from compiler.ir.block import Block
from compiler.ir.constants import poison
from compiler.ir.debug_loc import FROM_FRONT_END
from compiler.ir.debug_records import DECLARE, LABEL, STATEMENT, VALUE, DebugRecord, Expression
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import Terminator
from compiler.ir.metadata import TUPLE, Node
from compiler.ir.parser.instructions import InstructionParser
from compiler.ir.parser.tokens import name_of
from compiler.ir.types import I1, VOID
from compiler.ir.values import Value

_RECORD_KINDS = {
    "#dbg_value": VALUE,
    "#dbg_assign": VALUE,
    "#dbg_declare": DECLARE,
    "#dbg_label": LABEL,
    "#dbg_stmt": STATEMENT,
}


class BodyParser(InstructionParser):
    def parse_body(self) -> None:
        self.expect("{")
        self._parse_block()
        while not self.accept("}"):
            self._parse_block()
        self.end_function()

    def _parse_block(self) -> None:
        start = self.position
        label = name_of("%" + self.take()[:-1]) if self.peek().endswith(":") else ""
        block = self.block_named(self.function, self.claim_name(label), start)
        if self.undefined_blocks.pop(block, None) is None:
            raise self.error("this label is defined twice", start)
        self.function.blocks.append(block)
        while not isinstance(self._parse_statement(block), Terminator):
            pass

    def _parse_statement(self, block: Block) -> Instruction:
        tokens = self.tokens
        records = []
        while tokens[self.position] in _RECORD_KINDS:
            records.append(self._parse_record())
        start = self.position
        name = ""
        if tokens[start][:1] == "%" and tokens[start + 1] == "=":
            name = name_of(tokens[start])
            self.position += 2
        inst = self.parse_instruction()
        inst.loc = FROM_FRONT_END
        inst.records = records or None
        block.append(inst)
        if inst.type is not VOID:
            self.define(name, inst, start)
        elif name:
            raise self.error(f"this {inst.opcode} has no result to name", start)
        while tokens[self.position] == ",":
            self.position += 1
            self._parse_attachment(inst)
        return inst

    def _parse_attachment(self, inst: Instruction) -> None:
        if self.accept("!dbg"):
            self.parse_location(inst)
            return
        if not self.peek().startswith("!"):
            raise self.expected("metadata")
        name = self.take()[1:]
        node = self.parse_node()
        # An assignment's id ties it to #dbg_assign records, which are read as #dbg_value.
        if name != "DIAssignID":
            inst.metadata = {**(inst.metadata or {}), name: node}

    def _parse_record(self) -> DebugRecord:
        keyword = self.take()
        kind = _RECORD_KINDS[keyword]
        self.expect("(")
        if kind == STATEMENT:
            # Its scope is filled in with its location.
            marker = DebugRecord(kind, poison(I1), Node(TUPLE), Expression(), FROM_FRONT_END)
            self.parse_location(marker)
            self.expect(")")
            return marker
        value: Value | None = None
        if kind != LABEL:
            value = self._parse_record_value()
            self.expect(",")
        variable = self.parse_node()
        self.expect(",")
        expression = Expression()
        if kind != LABEL:
            expression = self.parse_expression()
            self.expect(",")
        if keyword == "#dbg_assign":
            for skip in (self.parse_node, self._parse_record_value, self.parse_expression):
                skip()
                self.expect(",")
        if value is None:
            value, expression = poison(I1), Expression((), expression.fragment)
        record = DebugRecord(kind, value, variable, expression, FROM_FRONT_END)
        self.parse_location(record)
        self.expect(")")
        return record

    def _parse_record_value(self) -> Value | None:
        """None for no value, and for a list of values: a record here follows one."""
        if self.accept("!DIArgList"):
            self.expect("(")
            self.parse_list(self.parse_operand, ")")
            return None
        if self.peek().startswith("!"):
            self.parse_node()
            return None
        return self.parse_operand()
