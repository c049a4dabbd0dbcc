"""The grid of an imagery survey. Rows and columns count from 0 at the top left."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wherenext.core.errors import WherenextError

MOST_CELLS = 40_000
PICTURE_PX = 112
"""The side of a cell's picture as a strategy gets it."""


class Grid(NamedTuple):
    rows: int
    columns: int

    @staticmethod
    def parse(given: "GridLike") -> "Grid":
        """A grid from "5x8", (5, 8), or 5 for a square one.

        >>> Grid.parse("5 × 8")
        Grid(rows=5, columns=8)
        """
        parts: Any = re.split(r"\s*[x×*,]\s*", given.strip().lower()) if isinstance(given, str) else given
        sides = [str(side) for side in (parts if isinstance(parts, Sequence | np.ndarray) else [parts])]
        if len(sides) not in (1, 2) or not all(re.fullmatch(r"0*[1-9][0-9]{0,8}", side) for side in sides):
            raise WherenextError(f"The grid cannot be {given!r}. Give its rows and columns, such as 5x5.")
        grid = Grid(int(sides[0]), int(sides[-1]))
        if not 2 <= grid.cells <= MOST_CELLS:
            raise WherenextError(f"A grid has 2 to {MOST_CELLS:,} cells, and {grid} has {grid.cells:,}. Give another.")
        return grid

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    def ids(self) -> list[str]:
        """Every cell's `site_id`, row by row."""
        return [f"r{row}c{column}" for row in range(self.rows) for column in range(self.columns)]

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}"


GridLike = str | int | Sequence[int]
