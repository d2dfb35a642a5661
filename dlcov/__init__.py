"""Debug-location coverage for optimized builds.

The names here are the public API; docs/api.md describes them. Each is imported on first use,
so that a command pays only for the libraries it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dlcov.commands.accept import accept as accept
    from dlcov.commands.advise import advise as advise
    from dlcov.commands.bisect import bisect as bisect
    from dlcov.commands.bisect import bisect_variable as bisect_variable
    from dlcov.commands.check import check as check
    from dlcov.commands.ci import ci as ci
    from dlcov.commands.diff import diff as diff
    from dlcov.commands.export import export as export
    from dlcov.commands.history import history as history
    from dlcov.commands.history import line_history as line_history
    from dlcov.commands.import_runs import import_runs as import_runs
    from dlcov.commands.lines import list_lines as list_lines
    from dlcov.commands.locate import locate as locate
    from dlcov.commands.measure import measure_paths as measure_paths
    from dlcov.commands.passes import trace_passes as trace_passes
    from dlcov.commands.prune import prune as prune
    from dlcov.commands.records import load_run as load_run
    from dlcov.commands.render import render as render
    from dlcov.commands.report import write_report as write_report
    from dlcov.commands.settings import Settings as Settings
    from dlcov.commands.settings import load_settings as load_settings
    from dlcov.commands.show import show as show
    from dlcov.commands.trace import trace as trace
    from dlcov.commands.upload import upload as upload
    from dlcov.errors import DlcovError as DlcovError
    from dlcov.model.finding import Finding as Finding
    from dlcov.model.history import RunFilter as RunFilter
    from dlcov.model.ledger import Ledger as Ledger
    from dlcov.model.result import Result as Result
    from dlcov.model.snapshot import Snapshot as Snapshot

# No name may equal a subpackage's: importing that would replace it.
_MODULES = {
    "DlcovError": "dlcov.errors",
    "Finding": "dlcov.model.finding",
    "Ledger": "dlcov.model.ledger",
    "Result": "dlcov.model.result",
    "RunFilter": "dlcov.model.history",
    "Settings": "dlcov.commands.settings",
    "Snapshot": "dlcov.model.snapshot",
    "accept": "dlcov.commands.accept",
    "advise": "dlcov.commands.advise",
    "bisect": "dlcov.commands.bisect",
    "bisect_variable": "dlcov.commands.bisect",
    "check": "dlcov.commands.check",
    "ci": "dlcov.commands.ci",
    "diff": "dlcov.commands.diff",
    "export": "dlcov.commands.export",
    "history": "dlcov.commands.history",
    "import_runs": "dlcov.commands.import_runs",
    "line_history": "dlcov.commands.history",
    "list_lines": "dlcov.commands.lines",
    "load_run": "dlcov.commands.records",
    "load_settings": "dlcov.commands.settings",
    "locate": "dlcov.commands.locate",
    "measure_paths": "dlcov.commands.measure",
    "prune": "dlcov.commands.prune",
    "render": "dlcov.commands.render",
    "show": "dlcov.commands.show",
    "trace": "dlcov.commands.trace",
    "trace_passes": "dlcov.commands.passes",
    "upload": "dlcov.commands.upload",
    "write_report": "dlcov.commands.report",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'dlcov' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
