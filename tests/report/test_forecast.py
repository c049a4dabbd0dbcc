import numpy as np
import pandas as pd
import pytest
import rasterio
from matplotlib.image import imread

from tests.geodata import centres, write_raster
from wherenext import Campaign, WherenextError


@pytest.fixture
def history():
    lon, lat = centres(2, [10, 300, 590])
    return pd.DataFrame({"lon": lon, "lat": lat, "result": [1, 4, 20]})


@pytest.fixture
def area(tmp_path):
    cells = np.tile(np.arange(600.0), (5, 1))
    cells[0, :50] = np.nan
    return write_raster(tmp_path / "area.tif", cells)


def test_an_areas_map_is_a_cog_of_what_predict_gives_with_no_data_off_the_sites(tmp_path, area, history):
    campaign = Campaign.create(tmp_path / "c.wn", area=area, target="result > 10", budget=9, history=history)
    paths = campaign.map()
    assert [path.name for path in paths.values()] == ["c_probability.tif", "c_uncertainty.tif", "c.png"]
    predicted = campaign.predict()
    expected = np.full((5, 600), np.nan)
    expected[tuple(predicted["site_id"].str.extract(r"r(\d+)c(\d+)").astype(int).to_numpy().T)] = predicted[
        "probability"
    ]
    with rasterio.open(paths["probability"]) as file, rasterio.open(area) as source:
        assert (file.crs, file.transform) == (source.crs, source.transform)
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert file.overviews(1)
        assert np.isnan(file.nodata)
        np.testing.assert_allclose(file.read(1), expected, rtol=1e-4)
    with rasterio.open(paths["uncertainty"]) as file:
        assert 0 < np.nanmin(file.read(1)) < np.nanmax(file.read(1)) <= 0.5
    assert imread(paths["picture"]).std() > 0.1
    assert len(list(tmp_path.iterdir())) == 5


def test_a_tables_raster_has_data_only_at_its_sites(tmp_path, history):
    lon, lat = centres([2, 2, 2, 90], [10, 300, 590, 20])
    sites = pd.DataFrame({"site_id": list("abcd"), "lon": lon, "lat": lat})
    campaign = Campaign.create(None, sites, target="result > 10", budget=2, history=history)
    with rasterio.open(campaign.map(tmp_path / "m.tif")["probability"]) as file:
        cells = file.read(1)
    np.testing.assert_allclose(
        np.sort(cells[np.isfinite(cells)]), np.sort(campaign.predict()["probability"]), rtol=1e-5
    )
    assert list(campaign.map(tmp_path / "m.png")) == ["picture"]


def test_a_map_replaces_an_earlier_map_but_never_other_data(tmp_path, area):
    campaign, before = Campaign.create(None, area=area, target="result > 10", budget=9), area.read_bytes()
    assert campaign.map(tmp_path / "m.tif") == campaign.map(tmp_path / "m.tif")
    with pytest.raises(WherenextError, match="not a map from wherenext"):
        campaign.map(area)
    assert area.read_bytes() == before


def test_a_strategy_without_probabilities_draws_nothing(tmp_path, area):
    with pytest.raises(WherenextError, match="gives no probabilities"):
        Campaign.create(None, area=area, target="result > 10", budget=9, strategy="random").map(tmp_path / "m.png")
