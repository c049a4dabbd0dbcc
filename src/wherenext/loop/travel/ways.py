"""How far it is from one site to another: over the ground, across a grid, or by the user's own travel times."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from wherenext.core.arrays import Floats, Ints
from wherenext.core.ground import over_ground_m
from wherenext.core.sites import Pool, Sites


@runtime_checkable
class Cells(Protocol):
    """A pool that is a survey's grid."""

    @property
    def has_geography(self) -> bool: ...

    def rows_and_columns(self, index: Ints) -> tuple[Ints, Ints]: ...


class Ways(Protocol):
    unit: ClassVar[str]

    def points(self, sites: Sites) -> Floats:
        """One row for each site, in whatever form `between` takes."""

    def between(self, origins: Floats, ends: Floats) -> Floats:
        """From each origin (rows) to each end (columns). Infinite where there is no way."""


class StraightLines:
    unit: ClassVar[str] = "km"

    def points(self, sites: Sites) -> Floats:
        return sites.xyz

    def between(self, origins: Floats, ends: Floats) -> Floats:
        return over_ground_m(cdist(origins, ends)) / 1000


@dataclass(frozen=True)
class CellSteps:
    """Steps along rows and columns, the travel cost of Sarkar et al. (WACV 2024)."""

    unit: ClassVar[str] = "cells"
    grid: Cells

    def points(self, sites: Sites) -> Floats:
        return np.column_stack(self.grid.rows_and_columns(sites.index)).astype(float)

    def between(self, origins: Floats, ends: Floats) -> Floats:
        return np.asarray(cdist(origins, ends, "cityblock"))


class TravelTimes:
    """A point is a place's position in the matrix. Sites that it lacks share a last position, which no way reaches."""

    unit: ClassVar[str] = "min"

    def __init__(self, minutes: pd.DataFrame, pool: Pool) -> None:
        self.places = minutes.columns
        self.numbers = pd.Index(pool.index_of(self.places.tolist()))
        self._minutes = np.pad(minutes.to_numpy(float), (0, 1), constant_values=np.inf)

    def points(self, sites: Sites) -> Floats:
        listed = np.flatnonzero(self.numbers >= 0)
        return np.append(listed, -1)[self.numbers[listed].get_indexer(sites.index), None].astype(float)

    def between(self, origins: Floats, ends: Floats) -> Floats:
        return np.asarray(self._minutes[origins.astype(int), ends.astype(int).T])
