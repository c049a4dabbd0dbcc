import re
from html import escape

from tests.simulated import campaign_on, field, play
from tests.surveys import answers, fly, survey


def test_the_report_stands_alone_and_holds_every_pick_as_text(tmp_path):
    table = field(12).assign(site_id=[f"<script>{number}</script>" for number in range(12)])
    campaign = campaign_on(table, tmp_path / "c.wn")
    picked = play(campaign, table, 2, 4)
    pending = campaign.suggest(2)
    page = campaign.report().read_text("utf-8")
    assert all(escape(text, quote=False) in page for text in [*picked, *pending["site_id"], *pending["reason"]])
    assert "prevalence" in page
    assert "<script" not in page + campaign._repr_html_()
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"#]+)', page)} == {"data:"}
    assert str(tmp_path) not in page


def test_the_plot_ends_at_the_campaigns_finds():
    play(campaign := campaign_on(table := field()), table, 2, 10)
    [curve] = [axes for axes in campaign.plot().axes if axes.get_ylabel() == "Finds"]
    assert curve.lines[0].get_xydata()[-1].tolist() == [20, campaign.status()["finds"]]


def test_a_survey_has_a_report_and_a_figure(tmp_path):
    picks = fly(campaign := survey(tmp_path / "s.wn"), answers(), 3)
    assert all(cell in campaign.report().read_text("utf-8") for cell in picks)
    assert campaign.map()["picture"].read_bytes().startswith(b"\x89PNG")
