import json

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine

from wherenext import Campaign, WherenextError
from wherenext.cli.main import main
from wherenext.training.owl import train

pytest.importorskip("torch")
TARGET = "result > 10"


def lakes(seed, west=5, count=80):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(count, 3)), columns=["depth", "runoff", "shade"])
    place = {"site_id": [f"L{n}" for n in range(count)], "lon": west + rng.random(count), "lat": 50 + rng.random(count)}
    return table.assign(**place, result=np.round(4 * np.exp(table["runoff"] + 0.5 * rng.normal(size=count)), 1))


def test_a_model_trained_on_the_command_line_finds_at_once_in_another_place(tmp_path, capsys):
    lakes(100).to_csv(tmp_path / "old.csv", index=False)
    options = ["--target", TARGET, "--budget", "30", "--device", "cpu", "--json"]
    with pytest.raises(SystemExit, match="0"):
        main(["train", str(tmp_path / "old.csv"), "-o", str(tmp_path / "m"), *options])
    assert json.loads(capsys.readouterr().out)["samples"] == 30
    assert sorted(file.name for file in (tmp_path / "m").iterdir()) == ["model.json", "model.safetensors"]
    new = lakes(101, west=40).set_index("site_id")
    campaign = Campaign.create(None, new.reset_index(), target=TARGET, budget=9, strategy="owl", model=tmp_path / "m")
    best = campaign.predict().nlargest(8, "probability")["site_id"]
    assert (new["result"][best] > 10).mean() > 2 * (new["result"] > 10).mean()


def test_closing_and_reopening_a_campaign_changes_no_pick_and_pretrains_once(tmp_path, monkeypatch):
    from wherenext.strategies.owl import regions
    from wherenext.strategies.owl.space import ConceptSpace

    table, path = lakes(100), tmp_path / "lakes.wn"
    kept_open, _ = (Campaign.create(at, table, target=TARGET, budget=12, strategy="owl") for at in (None, path))
    monkeypatch.setattr(ConceptSpace, "pretrained", None)
    for _ in range(3):
        monkeypatch.setattr(regions, "_recent", [])
        picks = kept_open.suggest(4)
        pd.testing.assert_frame_equal(Campaign.open(path).suggest(4), picks, check_exact=True)
        for campaign in (kept_open, Campaign.open(path)):
            campaign.record(table[table["site_id"].isin(picks["site_id"])][["site_id", "result"]])


def test_dense_labels_teach_what_points_alone_do_not_show(tmp_path):
    wet = np.kron(np.random.default_rng(0).random((20, 20)) < 0.3, np.ones((4, 4)))
    grid = {"crs": "EPSG:32631", "transform": Affine(30, 0, 500_000, 0, -30, 5_600_000), "width": 80, "height": 80}
    for name, picture in (("wet", wet), ("infrared", 9 - 5 * wet)):
        with rasterio.open(tmp_path / f"{name}.tif", "w", count=1, dtype="float32", **grid) as raster:
            raster.write(picture, 1)
    row, column = np.divmod(np.random.default_rng(1).choice(256, 40, replace=False), 16) * np.array(4) + 10
    table = pd.DataFrame({"site_id": range(40), "x": 500_000 + 30 * column, "y": 5_600_000 - 30 * row})
    shared = {"target": "result > 0.5", "crs": "EPSG:32631", "layers": [f"values:{tmp_path / 'infrared.tif'}"]}
    options = {"patch_size": 12, "grid": 6, "columns": False, "place": False, "pretrain_steps": 5}
    unhelpful = table.assign(result=np.arange(40) % 2)
    train(unhelpful, tmp_path / "m", budget=10, dense_labels=f"{tmp_path / 'wet.tif'}", options=options, **shared)
    chance = Campaign.create(None, table, budget=5, strategy="owl", model=tmp_path / "m", **shared).predict()
    truth = wet[row, column] == 1
    assert chance["probability"][truth].min() > chance["probability"][~truth].max()


def test_training_refuses_before_any_work_and_overwrites_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("keep")
    for output, settings, message in (
        (tmp_path, {}, "already exists"),
        (tmp_path / "notes.txt", {}, "cannot be used as a folder"),
        (tmp_path / "notes.txt" / "m", {}, "not a folder that you may write in"),
        (tmp_path / "m", {"device": "cuda:99"}, "finds no device"),
        (tmp_path / "m", {"strategy": "spread"}, "no model to train"),
        (tmp_path / "m", {"dense_labels": "cover.tif"}, "Add a --layer"),
        (tmp_path / "m", {"budget": 0.5}, "pays for no site"),
    ):
        with pytest.raises(WherenextError, match=message):
            train(lakes(100), output, target=TARGET, **settings)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]
