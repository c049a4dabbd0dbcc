"""What the command line prints: data to stdout, and notices and progress to stderr."""

import io
import json
import logging
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from wherenext.core.frames import records
from wherenext.core.progress import reporting

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

_QUIET_S = 1.0
"""Work that ends sooner shows no progress."""
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


_notices = _Notices()


@contextmanager
def speaking() -> Iterator[None]:
    """Show notices and progress inside the block."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("wherenext")
    level = logger.level
    logger.addHandler(_notices)
    logger.setLevel(logging.INFO)
    try:
        with reporting(_show_progress):
            yield
    finally:
        logger.removeHandler(_notices)
        logger.setLevel(level)


def _show_progress(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True)
    task = bar.add_task(label, total=total)
    shown = time.monotonic()
    try:
        for done, item in enumerate(items, 1):
            bar.advance(task)
            if time.monotonic() - shown > _QUIET_S * (1 if console.is_terminal else 5):
                shown = time.monotonic()
                if console.is_terminal:
                    bar.start()
                else:
                    print(f"{label}: {done:,} of {total:,}", file=sys.stderr)
            yield item
    finally:
        if bar.live.is_started:
            bar.stop()


def printable(text: str) -> str:
    """Text with no control characters, which a terminal would obey."""
    return _CONTROL.sub(" ", text)


def say(*lines: str) -> None:
    print(printable("\n".join(lines)))


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


def print_table(table: "pd.DataFrame", formats: Mapping[str, str]) -> None:
    """Print columns of text, with `formats` for the numbers. No cell is ever cut short."""
    rows = [
        ["" if cell is None else format(cell, formats.get(name, "")) for name, cell in row.items()]
        for row in records(table)
    ]
    print_rows([list(table.columns), *rows], [dtype.kind in "iuf" for dtype in table.dtypes])


def print_rows(rows: Sequence[Sequence[str]], to_right: Sequence[bool]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, to_right, strict=True)
        say("  ".join(cell.rjust(width) if right else cell.ljust(width) for cell, width, right in cells).rstrip())
