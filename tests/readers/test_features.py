import zipfile

import geopandas
import pytest
import shapely

from tests.geodata import write_shapes
from wherenext.core.errors import WherenextError
from wherenext.core.layers import Mask
from wherenext.readers.features import read_features
from wherenext.readers.fingerprints import fingerprint

POINTS = shapely.points([(-83, 42), (-84, 43)])


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "fgb", "kml", "zip", "csv"])
def test_each_format_gives_the_same_shapes_and_labels(tmp_path, suffix):
    file = tmp_path / f"a.{suffix}"
    if suffix == "csv":
        file.write_text("Plants\n\nNAME;Latitude;Longitude\nb;42,0;-83,0\nc;43,0;-84,0\n")
    elif suffix == "zip":
        write_shapes(tmp_path / "a.shp", POINTS, 4326, name=["b", "c"])
        with zipfile.ZipFile(file, "w") as archive:
            for part in ("shp", "shx", "dbf", "prj"):
                archive.write(tmp_path / f"a.{part}", f"folder/a.{part}")
    else:
        write_shapes(file, POINTS, 4326, name=["b", "c"])
    features = read_features(Mask(path=file))
    assert dict(zip(features.labels("name"), features.geometries, strict=True)) == {"b": POINTS[0], "c": POINTS[1]}


def test_labels_stay_with_their_shapes_when_a_row_has_no_position(tmp_path, caplog):
    file = write_shapes(tmp_path / "a.gpkg", [POINTS[0], None, POINTS[1]], 4326, kind=[None, "b", "c"])
    assert read_features(Mask(path=file)).labels("kind").tolist() == ["", "c"]
    assert "1 row with no position (row 2)" in caplog.text


def test_one_of_several_layers_must_be_named(tmp_path):
    file = write_shapes(tmp_path / "a.gpkg", POINTS, 4326)
    geopandas.GeoDataFrame(geometry=POINTS[:1], crs=4326).to_file(file, layer="wells")
    assert len(read_features(Mask(path=file, sheet="Wells")).geometries) == 1
    with pytest.raises(WherenextError, match="holds several layers: it has a, wells"):
        read_features(Mask(path=file))


def test_a_polygon_that_crosses_itself_is_mended(tmp_path):
    bow = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    assert read_features(Mask(path=write_shapes(tmp_path / "a.gpkg", [bow]))).geometries[0].area == 2


def test_a_shapefiles_columns_count_in_its_fingerprint(tmp_path):
    prints = {fingerprint(write_shapes(tmp_path / "a.shp", POINTS, 4326, kind=[kind] * 2)) for kind in "aab"}
    assert len(prints) == 2
