"""Files in which W1 would be taken for a find, or W2 for a miss, by a careless reading."""

import openpyxl
import pandas as pd
import pytest

from wherenext import Campaign, WherenextError

LONG = "Site,Analyte,Result,Units,{}\nW1,PFOS,2,ng/L,{}\nW2,PFOS,90,ng/L,{}\nW1,PFOS,80,ng/L,{}"
FLAGGED = "Site,Analyte,Value,Units,{}\nW1,PFOS,20,ng/L,{}\nW2,PFOS,90,ng/L,{}"
CONTROLS = {
    "a column QC": LONG.format("QC", "Sample", "Sample", "Field Blank"),
    "a column of blanks": LONG.format("Field Blank", "No", "No", "Yes"),
    "an amount spiked": LONG.format("Spike Added", "", "", "80"),
    **{code: LONG.format("Sample_Type", "Normal", "Normal", code) for code in ("Field_B", "Trip_S", "FBLK")},
    **{name: LONG.format("Sample ID", "S1", "S2", name) for name in ("FB060124", "EB060124", "DI water")},
    "a block of blanks": "Site,PFOS (ng/L)\nW1,2\n\nField blanks\nW1,80\n\nField samples\nW2,90",
    "a block of spikes": "Site,Analyte,Result,Units\nW1,PFOS,2,ng/L\nW2,PFOS,90,ng/L\n\n"
    "QUALITY CONTROL - Matrix Spikes\nSite,Analyte,Result,Units\nW1,PFOS,80,ng/L",
    "one blank with no result": "Site,PFOS (ng/L)\nW1,2\nField blank,\nW2,90",
}
NON_DETECTS = {
    "<MDL": FLAGGED.format("<MDL", "Yes", "No"),
    "a comment": FLAGGED.format("Comments", "Not detected", "not detected in the blank"),
    "a formatted copy": FLAGGED.format("Formatted", "<20", "90"),
    "UI": FLAGGED.format("Qualifier", "UI", "I"),
    "wide <LOD": "Site,PFOS (ng/L),PFOS <LOD\nW1,20,TRUE\nW2,90,FALSE",
    "limits in the last row": "Site,PFOS (ng/L)\nW2,90\nW1,ND\nReporting limit,20",
}
OTHERS = {
    "a footnote": "Site,result\nW1,0.002\nW2,0.09\n\nAll concentrations in ug/L",
    "a nameless column of units": "Site,result,\nW1,0.002,ug/L\nW2,0.09,ug/L",
    "units under another name": "Site,result,Einheit\nW1,0.002,ug/L\nW2,0.09,ug/L",
    "ND in the first row": "Site,PFOS (ng/L)\nW1,ND\nW2,90",
    "a note from the field": FLAGGED.format("Notes", "", "rejected first bottle").replace("20", "2"),
}


def wells(**settings):
    sites = pd.DataFrame({"site_id": ["W1", "W2"], "lon": [5.0, 5.1], "lat": 52.0})
    return Campaign.create(None, sites, target="PFOS > 12 ng/L", budget=9, strategy="random", **settings)


def outcomes(campaign):
    return campaign.results().set_index("site_id")["outcome"].to_dict()


def table(**columns):
    return pd.DataFrame(columns)


@pytest.mark.parametrize("name", [*CONTROLS, *NON_DETECTS, *OTHERS])
def test_the_trap_is_avoided(name, tmp_path):
    (tmp_path / "lab.csv").write_text((CONTROLS | NON_DETECTS | OTHERS)[name], "utf-8")
    (campaign := wells()).record(tmp_path / "lab.csv")
    assert outcomes(campaign) == {"W1": "inconclusive" if name in NON_DETECTS else "miss", "W2": "find"}


@pytest.mark.parametrize("formats", [('"<"0.0', "0.0"), ('0" U"', "General"), ('[<=20]"<"0;0.0',) * 2])
def test_a_workbook_is_read_as_it_is_shown_and_without_its_sheet_of_blanks(formats, tmp_path):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, [("W1", 20), ("W2", 90)]), (book.create_sheet("Field Blanks"), [("W1", 80)])):
        for row in [("Site", "PFOS (ng/L)"), *rows]:
            sheet.append(row)
    book.active["B2"].number_format, book.active["B3"].number_format = formats
    book.save(tmp_path / "lab.xlsx")
    (campaign := wells()).record(tmp_path / "lab.xlsx", sheet="*")
    assert outcomes(campaign) == {"W1": "inconclusive", "W2": "find"}


def test_an_earlier_unit_is_never_assumed_for_a_bare_result():
    campaign = wells(history=table(site_id=["W2"], result=[0.09]), unit="ug/L")
    with pytest.raises(WherenextError, match="--unit"):
        campaign.record(table(site_id=["W1"], result=[5]))
    campaign.record(table(site_id=["W1"], result=[5], unit="ng/L"))
    assert outcomes(campaign) == {"W1": "miss", "W2": "find"}


def test_a_correction_without_a_sample_id_replaces_the_only_sample_or_asks():
    (campaign := wells()).record(table(site_id=["W1", "W2", "W2"], sample_id=["a", "b", "c"], result=50))
    campaign.record(table(site_id=["W1"], result=[5]), correct=True)
    with pytest.raises(WherenextError, match=r"several samples \(b, c\)"):
        campaign.record(table(site_id=["W2"], result=[5]), correct=True)
    assert outcomes(campaign) == {"W1": "miss", "W2": "find"}


def test_swapped_bottles_are_moved_and_not_copied():
    campaign, results = wells(), table(sample_id=["B1", "B2"], result=[50, 2])
    campaign.record(results, ids=table(bottle=["B1", "B2"], site_id=["W1", "W2"]))
    fixed = table(bottle=["B1", "B2"], site_id=["W2", "W1"])
    with pytest.raises(WherenextError, match="another site"):
        campaign.record(results, ids=fixed)
    campaign.record(results, ids=fixed, correct=True)
    assert outcomes(campaign) == {"W1": "miss", "W2": "find"}
    assert campaign.status()["spent"] == 2
