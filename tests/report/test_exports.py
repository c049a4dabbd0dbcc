import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest

from tests.simulated import campaign_on, field
from wherenext import WherenextError

AWKWARD = ["007", "7", "=1+1", "<script>alert(1)</script>", "@home", "Æ & ø", "1e5", "-x"]


def awkward(**settings):
    return campaign_on(field(8).assign(site_id=AWKWARD), **settings)


@pytest.mark.parametrize(
    ("suffix", "layer", "name"),
    [("gpx", "waypoints", "name"), ("kml", "picks", "Name"), ("gpkg", "picks", "site_id"), ("geojson", 0, "site_id")],
)
def test_gdal_reads_back_the_ids_and_positions(tmp_path, suffix, layer, name):
    pytest.importorskip("pyvrp")
    picks = awkward(start=(5.2, 52.1)).suggest(8, output=(path := tmp_path / f"picks.{suffix}"))
    back = pyogrio.read_dataframe(path, layer=layer)
    assert back[name].tolist() == picks["site_id"].tolist()
    assert np.allclose(back.get_coordinates(), picks[["lon", "lat"]], atol=1e-7, rtol=0)
    assert list(tmp_path.iterdir()) == [path]
    if suffix != "geojson":
        assert len(pyogrio.read_dataframe(path, layer="routes").get_coordinates()) == 10


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_gdal_reads_the_tables_too(tmp_path, suffix):
    picks = campaign_on(field()).suggest(8, output=(path := tmp_path / f"picks.{suffix}"))
    back = pyogrio.read_dataframe(path)
    assert back["site_id"].tolist() == picks["site_id"].tolist()
    assert np.allclose(back[["lon", "lat"]].astype(float), picks[["lon", "lat"]], atol=1e-7, rtol=0)


def test_a_workbook_holds_no_formula_and_is_recorded_once_filled_in(tmp_path):
    picks = (campaign := awkward()).suggest(8, output=(path := tmp_path / "sheet.xlsx"))
    book = openpyxl.load_workbook(path)
    heads, *rows = book.active.iter_rows()
    assert all(cell.data_type != "f" for row in rows for cell in row)
    for number, row in enumerate(rows[:6]):
        row[[cell.value for cell in heads].index("result")].value = "25" if number % 2 else "<1"
    book.save(path)
    with pytest.raises(WherenextError, match="not recorded"):
        campaign.export(path)
    campaign.record(path)
    outcomes = campaign.results().set_index("site_id")["outcome"]
    assert outcomes[picks["site_id"][:6]].tolist() == ["miss", "find"] * 3
    assert campaign.status()["pending"] == 2


def test_a_csv_sheet_guards_formulas_and_its_ids_survive(tmp_path):
    (campaign := awkward()).suggest(8, output=(path := tmp_path / "sheet.csv"))
    sheet = pd.read_csv(path, dtype=str)
    assert not sheet["site_id"].str.match("[=@+-]").any()
    sheet.assign(result="25").to_csv(path, index=False)
    assert campaign.record(path)["finds"] == 8
    assert set(campaign.results()["site_id"]) == set(AWKWARD)


def test_a_laboratory_may_report_the_sample_ids_alone(tmp_path):
    picks = (campaign := awkward()).suggest(3, output=(path := tmp_path / "sheet.csv"))
    campaign.record(pd.read_csv(path)[["sample_id"]].assign(result=[50, 1, 1]))
    assert campaign.results().query("outcome == 'find'")["site_id"].tolist() == [picks["site_id"][0]]


def test_a_file_that_cannot_be_saved_leaves_no_pick_pending(tmp_path):
    with pytest.raises(WherenextError, match="no folder"):
        (campaign := awkward()).suggest(3, output=tmp_path / "nowhere" / "picks.gpx")
    assert campaign.status()["pending"] == 0


@pytest.mark.parametrize("column", ["result", "notes"])
def test_a_sheet_that_was_written_on_is_kept_even_if_it_cannot_be_recorded(tmp_path, column):
    (campaign := awkward()).suggest(3, output=(path := tmp_path / "sheet.csv"))
    pd.read_csv(path, dtype=str).assign(**{column: "see the lab"}).to_csv(path, index=False)
    with pytest.raises(WherenextError, match="not recorded"):
        campaign.suggest(3, output=path)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "gpkg", "geojson", "parquet", "gpx"])
def test_an_earlier_export_is_replaced(tmp_path, suffix):
    campaign, path = campaign_on(field(20)), tmp_path / f"out.{suffix}"
    campaign.record(campaign.suggest(2, output=path)[["site_id"]].assign(result=20))
    for what in ("pending", "results", "results", "predictions", "concepts", "concepts"):
        assert len(campaign.export(path, what)) == {"pending": 0, "results": 2}.get(what, 20)


@pytest.mark.parametrize("columns", [["site_id", "lon", "lat", "driver"], ["site_id", "result"]])
def test_a_table_that_is_no_export_is_kept(tmp_path, columns):
    field()[columns].to_csv(path := tmp_path / "mine.csv", index=False)
    with pytest.raises(WherenextError, match="not an export"):
        campaign_on(field()).suggest(3, output=path)
