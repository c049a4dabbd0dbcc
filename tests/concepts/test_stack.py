import pickle

import numpy as np
import pytest
from affine import Affine
from pyproj import Geod

from tests.geodata import centres, lon_lat, write_raster
from wherenext.concepts import stack as stack_module
from wherenext.concepts.stack import LayerStack
from wherenext.core.errors import WherenextError


@pytest.fixture
def stack(tmp_path):
    rng = np.random.default_rng(0)
    rows = "".join(f"{lon},{lat}\n" for lon, lat in zip(*lon_lat(*rng.uniform(0, 18_000, (2, 25))), strict=True))
    (tmp_path / "plants.csv").write_text(f"lon,lat\n{rows}")
    dem = write_raster(tmp_path / "dem.tif", rng.integers(0, 99, (900, 600), np.int16))
    cover = rng.choice(np.uint8([11, 42, 82]), (300, 300))
    write_raster(tmp_path / "cover.tif", cover, "EPSG:4326", Affine(0.001, 0, -81, 0, -0.001, 42.45))
    return LayerStack([f"sources:{tmp_path}/plants.csv", f"values:{dem}", f"classes:{tmp_path}/cover.tif"])


def test_a_sites_values_do_not_depend_on_its_chunk_or_its_process(stack, monkeypatch):
    lon, lat = lon_lat(*np.random.default_rng(1).uniform(-1000, 28_000, (2, 300)))
    together = stack.values(lon, lat)
    monkeypatch.setattr(stack_module, "_CHUNK", 7)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(stack)).values(lon, lat), together)  # noqa: S301
    np.testing.assert_array_equal(stack.values(lon[:1], lat[:1]), together[:1])


def test_a_patch_shows_what_a_site_at_each_pixel_would_get(stack):
    (lon,), (lat,) = centres(100, 300)
    east, north = np.meshgrid((np.arange(256) - 127.5) * 30, (127.5 - np.arange(256)) * 30)
    bearing, reach = np.degrees(np.arctan2(east, north)).ravel(), np.hypot(east, north).ravel()
    pixels = Geod(ellps="WGS84").fwd(np.full(256**2, lon), np.full(256**2, lat), bearing, reach)[:2]
    truth = stack.values(*pixels)[:, [stack.concepts.index(channel) for channel in stack.channels]].T
    patch = stack.patch(lon, lat)
    assert [channel.name for channel in stack.channels] == ["plants_distance_m", "dem", "dem_slope_deg", "cover_class"]
    assert (patch.shape, patch.dtype) == ((4, 256, 256), np.float32)
    assert np.isnan(patch[1:, 0]).all()
    np.testing.assert_allclose(patch[0].ravel(), truth[0], rtol=0.01)
    assert np.isclose(patch[1:].reshape(3, -1), truth[1:], equal_nan=True).mean() > 0.999


def test_coverage_is_reported_and_a_layer_that_misses_every_site_is_refused(stack):
    lines = stack.check_coverage(stack.values(*centres([50, 50], [50, 700])))
    assert lines[1:] == ["dem.tif covers 50.0% of the sites: 3 concepts.", "cover.tif covers every site: 4 concepts."]
    with pytest.raises(WherenextError, match=r"dem\.tif has no data at any site"):
        stack.check_coverage(stack.values(*centres(50, 700)))


def test_two_layers_may_not_share_a_concepts_name(stack):
    with pytest.raises(WherenextError, match="name="):
        LayerStack([stack.layers[1]] * 2).values(*centres(0, 0))
