"""Parallel work, behind one interface for local processes and for a cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol, TypeVar

from dlcov.errors import DlcovError

Task = TypeVar("Task")
Result = TypeVar("Result")


class Workers(Protocol):
    jobs: int

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], label: str
    ) -> list[Result]:
        """Return each task's result, in order. The function and the tasks must pickle.

        Tasks start in order and may run twice. `label` names the work on the progress bar.
        """


@contextmanager
def progress_bar(label: str, total: int, visible: bool) -> Iterator[Callable[[], None]]:
    """Give a function to call after each finished task. The bar is drawn on stderr."""
    if not visible:
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # No refresh thread: a process that forks must not have one.
    with Progress(
        *columns, console=Console(stderr=True), transient=True, auto_refresh=False
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.update(task, advance=1, refresh=True)


class LocalWorkers:
    """Processes on this machine: by default, one per core that we may use."""

    def __init__(self, jobs: int | None = None, progress: bool = False) -> None:
        self.jobs = jobs or _usable_cores()
        self.progress = progress

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], label: str
    ) -> list[Result]:
        with progress_bar(label, len(tasks), self.progress and bool(tasks)) as advance:
            if self.jobs > 1 and len(tasks) > 1:
                return self._in_processes(function, tasks, advance)
            results = []
            for task in tasks:
                results.append(function(task))
                advance()
            return results

    def _in_processes(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], advance: Callable[[], None]
    ) -> list[Result]:
        from concurrent.futures import as_completed
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

        pool = ProcessPoolExecutor(min(self.jobs, len(tasks)), initializer=_exit_with_parent)
        try:
            futures = [pool.submit(function, task) for task in tasks]
            for future in as_completed(futures):
                future.result()
                advance()
            return [future.result() for future in futures]
        except BrokenProcessPool as error:
            raise DlcovError(
                "a worker process died, perhaps for lack of memory; try a smaller -j"
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _exit_with_parent() -> None:
    """Keep a worker from waiting for ever on a parent that was killed."""
    import multiprocessing
    import signal
    import threading
    import time

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parent = multiprocessing.parent_process()
    first_parent = os.getppid()

    def watch() -> None:
        # Forked siblings hold each other's pipes open, so the sentinel alone is not enough.
        while os.getppid() == first_parent and (parent is None or parent.is_alive()):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
