import json
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.surveys import GRID, TRAINED, answers, fly, model, survey
from wherenext import Campaign, WherenextError


def trained(factory, strategy, path=None, **settings):
    return survey(path, strategy=strategy, model=model(factory, strategy), **settings)


def priorities(campaign):
    return campaign.survey().cells["priority"].to_numpy()


@pytest.mark.parametrize("strategy", TRAINED)
def test_reopening_changes_no_pick(tmp_path_factory, tmp_path, strategy):
    table, path = answers(), tmp_path / "s.wn"
    trained(tmp_path_factory, strategy, path)
    reopened = [fly(Campaign.open(path), table, 1)[0] for _ in range(4)]
    assert reopened == fly(trained(tmp_path_factory, strategy), table, 4)
    assert len(set(reopened)) == 4


@pytest.mark.parametrize("strategy", TRAINED)
def test_the_pictures_seen_and_the_category_both_count(tmp_path_factory, strategy):
    row, seen = answers()[4:5].assign(result=1), []
    dark = row.assign(image=[np.zeros((40, 40, 3), np.uint8)])
    for target, given in (("ship", row), ("ship", dark), ("buoy", row)):
        (campaign := trained(tmp_path_factory, strategy, target=target)).record(given)
        seen.append(priorities(campaign))
    assert not np.array_equal(seen[0], seen[1])
    assert not np.array_equal(seen[0], seen[2])


@pytest.mark.parametrize("strategy", TRAINED)
def test_a_category_that_was_never_trained_on_can_be_sought(tmp_path_factory, caplog, strategy):
    with caplog.at_level("INFO", "wherenext"):
        assert len(trained(tmp_path_factory, strategy, target="whale").suggest(2)) == 2
    assert "It seeks whale" in caplog.text


def test_several_categories_multiply_their_policies(tmp_path_factory):
    each = [priorities(trained(tmp_path_factory, "diffvas", target=name)) for name in ("ship", "buoy", "ship or buoy")]
    assert np.exp(each[0]).sum() == pytest.approx(1, abs=1e-4)
    assert np.exp(each[2]) == pytest.approx(np.exp(each[0]) * np.exp(each[1]), rel=1e-3)


def test_with_no_model_auto_goes_on_beside_finds_and_away_from_misses():
    for result, beside in ((1, True), (0, False)):
        campaign = survey(grid=(7, 7))
        campaign.record(pd.DataFrame({"site_id": ["r3c3"], "result": [result]}))
        [cell] = campaign.suggest(1)["site_id"]
        assert (max(abs(int(cell[1]) - 3), abs(int(cell[3]) - 3)) == 1) == beside


def test_an_overview_draws_auto_to_detail():
    overview = np.full((90, 90, 3), 100, np.uint8)
    overview[60:, :30] = np.random.default_rng(0).integers(0, 255, (30, 30, 1))
    assert survey(overview=overview).suggest(1)["site_id"].item() == "r2c0"


def test_an_unusable_frame_is_spent_and_is_no_miss():
    (campaign := survey()).record(pd.DataFrame({"site_id": ["r1c1"], "result": ["unusable"]}))
    assert (campaign.status()["spent"], campaign.status()["misses"]) == (1, 0)
    assert np.array_equal(campaign.predict()["probability"], survey().predict()["probability"])


def test_nothing_stands_in_for_a_missing_or_unfit_model(tmp_path_factory):
    with pytest.raises(WherenextError, match="needs a model"):
        survey(strategy="diffvas")
    with pytest.raises(WherenextError, match="is a model for e2evas"):
        survey(strategy="auto", model=model(tmp_path_factory, "e2evas"))
    with pytest.raises(WherenextError, match=f"for a {GRID} grid"):
        trained(tmp_path_factory, "e2evas", grid=(4, 4))


@pytest.mark.parametrize(
    ("name", "spoil", "words"),
    [
        ("model.safetensors", lambda data: data[:100], "cut short"),
        ("model.safetensors", lambda data: data[:-100] + bytes(100), "damaged"),
        ("model.json", lambda data: data[:100], "damaged"),
        ("model.json", lambda data: b"[]", "not a survey model"),
        ("model.json", lambda data: json.dumps(json.loads(data) | {"format": "wherenext survey 2"}).encode(), "newer"),
    ],
)
def test_a_spoilt_model_is_refused_and_left_alone(tmp_path_factory, tmp_path, name, spoil, words):
    folder = shutil.copytree(model(tmp_path_factory, "auto"), tmp_path / "model")
    (folder / name).write_bytes(spoilt := spoil((folder / name).read_bytes()))
    with pytest.raises(WherenextError, match=words):
        survey(model=folder).suggest(1)
    assert (folder / name).read_bytes() == spoilt


def test_a_model_can_be_taken_off_again(tmp_path_factory):
    (campaign := trained(tmp_path_factory, "diffvas")).update(strategy="auto", model="none")
    assert campaign.survey().ran_with == "auto, with no model"


def test_a_correction_keeps_the_order_of_the_flight():
    picks = fly(campaign := survey(), answers(), 3)
    campaign.record(pd.DataFrame({"site_id": picks[:1], "result": [99]}), correct=True)
    assert campaign.survey().cells.set_index("site_id")["order"][picks].tolist() == [1, 2, 3]
