"""A simulated watershed, written as the files that a user would bring. Nothing in it is real."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from pyproj import Transformer
from rasterio.transform import from_origin
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from wherenext.core.arrays import Floats, Ints

TARGET = "PFOS > 12 ng/L"
LAYERS = ("sources:{}/simulated_sources.csv,by=type,name=to", "classes:{}/simulated_land_cover.tif,name=cover",
          "values:{}/simulated_heights.tif,name=height")  # fmt: skip

_CRS, _WEST, _SOUTH = "EPSG:32626", 470_000, 4_900_000  # In the open Atlantic, so that no real place is blamed.
_SIZE_M, _CELL_M, _STEP_M = 60_000, 150, 400
_RELEASE = {"airfield": 900.0, "landfill": 120.0, "dairy": 0.0}
"""How much a source of each type lets out. Dairies are a decoy."""
_REPORTING_LIMIT = 2.0


@dataclass(frozen=True)
class Rivers:
    xy: Floats
    below: Ints
    """The next point downstream, which always comes earlier. The outlet is the first."""

    def gathered(self, amounts: Floats, kept: float = 1.0) -> Floats:
        """What flows past each point, if this share of it is `kept` at every step."""
        total = amounts.astype(float)
        for point in range(len(total) - 1, 0, -1):
            total[self.below[point]] += kept * total[point]
        return total


def write_watershed(folder: Path, seed: int = 0) -> pd.DataFrame:
    """Write the sites and the layers. Returns the sites with what a laboratory would report at each."""
    rng = np.random.default_rng(seed)
    rivers = _grow_rivers(rng)
    flow = rivers.gathered(np.ones(len(rivers.xy)))
    towns = rivers.xy[rng.choice(np.flatnonzero(flow > 15), 6, replace=False)]
    kinds = np.repeat(list(_RELEASE), 9)
    outfalls = rng.choice(len(rivers.xy), len(kinds), replace=False)
    released = np.bincount(outfalls, [_RELEASE[kind] * rng.lognormal(0, 0.6) for kind in kinds], len(flow))
    urban = 8 * np.exp(-KDTree(towns).query(rivers.xy)[0] / 1500)
    pfos = (rivers.gathered(released.astype(float), kept=0.93) / (8 + flow**0.7) + urban + 1.5) * rng.lognormal(
        0, 0.35, len(flow)
    )

    sources = _in_degrees(rivers.xy[outfalls] + rng.normal(0, 200, (len(kinds), 2))).assign(type=kinds)
    sources.to_csv(folder / "simulated_sources.csv", index=False)
    _write_rasters(folder, rivers, towns, rng)
    chosen = np.sort(rng.choice(len(flow), 900, replace=False))
    sites = _in_degrees(rivers.xy[chosen]).assign(stream_width_m=(0.8 * flow[chosen] ** 0.5).round(1))
    sites.insert(0, "site_id", [f"SIM-{number:03}" for number in range(1, len(sites) + 1)])
    sites.to_csv(folder / "simulated_sites.csv", index=False)
    reported = [f"{value:.1f}" if value >= _REPORTING_LIMIT else f"<{_REPORTING_LIMIT:g}" for value in pfos[chosen]]
    return sites.assign(**{"PFOS (ng/L)": reported})


def _grow_rivers(rng: np.random.Generator) -> Rivers:
    """Each new stream winds from the nearest river toward a spring."""
    xy, below = np.array([[_SIZE_M / 2, 1000.0]]), [0]
    springs = np.vstack([[[0.55, 0.95], [0.1, 0.7], [0.92, 0.6]], rng.uniform(0.05, 0.95, (130, 2))]) * _SIZE_M
    for spring in springs:
        mouth = int(np.argmin(np.linalg.norm(xy - (spring - [0, 3000]), axis=1)))
        steps = int(np.linalg.norm(spring - xy[mouth]) / _STEP_M)
        if steps < 4:
            continue
        along = np.linspace(0, 1, steps + 1)[1:, None]
        winding = gaussian_filter(rng.normal(0, 0.6 * _STEP_M, (steps, 2)).cumsum(axis=0), (1.5, 0))
        below += [mouth, *range(len(xy), len(xy) + steps - 1)]
        stream = xy[mouth] + along * (spring - xy[mouth]) + winding - along * winding[-1]
        xy = np.vstack([xy, stream.clip(500, _SIZE_M - 500)])
    return Rivers(xy, np.array(below))


def _write_rasters(folder: Path, rivers: Rivers, towns: Floats, rng: np.random.Generator) -> None:
    side = _SIZE_M // _CELL_M
    rows, cols = np.indices((side, side))
    cells = np.dstack([cols + 0.5, side - rows - 0.5]) * _CELL_M
    to_river, to_town = (KDTree(points).query(cells)[0] for points in (rivers.xy, towns))
    patchy = gaussian_filter(rng.normal(size=(side, side)), 8)
    patchy /= patchy.std()
    heights = 20 + np.linalg.norm(cells - rivers.xy[0], axis=-1) / 200 + to_river / 40 + 3 * patchy
    built_up = to_town + 400 * patchy
    cover = np.select([to_river < 120, built_up < 900, built_up < 2200, patchy > 0.3], [11, 24, 22, 41], 82)  # NLCD's
    transform = from_origin(_WEST, _SOUTH + _SIZE_M, _CELL_M, _CELL_M)
    for name, values in (("heights", heights.astype("float32")), ("land_cover", cover.astype("uint8"))):
        path = folder / f"simulated_{name}.tif"
        with rasterio.open(
            path, "w", "GTiff", side, side, 1, _CRS, transform, values.dtype, compress="deflate"
        ) as file:
            file.write(values, 1)


def _in_degrees(xy: Floats) -> pd.DataFrame:
    lon, lat = Transformer.from_crs(_CRS, "EPSG:4326", always_xy=True).transform(xy[:, 0] + _WEST, xy[:, 1] + _SOUTH)
    return pd.DataFrame({"lon": lon, "lat": lat}).round(5)
