"""Simulated scenes, tiny random checkpoints in the real layouts, and tiny models trained on both."""

import json
import string

import pandas as pd
import pytest

from wherenext import Campaign
from wherenext.core.grid import Grid
from wherenext.demo.harbour import harbour, ships_in, write_scenes
from wherenext.readers.pictures import cut

GRID = Grid(3, 3)
TRAINED = ["auto", "diffvas", "e2evas", "mps-vas"]


def once(make):
    """Keep what is made for the whole test run. Pytest's factory of folders cannot be a cache's key."""
    made = {}
    return lambda factory, *key: made[key] if key in made else made.setdefault(key, make(factory, *key))


def answers(seed=50, grid=GRID):
    picture, boxes = harbour(seed, 120)
    images = list(cut(picture, grid, 40))
    return pd.DataFrame({"site_id": grid.ids(), "result": ships_in(grid, boxes, 120), "image": images})


def fly(campaign, table, steps):
    """Visit so many cells, one at a time, and list them."""
    picks = []
    for _ in range(steps):
        picks += campaign.suggest(1)["site_id"].tolist()
        campaign.record(table[table["site_id"] == picks[-1]])
    return picks


def survey(path=None, **settings):
    return Campaign.create(path, **{"grid": GRID, "target": "ship", "budget": 6} | settings)


@once
def scenes(factory):
    """Harbours with ships, and a buoy in each top left corner."""
    write_scenes(folder := factory.mktemp("scenes"), {"train": 4, "val": 2, "test": 2}, 96)
    for labels in folder.glob("*/labelTxt/*.txt"):
        labels.write_text(labels.read_text() + "2 2 6 2 6 6 2 6 buoy 0\n")
    return folder


@once
def checkpoints(factory):
    """A folder with `dino`, `clip` and `stable-diffusion`."""
    torch, transformers, diffusers = map(pytest.importorskip, ("torch", "transformers", "diffusers"))
    torch.manual_seed(0)
    folder = factory.mktemp("checkpoints")
    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.Dinov2Model(transformers.Dinov2Config(**small, image_size=16, patch_size=4)).save_pretrained(
        folder / "dino"
    )
    words = [
        *string.ascii_lowercase,
        *(f"{letter}</w>" for letter in string.ascii_lowercase),
        "<|startoftext|>",
        "<|endoftext|>",
    ]
    tokenizer = transformers.CLIPTokenizer(vocab={word: at for at, word in enumerate(words)}, merges=[])
    text = small | {
        "intermediate_size": 16,
        "vocab_size": 54,
        "bos_token_id": 52,
        "eos_token_id": 53,
        "pad_token_id": 53,
    }
    vision = small | {"intermediate_size": 16, "image_size": 8, "patch_size": 4}
    config = transformers.CLIPConfig(text_config=text, vision_config=vision, projection_dim=12)
    transformers.CLIPModel(config).save_pretrained(folder / "clip")
    tokenizer.save_pretrained(folder / "clip")

    parts = {
        "vae": diffusers.AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 3, up_block_types=["UpDecoderBlock2D"] * 3,
            block_out_channels=[4, 4, 8], norm_num_groups=2,
        ),
        "unet": diffusers.UNet2DConditionModel(
            sample_size=6, down_block_types=["CrossAttnDownBlock2D", "DownBlock2D"], block_out_channels=[8, 8],
            up_block_types=["UpBlock2D", "CrossAttnUpBlock2D"], layers_per_block=1, norm_num_groups=2,
            cross_attention_dim=16, attention_head_dim=2,
        ),
        "scheduler": diffusers.PNDMScheduler(beta_schedule="scaled_linear", beta_start=0.00085, beta_end=0.012),
        "text_encoder": transformers.CLIPTextModel(transformers.CLIPTextConfig(**text)),
        "tokenizer": tokenizer,
    }  # fmt: skip
    for name, part in parts.items():
        part.save_pretrained(folder / "stable-diffusion" / name)
    index = {name: [type(part).__module__.partition(".")[0], type(part).__name__] for name, part in parts.items()}
    (folder / "stable-diffusion" / "model_index.json").write_text(
        json.dumps({"_class_name": "StableDiffusionPipeline"} | index)
    )
    return folder


def options(factory, strategy):
    """The least training that passes through every stage."""
    folder = checkpoints(factory)
    looking, reading = {"picture_encoder": str(folder / "dino"), "tokens": 4}, {"text_encoder": str(folder / "clip")}
    if strategy == "auto":
        return looking | {"steps": 2, "spotter_steps": 2, "members": 1}
    if strategy == "diffvas":
        stages = dict.fromkeys(("vae_steps", "unet_steps", "adapter_steps", "steps"), 2)
        return reading | stages | {"latents": 3, "width": 8, "transitions": 1, "epochs": 1, "sampling_steps": 1}
    return looking | reading | {"steps": 2, "transitions": 1}


@once
def model(factory, strategy):
    from wherenext.training.scenes import train_scenes

    folder = factory.mktemp("models") / strategy
    train_scenes(scenes(factory), folder, strategy=strategy, grid=GRID, options=options(factory, strategy))
    return folder
