"""Operands and instructions as text."""

import re
import struct
from collections.abc import Sequence
from decimal import Decimal

from compiler.ir import constants, floats
from compiler.ir import instructions as insts
from compiler.ir.attributes import Attributes
from compiler.ir.block import Block
from compiler.ir.escapes import quote_bytes, quote_name, quote_string
from compiler.ir.instruction import Instruction
from compiler.ir.metadata_printer import MetadataPrinter
from compiler.ir.module import Function, Global
from compiler.ir.opcodes import Opcode
from compiler.ir.types import (
    DOUBLE,
    FLOAT,
    FP128,
    I1,
    I32,
    TOKEN,
    VOID,
    FloatType,
    StructType,
    VectorType,
)
from compiler.ir.values import Value

_HEX_PREFIXES = {"half": "0xH", "bfloat": "0xR", "x86_fp80": "0xK", "fp128": "0xL"}
_TAIL_KINDS = ("tail", "musttail", "notail")


def words(*parts: str) -> str:
    return " ".join([part for part in parts if part])


def spell_attributes(attributes: Attributes) -> str:
    parts = []
    for name, value in attributes.items():
        if value is None:
            parts.append(name)
        elif name.startswith('"'):
            parts.append(f"{name}={quote_string(str(value))}")
        else:
            parts.append(f"align {value}" if name == "align" else f"{name}({value})")
    return " ".join(parts)


def _spell_float(type: FloatType, bits: int) -> str:
    if type is FP128:  # the low half is written first
        bits = bits >> 64 | (bits & (1 << 64) - 1) << 64
    if type is not FLOAT and type is not DOUBLE:
        return f"{_HEX_PREFIXES[type.text]}{bits:0{type.bits // 4}X}"
    bits = floats.convert(type, bits, DOUBLE)
    (number,) = struct.unpack(">d", bits.to_bytes(8))
    decimal = f"{number:.6e}"
    return decimal if "." in decimal and float(decimal) == number else f"0x{bits:016X}"


def _local_names(function: Function) -> dict[Value | Block, str]:
    """Number the unnamed, and add a suffix to a name that is taken."""
    things: list[Value | Block] = [*function.args]
    for block in function.blocks:
        things.append(block)
        things += [inst for inst in block.instructions() if inst.type is not VOID]
    names = {}
    taken = {thing.name for thing in things}
    copies: dict[str, int] = {}
    number = 0
    for thing in things:
        name = thing.name
        if not name or name.isdecimal():
            name = str(number)
            number += 1
        elif name not in copies:
            copies[name] = 0
        else:
            while name in taken:
                copies[thing.name] += 1
                name = f"{thing.name}.{copies[thing.name]}"
            taken.add(name)
        names[thing] = "%" + quote_name(name)
    return names


class InstructionPrinter:
    def __init__(self, annotations: bool) -> None:
        self.metadata = MetadataPrinter(self.operand, annotations)
        self.attribute_groups: dict[str, str] = {}
        self._names: dict[Value | Block, str] = {}
        self._named_functions: set[Function] = set()

    def name_locals(self, function: Function) -> None:
        if function not in self._named_functions:
            self._named_functions.add(function)
            self._names.update(_local_names(function))

    def attribute_group(self, attributes: Attributes) -> str:
        if not attributes:
            return ""
        # A group spells this one attribute in its own way.
        text = re.sub(r"\balignstack\((\d+)\)", r"alignstack=\1", spell_attributes(attributes))
        return self.attribute_groups.setdefault(text, f"#{len(self.attribute_groups)}")

    def name(self, thing: Value | Block) -> str:
        """A value without its type, or a block."""
        if isinstance(thing, constants.Constant):
            return self._constant(thing)
        return self._names.get(thing, "<detached>")

    def operand(self, value: Value) -> str:
        return f"{value.type.text} {self.name(value)}"

    def _operands(self, values: Sequence[Value]) -> str:
        return ", ".join([self.operand(value) for value in values])

    def _labels(self, blocks: list[Block]) -> str:
        return ", ".join([f"label {self.name(block)}" for block in blocks])

    def _constant(self, constant: constants.Constant) -> str:
        type = constant.type
        match constant:
            case constants.ConstantInt():
                # str() refuses an int with as many digits as a wide _BitInt has.
                return (
                    ("false", "true")[constant.value]
                    if type is I1
                    else str(Decimal(constant.signed))
                )
            case Global():
                return "@" + quote_name(constant.name)
            case constants.ConstantFloat():
                assert isinstance(type, FloatType)
                return _spell_float(type, constant.bits)
            case constants.ConstantBytes():
                return "c" + quote_bytes(constant.data)
            case constants.ConstantAggregate():
                elements = self._operands(constant.elements)
                if isinstance(type, StructType):
                    return f"<{{ {elements} }}>" if type.packed else f"{{ {elements} }}"
                return f"<{elements}>" if isinstance(type, VectorType) else f"[{elements}]"
            case constants.ConstantExpr():
                source = "" if constant.source_type is None else f"{constant.source_type}, "
                target = f" to {type}" if constant.opcode in insts.CASTS else ""
                operands = f"({source}{self._operands(constant.operands)}{target})"
                return words(constant.opcode, *constant.flags, operands)
            case constants.BlockAddress():
                self.name_locals(constant.function)
                return f"blockaddress({self.name(constant.function)}, {self.name(constant.block)})"
            case constants.InlineAsm():
                strings = f"{quote_string(constant.template)}, {quote_string(constant.constraints)}"
                return words("asm", *constant.flags, strings)
            case constants.MetadataValue():
                return self.metadata.item(constant.metadata)
            case constants.Undef():
                return "poison" if isinstance(constant, constants.Poison) else "undef"
            case constants.Null():
                return "null"
        return "none" if type is TOKEN else "zeroinitializer"

    def operation(self, inst: Instruction) -> str:
        """An instruction without its result's name and its metadata."""
        if isinstance(inst, insts.CallSite):
            return self._call(inst)
        if isinstance(inst, insts.Terminator):
            return words(inst.opcode, self._terminator_operands(inst))
        if isinstance(inst, insts.MemoryAccess):
            return self._memory_access(inst)
        return words(inst.opcode, self._flags_and_operands(inst))

    def _flags_and_operands(self, inst: Instruction) -> str:
        operands = inst.operands
        match inst:
            case insts.Compare():
                text = f"{inst.predicate} {self.operand(operands[0])}, {self.name(operands[1])}"
            case insts.GetElementPtr():
                text = f"{inst.source_type}, {self._operands(operands)}"
            case insts.Alloca():
                single = operands[0] is constants.const_int(I32, 1)
                count = "" if single else f", {self.operand(operands[0])}"
                text = f"{inst.allocated_type}{count}, align {inst.align}"
            case insts.Phi():
                text = words(inst.type.text, self._incoming(inst))
            case insts.MemberAccess():
                text = ", ".join([self._operands(operands), *map(str, inst.indices)])
            case insts.LandingPad():
                clauses = [
                    ("filter " if clause.type.is_aggregate else "catch ") + self.operand(clause)
                    for clause in operands
                ]
                return words(inst.type.text, *inst.flags, *clauses)
            case _ if inst.opcode in insts.BINARY:
                text = f"{self.operand(operands[0])}, {self.name(operands[1])}"
            case _ if inst.opcode in insts.CASTS:
                text = f"{self.operand(operands[0])} to {inst.type}"
            case _ if inst.opcode == Opcode.VA_ARG:
                text = f"{self.operand(operands[0])}, {inst.type}"
            case _ if inst.opcode in insts.PADS:
                text = f"within {self.name(operands[0])} [{self._operands(operands[1:])}]"
            case _:
                text = self._operands(operands)
        return words(*inst.flags, text)

    def _incoming(self, phi: insts.Phi) -> str:
        """LLVM wants an entry for each edge, where a Phi has one for each predecessor."""
        entries = []
        for value, block in zip(phi.operands, phi.blocks, strict=True):
            edges = phi.block.edges.get(block.terminator, 1)
            entries += [f"[ {self.name(value)}, {self.name(block)} ]"] * edges
        return ", ".join(entries)

    def _memory_access(self, access: insts.MemoryAccess) -> str:
        opcode = access.opcode
        text = words(
            opcode,
            "atomic" if access.ordering and opcode in (Opcode.LOAD, Opcode.STORE) else "",
            *access.flags,
            access.operation,
            f"{access.type}," if opcode == Opcode.LOAD else "",
            self._operands(access.operands),
            f"syncscope({quote_string(access.sync_scope)})" if access.sync_scope else "",
            access.ordering,
            access.failure_ordering,
        )
        return text if opcode == Opcode.FENCE else f"{text}, align {access.align}"

    def _terminator_operands(self, inst: insts.Terminator) -> str:
        operands, targets = self._operands(inst.operands), inst.targets
        if isinstance(inst, insts.Switch):
            cases = [
                f"    {self.operand(case)}, label {self.name(target)}\n"
                for case, target in zip(inst.cases, targets[1:], strict=True)
            ]
            return f"{operands}, {self._labels(targets[:1])} [\n{''.join(cases)}  ]"
        match inst.opcode:
            case Opcode.BR:
                return f"{operands}, {self._labels(targets)}" if operands else self._labels(targets)
            case Opcode.RET:
                return operands or "void"
            case Opcode.INDIRECTBR:
                return f"{operands}, [{self._labels(targets)}]"
            case Opcode.CATCHRET:
                return f"from {self.name(inst.operands[0])} to {self._labels(targets)}"
            case Opcode.CLEANUPRET:
                unwind = self._labels(targets) or "to caller"
                return f"from {self.name(inst.operands[0])} unwind {unwind}"
            case Opcode.CATCHSWITCH:
                count = len(targets) - ("unwind" in inst.flags)
                handlers, unwind = self._labels(targets[:count]), self._labels(targets[count:])
                parent = self.name(inst.operands[0])
                return f"within {parent} [{handlers}] unwind {unwind or 'to caller'}"
        return operands

    def _call(self, call: insts.CallSite) -> str:
        signature = call.function_type
        args = [
            words(arg.type.text, spell_attributes(attributes), self.name(arg))
            for arg, attributes in zip(call.args, call.arg_attributes, strict=True)
        ]
        text = words(
            *[flag for flag in call.flags if flag in _TAIL_KINDS],
            call.opcode,
            *[flag for flag in call.flags if flag not in _TAIL_KINDS],
            call.convention,
            spell_attributes(call.result_attributes),
            signature.text if signature.is_vararg else signature.result.text,
            f"{self.name(call.callee)}({', '.join(args)})",
            self.attribute_group(call.attributes),
            self._bundles(call),
        )
        if call.opcode == Opcode.CALL:
            return text
        others = self._labels(call.targets[1:])
        others = f"unwind {others}" if call.opcode == Opcode.INVOKE else f"[{others}]"
        return f"{text} to {self._labels(call.targets[:1])} {others}"

    def _bundles(self, call: insts.CallSite) -> str:
        bundles = []
        start = 1 + len(call.arg_attributes)
        for tag, size in call.bundles:
            operands = self._operands(call.operands[start : start + size])
            bundles.append(f"{quote_string(tag)}({operands})")
            start += size
        return f"[ {', '.join(bundles)} ]" if bundles else ""
