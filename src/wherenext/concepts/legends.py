"""The classes that a raster holds, and their names."""

from dataclasses import dataclass

import numpy as np

from wherenext.concepts.grid import Grid
from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError
from wherenext.readers.rasters import Raster

MOST_CLASSES = 1000
_MOST_TILES_SCANNED = 400

NLCD = {
    11: ("open water", "water"),
    12: ("perennial ice or snow", "ice"),
    21: ("developed, open space", "developed"),
    22: ("developed, low intensity", "developed"),
    23: ("developed, medium intensity", "developed"),
    24: ("developed, high intensity", "developed"),
    31: ("barren land", "barren"),
    41: ("deciduous forest", "forest"),
    42: ("evergreen forest", "forest"),
    43: ("mixed forest", "forest"),
    51: ("dwarf scrub", "shrub"),
    52: ("shrub or scrub", "shrub"),
    71: ("grassland", "grass"),
    72: ("sedge", "grass"),
    73: ("lichens", "grass"),
    74: ("moss", "grass"),
    81: ("pasture or hay", "pasture"),
    82: ("cultivated crops", "crops"),
    90: ("woody wetlands", "wetland"),
    95: ("emergent herbaceous wetlands", "wetland"),
}
"""The National Land Cover Database: each code's name, and the family that its share is counted in."""
_NLCD_GAPS = {0, 127, 250, 255}


@dataclass(frozen=True)
class Legend:
    codes: tuple[int, ...]
    names: tuple[str, ...]
    families: tuple[str, ...]
    cells: tuple[int, ...]
    """How common each class is."""
    open_ended: bool = False
    """Whether the last class stands for every code that the others lack."""

    def positions(self, codes: Floats) -> Ints:
        """Each code's place in the legend, or -1."""
        at = np.minimum(np.searchsorted(self.codes, codes), len(self.codes) - 1)
        unknown = np.where(np.isnan(codes), -1, len(self.codes)) if self.open_ended else -1
        return np.where(np.take(self.codes, at) == codes, at, unknown)


def read_legend(raster: Raster, names: str | None = None) -> Legend:
    """The classes in a raster. Of one beyond 100 million cells, that many are looked at, spread over all of it."""
    grid = Grid.of(raster)
    counts: dict[int, int] = {}
    for tile in np.random.default_rng(0).permutation(grid.tile_count)[:_MOST_TILES_SCANNED]:
        picture = raster.read(grid.tile(int(tile)))
        codes, cells = np.unique(picture[np.isfinite(picture)], return_counts=True)
        for code, count in zip(codes[: MOST_CLASSES + 1], cells, strict=False):
            counts[int(code)] = counts.get(int(code), 0) + int(count)
        if (codes % 1).any() or len(counts) > MOST_CLASSES:
            raise WherenextError(
                f"{raster.name} does not hold classes: its cells have fractions, or more than {MOST_CLASSES:,} "
                f"different values. Use values:{raster.name}, or resample it again by nearest neighbour."
            )
    if not counts:
        raise WherenextError(f"{raster.name} has no data in any cell. Check its no-data value, or export it again.")
    partial = grid.tile_count > _MOST_TILES_SCANNED
    real = set(counts) - _NLCD_GAPS
    fits = bool(real) and real <= set(NLCD)
    if names == "nlcd" and not fits:
        raise WherenextError(f"{raster.name} has codes that NLCD lacks. Leave out names=nlcd.")
    # Codes up to 24 alone could be any numbering, so they need the file's name to vouch for them.
    if fits and names != "codes" and (names == "nlcd" or "nlcd" in raster.name.lower() or max(real) > 24):
        kept = tuple(sorted(NLCD if partial else real))
        long, families = zip(*(NLCD[code] for code in kept), strict=True)
        return Legend(kept, long, families, tuple(counts.get(code, 0) for code in kept))
    kept = tuple(sorted(counts))
    labels = (*map(str, kept), *["other"] * partial)
    return Legend(kept, labels, labels, (*(counts[code] for code in kept), *[0] * partial), partial)
