"""Linkage names, as their authors wrote them."""

import re
from functools import lru_cache

from multi_demangle import DemangleOptions, demangle_symbol  # type: ignore[import-untyped]

from dlcov.binary.limits import MAX_DEMANGLED_NAME

#: By the Itanium C++ ABI, by Rust's own scheme, and by Microsoft's.
_MANGLED = ("_Z", "_R", "?")
#: What clang calls main in wasm, with parameters and without. The linker demangles the first too.
_WASM_MAIN = {"__main_argc_argv": "main", "__original_main": "main"}
_WITHOUT_RETURN_TYPE = DemangleOptions(return_type=False, parameters=True)
_NAME_ONLY = DemangleOptions(return_type=False, parameters=False)
_BRACKETED = re.compile(r"(::)?<[^<>]*>|\[[^][]*\]|\([^()]*\)")
#: A method's qualifiers, or the hash in a Rust name.
_TRAILING = re.compile(r"(::h[0-9a-f]{16}| const| volatile| &&?| ){1,8}$")
_RUST_SYMBOL = re.compile(r"_R|_ZN.*17h[0-9a-f]{16}E")
#: "{{closure", in the older of Rust's two manglings.
_RUST_CLOSURE = "$u7b$$u7b$closure"


@lru_cache(maxsize=1 << 14)
def demangle(name: str) -> str:
    """Return a C++ or Rust name demangled, and any other name as it is."""
    if not name.startswith(_MANGLED) or len(name) > MAX_DEMANGLED_NAME:
        return _WASM_MAIN.get(name, name)
    return str(demangle_symbol(name, _WITHOUT_RETURN_TYPE))


def plain_name(name: str) -> str:
    """Return a function's name as it is defined: `at` for `std::vector<int>::at(int)`.

    The name may be mangled, or demangled by any tool, as wasm's linker, gdb and perf give it.
    """
    if len(name) > MAX_DEMANGLED_NAME:
        return name
    if name.startswith(_MANGLED):
        readable = str(demangle_symbol(name, _NAME_ONLY))
    elif "(" in name or "::" in name or "<" in name:
        readable = name
    else:
        return _WASM_MAIN.get(name, name)
    removed = 1
    while removed:
        readable, removed = _BRACKETED.subn("", readable)
    last = _TRAILING.sub("", readable).rpartition("::")[2].rpartition(" ")[2]
    return last.lstrip("~*&") or name


def is_rust_symbol(name: str) -> bool:
    return _RUST_SYMBOL.match(name) is not None


def is_local_entity(name: str) -> bool:
    """Tell whether a name is that of a lambda, a closure or a method of a local C++ class."""
    return name.startswith(("_ZZ", "_RNC")) or _RUST_CLOSURE in name
