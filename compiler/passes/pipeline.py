"""Runs passes, with the checker after each, and the verifier and printer on request."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from compiler.analysis.effects import may_return_twice
from compiler.errors import InputError, InternalError
from compiler.ir.module import Function, Module
from compiler.ir.printer import print_module
from compiler.ir.verifier import VerifyError, verify_module
from compiler.passes.loading import LoadedPass, describe, load_pass
from compiler.passes.table import PASSES, Pass, passes_for_level
from compiler.tracking.ledger import Stage
from compiler.tracking.tracker import Tracker

ALL = "all"


@dataclass(frozen=True)
class PipelineOptions:
    """What to run. `passes`, if given, replaces the table of `level`.

    `limit` is how many optional passes run before the rest are left out.
    `print_after` holds names, or ALL; the IR goes to stderr.
    """

    level: int = 0
    passes: Sequence[str] | None = None
    load_passes: Sequence[Path] = ()
    skip: Collection[str] = ()
    limit: int | None = None
    print_after: Collection[str] = ()
    verify_each: bool = False


def optimize(module: Module, options: PipelineOptions, tracker: Tracker) -> None:
    """Start `tracker` on the front end's module, and run the pipeline over it."""
    pipeline = build_pipeline(options)
    if options.verify_each:
        verify_module(module)
    tracker.start(module)
    untouchable = {function for function in module.definitions() if _is_untouchable(function)}
    for entry in pipeline:
        _run_pass(entry, module, tracker, untouchable)
        if options.verify_each:
            _verify_after(entry, module)
        if entry.name in options.print_after or ALL in options.print_after:
            print(f"; IR after {entry.name}\n{print_module(module)}", file=sys.stderr)


def build_pipeline(options: PipelineOptions) -> list[Pass]:
    """The passes that will run, in order. Raises InputError for a name that is not a pass."""
    loaded = [load_pass(path) for path in options.load_passes]
    known = dict(PASSES)
    for entry, _ in loaded:
        if known.setdefault(entry.name, entry) is not entry:
            raise InputError(f"two loaded passes are called '{entry.name}'")
    named = [*(options.passes or ()), *options.skip, *(item.after for item in loaded if item.after)]
    for name in named + [name for name in options.print_after if name != ALL]:
        if name not in known:
            raise InputError(f"there is no pass '{name}'; the passes are {', '.join(known)}")
    for name in options.skip:
        if known[name].required:
            raise InputError(f"the pass '{name}' cannot be skipped: the back end relies on it")
    if options.passes is None:
        pipeline = passes_for_level(options.level)
    else:
        pipeline = [known[name] for name in options.passes]
    for item in loaded:
        if item.entry not in pipeline:
            pipeline.insert(_place_of(item, pipeline), item.entry)
    return _limited([entry for entry in pipeline if entry.name not in options.skip], options.limit)


def _place_of(item: LoadedPass, pipeline: list[Pass]) -> int:
    """Behind the last run of its AFTER and earlier loaded passes there; else at the end."""
    runs = [index for index, entry in enumerate(pipeline) if entry.name == item.after]
    place = runs[-1] + 1 if runs else len(pipeline)
    while place < len(pipeline) and pipeline[place].source:
        place += 1
    return place


def _limited(pipeline: list[Pass], limit: int | None) -> list[Pass]:
    optional = [index for index, entry in enumerate(pipeline) if not entry.required]
    left_out = set() if limit is None else set(optional[limit:])
    return [entry for index, entry in enumerate(pipeline) if index not in left_out]


def _is_untouchable(function: Function) -> bool:
    # After a longjmp only memory is sure to be intact, so such a function keeps its allocas.
    return "optnone" in function.attributes or may_return_twice(function)


def _run_pass(entry: Pass, module: Module, tracker: Tracker, untouchable: set[Function]) -> None:
    with tracker.step(entry.name, Stage.IR):
        if entry.source:
            _run_loaded_pass(entry, module)
        elif entry.on_module is not None:
            entry.on_module(module)
        elif entry.on_function is not None:
            for function in module.definitions():
                if entry.required or function not in untouchable:
                    entry.on_function(function)
        tracker.observe_module(module)


def _run_loaded_pass(entry: Pass, module: Module) -> None:
    try:
        if entry.on_module is not None:
            entry.on_module(module)
        elif entry.on_function is not None:
            for function in module.definitions():
                entry.on_function(function)
    except (Exception, SystemExit) as error:
        reason = describe(error, entry.source)
        raise InputError(f"the pass '{entry.name}' failed: {reason}") from error
    _verify_after(entry, module)


def _verify_after(entry: Pass, module: Module) -> None:
    try:
        verify_module(module)
    except VerifyError as error:
        fault = InputError if entry.source else InternalError
        raise fault(f"the pass '{entry.name}' left {error}") from error
