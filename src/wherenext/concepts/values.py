"""Continuous values: each band at the site, its mean nearby, and slope from heights."""

import re

import numpy as np

from wherenext.concepts.grid import Grid, View, length_name
from wherenext.concepts.kind import OpenLayer, gaps
from wherenext.concepts.points import Points
from wherenext.concepts.shapes import Shapes
from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.layers import EXPECTATION, Layer, slug
from wherenext.core.names import words
from wherenext.core.sites import Concept
from wherenext.readers.features import read_features
from wherenext.readers.rasters import Raster

_USUAL_RADIUS_M = 250.0
_HEIGHT_WORDS = {"dem", "dtm", "dsm", "srtm", "ned", "dep", "elev", "elevation", "elevations", "height", "heights",
                 "altitude", "terrain", "topo"}  # fmt: skip


class RasterValues(OpenLayer):
    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        self._raster = raster = Raster(layer.path, layer.crs, layer.nodata)
        self._grid = Grid.of(raster)
        self._bands = tuple(dict.fromkeys(layer.bands or raster.bands))
        if not set(self._bands) <= set(raster.bands):
            raise WherenextError(f"{raster.name} has {counted(len(raster.bands), 'band')}. Give bands= among those.")
        self._radii = self._grid.radii(layer, _USUAL_RADIUS_M)
        said = set(words(re.sub(r"\d", " ", f"{layer.file_name} {layer.name} {raster.descriptions[0]}")))
        is_heights = (
            len(raster.bands) == 1 and bool(said & _HEIGHT_WORDS) and not said & {"slope", "aspect", "hillshade"}
        )
        self._slope = (is_heights or layer.height_unit is not None) if layer.slope is None else layer.slope
        in_feet = (
            layer.height_unit == "ft" if layer.height_unit else bool({"ft", "foot", "feet"} & {*words(raster.unit)})
        )
        self._height_unit_m = 0.3048 if in_feet else 1.0

        expectation, names = EXPECTATION[layer.higher], self._band_names()
        slope = [Concept(f"{layer.name}_slope_deg")] * self._slope
        self.channels = (*(Concept(name, (), expectation) for name in names), *slope)
        means = (f"{name}_mean_{length_name(radius)}" for name in names for radius in self._radii)
        self.concepts = (*self.channels, *(Concept(name, (), expectation) for name in means))

    def _band_names(self) -> list[str]:
        if len(self._raster.bands) == 1:
            return [self.layer.name]
        described = [slug(self._raster.descriptions[band - 1] or "") for band in self._bands]
        if not all(described) or len(set(described)) < len(described):
            described = [f"b{band}" for band in self._bands]
        return [f"{self.layer.name}_{name}" for name in described]

    def values(self, points: Points) -> Floats:
        return self._read(points, self.concepts, self._radii)

    def pixels(self, points: Points) -> Floats:
        return self._read(points, self.channels, ())

    def _read(self, points: Points, concepts: tuple[Concept, ...], radii: tuple[float, ...]) -> Floats:
        values = gaps(concepts, points)
        for view in self._grid.windows(points, max(radii, default=0), int(self._slope)):
            squares = [view.squares(radius) for radius in radii]
            for number, band in enumerate(self._bands):
                picture = self._raster.read(view.window, (band,))[0]
                values[number, view.members] = here = picture[view.rows, view.cols]
                if self._slope and number == 0:
                    values[len(self._bands), view.members] = _slope_deg(picture * self._height_unit_m, view)
                known = np.isfinite(picture)
                for row, square in enumerate(squares, len(self.channels) + number * len(radii)):
                    mean = square.total(np.where(known, picture, 0)) / np.maximum(square.total(known), 1)
                    values[row, view.members] = np.where(np.isnan(here), np.nan, mean)
        return values


def _slope_deg(heights: Floats, view: View) -> Floats:
    """Horn's (1981) slope. Beside a gap or an edge, a difference is taken on the one side that is known."""
    padded = np.pad(heights, 1, constant_values=np.nan)
    stride = padded.shape[1]
    centre = (view.rows + 1) * stride + view.cols + 1
    around = np.array([[padded.take(centre + down * stride + across) for across in (-1, 0, 1)] for down in (-1, 0, 1)])
    rises = []
    for lines, size_m in ((around, view.width_m), (around.swapaxes(0, 1), view.height_m)):
        steps = np.diff(lines, axis=1)
        weights = np.isfinite(steps) * np.array([1, 2, 1])[:, None, None]
        with np.errstate(invalid="ignore"):
            rises.append(np.nansum(steps * weights, axis=(0, 1)) / weights.sum(axis=(0, 1)) / size_m)
    return np.where(np.isnan(around[1, 1]), np.nan, np.degrees(np.arctan(np.hypot(*rises))))


class PolygonValues(OpenLayer):
    """A number that each polygon carries, such as the population of a census tract."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        features = read_features(layer)
        self._shapes = Shapes(features.geometries, features.crs)
        if layer.by is None or not (self._shapes.dimensions == 2).any():
            raise WherenextError(
                f"A values layer is a raster, or polygons with by=COLUMN. The columns of {layer.file_name}: "
                f"{listed(features.table.frame.columns, 20)}. For distances, use sources:{layer.file_name}."
            )
        column = features.column(layer.by)
        numbers = features.table.numbers(column)
        if (wrong := np.isnan(numbers) & ~features.table.blank(column)).any():
            raise WherenextError(
                f"Column '{column}' of {layer.file_name} is not a number in {features.table.rows(wrong)}. Correct it, "
                f"or use classes:{layer.file_name}."
            )
        self._numbers = np.append(np.where(numbers == layer.nodata, np.nan, numbers), np.nan).astype(np.float32)
        self.concepts = self.channels = (Concept(f"{layer.name}_{slug(column)}", (), EXPECTATION[layer.higher]),)

    def values(self, points: Points) -> Floats:
        return self._numbers[self._shapes.polygon_at(points)][None]

    def pixels(self, points: Points) -> Floats:
        return self.values(points)
