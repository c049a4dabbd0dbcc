import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from wherenext.core.errors import WherenextError
from wherenext.core.measurements import measurements_of, no_measurements
from wherenext.core.target import parse_target


def measured(*rows, **columns):
    """Rows of (analyte, cell), at one site unless site_id is given."""
    cells = [str(cell) for _, cell in rows]
    states = [{"<": "below", "N": "below", ">": "above"}.get(cell[0], "detected") for cell in cells]
    values = [float(cell.lstrip("<>ND") or "nan") for cell in cells]
    defaults = {"site_id": "a", "unit": "ng/L", "analyte": [name for name, _ in rows], "state": states, "value": values}
    return measurements_of(len(rows), **defaults | columns)


def outcome(text, *rows, **columns):
    return parse_target(text).judge(measured(*rows, **columns))["outcome"].item()


@pytest.mark.parametrize(
    ("text", "cell", "expected", "low", "high"),
    [
        ("x > 4", 8, "find", 1, 1),
        ("x > 4", 4, "miss", 0, 0),
        ("x >= 4", 4, "find", 0, 0),
        ("x > 4", "<2", "miss", -1, -0.5),
        ("x >= 4", "<4", "miss", -1, 0),
        ("x > 4", "<10", "inconclusive", -1, 1.5),
        ("x > 4", "ND", "miss", -1, -1),
        ("x > 4", ">4", "find", 0, np.inf),
        ("x > 4", ">2", "inconclusive", -0.5, np.inf),
        ("x > 4", ">", "find", 0, np.inf),
        ("x < 4", 1, "find", 0.75, 0.75),
        ("4 > x", "<4", "find", 0, 1),
        ("x < 4", "<8", "inconclusive", -1, 1),
        ("x > -10", -5, "find", 0.5, 0.5),
        ("not x > 4", 8, "miss", -1, -1),
        ("2 < x < 6", 3, "find", 0.5, 0.5),
        ("x > 0", 0.1, "find", 1, 1),
        ("x > 0", "<5", "miss", -1, -1),
        ("x", 3, "find", 1, 1),
        ("x", 0, "miss", -1, -1),
        ("x", "<5", "miss", -1, -1),
        ("x in (11, 90)", 90, "find", 1, 1),
    ],
)
def test_one_result_against_one_condition(text, cell, expected, low, high):
    judged = parse_target(text).judge(measured(("x", cell))).iloc[0]
    assert (judged["outcome"], judged["low"], judged["high"]) == (expected, low, high)


def test_no_value_at_a_threshold_crosses_it_by_conversion():
    tenths = np.arange(1, 400)
    rows = measurements_of(
        399, site_id=tenths.astype(str), analyte="x", unit="µg/L", value=[float(f"{n}e-4") for n in tenths]
    )
    for tenth in tenths[::7]:
        for operator, count in ((">", 399 - tenth), (">=", 400 - tenth)):
            judged = parse_target(f"x {operator} {tenth / 10} ng/L").judge(rows)
            assert (judged["outcome"] == "find").sum() == count


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a/10 + b/5 > 1", lambda a, b: a / 10 + b / 5 > 1),
        ("0.1*a + 0.2*b >= 1", lambda a, b: a / 10 + b / 5 >= 1),
        ("a - b > 2", lambda a, b: a - b > 2),
        ("(a + b)/2 <= 4", lambda a, b: a + b <= 8),
        ("a > 4 or b >= 3", lambda a, b: a > 4 or b >= 3),
        ("a > 4 and b < 3", lambda a, b: a > 4 and b < 3),
    ],
)
def test_non_detects_in_sums_and_logic_agree_with_trying_the_ends_of_every_range(text, holds):
    cells = ["1", "3", "4", "7", "<1", "<3", "<4", "<7", ">4", ""]
    pairs = list(itertools.product(cells, cells))[:-1]
    tiny = Fraction(1, 1000)

    def ends(cell):
        if not cell:
            return [Fraction(0), Fraction(10**6)]
        number = Fraction(cell.lstrip("<>"))
        return {"<": [Fraction(0), number - tiny], ">": [number + tiny, Fraction(10**9)]}.get(cell[0], [number])

    rows = [(str(pair), name, cell) for pair in pairs for name, cell in zip("ab", pair, strict=True) if cell]
    judged = parse_target(text).judge(measured(*(row[1:] for row in rows), site_id=[row[0] for row in rows]))
    for pair, found in zip(pairs, judged["outcome"], strict=True):
        answers = {holds(a, b) for a in ends(pair[0]) for b in ends(pair[1])}
        if pair[0][:1] in (">", "") and pair[1][:1] in (">", "") and "-" in text:
            answers = {True, False}
        assert found == ("inconclusive" if len(answers) == 2 else "find" if answers.pop() else "miss"), pair


def test_the_hazard_index_needs_two_of_its_four_to_be_present():
    def index(*cells):
        return outcome("us-pfas-hazard-index", *zip(("PFHxS", "PFNA", "HFPO-DA", "PFBS"), cells, strict=True))

    assert index(6, 5, "<2", "<2") == "find"
    assert index(30, "<2", "<2", "<2") == "miss"
    assert index(4, 4, "<1", "<2") == "miss"
    assert index(4, 4, "<5", "<2") == "inconclusive"


def test_a_site_is_a_find_if_any_sample_is_and_a_resample_settles_an_inconclusive_one():
    assert outcome("x > 4", ("x", 9), ("x", 1), date=["2023", "2024"]) == "find"
    assert outcome("x > 4", ("x", "<10"), ("x", "<2"), date=["2023", "2024"]) == "miss"
    assert outcome("x < 4", ("x", 9), ("x", 1)) == "find"


def test_a_sum_takes_bottles_of_one_day_together_but_never_two_days():
    rows = ("a", 3), ("b", 3)
    assert outcome("a + b > 5", *rows, sample_id=["1", "2"], date=["2024-05-01 10:00", "2024-05-01 10:05"]) == "find"
    assert outcome("a + b > 5", *rows, date=["2024-05-01", "2024-05-02"]) == "inconclusive"


def test_sites_come_in_the_order_of_their_latest_result_that_bears_on_the_target():
    rows = measured(("x", 1), ("x", 9), ("x", 2), ("y", 1), ("y", 1), site_id=list("abacb"), sample_id=list("12345"))
    judged = parse_target("x > 4").judge(rows)
    assert judged[["site_id", "samples", "result"]].values.tolist() == [["b", 1, "9 ng/L"], ["a", 2, "2 ng/L"]]
    assert parse_target("x > 4").judge(no_measurements()).empty


def test_tissue_has_no_bearing_on_a_target_for_water_and_is_never_mixed_with_it():
    rows = measured(("x", 1), ("x", 90), unit=["ng/L", "ng/g"], sample_id=["1", "2"])
    assert parse_target("x > 4 ng/L").judge(rows)["outcome"].item() == "miss"
    for text in ("x > 4", "x > 4 ppb"):
        with pytest.raises(WherenextError):
            parse_target(text).judge(rows)


def test_nitrate_is_turned_from_the_ion_into_nitrogen():
    assert outcome("us-nitrate", ("nitrate", 44), unit="mg/L as NO3") == "miss"  # 9.94 as N
    assert outcome("us-nitrate", ("nitrate", 45), unit="mg/L as NO3") == "find"


def test_a_class_is_compared_as_text():
    rows = measurements_of(3, site_id=list("abc"), analyte="cover", state="label", label=["Open_Water", "crops", "bog"])
    judged = parse_target("cover in (bog, 'open water')").judge(rows)
    pd.testing.assert_series_equal(judged["low"], pd.Series([1.0, -1.0, 1.0], name="low"))
