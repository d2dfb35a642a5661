"""What all patterns share: turning generic registers into operands, and emitting ops."""

from collections.abc import Sequence

from compiler.ir import step
from compiler.mir import opcodes as G
from compiler.mir.banks import bank_for
from compiler.mir.function import Address, Block, FrameSlot, Function, Instr, Reg, Symbol
from compiler.mir.types import F16, F32, F64, F80, S64, LowType
from compiler.x86.forms import COPY, SUFFIXES, copy_size
from compiler.x86.machine import ConstantPool, MachineBlock, MachineFunction, Memory, Op, Operand
from compiler.x86.registers import PhysReg
from compiler.x86.select.sinking import SunkComparison, count_effects

_MAX_FOLDED_SUMS = 4
_FLOAT_MOVES = {F16: "movss", F32: "movss", F64: "movsd"}


def underlying(reg: Reg) -> Reg:
    """The register whose low bits are the value. Truncating and any-extending take no code."""
    while reg.definition is not None and reg.definition.opcode in (G.TRUNC, G.ANYEXT):
        reg = reg.definition.uses[0]
    return reg


def fits_32_bits(value: int) -> bool:
    return -(1 << 31) <= value < 1 << 31


def immediate(reg: Reg) -> int | None:
    """The constant as an instruction can hold it, if it is one."""
    if reg.constant is None or reg.type.is_float:
        return None
    value = reg.type.signed(reg.constant)
    return value if fits_32_bits(value) else None


def suffix(type: LowType) -> str:
    """For arithmetic, which does narrow types in 32 bits."""
    return "l" if type.bits <= 32 else "q"


def exact_suffix(type: LowType) -> str:
    return SUFFIXES[type.size]


def float_move(type: LowType) -> str:
    return _FLOAT_MOVES.get(type, "movups")


class Selector:
    """Ops go to `ops`, with the location `loc`. `needed` has the registers that they read."""

    def __init__(self, function: Function, pool: ConstantPool) -> None:
        self.function = function
        self.pool = pool
        self.machine = MachineFunction(function)
        self.blocks = {block: MachineBlock(block.label, block.is_edge) for block in function.blocks}
        self.machine.blocks = list(self.blocks.values())
        for block, machine_block in self.blocks.items():
            step.current.note_implied(machine_block, block)
            for successor in block.successors:
                machine_block.successors.append(self.blocks[successor])
                self.blocks[successor].predecessors.append(machine_block)
        self.block = function.blocks[0]
        self.loc = function.entry_loc
        self.ops: list[Op] = []
        self.needed: set[Reg] = set()
        # Operands that point just above the outgoing arguments, whose size is not known yet.
        self.above_outgoing: list[Memory] = []
        self.register_save_area: FrameSlot | None = None
        # The instruction that is being selected, and the comparisons that moved to their users.
        self.instr: Instr | None = None
        self.sunk: dict[Instr, list[SunkComparison]] = {}
        self._local: dict[Instr, int] = {}

    def start(self, block: Block) -> None:
        self.block = block
        self._local = count_effects(block.instructions)

    def emit(
        self,
        opcode: str,
        *operands: Operand,
        reads: Sequence[PhysReg] = (),
        writes: Sequence[PhysReg] = (),
    ) -> Op:
        op = Op(opcode, operands, self.loc)
        op.reads, op.writes = reads, writes
        self.ops.append(op)
        return op

    def temporary(self, type: LowType) -> Reg:
        reg = self.function.new_register(type)
        reg.bank = bank_for(type)
        return reg

    def local_definition(self, reg: Reg, opcode: str) -> Instr | None:
        """The instruction of this block that defines `reg`, if it has that opcode.

        Folding one from another block could repeat it in a loop, and keeps its operands alive.
        """
        instr = reg.definition
        return instr if instr in self._local and instr and instr.opcode == opcode else None

    def can_sink(self, instr: Instr) -> bool:
        """Whether no call or store lies between `instr`, of this block, and the current one."""
        return self.instr is not None and self._local[instr] == self._local[self.instr]

    def use(self, reg: Reg) -> Reg:
        """A register that holds the value. Building a constant in one may change the flags."""
        reg = underlying(reg)
        if reg.is_immediate:
            holder = self.temporary(reg.type)
            self.move(reg, holder)
            return holder
        self.needed.add(reg)
        return reg

    def source(self, reg: Reg) -> Operand:
        """Like `use`, but a small integer is an immediate and a float constant is in memory."""
        if reg.constant is None:
            return self.use(reg)
        if reg.type.is_float:
            data = reg.constant.to_bytes(copy_size(reg.type), "little")
            return Memory(self.pool.label_for(data))
        value = immediate(reg)
        return self.use(reg) if value is None else value

    def copy(self, source: Reg | PhysReg, destination: Reg | PhysReg, type: LowType) -> Op:
        op = self.emit(COPY, source, destination)
        op.size = copy_size(type)
        return op

    def move(self, reg: Reg, destination: Reg | PhysReg) -> None:
        """Put any value in `destination`."""
        type = reg.type
        reg = underlying(reg)
        if reg.address is not None:
            self._move_address(reg.address, destination)
        elif reg.constant is None:
            self.needed.add(reg)
            self.copy(reg, destination, type)
        elif type is F80:
            self.emit("fldt", self.source(reg))
            self.emit("fstpt", destination)
        elif reg.constant == 0:
            self.emit("clear_vector" if type.is_float else "clear", destination)
        elif type.is_float:
            self.emit(float_move(type), self.source(reg), destination)
        elif reg.constant < 1 << 32:
            self.emit("movl", reg.constant, destination)
        else:
            value = S64.signed(reg.constant)
            self.emit("movq" if fits_32_bits(value) else "movabsq", value, destination)

    def _move_address(self, address: Address, destination: Reg | PhysReg) -> None:
        base, offset = address
        if isinstance(base, FrameSlot):
            self.emit("leaq", Memory(base, offset), destination)
        elif base.is_direct:
            self.emit("leaq", Memory(base.name, offset), destination)
        else:
            self.emit("movq", Memory(f"{base.name}@GOTPCREL"), destination)
            if offset:
                self.emit("leaq", Memory(destination, offset), destination)

    def address(self, reg: Reg) -> Memory:
        """The operand for the memory that `reg` points to."""
        return self.add_to_address(Memory(None), reg)

    def add_to_address(self, memory: Memory, reg: Reg) -> Memory:
        """Complete an operand that has no base yet, folding the sums that make up `reg`."""
        for _ in range(_MAX_FOLDED_SUMS):
            sum = reg.definition
            if sum is None or sum.opcode != G.ADD:
                break
            is_constant = sum.uses[1].constant is not None
            if not (is_constant or sum in self._local) or not self.add_term(memory, sum.uses[1]):
                break
            reg = sum.uses[0]
        base = None if reg.address is None else reg.address.base
        if isinstance(base, Symbol) and (not base.is_direct or memory.index is not None):
            base = None
        # Far from its symbol, a displacement could overflow the relocation.
        if base is None or reg.address is None or abs(memory.displacement) >= 1 << 24:
            memory.base = self.use(reg)
        else:
            memory.base = base.name if isinstance(base, Symbol) else base
            memory.displacement += reg.address.offset
        return memory

    def add_term(self, memory: Memory, term: Reg) -> bool:
        """Fold `term` into the displacement or the index, if there is room."""
        value = immediate(term)
        if value is not None and fits_32_bits(memory.displacement + value):
            memory.displacement += value
            return True
        if memory.index is not None:
            return False
        shift = self.local_definition(term, G.SHL)
        amount = None if shift is None else shift.uses[1].constant
        if shift is not None and amount is not None and amount <= 3:
            term, memory.scale = shift.uses[0], 1 << amount
        memory.index = self.use(term)
        return True

    def scratch(self, offset: int = 0) -> Memory:
        return self.add_to_address(Memory(None, offset), self.function.scratch())
