"""Debug-location coverage for optimized builds.

The names here are the public API; docs/api.md describes them. Each is imported on first use,
so that a command pays only for the libraries it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dlcov.api.checking import check as check
    from dlcov.api.checking import upload as upload
    from dlcov.api.diffing import diff as diff
    from dlcov.api.formats import render as render
    from dlcov.api.line_tracking import line_history as line_history
    from dlcov.api.measuring import measure_paths as measure_paths
    from dlcov.api.reporting import show as show
    from dlcov.api.reporting import write_report as write_report
    from dlcov.api.runs import accept as accept
    from dlcov.api.runs import export as export
    from dlcov.api.runs import load_run as load_run
    from dlcov.api.trending import history as history
    from dlcov.api.upkeep import import_runs as import_runs
    from dlcov.api.upkeep import prune as prune
    from dlcov.blame.api import bisect as bisect
    from dlcov.blame.api import trace_passes as trace_passes
    from dlcov.errors import DlcovError as DlcovError
    from dlcov.model.finding import Finding as Finding
    from dlcov.model.history import RunFilter as RunFilter
    from dlcov.model.ledger import Ledger as Ledger
    from dlcov.model.result import Result as Result
    from dlcov.model.snapshot import Snapshot as Snapshot
    from dlcov.settings import Settings as Settings
    from dlcov.settings import load_settings as load_settings

# No name may equal a subpackage's: importing that would replace it.
_MODULES = {
    "DlcovError": "dlcov.errors",
    "Finding": "dlcov.model.finding",
    "Ledger": "dlcov.model.ledger",
    "Result": "dlcov.model.result",
    "RunFilter": "dlcov.model.history",
    "Settings": "dlcov.settings",
    "Snapshot": "dlcov.model.snapshot",
    "accept": "dlcov.api.runs",
    "bisect": "dlcov.blame.api",
    "check": "dlcov.api.checking",
    "diff": "dlcov.api.diffing",
    "export": "dlcov.api.runs",
    "history": "dlcov.api.trending",
    "import_runs": "dlcov.api.upkeep",
    "line_history": "dlcov.api.line_tracking",
    "load_run": "dlcov.api.runs",
    "load_settings": "dlcov.settings",
    "measure_paths": "dlcov.api.measuring",
    "prune": "dlcov.api.upkeep",
    "render": "dlcov.api.formats",
    "show": "dlcov.api.reporting",
    "trace_passes": "dlcov.blame.api",
    "upload": "dlcov.api.checking",
    "write_report": "dlcov.api.reporting",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'dlcov' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
