"""`diff`: the gate's comparison, for two builds or runs. It records nothing."""

import dataclasses
import os
from pathlib import Path

from msgspec import structs

from dlcov.commands.measure import Measurer, traceable_builds
from dlcov.commands.settings import load_settings
from dlcov.commands.workers import open_workers
from dlcov.errors import MeasureError
from dlcov.gate.advice import advise
from dlcov.gate.measurable import require_debug_info
from dlcov.gate.outcome import conclude, new_run
from dlcov.model.pass_changes import PassChanges
from dlcov.model.paths import top_level
from dlcov.model.result import Result
from dlcov.model.run import Run
from dlcov.settings import Settings
from dlcov.source.git import Checkout
from dlcov.store.export import read_export
from dlcov.text import PathLike, path_text
from dlcov.workers import Workers


def diff(
    old: PathLike | int,
    new: PathLike | int,
    settings: Settings | None = None,
    *,
    workers: Workers | None = None,
) -> Result:
    """Compare two things, each a build, an exported run's file, or a recorded run's number."""
    settings = settings or load_settings()
    with open_workers(settings, workers) as chosen:
        measurer = Measurer(settings, chosen)
        baseline = _load(old, measurer, None)
        require_debug_info(baseline.snapshot, [_name(old)])
        run = _load(new, measurer, baseline)
    on_disk = [] if isinstance(new, int) or _is_export(new) else [Path(new)]
    result = compare_runs(baseline, run, _rooted(new, settings), on_disk)
    result.name, result.baseline_name = _name(new), _name(old)
    if settings.passes:
        _compare_passes(result, baseline, run)
    result.warnings = list(dict.fromkeys(measurer.warnings + result.warnings))
    return result


def compare_runs(old: Run, new: Run, settings: Settings, build: list[Path] | None = None) -> Result:
    """Judge one run against another. Neither is changed, and without `build` no file is read."""
    run = dataclasses.replace(new, info=structs.replace(new.info, baseline=old.info.id))
    result = Result(run, f"run {new.info.id}", old, f"run {old.info.id}")
    conclude(result, settings, build or [])
    advise(result, settings, build or [], traceable_builds(build or []))
    return result


def _compare_passes(result: Result, old: Run, new: Run) -> None:
    sides = ((result.baseline_name, old), (result.name, new))
    untraced = [str(name) for name, run in sides if not run.snapshot.ledgers]
    if len(untraced) == len(sides) and None in (old.info.id, new.info.id):
        raise MeasureError(
            f"--passes: neither {untraced[0]} nor {untraced[1]} has a compile_commands.json, "
            "or was recorded by `dlcov check --passes`"
        )
    result.warnings += [
        f"{name} has no compile commands and no recorded passes, so its columns are empty"
        for name in untraced
    ]
    result.pass_changes = PassChanges.between(old.snapshot, new.snapshot)


def _name(side: PathLike | int) -> str:
    return f"run {side}" if isinstance(side, int) else path_text(side)


def _is_export(path: PathLike) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return b'"dlcov-run"' in file.read(64) or os.fspath(path).endswith(".json")


def _rooted(side: PathLike | int, settings: Settings) -> Settings:
    """A build in another checkout has its sources there."""
    if isinstance(side, int):
        return settings
    here = Path.cwd()
    is_default = Path(settings.paths.root) == (top_level(here) or here)
    top = top_level(Path(side).resolve())
    return structs.replace(settings, source_root=str(top)) if top and is_default else settings


def _load(side: PathLike | int, measurer: Measurer, baseline: Run | None) -> Run:
    settings = measurer.settings
    if isinstance(side, int):
        from dlcov.commands.records import open_records

        with open_records(settings) as store:
            return store.load(side)
    if _is_export(side):
        run = read_export(side)
        run.info.id = None  # The number belongs to another history.
        return run
    passes = settings.passes and bool(traceable_builds([Path(side)]))
    own = structs.replace(_rooted(side, settings), passes=passes)
    rooted = dataclasses.replace(measurer, settings=own)
    snapshot = rooted.measure([Path(side)], baseline.snapshot if baseline else None)
    return new_run(snapshot, settings.series, path_text(side), Checkout())
