"""Compiler flags, written as each build system wants them."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from dlcov.blame.advice.results import Advice, AdvisedFile

_MOST_NAMED_FILES = 5
_MAKE_VARIABLES = {"c": "CFLAGS", "c++": "CXXFLAGS"}
_PLACES = {
    "cmake": "CMakeLists.txt, ahead of the targets",
    "make": "Makefile, after the variable is set",
    "cargo": ".cargo/config.toml; if it sets rustflags already, add to those",
}
_NARROW_PLACES = {**_PLACES, "cmake": "the CMakeLists.txt that defines the target"}


def place_for(advice: Advice, system: str) -> str:
    """Say where a build system's lines go."""
    return (_NARROW_PLACES if _is_narrow(advice) else _PLACES)[system]


def _is_narrow(advice: Advice) -> bool:
    return bool(advice.focus) and not advice.sampled and len(advice.files) <= _MOST_NAMED_FILES


def build_snippets(advice: Advice, flags: Sequence[str]) -> dict[str, list[str]]:
    """Return the lines to paste, by build system. Advice on a few files is for those alone."""
    if "rust" in advice.languages:
        return {"cargo": ["[build]", f"rustflags = {json.dumps(list(flags))}"]}
    # A Makefile's link often gets CFLAGS too, and clang warns that -mllvm is unused there.
    is_unused = advice.warnings_fail and "-mllvm" in flags
    words = shlex.join([*flags, *(["-Wno-unused-command-line-argument"] if is_unused else [])])
    make = [f"{_MAKE_VARIABLES[language]} += {words}" for language in advice.languages]
    if not _is_narrow(advice):
        return {"cmake": [f"add_compile_options({' '.join(_cmake_options(flags))})"], "make": make}
    sources = " ".join(dict.fromkeys(_cmake_path(file, advice) for file in advice.files))
    options = f'"{_cmake_escaped(";".join(flags))}"'
    objects = " ".join(dict.fromkeys(_make_target(file) for file in advice.files))
    return {
        "cmake": [f"set_property(SOURCE {sources} APPEND PROPERTY COMPILE_OPTIONS {options})"],
        "make": [f"{objects}: {line}" for line in make],
    }


def _cmake_options(flags: Sequence[str]) -> Iterator[str]:
    """CMake removes a repeated word, such as the second -mllvm, unless it is in a SHELL: group."""
    words = iter(flags)
    for word in words:
        yield f'"SHELL:{word} {next(words)}"' if word == "-mllvm" else word


def _cmake_path(file: AdvisedFile, advice: Advice) -> str:
    """Name a source so that the line also works in another checkout."""
    inside = file.source.removeprefix(f"{advice.cmake_source}/")
    top = "" if inside == file.source else "${CMAKE_SOURCE_DIR}/"
    return f'"{top}{_cmake_escaped(inside)}"'


def _cmake_escaped(text: str) -> str:
    return re.sub(r'[\\"$]', r"\\\g<0>", text)


def _make_target(file: AdvisedFile) -> str:
    name = file.output
    if name is None or "CMakeFiles/" in name:
        name = f"{PurePosixPath(file.source).stem}.o"
    return re.sub(r"[ #:%]", r"\\\g<0>", name).replace("$", "$$")
