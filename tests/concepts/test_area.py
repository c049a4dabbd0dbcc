import geopandas as gpd
import numpy as np
import pytest
import shapely
from pyproj import Geod

from tests.geodata import NORTH, UTM, WEST, centres, write_raster, write_shapes
from wherenext.concepts.area import AreaPool
from wherenext.concepts.layout import lay_out
from wherenext.concepts.stack import LayerStack
from wherenext.core.errors import WherenextError
from wherenext.core.layers import Area
from wherenext.core.sites import ELSEWHERE, Sites

NOTHING = LayerStack([])


def pool_of(area, layers=NOTHING):
    return AreaPool(lay_out(Area.parse(area)), layers)


def every_site(pool):
    return Sites.join([pool.chunk(number) for number in range(pool.chunk_count)])


def in_utm(sites):
    return gpd.GeoSeries.from_xy(sites.lon, sites.lat, crs=4326).to_crs(UTM).to_numpy()


def test_each_cell_with_data_is_a_site_by_number_id_and_position(tmp_path):
    cells = np.arange(3 * 1100.0).reshape(3, 1100)
    cells[:, 512:1024] = cells[1, 5] = np.nan
    file = write_raster(tmp_path / "a.tif", cells)
    pool = pool_of(Area(path=file), LayerStack([f"values:{file}"]))
    sites = every_site(pool)
    assert (len(pool), pool.chunk_count) == (np.isfinite(cells).sum(), 2)
    np.testing.assert_array_equal(sites.values[:, 0], sites.index)
    np.testing.assert_array_equal(pool.index_at(sites.lon, sites.lat), sites.index)
    np.testing.assert_array_equal(pool.index_of(pool.ids(sites.index)), sites.index)
    np.testing.assert_array_equal(pool.take(sites.index[::-1]).values, sites.values[::-1])
    assert pool.index_of([" R2C1030", "r1c5", "r0c600", "r3c0", "r0c1100", "well"]).tolist() == [3230, *[ELSEWHERE] * 5]
    assert len(set(pool.sample(500).index) & set(sites.index)) == 500


def test_a_polygon_in_degrees_gets_square_cells_in_metres(tmp_path):
    county = shapely.Polygon([(-81.1, 42.4), (-81.0, 42.41), (-81.05, 42.45)])
    pool = pool_of(Area(path=write_shapes(tmp_path / "a.geojson", [county], 4326)))
    sites = every_site(pool)
    assert len(pool) * 900 == pytest.approx(Geod(ellps="WGS84").geometry_area_perimeter(county)[0], rel=0.005)
    assert shapely.contains_xy(county.buffer(1e-6), sites.lon, sites.lat).all()
    assert (pool.default_spacing_m(10), pool.default_spacing_m(1e6)) == (300, 15)


def test_the_sites_of_a_river_network_lie_on_it(tmp_path):
    river = shapely.LineString([(WEST, NORTH), (WEST + 3000, NORTH), (WEST + 5000, NORTH - 3100)])
    pool = pool_of(Area(path=write_shapes(tmp_path / "a.gpkg", [river])))
    sites = every_site(pool)
    assert len(pool) == pytest.approx(river.length / 30, rel=0.1)
    assert shapely.distance(river, in_utm(sites)).max() < 0.01
    np.testing.assert_array_equal(pool.index_at(sites.lon, sites.lat), sites.index)


def test_masks_keep_to_water_and_out_of_no_go_ground(tmp_path, caplog):
    caplog.set_level("INFO", "wherenext")
    cover = write_raster(tmp_path / "nlcd.tif", np.tile(np.uint8([11, 42]), (10, 5)))
    boxes = [shapely.box(WEST, NORTH - 90, WEST + 300, NORTH), shapely.box(WEST, NORTH - 300, WEST + 300, NORTH)]
    land = write_shapes(tmp_path / "land.gpkg", boxes, owner=["Army", "state"])
    nest = write_shapes(tmp_path / "nest.gpkg", [shapely.Point(WEST + 15, NORTH - 285)])
    area = Area(path=cover, only=f"{cover},values=Water", avoid=[f"{land},by=owner,values=army", f"{nest},within=35m"])
    pool = pool_of(area)
    expected = {f"r{row}c{col}" for row in range(3, 10) for col in range(0, 10, 2)} - {"r9c0", "r8c0"}
    assert set(pool.ids(every_site(pool).index)) == expected
    assert pool.index_at(*centres([0, 5, 5], [0, 1, 2])).tolist() == [ELSEWHERE, ELSEWHERE, 52]
    assert caplog.messages[:2] == ["The mask nlcd.tif rules out 50 cells.", "The mask land.gpkg rules out 15 cells."]


def test_a_mask_that_leaves_nothing_is_named(tmp_path):
    cover = write_raster(tmp_path / "nlcd.tif", np.uint8([[42, 42]]))
    with pytest.raises(WherenextError, match=r"mask nlcd\.tif leaves no cell"):
        len(pool_of(Area(path=cover, only=f"{cover},values=water")))


def test_a_raster_can_be_given_larger_cells_and_not_absurdly_small_ones(tmp_path):
    file = write_raster(tmp_path / "a.tif", np.ones((9, 12)))
    assert pool_of(f"{file},cell=90").grid.shape == (3, 4)
    with pytest.raises(WherenextError, match="the limit is"):
        pool_of(f"{file},cell=0.001")
