"""Predefined macros that would promise more than dlcc compiles.

Portable code tests `__SSE2__` or `__AVX2__` to choose intrinsics over plain C. dlcc refuses most
intrinsics and generates baseline x86-64 whatever `-march` says, so it defines no such macro.
"""

import re
from collections.abc import Sequence

from compiler.driver.tools import Tools

_BASELINE_INTRINSICS = ("__MMX__", "__SSE__", "__SSE2__", "__FXSR__")
_DEFINITION = re.compile(r"^#define (\w+)", re.MULTILINE)
# These name a processor to tune for, or say how C behaves. Extensions are in capitals.
_EXTENSION = re.compile(r"__(?!GCC_|FLT|BFLT|DBL_|LDBL_|LONG_|SIZEOF_|CHAR_|_)[A-Z0-9_]+__")


def undefining_flags(tools: Tools, flags: Sequence[str]) -> list[str]:
    """They go in front of the user's `flags`, so that a `-D` there still counts."""
    names = list(_BASELINE_INTRINSICS)
    machine_flags = [flag for flag in flags if flag.startswith("-m") and flag != "-mllvm"]
    if machine_flags:
        added = _predefined(tools, machine_flags) - _predefined(tools, [])
        names += sorted(filter(_EXTENSION.fullmatch, added))
    return [f"-U{name}" for name in names]


def _predefined(tools: Tools, flags: list[str]) -> set[str]:
    command = [*tools.clang, *flags, "-w", "-dM", "-E", "-x", "c", "-"]
    return set(_DEFINITION.findall(tools.run(command, "", capture=True)))
