import numpy as np
import pytest
import shapely

from tests.geodata import NORTH, WEST, write_raster, write_shapes
from wherenext import WherenextError, race

QUICK = {"budget": 10, "batch": 5, "seeds": 2, "strategies": "neighbours"}


@pytest.fixture
def cover(tmp_path):
    cells = np.full((40, 50), 42, np.uint8)
    cells[:, 45:], cells[:, 40:45], cells[:20, :10] = 90, 95, 0
    return write_raster(tmp_path / "cover.tif", cells, nodata=0)


@pytest.mark.parametrize("target", ["cover in (wetland)", "cover in (90, 95)", "result > 50"])
def test_a_pick_is_a_find_where_the_raster_says_so(cover, target):
    raced = race(cover, target=target, known_finds=2, **QUICK)
    picks = raced.picks()
    assert (len(raced.case.pool), raced.case.answers.base_rate) == (1800, 400 / 1800)
    assert picks["find"].tolist() == (picks["site_id"].str.split("c").str[1].astype(int) >= 40).tolist()
    assert raced.finds("neighbours").mean() > raced.finds("random").mean()


def test_cells_of_an_area_without_an_answer_take_no_part(cover, tmp_path):
    area = write_shapes(tmp_path / "a.gpkg", [shapely.box(WEST + 900, NORTH - 300, WEST + 3000, NORTH)])
    case = race(cover, target="result > 50", area=area, cell=30, **QUICK).case
    assert (len(case.pool), case.answers.base_rate) == (200, 0.5)


def test_a_stored_value_at_the_threshold_does_not_cross_it(tmp_path):
    truth = write_raster(tmp_path / "t.tif", np.tile(np.float32([0.1, 0.1, 0.1, 0.2]), (9, 3)))
    assert race(truth, target="PFOS > 0.1 ng/L", **QUICK).case.answers.base_rate == 0.25


def test_the_truth_may_not_be_a_layer(cover):
    with pytest.raises(WherenextError, match="gives the answers away"):
        race(cover, target="result > 50", layers=[f"classes:{cover}"], **QUICK)


def test_a_target_that_every_cell_meets_is_refused(cover):
    with pytest.raises(WherenextError, match="All of the 1,800 cells"):
        race(cover, target="wetland", **QUICK)
