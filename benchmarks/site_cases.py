"""The seven published cases, and a broader set for trying ideas on."""

import tempfile
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from wherenext.demo import watershed
from wherenext.loop.setup import settings_from
from wherenext.replay.case import table_case


def case_of(table, threshold, budget, **settings):
    return table_case(settings_from({"target": f"result > {threshold}", "budget": budget} | settings), table)


def published(folder: Path):
    """For each name, a function that reads the case."""
    listed = tomllib.loads((folder / "sites" / "cases.toml").read_text())
    return {
        name: cache(lambda name=name, facts=facts: case_of(folder / "sites" / f"{name}.csv", **facts))
        for name, facts in listed.items()
    }


def broader(folder: Path):
    """Other thresholds, sub-regions, subsets of concepts, yes-or-no versions, another kind of target, simulations."""

    def derived(name, share, budget=60, rows=None, concepts=None, binary=False):
        table = pd.read_csv(folder / "sites" / f"{name}.csv")
        table = table.query(rows) if rows else table
        if concepts is not None:
            drawn = np.random.default_rng(0).permutation(table.columns[3:-1])[:concepts]
            table = table[["site_id", "lon", "lat", *drawn, "result"]]
        values = pd.to_numeric(table["result"], errors="coerce").fillna(0)
        threshold = values.quantile(1 - share, interpolation="lower")
        if binary:
            return case_of(table.assign(result=(values > threshold).astype(int)), 0.5, budget)
        return case_of(table, threshold, budget)

    makers = {
        "michigan_rare": lambda: derived("pfos_michigan_rivers", 0.04),
        "michigan_binary": lambda: derived("pfos_michigan_rivers", 0.12, binary=True),
        "california_north": lambda: derived("pfas_california_wells", 0.05, rows="lat > 35.5"),
        "california_binary": lambda: derived("pfas_california_wells", 0.1, rows="lat < 35.5", concepts=8, binary=True),
        "microcystin_few": lambda: derived("microcystin_us_lakes", 0.1, concepts=15),
        "microcystin_binary": lambda: derived("microcystin_us_lakes", 0.12, concepts=30, binary=True),
        "lakes_few": lambda: derived("pfos_us_lakes", 0.1, budget=40, concepts=12),
        "lead_binary": lambda: derived("lead_illinois_indiana", 0.05, binary=True),
        "arsenic_west": lambda: derived("arsenic_araihazar", 0.1, rows="lon < lon.quantile(0.4)"),
        "california_scarce": lambda: derived("pfas_california_wells", 0.02, budget=100, concepts=10, binary=True),
        "lead_scarce": lambda: derived("lead_illinois_indiana", 0.02, budget=100, binary=True),
        "arsenic_scarce": lambda: derived("arsenic_araihazar", 0.02, budget=100, binary=True),
        "microcystin_scarce": lambda: derived("microcystin_us_lakes", 0.025, budget=100, concepts=10, binary=True),
        "zion_scarce": lambda: _zion(folder / "zion", codes=(21, 22), boost=2.0, budget=100),
        "great_lakes": lambda: derived("pfos_great_lakes_2020", 0.15, budget=30),
        "zion_shrub": lambda: _zion(folder / "zion", codes=(71, 81, 90, 95)),
        "watershed": _watershed,
        "plumes": lambda: _plumes(seed=1),
        "niche": lambda: _niche(seed=2),
    }
    return {name: cache(make) for name, make in makers.items()}


def _zion(folder: Path, codes, boost=4.0, budget=60):
    """3,000 cells, with their bands and heights, of which those with these land cover codes are the finds."""
    import rasterio
    from pyproj import Transformer
    from rasterio.transform import xy

    with rasterio.open(next(folder.glob("nlcd*.tif"))) as file:
        cover = file.read(1)
        weight = np.where(np.isin(cover, codes), boost, 1.0).ravel() * (cover.ravel() != file.nodata)
        cells = np.random.default_rng(0).choice(cover.size, 3000, replace=False, p=weight / weight.sum())
        places = xy(file.transform, *np.unravel_index(cells, cover.shape))
        lon, lat = Transformer.from_crs(file.crs, 4326, always_xy=True).transform(*places)
    table = pd.DataFrame({"site_id": cells, "lon": lon, "lat": lat, "result": np.isin(cover.ravel()[cells], codes) * 1})
    layers = [f"values:{path}" for path in sorted(folder.glob("*.tif")) if not path.name.startswith("nlcd")]
    return case_of(table, 0.5, budget, layers=layers)


def _watershed():
    folder = Path(tempfile.mkdtemp())
    table = watershed.write_watershed(folder, seed=5).rename(columns={"PFOS (ng/L)": "result"})
    return case_of(table, 12, 60, layers=[layer.format(folder) for layer in watershed.LAYERS])


def _scatter(rng, count, decoys):
    table = pd.DataFrame(
        {"site_id": range(count), "lon": rng.uniform(10, 11, count), "lat": rng.uniform(0.5, 1.5, count)}
    )
    for number in range(decoys):
        wave = np.sin(table[["lon", "lat"]].to_numpy() @ rng.normal(0, 6, 2) + rng.uniform(0, 6))
        table[f"concept_{number}"] = wave + rng.normal(0, 0.7, count)
    return table


def _plumes(seed):
    """Plumes that drift east from some of the known sources, among decoy concepts."""
    rng = np.random.default_rng(seed)
    table = _scatter(rng, 2000, decoys=8)
    places, sources = table[["lon", "lat"]].to_numpy(), rng.uniform([10, 0.5], [11, 1.5], (25, 2))
    offsets = (places[:, None] - sources[:10] - [0.04, 0]) / [0.07, 0.025]
    values = (1 + 40 * np.exp(-np.linalg.norm(offsets, axis=2) * 1.5).sum(axis=1)) * rng.lognormal(0, 0.6, len(table))
    table["dist_source_km"] = KDTree(sources).query(places)[0] * 111
    return case_of(table.assign(result=np.where(values < 1.5, "<1.5", values.round(2).astype(str))), 8, 60)


def _niche(seed):
    """A species that lives at middling values of one concept and high values of another."""
    rng = np.random.default_rng(seed)
    table = _scatter(rng, 3000, decoys=6)
    chance = 0.6 * np.exp(-((table["concept_0"] - 0.4) ** 2) / 0.3) / (1 + np.exp(-3 * (table["concept_1"] - 0.9)))
    return case_of(table.assign(result=(rng.random(len(table)) < chance) * 1), 0.5, 100)
