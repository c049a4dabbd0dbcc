"""How large a table may be. Each limit is checked before the memory that it guards is taken."""

from wherenext.core.errors import WherenextError

MOST_BYTES = 4 << 30
"""Of a file, or of everything in an archive."""
MOST_EXPANSION = 200
"""How many times its own size an archive may unpack to. Laboratory files unpack to 5 to 40 times theirs."""
ALWAYS_UNPACKED = 64 << 20
MOST_MEMBERS = 1000
MOST_ROWS = 20_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 300_000_000
MOST_SHEET_CELLS = 30_000_000
"""In all of a workbook, whose cells each take ten times the memory."""


def check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise WherenextError(f"{name} holds more than {MOST_BYTES >> 30} GB, which is the limit. Split it up.")


def most_unpacked(packed: int) -> int:
    """How many bytes an archive of this size may unpack to."""
    return min(MOST_BYTES, max(ALWAYS_UNPACKED, MOST_EXPANSION * packed))


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    check_size(name, unpacked)
    if unpacked > most_unpacked(packed):
        raise WherenextError(
            f"{name} unpacks to more than {MOST_EXPANSION} times its size, which is the limit. If you trust it, unpack "
            "it and name the file inside."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise WherenextError(f"{name} has more than {most:,} {what}, which is the limit. Cut it down or split it.")
