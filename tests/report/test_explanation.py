import json
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from wherenext import Campaign, WherenextError
from wherenext.cli.main import main

OWL = pytest.param("owl", marks=pytest.mark.skipif(not find_spec("torch"), reason="needs the deep extra"))


def started(path, strategy, known=40):
    rng = np.random.default_rng(100)
    table = pd.DataFrame(rng.normal(size=(80, 4)), columns=["depth", "shade", "run$off$_", "age"])
    table = table.assign(site_id=[f"{n:03}" for n in range(80)], lon=5 + rng.random(80), lat=50 + rng.random(80))
    results = table[["site_id"]].assign(result=np.round(4 * np.exp(1.5 * table["run$off$_"]), 2))
    history = results[:known] if known else None
    return Campaign.create(path, table, target="result > 10", budget=20, strategy=strategy, history=history), results


@pytest.mark.parametrize("strategy", ["auto", OWL])
def test_explain_ranks_the_driver_first_draws_it_and_changes_no_pick(strategy, tmp_path, capsys):
    campaign, results = started(tmp_path / "c.wn", strategy)
    campaign.record(results[results["site_id"].isin(campaign.suggest(6)["site_id"])])
    before = campaign.suggest(3, dry_run=True)
    assert campaign.explain(top=1, plot=tmp_path / "all.png")["concept"].tolist() == ["run$off$_"]
    assert imread(tmp_path / "all.png").shape[0] > 1000
    pd.testing.assert_frame_equal(campaign.suggest(3, dry_run=True), before)

    with pytest.raises(SystemExit, match="0"):
        main(["explain", str(tmp_path / "c.wn"), "007", "070", "--top", "2", "--json"])
    rows = json.loads(capsys.readouterr().out)
    assert [row["site_id"] for row in rows] == ["007", "007", "070", "070"]
    assert all(row["uncertainty"] >= 0 for row in rows)


def test_explain_says_why_it_cannot(tmp_path):
    with pytest.raises(WherenextError, match="does not weigh concepts"):
        started(None, "spread")[0].explain()
    with pytest.raises(WherenextError, match="no site 7"):
        started(None, "auto")[0].explain("7")
    with pytest.raises(WherenextError, match=r"\.png"):
        started(None, "auto")[0].explain(plot=tmp_path / "a.doc")
    with pytest.raises(WherenextError, match="no results yet"):
        started(None, "auto", known=0)[0].explain()
