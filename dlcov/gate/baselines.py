"""Which run is the baseline."""

import os
from pathlib import Path

from dlcov.errors import StoreError
from dlcov.model.counts import DEFINITIONS
from dlcov.model.run import Acceptance, BaselineQuery, Run, RunStatus
from dlcov.settings import Settings
from dlcov.source.git import Checkout
from dlcov.store.export import read_export
from dlcov.store.records import Records
from dlcov.text import path_text


def settled_by(baseline: Run | None) -> list[str]:
    if baseline is None:
        return []
    is_accepted = baseline.info.status is RunStatus.ACCEPTED
    return [*baseline.settled, *([baseline.info.uuid] if is_accepted else [])]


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


def baseline_query(series: str, scope: str, checkout: Checkout) -> BaselineQuery:
    return BaselineQuery(
        series=series,
        scope=scope,
        definitions=DEFINITIONS,
        branch=checkout.branch,
        dirty=checkout.dirty,
        ancestors=list(checkout.ancestors),
        truncated=checkout.truncated,
        default_branches=list(checkout.default_branches),
    )


def find_baseline(
    records: Records, settings: Settings, query: BaselineQuery
) -> tuple[Run | None, list[Acceptance]]:
    """Return the baseline, and the accepted runs that can excuse a finding against it."""
    file = settings.baseline
    baseline = records.baseline(query) if file is None else exported_baseline(file)
    if baseline is None:
        return None, []
    return baseline, records.acceptances(query.series, query.scope, settled_by(baseline))


def exported_baseline(file: str) -> Run:
    run = read_export(file)
    if run.info.status is RunStatus.FAILED:
        raise StoreError(
            f"{file} holds a failed run, which is never a baseline;"
            " `dlcov accept` it and export it again"
        )
    if run.snapshot.summary.definitions != DEFINITIONS:
        raise StoreError(f"{file} was measured under other definitions; export anew")
    return run
