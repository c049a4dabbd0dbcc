import json

import numpy as np
import pytest
import torch

from tests.strategies.owl.worlds import SMALL_PATCHES, Pictures, planted, task_of
from wherenext.core.errors import WherenextError
from wherenext.strategies.owl.backbone import Backbone
from wherenext.strategies.owl.tensors import generator
from wherenext.strategies.owl.variants import Prithvi


@pytest.fixture
def prithvi(tmp_path):
    """Random weights under the names, and in the shapes, of Prithvi's masked autoencoder."""
    rng, shapes = generator(0), {"cls_token": (1, 1, 32), "pos_embed": (1, 17, 32)}
    parts = {"norm1": (32,), "attn.qkv": (96, 32), "attn.proj": (32, 32), "norm2": (32,)}
    parts |= {"mlp.fc1": (128, 32), "mlp.fc2": (32, 128)}
    layers = {f"blocks.{depth}.{name}": shape for depth in range(2) for name, shape in parts.items()}
    for name, shape in (layers | {"norm": (32,), "patch_embed.proj": (32, 6, 1, 4, 4)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    weights = {f"encoder.{name}": 0.2 * torch.randn(shape, generator=rng) for name, shape in shapes.items()}
    torch.save(weights | {"decoder.mask_token": torch.zeros(1, 1, 16)}, tmp_path / "Prithvi_EO_V2_tiny.pt")
    (tmp_path / "config.json").write_text(json.dumps({"pretrained_cfg": {"num_heads": 4}}))
    return tmp_path, weights


def test_a_checkpoint_in_prithvis_layout_is_loaded_fine_tuned_and_saved(prithvi, tmp_path):
    folder, weights = prithvi
    concepts, truth = planted(30)
    options = SMALL_PATCHES | {"backbone": str(folder), "updates": 1}
    strategy = Prithvi(task_of(concepts, truth, Pictures(truth), **options))
    frozen, tuned = strategy.regions.space.backbone.trunk[0], strategy.learner.policy.heads[0].blocks[0]
    assert frozen.heads == 4 and torch.equal(tuned.mlp["fc1"].weight, weights["encoder.blocks.1.mlp.fc1.weight"])
    strategy.learn(truth[:6])
    assert torch.equal(frozen.mlp["fc1"].weight, weights["encoder.blocks.0.mlp.fc1.weight"])
    assert not torch.equal(tuned.mlp["fc1"].weight, weights["encoder.blocks.1.mlp.fc1.weight"])

    strategy.save(tmp_path / "model", {})
    later = Prithvi(task_of(concepts, truth, Pictures(truth), model=tmp_path / "model"))
    later.learn(truth[:0])
    np.testing.assert_allclose(later.score(truth.sites).probability, strategy.score(truth.sites).probability)


def test_a_model_fetches_no_backbone_and_accepts_only_its_own_wherever_that_lies(
    prithvi, tmp_path_factory, monkeypatch
):
    hub = pytest.importorskip("huggingface_hub")
    (folder, weights), (concepts, truth), elsewhere = prithvi, planted(10), tmp_path_factory.mktemp("elsewhere")
    strategy = Prithvi(task_of(concepts, truth, Pictures(truth), backbone=str(folder), **SMALL_PATCHES))
    strategy.learn(truth[:2])
    strategy.save(elsewhere / "model", {})
    moved = folder.rename(elsewhere / "moved")

    def offline(name, allow_patterns, local_files_only=False):
        assert local_files_only
        raise FileNotFoundError(name)

    def opened(**options):
        return Prithvi(task_of(concepts, truth, Pictures(truth), model=elsewhere / "model", **options))

    monkeypatch.setattr(hub, "snapshot_download", offline)
    with pytest.raises(WherenextError, match="not on this machine"):
        opened()
    np.testing.assert_allclose(opened(backbone=str(moved)).view(truth.sites).chance, strategy.view(truth.sites).chance)
    other = moved.rename(elsewhere / "other")
    torch.save(weights | {"encoder.blocks.0.norm1.bias": torch.ones(32)}, other / "Prithvi_EO_V2_tiny.pt")
    with pytest.raises(WherenextError, match="not the one that was learned with"):
        opened(backbone=str(other))


@pytest.mark.parametrize("family", ["ViT", "Dinov2"])
def test_converted_weights_give_what_transformers_computes(family, tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "image_size": 16, "patch_size": 4}
    theirs = transformers.AutoModel.from_config(getattr(transformers, f"{family}Config")(**sizes)).eval()
    rng = generator(0)
    for weight in theirs.parameters():
        torch.nn.init.normal_(weight, std=0.2, generator=rng)
    theirs.save_pretrained(tmp_path)
    ours, pictures = Backbone(str(tmp_path), 3, 1, 4, 1), torch.randn(2, 3, 16, 16, generator=rng)
    torch.testing.assert_close(ours.top(ours(pictures[:, :, None]))[:, 0], theirs(pictures).last_hidden_state)


def test_other_weights_and_a_missing_backbone_are_refused(tmp_path):
    torch.save({"conv1.weight": torch.zeros(1)}, tmp_path / "resnet.pt")
    with pytest.raises(WherenextError, match="cannot be read as Prithvi, ViT or DINOv2"):
        Backbone(str(tmp_path), 3, 1, 4, 1)
    concepts, truth = planted(10)
    with pytest.raises(WherenextError, match="backbone="):
        Prithvi(task_of(concepts, truth, Pictures(truth)))
