"""Linkage names, as their authors wrote them."""

import re
from functools import lru_cache

from multi_demangle import DemangleOptions, demangle_symbol  # type: ignore[import-untyped]

from dlcov.binary.limits import MAX_DEMANGLED_NAME

#: By the Itanium C++ ABI, by Rust's own scheme, and by Microsoft's.
_MANGLED = ("_Z", "_R", "?")
_WITHOUT_RETURN_TYPE = DemangleOptions(return_type=False, parameters=True)
_NAME_ONLY = DemangleOptions(return_type=False, parameters=False)
_PARAMETERS_OR_HASH = re.compile(r"\(.*|::h[0-9a-f]{16}$")
_ARGUMENTS_OR_TAG = re.compile(r"(::)?<[^<>]*>|\[[^][]*\]")


@lru_cache(maxsize=1 << 14)
def demangle(name: str) -> str:
    """Return a C++ or Rust name demangled, and any other name as it is."""
    if not name.startswith(_MANGLED) or len(name) > MAX_DEMANGLED_NAME:
        return name
    return str(demangle_symbol(name, _WITHOUT_RETURN_TYPE))


def plain_name(name: str) -> str:
    """Return a function's name as it is defined: `at` for `std::vector<int>::at(int)`."""
    if len(name) > MAX_DEMANGLED_NAME:
        return name
    if name.startswith(_MANGLED):
        qualified = str(demangle_symbol(name, _NAME_ONLY))
    elif "(" in name or "::" in name:
        # wasm's linker writes its names demangled.
        qualified = _PARAMETERS_OR_HASH.sub("", name.replace("(anonymous namespace)", ""))
    else:
        return name
    removed = 1
    while removed:
        qualified, removed = _ARGUMENTS_OR_TAG.subn("", qualified)
    return qualified.rpartition("::")[2].removeprefix("~") or name
