import io
import struct
import zlib

import numpy as np
import pytest
import rasterio
from PIL import Image

from wherenext import WherenextError
from wherenext.core.grid import Grid
from wherenext.readers.pictures import cut, picture_size, read_picture, to_png

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
PICTURE = np.random.default_rng(0).integers(0, 256, (12, 18, 3), np.uint8)


@pytest.mark.parametrize("suffix", ["png", "TIF", "bmp"])
def test_a_file_gives_its_pixels(suffix, tmp_path):
    Image.fromarray(PICTURE).save(path := tmp_path / f"a.{suffix}")
    assert picture_size(path) == (18, 12)
    np.testing.assert_array_equal(read_picture(path, 100), PICTURE)
    assert read_picture(path, 9).shape == (6, 9, 3)


def test_shares_of_white_and_an_alpha_band_give_the_same_picture():
    np.testing.assert_array_equal(read_picture(PICTURE / 255, 100), PICTURE)
    np.testing.assert_array_equal(read_picture(np.dstack([PICTURE, PICTURE[..., 0]]), 100), PICTURE)


def test_a_photograph_is_turned_as_its_camera_noted(tmp_path):
    exif, left_white = Image.Exif(), np.zeros((16, 32), np.uint8)
    exif[0x0112], left_white[:, :16] = 6, 255
    Image.fromarray(left_white).save(path := tmp_path / "a.jpg", exif=exif)
    picture = read_picture(path, 100)
    assert picture_size(path) == (16, 32)
    assert picture[:16].min() > 240 > 15 > picture[16:].max()


def test_a_cell_holds_nothing_of_its_neighbours():
    changed = 255 - PICTURE
    changed[6:, 6:12] = PICTURE[6:, 6:12]
    same = (cut(PICTURE, Grid(2, 3), 20) == cut(changed, Grid(2, 3), 20)).all((1, 2, 3))
    assert same.tolist() == [False, False, False, False, True, False]


@pytest.mark.parametrize("side", [13_100, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = bytearray(to_png(PICTURE))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(WherenextError, match="over 170,000,000 pixels"):
        read_picture(bytes(png), 100)


def test_a_vast_tiff_is_refused_from_its_header(tmp_path):
    shape = {"width": 200_000, "height": 200_000, "count": 1, "dtype": "uint8", "blockxsize": 4096, "blockysize": 4096}
    rasterio.open(tmp_path / "a.tif", "w", tiled=True, sparse_ok=True, bigtiff="yes", **shape).close()
    with pytest.raises(WherenextError, match="over 10,000,000,000 pixels"):
        read_picture(tmp_path / "a.tif", 100)


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "bmp", "webp"])
def test_a_damaged_file_gives_a_picture_or_our_own_error(kind, tmp_path):
    Image.fromarray(PICTURE).save(buffer := io.BytesIO(), kind)
    rng, refused = np.random.default_rng(0), 0
    for trial in range(40):
        content = np.frombuffer(buffer.getvalue(), np.uint8).copy()
        content[rng.integers(120, size=2)] = rng.integers(256, size=2)
        (path := tmp_path / f"{trial}.{kind}").write_bytes(content[: rng.integers(len(content)) if trial % 2 else None])
        try:
            assert read_picture(path, 50).shape[2] == 3
        except WherenextError:
            refused += 1
    assert refused >= 10
