"""Which cells of an area are sites. The sites are never listed: a site's number is its cell's, counted row by row."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from wherenext.concepts.grid import Grid
from wherenext.concepts.masks import open_mask
from wherenext.concepts.outline import Outline, RasterOutline, ShapeOutline, places_of
from wherenext.concepts.points import Points
from wherenext.concepts.shapes import Shapes
from wherenext.core.arrays import Bools, Ints
from wherenext.core.errors import WherenextError, counted
from wherenext.core.ground import in_words
from wherenext.core.layers import Area
from wherenext.core.workers import map_chunks
from wherenext.readers.rasters import is_raster

MOST_CELLS = 4_000_000_000
"""In the rectangle around an area."""

_notice = logging.getLogger("wherenext").info
_Masks = list[tuple[Callable[[Points], Bools], bool]]


@dataclass(frozen=True)
class Layout:
    grid: Grid
    tiles: Mapping[int, bytes]
    """For each tile that holds sites, in order: one bit for each of its cells."""
    lines: Shapes | None
    """The lines on which the sites lie, if the area is a network."""

    def cells(self, tile: int) -> Ints:
        """The numbers of a tile's sites, in order."""
        window = self.grid.tile(tile)
        rows, cols = np.divmod(np.flatnonzero(self._bits(tile)), window.width)
        return np.asarray((rows + window.row_off) * self.grid.shape[1] + cols + window.col_off)

    def count(self, tile: int) -> int:
        return int.from_bytes(self.tiles[tile]).bit_count()

    def keeping(self, tile: int, kept: Bools) -> bytes:
        """A tile's bits with only some of its sites, or nothing if none is kept."""
        bits = self._bits(tile)
        bits[bits > 0] = kept
        return np.packbits(bits).tobytes() if kept.any() else b""

    def allows(self, rows: Ints, cols: Ints) -> Bools:
        """Which of these cells are sites. They may lie off the grid."""
        allowed = np.zeros(len(rows), bool)
        on = np.flatnonzero((rows >= 0) & (cols >= 0) & (rows < self.grid.shape[0]) & (cols < self.grid.shape[1]))
        for tile, members in self.grid.by_tile(rows[on], cols[on]):
            if tile in self.tiles:
                window, at = self.grid.tile(tile), on[members]
                allowed[at] = self._bits(tile)[(rows[at] - window.row_off) * window.width + cols[at] - window.col_off]
        return allowed

    def places(self, index: Ints) -> Points:
        return places_of(self.grid, self.lines, *np.divmod(index, self.grid.shape[1]))

    def _bits(self, tile: int) -> Ints:
        return np.unpackbits(np.frombuffer(self.tiles[tile], np.uint8))


def lay_out(area: Area) -> Layout:
    """Read an area and its masks, and say what they give."""
    outline: Outline = RasterOutline(area) if is_raster(area.path) else ShapeOutline(area)
    grid, name = outline.grid, area.file_name
    if grid.shape[0] * grid.shape[1] > MOST_CELLS:
        raise WherenextError(
            f"{name} spans {grid.shape[0]:,} by {grid.shape[1]:,} cells, and the limit is {MOST_CELLS:,} in all. Clip "
            "it, or give larger cells with --cell."
        )
    masks = [(open_mask(mask), True) for mask in area.only] + [(open_mask(mask), False) for mask in area.avoid]
    surveys = list(map_chunks(_survey, (outline, masks), range(grid.tile_count), "Laying out the area"))
    standing = np.sum([counts for counts, _ in surveys], axis=0).tolist()
    if not standing[0]:
        raise WherenextError(f"{name} has no cell with data, or is smaller than one cell. Check it, or give --cell.")
    for mask, before, after in zip((*area.only, *area.avoid), standing, standing[1:], strict=False):
        if not after:
            raise WherenextError(
                f"The mask {mask.file_name} leaves no cell of {name} to sample. Check that it covers the same place, "
                "and its CRS and values=."
            )
        doubt = " Check its CRS if it should." if mask in area.avoid and before == after else ""
        _notice(f"The mask {mask.file_name} rules out {counted(before - after, 'cell')}.{doubt}")
    _notice(f"{name} gives {counted(standing[-1], 'site')}, in cells of {in_words(grid.cell_m)}.")
    return Layout(grid, {tile: bits for tile, (_, bits) in enumerate(surveys) if bits}, outline.lines)


def _survey(shared: tuple[Outline, _Masks], tile: int) -> tuple[list[int], bytes]:
    """How many of a tile's cells stand at first and after each mask, and which stand at the end."""
    outline, masks = shared
    window = outline.grid.tile(tile)
    allowed = outline.holds(window)
    counts = [int(allowed.sum())]
    for holds, wanted in masks:
        if counts[-1]:
            rows, cols = np.nonzero(allowed)
            places = places_of(outline.grid, outline.lines, rows + window.row_off, cols + window.col_off)
            allowed[rows, cols] = holds(places) == wanted
        counts.append(int(allowed.sum()))
    return counts, np.packbits(allowed).tobytes() if counts[-1] else b""
