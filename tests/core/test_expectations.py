import pytest

from wherenext import WherenextError
from wherenext.core.expectations import expecting, parse_expectations
from wherenext.core.sites import Concept

CONCEPTS = [
    Concept("airports_distance_m", source_distance_unit_m=1),
    Concept("airports_count"),
    Concept("dist_refinery_km", source_distance_unit_m=1000),
    Concept("well_depth_ft"),
]


@pytest.mark.parametrize(
    ("stated", "meant"),
    [
        ("nearer to airports is worse", {"airports_distance_m": -1}),
        ("Closer to refineries is better", {"dist_refinery_km": 1}),
        ("lower well depth is worse", {"well_depth_ft": -1}),
        ({"airports_count": "higher", "WELL_DEPTH_FT": "neither"}, {"airports_count": 1, "well_depth_ft": 0}),
    ],
)
def test_plain_words_give_a_direction(stated, meant):
    assert parse_expectations(stated, CONCEPTS) == meant


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ("airports matter", "no plain direction"),
        ("nearer to airports is not worse", "no plain direction"),
        ("nearer to landfills is worse", "names no concept"),
        ("airports=higher", "fits several"),
    ],
)
def test_an_unclear_expectation_is_refused(stated, message):
    with pytest.raises(WherenextError, match=message):
        parse_expectations(stated, CONCEPTS)


def test_singling_out_one_source_drops_what_was_expected_of_the_others():
    sources = [Concept(name, expectation=-1, source_distance_unit_m=1) for name in "ab"]
    assert [each.expectation for each in expecting(sources, {"a": -1})] == [-1, 0]
    assert [each.expectation for each in expecting(sources, {"a": 0})] == [0, -1]
