"""An area as a pool of sites. The sites are never listed: a site's number is its cell's, counted row by row."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherenext.concepts.grid import Grid, round_length
from wherenext.concepts.masks import open_mask
from wherenext.concepts.outline import RasterOutline, ShapeOutline
from wherenext.concepts.points import WGS84, Points
from wherenext.concepts.stack import LayerStack
from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.errors import WherenextError, counted
from wherenext.core.ground import in_words
from wherenext.core.layers import Area
from wherenext.core.sites import ELSEWHERE, Concept, Sites
from wherenext.core.workers import map_chunks
from wherenext.readers.rasters import is_raster

MOST_CELLS = 4_000_000_000
"""In the rectangle around an area."""
_KEPT_BYTES = 400 * 2**20  # an area whose concepts fit in this is read only once, however many rounds are asked of it
_SITE_ID = re.compile(r"r(\d{1,10})c(\d{1,10})", re.IGNORECASE | re.ASCII)


class AreaPool:
    """Every cell of an area that its masks allow. A chunk is one tile of the grid."""

    def __init__(self, area: Area | str, stack: LayerStack) -> None:
        self.area, self.stack = Area.parse(area), stack
        self._outline = RasterOutline(self.area) if is_raster(self.area.path) else ShapeOutline(self.area)
        self.grid: Grid = self._outline.grid
        if self.grid.shape[0] * self.grid.shape[1] > MOST_CELLS:
            raise WherenextError(
                f"{self.area.file_name} spans {self.grid.shape[0]:,} by {self.grid.shape[1]:,} cells, and the limit is "
                f"{MOST_CELLS:,} in all. Clip it, or give larger cells, as in {self.area.file_name},cell=250m."
            )
        self._masks = [(open_mask(mask), True) for mask in self.area.only]
        self._masks += [(open_mask(mask), False) for mask in self.area.avoid]
        self._kept: dict[int, Sites] = {}
        self._samples: dict[int, Sites] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_kept": {}, "_samples": {}}

    @property
    def concepts(self) -> tuple[Concept, ...]:
        return self.stack.concepts

    @property
    def chunk_count(self) -> int:
        return len(self._tiles)

    def __len__(self) -> int:
        return sum(count for _, count, _ in self._tiles)

    @cached_property
    def _tiles(self) -> list[tuple[int, int, NDArray[np.uint8]]]:
        """For each tile with sites in it: its number, how many, and one bit for each of its cells."""
        surveys = list(map_chunks(AreaPool._survey, self, range(self.grid.tile_count), "Laying out the area"))
        name, standing = self.area.file_name, np.sum([counts for counts, _ in surveys], axis=0)
        if not standing[0]:
            raise WherenextError(f"{name} has no cell with data, or is smaller than one cell. Check it, or give cell=.")
        for mask, left in zip((*self.area.only, *self.area.avoid), standing[1:], strict=True):
            if not left:
                raise WherenextError(
                    f"The mask {mask.file_name} leaves no cell of {name} to sample. Check that it covers the same "
                    "place, and its CRS and values=."
                )
        self._standing: list[int] = standing.tolist()
        return [(tile, counts[-1], bits) for tile, (counts, bits) in enumerate(surveys) if counts[-1]]

    def _survey(self, tile: int) -> tuple[list[int], NDArray[np.uint8]]:
        """How many of a tile's cells stand at first and after each mask, and which stand at the end."""
        window = self.grid.tile(tile)
        allowed = self._outline.holds(window)
        counts = [int(allowed.sum())]
        for holds, wanted in self._masks:
            rows, cols = np.nonzero(allowed)
            if len(rows):
                allowed[rows, cols] = (
                    holds(self._outline.places(rows + window.row_off, cols + window.col_off)) == wanted
                )
            counts.append(int(allowed.sum()))
        return counts, np.packbits(allowed if counts[-1] else allowed[:0])

    def cells(self, number: int) -> Ints:
        """The numbers of a chunk's sites."""
        tile, _, bits = self._tiles[number]
        window = self.grid.tile(tile)
        rows, cols = np.divmod(np.flatnonzero(np.unpackbits(bits)), window.width)
        return np.asarray((rows + window.row_off) * self.grid.shape[1] + cols + window.col_off)

    def chunk(self, number: int) -> Sites:
        sites = self._kept.get(number) or self._read(self.cells(number))
        if len(self) * (4 * len(self.concepts) + 56) <= _KEPT_BYTES:
            self._kept[number] = sites
        return sites

    def places(self, index: Ints) -> Points:
        return self._outline.places(*np.divmod(index, self.grid.shape[1]))

    def _read(self, index: Ints) -> Sites:
        points = self.places(index)
        lon, lat = points.in_crs(WGS84)
        return Sites(index, np.where(lon > 180, lon - 360, lon), lat, self.stack.at(points), np.ones(len(index)))

    def take(self, index: Ints) -> Sites:
        return self._read(np.asarray(index, np.int64))

    def sample(self, count: int) -> Sites:
        if count not in self._samples:
            ranks = np.sort(np.random.default_rng(0).choice(len(self), min(count, len(self)), replace=False))
            starts = np.cumsum([0, *(size for _, size, _ in self._tiles)])
            own = np.split(ranks, np.searchsorted(ranks, starts[1:-1]))
            index = [self.cells(number)[part - starts[number]] for number, part in enumerate(own) if len(part)]
            self._samples[count] = Sites.join(list(map_chunks(AreaPool._read, self, index, "Sampling the area")))
        return self._samples[count]

    def ids(self, index: Ints) -> list[str]:
        rows, cols = np.divmod(index, self.grid.shape[1])
        return [f"r{row}c{col}" for row, col in zip(rows.tolist(), cols.tolist(), strict=True)]

    def index_of(self, ids: Sequence[str]) -> Ints:
        matches = [_SITE_ID.fullmatch(str(site_id).strip()) for site_id in ids]
        cells = [(int(match[1]), int(match[2])) if match else self.grid.shape for match in matches]
        rows, cols = np.array(cells, np.int64).reshape(-1, 2).T
        inside = np.flatnonzero((rows < self.grid.shape[0]) & (cols < self.grid.shape[1]))
        return self._numbers(len(ids), inside, rows[inside], cols[inside])

    def index_at(self, lon: Floats, lat: Floats) -> Ints:
        return self._numbers(len(lon), *self.grid.cells(Points(lon, lat)))

    def _numbers(self, count: int, inside: Ints, rows: Ints, cols: Ints) -> Ints:
        index = np.full(count, ELSEWHERE, np.int64)
        index[inside] = np.where(self._allowed(rows, cols), rows * self.grid.shape[1] + cols, ELSEWHERE)
        return index

    def _allowed(self, rows: Ints, cols: Ints) -> Bools:
        allowed = np.zeros(len(rows), bool)
        bits_of = {tile: bits for tile, _, bits in self._tiles}
        for tile, members in self.grid.by_tile(rows, cols):
            if tile in bits_of:
                window = self.grid.tile(tile)
                within = (rows[members] - window.row_off) * window.width + cols[members] - window.col_off
                allowed[members] = np.unpackbits(bits_of[tile])[within]
        return allowed

    def default_spacing_m(self, samples: float) -> float:
        """Ten cells, or less (down to one) where the area is too small to hold this many samples so far apart."""
        return round_length(self.grid.cell_m * float(np.clip(np.sqrt(len(self) / max(samples, 1)) / 3, 1, 10)))

    def describe(self) -> list[str]:
        """The area, and what each mask does to it, in lines for the user."""
        lines = [f"{self.area.file_name} gives {counted(len(self), 'site')}, in cells of {in_words(self.grid.cell_m)}."]
        for mask, removed in zip((*self.area.only, *self.area.avoid), -np.diff(self._standing), strict=True):
            lines.append(f"The mask {mask.file_name} rules out {counted(int(removed), 'cell')}.")
        return lines
