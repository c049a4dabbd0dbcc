from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wherenext.core.units import shift, shifted


@pytest.mark.parametrize(
    ("source", "wanted", "power"),
    [
        ("μg/l", "ng/L", 3), ("UG/L", "ppt", 3), ("mg/L", "ppb", 3), ("ng L-1", "ng/L", 0), ("ng/mL", "µg/L", 0),
        ("µg/kg", "ng/g", 0), ("mg/kg dry", "ng/g", 3), ("ppm", "mg/kg", 0), ("pg/g ww", "ng/g wet weight", -3),
        ("ng/g", "ng/L", None), ("ng/g dry", "ng/g wet", None), ("mmol/L", "mg/L", None), ("gr/gal", "mg/L", None),
        ("%", "mg/L", None), ("ug/m3", "ng/m3", 3), ("pCi/L", "Bq/L", None), ("tons/day", "Tons/Day", 0),
    ],
)  # fmt: skip
def test_units_convert_within_their_kind_only(source, wanted, power):
    assert shift(source, wanted) == power


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(0, 10**10), st.integers(-12, 3), st.integers(-9, 9))
def test_a_conversion_is_what_decimal_arithmetic_gives(digits, exponent, power):
    written = Decimal(digits).scaleb(exponent)
    assert shifted(np.array([float(written)]), power)[0] == float(written.scaleb(power))
