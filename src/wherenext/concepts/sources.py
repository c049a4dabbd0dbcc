"""Sources: the distance to the nearest, and how many lie nearby."""

from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import KDTree

from wherenext.concepts.grid import length_name
from wherenext.concepts.kind import OpenLayer
from wherenext.concepts.nearby import count_within
from wherenext.concepts.points import Points
from wherenext.concepts.shapes import Shapes, unit_m
from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, counted
from wherenext.core.ground import distance_m, in_words
from wherenext.core.layers import EXPECTATION, Layer, slug
from wherenext.core.sites import Concept
from wherenext.readers.features import read_features

MOST_GROUPS = 100
_USUAL_RADIUS_M = 5000.0
_PIECES_IN_A_RADIUS = 25


class Group:
    """The sources of one type."""

    def __init__(self, name: str, shapes: Shapes, expectation: int, radii: tuple[float, ...]) -> None:
        self.name, self.shapes, self.expectation, self.radii = name, shapes, expectation, radii
        # The nearest-source baseline goes to whatever has a unit here, so a source that does good gets none.
        self.distance = Concept(f"{name}_distance_m", (), -expectation, 1.0 if expectation >= 0 else None)
        self.densities = [Concept(f"{name}_density_{length_name(radius)}", (), expectation) for radius in radii]

    def values(self, points: Points) -> list[Floats]:
        distances = self.shapes.distance_m(points)
        marks = zip(self.radii, self._marks, strict=True)
        return [distances, *(worth * count_within(tree, points, radius, distances) for radius, (tree, worth) in marks)]

    @cached_property
    def _marks(self) -> list[tuple[KDTree, float]]:
        """For each radius, the places to count and what each is worth: 1 for a feature, or a length of line in km."""
        shapes = self.shapes
        if (shapes.dimensions == 1).all():
            return [self._marks_along_lines(radius / _PIECES_IN_A_RADIUS) for radius in self.radii]
        marks = shapes.parts if (shapes.dimensions == 0).all() else shapely.point_on_surface(shapes.geometries)
        return [(KDTree(Points.of(shapely.get_coordinates(marks), shapes.crs).xyz), 1.0)] * len(self.radii)

    def _marks_along_lines(self, step_m: float) -> tuple[KDTree, float]:
        dense = shapely.segmentize(self.shapes.parts, 1000 / unit_m(self.shapes.crs))
        xy, line = shapely.get_coordinates(dense, return_index=True)
        xyz = Points.of(xy, self.shapes.crs).xyz
        run = np.append(0, np.cumsum(distance_m(xyz[1:], xyz[:-1]) * (line[1:] == line[:-1])))
        count = int(np.clip(run[-1] / step_m, 1, 5_000_000))
        at = (np.arange(count) + 0.5) * run[-1] / count
        return KDTree(np.column_stack([np.interp(at, run, axis) for axis in xyz.T])), run[-1] / count / 1000


class Sources(OpenLayer):
    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        features = read_features(layer)
        names = np.full(len(features.geometries), layer.name, object)
        if layer.by is not None:
            names = features.labels(layer.by).map(lambda label: f"{layer.name}_{slug(label) or 'other'}").to_numpy()
        distinct = sorted(set(names))
        if len(distinct) > MOST_GROUPS:
            raise WherenextError(
                f"Column '{layer.by}' of {layer.file_name} has {len(distinct):,} different values, and sources can be "
                f"split into at most {MOST_GROUPS} types. Choose a column that holds the type, or leave out by=."
            )
        radii = (_USUAL_RADIUS_M,) if layer.radius is None else tuple(dict.fromkeys(filter(None, layer.radius)))
        self.groups = [
            Group(name, Shapes(features.geometries[names == name], features.crs), EXPECTATION[layer.nearer], radii)
            for name in distinct
        ]
        self.concepts = tuple(concept for group in self.groups for concept in (group.distance, *group.densities))
        self.channels = tuple(group.distance for group in self.groups)

    def values(self, points: Points) -> Floats:
        return np.array([column for group in self.groups for column in group.values(points)], np.float32)

    def pixels(self, points: Points) -> Floats:
        return np.array([points.distances(group.shapes.distance_m) for group in self.groups], np.float32)

    def coverage(self, values: Floats) -> str:
        super().coverage(values)
        nearest = values[[concept in self.channels for concept in self.concepts]].min(axis=0)
        least, most = float(np.nanmin(nearest)), float(np.nanmax(nearest))
        if least > self.layer.reach:
            raise WherenextError(
                f"The layer {self.layer.file_name} misses the sites: its nearest source is {in_words(least)} from any "
                "of them. Check its CRS, and that longitude and latitude are not swapped. If sources so far off do "
                f"matter, add reach={least / 1000 + 1:.0f}km after its path."
            )
        count = counted(sum(len(group.shapes.geometries) for group in self.groups), "source")
        types = f" of {len(self.groups)} types" if len(self.groups) > 1 else ""
        return f"has {count}{types}; the nearest is {in_words(least)} to {in_words(most)} from a site"
