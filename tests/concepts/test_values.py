import numpy as np
import pytest
import shapely
from affine import Affine
from pyproj import Geod
from scipy import ndimage

from tests.geodata import NORTH, WEST, centres, concepts_at, write_raster, write_shapes


def test_means_skip_gaps_and_cross_the_edges_of_tiles(tmp_path):
    rng = np.random.default_rng(0)
    cells = rng.normal(100, 10, (12, 1100))
    cells[rng.random(cells.shape) < 0.2] = np.nan
    rows, cols = np.indices(cells.shape).reshape(2, -1)
    found = concepts_at(f"values:{write_raster(tmp_path / 'a.tif', cells)},radius=60", *centres(rows, cols))
    means = ndimage.generic_filter(cells, np.nanmean, 5, mode="constant", cval=np.nan)
    np.testing.assert_allclose(found["a"], cells.ravel(), rtol=1e-6)
    np.testing.assert_allclose(found["a_mean_60m"], np.where(np.isnan(cells), np.nan, means).ravel(), rtol=1e-6)


def test_a_place_off_the_raster_is_a_gap_and_not_zero(tmp_path):
    found = concepts_at(
        f"values:{write_raster(tmp_path / 'dem.tif', np.zeros((3, 3)))}", *centres([-1, 3, 1], [0, 0, 1])
    )
    for values in found.values():
        np.testing.assert_array_equal(values, [np.nan, np.nan, 0])


def test_bands_take_their_own_names_and_can_be_chosen(tmp_path):
    cells = np.arange(3.0)[:, None, None] * np.ones((2, 2))
    file = write_raster(tmp_path / "sat.tif", cells, descriptions=("Red", "Green", "Near IR"))
    assert concepts_at(f"values:{file},bands=3+1,radius=0", *centres(0, 0)) == {"sat_near_ir": 2, "sat_red": 0}


@pytest.mark.parametrize(("option", "unit_m"), [("", 1), (",height_unit=ft", 0.3048)])
def test_slope_is_in_metres_on_the_ground_for_heights_in_degrees(tmp_path, option, unit_m):
    geod = Geod(ellps="WGS84")
    width_m, height_m = geod.inv(10, 60, 10.001, 60)[2], geod.inv(10, 60, 10, 60.001)[2]
    rows, cols = np.indices((5, 5))
    heights = (0.3 * width_m * cols + 0.4 * height_m * rows) / unit_m
    heights[2, 3] = np.nan
    file = write_raster(tmp_path / "DEM10m.tif", heights, "EPSG:4326", Affine(0.001, 0, 10, 0, -0.001, 60.0025))
    found = concepts_at(f"values:{file},name=z,slope=yes{option}", [10.0025, 10.0005], [60, 60.002])
    np.testing.assert_allclose(found["z_slope_deg"], np.degrees(np.arctan(0.5)), rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "sloped"), [("DEM10m", True), ("USGS_3DEP", True), ("dem_slope", False), ("demand", False)]
)
def test_heights_are_known_by_name(tmp_path, name, sloped):
    found = concepts_at(f"values:{write_raster(tmp_path / f'{name}.tif', np.ones((3, 3)))}", *centres(1, 1))
    assert any(concept.endswith("_slope_deg") for concept in found) == sloped


def test_a_raster_from_0_to_360_serves_the_western_hemisphere(tmp_path):
    file = write_raster(
        tmp_path / "a.tif", np.tile(np.arange(36.0), (18, 1)), "EPSG:4326", Affine(10, 0, 0, 0, -10, 90)
    )
    assert concepts_at(f"values:{file}", [-85, 15], [42, 42])["a"].tolist() == [27, 1]


def test_polygons_give_the_number_that_they_carry(tmp_path):
    boxes = [shapely.box(WEST + left, NORTH - 30, WEST + left + 30, NORTH) for left in (0, 30)]
    file = write_shapes(tmp_path / "tracts.gpkg", boxes, Income=[5.5, 0])
    found = concepts_at(f"values:{file},by=income", *centres(0, [0, 1, 2]))
    np.testing.assert_array_equal(found["tracts_income"], [5.5, 0, np.nan])
