"""Workers on a Dask cluster. Its machines must see the build at the same paths as this one."""

import pickle
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from dlcov.errors import DlcovError
from dlcov.workers import Result, Task, progress_bar

if TYPE_CHECKING:
    from distributed import Future

#: How long to wait for the scheduler to answer, and for a cluster without workers to get one.
CONNECT_SECONDS = 10.0
WORKER_SECONDS = 60.0
_POLL_SECONDS = 1.0


class ClusterWorkers:
    """The scheduler runs a dead worker's tasks again, so losing one changes no result."""

    def __init__(self, address: str, progress: bool = False) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise DlcovError(f"--cluster needs dlcov's `cluster` extra: {error}") from error
        self.address, self.progress = address, progress
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DlcovError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self.jobs = max(self._threads(), 1)

    def close(self) -> None:
        self._client.close()

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], label: str
    ) -> list[Result]:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        # Pickled here, because Dask would look inside a task for keys and tasks of its own.
        calls = [pickle.dumps((function, task)) for task in tasks]
        release = version("dlcov")
        futures = [
            self._client.submit(_call, release, call, pure=False, priority=-position)
            for position, call in enumerate(calls)
        ]
        try:
            with progress_bar(label, len(tasks), self.progress and bool(tasks)) as advance:
                results = self._collect(futures, advance)
        except KilledWorker as error:
            raise DlcovError(
                f"a task killed every worker of {self.address} that tried it,"
                " perhaps for lack of memory"
            ) from error
        except FutureCancelledError as error:
            raise DlcovError(f"lost the Dask scheduler at {self.address}") from error
        finally:
            for future in futures:
                future.release()
        return [results[future] for future in futures]

    def _collect(
        self, futures: list["Future[bytes]"], advance: Callable[[], None]
    ) -> dict["Future[bytes]", Any]:
        """Fetch results as they come, so that few are lost with the worker that holds them."""
        from distributed import wait

        results: dict[Future[bytes], Any] = {}
        pending = set(futures)
        last_worker_seen = time.monotonic()
        while pending:
            try:
                done = wait(pending, timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED").done
                for future in done:
                    results[future] = pickle.loads(future.result(timeout=WORKER_SECONDS))
                    pending.remove(future)
                    advance()
                last_worker_seen = time.monotonic()
            except TimeoutError:
                if self._threads():
                    last_worker_seen = time.monotonic()
                elif time.monotonic() - last_worker_seen > WORKER_SECONDS:
                    raise DlcovError(f"the Dask cluster at {self.address} has no worker") from None
        return results

    def _threads(self) -> int:
        if self._client.status != "running":
            raise DlcovError(f"lost the Dask scheduler at {self.address}")
        threads: dict[str, int] = self._client.nthreads()
        return sum(threads.values())


def _call(release: str, call: bytes) -> bytes:
    if version("dlcov") != release:
        raise DlcovError(f"a worker of the cluster has dlcov {version('dlcov')}, not {release}")
    function, task = pickle.loads(call)
    return pickle.dumps(function(task))
