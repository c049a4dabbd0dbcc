from dataclasses import replace

import numpy as np
import pytest

from tests.strategies.owl.worlds import planted
from wherenext.concepts.stack import LayerStack
from wherenext.core.errors import WherenextError
from wherenext.core.sites import Concept
from wherenext.strategies.owl.labels import by_cell, dense_label, footprint, point_labels, spread_label, water_classes


def test_a_label_spreads_over_the_water_and_other_cells_are_ignored():
    patch = np.zeros((1, 8, 8))
    patch[0, :2, :2] = 1
    label = spread_label(1.0, by_cell(footprint(patch, [(0, 1)], disc_pixels=100), 4))
    assert label[:, 0].reshape(4, 4).tolist() == [[0.5, 0, 0, 0], [0, 0.125, 0.125, 0], [0, 0.125, 0.125, 0], [0] * 4]
    assert not label[:, 1].any()


def test_without_water_a_label_spreads_over_a_disc():
    assert footprint(np.zeros((1, 200, 200)), [(0, 1)], 50).sum() == pytest.approx(np.pi * 50**2, rel=0.01)


def test_dense_labels_count_finds_and_misses_and_skip_the_unknown():
    label = dense_label(np.array([[1, 0], [np.nan, 0]]), grid=2)
    np.testing.assert_allclose(label, np.array([[1, 0], [0, 1], [0, 0], [0, 1]]) / 3)


def test_graded_labels_follow_the_result_and_treat_limits_as_ranges():
    low, high = np.array([0, 2, -1, -1, 1, 1]), np.array([0, 2, -1, -0.5, np.inf, 1])
    results = replace(planted(6)[1], low=low, high=high, find=low > 0)
    assert point_labels(results, graded=True) == pytest.approx([1 / 2, 3 / 4, 0, 1 / 5, 2 / 3, 1])
    assert point_labels(results, graded=False).tolist() == [0, 1, 0, 0, 1, 1]


def test_a_water_class_that_no_layer_has_is_refused():
    with pytest.raises(WherenextError, match=r"water=river.*forest, lake"):
        water_classes([Concept("cover", ("forest", "lake"))], "river")


def test_the_footprint_at_a_reservoir_in_zion_is_its_open_water(real_data):
    import rasterio
    from rasterio.warp import transform

    path = real_data / "zion" / "nlcd2011.tif"
    with rasterio.open(path) as raster:
        wet = raster.read(1) == 11
        row, column = np.argwhere(wet[:340, 268:536]).mean(0).astype(int) + np.array([0, 268])
        (lon,), (lat,) = transform(raster.crs, "EPSG:4326", *([value] for value in raster.xy(row, column)))
    stack = LayerStack([f"classes:{path}"])
    covered = footprint(stack.patch(lon, lat, 256, 31.53), water_classes(stack.channels, None), 17)
    assert covered.sum() == pytest.approx(
        wet[max(row - 128, 0) : row + 128, column - 128 : column + 128].sum(), rel=0.05
    )
