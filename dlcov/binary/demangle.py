"""Linkage names, as their authors wrote them."""

from functools import lru_cache

from multi_demangle import DemangleOptions, demangle_symbol  # type: ignore[import-untyped]

from dlcov.binary.limits import MAX_DEMANGLED_NAME

_WITHOUT_RETURN_TYPE = DemangleOptions(return_type=False, parameters=True)


@lru_cache(maxsize=1 << 14)
def demangle(name: str) -> str:
    """Return a C++ or Rust name demangled, and any other name as it is."""
    if not name.startswith(("_Z", "_R")) or len(name) > MAX_DEMANGLED_NAME:
        return name
    return str(demangle_symbol(name, _WITHOUT_RETURN_TYPE))
