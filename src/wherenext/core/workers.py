"""Work done chunk by chunk: in this process, or wherever `working_on` says."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

from wherenext.core.progress import track

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")


class Workers(Protocol):
    def __call__(self, function: Callable[[S, T], R], shared: S, items: Sequence[T]) -> Iterable[R]: ...


_workers: ContextVar[Workers | None] = ContextVar("workers", default=None)


def map_chunks(function: Callable[[S, T], R], shared: S, items: Iterable[T], label: str) -> Iterator[R]:
    """`function(shared, item)` for each item, in order, with progress.

    The function must not change `shared`, and may be run twice for an item. A single item is always done here.

    >>> list(map_chunks(pow, 2, range(4), "Raising"))
    [1, 2, 4, 8]
    """
    every = list(items)
    workers = _workers.get()
    if len(every) <= 1:
        return (function(shared, item) for item in every)
    results = (function(shared, item) for item in every) if workers is None else workers(function, shared, every)
    return iter(track(results, label, len(every)))


@contextmanager
def working_on(workers: Workers | None) -> Iterator[None]:
    """Send `map_chunks` to `workers` inside the block. None keeps the work in this process."""
    token = _workers.set(workers)
    try:
        yield
    finally:
        _workers.reset(token)
