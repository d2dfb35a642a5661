"""From optimized IR to assembly text: the machine passes, with the checker after each."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from compiler.debuginfo.unit import Unit
from compiler.errors import InternalError
from compiler.ir import module as ir
from compiler.mir.banks import assign_banks
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Function
from compiler.mir.legalize import legalize
from compiler.mir.phis import eliminate_phis
from compiler.mir.symbols import Symbols
from compiler.mir.translate import translate
from compiler.passes.block_utils import split_callbr_edges
from compiler.passes.pipeline import ALL
from compiler.tracking.ledger import Stage
from compiler.tracking.tracker import Tracker
from compiler.x86 import inspection
from compiler.x86.allocate import allocate_registers
from compiler.x86.branch_folding import fold_branches
from compiler.x86.emit import Emitter, Listing, Notes, Sections
from compiler.x86.frame import build_frame
from compiler.x86.machine import MachineFunction
from compiler.x86.markers import place_markers
from compiler.x86.select import select

MACHINE_PASSES = (
    "translate",
    "legalize",
    "eliminate-phis",
    "banks",
    "select",
    "regalloc",
    "frame",
    "fold-branches",
    "line-table",
)


@dataclass(frozen=True)
class CodegenOptions:
    """`print_after` holds names of machine passes, or ALL. The code goes to stderr."""

    producer: str = "dlcc"
    is_optimizing: bool = False
    sections: Sections = field(default_factory=Sections)
    verify_each: bool = False
    print_after: Collection[str] = ()


def generate(module: ir.Module, options: CodegenOptions, tracker: Tracker) -> Listing:
    """The module as assembly. `tracker` has followed it from the front end."""
    if module.triple and not (module.triple.startswith("x86_64") and "linux" in module.triple):
        raise UnsupportedFeature(f"the target {module.triple}")
    if module.triple.endswith("x32"):
        raise UnsupportedFeature("the x32 ABI")
    symbols = Symbols(module)
    emitter = Emitter(module, symbols, options.sections)
    units = module.named_metadata.get("llvm.dbg.cu", [])
    unit = Unit(module, units[0], symbols, options.producer) if units else None
    for number, source in enumerate(module.definitions()):
        if not symbols.is_defined(source):
            with tracker.step("translate", Stage.MACHINE):
                tracker.observe(source.name, ())
            continue
        try:
            function = _Lowering(source, options, tracker).run(symbols, emitter, f".L${number}")
        except UnsupportedFeature as error:
            error.symbol = source.name
            raise
        notes = Notes(function)
        if unit is not None:
            unit.add_function(source, function, notes)
        emitter.write_function(source, function, notes)
    emitter.write_data()

    if unit is None:
        return Listing(emitter.lines, emitter.inline)
    table = unit.line_table
    ledger = None
    if tracker.enabled:
        ledger = tracker.finish("line-table", table.statements, table.lines)
    sections = unit.write(ledger)
    files = unit.files.directives()
    inline = [item._replace(position=len(files) + item.position) for item in emitter.inline]
    return Listing([*files, *emitter.lines, *sections], inline)


class _Lowering:
    """Takes one function through every machine pass."""

    def __init__(self, source: ir.Function, options: CodegenOptions, tracker: Tracker) -> None:
        self._source = source
        self._options = options
        self._tracker = tracker
        self._function: Function | MachineFunction

    def run(self, symbols: Symbols, emitter: Emitter, label: str) -> MachineFunction:
        with self._pass("translate"):
            split_callbr_edges(self._source)
            generic = self._function = translate(self._source, symbols, label)
        generic_passes = {
            "legalize": legalize,
            "eliminate-phis": eliminate_phis,
            "banks": assign_banks,
        }
        for name, run_generic in generic_passes.items():
            with self._pass(name):
                run_generic(generic)
        with self._pass("select"):
            machine = self._function = select(generic, emitter.pool)
        keeps_steps = not self._options.is_optimizing or "optnone" in self._source.attributes
        target_passes: dict[str, Callable[[MachineFunction], None]] = {
            "regalloc": allocate_registers,
            "frame": build_frame,
            "fold-branches": partial(fold_branches, keeps_steps=keeps_steps),
            "line-table": place_markers,
        }
        for name, run_target in target_passes.items():
            with self._pass(name):
                run_target(machine)
        return machine

    @contextmanager
    def _pass(self, name: str) -> Iterator[None]:
        source, options = self._source, self._options
        with self._tracker.step(name, Stage.MACHINE):
            yield
            function = self._function
            if self._tracker.follows(source.name):
                self._tracker.observe_blocks(source.name, inspection.snapshots_of(function))
        if options.verify_each and (problem := inspection.find_problem(function, name)):
            raise InternalError(f"the pass '{name}' left '{source.name}' with {problem}")
        if name in options.print_after or ALL in options.print_after:
            print(f"# {source.name} after {name}\n{inspection.listing(function)}", file=sys.stderr)
