"""Classes, from a raster or polygons: the class at the site, and the share of each nearby."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely
from affine import Affine
from rasterio.windows import Window

from wherenext.concepts.grid import Grid, length_name, sample
from wherenext.concepts.kind import OpenLayer, gaps
from wherenext.concepts.legends import MOST_CLASSES, read_legend
from wherenext.concepts.points import Points
from wherenext.concepts.shapes import Shapes, unit_m
from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError, listed
from wherenext.core.layers import Layer, slug
from wherenext.core.sites import Concept
from wherenext.readers.features import Features, read_features
from wherenext.readers.rasters import Raster

MOST_SHARES = 24
_USUAL_RADIUS_M = 1000.0
_CELLS_IN_A_RADIUS = 25  # of the grid on which the shares of polygons are counted


class Classes(OpenLayer):
    """Codes are looked up and counted, never averaged or interpolated."""

    def __init__(self, layer: Layer, grid: Grid, names: Sequence[str], families: Sequence[str], sizes: Sequence[float]):
        self.layer, self._grid = layer, grid
        self._radii = grid.radii(layer, _USUAL_RADIUS_M)
        families = [slug(family.replace("-", "minus") if family[1:].isdigit() else family) for family in families]
        totals = pd.Series(sizes).groupby(families, sort=False).sum()
        self._shared = [family for family in totals.index if family in totals.nlargest(MOST_SHARES).index]
        places = [self._shared.index(family) if family in self._shared else -1 for family in families]
        self._family_of = np.array([*places, -1], np.int8)
        self.channels = (Concept(f"{layer.name}_class", tuple(names)),)
        shares = (f"{family}_share_{length_name(radius)}" for radius in self._radii for family in self._shared)
        self.concepts = (*self.channels, *(Concept(f"{layer.name}_{share}") for share in shares))

    @abstractmethod
    def _at(self, points: Points) -> Ints:
        """The position of each point's class, or -1."""

    @abstractmethod
    def _picture(self, window: Window) -> Ints:
        """The same for each cell of a window."""

    def pixels(self, points: Points) -> Floats:
        positions = self._at(points)
        return np.where(positions < 0, np.nan, positions).astype(np.float32)[None]

    def values(self, points: Points) -> Floats:
        values = gaps(self.concepts, points)
        for view in self._grid.windows(points, max(self._radii)) if self._radii else ():
            picture = self._picture(view.window)
            families = self._family_of[picture]
            for number, radius in enumerate(self._radii):
                square = view.squares(radius)
                known = np.maximum(square.total(picture >= 0), 1)
                for family in range(len(self._shared)):
                    here = families == family
                    row = 1 + number * len(self._shared) + family
                    values[row, view.members] = square.total(here) / known if here.any() else 0
        values[0] = self.pixels(points)
        return self._beyond(values)

    def _beyond(self, values: Floats) -> Floats:
        """Settle the shares at places that have no class."""
        values[:, np.isnan(values[0])] = np.nan
        return values


class RasterClasses(Classes):
    def __init__(self, layer: Layer) -> None:
        self._raster = Raster(layer.path, layer.crs, layer.nodata)
        if len(self._raster.bands) > 1:
            raise WherenextError(
                f"{layer.file_name} has several bands, so it is a picture and not class codes. Use values:, or export "
                "the codes as one band."
            )
        self._legend = legend = read_legend(self._raster, layer.names)
        super().__init__(layer, Grid.of(self._raster), legend.names, legend.families, legend.cells)

    def _at(self, points: Points) -> Ints:
        return self._legend.positions(sample(self._raster, self._grid, points))

    def _picture(self, window: Window) -> Ints:
        return self._legend.positions(self._raster.read(window)[0])


class PolygonClasses(Classes):
    """With a column of classes, ground outside every polygon is a gap. Without one, it is the class "outside"."""

    def __init__(self, layer: Layer) -> None:
        features = read_features(layer)
        self._shapes = Shapes(features.geometries, features.crs)
        if not (self._shapes.dimensions == 2).any():
            raise WherenextError(f"{layer.file_name} holds no polygons. For points and lines, use sources:.")
        column = _class_column(layer, features)
        self._outside = -1 if column else 1
        labels = features.labels(column) if column else pd.Series("inside", features.table.frame.index)
        spelling = dict(zip(labels.str.casefold()[::-1], labels[::-1], strict=True))
        codes, names = pd.factorize(labels.str.casefold().map(spelling).replace("", None), sort=True)
        if len(names) > MOST_CLASSES:
            raise WherenextError(
                f"Column '{column}' of {layer.file_name} has more than {MOST_CLASSES:,} classes. Use another by=."
            )
        self._class_of = np.append(codes, self._outside)
        sizes = np.bincount(codes + 1, shapely.area(features.geometries), len(names) + 1)[1:].tolist()
        super().__init__(layer, self._counting_grid(layer), [*names, *["outside"] * (not column)], list(names), sizes)
        self._family_of = np.append(self._family_of, np.int8(-1))

    def _counting_grid(self, layer: Layer) -> Grid:
        radii = [radius for radius in layer.radius or () if radius] or [_USUAL_RADIUS_M]
        cell = max(min(radii) / _CELLS_IN_A_RADIUS, max(radii) / 250) / unit_m(self._shapes.crs)
        margin = 4 * max(radii) / unit_m(self._shapes.crs)  # a degree of longitude can be a quarter of its length
        west, south, east, north = shapely.total_bounds(self._shapes.parts) + np.array([-1, -1, 1, 1]) * margin
        shape = int((north - south) / cell) + 1, int((east - west) / cell) + 1
        return Grid(self._shapes.crs, Affine(cell, 0, west, 0, -cell, north), shape)

    def _at(self, points: Points) -> Ints:
        return np.asarray(self._class_of[self._shapes.polygon_at(points)])

    def _picture(self, window: Window) -> Ints:
        return np.asarray(self._class_of[self._shapes.burn(self._grid, window)])

    def _beyond(self, values: Floats) -> Floats:
        return super()._beyond(values) if self._outside < 0 else np.nan_to_num(values)

    def coverage(self, values: Floats) -> str:
        if self._outside < 0:
            return super().coverage(values)
        super().coverage(np.where((values[0] == 0) | values[1:].any(axis=0), values, np.nan))
        return f"has {np.mean(values[0] == 0):.1%} of the sites inside its polygons"


def _class_column(layer: Layer, features: Features) -> str | None:
    if layer.by is not None:
        return None if layer.by.lower() == "none" else features.column(layer.by)
    frame = features.table.frame
    texts = [name for name in frame.columns if frame[name].dtype.kind == "O"]
    if len(frame.columns) <= 1 or len(texts) == 1:
        return next(iter(texts or frame.columns), None)
    raise WherenextError(
        f"Which column of {layer.file_name} holds the class? Add by=COLUMN after its path (it has "
        f"{listed(frame.columns, 20)}), or by=none to tell only inside from outside."
    )
