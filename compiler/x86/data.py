"""Symbols, sections and initialized data, as assembler directives."""

from compiler.ir import constants
from compiler.ir.constants import Constant
from compiler.ir.module import Alias, Function, Global, GlobalVariable, Module
from compiler.ir.types import AggregateType, VectorType
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.symbols import LinkTimeValue, Symbols, quote

_DIRECTIVES = {1: ".byte", 2: ".short", 4: ".long", 8: ".quad"}
_ESCAPES = [
    chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in range(256)
]
_WEAK = ("weak", "weak_odr", "linkonce", "linkonce_odr", "extern_weak")
_ARRAY_SECTIONS = {"llvm.global_ctors": "init_array", "llvm.global_dtors": "fini_array"}
_DEFAULT_PRIORITY = 65535


def string_literal(data: bytes | str) -> str:
    if isinstance(data, str):
        data = data.encode("utf-8", "surrogateescape")
    return '"' + "".join([_ESCAPES[byte] for byte in data]) + '"'


def section(name: str, flags: str, owner: Global) -> str:
    """Switch to a section that holds `owner`, or something that lives and dies with it."""
    kind = "progbits"
    for prefix, special in ((".bss", "nobits"), (".tbss", "nobits"), (".note", "note")):
        kind = special if name == prefix or name.startswith(prefix + ".") else kind
    for special in ("init_array", "fini_array", "preinit_array"):
        kind = special if name.startswith(f".{special}") else kind
    if owner.comdat:
        return f'\t.section {quote(name)},"{flags}G",@{kind},{quote(owner.comdat)},comdat'
    return f'\t.section {quote(name)},"{flags}",@{kind}'


def binding(value: Global, name: str) -> list[str]:
    """The directives for a symbol's linkage and visibility."""
    lines = []
    if value.linkage in _WEAK:
        lines.append(f"\t.weak {name}")
    elif not value.is_local and not value.is_declaration:
        lines.append(f"\t.globl {name}")
    if value.visibility in ("hidden", "protected"):
        lines.append(f"\t.{value.visibility} {name}")
    return lines


class DataWriter:
    """Appends to `lines`. With `own_sections`, a linker can discard each variable separately."""

    def __init__(
        self, lines: list[str], module: Module, symbols: Symbols, own_sections: bool
    ) -> None:
        self._lines = lines
        self._symbols = symbols
        self._own_sections = own_sections
        # A section has one set of flags, whatever the source puts in it.
        self._flags = {
            variable.section: "aw"
            for variable in module.variables
            if variable.section and not variable.thread_local and _is_written(variable)
        }
        self._flags |= {function.section: "ax" for function in module.functions if function.section}
        self._flags |= {".text": "ax", ".data": "aw", ".bss": "aw", ".rodata": "a"}

    def write_variable(self, variable: GlobalVariable) -> None:
        value = variable.initializer
        assert value is not None
        if variable.name in _ARRAY_SECTIONS:
            self._write_function_array(_ARRAY_SECTIONS[variable.name], value)
            return
        if variable.section == "llvm.metadata":
            return
        name, size = self._symbols.of(variable).name, max(value.type.size, 1)
        align = variable.align or value.type.align
        self._lines += [*binding(variable, name), f"\t.type {name},@object"]
        if variable.linkage == "common":
            self._lines.append(f"\t.comm {name},{size},{align}")
            return
        contents: list[str] = []
        self._add_constant(contents, value, size)
        self._lines += [self._section_of(variable, value), f"\t.balign {align}", f"{name}:"]
        self._lines += [*contents, f"\t.size {name}, {size}"]

    def write_alias(self, alias: Alias) -> None:
        name = self._symbols.of(alias).name
        self._lines += binding(alias, name)
        if alias.keyword == "ifunc":
            self._lines.append(f"\t.type {name},@gnu_indirect_function")
        elif isinstance(alias.target, Function):
            self._lines.append(f"\t.type {name},@function")
        self._lines.append(f"\t.set {name}, {self._expression(alias.target)}")

    def _section_of(self, variable: GlobalVariable, value: Constant) -> str:
        is_zero = _is_zero(value)
        if variable.thread_local:
            name, flags = ".tbss" if is_zero else ".tdata", "awT"
        elif not variable.is_constant:
            name, flags = ".bss" if is_zero else ".data", "aw"
        elif _has_addresses(value):
            name, flags = ".data.rel.ro", "aw"
        else:
            name, flags = ".rodata", "a"
        if self._own_sections or variable.comdat:
            name += f".{variable.name}"
        return section(variable.section or name, self._flags.get(variable.section, flags), variable)

    def _write_function_array(self, kind: str, entries: Constant) -> None:
        for entry in getattr(entries, "elements", ()):
            priority, function = entry.elements[:2]
            suffix = "" if priority.value == _DEFAULT_PRIORITY else f".{priority.value:05}"
            self._lines.append(f'\t.section .{kind}{suffix},"aw",@{kind}')
            self._lines += ["\t.balign 8", f"\t.quad {self._expression(function)}"]

    def _add_constant(self, lines: list[str], value: Constant, size: int) -> None:
        """Fill `size` bytes, with zeros after the value."""
        type = value.type
        used = type.store_size
        if _is_zero(value):
            used = 0
        elif isinstance(value, constants.ConstantBytes):
            lines.append(f"\t.ascii {string_literal(value.data)}")
        elif (bits := _bits_of(value)) is not None:
            if used in _DIRECTIVES:
                lines.append(f"\t{_DIRECTIVES[used]} {bits}")
            else:
                lines.append(f"\t.ascii {string_literal(bits.to_bytes(used, 'little'))}")
        elif isinstance(value, constants.ConstantAggregate):
            offsets = [_offset_of(value, index) for index in range(len(value.elements))] + [used]
            for index, element in enumerate(value.elements):
                self._add_constant(lines, element, offsets[index + 1] - offsets[index])
        elif used in _DIRECTIVES:
            lines.append(f"\t{_DIRECTIVES[used]} {self._expression(value)}")
        else:
            raise UnsupportedFeature(f"an address in an initializer of type {type}")
        if size > used:
            lines.append(f"\t.zero {size - used}")

    def _expression(self, value: Constant) -> str:
        sum: LinkTimeValue | None = self._symbols.evaluate(value)
        if sum is None:
            raise UnsupportedFeature("an initializer that the linker can't compute")
        terms = [f"+{item.name}" for item in sum.added]
        terms += [f"-{item.name}" for item in sum.subtracted]
        if sum.offset or not terms:
            terms.append(f"{sum.offset:+}")
        return "".join(terms).removeprefix("+")


def _is_written(variable: GlobalVariable) -> bool:
    """By the program, or by the loader as it relocates."""
    return not variable.is_constant or _has_addresses(variable.initializer)


def _has_addresses(value: Constant | None) -> bool:
    if isinstance(value, constants.ConstantAggregate):
        return any(map(_has_addresses, value.elements))
    return isinstance(value, constants.LinkedConstant)


def _is_zero(value: Constant) -> bool:
    if isinstance(value, constants.ConstantAggregate):
        return all(map(_is_zero, value.elements))
    is_blank = isinstance(value, (constants.Null, constants.Zero, constants.Undef))
    return is_blank or _bits_of(value) == 0


def _bits_of(value: Constant) -> int | None:
    """A number, or a vector of them, as one integer."""
    if isinstance(value, constants.ConstantInt):
        return value.value
    if isinstance(value, constants.ConstantFloat):
        return value.bits
    if isinstance(value, constants.ConstantAggregate) and isinstance(value.type, VectorType):
        width = value.type.element.bits
        if width % 8:
            return sum((_bits_of(x) or 0) << width * at for at, x in enumerate(value.elements))
    return None


def _offset_of(value: Constant, index: int) -> int:
    if isinstance(value.type, AggregateType):
        return value.type.offset_of(index)
    return index * value.type.scalar.store_size
