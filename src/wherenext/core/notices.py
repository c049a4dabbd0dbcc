"""Notices are messages of the `wherenext` logger. An interface can take them as its own output."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_gathered: ContextVar[list[str] | None] = ContextVar("gathered", default=None)


def _gather(record: logging.LogRecord) -> bool:
    if (gathered := _gathered.get()) is not None:
        gathered.append(record.getMessage())
    return gathered is None


@contextmanager
def gathering_notices() -> Iterator[list[str]]:
    """Collect this thread's notices inside the block, in place of logging them."""
    logging.getLogger("wherenext").addFilter(_gather)
    gathered: list[str] = []
    token = _gathered.set(gathered)
    try:
        yield gathered
    finally:
        _gathered.reset(token)
