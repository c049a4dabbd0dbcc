"""Results as a strategy sees them: judged against the target, one row for each site."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.sites import Sites


@dataclass(frozen=True)
class Results:
    """Judged results, in the order in which they arrived.

    A result's *margin* says how far past the threshold it lies, as a share of the threshold: 0 at it, 1 at twice it,
    -1 at nothing, and positive on the side of a find whichever way the target points. A non-detect has a range of
    margins, from `low` to `high`. A detection has `low == high`.
    """

    sites: Sites
    find: Bools
    inconclusive: Bools
    """Neither a find nor a miss, such as a non-detect whose limit is above the threshold."""
    low: Floats
    high: Floats
    """Infinite for a result reported as above a limit."""
    paid: Bools
    """False for history."""

    def __len__(self) -> int:
        return len(self.find)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, later: Self) -> Self:
        arrays = (np.concatenate([getattr(self, field.name), getattr(later, field.name)]) for field in fields(self)[1:])
        return type(self)(Sites.join([self.sites, later.sites]), *arrays)
