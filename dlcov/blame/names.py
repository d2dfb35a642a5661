"""The names of source files and passes, as the object and the reports give them."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from dlcov.model.ledger import Pass, Stage
from dlcov.model.paths import SourcePaths, is_project
from dlcov.text import text_of

#: Stands for the removal of a function that nothing calls, which LLVM does between passes.
UNUSED_FUNCTIONS = Pass("unused function removal", Stage.IR)

# LLVM's older and legacy names for a pass, and the one that it goes by here.
_LLVM_ALIASES = {
    "GVN": "GVNPass",
    "SROA": "SROAPass",
    "simple-register-coalescing": "register-coalescer",
    "x86-pseudo": "x86-expand-pseudo",
    "expand-isel-pseudos": "finalize-isel",
    "expandmemcmp": "expand-memcmp",
    "Expand memcmp() to load/stores": "expand-memcmp",
    "Merge contiguous icmps into a memcmp": "mergeicmps",
    "Constant Hoisting": "consthoist",
    "Partially inline calls to library functions": "partially-inline-libcalls",
    "Interleaved Access Pass": "interleaved-access",
    "X86 Partial Reduction": "x86-partial-reduction",
    "CodeGen Prepare": "codegenprepare",
    "Loop Strength Reduction": "loop-reduce",
    "Canonicalize Freeze Instructions in Loops": "canon-freeze",
    "Optimize selects": "select-optimize",
    "Control Flow Optimizer": "branch-folder",
    "Machine code sinking": "machine-sink",
    "PostRA Machine Sink": "postra-machine-sink",
    "Machine Common Subexpression Elimination": "machine-cse",
    "Early Machine Loop Invariant Code Motion": "early-machinelicm",
    "Machine Loop Invariant Code Motion": "machinelicm",
    "Machine Copy Propagation Pass": "machine-cp",
    "Peephole Optimizations": "peephole-opt",
    "Remove dead machine instructions": "dead-mi-elimination",
    "Branch Probability Basic Block Placement": "block-placement",
    "Early Tail Duplication": "early-tailduplication",
    "Tail Duplication": "tailduplication",
    "Machine Late Instructions Cleanup Pass": "machine-latecleanup",
    "Machine InstCombiner": "machine-combiner",
    "X86 cmov Conversion": "x86-cmov-conversion",
}
_BOOKKEEPING = re.compile(
    r"(Require|Invalidate)AnalysisPass|.*PassManager<|.*Adaptor|Verifier|Print|BitcodeWriter"
)


def llvm_pass_name(name: str) -> str:
    """Return the name that a pass has in every version of LLVM."""
    name = re.sub(r"^(llvm|\(anonymous namespace\)|\{anonymous\})::", "", name)
    return _LLVM_ALIASES.get(name, name)


def llvm_spellings(name: str) -> list[str]:
    """Return all that some version of LLVM calls a pass."""
    return [name, *(old for old, new in _LLVM_ALIASES.items() if new == name)]


def is_bookkeeping(name: str) -> bool:
    return _BOOKKEEPING.match(name) is not None


@dataclass(frozen=True)
class SourceNames:
    """Gives a file the source key that the object's line table will give it."""

    paths: SourcePaths
    directory: str  # where the compiler runs
    prefix_maps: Sequence[tuple[str, str]] = ()
    compilation_directory: str | None = None

    def recorded(self, directory: bytes, name: bytes) -> str:
        """Return the key of a file as debug info records it, with prefixes already mapped."""
        home = self._mapped(self.compilation_directory or self.directory)
        within = "" if directory == os.fsencode(home) else text_of(directory)
        path = posixpath.join(text_of(os.fsencode(home)), within, text_of(name))
        return self._restored(path) or self.paths.key(path)

    def opened(self, name: str) -> str:
        """Return the key of a file as the compiler opened it."""
        return self.recorded(b"", os.fsencode(self._mapped(name)))

    def _restored(self, path: str) -> str | None:
        """Undo a prefix map that hides one of the project's files, as measuring the object does."""
        paths = self.paths
        if not self.prefix_maps or paths.path_map or paths.is_file(paths.key(path)):
            return None
        for old, new in reversed(self.prefix_maps):
            if path.startswith(new):
                real = os.fsencode(posixpath.join(self.directory, old))
                key = paths.key(text_of(real) + path.removeprefix(new))
                if is_project(key) and paths.is_file(key):
                    return key
        return None

    def _mapped(self, path: str) -> str:
        for old, new in reversed(self.prefix_maps):
            if path.startswith(old):
                return new + path.removeprefix(old)
        return path
