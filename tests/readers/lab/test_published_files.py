"""Five files as their publishers wrote them."""

import pandas as pd
import pytest

from wherenext import Campaign, WherenextError
from wherenext.core.target import parse_target
from wherenext.readers.results import ReadOptions, read_results


def read(path, text, **options):
    target = parse_target(text)
    file = read_results(path, target, None, ReadOptions(**options))
    counts = {fate: count for fate, count in file.account.counts().items() if count}
    states = file.measurements.query("analyte == @target.names[0]")["state"].value_counts().to_dict()
    return file, counts, states, target.judge(file.measurements)["outcome"].value_counts().to_dict()


def test_epas_lakes_workbook(real_data):
    file, counts, states, outcomes = read(real_data / "lab/epa_nla2022_pfas.xlsx", "PFOS > 10 ng/g")
    assert counts == {"used": 413, "another analyte": 16_107}
    assert (states, outcomes) == ({"detected": 357, "below": 56}, {"miss": 351, "find": 62})
    assert file.places["lon"].notna().all() and file.measurements["analyte"].nunique() == 40


def test_massdeps_workbook_needs_no_sheet_named_for_a_target_in_water(real_data):
    file, counts, states, outcomes = read(real_data / "lab/massdep_pfas_fish_water.xlsx", "PFOS > 4 ng/L")
    assert counts == {"used": 65, "rejected": 1, "another analyte": 2574}
    assert (states, outcomes) == ({"detected": 51, "below": 14, "rejected": 1}, {"miss": 32, "find": 20})
    sites = file.places.set_index("site_id")
    sites.loc[["13", "24"], "lon"] += 0.5
    taken = Campaign.create(None, sites=sites, target="PFOS > 4 ng/L", budget=60, strategy="random").record(
        real_data / "lab/massdep_pfas_fish_water.xlsx"
    )
    assert (taken["sites"], taken["finds"], set(taken["misplaced"][:2])) == (52, 20, {"13", "24"})


def test_usgs_pairs_need_their_unit_named(real_data):
    path = real_data / "lab/usgs_remark_value_pairs.csv"
    with pytest.raises(WherenextError, match="--unit"):
        read(path, "PFOS > 4 ng/L")
    file, counts, _, outcomes = read(path, "PFOS > 4 ng/L", unit="ng/L")
    assert (counts, outcomes) == ({"used": 254}, {"miss": 155, "find": 68, "inconclusive": 31})
    assert (
        file.measurements.query("analyte == 'PFBS'")["state"].value_counts()["below"] == 151
    )  # its column is misspelt


def test_the_portals_two_formats(real_data):
    path = real_data / "lab/wqp_resultphyschem.csv"
    _, counts, states, outcomes = read(path, "CFC-12 > 0.5 µg/L")
    assert counts == {"used": 37, "another analyte": 234, "quality control": 4}
    rows = pd.read_csv(path).query("CharacteristicName == 'CFC-12' and ~ActivityTypeCode.str.contains('Blank')")
    assert states["detected"] == rows["ResultMeasureValue"].count()
    assert outcomes["find"] == rows.query("ResultMeasureValue > 0.5")["MonitoringLocationIdentifier"].nunique()
    _, counts, _, outcomes = read(real_data / "lab/usgs_samples_wqx3.txt", "us-nitrate")
    assert (counts, outcomes) == ({"used": 2, "another analyte": 65}, {"miss": 1})
