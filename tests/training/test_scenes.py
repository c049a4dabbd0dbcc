import shutil

import pytest

from tests.surveys import GRID, answers, checkpoints, fly, model, options, scenes, survey
from wherenext import WherenextError
from wherenext.core.progress import reporting
from wherenext.training.scenes import train_scenes


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize("strategy", ["auto", "mps-vas"])
def test_a_stopped_run_ends_as_an_unbroken_one_and_never_reads_test(tmp_path_factory, tmp_path, monkeypatch, strategy):
    def stopping(items, label, total):
        for number, item in enumerate(items):
            if label.startswith("Training") and number:
                raise KeyboardInterrupt
            yield item

    how = {"strategy": strategy, "grid": GRID, "options": options(tmp_path_factory, strategy)}
    monkeypatch.setattr("wherenext.training.survey.stages.SAVE_EVERY_S", 0)
    data = shutil.copytree(scenes(tmp_path_factory), tmp_path / "scenes")
    for path in data.glob("test/*/*"):
        path.write_bytes(b"spoilt")
    with pytest.raises(KeyboardInterrupt), reporting(stopping):
        train_scenes(data, tmp_path / "model", **how)
    with pytest.raises(WherenextError, match="was stopped"):
        survey(strategy=strategy, model=tmp_path / "model")
    train_scenes(data, tmp_path / "model", **how)
    assert weights(tmp_path / "model") == weights(model(tmp_path_factory, strategy))


def test_a_checkpoint_in_stable_diffusions_layout_serves_as_the_backbone(tmp_path_factory, tmp_path):
    backbone = str(checkpoints(tmp_path_factory) / "stable-diffusion")
    given = options(tmp_path_factory, "diffvas") | {"backbone": backbone}
    made = train_scenes(scenes(tmp_path_factory), tmp_path, strategy="diffvas", grid=GRID, options=given)
    assert made.ran_with["backbone"] == backbone
    assert not {"VAE", "UNet"} & made.training["stages"].keys()
    fly(campaign := survey(strategy="diffvas", model=tmp_path), answers(), 2)
    assert campaign.survey().imagined.shape == (24, 24, 3)


@pytest.mark.parametrize(
    "variant", [{"fusion": "concatenation", "rewards": "as"}, {"view": "observed", "rewards": "lu"}, {"view": "full"}]
)
def test_variants_share_one_cgm(tmp_path_factory, tmp_path, variant):
    whole = model(tmp_path_factory, "diffvas")
    given = options(tmp_path_factory, "diffvas") | variant | {"cgm": str(whole)}
    made = train_scenes(scenes(tmp_path_factory), tmp_path, strategy="diffvas", grid=GRID, options=given)
    assert "adapter" not in made.training["stages"]
    assert weights(tmp_path) != weights(whole)
    assert len(fly(survey(strategy="diffvas", model=tmp_path, overview=answers()["image"][0]), answers(), 2)) == 2


def test_a_backbone_that_cannot_be_loaded_is_never_replaced(tmp_path_factory, tmp_path):
    given = options(tmp_path_factory, "diffvas") | {"backbone": str(tmp_path)}
    with pytest.raises(WherenextError, match="cannot be loaded"):
        train_scenes(scenes(tmp_path_factory), tmp_path / "model", strategy="diffvas", grid=GRID, options=given)


def test_a_finished_model_is_never_overwritten(tmp_path_factory):
    with pytest.raises(WherenextError, match="holds another model"):
        train_scenes(scenes(tmp_path_factory), model(tmp_path_factory, "auto"), grid=GRID)
