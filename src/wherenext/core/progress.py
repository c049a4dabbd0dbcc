"""Long work reports its progress here. The command line decides how that is shown."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

T = TypeVar("T")


class Reporter(Protocol):
    def __call__(self, items: Iterable[T], label: str, total: int) -> Iterable[T]: ...


_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def track(items: Iterable[T], label: str, total: int) -> Iterable[T]:
    """Pass `items` through, telling the current reporter (if any) of each."""
    reporter = _reporter.get()
    return items if reporter is None else reporter(items, label, total)


@contextmanager
def reporting(reporter: Reporter | None) -> Iterator[None]:
    """Send progress to `reporter` inside the block. None silences it."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)
