"""One rule per form of instruction. A rule starts behind the opcode and stops before metadata."""

from __future__ import annotations

from collections.abc import Callable

from compiler.ir import types
from compiler.ir.attributes import NO_ATTRIBUTES, Attributes
from compiler.ir.constants import ConstantInt, InlineAsm, const_int
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import (
    BINARY,
    CASTS,
    Alloca,
    BranchingCall,
    Bundle,
    Call,
    CallSite,
    Compare,
    GetElementPtr,
    LandingPad,
    Load,
    MemberAccess,
    MemoryAccess,
    Phi,
    Store,
    Switch,
    Terminator,
)
from compiler.ir.opcodes import Opcode
from compiler.ir.parser import keywords
from compiler.ir.parser.keywords import FLAGS
from compiler.ir.parser.operands import OperandParser
from compiler.ir.parser.tokens import is_string
from compiler.ir.type_rules import member_type
from compiler.ir.types import TOKEN, VOID, FunctionType, VectorType
from compiler.ir.values import Value


class InstructionParser(OperandParser):
    def parse_instruction(self) -> Instruction:
        opcode = self.tokens[self.position]
        rule = _RULES.get(opcode)
        if rule is None:
            raise self.expected("an instruction")
        self.position += 1
        return rule(self, opcode)

    def parse_convention(self) -> str:
        if self.accept("cc"):
            return f"cc {self.parse_unsigned()}"
        token = self.peek()
        return self.take() if token.endswith("cc") and token.isidentifier() else ""

    def _accept_comma_operand(self) -> bool:
        """Take a comma, unless metadata follows it."""
        return self.peek() == "," and not self.peek(1).startswith("!") and self.accept(",")

    def _parse_align(self, default: int) -> int:
        if self.tokens[self.position] != "," or self.tokens[self.position + 1] != "align":
            return default
        self.position += 2
        return self.parse_alignment()

    def _binary(self, opcode: str) -> Instruction:
        flags = self.parse_flags(FLAGS)
        left = self.parse_operand()
        self.expect(",")
        return Instruction(opcode, left.type, [left, self.parse_value(left.type)], flags)

    def _unary(self, opcode: str) -> Instruction:
        flags = self.parse_flags(FLAGS)
        operand = self.parse_operand()
        return Instruction(opcode, operand.type, [operand], flags)

    def _cast(self, opcode: str) -> Instruction:
        flags = self.parse_flags(FLAGS)
        operand = self.parse_operand()
        self.expect("," if opcode == Opcode.VA_ARG else "to")
        return Instruction(opcode, self.parse_sized_type(), [operand], flags)

    def _compare(self, opcode: str) -> Instruction:
        flags = self.parse_flags(FLAGS)
        predicates = keywords.INT_PREDICATES if opcode == Opcode.ICMP else keywords.FLOAT_PREDICATES
        predicate = self.expect_any(predicates, "a predicate")
        left = self.parse_operand()
        self.expect(",")
        return Compare(opcode, predicate, left, self.parse_value(left.type), flags)

    def _select(self, opcode: str) -> Instruction:
        flags = self.parse_flags(FLAGS)
        operands = self.parse_operands(3)
        return Instruction(opcode, operands[1].type, operands, flags)

    def _vector_operation(self, opcode: str) -> Instruction:
        start = self.position
        operands = self.parse_operands(2 if opcode == Opcode.EXTRACTELEMENT else 3)
        type, mask = operands[0].type, operands[-1].type
        if not isinstance(type, VectorType):
            raise self.expected("a vector", start)
        if opcode == Opcode.SHUFFLEVECTOR and isinstance(mask, VectorType):
            type = types.vector_type(type.element, mask.count)
        return Instruction(
            opcode, type.element if opcode == Opcode.EXTRACTELEMENT else type, operands
        )

    def _member_access(self, opcode: str) -> Instruction:
        start = self.position
        operands = self.parse_operands(1 if opcode == Opcode.EXTRACTVALUE else 2)
        indices = []
        while self._accept_comma_operand():
            indices.append(self.parse_unsigned())
        member = member_type(operands[0].type, indices)
        if member is None:
            raise self.error(f"the indices name no member of {operands[0].type}", start)
        type = member if opcode == Opcode.EXTRACTVALUE else operands[0].type
        return MemberAccess(opcode, type, operands, tuple(indices))

    def _getelementptr(self, opcode: str) -> Instruction:
        flags = self.parse_flags(FLAGS)
        source_type = self.parse_sized_type()
        self.expect(",")
        operands = [self.parse_operand()]
        while self._accept_comma_operand():
            operands.append(self.parse_operand())
        return GetElementPtr(source_type, operands, flags)

    def _alloca(self, opcode: str) -> Instruction:
        type = self.parse_sized_type()
        count: Value = const_int(types.I32, 1)
        if self.peek(1) != "align" and self._accept_comma_operand():
            count = self.parse_operand()
        return Alloca(type, count, self._parse_align(type.align))

    def _load_or_store(self, opcode: str) -> Instruction:
        atomic = self.accept("atomic")
        flags = ("volatile",) if self.accept("volatile") else ()
        access: MemoryAccess
        if opcode == Opcode.LOAD:
            type = self.parse_sized_type()
            self.expect(",")
            access = Load(type, self.parse_operand(), type.align, flags)
        else:
            value, pointer = self.parse_operands(2)
            access = Store(value, pointer, value.type.align, flags)
        if atomic:
            self._parse_ordering(access)
        access.align = self._parse_align(access.align)
        return access

    def _atomic(self, opcode: str) -> Instruction:
        flags = self.parse_flags(("weak", "volatile"))
        if opcode == Opcode.FENCE:
            access = MemoryAccess(opcode, VOID, [], 1)
            self._parse_ordering(access)
            return access
        operation = ""
        if opcode == Opcode.ATOMICRMW:
            operation = self.expect_any(keywords.RMW_OPERATIONS, "an atomic operation")
        operands = self.parse_operands(2 if operation else 3)
        type = operands[1].type
        result = type if operation else types.struct_type((type, types.I1), False)
        access = MemoryAccess(opcode, result, operands, type.align, flags)
        access.operation = operation
        self._parse_ordering(access)
        if not operation:
            access.failure_ordering = self.expect_any(keywords.ORDERINGS, "an ordering")
        access.align = self._parse_align(access.align)
        return access

    def _parse_ordering(self, access: MemoryAccess) -> None:
        if self.accept("syncscope"):
            self.expect("(")
            access.sync_scope = self.parse_string()
            self.expect(")")
        access.ordering = self.expect_any(keywords.ORDERINGS, "an ordering")

    def _phi(self, opcode: str) -> Instruction:
        flags = self.parse_flags(FLAGS)
        phi = Phi(self.parse_sized_type(), flags)
        seen = {}
        while self.accept("["):
            start = self.position
            value = self.parse_value(phi.type)
            spelling = self.tokens[start : self.position]
            self.expect(",")
            block = self.parse_block_name()
            self.expect("]")
            if block not in seen:
                seen[block] = spelling
                phi.add_incoming(value, block)
            elif seen[block] != spelling:
                raise self.error("one predecessor brings two different values", start)
            if not self._accept_comma_operand():
                break
        return phi

    def _ret(self, opcode: str) -> Instruction:
        type = self.parse_type()
        return Terminator(opcode, [] if type is VOID else [self.parse_value(type)], [])

    def _unreachable(self, opcode: str) -> Instruction:
        return Terminator(opcode, [], [])

    def _br(self, opcode: str) -> Instruction:
        if self.peek() == "label":
            return Terminator(opcode, [], [self.parse_label()])
        condition = self.parse_operand()
        self.expect(",")
        if_true = self.parse_label()
        self.expect(",")
        return Terminator(opcode, [condition], [if_true, self.parse_label()])

    def _indirectbr(self, opcode: str) -> Instruction:
        address = self.parse_operand()
        self.expect(",")
        return Terminator(opcode, [address], self.parse_labels())

    def _switch(self, opcode: str) -> Instruction:
        value = self.parse_operand()
        self.expect(",")
        targets = [self.parse_label()]
        cases = []
        self.expect("[")
        while not self.accept("]"):
            start = self.position
            case = self.parse_typed_constant()
            if not isinstance(case, ConstantInt):
                raise self.expected("an integer", start)
            cases.append(case)
            self.expect(",")
            targets.append(self.parse_label())
        return Switch(value, cases, targets)

    def _tail_call(self, tail_kind: str) -> Instruction:
        self.expect("call")
        call = self._call(Opcode.CALL)
        call.flags = (tail_kind, *call.flags)
        return call

    def _call(self, opcode: str) -> Instruction:
        flags = self.parse_flags(keywords.FAST_MATH)
        convention = self.parse_convention()
        result_attributes = self.parse_attributes()
        self.parse_address_space()
        type = self.parse_type()
        operands = [self._parse_callee()]
        arg_attributes = self._parse_arguments(operands)
        if not isinstance(type, FunctionType):
            type = types.function_type(type, tuple([arg.type for arg in operands[1:]]), False)
        attributes = self.parse_attributes()
        bundles = self._parse_bundles(operands)
        call: CallSite
        if opcode == Opcode.CALL:
            call = Call(type, operands[0], operands[1:])
        else:
            self.expect("to")
            targets = [self.parse_label()]
            if opcode == Opcode.INVOKE:
                self.expect("unwind")
            targets += [self.parse_label()] if opcode == Opcode.INVOKE else self.parse_labels()
            call = BranchingCall(opcode, type, operands, targets)
        call.flags = flags
        call.convention = convention
        call.result_attributes = result_attributes
        call.arg_attributes = arg_attributes
        call.attributes = attributes
        call.bundles = bundles
        return call

    def _parse_callee(self) -> Value:
        if not self.accept("asm"):
            return self.parse_value(types.PTR)
        flags = self.parse_flags(keywords.ASM_FLAGS)
        template = self.parse_string()
        self.expect(",")
        return InlineAsm(template, self.parse_string(), flags)

    def _parse_arguments(self, operands: list[Value]) -> tuple[Attributes, ...]:
        """Add the arguments to `operands`, and return their attributes."""
        attributes: list[Attributes] = []
        self.expect("(")
        while not self.accept(")"):
            if attributes:
                self.expect(",")
            type = self.parse_type()
            attributes.append(NO_ATTRIBUTES if type is types.METADATA else self.parse_attributes())
            operands.append(self.parse_value(type))
        return tuple(attributes)

    def _parse_bundles(self, operands: list[Value]) -> tuple[Bundle, ...]:
        def parse_bundle() -> Bundle:
            tag = self.parse_string()
            self.expect("(")
            values = self.parse_list(self.parse_operand, ")")
            operands.extend(values)
            return Bundle(tag, len(values))

        if self.peek() != "[" or not is_string(self.peek(1)):
            return ()
        self.position += 1
        return tuple(self.parse_list(parse_bundle, "]"))

    def _landingpad(self, opcode: str) -> Instruction:
        type = self.parse_sized_type()
        flags = ("cleanup",) if self.accept("cleanup") else ()
        clauses: list[Value] = []
        while self.accept_any(("catch", "filter")):
            clauses.append(self.parse_typed_constant())
        return LandingPad(opcode, type, clauses, flags)

    def _resume(self, opcode: str) -> Instruction:
        return Terminator(opcode, [self.parse_operand()], [])

    def _funclet_pad(self, opcode: str) -> Instruction:
        self.expect("within")
        parent = self.parse_value(TOKEN)
        self.expect("[")
        return Instruction(opcode, TOKEN, [parent, *self.parse_list(self.parse_operand, "]")])

    def _funclet_exit(self, opcode: str) -> Instruction:
        self.expect("within" if opcode == Opcode.CATCHSWITCH else "from")
        pad = self.parse_value(TOKEN)
        if opcode == Opcode.CATCHRET:
            self.expect("to")
            return Terminator(opcode, [pad], [self.parse_label()])
        handlers = self.parse_labels() if opcode == Opcode.CATCHSWITCH else []
        self.expect("unwind")
        unwind = [] if self.accept("to") else [self.parse_label()]
        if not unwind:
            self.expect("caller")
        if opcode == Opcode.CLEANUPRET:
            return Terminator(opcode, [pad], unwind)
        switch = Terminator(opcode, [pad], handlers + unwind, TOKEN)
        switch.flags = ("unwind",) if unwind else ()
        return switch


_RULES: dict[str, Callable[[InstructionParser, str], Instruction]] = {
    opcode: rule
    for opcodes, rule in [
        (BINARY, InstructionParser._binary),
        (CASTS | {Opcode.VA_ARG}, InstructionParser._cast),
        ([Opcode.FNEG, Opcode.FREEZE], InstructionParser._unary),
        ([Opcode.ICMP, Opcode.FCMP], InstructionParser._compare),
        ([Opcode.SELECT], InstructionParser._select),
        (
            [Opcode.EXTRACTELEMENT, Opcode.INSERTELEMENT, Opcode.SHUFFLEVECTOR],
            InstructionParser._vector_operation,
        ),
        ([Opcode.EXTRACTVALUE, Opcode.INSERTVALUE], InstructionParser._member_access),
        ([Opcode.GETELEMENTPTR], InstructionParser._getelementptr),
        ([Opcode.ALLOCA], InstructionParser._alloca),
        ([Opcode.LOAD, Opcode.STORE], InstructionParser._load_or_store),
        ([Opcode.ATOMICRMW, Opcode.CMPXCHG, Opcode.FENCE], InstructionParser._atomic),
        ([Opcode.PHI], InstructionParser._phi),
        ([Opcode.RET], InstructionParser._ret),
        ([Opcode.UNREACHABLE], InstructionParser._unreachable),
        ([Opcode.BR], InstructionParser._br),
        ([Opcode.INDIRECTBR], InstructionParser._indirectbr),
        ([Opcode.SWITCH], InstructionParser._switch),
        ([Opcode.CALL, Opcode.INVOKE, Opcode.CALLBR], InstructionParser._call),
        (keywords.TAIL_KINDS, InstructionParser._tail_call),
        ([Opcode.LANDINGPAD], InstructionParser._landingpad),
        ([Opcode.RESUME], InstructionParser._resume),
        ([Opcode.CATCHPAD, Opcode.CLEANUPPAD], InstructionParser._funclet_pad),
        ([Opcode.CATCHSWITCH, Opcode.CATCHRET, Opcode.CLEANUPRET], InstructionParser._funclet_exit),
    ]
    for opcode in opcodes
}
