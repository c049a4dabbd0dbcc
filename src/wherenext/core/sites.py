"""Sites, and what is known of them beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.ground import to_xyz

ELSEWHERE = -1
"""The index of a place that is not one of the pool's sites."""


@dataclass(frozen=True)
class Concept:
    """One thing known of every site beforehand."""

    name: str
    classes: tuple[str, ...] = ()
    """The names of its classes; a site's value is a position among them. Empty for a number."""
    expectation: int = 0
    """1 if higher values are expected to hold more finds, -1 if lower ones are, 0 if nothing is expected."""
    source_distance_unit_m: float | None = None
    """For a distance to the nearest source: the metres in one unit of it."""


@dataclass(frozen=True)
class Sites:
    """Some sites, as arrays with one row for each."""

    index: Ints
    """Each site's number in its pool, or `ELSEWHERE`."""
    lon: Floats
    lat: Floats
    values: Floats
    """One column for each concept. A gap is NaN."""
    cost: Floats

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Sites":
        part = Sites(self.index[rows], self.lon[rows], self.lat[rows], self.values[rows], self.cost[rows])
        if "xyz" in self.__dict__:
            part.__dict__["xyz"] = self.xyz[rows]
        return part

    @cached_property
    def xyz(self) -> Floats:
        """Positions in metres from the Earth's centre; see `wherenext.core.ground`."""
        return to_xyz(self.lon, self.lat)

    @staticmethod
    def join(parts: Sequence["Sites"]) -> "Sites":
        """The rows of all `parts`, in order."""
        columns = ("index", "lon", "lat", "values", "cost")
        return Sites(*(np.concatenate([getattr(part, name) for part in parts]) for name in columns))


class Pool(Protocol):
    """All the sites that may be sampled: the rows of a table, or the cells of an area."""

    @property
    def concepts(self) -> tuple[Concept, ...]: ...

    @property
    def chunk_count(self) -> int: ...

    def __len__(self) -> int:
        """How many sites there are."""

    def chunk(self, number: int) -> Sites:
        """One part of the pool, small enough to score in memory. It may be empty."""

    def take(self, index: Ints) -> Sites:
        """The sites with these numbers, in this order."""

    def sample(self, count: int) -> Sites:
        """All the sites, or `count` of them drawn at random if there are more. Always the same ones."""

    def ids(self, index: Ints) -> list[str]:
        """The `site_id` of each number."""

    def index_of(self, ids: Sequence[str]) -> Ints:
        """The number of each `site_id`, or `ELSEWHERE`."""

    def index_at(self, lon: Floats, lat: Floats) -> Ints:
        """The number of the site at each position, or `ELSEWHERE`."""


class Patches(Protocol):
    """Pictures of the layers around any place: north up, aligned, and centred on it."""

    @property
    def channels(self) -> tuple[Concept, ...]: ...

    def patch(self, lon: float, lat: float, size: int = 256, resolution_m: float = 30.0) -> Floats:
        """A float32 array of channels, rows and columns. A gap is NaN; a class is its position in `classes`."""
