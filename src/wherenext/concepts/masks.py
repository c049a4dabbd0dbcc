"""Masks: which places lie in some shapes, or in chosen cells of a raster."""

from collections.abc import Callable

import numpy as np

from wherenext.concepts.grid import Grid, sample
from wherenext.concepts.legends import NLCD
from wherenext.concepts.points import Points
from wherenext.concepts.shapes import Shapes
from wherenext.core.arrays import Bools, Floats
from wherenext.core.errors import WherenextError, listed
from wherenext.core.layers import Mask
from wherenext.core.names import key
from wherenext.readers.features import read_features
from wherenext.readers.rasters import Raster, is_raster


def open_mask(mask: Mask) -> Callable[[Points], Bools]:
    return RasterMask(mask) if is_raster(mask.path) else ShapeMask(mask)


def class_codes(names: tuple[str, ...], file_name: str) -> list[float]:
    """The codes meant by numbers, and by the names of NLCD's classes and families.

    >>> class_codes(("wetland", "11"), "nlcd.tif")
    [90, 95, 11.0]
    """
    codes: list[float] = []
    for name in names:
        try:
            codes += [code for code, known in NLCD.items() if key(name) in map(key, known)] or [float(name)]
        except ValueError:
            families = listed(dict.fromkeys(family for _, family in NLCD.values()), 20)
            raise WherenextError(
                f"For {file_name}, '{name}' is neither a number nor one of NLCD's {families}."
            ) from None
    return codes


def _in_range(values: Floats, mask: Mask) -> Bools:
    low, high = -np.inf if mask.above is None else mask.above, np.inf if mask.below is None else mask.below
    return (values > low) & (values < high)


class RasterMask:
    def __init__(self, mask: Mask) -> None:
        if mask.within or mask.by:
            raise WherenextError(f"within= and by= are for masks of shapes, and {mask.file_name} is a raster.")
        self._mask, self._codes = mask, class_codes(mask.values, mask.file_name)
        self._raster = Raster(mask.path, mask.crs)
        self._grid = Grid.of(self._raster)

    def __call__(self, points: Points) -> Bools:
        values = sample(self._raster, self._grid, points)
        inside = _in_range(values, self._mask)
        if self._codes:
            return inside & np.isin(values, self._codes)
        return inside & (values != 0) if self._mask.above is None and self._mask.below is None else inside


class ShapeMask:
    def __init__(self, mask: Mask) -> None:
        features = read_features(mask)
        chosen = np.ones(len(features.geometries), bool)
        ranged = mask.above is not None or mask.below is not None
        if (mask.by is not None) != (ranged or bool(mask.values)):
            raise WherenextError(f"To choose among the shapes of {mask.file_name}, give both by=COLUMN and values=A+B.")
        if mask.by and mask.values:
            labels = features.labels(mask.by)
            if absent := [value for value in mask.values if value.casefold() not in set(labels.str.casefold())]:
                raise WherenextError(
                    f"Column '{mask.by}' of {mask.file_name} has no {listed(absent)}. It has {listed(labels.unique())}."
                )
            chosen &= labels.str.casefold().isin([value.casefold() for value in mask.values]).to_numpy()
        if mask.by and ranged:
            chosen &= _in_range(features.table.numbers(features.column(mask.by)), mask)
        if not chosen.any():
            raise WherenextError(f"No shape of {mask.file_name} has a '{mask.by}' in that range. Widen it.")
        self._shapes, self._within_m = Shapes(features.geometries[chosen], features.crs), mask.within
        if not mask.within and not (self._shapes.dimensions == 2).any():
            raise WherenextError(
                f"{mask.file_name} holds points or lines, which cover no ground. Say how far around them the mask "
                f"reaches, as in {mask.file_name},within=100m."
            )

    def __call__(self, points: Points) -> Bools:
        if self._within_m:
            return self._shapes.distance_m(points) <= self._within_m
        return self._shapes.polygon_at(points) >= 0
