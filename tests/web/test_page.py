"""The page, in a real browser."""

from pathlib import Path

import pyogrio

from tests.simulated import answers, campaign_on, field
from tests.surveys import survey
from wherenext.demo.harbour import harbour
from wherenext.readers.pictures import to_png

HOSTILE = ["<script>alert(1)</script>", "=1+1", "<img src=x onerror=alert(2)>"]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    page.wait_for_selector("body:not(.busy)")


def test_a_whole_round_is_played_without_the_network(visit, tmp_path):
    table = field()
    campaign = campaign_on(table, tmp_path / "c.wn")
    page = visit(campaign)
    page.get_by_label("Sites", exact=True).fill("4")
    press(page, "Ask for a round")
    picks = campaign.pending()["site_id"].tolist()
    assert page.locator("#picks b").all_inner_texts() == [f"{at}. {name}" for at, name in enumerate(picks, 1)]

    with page.expect_download() as download:
        page.get_by_role("link", name="GPX").click()
    download.value.save_as(tmp_path / "picks.gpx")
    assert pyogrio.read_dataframe(tmp_path / "picks.gpx", layer="waypoints")["name"].tolist() == picks

    page.locator("#picks button").first.click()
    page.get_by_label("Result", exact=True).fill("55")
    assert page.inner_text("#site-reason") == campaign.pending()["reason"][0]
    press(page, "Record")
    page.locator("#picks button").first.click()
    page.wait_for_selector("body:not(.busy)")
    page.get_by_label("Why it cannot be sampled").fill("no access")
    press(page, "Skip")
    assert campaign.skipped().values.tolist() == [[picks[1], "no access"]]

    answers(table, picks[2:]).to_csv(tmp_path / "lab.csv", index=False)
    page.get_by_label("Choose a file").set_input_files(tmp_path / "lab.csv")
    page.wait_for_selector("#review")
    assert "2  used" in page.inner_text("#account")
    assert campaign.status()["done"] == 1
    press(page, "Accept")
    assert (campaign.status()["done"], campaign.status()["pending"]) == (3, 0)
    assert "3 spent" in page.inner_text("#budget-words")


def test_hostile_names_stay_text_on_a_phone_and_by_keyboard(visit):
    table = field(3).assign(site_id=HOSTILE).rename(columns={"driver": "<b>driver</b>"})
    page = visit(campaign_on(table), viewport={"width": 360, "height": 640})
    page.get_by_label("Sites", exact=True).press("Enter")
    page.wait_for_selector("body:not(.busy) #picks b")
    assert {text[3:] for text in page.locator("#picks b").all_inner_texts()} == set(HOSTILE)
    page.locator("#map").press("Enter")
    page.wait_for_selector("#site")
    assert page.inner_text("#site-name") in HOSTILE
    assert "<b>driver</b>" in page.text_content("#concepts")
    assert page.locator("html").evaluate("page => page.scrollWidth") <= 360


def test_a_click_opens_the_site_under_it_across_the_antimeridian(visit):
    table = field(3).assign(site_id=["west", "middle", "east"], lon=[179.8, -179.95, -179.7], lat=[-17.1, -17, -16.9])
    page = visit(campaign_on(table))
    page.click("#map")
    page.wait_for_selector("#site")
    assert page.inner_text("#site-name") == "middle"


def test_a_survey_takes_a_picture_and_shows_it(visit, tmp_path):
    page = visit(campaign := survey())
    press(page, "Ask for a round")
    [cell] = campaign.pending()["site_id"]
    assert page.inner_text("#site-name") == cell
    Path(tmp_path, "cell.png").write_bytes(to_png(harbour(1, 40)[0]))
    page.get_by_label("Result", exact=True).fill("2")
    page.get_by_label("Picture, north up").set_input_files(tmp_path / "cell.png")
    press(page, "Record")
    assert page.locator(f"#map img[alt={cell}]").evaluate("async img => (await img.decode(), img.naturalWidth)") > 0
    press(page, "Ask for a round")
    page.get_by_label("The frame was unusable").check()
    press(page, "Record")
    assert campaign.results()["outcome"].tolist() == ["find", "inconclusive"]
