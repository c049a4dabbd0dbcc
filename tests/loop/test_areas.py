import shutil

import numpy as np
import pandas as pd
import pytest
import shapely

from tests.geodata import NORTH, WEST, centres, lon_lat, write_raster, write_shapes
from wherenext import Campaign, WherenextError
from wherenext.core.ground import distance_m, to_xyz


@pytest.fixture
def gis(tmp_path):
    """A 60 by 80 area whose wetness rises to the east, and whose left half is a military base."""
    folder = tmp_path / "gis"
    folder.mkdir()
    write_raster(folder / "wet.tif", np.tile(np.arange(80.0), (60, 1)))
    write_shapes(folder / "base.gpkg", [shapely.box(WEST, NORTH - 1800, WEST + 1200, NORTH)])
    return folder


def create(gis, **more):
    given = {"area": gis / "wet.tif", "layers": [f"values:{gis}/wet.tif"], "target": "result > 60", "budget": 40}
    return Campaign.create(gis.parent / "c.wn", **given | more)


def at(east, south, result, **more):
    lon, lat = lon_lat(east, south)
    return pd.DataFrame({"lon": lon, "lat": lat, "result": result} | more)


def columns_of(picks):
    return picks["site_id"].str.split("c").str[1].astype(int)


def test_an_area_is_searched_by_coordinates_with_spacing_and_masks(gis):
    campaign = create(gis, avoid=gis / "base.gpkg", spacing=150, history=at([1300, 1700, 2000], 900, [43, 56, 66]))
    for _ in range(3):
        picks = Campaign.open(gis.parent / "c.wn").suggest(5)
        assert columns_of(picks).min() >= 40
        campaign.record(picks[["lon", "lat"]].assign(result=columns_of(picks)))
    xyz = to_xyz(*campaign.results()[["lon", "lat"]].to_numpy().T)
    assert np.sort(distance_m(xyz[:, None], xyz))[:, 1].min() >= 150
    assert campaign.status().items() >= {"sites": 2400, "done": 15, "pending": 0, "history": 3}.items()
    assert campaign.status()["finds"] >= 12


def test_spacing_defaults_to_a_stated_distance(gis, caplog):
    caplog.set_level("INFO", "wherenext")
    assert create(gis).log()["details"][0]["settings"]["spacing"] == 100
    assert "Samples are kept 100 m apart" in caplog.text


def test_a_sample_taken_a_little_off_its_pick_settles_the_pick_once(gis):
    campaign = create(gis, spacing=300, strategy="spread")
    (site_id,) = campaign.suggest(1)["site_id"]
    row, col = map(int, site_id[1:].split("c"))
    samples = at([col * 30 + 55, col * 30 + 15], [row * 30 + 15, row * 30 + 105], [70, 1])
    campaign.record(samples)
    assert campaign.record(samples)["sites"] == 0
    outcomes = campaign.results().set_index("site_id")["outcome"].to_dict()
    assert outcomes == {site_id: "find", f"r{row + 3}c{col}": "miss"}
    assert campaign.status()["pending"] == 0


def test_wells_with_their_own_names_in_one_cell_are_two_samples_of_it(gis):
    campaign = create(gis, history=at([5, 20, 9000], 10, [1, 99, 3], site_id=["A", "B", "far"]))
    assert campaign.results()[["site_id", "outcome", "samples"]].to_numpy().tolist() == [
        ["r0c0", "find", 2],
        ["far", "miss", 1],
    ]


def test_a_sample_just_inside_a_mask_goes_to_the_site_beside_it_and_one_far_off_is_refused(gis):
    campaign = create(gis, avoid=gis / "base.gpkg")
    campaign.record(at(1190, 45, 7))
    assert campaign.results()["site_id"].tolist() == ["r1c40"]
    with pytest.raises(WherenextError, match="none of its positions is at a site"):
        campaign.record(at(100, 45, 7, site_id="bottle 1"))


def test_a_new_mask_cancels_picks_in_it_and_keeps_its_results(gis):
    campaign = create(gis, strategy="spread", history=at(15, 15, 99))
    picks = campaign.suggest(8)
    campaign.update(avoid=gis / "base.gpkg")
    assert set(campaign.pending()["site_id"]) == set(picks["site_id"][columns_of(picks) >= 40]) != set(picks["site_id"])
    assert campaign.results()["outcome"].tolist() == ["find"]
    campaign.update(area=shutil.copy(gis / "wet.tif", gis / "again.tif"))
    assert campaign.status()["sites"] == 2400
    campaign.update(avoid=[])
    assert campaign.status()["sites"] == 4800
    with pytest.raises(WherenextError, match="ids already in use"):
        campaign.update(cell=60)


def test_moved_layers_are_named_and_update_points_to_them(gis):
    before = create(gis, avoid=gis / "base.gpkg", history=at([1300, 2000], 900, [43, 66])).suggest(3, dry_run=True)
    gis.rename(gis.parent / "moved")
    campaign = Campaign.open(gis.parent / "c.wn")
    campaign.skip("r0c79")
    campaign.cancel("r0c79")
    with pytest.raises(WherenextError, match=r"wet\.tif, which has moved or gone.*--files"):
        campaign.suggest(3)
    campaign.update(files=gis.parent)
    pd.testing.assert_frame_equal(campaign.suggest(3), before)


def test_a_changed_layer_is_refused_until_it_is_accepted(gis):
    create(gis)
    write_raster(gis / "wet.tif", np.full((60, 80), 7, np.uint8))
    campaign = Campaign.open(gis.parent / "c.wn")
    with pytest.raises(WherenextError, match="has changed"):
        campaign.concepts()
    campaign.update(layers=[f"values:{gis}/wet.tif"])
    assert (campaign.concepts()["wet"] == 7).all()


def test_the_sites_of_a_network_outlive_its_file(gis):
    river = write_shapes(gis / "river.gpkg", [shapely.LineString([(WEST + 7, NORTH - 9), (WEST + 2000, NORTH - 1111)])])
    picks = create(gis, area=river).suggest(3, dry_run=True)
    river.unlink()
    pd.testing.assert_frame_equal(Campaign.open(gis.parent / "c.wn").suggest(3), picks)


def test_past_a_size_predict_points_to_map(gis, monkeypatch):
    campaign = create(gis)
    assert len(campaign.predict()) == 4800
    monkeypatch.setattr("wherenext.campaign.MOST_CELLS_LISTED", 4799)
    with pytest.raises(WherenextError, match="wherenext map"):
        campaign.predict()


def test_sites_and_an_area_do_not_mix(gis):
    sites = pd.DataFrame(dict(zip(("lon", "lat"), centres([1, 2], [1, 2]), strict=True)))
    with pytest.raises(WherenextError, match="needs one of"):
        create(gis, sites=sites)
    with pytest.raises(WherenextError, match="--area"):
        create(gis, sites=sites, area=None, avoid=gis / "base.gpkg")
    with pytest.raises(WherenextError, match="takes no site table"):
        create(gis).update(sites=sites)
