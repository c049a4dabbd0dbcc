"""Files of each released format, made from simulated data. They stand for users' files, and are never made again."""

import json
import shutil
from pathlib import Path

import pytest

from tests.surveys import answers, survey
from wherenext import Campaign

VERSION_1 = Path(__file__).parent / "formats" / "1"
HELD = json.loads((VERSION_1 / "held.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ["sites", "area", "survey"])
def test_a_campaign_of_version_1_opens_whole_and_goes_on(tmp_path, name):
    campaign, held = Campaign.open(shutil.copy(VERSION_1 / f"{name}.wn", tmp_path)), HELD[name]
    assert campaign.log()["kind"].tolist() == held["log"]
    campaign.update(**{"files": VERSION_1} if name == "area" else {"budget": held["status"]["budget"]})
    for count, value in held["status"].items():
        assert campaign.status()[count] == pytest.approx(value)
    assert campaign.results()[["site_id", "outcome", "result"]].to_numpy().tolist() == held["results"]
    assert campaign.pending()["site_id"].tolist() == held["pending"]
    assert len(campaign.measurements()) == held["measurements"]
    assert name != "survey" or len(campaign.survey().pictures) == 2
    campaign.record(campaign.suggest(1)[["site_id"]].assign(result=0))
    assert campaign.status()["done"] == held["status"]["done"] + 1


def test_a_survey_model_of_version_1_gives_the_same_chances():
    pytest.importorskip("transformers")
    (campaign := survey(model=VERSION_1 / "survey-model")).record(answers()[4:5])
    assert campaign.predict()["probability"].tolist() == pytest.approx(HELD["survey-model"], abs=0.01)
