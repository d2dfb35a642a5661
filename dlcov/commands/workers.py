"""The choice between this machine's processes and a cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from dlcov.settings import Settings
from dlcov.workers import LocalWorkers, Workers


@contextmanager
def open_workers(
    settings: Settings, given: Workers | None = None, *, progress: bool = False
) -> Iterator[Workers]:
    """Give the caller's own workers if it has some, else those that the settings ask for."""
    if given is not None:
        yield given
    elif settings.cluster is None:
        yield LocalWorkers(settings.jobs, progress)
    else:
        from dlcov.cluster import ClusterWorkers

        with closing(ClusterWorkers(settings.cluster, progress)) as workers:
            yield workers
