"""Chunks of work on Dask: on this machine's cores, or on a cluster."""

import multiprocessing
import os
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from wherenext.core.errors import WherenextError, require_extra
from wherenext.core.workers import working_on

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

LARGE_JOB_S = 10.0
"""A job goes to local Dask when its first chunks show that the rest would take longer than this."""
_MOST_LOCAL_WORKERS = 8  # each holds a chunk in memory
_CONNECT_S = 10.0
_PATIENCE_S = 30.0  # with a cluster that has no workers
_chosen = ContextVar("chosen", default=False)


@contextmanager
def on_dask(scheduler: str | None = None, processes: bool = False) -> Iterator[None]:
    """Inside the block, send chunks of work where `scheduler` says.

    It is a Dask scheduler's address, "local" or "none". By default an outer block's choice holds, or else large jobs
    go to local Dask if it is installed. Local work runs in threads, unless `processes` is set: a script that sets it
    needs a `__main__` guard.
    """
    if scheduler is None and _chosen.get():
        yield
        return
    choice = None if scheduler is None else str(scheduler).strip()
    workers: _Local | _Cluster | None
    if choice is not None and choice.lower() == "none":
        workers = None
    elif choice is None:
        workers = _Local(LARGE_JOB_S, processes) if _cores() > 1 and find_spec("dask") else None
    else:
        require_extra("scale", "--scheduler", "dask", "distributed")
        workers = _Local(0, processes) if choice.lower() == "local" else _Cluster(choice)
    with ExitStack() as stack:
        stack.callback(_chosen.reset, _chosen.set(True))
        stack.enter_context(working_on(workers and stack.enter_context(closing(workers))))
        yield


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, _MOST_LOCAL_WORKERS)


class _Local:
    """Dask's single-machine schedulers, which open no port."""

    def __init__(self, after_s: float, processes: bool) -> None:
        self._after_s, self._processes = after_s, processes
        self._pool: Executor | None = None

    def __call__(self, function: Callable[[S, T], R], shared: S, items: Sequence[T]) -> Iterator[R]:
        done, spent_s = 0, 0.0
        while done < len(items) and (
            done == len(items) - 1 or spent_s / max(done, 1) * (len(items) - done) < self._after_s
        ):
            start = time.perf_counter()
            result = function(shared, items[done])
            done, spent_s = done + 1, spent_s + time.perf_counter() - start
            yield result
        batch = 4 * _cores()
        for first in range(done, len(items), batch):
            yield from self._compute([partial(function, shared, item) for item in items[first : first + batch]])

    def _compute(self, calls: list[Callable[[], R]]) -> Sequence[R]:
        import dask.multiprocessing
        import dask.threaded

        graph = {f"chunk-{number}": (call,) for number, call in enumerate(calls)}
        if self._processes:
            spawn = multiprocessing.get_context("spawn")
            self._pool = self._pool or ProcessPoolExecutor(_cores(), spawn, _use_one_thread)
            try:
                return list(dask.multiprocessing.get(graph, list(graph), pool=self._pool, chunksize=1))
            except WherenextError as error:  # Dask puts the worker's traceback into the message
                raise getattr(error, "exception", error) from None
        self._pool = self._pool or ThreadPoolExecutor(_cores())
        with threadpool_limits(1):
            return list(dask.threaded.get(graph, list(graph), pool=self._pool))

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)


def _use_one_thread() -> None:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)


class _Cluster:
    """A `dask scheduler` and its workers. Chunks that a lost worker held are done again by the others."""

    def __init__(self, address: str) -> None:
        from distributed import Client

        self._address = address
        try:
            self._client = Client(address or "no address", timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise WherenextError(
                f"No Dask scheduler answers at '{address}' ({error}). Start one with `dask scheduler`, and give the "
                "address that it prints."
            ) from None

    def __call__(self, function: Callable[[S, T], R], shared: S, items: Sequence[T]) -> Iterator[R]:
        from distributed.protocol import pickle

        # Sent as a task and not scattered: the scheduler keeps a task, so it outlives the workers that hold it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            work = self._client.submit(pickle.loads, pickle.dumps(partial(function, shared)), pure=False)
        ahead = 4 * max(self._threads(), 2)
        running: deque[Any] = deque()
        for item in items:
            running.append(self._client.submit(_do, work, _Opaque(item), pure=False))
            if len(running) > ahead:
                yield self._result(running.popleft())
        while running:
            yield self._result(running.popleft())

    def _threads(self) -> int:
        return int(sum(self._client.nthreads().values()))

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            while True:
                try:
                    return future.result(timeout=_PATIENCE_S)
                except TimeoutError:
                    if not self._threads():
                        raise OSError("it has no workers") from None
        except WherenextError as error:
            raise WherenextError(f"On a Dask worker: {error}") from None
        except (OSError, CancelledError, KilledWorker, ImportError) as error:
            raise WherenextError(
                f"The Dask cluster at {self._address} could not finish ({error}). Check that its workers run, with "
                "this version of wherenext and the same file paths. Nothing was changed."
            ) from None

    def close(self) -> None:
        self._client.close()


class _Opaque:
    """An item that Dask will not search for tasks and keys."""

    def __init__(self, item: object) -> None:
        self.item = item


def _do(work: Callable[[Any], R], wrapped: _Opaque) -> R:
    return work(wrapped.item)
