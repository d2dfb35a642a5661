"""The built-in passes, and the order in which each level runs them."""

from collections.abc import Callable
from dataclasses import dataclass

from compiler.ir.module import Function, Module
from compiler.passes import (
    block_utils,
    cse,
    dce,
    global_dce,
    inline,
    licm,
    loop_rotate,
    lower_intrinsics,
    mark_statements,
    mem2reg,
    prune_cleanups,
    simplify,
    simplify_cfg,
    sroa,
)


@dataclass(frozen=True)
class Pass:
    """A transformation of each function, or of the module.

    The back end relies on a `required` pass: no limit stops it, and it cannot be skipped.
    A pass with a `source` file is a user's. Its work is always verified.
    """

    name: str
    on_function: Callable[[Function], object] | None = None
    on_module: Callable[[Module], object] | None = None
    required: bool = False
    source: str = ""


PASSES = {
    entry.name: entry
    for entry in [
        Pass("mark-statements", mark_statements.run, required=True),
        Pass("lower-expect", lower_intrinsics.lower_hints, required=True),
        Pass("always-inline", on_module=inline.run_forced, required=True),
        Pass("prune-cleanups", on_module=prune_cleanups.run),
        Pass("mem2reg", mem2reg.run),
        Pass("sroa", sroa.run),
        Pass("simplify", simplify.run),
        Pass("simplifycfg", simplify_cfg.run),
        Pass("cse", cse.run),
        Pass("dce", dce.run),
        Pass("inline", on_module=inline.run),
        Pass("lower-constant-intrinsics", lower_intrinsics.run, required=True),
        Pass("loop-rotate", loop_rotate.run),
        Pass("licm", licm.run),
        Pass("global-dce", on_module=global_dce.run, required=True),
        # No level runs these two. They put the block utilities within reach of `dlcc opt`.
        Pass("remove-unreachable", block_utils.remove_unreachable_blocks),
        Pass("split-critical-edges", block_utils.split_critical_edges),
    ]
}

# Each row gives a pass and the lowest level that runs it there.
_PIPELINE = [
    ("mark-statements", 1),
    ("lower-expect", 0),
    ("mem2reg", 1),
    ("sroa", 1),
    ("simplify", 1),
    ("simplifycfg", 1),
    ("prune-cleanups", 1),
    ("always-inline", 0),
    ("cse", 2),
    ("dce", 2),
    ("inline", 2),
    ("sroa", 1),
    ("simplify", 1),
    ("lower-constant-intrinsics", 0),
    ("simplifycfg", 1),
    ("loop-rotate", 1),
    ("cse", 1),
    ("simplify", 1),
    ("licm", 1),
    ("dce", 1),
    ("simplifycfg", 1),
    ("dce", 1),
    ("global-dce", 0),
]


def passes_for_level(level: int) -> list[Pass]:
    return [PASSES[name] for name, lowest in _PIPELINE if level >= lowest]
