import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from pyproj import Geod

from tests.geodata import NORTH, WEST, centres, concepts_at, write_raster, write_shapes
from wherenext.core.errors import WherenextError

pytest.importorskip("pyflwdir")

VALLEY = np.tile(np.uint8([1, 1, 4, 16, 16]), (8, 1))
"""Both sides drain to the middle column, which runs south."""
STEPS = {1: (0, 1), 2: (1, 1), 4: (1, 0), 8: (1, -1), 16: (0, -1), 32: (-1, -1), 64: (-1, 0), 128: (-1, 1)}


def plants(folder, lon, lat):
    pd.DataFrame({"lon": lon, "lat": lat}).to_csv(folder / "plants.csv", index=False)
    return f"sources:{folder}/plants.csv"


@pytest.mark.parametrize(
    ("cells", "option"),
    [
        (VALLEY, ""),
        (np.tile(np.uint8([1, 1, 7, 5, 5]), (8, 1)), ",codes=taudem"),
        (np.float32([90, 50, 10, 50, 90]) - np.arange(8, dtype=np.float32)[:, None] / 2, ""),
    ],
    ids=["esri", "taudem", "heights"],
)
def test_a_site_below_a_plant_differs_from_one_above_it(tmp_path, cells, option):
    layers = [f"flow:{write_raster(tmp_path / 'f.tif', cells)}{option}", plants(tmp_path, *centres([2, 4], [2, 2]))]
    found = concepts_at(layers, *centres([1, 3, 6, 5, 9], [2, 2, 2, 0, 2]))
    np.testing.assert_array_equal(found["f_plants_upstream_count"], [0, 1, 2, 0, np.nan])
    np.testing.assert_allclose(found["f_plants_flow_distance_m"], [np.nan, 30, 60, np.nan, np.nan], rtol=1e-3)
    if cells.dtype == np.uint8:
        np.testing.assert_allclose(found["f_catchment_km2"] / 9e-4, [10, 20, 35, 1, np.nan], rtol=2e-3)


def test_sums_of_codes_are_sinks_and_a_loop_does_not_hang(tmp_path):
    cells = VALLEY.copy()
    cells[4, 2], cells[0, 1] = 20, 16
    layers = [f"flow:{write_raster(tmp_path / 'f.tif', cells)}", plants(tmp_path, *centres([2, 0], [2, 0]))]
    assert concepts_at(layers, *centres([4, 5], 2))["f_plants_upstream_count"].tolist() == [1, 0]


def test_a_polygon_counts_once_however_many_cells_it_covers(tmp_path):
    base = write_shapes(tmp_path / "base.gpkg", [shapely.box(WEST + 5, NORTH - 85, WEST + 55, NORTH - 5)])
    found = concepts_at([f"flow:{write_raster(tmp_path / 'f.tif', VALLEY)}", f"sources:{base}"], *centres(5, 2))
    assert found["f_base_upstream_count"] == 1
    assert found["f_base_flow_distance_m"] == pytest.approx(120, rel=1e-3)


def test_snapping_moves_a_site_onto_the_stream_but_not_down_it(tmp_path):
    layers = [f"flow:{write_raster(tmp_path / 'f.tif', VALLEY)},snap=50", plants(tmp_path, *centres([4], [2]))]
    found = concepts_at(layers, *centres([3, 6], [2, 1]))
    np.testing.assert_allclose(found["f_plants_flow_distance_m"], [np.nan, 60], rtol=1e-3)


def test_codes_that_programs_disagree_on_must_be_named(tmp_path):
    with pytest.raises(WherenextError, match="codes=taudem"):
        concepts_at(f"flow:{write_raster(tmp_path / 'f.tif', np.uint8([[1, 7, 5], [3, 7, 6]]))}", *centres(0, 0))


def test_every_cell_of_real_terrain_agrees_with_walking_down_from_each_source(real_data, tmp_path):
    with rasterio.open(real_data / "terrain/texas_d8.asc") as file:
        d8, transform = file.read(1), file.transform
    starts = np.random.default_rng(0).integers(0, 359, (40, 2))
    counts, distances, geod = np.zeros(d8.shape), np.full(d8.shape, np.nan), Geod(ellps="WGS84")
    for row, col in starts:
        walked = 0
        while 0 <= row < d8.shape[0] and 0 <= col < d8.shape[1]:
            counts[row, col] += 1
            distances[row, col] = np.fmin(distances[row, col], walked)
            here = transform @ (col + 0.5, row + 0.5)
            row, col = np.add((row, col), STEPS[d8[row, col]])
            walked += geod.inv(*here, *transform @ (col + 0.5, row + 0.5))[2]
    layers = [
        f"flow:{real_data}/terrain/texas_d8.asc,name=f",
        plants(tmp_path, *transform @ tuple(starts.T[::-1] + 0.5)),
    ]
    found = concepts_at(layers, *transform @ tuple(np.indices(d8.shape).reshape(2, -1)[::-1] + 0.5))
    np.testing.assert_array_equal(found["f_plants_upstream_count"], counts.ravel())
    np.testing.assert_allclose(found["f_plants_flow_distance_m"], distances.ravel(), rtol=1e-5)
