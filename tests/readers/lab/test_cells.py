"""What one cell, its qualifier and its limits come to."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wherenext.core.errors import WherenextError
from wherenext.core.measurements import in_words
from wherenext.core.target import parse_target
from wherenext.readers.results import read_results


def read(cell, target="x > 4", **columns):
    file = read_results(
        pd.DataFrame([{"site_id": "a", "analyte": "x", "result": cell, **columns}]), parse_target(target)
    )
    return [in_words(row.state, row.value, "", "") for row in file.measurements.itertuples()]


CELLS = {
    "<0.2": ["<0.2", "< 0.2", "≤0.2", "0.2 U", "0.2U", "U 0.2", "0.2 UJ", "<0.2 U", "ND (0.2)", "ND<0.2", "ND(<0.2)",
             "<0,2", "less than 0.2", "LT 0.2", "<MDL (0.2)", "<2E-1", "<.2", "ND @ 0.2", "&lt;0.2", "BDL (0.2)"],
    "ND": ["ND", "nd", "N.D.", "N/D", "Non-detect", "Not Detected", "*Non-detect", "BDL", "<MDL", "<LOQ", "< RL", "U",
           "Below detection limit", "BRL", "absent", "ND U", "<DL", "Below LOD"],
    "12.5": ["12.5", " 12.5 ", "12,5", "12.5 J", "12.5J", "E12.5", "12.5*", "12.5 JB", "1.25E+01",
             "=12.5", "12.5 (J)", 12.5],
    ">200": [">200", "> 200", "≥200", "greater than 200"],
    "rejected": ["##", "R", "12.5 R", "Rejected", "void", "Sample lost", "NQ", "#VALUE!", "analysis failed"],
}  # fmt: skip


@pytest.mark.parametrize(("meaning", "cell"), [(meaning, cell) for meaning in CELLS for cell in CELLS[meaning]])
def test_a_cell_is_read_in_all_its_spellings(meaning, cell):
    assert read(cell) == [meaning]


@pytest.mark.parametrize("cell", ["", "NA", "NS", "not sampled", "--", "-9999", "pending", None])
def test_a_missing_result_is_no_non_detect(cell):
    assert read(cell, RL=2) == []


@pytest.mark.parametrize("cell", ["high", "5-10", "12 or so", "1.2.3", "yes", "O.5", "see note 3", "2024-05-01"])
def test_a_cell_that_is_not_understood_stops_the_import(cell):
    with pytest.raises(WherenextError, match=r"row 1.*cannot be read"):
        read(cell)


@pytest.mark.parametrize(
    ("cell", "columns", "meaning"),
    [
        (5, {"qualifier": "K"}, "<5"),
        (5, {"qualifier": "K J"}, "5"),
        (5, {"qualifier": "U *+ cn"}, "<5"),
        (5, {"qualifier": "J, B"}, "5"),
        (5, {"qualifier": "n"}, "5"),
        (5, {"qualifier": "UR"}, "rejected"),
        (5, {"lab_qualifier": "J", "validator_qualifier": "U"}, "<5"),
        (5, {"status": "Rejected"}, "rejected"),
        (5, {"comment": "Result rejected by QA"}, "rejected"),
        (5, {"comment": "blank was non-detect"}, "5"),
        (5, {"qualifier": "Estimated; R is not applied"}, "5"),
        (None, {"comment": "changed to non-detect", "RL": 2}, "<2"),
        (0, {"qualifier": "U", "RL": 2}, "<2"),
        (1, {"qualifier": "U", "RL": 2}, "<2"),
        ("<MDL", {"MDL": 0.5, "RL": 2}, "<0.5"),
        ("<RL", {"MDL": 0.5, "RL": 2}, "<2"),
        ("ND", {"MDL": 0.5, "RL": 2}, "<2"),
        ("<1", {"RL": 2}, "<1"),
        (None, {"detection condition": "Present Above Quantification Limit", "RL": 200}, ">200"),
        (None, {"detection condition": "Present Below Quantification Limit", "RL": 2}, "present, <2"),
    ],
)
def test_qualifiers_and_limits_beside_a_cell(cell, columns, meaning):
    assert read(cell, **columns) == [meaning]


def test_a_laboratory_that_reports_estimates_has_non_detects_below_its_detection_limit():
    rows = pd.DataFrame({"site_id": ["a", "b"], "analyte": "x", "result": ["ND", "1.1"], "MDL": 0.5, "RL": 2})
    assert read_results(rows, parse_target("x > 4")).measurements["value"].tolist() == [0.5, 1.1]


@pytest.mark.parametrize(
    ("cell", "outcome"), [(True, "find"), ("No", "miss"), (3, "find"), ("present", "find"), (0, "miss")]
)
def test_presence_is_answered_by_a_count_or_a_word(cell, outcome):
    target = parse_target("small-vehicle")
    file = read_results(pd.DataFrame({"site_id": ["a"], "result": [cell]}), target)
    assert target.judge(file.measurements)["outcome"].item() == outcome


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"<>()., -*eUJ", "ND", "5", "00", "ng/L", "٣"]), max_size=5).map("".join))
def test_no_cell_with_a_less_than_sign_is_ever_a_detection(cell):
    try:
        meanings = read("<" + cell)
    except WherenextError:
        return
    assert all(meaning.startswith(("<", "ND", "rejected")) for meaning in meanings)
