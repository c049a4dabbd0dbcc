import errno
import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.strategies.owl.worlds import planted, task_of
from wherenext import Campaign, WherenextError
from wherenext.strategies.owl import models
from wherenext.strategies.owl.models import Model, check_free
from wherenext.strategies.owl.variants import Owl

VERSION_1 = Path(__file__).parents[2] / "formats" / "1" / "owl-model"
"""Trained on simulated lakes whose results rise with `runoff`. It is never made again: it stands for users' files."""
LAKES = pd.DataFrame(
    {"site_id": list("abc"), "lon": 5.5, "lat": [50.2, 50.5, 50.8], "depth": [1, 0, -1], "runoff": [-2, 0, 2]}
)
CHANCES = [0.1379, 0.1134, 0.7237]


def opened(model, path=None, **settings):
    return Campaign.create(path, LAKES, target="result > 10", budget=3, strategy="owl", model=model, **settings)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "model")


def test_a_model_of_format_1_opens_predicts_as_it_did_and_goes_on_learning():
    campaign = opened(VERSION_1)
    np.testing.assert_allclose(campaign.predict()["probability"], CHANCES, atol=0.002)
    assert campaign.suggest(1)["site_id"].tolist() == ["c"]
    campaign.record(pd.DataFrame({"site_id": ["c"], "result": [0.1]}))
    assert campaign.predict()["probability"][2] < CHANCES[2] - 0.002


def edited(change):
    return lambda text: json.dumps(change(json.loads(text))).encode()


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("model.json", lambda text: text[: len(text) // 2], "cut short"),
        ("model.json", lambda text: b"", "cut short"),
        ("model.json", lambda text: b"\xff\xfe\x00", "not an OWL-GPS model"),
        ("model.json", lambda text: b"[" * 100_000, "not an OWL-GPS model"),
        ("model.json", lambda text: b'{"format": "wherenext survey 1"}', "not an OWL-GPS model"),
        ("model.json", lambda text: b'{"format": "wherenext owl 2"}', "newer wherenext"),
        ("model.json", lambda text: b'{"format": "wherenext owl 1"}', "damaged"),
        ("model.json", edited(lambda facts: facts | {"space": facts["space"] | {"radius_m": 5}}), "damaged"),
        ("model.json", edited(lambda facts: facts | {"settings": {"grid": 7}}), "damaged"),
        ("model.json", None, "holds no model.json"),
        ("model.safetensors", lambda weights: weights[:-1000], "damaged"),
        ("model.safetensors", lambda weights: weights[:-1] + bytes([weights[-1] ^ 1]), "damaged"),
        ("model.safetensors", None, "holds no model.safetensors"),
    ],
)
def test_a_truncated_foreign_or_newer_model_is_refused_and_left_untouched(copy, name, spoil, message):
    if spoil:
        (copy / name).write_bytes(spoil((copy / name).read_bytes()))
    else:
        (copy / name).unlink()
    before = contents(copy)
    with pytest.raises(WherenextError, match=message):
        opened(copy, copy.parent / "c.wn")
    assert contents(copy) == before and not (copy.parent / "c.wn").exists()


def test_weights_that_do_not_fit_their_description_and_oversized_files_are_refused(tmp_path, monkeypatch):
    model = Model.load(VERSION_1)
    for part in ("encoder", "policy"):
        replace(model, **{part: dict(list(getattr(model, part).items())[1:])}).save(tmp_path / part)
        with pytest.raises(WherenextError, match="damaged"):
            opened(tmp_path / part)
    monkeypatch.setitem(models.MOST_BYTES, "model.safetensors", 1000)
    with pytest.raises(WherenextError, match="is over"):
        Model.load(VERSION_1)


def test_a_model_whose_description_was_only_laid_out_anew_still_opens(copy):
    text = json.dumps(json.loads((copy / "model.json").read_bytes()), indent=2, sort_keys=True)
    (copy / "model.json").write_text(text, newline="\r\n")
    assert Model.load(copy).space == Model.load(VERSION_1).space


def test_a_save_killed_at_any_line_leaves_a_whole_model_or_a_folder_that_can_be_trained_into_again(tmp_path):
    """A kill runs no clean-up, so what it leaves is the folder as it stands at that line."""
    model, folder, moments = Model.load(VERSION_1), tmp_path / "model", []

    def photograph(frame, event, argument):
        if frame.f_code is not Model.save.__code__:
            return None
        if folder.exists() and contents(folder) not in moments:
            moments.append(contents(folder))
        return photograph

    tracer = sys.gettrace()
    sys.settrace(photograph)
    try:
        model.save(folder)
    finally:
        sys.settrace(tracer)
    assert len(moments) >= 5
    for number, files in enumerate(moments):
        (left := tmp_path / str(number)).mkdir()
        for name, content in files.items():
            (left / name).write_bytes(content)
        if "model.json" not in files:
            with pytest.raises(WherenextError, match=r"stopped before it finished|holds no model\.json"):
                Model.load(left)
            model.save(left)
        assert contents(left) == contents(folder)


def test_a_full_disk_is_named_and_the_save_can_be_repeated(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched, pytest.raises(WherenextError, match="No space left"):
        patched.setattr(os, "fsync", full)
        Model.load(VERSION_1).save(tmp_path)
    Model.load(VERSION_1).save(tmp_path)
    assert Model.load(tmp_path).about["strategy"] == "owl"


def test_neither_a_model_nor_another_programs_weights_are_overwritten(copy):
    for _ in range(2):
        with pytest.raises(WherenextError, match="already exists"):
            check_free(copy)
        (copy / "model.json").unlink(missing_ok=True)


def test_a_model_keeps_the_meaning_of_its_labels_unless_told_otherwise(tmp_path):
    concepts, truth = planted(20)
    Owl(task_of(concepts, truth, graded=False, alpha=5)).save(tmp_path, {})
    kept, told = (Owl(task_of(concepts, truth, model=tmp_path, **given)).settings for given in ({}, {"graded": True}))
    assert (kept.graded, told.graded, kept.alpha) == (False, True, 0.2)


def test_an_encoder_given_by_a_relative_path_is_found_from_another_folder(copy, monkeypatch):
    monkeypatch.chdir(copy.parent)
    opened(None, "c.wn", options={"encoder": "model"})
    monkeypatch.chdir(copy)
    assert len(Campaign.open(copy.parent / "c.wn").suggest(1)) == 1
