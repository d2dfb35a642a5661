"""The flags that are worth trying, for each compiler."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from dlcov.blame.advice.results import Flags
from dlcov.blame.toolchain import Family


class Risk(IntEnum):
    """What a flag is likely to cost in speed. It orders the timing, and never replaces it."""

    NONE = 0  # meant to change only the debug info
    MILD = 1
    MODERATE = 2
    HEAVY = 3


@dataclass(frozen=True)
class FlagCandidate:
    flags: Flags
    effect: str
    risk: Risk
    warning: str | None = None  # its rows mislead, so it is never recommended
    undoes: str | None = None  # a pattern: it is tried only on a command with such an option


def _flag(flags: str, effect: str, risk: Risk, undoes: str | None = None) -> FlagCandidate:
    return FlagCandidate(tuple(flags.split()), effect, risk, undoes=undoes)


def _llvm(family: Family, options: str) -> Flags:
    if family is Family.RUSTC:
        return tuple(f"-Cllvm-args={option}" for option in options.split())
    return tuple(word for option in options.split() for word in ("-mllvm", option))


_FULL_DEBUG_INFO = _flag(
    "-g2", "describes variables too", Risk.NONE, r"-g(gdb)?1|-gmlt|-gline-(tables|directives)-only"
)
_CLANG = (
    _flag("-gno-key-instructions", "lets a breakpoint stop on every line with code", Risk.NONE),
    _FULL_DEBUG_INFO,
    _flag("-fno-optimize-sibling-calls", "keeps tail callers on the stack", Risk.MILD),
    _flag("-fextend-variable-liveness", "keeps variables to the end of scope", Risk.MODERATE),
    _flag("-fno-inline-functions", "inlines only what is marked for it", Risk.MODERATE),
    _flag("-Og", "optimizes less", Risk.HEAVY),
)
_RUSTC = (
    _flag("-Cdebuginfo=2", "describes variables too", Risk.NONE, r".*debuginfo=(1|li.*)"),
    _flag("-Cllvm-args=-inline-threshold=25", "inlines only small functions", Risk.MODERATE),
    _flag("-Cno-vectorize-loops -Cno-vectorize-slp", "does not vectorize", Risk.MODERATE),
    _flag("-Copt-level=1", "optimizes less", Risk.HEAVY),
)
_GCC = (
    _FULL_DEBUG_INFO,
    _flag(
        "-fvar-tracking -fvar-tracking-assignments",
        "follows variables through the optimizer",
        Risk.NONE,
        r"-fno-var-tracking.*",
    ),
    _flag(
        "-gstatement-frontiers",
        "keeps a row for a statement that lost its code",
        Risk.NONE,
        r"-gno-statement-frontiers|-fno-var-tracking.*",
    ),
    _flag("-gno-strict-dwarf", "uses newer DWARF for variables", Risk.NONE, r"-gstrict-dwarf"),
    _flag(
        "--param=max-vartrack-size=0 --param=max-vartrack-expr-depth=50",
        "follows variables in very large functions",
        Risk.NONE,
    ),
    _flag("-fno-schedule-insns2", "keeps instructions in source order", Risk.MILD),
    _flag("-fno-crossjumping -fno-tree-tail-merge", "keeps equal branches apart", Risk.MILD),
    _flag("-fno-ipa-icf", "keeps equal functions apart", Risk.MILD),
    _flag("-fno-inline-functions-called-once", "keeps functions with one caller", Risk.MILD),
    _flag("-fno-inline", "inlines nothing", Risk.HEAVY),
    _flag("-Og", "optimizes less", Risk.HEAVY),
)
_LLVM = (
    ("-enable-tail-merge=false", "keeps the equal ends of branches apart", Risk.MILD),
    (
        "-simplifycfg-hoist-common=false -simplifycfg-sink-common=false",
        "leaves common code in its branches",
        Risk.MILD,
    ),
    # The others only repeat code. With this one, more of it runs.
    ("-disable-machine-sink", "computes values where the source does", Risk.MODERATE),
)
_PICKED_LINE = "code that several lines share claims one of them, even when another is running"

# A pass that loses lines, by its name in a ledger, with the flag that turns it off.
_LLVM_PASSES = {
    "SROAPass": "sroa",
    "InstCombinePass": "instcombine",
    "SimplifyCFGPass": "simplifycfg",
    "EarlyCSEPass": "early-cse",
    "GVNPass": "gvn",
    "JumpThreadingPass": "jump-threading",
    "LICMPass": "licm",
    "DSEPass": "dse",
    "ReassociatePass": "reassociate",
    "ADCEPass": "adce",
    "CorrelatedValuePropagationPass": "correlated-propagation",
    "IPSCCPPass": "ipsccp",
    "IndVarSimplifyPass": "indvars",
    "LoopRotatePass": "loop-rotate",
    "SCCPPass": "sccp",
    "MemCpyOptPass": "memcpyopt",
    "TailCallElimPass": "tailcallelim",
    "BDCEPass": "bdce",
    "SLPVectorizerPass": "slp-vectorizer",
    "LoopVectorizePass": "loop-vectorize",
    "LoopIdiomRecognizePass": "loop-idiom",
    "LoopFullUnrollPass": "loop-unroll-full",
}
_GCC_PASSES = {
    **{name: f"-fno-tree-{name}" for name in ("ccp", "fre", "pre", "dce", "dse", "sra", "vrp")},
    **{name: f"-fno-tree-{name}" for name in ("forwprop", "sink", "reassoc", "ch")},
    "esra": "-fno-tree-sra",
    "evrp": "-fno-tree-vrp",
    "cddce": "-fno-tree-dce",
    "dom": "-fno-tree-dominator-opts",
    "copyprop": "-fno-tree-copy-prop",
    "einline": "-fno-early-inlining",
    "ipa-inline": "-fno-inline-functions",
    "phiopt": "-fno-ssa-phiopt",
    "ipa-cp": "-fno-ipa-cp",
    "ivopts": "-fno-ivopts",
    "lim": "-fno-tree-loop-im",
    "switchconv": "-fno-tree-switch-conversion",
    **dict.fromkeys(("thread", "ethread", "threadfull"), "-fno-thread-jumps"),
}
# Little else works well without these.
_FOUNDATIONS = frozenset({"SROAPass", "InstCombinePass", "SimplifyCFGPass"})

ADVISED_FAMILIES = (Family.CLANG, Family.ZIG, Family.GCC, Family.RUSTC)


def debug_flags(family: Family) -> Flags:
    """Return what turns debug info on. Cargo strips a profile that has none."""
    return ("-Cdebuginfo=2", "-Cstrip=none") if family is Family.RUSTC else ("-g",)


def known_candidates(family: Family, options: Sequence[str]) -> list[FlagCandidate]:
    """Return the flags to try on a build with these options, the least risky first."""
    if family is Family.GCC:
        candidates = list(_GCC)
    else:
        picking = _llvm(family, "-pick-merged-source-locations")
        candidates = [
            *(_RUSTC if family is Family.RUSTC else _CLANG),
            FlagCandidate(picking, "gives merged code a line", Risk.NONE, _PICKED_LINE),
            *(FlagCandidate(_llvm(family, flags), effect, risk) for flags, effect, risk in _LLVM),
        ]
    useful = [
        candidate
        for candidate in candidates
        if candidate.undoes is None or any(re.fullmatch(candidate.undoes, word) for word in options)
    ]
    return sorted(useful, key=lambda candidate: candidate.risk)


def without_pass(family: Family, name: str) -> FlagCandidate | None:
    """Return the flags that turn a pass off, if the compiler has any."""
    flags: Flags = ()
    if family is Family.GCC and name.rstrip("0123456789") in _GCC_PASSES:
        flags = (_GCC_PASSES[name.rstrip("0123456789")],)
    elif family is not Family.GCC and name in _LLVM_PASSES:
        flags = _llvm(family, f"-opt-disable={_LLVM_PASSES[name]}")
    risk = Risk.HEAVY if name in _FOUNDATIONS else Risk.MODERATE
    return FlagCandidate(flags, f"turns off {name}", risk) if flags else None
