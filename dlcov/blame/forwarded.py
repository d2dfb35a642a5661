"""Options that a C compiler hands on to one of its tools, less those that write a file."""

import re
from collections.abc import Iterable, Iterator

_TOOLS = {
    "-Xpreprocessor": "preprocessor",
    "-Wp": "preprocessor",
    "-Xassembler": "assembler",
    "-Wa": "assembler",
    "-Xclang": "clang",
    "-mllvm": "llvm",
}
# These name their file in the next word that the same tool gets, or after "=".
_NAMES_A_FILE = {
    "preprocessor": re.compile(r"-M(M?D|[FTQ])|-dependency-file"),
    "assembler": re.compile(r"--?MD"),
    "clang": re.compile(
        r"-(dependency-(file|dot)|header-include-file|diagnostic-log-file|stack-usage-file|MT"
        r"|serialize-diagnostic-file|split-dwarf-(file|output)|opt-record-file|stats-file"
        r"|module-dependency-dir|coverage-notes-file)"
    ),
    "llvm": re.compile(r"--?(info-output-file|ir-dump-directory|print-on-crash-path)"),
}
_ONE_WORD = {
    "preprocessor": re.compile(r"-M[PG]|-M[FTQ].+"),
    "assembler": re.compile(r"-a[cdghlmns]*(=.*)?"),
    "clang": re.compile(r"-ftime-trace(=.*)?"),
    # These would mix with the dumps that tracing asks for, or narrow them.
    "llvm": re.compile(r"--?(print-(before|after|changed)|filter-(print-funcs|passes)).*"),
}


def without_side_files(options: Iterable[list[str]]) -> Iterator[list[str]]:
    """Filter a command's options, each given with its value. `-Wp,-MD,a.d,-DX` keeps `-DX`."""
    awaits_name: set[str] = set()

    def is_kept(tool: str, word: str) -> bool:
        if tool in awaits_name:
            awaits_name.remove(tool)
            return False
        name, equals, _ = word.partition("=")
        if _NAMES_A_FILE[tool].fullmatch(name):
            if not equals:
                awaits_name.add(tool)
            return False
        return not _ONE_WORD[tool].fullmatch(word)

    for words in options:
        prefix, *listed = words[0].split(",")
        if prefix not in _TOOLS:
            yield words
        elif kept := [word for word in listed or words[1:] if is_kept(_TOOLS[prefix], word)]:
            yield [",".join([prefix, *kept])] if listed else words
