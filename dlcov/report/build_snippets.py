"""Compiler flags, written as each build system wants them."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence

from dlcov.blame.advice.results import Advice

_MOST_NAMED_FILES = 5
_MAKE_VARIABLES = {"c": "CFLAGS", "c++": "CXXFLAGS"}


def build_snippets(advice: Advice, flags: Sequence[str]) -> dict[str, list[str]]:
    """Return the lines to paste, by build system. Advice on a few files is for those alone."""
    if "rust" in advice.languages:
        return {"cargo": ["[build]", f"rustflags = {json.dumps(list(flags))}"]}
    is_narrow = advice.focus and not advice.sampled and len(advice.files) <= _MOST_NAMED_FILES
    variables = [_MAKE_VARIABLES[language] for language in advice.languages]
    make = [f"{variable} += {shlex.join(flags)}" for variable in variables]
    if not is_narrow:
        return {"cmake": [f"add_compile_options({' '.join(_cmake_options(flags))})"], "make": make}
    sources = " ".join(dict.fromkeys(_cmake_quoted(file) for file in advice.files))
    options = _cmake_quoted(";".join(flags))
    objects = " ".join(dict.fromkeys(_make_target(file) for file in advice.files))
    return {
        "cmake": [f"set_source_files_properties({sources} PROPERTIES COMPILE_OPTIONS {options})"],
        "make": [f"{objects}: {line}" for line in make],
    }


def _cmake_options(flags: Sequence[str]) -> Iterator[str]:
    """CMake removes a repeated word, such as the second -mllvm, unless it is in a SHELL: group."""
    words = iter(flags)
    for word in words:
        yield f'"SHELL:{word} {next(words)}"' if word == "-mllvm" else word


def _cmake_quoted(text: str) -> str:
    return '"' + re.sub(r'[\\"$]', r"\\\g<0>", text) + '"'


def _make_target(source: str) -> str:
    name = source.rpartition("/")[2].rpartition(".")[0] + ".o"
    return re.sub(r"[ #:%]", r"\\\g<0>", name).replace("$", "$$")
