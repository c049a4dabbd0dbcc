"""Laboratory files in a campaign: questions, remembered answers, bottle ids and the account."""

import json

import pandas as pd
import pytest

from wherenext import Campaign, WherenextError
from wherenext.cli.main import main
from wherenext.replay.race import race

SITES = pd.DataFrame({"site_id": ["A", "B", "C", "007", "=D"], "lon": [5.0, 5.1, 5.2, 5.3, 5.4], "lat": 52.0})


def start(path=None, target="PFOS > 4 ng/L", **settings):
    return Campaign.create(path, sites=SITES, target=target, budget=5, strategy="random", **settings)


def table(header, *rows):
    return pd.DataFrame([row.split(",") for row in rows], columns=header.split(","))


def outcomes(campaign):
    return dict(campaign.results()[["site_id", "outcome"]].values)


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for title, sheet in sheets.items():
            sheet.to_excel(book, sheet_name=title, index=False)
    return path


def test_every_row_is_accounted_for_and_a_dry_run_stores_nothing():
    campaign = start()
    campaign.record(table("site,sample,PFOS (ng/L)", "A,1,9"))
    rows = table(
        "site,sample,type,matrix,analyte,result,unit",
        "A,1,,water,PFOS,9,ng/L", "B,2,,water,PFOS,<2,ng/L", "B,2,,water,PFOA,50,ng/L",
        "B,3,field blank,water,PFOS,8,ng/L",
        "B,2,,water,13C8-PFOS,98,%", "B,4,,fish,PFOS,30,ng/g", "C,5,,water,PFOS,void,ng/L", "7,6,,water,PFOS,9,ng/L",
        "007,7,,water,PFOS,,ng/L",
    )  # fmt: skip
    dry = campaign.record(rows, dry_run=True)
    assert outcomes(campaign) == {"A": "find"}
    assert campaign.record(rows) == dry
    assert dry["account"] == {
        "file": "the table", "rows": 9, "used": 1, "already_recorded": 1, "unknown_site": 1, "rejected": 1,
        "no_result": 1, "another_medium": 1, "another_analyte": 1, "quality_control": 2, "notes": [],
    }  # fmt: skip
    assert outcomes(campaign) == {"A": "find", "B": "miss"}
    campaign.update(target="PFOA > 4 ng/L")
    assert outcomes(campaign) == {"B": "find"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (table("site_id,result", "A,9", "B,high"), "row 2"),
        (table("site_id,result", "X,9"), "none of its ids"),
        (table("site_id,result", "A,"), "nothing is recorded"),
        (table("site_id,PFOA (ng/L)", "A,9"), "column for PFOS"),
        (table("site_id,analyte,result,unit", "A,PFOSA,9,ng/L"), "no analyte named PFOS.*PFOSA"),
        (table("site_id,PFOS", "A,9"), "--unit"),
        (table("site_id,PFOS (gr/gal)", "A,9"), "gr/gal.*--unit"),
        (table("site_id,result,unit", "A,9,ng/L", "B,9,"), "row 2.*--unit"),
        (table("site_id,PFOS (ng/g)", "A,9"), "never converted"),
        (table("site_id,analyte,result,Units 1,Units 2", "A,PFOS,9,ng/L,ppb"), "--column unit"),
        (table("site_id,analyte,result,final result,unit", "A,PFOS,9,90,ng/L"), "--column value"),
        (table("upper,lower,PFOS (ng/L)", "A,B,9"), "--column site"),
    ],
)
def test_a_file_in_doubt_asks_and_changes_nothing(rows, message):
    campaign = start()
    with pytest.raises(WherenextError, match=message):
        campaign.record(rows)
    assert len(campaign.log()) == 1


def test_a_unit_is_remembered_for_files_of_the_same_layout_only_and_never_overrules(tmp_path):
    start(tmp_path / "c.wn").record(table("site_id,PFOS", "A,0.009"), unit="µg/L")
    campaign = Campaign.open(tmp_path / "c.wn")
    campaign.record(table("site_id,PFOS", "B,0.005"))
    with pytest.raises(WherenextError, match="--unit"):
        campaign.record(table("Well,Date,PFOS", "C,2024-05-01,3"))
    campaign.record(table("site_id,PFOS (ng/L)", "C,3"), unit="µg/L")
    assert outcomes(campaign) == {"A": "find", "B": "find", "C": "miss"}


def test_a_sheet_and_a_medium_are_asked_for_once(tmp_path):
    def book(site):
        rows = table("site,matrix,analyte,result,unit", f"{site},fish,PFOS,9,ng/g", f"{site},sediment,PFOS,1,ng/g")
        return workbook(tmp_path / f"{site}.xlsx", Draft=rows.assign(result=99), Final=rows)

    campaign = start(target="PFOS > 4 ng/g")
    with pytest.raises(WherenextError, match="--sheet"):
        campaign.record(book("A"))
    with pytest.raises(WherenextError, match="--medium"):
        campaign.record(book("A"), sheet="final")
    campaign.record(book("A"), sheet="final", medium="sediment")
    campaign.record(book("B"))
    assert outcomes(campaign) == {"A": "miss", "B": "miss"}


def test_sheets_that_answer_different_parts_of_the_target_are_read_together(tmp_path):
    path = workbook(tmp_path / "l.xlsx", PFAS=table("site,PFOS (ng/L)", "A,9"), Metals=table("site,As (ug/L)", "A,20"))
    assert start(target="PFOS > 4 ng/L and us-arsenic").record(path)["finds"] == 1


def test_a_second_medium_is_refused_in_a_later_file_too():
    campaign = start(target="PFOS > 4 ng/g")
    campaign.record(table("site,matrix,PFOS (ng/g)", "A,fish,9"))
    with pytest.raises(WherenextError, match="sediment and tissue"):
        campaign.record(table("site,matrix,PFOS (ng/g)", "B,sediment,9"))


BOTTLES = table(
    "Sample ID,Analyte,Result,Units", "A,PFOS,9,ng/L", "b7,PFOS,<2,ng/L", "b8,PFOS,30,ng/L", "b9,PFOS,30,ng/L"
)
CROSSWALK = table("bottle,site", "B7,B", "B8,C", "B9,Field blank")


def test_bottle_ids_matched_later_give_what_a_crosswalk_gives_at_once():
    at_once, later, again = start(), start(), start()
    assert at_once.record(BOTTLES, ids=CROSSWALK)["account"]["quality_control"] == 1
    assert later.record(BOTTLES)["unknown"] == again.record(BOTTLES)["unknown"] == ["b7", "b8", "b9"]
    assert later.status()["spent"] == 1
    assert later.match(CROSSWALK)["sites"] == again.record(BOTTLES, ids=CROSSWALK)["sites"] == 2
    for campaign in (at_once, later, again):
        assert outcomes(campaign) == {"A": "find", "B": "miss", "C": "find"}
        assert campaign.status()["spent"] == 3
        assert campaign.record(BOTTLES, ids=CROSSWALK)["account"]["already_recorded"] == 3
        assert set(campaign.measurements().query("~matched")["site_id"]) <= {"b9"}


def test_a_crosswalk_that_gives_a_bottle_two_sites_is_refused():
    with pytest.raises(WherenextError, match="rows 1, 2"):
        start().record(BOTTLES, ids=table("bottle,site", "b7,B", "b7,C"))


def test_an_id_outranks_coordinates_and_a_disagreement_is_reported(caplog):
    campaign = start()
    taken = campaign.record(table("site_id,lon,lat,result", "A,5.1,52,9", "c,5.2,52,1", "'=D,5.4,52,1"))
    assert outcomes(campaign) == {"A": "find", "C": "miss", "=D": "miss"}
    assert taken["misplaced"] == ["A"] and "A (6.9 km)" in caplog.text


def test_samples_with_ids_of_their_own_are_placed_by_their_coordinates():
    campaign = start()
    campaign.record(table("sample_id,lon,lat,result", "s1,5.1,52,9"))
    assert outcomes(campaign) == {"B": "find"}


def test_a_rejected_result_leaves_its_site_pending():
    campaign = start()
    campaign.suggest(5)
    campaign.record(table("site_id,result", "A,rejected"))
    assert campaign.status()["pending"] == 5
    assert campaign.record(table("site_id,result", "A,9"))["finds"] == 1


def test_a_laboratory_file_serves_as_a_site_table_and_as_a_replay(tmp_path):
    rows = [f"S{n},{5 + n / 100},52,{name},{n},ng/L,{n % 3}" for n in range(20) for name in ("PFOS", "PFOA")]
    path = workbook(tmp_path / "l.xlsx", Data=table("Site,Longitude,Latitude,Analyte,Result,Units,Dilution", *rows))
    campaign = Campaign.create(None, sites=path, target="PFOS > 14 ng/L", budget=5, strategy="random")
    assert campaign.concepts().shape == (20, 1) and campaign.results().empty
    raced = race(path, target="PFOS > 14 ng/L", budget=5, strategies="random", seeds=1)
    assert raced.case.answers.base_rate == 0.25


def test_the_command_line_prints_the_account(tmp_path, capsys):
    start(tmp_path / "c.wn")
    table("Pt,PFOS", "A,9", "Z,1").to_csv(tmp_path / "l.csv", index=False)
    command = ["record", str(tmp_path / "c.wn"), str(tmp_path / "l.csv"), "--unit", "ppt", "--column", "site=Pt"]
    for extra in ("--dry-run", "--json"):
        with pytest.raises(SystemExit, match="0"):
            main([*command, extra])
    text, _, data = capsys.readouterr().out.partition("{")
    assert "1  unknown site (row 3)" in text and "Would record 1 site: 1 find" in text
    assert json.loads("{" + data)["account"]["used"] == 1
