import subprocess
import sys

import numpy as np
import pytest
from fastapi.testclient import TestClient

from tests.simulated import campaign_on, field, play, results
from tests.surveys import survey
from wherenext import WherenextError
from wherenext.web import guard
from wherenext.web.app import create_app
from wherenext.web.server import basemap_from, serve

TOKEN = "a-long-enough-secret"


def client_for(campaign, **options):
    return TestClient(create_app(campaign, **options), base_url="http://127.0.0.1:8765")


def test_the_map_shows_the_campaigns_own_probabilities():
    campaign = campaign_on(table := field())
    done = play(campaign, table, 1, 10)
    number, lon, _, chance = np.frombuffer(client_for(campaign).get("/api/chances").content, "<f8")[1:].reshape(-1, 4).T
    own = campaign.predict().iloc[number.astype(int)].assign(drawn=chance).set_index("site_id").drop(done)
    assert np.allclose(own["drawn"], own["probability"])
    assert np.array_equal(lon, table["lon"][number.astype(int)])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://example.org"}, 403),
        ({"origin": "http://127.0.0.1:9999"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"host": "example.org:8765"}, 421),
        ({"host": "127.0.0.1.example.org"}, 421),
        ({"host": "example.org@127.0.0.1"}, 421),
        ({"origin": "http://127.0.0.1:8765", "sec-fetch-site": "same-origin"}, 200),
    ],
)
def test_only_the_apps_own_page_may_write(headers, status):
    campaign = campaign_on(field())
    assert client_for(campaign).post("/api/round", json={"n": 1}, headers=headers).status_code == status
    assert campaign.status()["pending"] == (status == 200)


def test_a_token_is_needed_for_everything_and_then_kept_in_a_cookie():
    client = client_for(campaign_on(field()), host="0.0.0.0", token=TOKEN)
    assert {client.get(path).status_code for path in ("/", "/api/state", "/app.js", "/?token=wrong")} == {401}
    assert client.get("/api/state", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert not client.get(f"/?token={TOKEN}").url.query
    assert client.get("/api/state").status_code == 200


@pytest.mark.parametrize(("token", "words"), [(None, "--token"), ("short", "guessed")])
def test_listening_beyond_loopback_needs_a_good_token(token, words):
    with pytest.raises(WherenextError, match=words):
        serve(campaign_on(field()), "0.0.0.0", 0, token, None, False)


def test_only_a_basemap_that_was_asked_for_may_load():
    campaign = campaign_on(field())
    assert "http" not in client_for(campaign).get("/").headers["content-security-policy"]
    policy = client_for(campaign, basemap=basemap_from("osm")).get("/").headers["content-security-policy"]
    assert "data: https://tile.openstreetmap.org;" in policy
    with pytest.raises(WherenextError, match="basemap"):
        basemap_from("https://a.example; script-src */{z}/{x}/{y}")


def test_bad_requests_get_a_message_and_change_nothing(monkeypatch):
    client = client_for(campaign := campaign_on(field()))
    assert "no site nowhere" in client.get("/api/site?site_id=nowhere").json()["error"]
    assert client.post("/api/round", json={"n": -1}).status_code == 400
    assert client.post("/api/result", data={"site_id": "S001", "values": ["lots"]}).status_code == 400
    upload = {"files": {"file": ("../../lab.csv", b"site_id,result\nS001,lots\n")}, "data": {"dry_run": False}}
    assert client.post("/api/file", **upload).json()["error"].startswith("_.._lab.csv")
    monkeypatch.setattr(guard, "MOST_UPLOAD_BYTES", 10)
    assert client.post("/api/file", **upload).status_code == 413
    assert len(campaign.log()) == 1


def test_an_upload_cannot_make_a_survey_read_this_machines_pictures():
    upload = {"file": ("a.csv", b"site_id,result,image\nr0c0,1,/private.png\n")}
    assert "cell by cell" in client_for(survey()).post("/api/file", files=upload).json()["error"]


def test_the_app_and_the_command_line_write_at_once_and_lose_nothing(tmp_path):
    campaign = campaign_on(field(3000), tmp_path / "c.wn", budget=10_000, strategy="random")
    results(S001=50, S002=1).to_csv(tmp_path / "lab.csv", index=False)
    campaign.skip(["S001", "S002"])
    commands = [["next", "c.wn", "-n", "7"], ["record", "c.wn", "lab.csv"]]
    others = [subprocess.Popen([sys.executable, "-m", "wherenext", *each], cwd=tmp_path) for each in commands]
    client, picks = client_for(campaign), []
    while any(other.poll() is None for other in others):
        picks += client.post("/api/round", json={"n": 1}).json()["picks"]
    assert [other.returncode for other in others] == [0, 0]
    assert (campaign.status()["pending"], campaign.status()["done"]) == (len(picks) + 7, 2)
