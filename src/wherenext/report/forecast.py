"""A strategy's forecast for every site, saved as Cloud-Optimised GeoTIFFs and as a picture."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from rasterio.errors import RasterioError
from rasterio.windows import Window
from scipy import ndimage
from scipy.spatial import KDTree

from wherenext.concepts.area import AreaPool
from wherenext.concepts.grid import TILE, Grid, round_length
from wherenext.concepts.outline import crs_around
from wherenext.concepts.points import WGS84, Points
from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError, counted
from wherenext.core.sites import Pool, Sites
from wherenext.core.workers import map_chunks
from wherenext.loop.state import State
from wherenext.readers.rasters import CACHE_BYTES
from wherenext.report.maps import CAUTION, Spots, draw_map
from wherenext.strategies.protocol import Strategy

_BANDS = ("probability", "uncertainty")
_SCORED_AT_ONCE = 20_000
_PICTURE_CELLS = 800  # along the longer side
_MOST_CELLS_OVER_A_TABLE = 2000


@dataclass(frozen=True)
class Caption:
    title: str
    marks: Mapping[str, Spots]
    """Sampled and pending places, by the names of `draw_map`'s arguments."""


def caption_of(state: State) -> Caption:
    results, pending = state.results, state.pool.take(state.numbers(state.ledger.pending))
    rows = {
        "finds": results.find,
        "misses": ~results.find & ~results.inconclusive,
        "inconclusive": results.inconclusive,
    }
    marks = {name: (results.sites.lon[own], results.sites.lat[own]) for name, own in rows.items()}
    return Caption(
        f"{state.settings.target}, after {counted(len(results), 'result')}",
        marks | {"pending": (pending.lon, pending.lat)},
    )


def map_paths(output: str | os.PathLike[str] | None, campaign: Path | None = None) -> dict[str, Path]:
    """The files that `output` stands for: a picture, a raster with its uncertainty, or a stem for all three.

    >>> [path.name for path in map_paths("lakes").values()]
    ['lakes_probability.tif', 'lakes_uncertainty.tif', 'lakes.png']
    """
    if output is None:
        if campaign is None:
            raise WherenextError("A campaign in memory has no name to give its map. Say where to save it.")
        return _named(campaign.with_suffix(""))
    path = Path(output).expanduser()
    if path.is_dir() or os.fspath(output).endswith(("/", "\\")):
        return {**{band: path / f"{band}.tif" for band in _BANDS}, "picture": path / "map.png"}
    if path.suffix.lower() == ".png":
        return {"picture": path}
    if path.suffix.lower() in (".tif", ".tiff"):
        return {"probability": path, "uncertainty": path.with_stem(f"{path.stem}_uncertainty")}
    if path.suffix[1:].isalpha():
        raise WherenextError(f"A map cannot be saved as {path.suffix}. Give a .tif, a .png, or no suffix for both.")
    return _named(path)


def _named(stem: Path) -> dict[str, Path]:
    return {**{band: Path(f"{stem}_{band}.tif") for band in _BANDS}, "picture": Path(f"{stem}.png")}


def write_maps(paths: Mapping[str, Path], pool: Pool, strategy: Strategy, caption: Caption) -> dict[str, Path]:
    """Write the files of `map_paths`, and return them. None is replaced until all are complete."""
    trial = strategy.score(pool.sample(1))
    if trial.probability is None:
        raise WherenextError("This strategy gives no probabilities, so there is nothing to map. Use the strategy auto.")
    paths = {name: path for name, path in paths.items() if name != "uncertainty" or trial.uncertainty is not None}
    folder = next(iter(paths.values())).parent
    for name, path in paths.items():
        _check_replaceable(path, name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(prefix=".map-", dir=folder) as scratch,
            rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES),
        ):
            drafts = {name: Path(scratch, name) for name in paths}
            if isinstance(pool, AreaPool):
                _map_area(drafts, pool, strategy, caption)
            else:
                _map_table(drafts, pool, strategy, caption)
            for name, path in paths.items():
                drafts[name].replace(path)
                Path(f"{path}.aux.xml").unlink(missing_ok=True)  # QGIS keeps the old map's range of values there
    except (OSError, RasterioError) as error:
        raise WherenextError(
            f"The map cannot be saved in {folder} ({error}). Close it, or choose another place."
        ) from None
    return paths


def _check_replaceable(path: Path, name: str) -> None:
    """An earlier map may be replaced, but not a raster that could be someone's data."""
    if name == "picture" or not path.exists():
        return
    try:
        with rasterio.open(path, driver="GTiff") as file:
            ours = file.tags().get("TIFFTAG_SOFTWARE") == "wherenext"
    except RasterioError:
        ours = not path.stat().st_size
    if not ours:
        raise WherenextError(
            f"{path} exists and is not a map from wherenext, so it is left alone. Choose another name."
        )


def _forecast(strategy: Strategy, sites: Sites) -> Floats:
    """Probability and uncertainty, by sites."""
    values = np.full((2, len(sites)), np.nan, np.float32)
    for start in range(0, len(sites), _SCORED_AT_ONCE):
        part = slice(start, start + _SCORED_AT_ONCE)
        scores = strategy.score(sites[part])
        values[0, part], values[1, part] = scores.probability, scores.uncertainty
    return values


def _forecast_chunk(shared: tuple[Pool, Strategy], number: int) -> tuple[Ints, Floats]:
    sites = shared[0].chunk(number)
    return sites.index, _forecast(shared[1], sites)


def _map_area(drafts: Mapping[str, Path], pool: AreaPool, strategy: Strategy, caption: Caption) -> None:
    grid = pool.grid
    step = -(-max(grid.shape) // _PICTURE_CELLS)
    picture = np.full((2, *(-(-cells // step) for cells in grid.shape)), np.nan, np.float32)

    def cells() -> Iterator[tuple[Ints, Ints, Floats]]:
        for index, values in map_chunks(_forecast_chunk, (pool, strategy), range(pool.chunk_count), "Mapping"):
            rows, cols = np.divmod(index, grid.shape[1])
            for band in range(2):  # a pixel shows its highest cell, so that no small hot spot is averaged away
                np.fmax.at(picture[band], (rows // step, cols // step), values[band])
            yield rows, cols, values

    _write_rasters(drafts, grid, cells(), caption)
    if "picture" in drafts:
        if step * _PICTURE_CELLS < 4 * max(grid.shape) and np.isfinite(picture[0]).mean() < 0.05:
            # Streams and ponds would be too thin to see, so they are drawn a little wider than they are.
            wider = ndimage.maximum_filter(np.nan_to_num(picture, nan=-1), (1, 5, 5))
            picture = np.where(np.isnan(picture) & (wider >= 0), wider, picture)
        rows, cols = np.indices((picture.shape[1] + 1, picture.shape[2] + 1)) * step - 0.5
        lon, lat = (axis.reshape(rows.shape) for axis in grid.centres(rows.ravel(), cols.ravel()).in_crs(WGS84))
        draw_map(drafts["picture"], lon, lat, picture[0], picture[1], title=caption.title, **caption.marks)


def _map_table(drafts: Mapping[str, Path], pool: Pool, strategy: Strategy, caption: Caption) -> None:
    parts = list(map_chunks(_forecast_chunk, (pool, strategy), range(pool.chunk_count), "Mapping"))
    sites, values = pool.take(np.concatenate([index for index, _ in parts])), np.hstack([part for _, part in parts])
    if "picture" in drafts:
        draw_map(drafts["picture"], sites.lon, sites.lat, values[0], values[1], title=caption.title, **caption.marks)
    if "probability" in drafts:
        points = Points(sites.lon, sites.lat)
        grid = _grid_over(points)
        inside, rows, cols = grid.cells(points)
        order = np.argsort(values[0, inside])  # where sites share a cell, the likeliest is written last
        _write_rasters(drafts, grid, iter([(rows[order], cols[order], values[:, inside[order]])]), caption)


def _grid_over(points: Points) -> Grid:
    """Cells about as wide as the gaps between sites. Nothing is interpolated: a cell without a site holds no data."""
    crs = crs_around(points.xyz)
    xy = np.column_stack(points.in_crs(crs))
    gaps = KDTree(xy).query(xy[:: len(xy) // 5000 + 1], 2)[0][:, 1]
    usual = float(np.median(gaps)) if len(xy) > 1 else 0.0
    cell = round_length(max(usual, np.ptp(xy, axis=0).max() / _MOST_CELLS_OVER_A_TABLE, 1.0))
    width, height = (np.ptp(xy, axis=0) / cell).astype(int) + 2
    return Grid(crs, Affine(cell, 0, xy[:, 0].min() - cell / 2, 0, -cell, xy[:, 1].max() + cell / 2), (height, width))


def _write_rasters(
    drafts: Mapping[str, Path], grid: Grid, cells: Iterator[tuple[Ints, Ints, Floats]], caption: Caption
) -> None:
    """GDAL makes a COG only by copying, so each raster is first written tile by tile as a plain GeoTIFF."""
    plain = {band: drafts[name].with_suffix(".tif") for band, name in enumerate(_BANDS) if name in drafts}
    with ExitStack() as stack:
        files = {band: stack.enter_context(_create(path, grid, _BANDS[band], caption)) for band, path in plain.items()}
        for rows, cols, values in cells:
            for tile, members in grid.by_tile(rows, cols) if files else ():
                window: Window = grid.tile(tile)
                block = np.full((2, window.height, window.width), np.nan, np.float32)
                block[:, rows[members] - window.row_off, cols[members] - window.col_off] = values[:, members]
                for band, file in files.items():
                    file.write(block[band], 1, window=window)
    for band, path in plain.items():
        options = {"compress": "deflate", "predictor": "yes", "resampling": "average", "bigtiff": "if_safer"}
        rasterio.shutil.copy(path, drafts[_BANDS[band]], driver="COG", **options)


def _create(path: Path, grid: Grid, name: str, caption: Caption) -> Any:
    file = rasterio.open(
        path, "w", "GTiff", grid.shape[1], grid.shape[0], 1, grid.crs, grid.transform, "float32", np.nan,
        tiled=True, blockxsize=TILE, blockysize=TILE, sparse_ok=True, bigtiff="if_safer",
    )  # fmt: skip
    file.set_band_description(1, name)
    file.update_tags(TIFFTAG_SOFTWARE="wherenext", TIFFTAG_IMAGEDESCRIPTION=f"{caption.title}. {CAUTION}")
    return file
