"""Flow: what drains to a site. It is followed on the raster's own grid, because warping breaks the network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from wherenext.concepts.grid import Grid
from wherenext.concepts.kind import OpenLayer, gaps
from wherenext.concepts.points import Points
from wherenext.concepts.shapes import Shapes
from wherenext.concepts.sources import Group
from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError, require_extra
from wherenext.core.layers import Layer
from wherenext.core.sites import Concept
from wherenext.readers.rasters import Raster

MOST_CELLS = 150_000_000
_DIRECTIONS = ("east", "south-east", "south", "south-west", "west", "north-west", "north", "north-east")
_CODES = {
    "esri": (1, 2, 4, 8, 16, 32, 64, 128),
    "whitebox": (2, 4, 8, 16, 32, 64, 128, 1),
    "taudem": (1, 8, 7, 6, 5, 4, 3, 2),
    "grass": (8, 7, 6, 5, 4, 3, 2, 1),
    "ldd": (6, 3, 2, 1, 4, 7, 8, 9),
}
"""Each program's code for each of the directions above."""
_SINK, _GAP = 0, 247  # as pyflwdir writes them
_WIDEST_SNAP = 20


class Flow(OpenLayer):
    def __init__(self, layer: Layer, sources: Sequence[Group]) -> None:
        require_extra("field", "A flow layer", "pyflwdir")
        self.layer, self._sources = layer, sources
        self._raster = Raster(layer.path, layer.crs, layer.nodata)
        self._grid = grid = Grid.of(self._raster)
        if grid.shape[0] * grid.shape[1] > MOST_CELLS:
            raise WherenextError(
                f"{layer.file_name} has more than {MOST_CELLS:,} cells, and flow is followed in memory. Clip it to the "
                "watersheds of your sites."
            )
        if grid.transform.b or grid.transform.d or grid.transform.e > 0 or grid.transform.a < 0:
            raise WherenextError(f"{layer.file_name} is not north up. Use heights, warped to a north-up grid.")
        if layer.snap > _WIDEST_SNAP * grid.cell_m:
            raise WherenextError(f"For {layer.file_name}, snap= may be at most {_WIDEST_SNAP * grid.cell_m:.0f}m.")
        concepts = [Concept(f"{layer.name}_catchment_km2")]
        for group in sources:
            concepts.append(Concept(f"{layer.name}_{group.name}_upstream_count", (), group.expectation))
            concepts.append(Concept(f"{layer.name}_{group.name}_flow_distance_m", (), -group.expectation))
        self.concepts = tuple(concepts)
        self.channels = (*concepts, Concept(f"{layer.name}_direction", (*_DIRECTIONS, "sink")))
        self._network = self._follow()

    def values(self, points: Points) -> Floats:
        return self._read(points, self.layer.snap)[:-1]

    def pixels(self, points: Points) -> Floats:
        return self._read(points, 0)

    def _read(self, points: Points, snap_m: float) -> Floats:
        d8, catchment, plumes = self._network
        inside, rows, cols = self._grid.cells(points)
        known = d8[rows, cols] != _GAP
        inside, rows, cols = inside[known], rows[known], cols[known]
        cells = self._snapped(rows, cols, snap_m) if snap_m else rows * d8.shape[1] + cols
        values = gaps(self.channels, points)
        values[0, inside] = catchment.take(cells)
        for number, (reached, counts, distances) in enumerate(plumes):
            at = np.searchsorted(reached[:-1], cells)
            below_a_source = reached[at] == cells
            values[1 + 2 * number, inside] = np.where(below_a_source, counts[at], 0)
            values[2 + 2 * number, inside] = np.where(below_a_source, distances[at], np.nan)
        codes = d8.take(cells)
        values[-1, inside] = np.where(codes == _SINK, len(_DIRECTIONS), np.log2(np.maximum(codes, 1)))
        return values

    def _snapped(self, rows: Ints, cols: Ints, snap_m: float) -> Ints:
        """The nearest cell that drains at least half as much as any within reach: the stream, and no farther down."""
        catchment = self._network[1]
        height_m, width_m = self._grid.sizes_m(rows, cols)
        reach = min(int(2 * snap_m / self._grid.cell_m) + 1, 2 * _WIDEST_SNAP)
        largest, nearest = np.zeros(len(rows)), np.full(len(rows), np.inf)
        cells = rows * catchment.shape[1] + cols
        for choosing in (False, True):
            for down, across in np.ndindex(2 * reach + 1, 2 * reach + 1):
                away = np.hypot((down - reach) * height_m, (across - reach) * width_m)
                there = np.ravel_multi_index((rows + down - reach, cols + across - reach), catchment.shape, mode="clip")
                drained = np.where(away <= snap_m, catchment.take(there), 0)
                largest = np.maximum(largest, drained)
                better = choosing & (drained >= largest / 2) & (away < nearest)
                cells[better], nearest[better] = there[better], away[better]
        return np.asarray(cells)

    def _follow(self) -> tuple[Ints, Floats, list[tuple[Ints, Floats, Floats]]]:
        """ESRI directions, catchments in km², and what each group of sources reaches."""
        import pyflwdir

        d8 = self._directions()
        network = pyflwdir.from_array(d8, "d8", check_ftype=False)
        network.repair_loops()
        areas = np.empty(d8.shape, np.float64)
        for row in range(d8.shape[0]):
            areas[row] = np.prod(self._grid.sizes_m(np.full(d8.shape[1], row), np.arange(d8.shape[1])), axis=0) / 1e6
        catchment = np.where(d8 == _GAP, 0, network.accuflux(areas)).astype(np.float32)
        return d8, catchment, [self._plume(network, group.shapes) for group in self._sources]

    def _directions(self) -> Ints:
        import pyflwdir

        height, width = self._grid.shape
        cells = np.empty((height, width), np.float32)
        for tile in map(self._grid.tile, range(self._grid.tile_count)):
            cells[tile.toslices()] = self._raster.read(tile)[0]
        missing = np.isnan(cells)
        if missing.all() or min(height, width) < 2:
            raise WherenextError(f"{self.layer.file_name} has no data to follow. Check its no-data value.")
        codes = self.layer.codes or self._guess_codes(cells[~missing])
        if codes == "heights":
            cells[missing] = -99999
            return np.asarray(pyflwdir.dem.fill_depressions(cells, nodata=-99999)[1])
        d8 = np.full(cells.shape, _SINK, np.uint8)  # any other code is a sink, such as ESRI's sums of directions
        for code, esri in zip(_CODES[codes], _CODES["esri"], strict=True):
            d8[cells == code] = esri
        d8[missing] = _GAP
        return d8

    def _guess_codes(self, cells: Floats) -> str:
        whole = not (cells % 1).any()
        moving = cells[(cells > 0) & (cells != _GAP) & (cells != 255)]
        if whole and cells.max() <= 255 and len(moving) and np.isin(moving, _CODES["esri"]).mean() > 0.8:
            return "esri"
        if whole and np.abs(moving).max(initial=0) <= 9:
            raise WherenextError(
                f"{self.layer.file_name} holds small whole numbers, which programs use for different directions. Add "
                "codes=taudem, codes=grass, codes=ldd or codes=heights after its path."
            )
        return "heights"

    def _plume(self, network: Any, shapes: Shapes) -> tuple[Ints, Floats, Floats]:
        """The cells at or below a source, in order; the sources that drain to each; the way from the nearest."""
        cells, owners = self._source_cells(shapes)
        downstream = network.idxs_ds
        flowing = network.mask.ravel()[cells]
        cells, owners = cells[flowing], owners[flowing]
        alone = np.bincount(owners)[owners] == 1
        counts = np.zeros(network.shape, np.int32)
        np.add.at(counts.ravel(), cells[alone], 1)
        counts = network.accuflux(counts).ravel()
        # A source that covers several cells is walked down by itself, so that it counts once where their flows join.
        next_cell = memoryview(downstream)
        for own in np.split(cells[~alone], np.flatnonzero(np.diff(owners[~alone])) + 1):
            seen: set[int] = set()
            for cell in own.tolist():
                while cell not in seen:
                    seen.add(cell)
                    cell = next_cell[cell]
            counts[np.fromiter(seen, np.int64)] += 1
        reached = np.flatnonzero(counts)
        distances = np.zeros(0)
        if len(reached):
            below = downstream[reached].astype(np.int64)
            here, there = (self._grid.centres(*np.divmod(end, self._grid.shape[1])).xyz for end in (reached, below))
            steps = np.linalg.norm(here - there, axis=1), (np.arange(len(reached)), np.searchsorted(reached, below))
            starts = np.searchsorted(reached, np.unique(cells))
            distances = dijkstra(csr_array(steps, shape=(len(reached),) * 2), indices=starts, min_only=True)
        return np.append(reached, -1), np.append(counts[reached], 0), np.append(distances, np.nan)

    def _source_cells(self, shapes: Shapes) -> tuple[Ints, Ints]:
        """The cells that sources lie in, and the number of the source in each, in order of that number."""
        xy, part = shapely.get_coordinates(shapes.parts, return_index=True)
        inside, rows, cols = self._grid.cells(Points.of(xy, shapes.crs))
        cells, owners = [rows * self._grid.shape[1] + cols], [shapes.owners[part[inside]]]
        if shapes.dimensions.any():
            moved = shapes.moved_to(self._grid.crs)
            for tile in map(self._grid.tile, range(self._grid.tile_count)):
                burnt = moved.burn(self._grid, tile, touching=True)
                rows, cols = np.nonzero(burnt >= 0)
                cells.append((rows + tile.row_off) * self._grid.shape[1] + cols + tile.col_off)
                owners.append(burnt[rows, cols])
        order = np.argsort(np.concatenate(owners), kind="stable")
        return np.concatenate(cells)[order], np.concatenate(owners)[order]
