"""What every kind of layer provides."""

from abc import ABC, abstractmethod

import numpy as np

from wherenext.concepts.points import Points
from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError
from wherenext.core.layers import Layer
from wherenext.core.sites import Concept


class OpenLayer(ABC):
    """A layer that is ready to be read. A value depends on its own place only, never on the others asked with it."""

    layer: Layer
    concepts: tuple[Concept, ...]
    channels: tuple[Concept, ...]
    """What a patch shows. Summaries of a neighbourhood are left out, as a patch shows the neighbourhood itself."""

    @abstractmethod
    def values(self, points: Points) -> Floats:
        """Concepts by points."""

    @abstractmethod
    def pixels(self, points: Points) -> Floats:
        """Channels by points."""

    def coverage(self, values: Floats) -> str:
        """How well the layer covers the sites, given their `values`. Refuses a layer that misses them all."""
        share = float(np.isfinite(values).any(axis=0).mean())
        if not share:
            raise WherenextError(
                f"The layer {self.layer.file_name} has no data at any site. Check that it covers the same place, that "
                "its CRS is right (set it with crs=), and that the sites' longitude and latitude are not swapped."
            )
        return "covers every site" if share == 1 else f"covers {np.clip(share, 0.001, 0.999):.1%} of the sites"


def gaps(concepts: tuple[Concept, ...], points: Points) -> Floats:
    """An array of concepts by points, to be filled in."""
    return np.full((len(concepts), len(points)), np.nan, np.float32)
