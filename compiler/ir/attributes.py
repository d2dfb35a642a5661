"""Attributes of functions, calls, parameters and results.

A set maps each name to its argument:

    signext             {"signext": None}
    align 8             {"align": 8}
    byval(%struct.s)    {"byval": <the type>}
    memory(read)        {"memory": "read"}
    "target-cpu"="k8"   {'"target-cpu"': "k8"}      the quotes are part of the key

Sets are shared between their owners, so replace one instead of changing it.
"""

from collections.abc import Mapping
from types import MappingProxyType

from compiler.ir.types import Type

AttributeValue = Type | int | str | None
Attributes = Mapping[str, AttributeValue]

NO_ATTRIBUTES: Attributes = MappingProxyType({})


def type_attribute(attributes: Attributes, name: str) -> Type | None:
    """The type of `byval`, `sret` or `elementtype`, if the attribute is there."""
    value = attributes.get(name)
    return value if isinstance(value, Type) else None


def int_attribute(attributes: Attributes, name: str) -> int | None:
    value = attributes.get(name)
    return value if isinstance(value, int) else None


def string_attribute(attributes: Attributes, name: str) -> str | None:
    """The value of a quoted attribute. Give its name without the quotes."""
    value = attributes.get(f'"{name}"')
    return value if isinstance(value, str) else None
