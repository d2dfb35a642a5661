"""`cc`'s command line. A flag that dlcc doesn't act on goes to the tool that it is meant for."""

import enum
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from compiler.errors import InputError, UnsupportedError


class Mode(enum.IntEnum):
    """How far to go. Where flags ask for several, the earliest wins."""

    FRONT_END = 0
    ASSEMBLY = 1
    OBJECT = 2
    LINK = 3


class Source(NamedTuple):
    """A file to compile or assemble. `language` is as for `-x`."""

    path: str
    language: str

    @property
    def is_header(self) -> bool:
        return self.language.endswith("-header")


@dataclass
class Invocation:
    """`link_line` keeps the order of the command line, which decides what archives resolve."""

    mode: Mode = Mode.LINK
    output: str | None = None
    link_line: list[Source | str] = field(default_factory=list)
    has_linker_input: bool = False
    front_end_flags: list[str] = field(default_factory=list)
    assembler_flags: list[str] = field(default_factory=list)
    level: int = 0
    debug_flag: str | None = None
    switches: dict[str, bool] = field(default_factory=dict)
    options: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def sources(self) -> list[Source]:
        return [item for item in self.link_line if isinstance(item, Source)]

    @property
    def parsing_flags(self) -> list[str]:
        """For clang. A precompiled header serves only a source that is parsed with the same."""
        debug = [] if self.debug_flag is None else ["-gdwarf-5", self.debug_flag]
        # Nothing would read these: no two variables share stack memory, and no pass goes by types.
        unread = ["-Xclang", "-disable-lifetime-markers", "-fno-strict-aliasing"]
        return [*self.front_end_flags, *debug, *unread]

    def has(self, switch: str) -> bool:
        return self.switches.get(switch, False)


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_LANGUAGES = {
    ".c": "c",
    ".h": "c-header",
    ".i": "cpp-output",
    ".ll": "ir",
    ".s": "assembler",
    ".S": "assembler-with-cpp",
    **dict.fromkeys(_words(".cc .cpp .cxx .C"), "c++"),
}
_MODES = {
    **dict.fromkeys(_words("-E -M -MM -fsyntax-only"), Mode.FRONT_END),
    "-S": Mode.ASSEMBLY,
    "-c": Mode.OBJECT,
}
_LEVELS = {"": 1, "0": 0, "1": 1, "g": 1, "s": 2, "z": 2, "fast": 2}
_OWN_SWITCHES = _words(
    "--track-origins --no-tracking --verify-each --help --version -v -emit-llvm "
    "-ffunction-sections -fdata-sections"
)
_OWN_OPTIONS = _words("--load-pass --skip-pass --pass-limit --print-after")
_LINKER_SWITCHES = _words(
    "-shared -static -static-pie -pie -no-pie -rdynamic -nostdlib -nostartfiles -nodefaultlibs "
    "-nolibc -r -s -symbolic -static-libgcc -shared-libgcc -static-libstdc++"
)
_LINKER_PREFIXES = _words("-l -L -Wl, -fuse-ld= -T -B -z")
_LINKER_OPTIONS = _words("-l -L -Xlinker -T -u -z -e -B")
_FRONT_END_OPTIONS = _words(
    "-I -D -U -include -imacros -isystem -iquote -idirafter -iprefix -iwithprefix "
    "-iwithprefixbefore -isysroot --sysroot -MF -MT -MQ -MJ -Xclang -Xpreprocessor -target "
    "-mllvm --param -include-pch"
)
_FOR_BOTH = _words("-pthread --sysroot")
# These ask for code that dlcc doesn't generate. Without it a program would not do as it was told.
_REFUSED_PREFIXES = _words(
    "-fsanitize= -fprofile-arcs -fprofile-generate -fprofile-instr-generate --coverage -pg "
    "-finstrument-functions -fsplit-stack -masm=intel -mcmodel=large -mcmodel=medium "
    "-fopenmp -mcmodel=kernel -mno-sse -mgeneral-regs-only -msoft-float -mno-80387 -mno-x87 "
    "-ffixed-r -ffixed-e -finstrument-function-entry-bare -fpatchable-function-entry= -mfentry "
    "-mnop-mcount -mrecord-mcount -fms-hotpatch -fxray-instrument -fsanitize-coverage= "
    "-fcs-profile-generate -fmemory-profile -ftest-coverage -fcoverage-mapping -coverage"
)
# A program works without these, so builds that use a distribution's flags go on with a warning.
_IGNORED_PREFIXES = _words(
    "-fstack-protector -fstack-clash-protection -fstack-check -mstack-arg-probe -fcf-protection "
    "-mretpoline -mindirect-branch -mfunction-return= -mharden-sls= -mspeculative-load-hardening "
    "-mlvi- -mseses -fzero-call-used-regs= -mstackrealign -mstack-alignment= -fstack-usage "
    "-fstack-size-section -Wframe-larger-than -flto"
)
# These start like one of the above, but ask for what dlcc does anyway.
_HARMLESS_PREFIXES = _words("-mno-sse3 -mno-sse4")
_TURNED_OFF = _words(
    "-fcf-protection=none -mfunction-return=keep -mharden-sls=none -fzero-call-used-regs=skip "
    "-fpatchable-function-entry=0 -fpatchable-function-entry=0,0 -fstack-check=no "
    "-mindirect-branch=keep"
)
_LINE_TABLES_ONLY = _words("-g1 -ggdb1 -gline-tables-only -gmlt")
_FULL_DEBUG_INFO = _words("-g -g2 -g3 -ggdb -ggdb2 -ggdb3 -gfull -gdwarf")
_MAX_RESPONSE_DEPTH = 20


def parse(arguments: Sequence[str]) -> Invocation:
    invocation = Invocation()
    language = "none"
    words = _expand_response_files(arguments, 0)
    for word in words:
        if word == "-" or not word.startswith("-"):
            _add_input(invocation, word, language)
        elif word.startswith("-x"):
            language = word[2:] or _value_of(word, words)
        elif word.startswith("-o"):
            invocation.output = word[2:] or _value_of(word, words)
        elif (name := word.partition("=")[0]) in _OWN_OPTIONS:
            value = word[len(name) + 1 :] if "=" in word else _value_of(word, words)
            invocation.options.setdefault(name, []).append(value)
        elif word == "-Xassembler":
            invocation.assembler_flags += [word, _value_of(word, words)]
        elif word in _LINKER_OPTIONS + _FRONT_END_OPTIONS:
            _forward(invocation, word, _value_of(word, words))
        elif not _act_on(invocation, word):
            _forward(invocation, word)
    return invocation


def _value_of(flag: str, words: Iterator[str]) -> str:
    value = next(words, None)
    if value is None:
        raise InputError(f"'{flag}' needs a value")
    return value


def _expand_response_files(arguments: Sequence[str], depth: int) -> Iterator[str]:
    for word in arguments:
        if not word.startswith("@"):
            yield word
            continue
        if depth == _MAX_RESPONSE_DEPTH:
            raise InputError(f"the response file {word[1:]} includes itself")
        try:
            inner = shlex.split(Path(word[1:]).read_text("utf-8-sig", "surrogateescape"))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read the response file {word[1:]}: {error}") from error
        yield from _expand_response_files(inner, depth + 1)


def _add_input(invocation: Invocation, path: str, language: str) -> None:
    if language == "none":
        language = "c" if path == "-" else _LANGUAGES.get(Path(path).suffix, "none")
    invocation.has_linker_input |= language == "none"
    invocation.link_line.append(path if language == "none" else Source(path, language))


def _act_on(invocation: Invocation, flag: str) -> bool:
    """Take note of a flag, and tell whether no other tool needs it."""
    if flag in _MODES:
        invocation.mode = min(invocation.mode, _MODES[flag])
        return _MODES[flag] is not Mode.FRONT_END
    if flag.startswith("-O"):
        level = flag[2:]
        if level not in _LEVELS and not level.isdecimal():
            raise InputError(f"there is no optimization level '{flag}'")
        invocation.level = _LEVELS.get(level, 2)
        return False
    positive = flag.replace("-fno-", "-f", 1)
    if positive in _OWN_SWITCHES:
        invocation.switches[positive] = flag == positive
    elif flag.startswith(("-Wa,", "-gz")):
        invocation.assembler_flags.append(flag)
    elif flag in _TURNED_OFF or flag.startswith(_HARMLESS_PREFIXES):
        return False
    elif flag.startswith(_REFUSED_PREFIXES):
        raise UnsupportedError(f"'{flag}' is not supported")
    elif flag.startswith(_IGNORED_PREFIXES):
        # CMake takes a flag as working unless the output matches "option.*not supported".
        invocation.warnings.append(f"the option '{flag}' is not supported, and is ignored")
    else:
        return _act_on_debug_flag(invocation, flag)
    return True


def _act_on_debug_flag(invocation: Invocation, flag: str) -> bool:
    """There is one format: DWARF 5, in the object."""
    if flag in ("-g0", "-ggdb0"):
        invocation.debug_flag = None
    elif flag in _LINE_TABLES_ONLY:
        invocation.debug_flag = "-gline-tables-only"
    elif flag in _FULL_DEBUG_INFO or flag.startswith("-gdwarf-"):
        invocation.debug_flag = "-g"
    else:
        return flag.startswith("-gsplit-dwarf")
    return True


def _forward(invocation: Invocation, flag: str, *value: str) -> None:
    is_for_linker = flag in _LINKER_SWITCHES + _LINKER_OPTIONS or flag.startswith(_LINKER_PREFIXES)
    if is_for_linker or flag.startswith(_FOR_BOTH):
        invocation.link_line += [flag, *value]
        invocation.has_linker_input |= flag.startswith(("-l", "-Wl,", "-Xlinker"))
    if not is_for_linker:
        invocation.front_end_flags += [flag, *value]
