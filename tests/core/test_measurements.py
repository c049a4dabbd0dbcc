import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wherenext.core.errors import WherenextError
from wherenext.core.measurements import current, measurements_of, no_measurements, unrecorded


def one(value=4.1, **columns):
    return measurements_of(1, **{"site_id": "a", "analyte": "PFOS", "unit": "ng/L", "value": value} | columns)


def test_the_same_result_in_another_unit_or_spelling_is_no_news():
    stored = one(date="2024-04-03", sample_id="s1")
    assert unrecorded(stored, one(0.0041, unit="UG/L", date="03/04/2024", sample_id="S1"), False, "f").empty


@pytest.mark.parametrize(
    "other", [{"date": "2024-04-04"}, {"sample_id": "2"}, {"fraction": "dissolved"}, {"site_id": "b"}]
)
def test_another_sample_is_news(other):
    assert len(unrecorded(one(), one(9, **other), False, "f")) == 1


@pytest.mark.parametrize("other", [one(9), one(state="below"), one(unit="µg/L"), one(state="rejected")])
def test_another_value_for_the_same_sample_needs_a_correction(other):
    with pytest.raises(WherenextError, match=r"lab\.csv.*4\.1 ng/L.*--correct"):
        unrecorded(one(), other, False, "lab.csv")
    stored = pd.concat([one(), unrecorded(one(), other, True, "lab.csv")])
    pd.testing.assert_frame_equal(current(stored), other.assign(version=1))


def test_a_result_replaces_a_rejected_one_unasked():
    stored = one(state="rejected")
    assert current(pd.concat([stored, unrecorded(stored, one(9), False, "f")]))["value"].tolist() == [9]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 3)), min_size=1, max_size=4), max_size=5))
def test_after_any_corrections_each_sample_has_what_its_last_file_said(files):
    stored, expected = no_measurements(), {}
    for rows in files:
        sites, values = zip(*rows, strict=True)
        incoming = measurements_of(len(rows), site_id=sites, analyte="x", value=values)
        stored = pd.concat([stored, unrecorded(stored, incoming, True, "f").assign(paid=True)], ignore_index=True)
        expected |= {site: {value for other, value in rows if other == site} for site in sites}
        assert {site: set(group) for site, group in current(stored).groupby("site_id")["value"]} == expected
        assert unrecorded(stored, incoming, False, "f").empty
