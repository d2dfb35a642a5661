"""Bare sources: the project's files that have code in an artifact, and no rows.

DWARF has no trace of a file that was compiled without -g. The symbol table names it, though only by
its last component, so a file counts if it also defines a function that has no rows. A Rust function
has its crate in its name.
"""

import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from dlcov.binary.demangle import demangle, is_rust_symbol, plain_name
from dlcov.model.blobs import Blobs
from dlcov.model.paths import SourcePaths
from dlcov.model.snapshot import BareSource, Contents
from dlcov.model.unit import Unit
from dlcov.source.files import read_source
from dlcov.source.tree import files_by_name
from dlcov.text import text_of

#: In a list of source names: some of the code comes from files that the symbols do not name.
ANY_SOURCE = "*"

_C_SUFFIXES = (".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".m", ".mm")
_ASSEMBLY_SUFFIXES = (".s", ".S")
#: What full LTO calls the one object that it makes: clang's name, and GCC's.
_MERGED_OBJECTS = frozenset(("ld-temp.o", "<artificial>"))
#: GNU's tools cut the name of a source to this length in COFF's symbols.
_CUT_NAME_LENGTH = 14
#: Every program gets these from the toolchain, without rows.
_STARTUP = re.compile(
    r"_start|_init|_fini|_dl_relocate_static_pie|__libc_csu_\w+|__x86\.get_pc_thunk\.\w+|call_weak_fn"
    r"|(de)?register_tm_clones|__do_global_[cd]tors_aux|frame_dummy|__do_(init|fini)|atexit"
    r"|__clang_call_terminate"
)
_C_DEFINITION = re.compile(
    r"""\b (?: (operator) \s*+ (?: \(\) | [^\w\s(]++ ) | (\w++) \)? ) \s*+  # a name
    \( (?: [^(){};] | \( [^(){};]*+ \) )*+ \)                # its parameters
    (?: \) \s*+ \( [^(){};]*+ \) )?                          # those of a pointer that it returns
    (?: (?: \s*+ \w [\w\s,*\[\]]{0,80}+ ; ){1,32}+ \s*+ \{   # their types, in K&R style
      | (?: noexcept\([^(){};]*+\) | :: | [\w\s&*<>-] ){0,200}+  # qualifiers, a return type
        (?: \{ | : \s* \w+ \s* [({] ) )                      # a body, or initializers
    """,
    re.VERBOSE,
)
#: A string may hold what would start a comment, so strings go too.
_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"|' r"//.*|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?")
_DEFINE = re.compile(r"^[ \t]*+#[ \t]*+define(?:.*\\\n)*+.*", re.MULTILINE)
#: `TEST(Suite, Name)` or `int NAME(` at the start of a line: a macro that may make a function.
_MACRO_USE = re.compile(r"^(?:\w++[ *]++)?[A-Z][A-Z0-9_]++ ?\(", re.MULTILINE)
_NAME_PART = re.compile(r"[^\W_]{3,}")
_OPERATOR = re.compile(r"(?<=^operator)\W.*")
_KEYWORDS = frozenset(("if", "for", "while", "switch", "catch", "return", "sizeof"))
_LABEL = re.compile(r"^[ \t]*+(?:\w++\()?(\w++)[:)]", re.MULTILINE)
_RUST_CRATE = re.compile(r"[<&]*(\w+)(?:\[\w+\])?::")


def is_startup_code(function: str) -> bool:
    return _STARTUP.fullmatch(function) is not None


def undescribed_names(in_symbols: Iterable[str], units: Iterable[str]) -> list[str]:
    """Return the source names that a symbol table has and the DWARF lacks."""
    named = Counter(posixpath.basename(name) for name in in_symbols if name)
    described = Counter(map(posixpath.basename, units))
    is_incomplete = not named or not _MERGED_OBJECTS.isdisjoint(named)
    return sorted(named - described) + [ANY_SOURCE] * is_incomplete


class BareSourceFinder:
    def __init__(self, paths: SourcePaths) -> None:
        self._paths = paths
        self._definitions = cache(self._read_definitions)

    def find(self, names: list[str], contents: Contents, blobs: Blobs) -> list[BareSource]:
        """Return an artifact's bare sources, given its `undescribed_names`."""
        rowless = (blobs.get(ref.digest, Unit) for ref in contents.units if not ref.name)
        sizes = {
            function.name: function.code_bytes for unit in rowless for function in unit.functions
        }
        by_source: dict[str, list[int]] = {}
        for name, key in self.sources_of(
            sizes, names, {ref.name for ref in contents.units}
        ).items():
            by_source.setdefault(key, []).append(sizes[name])
        return [BareSource(key, len(found), sum(found)) for key, found in sorted(by_source.items())]

    def sources_of(
        self, functions: Iterable[str], names: list[str], units: set[str]
    ) -> dict[str, str]:
        """Return the source of each of some functions without rows that the project defines."""
        found: dict[str, str] = {}
        by_plain_name: dict[str, list[str]] = {}
        for function in functions:
            if is_rust_symbol(function):
                crate = _RUST_CRATE.match(demangle(function))
                if crate and crate[1] in self._crates and self._crates[crate[1]] not in units:
                    found[function] = self._crates[crate[1]]
            elif not is_startup_code(function):
                name = _OPERATOR.sub("", plain_name(function))
                by_plain_name.setdefault(name, []).append(function)
        candidates = self._candidates(names, set(by_plain_name), units)
        for key in candidates:
            for name in self._definitions(key).keys() & by_plain_name.keys():
                found.update(dict.fromkeys(by_plain_name.pop(name), key))
        others = [function for listed in by_plain_name.values() for function in listed]
        for key in sorted(set(candidates) - set(found.values())) if others else ():
            found = dict.fromkeys(self._made_by_macros(key, others), key) | found
        return found

    def _made_by_macros(self, key: str, functions: list[str]) -> list[str]:
        """Return the functions whose names the file's macros may have pasted together."""
        text = _COMMENT.sub("", self._text(key))
        if not _MACRO_USE.search(text):
            return []
        # If the artifact lacks its plain functions, the symbols name a library's namesake of it.
        defined = self._definitions(key).items()
        if any(not is_static and name.islower() for name, is_static in defined):
            return []
        parts = set(_NAME_PART.findall(text))
        return [name for name in functions if parts.intersection(_name_parts(name)[:1])]

    def _candidates(self, names: list[str], rowless: set[str], described: set[str]) -> list[str]:
        """Return the files that may be bare. Of two with one name, the likelier comes first."""
        if not rowless:
            return []
        files = files_by_name(self._paths.root)
        named = {
            key for name in names for source in _sources_of(name) for key in files.get(source, [])
        }
        cut = {name for name in names if len(name) == _CUT_NAME_LENGTH}
        for name, keys in files.items() if cut else ():
            if name[:_CUT_NAME_LENGTH] in cut and name.endswith(_C_SUFFIXES + _ASSEMBLY_SUFFIXES):
                named.update(keys)
        if ANY_SOURCE in names:
            # With no name to go by, and so that one namesake function is not enough:
            rowless = rowless - {"main"}
            every = (
                key for name, keys in files.items() if name.endswith(_C_SUFFIXES) for key in keys
            )
            named.update(
                key for key in every if key not in described and self._is_mostly(key, rowless)
            )
        ranked = {key: -len(self._definitions(key).keys() & rowless) for key in named - described}
        return sorted(ranked, key=lambda key: (ranked[key], key))

    def _is_mostly(self, key: str, rowless: set[str]) -> bool:
        public = {name for name, is_static in self._definitions(key).items() if not is_static}
        public.discard("main")
        return 2 * len(public & rowless) > len(public)

    def _read_definitions(self, key: str) -> dict[str, bool]:
        """Return the functions that a file seems to define, and whether each is static."""
        text = self._text(key)
        if key.endswith(_ASSEMBLY_SUFFIXES):
            return dict.fromkeys(_LABEL.findall(text), False)
        found = {}
        text = _DEFINE.sub("", _COMMENT.sub(" ", text))
        for match in _C_DEFINITION.finditer(text):
            before = re.split(r"[;}]", text[max(match.start() - 200, 0) : match.start()])[-1]
            if (name := match[1] or match[2]) not in _KEYWORDS:
                found[name] = "static" in before.split()
        return found

    @cached_property
    def _crates(self) -> dict[str, str]:
        """The main file of each of the project's crates, by the name that its symbols have."""
        found: dict[str, str] = {}
        for manifest in files_by_name(self._paths.root).get("Cargo.toml", []):
            for name, file in _cargo_targets(self._text(manifest)):
                key = posixpath.normpath(posixpath.join(posixpath.dirname(manifest), file))
                if self._paths.is_file(key):
                    found.setdefault(name.replace("-", "_"), key)
        return found

    def _text(self, key: str) -> str:
        return text_of(read_source(self._paths, key) or b"").removeprefix("\ufeff")


def _name_parts(function: str) -> list[str]:
    return _NAME_PART.findall(demangle(function).partition("(")[0])


def _sources_of(name: str) -> Iterator[str]:
    """For assembly, which does not name its source, a linker records the name of the object."""
    stem, suffix = posixpath.splitext(name)
    if suffix in (".o", ".obj"):
        yield stem
        yield from (stem + source for source in _ASSEMBLY_SUFFIXES)
    else:
        yield name


def _cargo_targets(manifest: str) -> list[tuple[str, str]]:
    """Return the name and main file of each crate that a package may have."""
    try:
        table = tomllib.loads(manifest)
        name, library = table["package"]["name"], table.get("lib", {})
        targets = [(library.get("name", name), library.get("path", "src/lib.rs"))]
        for program in table.get("bin", []):
            targets.append((program["name"], program.get("path", f"src/bin/{program['name']}.rs")))
    except (tomllib.TOMLDecodeError, KeyError, TypeError, AttributeError):
        return []  # a workspace without a package, or a file that Cargo would refuse too
    return [(str(crate), str(file)) for crate, file in (*targets, (name, "src/main.rs"))]
