"""The command line of a C compiler, made safe to run again: it writes nothing of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dlcov.blame.commands import SOURCE_SUFFIXES, absolute
from dlcov.blame.errors import NoSource, Untraceable
from dlcov.blame.forwarded import without_side_files
from dlcov.blame.option_values import grouped

# Options that name an output, ask for a side file, or stop before the object.
_UNWANTED = re.compile(
    r"""-[cS]$ | -emit-llvm$ | -o(?!bjc) | -M{1,2}D$ | -M[PGV]$ | -M[FTQJ]
    | -dependency-(file|dot) | -module-dependency-dir | -fmodule-mapper= | -fthin-link-bitcode
    | --?save-(temps|stats) | --?serialize-diagnostics | -aux-info | -dump(dir|base)
    | -f(dump-|opt-info|time-trace|time-report|proc-stat-report|save-optimization-record)
    | -f(optimization-record-|stack-usage|callgraph-info|profile-note=|test-coverage$)
    | -f(module-output|deps-|modules-cache-path=|crash-diagnostics|compare-debug)
    | -fdiagnostics-(format|add-output|set-output|color) | -fcolor-diagnostics
    | -gsplit-dwarf | -gen-cdb-fragment-path | -v$""",
    re.VERBOSE,
)
_FOR_LINKER = re.compile(r"-Wl,|-Xlinker$|-[lL]")
_NOT_COMPILED = frozenset({".s", ".S", ".sx", ".asm", ".h", ".hh", ".hpp", ".hxx"})
_LINKED = re.compile(r".*\.(o|obj|a|so(\.[\d.]+)?)$")
_DEBUG_LEVEL = re.compile(
    r"-g(gdb)?[0-3]?$|-g(dwarf(-\d)?|line-tables-only|line-directives-only|mlt|lldb|sce|full)$"
)
_PREFIX_MAP = re.compile(r"-f(?:debug|file)-prefix-map=([^=]*)=(.*)")
_COMPILATION_DIR = re.compile(r"-f(?:debug|file)-compilation-dir[= ](.*)")


@dataclass
class Flags:
    options: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    languages: dict[str, list[str]] = field(default_factory=dict)  # each input's -x option
    output: str | None = None
    links: bool = True
    debug: bool | None = None  # None if the command does not say
    prefix_maps: list[tuple[str, str]] = field(default_factory=list)
    compilation_directory: str | None = None
    lto: bool = False  # the object is bitcode, which the linker optimizes and compiles
    module_mapper: str | None = None
    architectures: list[str] = field(default_factory=list)  # only the first is compiled
    obstacle: str | None = None  # why it cannot be traced


def parse(arguments: Sequence[str]) -> Flags:
    flags = Flags()
    language = None
    groups = list(without_side_files(grouped(arguments)))
    firsts = {words[0] for words in groups}
    has_one_input = "-o" in firsts and not firsts.isdisjoint({"-c", "-S"})
    for words in groups:
        option = words[0]
        if not option.startswith("-"):
            _add_input(flags, option, language, has_one_input)
            continue
        if option.startswith("-x"):
            language = "".join(words)[2:].replace("none", "") or None
            continue
        _note_option(flags, words)
        if option == "-arch" and words[1] != flags.architectures[0]:
            continue
        if not writes_a_file(option) and not _FOR_LINKER.match(option):
            flags.options += words
    return flags


def writes_a_file(option: str) -> bool:
    return _UNWANTED.match(option) is not None


def _add_input(flags: Flags, word: str, language: str | None, has_one_input: bool) -> None:
    suffix = Path(word).suffix
    if _LINKED.match(word):
        return
    # A header is an input only if it is precompiled, and then it leaves no source to trace.
    inputs = SOURCE_SUFFIXES if has_one_input else SOURCE_SUFFIXES | _NOT_COMPILED
    if language is None and suffix not in inputs:
        flags.options.append(word)  # the value of an option that is not known here
    elif not (re.search("assembler|header", language) if language else suffix in _NOT_COMPILED):
        flags.inputs.append(word)
        flags.languages[word] = ["-x", language] if language else []


def _note_option(flags: Flags, words: list[str]) -> None:
    option = words[0]
    if option in ("-c", "-S"):
        flags.links = False
    elif re.match(r"-o(?!bj(c|ect-file-name))", option):
        flags.output = "".join(words).removeprefix("-o")
    elif option in ("-E", "-M", "-MM", "-fsyntax-only", "--precompile", "-emit-pch"):
        flags.obstacle = f"it makes no code ({option})"
    elif option == "-arch" and words[1] not in flags.architectures:
        flags.architectures.append(words[1])
    elif option.startswith("-fmodule-mapper="):
        flags.module_mapper = option.partition("=")[2]
    elif re.fullmatch(r"-flto(=.*)?|-fno-lto", option):
        flags.lto = option != "-fno-lto"
    elif _DEBUG_LEVEL.match(option):
        flags.debug = not option.endswith("0")
    elif mapping := _PREFIX_MAP.match(option):
        flags.prefix_maps.append((mapping[1], mapping[2]))
    elif directory := _COMPILATION_DIR.match(" ".join(words)):
        flags.compilation_directory = directory[1]


def choose_input(flags: Flags, directory: Path, source: Path | None) -> str:
    """Return the input of a command that is this source, or its only one."""
    if flags.obstacle:
        raise Untraceable(flags.obstacle)
    if not flags.inputs:
        raise NoSource("it compiles no source that has passes: only assembly, headers or objects")
    matching = [word for word in flags.inputs if absolute(directory, word) == source]
    return (matching or flags.inputs)[0]


def read_dependencies(path: Path, directory: Path) -> list[Path]:
    """Return the prerequisites in a file that -MD wrote."""
    if not path.exists():
        return []
    text = path.read_text("utf-8", "surrogateescape").replace("\\\n", " ")
    rule = text.partition("\n")[0].partition(": ")[2]
    names = re.findall(r"(?:\\[ #]|\S)+", rule)
    return [directory / re.sub(r"\\([ #])|\$(\$)", r"\1\2", name) for name in names]
