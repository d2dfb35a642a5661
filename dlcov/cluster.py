"""Workers on a Dask cluster. Its machines must see the build at the same paths as this one."""

import pickle
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from queue import Empty, SimpleQueue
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
        finished: SimpleQueue[Future[bytes]] = SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        results: dict[Future[bytes], Any] = {}
        last_worker_seen = time.monotonic()
        while len(results) < len(futures):
            done = _next_result(finished)
            if done is not None:
                results[done[0]] = pickle.loads(done[1])
                advance()
            if done is not None or self._threads():
                last_worker_seen = time.monotonic()
            elif time.monotonic() - last_worker_seen > WORKER_SECONDS:
                raise DlcovError(f"the Dask cluster at {self.address} has no worker")
        return results

    def _threads(self) -> int:
        if self._client.status != "running":
            raise DlcovError(f"lost the Dask scheduler at {self.address}")
        threads: dict[str, int] = self._client.nthreads()
        return sum(threads.values())


def _next_result(finished: "SimpleQueue[Future[bytes]]") -> "tuple[Future[bytes], bytes] | None":
    try:
        future = finished.get(timeout=_POLL_SECONDS)
        return future, future.result(timeout=WORKER_SECONDS)
    except TimeoutError:
        finished.put(future)  # The worker that held the result died, so the task runs again.
    except Empty:
        pass
    return None


def _call(release: str, call: bytes) -> bytes:
    if version("dlcov") != release:
        raise DlcovError(f"a worker of the cluster has dlcov {version('dlcov')}, not {release}")
    function, task = pickle.loads(call)
    return pickle.dumps(function(task))
