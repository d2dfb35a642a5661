"""How the compiler and its flags changed, so far as DW_AT_producer records them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from dlcov.text import some

_FLAG = re.compile(r"(?<!\S)-\S+")
# Flags that differ from file to file, or from checkout to checkout, without changing the code.
_INCIDENTAL = re.compile(r"-(I|o|M|W|i|c$|frandom-seed|f\w+-prefix-map|fdebug-compilation-dir)")
_GCC_LANGUAGE = re.compile(r"^GNU (C\S*|GIMPLE) ")
_KEY_INSTRUCTIONS_SINCE = 21


@dataclass(frozen=True)
class ToolchainChange:
    before: frozenset[str]  # the producers
    after: frozenset[str]

    def __bool__(self) -> bool:
        return bool(self.before and self.after and self.before != self.after and self.sentences)

    @cached_property
    def is_major(self) -> bool:
        """Another compiler or optimization level, which may change the code of any function."""
        was, now = (
            {(*_compiler(name), *_optimization_level(name)) for name in side}
            for side in (self.before, self.after)
        )
        return bool(now and was - now)

    @cached_property
    def sentences(self) -> list[str]:
        changes = []
        for what, split in (("compiler", _compiler), ("flags", _flags)):
            was, now = _union(split, self.before), _union(split, self.after)
            if "-flto" in was ^ now:
                was, now = was & {"-flto"}, now & {"-flto"}  # The other flags are out of sight.
            gone, come = some(sorted(was - now), 4), some(sorted(now - was), 4)
            if gone and come:
                changes.append(f"The {what} changed: {gone} -> {come}")
            elif come or (gone and what == "flags"):
                change = f"added {come}" if come else f"removed {gone}"
                changes.append(f"The {what} changed: {change}")
        return changes


def has_key_instructions(producers: Iterable[str]) -> bool:
    """Tell whether a compiler is a clang that marks only some of a line's code as a statement."""
    versions = (re.search(r"clang version (\d+)", name) for name in producers)
    return any(found and int(found[1]) >= _KEY_INSTRUCTIONS_SINCE for found in versions)


def _flags(producer: str) -> set[str]:
    if producer.startswith("GNU GIMPLE"):
        return {"-flto"}  # The rest of what the link step lists is GCC's own doing.
    return {flag for flag in _FLAG.findall(producer) if not _INCIDENTAL.match(flag)}


def _optimization_level(producer: str) -> list[str]:
    """Return the -O flag that counts, which is the last, if there is one."""
    return [flag for flag in _FLAG.findall(producer) if flag.startswith("-O")][-1:]


def _compiler(producer: str) -> set[str]:
    name = _FLAG.split(producer, maxsplit=1)[0].strip()
    return {_GCC_LANGUAGE.sub("GCC ", name)}


def _union(split: Callable[[str], set[str]], producers: Iterable[str]) -> set[str]:
    return {part for producer in producers for part in split(producer)}
