"""An area as a pool of sites, whose concepts are read from the layers tile by tile."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from wherenext.concepts.grid import round_length
from wherenext.concepts.layout import Layout
from wherenext.concepts.points import WGS84, Points
from wherenext.core.arrays import Floats, Ints
from wherenext.core.ground import distance_m, to_xyz
from wherenext.core.sites import ELSEWHERE, Concept, Sites
from wherenext.core.workers import map_chunks

SAMPLE_SIZE = 20_000
_KEPT_BYTES = 400 * 2**20  # an area whose concepts fit in this is read only once, however many rounds are asked of it
_SITE_ID = re.compile(r"r(\d{1,10})c(\d{1,10})", re.IGNORECASE | re.ASCII)


class ConceptSource(Protocol):
    @property
    def concepts(self) -> tuple[Concept, ...]: ...

    def at(self, points: Points) -> Floats:
        """Points by concepts."""


class AreaPool:
    """Follows the `Pool` protocol. A chunk is one tile of the grid."""

    def __init__(self, layout: Layout, layers: ConceptSource, sample: Sites | None = None) -> None:
        self.layout, self.grid, self._layers, self._sample = layout, layout.grid, layers, sample
        self._tiles = list(layout.tiles)
        self._kept: dict[int, Sites] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_kept": {}}

    @property
    def concepts(self) -> tuple[Concept, ...]:
        return self._layers.concepts

    @property
    def chunk_count(self) -> int:
        return len(self._tiles)

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *map(self.layout.count, self._tiles)])

    def chunk(self, number: int) -> Sites:
        tile = self._tiles[number]
        sites = self._kept.get(tile) or self._read(self.layout.cells(tile))
        if len(self) * (4 * len(self.concepts) + 56) <= _KEPT_BYTES:
            self._kept[tile] = sites
        return sites

    def cells(self, number: int) -> Ints:
        """The numbers of a chunk's sites, without reading their concepts."""
        return self.layout.cells(self._tiles[number])

    def take(self, index: Ints) -> Sites:
        index = np.asarray(index, np.int64)
        groups = list(self.grid.by_tile(*np.divmod(index, self.grid.shape[1])))
        if not groups or any(tile not in self._kept for tile, _ in groups):
            return self._read(index)
        parts = [self._kept[tile][np.searchsorted(self._kept[tile].index, index[members])] for tile, members in groups]
        return Sites.join(parts)[np.argsort(np.concatenate([members for _, members in groups]))]

    def _read(self, index: Ints) -> Sites:
        points = self.layout.places(index)
        values = self._layers.at(points) if len(index) else np.empty((0, len(self.concepts)), np.float32)
        lon, lat = points.in_crs(WGS84)
        return Sites(index, np.where(lon > 180, lon - 360, lon), lat, values, np.ones(len(index)))

    def sample(self, count: int) -> Sites:
        if count > SAMPLE_SIZE:
            return self._draw(count)
        self._sample = sample = self._sample or self._draw(SAMPLE_SIZE)
        return sample if count >= len(sample) else sample[_ranks(len(sample), count, 0)]

    def _draw(self, count: int) -> Sites:
        parts = self._by_rank(_ranks(len(self), count, 0))
        sites = Sites.join(list(map_chunks(AreaPool._read, self, parts, "Sampling the area")))
        return sites[np.argsort(sites.index)]

    def random_index(self, count: int, seed: int) -> Ints:
        """The numbers of `count` sites drawn at random."""
        return np.concatenate([np.empty(0, np.int64), *self._by_rank(_ranks(len(self), count, seed))])

    def _by_rank(self, ranks: Ints) -> list[Ints]:
        own = zip(self._tiles, self._starts, np.split(ranks, np.searchsorted(ranks, self._starts[1:-1])), strict=False)
        return [self.layout.cells(tile)[part - start] for tile, start, part in own if len(part)]

    def ids(self, index: Ints) -> list[str]:
        rows, cols = np.divmod(index, self.grid.shape[1])
        return [f"r{row}c{col}" for row, col in zip(rows.tolist(), cols.tolist(), strict=True)]

    def index_of(self, ids: Sequence[str]) -> Ints:
        matches = [_SITE_ID.fullmatch(str(site_id).strip()) for site_id in ids]
        cells = [(int(match[1]), int(match[2])) if match else (-1, -1) for match in matches]
        return self._numbers(*np.array(cells, np.int64).reshape(-1, 2).T)

    def index_at(self, lon: Floats, lat: Floats) -> Ints:
        return self._numbers(*self._cells_at(lon, lat))

    def index_near(self, lon: Floats, lat: Floats) -> Ints:
        """As `index_at`, but a position on a cell that is no site means the nearest site beside it, if there is one."""
        index = self.index_at(lon, lat)
        lost = np.flatnonzero(index == ELSEWHERE)
        (rows, cols), xyz = self._cells_at(lon[lost], lat[lost]), to_xyz(lon[lost], lat[lost])
        nearest = np.full(len(lost), np.inf)
        for down, across in np.ndindex(3, 3):
            beside = self._numbers(rows + down - 1, cols + across - 1)
            metres, real = np.full(len(lost), np.inf), beside != ELSEWHERE
            metres[real] = distance_m(xyz[real], self.layout.places(beside[real]).xyz)
            index[lost[metres < nearest]], nearest = beside[metres < nearest], np.minimum(metres, nearest)
        return index

    def _cells_at(self, lon: Floats, lat: Floats) -> tuple[Ints, Ints]:
        cells = np.full((2, len(lon)), -9, np.int64)
        inside, cells_rows, cells_cols = self.grid.cells(Points(lon, lat), margin=1)
        cells[:, inside] = cells_rows, cells_cols
        return cells[0], cells[1]

    def _numbers(self, rows: Ints, cols: Ints) -> Ints:
        return np.where(self.layout.allows(rows, cols), rows * self.grid.shape[1] + cols, ELSEWHERE)

    def default_spacing_m(self, samples: float) -> float:
        """Ten cells, or less where the area is too small to hold this many samples so far apart."""
        cells = min(np.sqrt(len(self) / max(samples, 1)) / 3, 10)
        # At the least it is half a cell, which is above zero and still leaves every cell open.
        return round_length(self.grid.cell_m * (float(cells) if cells >= 1 else 0.5))


def _ranks(total: int, count: int, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).choice(total, min(count, total), replace=False))
