"""All of a campaign's layers as one: concepts at any place, and patches around it."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from wherenext.concepts.classes import PolygonClasses, RasterClasses
from wherenext.concepts.flow import Flow
from wherenext.concepts.kind import OpenLayer
from wherenext.concepts.points import Patch, Points
from wherenext.concepts.sources import Sources
from wherenext.concepts.values import PolygonValues, RasterValues
from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.layers import Layer
from wherenext.core.sites import Concept
from wherenext.core.workers import map_chunks
from wherenext.readers.fingerprints import fingerprint
from wherenext.readers.rasters import is_raster

__all__ = ["LayerStack", "fingerprint"]

_CHUNK = 50_000


class LayerStack:
    """Files are opened when first needed, so a stack that is never read costs nothing."""

    def __init__(self, layers: Iterable[Layer | str]) -> None:
        self.layers = tuple(Layer.parse(layer) for layer in layers)

    @cached_property
    def _open(self) -> list[OpenLayer]:
        sources = {layer: Sources(layer) for layer in self.layers if layer.kind == "sources"}
        groups = [group for source in sources.values() for group in source.groups]
        opened: list[OpenLayer] = []
        for layer in self.layers:
            if layer.kind == "sources":
                opened.append(sources[layer])
            elif layer.kind == "flow":
                opened.append(Flow(layer, groups))
            elif layer.kind == "values":
                opened.append(RasterValues(layer) if is_raster(layer.path) else PolygonValues(layer))
            else:
                opened.append(RasterClasses(layer) if is_raster(layer.path) else PolygonClasses(layer))
        names = Counter(concept.name for layer in opened for concept in layer.concepts)
        if twice := [name for name, count in names.items() if count > 1]:
            raise WherenextError(
                f"Two layers would both give the concept {listed(twice, 3)}. Leave one out, or give it a name=."
            )
        return opened

    @cached_property
    def concepts(self) -> tuple[Concept, ...]:
        return tuple(concept for layer in self._open for concept in layer.concepts)

    @cached_property
    def channels(self) -> tuple[Concept, ...]:
        return tuple(channel for layer in self._open for channel in layer.channels)

    def values(self, lon: Floats, lat: Floats) -> Floats:
        """A float32 array of places by concepts. A gap is NaN, and so is everything at a place with no position."""
        places = np.column_stack([lon, lat]).astype(float)
        rows = np.flatnonzero(np.isfinite(places).all(axis=1))
        if len(rows) > _CHUNK:  # neighbours go in one chunk, so that each part of a raster is read once
            rows = rows[KDTree(places[rows], leafsize=1024).indices]
        chunks = [rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK)]
        values = np.full((len(places), len(self.concepts)), np.nan, np.float32)
        parts = map_chunks(_values_of, self, [places[chunk] for chunk in chunks], "Reading layers")
        for part, chunk in zip(parts, chunks, strict=True):
            values[chunk] = part
        return values

    def at(self, points: Points) -> Floats:
        """`values` for one chunk of points, in this process."""
        if not (self._open and len(points)):
            return np.empty((len(points), len(self.concepts)), np.float32)
        return np.ascontiguousarray(np.concatenate([layer.values(points) for layer in self._open]).T)

    def patch(self, lon: float, lat: float, size: int = 256, resolution_m: float = 30.0) -> Floats:
        """A float32 array of channels, rows and columns: north up, and centred on the place."""
        pixels = Patch(lon, lat, size, resolution_m)
        return np.concatenate([layer.pixels(pixels) for layer in self._open]).reshape(-1, size, size)

    def check_coverage(self, values: Floats) -> list[str]:
        """One line for each layer, given the sites' `values`. Refuses a layer that misses them altogether."""
        ends = np.cumsum([len(layer.concepts) for layer in self._open], dtype=int)
        return [
            f"{layer.layer.file_name} {layer.coverage(own)}: {counted(len(layer.concepts), 'concept')}."
            for layer, own in zip(self._open, np.split(values.T, ends), strict=False)
        ]


def _values_of(stack: LayerStack, places: Floats) -> Floats:
    return stack.at(Points.of(places))
