import logging

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from tests.simulated import campaign_on, field
from wherenext import WherenextError
from wherenext.core.settings import Columns
from wherenext.core.table_pool import concept_table
from wherenext.core.target import parse_target
from wherenext.readers.sites import read_sites

TABLE = field(30).rename(columns={"dist_mill_km": "dist_km"}).assign(site_id=[f"{number:03}" for number in range(30)])
POINTS = gpd.GeoDataFrame(
    TABLE.drop(columns=["lon", "lat"]), geometry=gpd.points_from_xy(TABLE["lon"], TABLE["lat"]), crs=4326
)
CONCEPTS = ["driver", "decoy", "dist_km", "soil"]


def read(source, crs=None, target="result > 10", **columns):
    return read_sites(source, parse_target(target), crs, Columns(**columns)).pool


def concepts(pool):
    return concept_table(pool.concepts, pool.sites.values)


WRITERS = {
    "sites.csv": lambda path: TABLE.to_csv(path, index=False),
    "comma.csv": lambda path: TABLE.to_csv(path, index=False, sep=";", decimal=","),
    "sites.xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=2),
    "sites.parquet": lambda path: TABLE.to_parquet(path),
    "geo.parquet": lambda path: POINTS.to_crs(3035).to_parquet(path),
    "sites.gpkg": lambda path: POINTS.to_crs(32631).to_file(path),
    "sites.geojson": lambda path: POINTS.to_file(path),
    "sites.shp": lambda path: POINTS.to_crs(3857).to_file(path),
    "wkt.csv": lambda path: POINTS.to_csv(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_sites(name, tmp_path):
    WRITERS[name](tmp_path / name)
    pool = read(tmp_path / name)
    assert pool.site_ids.tolist() == TABLE["site_id"].tolist()
    np.testing.assert_allclose([pool.sites.lon, pool.sites.lat], TABLE[["lon", "lat"]].T, atol=1e-7)
    pd.testing.assert_frame_equal(concepts(pool).astype({"soil": "str"}), TABLE[CONCEPTS])


def test_x_and_y_need_their_coordinate_system():
    projected = POINTS.to_crs(32631).geometry
    table = TABLE.drop(columns=["lon", "lat"]).assign(Easting=projected.x, Northing=projected.y)
    with pytest.raises(WherenextError, match="--crs"):
        read(table)
    np.testing.assert_allclose(read(table, "EPSG:32631").sites.lon, TABLE["lon"])
    with pytest.raises(WherenextError, match="swapped"):
        read(table.rename(columns={"Easting": "y", "Northing": "x"}), "EPSG:32631")


def changed(row, **cells):
    table = TABLE.astype(object)
    table.loc[row - 2, list(cells)] = list(cells.values())
    return table


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (changed(5, lon=52.1, lat=5.2), "row 5.*swapped"),
        (changed(5, lon=-5.2), "row 5.*minus sign"),
        (changed(7, lat=None), "row 7: no position"),
        (changed(7, lon=0, lat=0), "row 7: no position"),
        (changed(9, lat=952), "row 9.*impossible"),
        (changed(9, lat="north"), "row 9: lat is 'north'"),
        (changed(4, site_id="000"), "rows 2 and 4: site_id is repeated"),
        (changed(4, site_id=None), "row 4: site_id is empty"),
        (TABLE.assign(lon=44.0, lat=-83 - TABLE["lon"] / 10), "swapped"),
        (TABLE.assign(lon=37.0, lat=-120.0), "swapped"),
        (TABLE.assign(cost=[5, 0] * 15), "rows 3, 5.*above 0"),
        (TABLE.drop(columns="lat"), "no coordinates"),
        (TABLE.drop(columns="site_id"), "--id-column"),
        (TABLE[:0], "no sites"),
    ],
)
def test_a_fault_is_named_with_its_file_and_rows(table, message, tmp_path):
    table.to_csv(tmp_path / "sites.csv", index=False)
    with pytest.raises(WherenextError, match=rf"sites\.csv.*{message}"):
        read(tmp_path / "sites.csv")


def test_true_outliers_and_the_antarctic_are_accepted():
    assert read(changed(5, lon=-63.0, lat=18.0)).sites.lon[3] == -63
    assert read(TABLE.assign(lat=-71.0), "EPSG:4326").sites.lat[0] == -71


def test_names_ids_dates_and_answers_are_not_concepts(caplog):
    extra = {
        "Site Name": [f"Pond {number}" for number in range(30)],
        "owner": [f"Farm {number % 20}" for number in range(30)],
        "OBJECTID": range(100, 160, 2),
        "Unnamed: 0": range(30),
        "visited": [f"2024-03-{number % 4 + 1:02}" for number in range(30)],
        "Sample Date": [45000, 45001] * 15,
        "PFOS (ng/L)": TABLE["driver"],
        "pfos_flag": ["U", "J"] * 15,
        "country": "NL",
    }
    with caplog.at_level(logging.INFO, "wherenext"):
        assert list(concepts(read(TABLE.assign(**extra), target="PFOS > 4 ng/L"))) == CONCEPTS
    assert all(name in caplog.text for name in [*extra, *CONCEPTS, "result"])


def test_the_user_can_choose_concepts_but_never_the_answer():
    assert list(concepts(read(TABLE, ignore=("Decoy",)))) == ["driver", "dist_km", "soil"]
    assert list(concepts(read(TABLE, concepts=("soil", "result")))) == ["soil"]
    assert read(TABLE.assign(rock=[3, 7] * 15), categorical=("rock",)).concepts[-1].classes == ("3", "7")
    with pytest.raises(WherenextError, match="no column 'sol'"):
        read(TABLE, ignore=("sol",))


def test_gaps_stay_gaps_and_classes_ignore_letter_case():
    table = TABLE.assign(
        depth=[-9999, "", "n/a", "unknown", *range(40, 92, 2)], soil=["Clay", "clay ", "", "SAND", "sand"] * 6
    )
    read_back = concepts(read(table))
    assert read_back["depth"].isna().tolist() == [True] * 4 + [False] * 26
    assert read_back["soil"].cat.codes[:5].tolist() == [0, 0, -1, 1, 1]


def test_numbers_that_all_carry_one_unit_are_numbers():
    sites = field(3).assign(depth=["12.5 m", "3m", "17 m"])
    assert campaign_on(sites).concepts()["depth"].tolist() == [12.5, 3, 17]
