"""An imagery survey as a strategy sees it: the grid beforehand, and then pictures with the results."""

from dataclasses import dataclass

import numpy as np

from wherenext.core.arrays import Bools, Ints, Pixels
from wherenext.core.grid import Grid
from wherenext.core.results import Results
from wherenext.core.sites import Concept, Sites

CELL_CONCEPTS = (Concept("row"), Concept("column"))


@dataclass(frozen=True)
class Survey:
    grid: Grid
    categories: tuple[str, ...]
    """The names in the target."""
    any_of: bool
    """Whether a find is simply a cell that holds any of them."""
    overview: Pixels | None = None
    """An old or coarse picture that covers the grid exactly."""


@dataclass(frozen=True)
class Sightings(Results):
    """A survey's results."""

    outcomes: Ints
    """One column for each category: 1 if it is there, -1 if not, 0 if that is not known."""
    pictured: Bools
    pictures: Pixels
    """`PICTURE_PX` square, and black where there is none."""


def rows_and_columns(cells: Sites) -> tuple[Ints, Ints]:
    rows, columns = np.asarray(cells.values, int).T
    return rows, columns
