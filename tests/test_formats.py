"""Files of each released format, made from simulated data. They stand for users' files, and are never made again."""

import json
import re
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.surveys import answers, survey
from wherenext import Campaign, WherenextError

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


@pytest.mark.parametrize("prefix", ["", "/vsicurl/", "zip+"])
def test_someone_elses_campaign_contacts_no_host_that_it_names(tmp_path, monkeypatch, prefix):
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    path = shutil.copy(VERSION_1 / "area.wn", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as host, closing(sqlite3.connect(path)) as database:
        [(body,)] = database.execute("SELECT body FROM log WHERE position = 1")
        body = re.sub(r'"[^"]*wet\.tif"', f'"{prefix}http://127.0.0.1:{host.getsockname()[1]}/wet.tif"', body)
        database.execute("UPDATE log SET body = ? WHERE position = 1", [body])
        database.commit()
        with pytest.raises(WherenextError):
            Campaign.open(path).suggest(1)
        host.setblocking(False)
        with pytest.raises(BlockingIOError):
            host.accept()
