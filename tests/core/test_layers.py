from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wherenext.core.errors import WherenextError
from wherenext.core.layers import Area, Layer


@pytest.mark.parametrize("path", [r"C:\GIS data\Air Ports.csv", "a, b/Air Ports.csv", "x=1/air-ports.CSV"])
def test_a_path_is_kept_whole_and_names_the_layer(path):
    layer = Layer.parse(f"Sources:{path}, by=type")
    assert (layer.kind, layer.path, layer.name, layer.by) == ("sources", path, "air_ports", "type")


def test_a_layer_and_an_area_come_back_from_json():
    layer = Layer(kind="values", path=Path("dem.tif"), radius=["1mi", 90], slope=True, higher="better")
    area = Area(path="county.gpkg", cell="0.1km", only="nlcd.tif,values=water", avoid=["a.shp", {"path": "b.shp"}])
    assert layer.radius == (1609.344, 90)
    assert Layer.model_validate_json(layer.model_dump_json()) == layer
    assert Area.parse(area.model_dump(mode="json", exclude_defaults=True)) == area
    assert area.with_paths(str.upper).avoid[1].path == "B.SHP"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("airports.csv", "does not begin with its kind"),
        (r"C:\airports.csv", "does not begin with its kind"),
        ("sources:a.csv,colour=red", "no option 'colour'. Its options: name, crs, by"),
        ("sources:a.csv,snap=30", "snap= does not apply to sources"),
        ("sources:a.csv,radius=-5", "radius=-5 will not do: a length is"),
        ("sources:a.csv,by=a,by=b", "twice"),
        ("values:", "path="),
    ],
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(WherenextError, match=said):
        Layer.parse(text)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from(["a.tif", ",", "=", "+", ",radius=", ",bands=", ",name=", ",self=", "1", "km", " ", ":"]))
)
def test_any_text_gives_a_layer_that_comes_back_or_a_message(pieces):
    with suppress(WherenextError):
        layer = Layer.parse("values:" + "".join(pieces))
        assert Layer.model_validate_json(layer.model_dump_json()) == layer
