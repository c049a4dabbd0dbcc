import numpy as np
import pytest
import rasterio.shutil
from affine import Affine
from rasterio.windows import Window

from tests.geodata import write_raster
from wherenext.core.errors import WherenextError
from wherenext.readers.fingerprints import fingerprint
from wherenext.readers.rasters import Raster

ROW = Window(0, 0, 3, 1)


@pytest.mark.parametrize(
    ("gap", "tag", "option"),
    [(7, 7, None), (np.nan, None, None), (-9999, None, None), (-3.4e38, None, None), (0.1, None, 0.1)],
)
def test_a_gap_is_nan_and_a_real_zero_is_not(tmp_path, gap, tag, option):
    file = write_raster(tmp_path / "a.tif", np.float32([[0, gap, 2]]), nodata=tag)
    np.testing.assert_array_equal(Raster(file, nodata=option).read(ROW), [[[0, np.nan, 2]]])


def test_scale_and_offset_are_applied(tmp_path):
    file = write_raster(tmp_path / "a.tif", np.int16([[0, 10, 20]]), scales=(0.5,), offsets=(1,))
    assert Raster(file).read(ROW).tolist() == [[[1, 6, 11]]]


@pytest.mark.parametrize(
    ("name", "driver"), [("b.TIF", "COG"), ("b.vrt", "VRT"), ("b.asc", "AAIGrid"), ("b.img", "HFA")]
)
def test_each_format_gives_the_same_cells(tmp_path, name, driver):
    rasterio.shutil.copy(write_raster(tmp_path / "a.tif", np.int16([[0, 5, 2]]), nodata=5), tmp_path / name, driver)
    np.testing.assert_array_equal(Raster(tmp_path / name).read(ROW), [[[0, np.nan, 2]]])


def test_a_missing_crs_is_assumed_only_where_it_must_be_degrees(tmp_path):
    degrees = write_raster(tmp_path / "a.tif", np.ones((2, 3)), None, Affine(0.01, 0, -97, 0, -0.01, 32))
    metres = write_raster(tmp_path / "b.tif", np.ones((2, 3)), None)
    assert "WGS 84" in Raster(degrees).crs
    assert "UTM zone 12N" in Raster(metres, "EPSG:26912").crs
    with pytest.raises(WherenextError, match="states no CRS"):
        Raster(metres)
    with pytest.raises(WherenextError, match="is in degrees, but"):
        Raster(metres, "EPSG:4326")


def test_a_vrt_answers_for_its_members(tmp_path):
    member, vrt = write_raster(tmp_path / "a.tif", np.ones((1, 3))), tmp_path / "b.vrt"
    rasterio.shutil.copy(member, vrt, "VRT")
    before = fingerprint(vrt)
    write_raster(member, np.zeros((1, 3)))
    assert fingerprint(vrt) != before
    member.unlink()
    with pytest.raises(WherenextError, match=r"b\.vrt draws on another file. There is no file .*a\.tif"):
        Raster(vrt)


def test_a_vrt_may_not_draw_on_gdals_virtual_file_systems(tmp_path):
    (tmp_path / "a.vrt").write_text("<VRTDataset><SourceFilename>/vsimem/a.tif</SourceFilename></VRTDataset>")
    with pytest.raises(WherenextError, match="not a file on this machine"):
        Raster(tmp_path / "a.vrt")


def test_a_file_that_is_cut_short_or_no_raster_is_named(tmp_path):
    file = write_raster(tmp_path / "a.tif", np.ones((200, 200)))
    file.write_bytes(file.read_bytes()[:50_000])
    with pytest.raises(WherenextError, match=r"a\.tif is damaged"):
        Raster(file).read(Window(0, 0, 200, 200))
    file.write_text("<VRTDataset/>")
    with pytest.raises(WherenextError, match=r"a\.tif cannot be read"):
        Raster(file)
