"""`check`: measure a build, compare it with its baseline, and record it."""

import os
from collections.abc import Sequence
from pathlib import Path

from dlcov.api.measuring import Measurer, PathLike, as_paths, path_text
from dlcov.api.outcome import conclude, new_run, settled_by
from dlcov.errors import MeasureError, StoreError
from dlcov.model.counts import DEFINITIONS
from dlcov.model.result import Result
from dlcov.model.run import BaselineQuery, Run, RunStatus
from dlcov.report.plain import some
from dlcov.settings import Settings, load_settings
from dlcov.source.capture import keep_older_texts
from dlcov.source.git import Checkout, read_checkout
from dlcov.store.cache import MeasurementCache
from dlcov.store.export import read_export
from dlcov.store.history import Store
from dlcov.store.tables import runs
from dlcov.workers import LocalWorkers, Workers


def check(
    paths: PathLike | Sequence[PathLike],
    settings: Settings | None = None,
    *,
    workers: Workers | None = None,
) -> Result:
    """Gate a build. A failed gate is a Result; a build that cannot be measured is a DlcovError."""
    settings = settings or load_settings()
    build = as_paths(paths)
    checkout = read_checkout(Path(settings.paths.root), settings.default_branch)
    scope = scope_of(build, Path(settings.paths.root))
    with Store(settings.db) as store:
        baseline = _baseline(store, settings, scope, checkout)
        cache = MeasurementCache(store.database)
        measurer = Measurer(settings, workers or LocalWorkers(settings.jobs), cache, store.blobs())
        snapshot = measurer.measure(build, baseline.snapshot if baseline else None)

        run = new_run(snapshot, settings.series, scope, checkout)
        result = Result(run, "this build", baseline, warnings=measurer.warnings)
        accepted = []
        if baseline is not None:
            from_file = settings.baseline is not None
            result.baseline_name = path_text(settings.baseline or f"run {baseline.info.id}")
            run.info.baseline = None if from_file else baseline.info.id
            accepted = store.acceptances(settings.series, scope, settled_by(baseline))
        conclude(result, settings, build, accepted)
        if baseline is None:
            _explain_no_baseline(result, store, settings)
        else:
            keep_older_texts(snapshot, baseline.snapshot)

        run.info.id = store.record(run, cache)
    result.name, result.recorded = f"run {run.info.id}", True
    return result


def scope_of(paths: list[Path], root: Path) -> str:
    """Name the checked paths in a way that does not depend on where the checkout is."""
    names = set()
    for path in paths:
        # The last link is kept: `build` and `bazel-bin` may lead somewhere new on each machine.
        absolute = Path(os.path.abspath(path))
        spellings = [absolute.parent.resolve() / absolute.name, absolute, absolute.resolve()]
        inside = [one.relative_to(root) for one in spellings if one.is_relative_to(root)]
        names.add(path_text(inside[0] if inside else f".../{absolute.name}"))
    return ", ".join(sorted(names))


def _baseline(store: Store, settings: Settings, scope: str, checkout: Checkout) -> Run | None:
    if settings.baseline is None:
        query = BaselineQuery(
            series=settings.series,
            scope=scope,
            definitions=DEFINITIONS,
            branch=checkout.branch,
            dirty=checkout.dirty,
            ancestors=list(checkout.ancestors),
            truncated=checkout.truncated,
            default_branches=list(checkout.default_branches),
        )
        return store.baseline(query)
    run = read_export(settings.baseline)
    if run.info.status is RunStatus.FAILED:
        raise StoreError(
            f"{settings.baseline} holds a failed run, which is never a baseline;"
            " `dlcov accept` it and export it again"
        )
    if run.snapshot.summary.definitions != DEFINITIONS:
        raise StoreError(f"{settings.baseline} was measured under other definitions; export anew")
    return run


def _explain_no_baseline(result: Result, store: Store, settings: Settings) -> None:
    info = result.run.info
    recent = store.list_runs(runs.c.series == info.series, limit=50)
    here = [other for other in recent if other.scope == info.scope]
    if not recent:
        reason = f"{store.database.name} has no run of the series {info.series!r}"
    elif not here:
        scopes = some(sorted({other.scope for other in recent}))
        reason = f"the series' runs cover other paths ({scopes}), not {info.scope}"
    elif all(other.dirty or other.status is RunStatus.FAILED for other in here):
        reason = "the earlier runs failed, or had modified tracked files"
    else:
        reason = "no earlier run is at an ancestor of this commit"
    if settings.require_baseline:
        raise MeasureError(f"a baseline is required, but {reason}")
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        result.warnings.append(
            f"NO BASELINE, SO NOTHING WAS COMPARED: {reason}. A runner that keeps no history"
            " passes for ever: keep it between jobs or pass --baseline FILE, and add"
            " --require-baseline"
        )
    elif recent:
        result.warnings.append(f"no baseline: {reason}")
