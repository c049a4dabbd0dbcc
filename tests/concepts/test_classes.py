import numpy as np
import pytest
import shapely

from tests.geodata import NORTH, WEST, centres, concepts_at, lon_lat, write_raster, write_shapes
from wherenext.concepts import legends
from wherenext.concepts.stack import LayerStack
from wherenext.core.errors import WherenextError

HALVES = [shapely.box(WEST - 5000, NORTH - 5000, WEST, NORTH), shapely.box(WEST, NORTH - 5000, WEST + 5000, NORTH)]


def test_nlcd_gets_its_names_and_shares_by_family_of_the_known_cells(tmp_path):
    layer = (
        f"classes:{write_raster(tmp_path / 'cover.tif', np.uint8([[11, 21, 22], [90, 82, 0], [95, 11, 11]]))},radius=30"
    )
    found = concepts_at(layer, *centres([1, 1], [1, 2]))
    assert LayerStack([layer]).concepts[0].classes[int(found.pop("cover_class")[0])] == "cultivated crops"
    assert {name: values[0] * 8 for name, values in found.items()} == {
        "cover_water_share_30m": 3,
        "cover_developed_share_30m": 2,
        "cover_crops_share_30m": 1,
        "cover_wetland_share_30m": 2,
    }
    assert np.isnan([values[1] for values in found.values()]).all()


def test_other_codes_name_themselves_and_zero_is_a_class(tmp_path):
    stack = LayerStack([f"classes:{write_raster(tmp_path / 'soil.tif', np.int16([[0, -1, 1]]))},radius=30"])
    assert stack.concepts[0].classes == ("-1", "0", "1")
    assert stack.values(*centres(0, 0)).tolist() == [[1, 0.5, 0.5, 0]]


def test_in_a_raster_too_large_to_scan_an_unseen_code_is_other(tmp_path, monkeypatch):
    monkeypatch.setattr(legends, "_MOST_TILES_SCANNED", 1)
    stack = LayerStack([f"classes:{write_raster(tmp_path / 'a.tif', np.uint8([[1] * 512 + [2] * 512]))}"])
    assert sorted(stack.values(*centres(0, [0, 600]))[:, 0]) == [0, 1]
    assert stack.concepts[0].classes[1] == "other"


def test_interpolated_codes_are_refused(tmp_path):
    with pytest.raises(WherenextError, match="does not hold classes"):
        concepts_at(f"classes:{write_raster(tmp_path / 'a.tif', [[11, 16.5]])}", *centres(0, 0))


def test_polygons_give_their_class_and_shares_and_a_gap_outside(tmp_path):
    file = write_shapes(tmp_path / "rock.gpkg", HALVES, unit=["Shale", "Karst"], id=[1, 2])
    found = concepts_at(f"classes:{file}", *lon_lat([-1, 500, 6000], 2500))
    np.testing.assert_array_equal(found["rock_class"], [1, 0, np.nan])
    np.testing.assert_allclose(found["rock_karst_share_1km"], [0.5, 0.75, np.nan], atol=0.02)


def test_polygons_without_a_class_tell_inside_from_outside(tmp_path):
    found = concepts_at(f"classes:{write_shapes(tmp_path / 'a.gpkg', HALVES[1:])}", *lon_lat([500, -500, -9e4], 2500))
    np.testing.assert_array_equal(found["a_class"], [0, 1, 1])
    np.testing.assert_allclose(found["a_inside_share_1km"], [0.75, 0.25, 0], atol=0.02)


def test_with_several_columns_the_class_must_be_named(tmp_path):
    file = write_shapes(tmp_path / "a.gpkg", HALVES, unit=["a", "b"], age=["c", "d"])
    with pytest.raises(WherenextError, match=r"by=COLUMN.*unit, age"):
        concepts_at(f"classes:{file}", *centres(0, 0))
