"""The three train-then-search cases that stand in for those of the OWL-GPS paper."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
from rasterio.warp import transform

_ZION_SITES, _ZION_FINDS = 300, 45


@dataclass(frozen=True)
class Transfer:
    title: str
    train: pd.DataFrame
    test: pd.DataFrame
    target: str
    layers: list[str]
    options: dict[str, Any]
    dense_labels: str | None = None


def lakes(data: Path) -> Transfer:
    table = _sites(data, "pfos_us_lakes")
    south = table["lat"] < table["lat"].median()
    return _pfas(data, "EPA lake fish: train in the north, search the south", table[~south], table[south], 10)


def great_lakes(data: Path) -> Transfer:
    earlier = pd.concat([_sites(data, f"pfos_great_lakes_{year}") for year in (2010, 2015)])
    later = _sites(data, "pfos_great_lakes_2020")
    return _pfas(data, "Great Lakes fish: train on 2010 and 2015, search 2020", earlier, later, 20)


def zion(data: Path) -> Transfer:
    """Water and wetland cover 0.5% of the park, so each half's pool is drawn to hold 15% finds."""
    cover, rng = data / "zion" / "nlcd2011.tif", np.random.default_rng(0)
    halves = []
    with rasterio.open(cover) as raster:
        codes = raster.read(1)
        rows, columns = np.indices(codes.shape)
        wet, middle, margin = np.isin(codes, (11, 90, 95)), codes.shape[1] // 2, 32
        inside = (np.minimum(rows, rows[::-1]) > margin) & (np.minimum(columns, columns[:, ::-1]) > margin)
        for half in (inside & (columns < middle - margin), inside & (columns > middle + margin)):
            kinds = ((half & wet, _ZION_FINDS), (half & ~wet, _ZION_SITES - _ZION_FINDS))
            cells = rng.permutation(np.concatenate([rng.choice(np.flatnonzero(kind), n, False) for kind, n in kinds]))
            lon, lat = transform(raster.crs, "EPSG:4326", *raster.xy(rows.flat[cells], columns.flat[cells]))
            halves.append(pd.DataFrame({"site_id": cells, "lon": lon, "lat": lat, "result": wet.flat[cells] * 1}))
    return Transfer(
        "Zion water and wetland: train in the west on dense labels, search the east on points",
        halves[0],
        halves[1],
        "result > 0.5",
        [f"values:{data / 'zion' / f'landsat_b{band}.tif'}" for band in (2, 3, 4, 5)],
        {"patch_size": 15, "resolution_m": 30, "grid": 5, "disc_m": 30},
        f"{cover},values=water+wetland",
    )


def _sites(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(
        data / "sites" / f"{name}.csv", usecols=["site_id", "lon", "lat", "result"], dtype={"result": str}
    )


def _pfas(data: Path, title: str, train: pd.DataFrame, test: pd.DataFrame, threshold: float) -> Transfer:
    """Patches cover the paper's 7.7 km in fewer pixels, as distances vary smoothly."""
    layer = f"sources:{data / 'us_pfas_sources.csv'},by=type,name=source"
    return Transfer(
        title, train, test, f"result > {threshold}", [layer], {"patch_size": 32, "resolution_m": 240, "grid": 4}
    )


CASES = {"lakes": lakes, "great-lakes": great_lakes, "zion": zion}
