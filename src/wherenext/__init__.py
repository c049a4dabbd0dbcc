"""Where to sample next, so that a small budget finds the most targets."""

from importlib import import_module
from typing import TYPE_CHECKING

from wherenext.core.errors import WherenextError

if TYPE_CHECKING:
    from wherenext.campaign import Campaign
    from wherenext.core.layers import Area, Layer, Mask
    from wherenext.core.results import Results
    from wherenext.core.sites import Sites
    from wherenext.readers.settings_file import read_settings
    from wherenext.replay.race import race
    from wherenext.replay.scenes import race_scenes
    from wherenext.strategies.protocol import Round, Scores, Strategy, Task
    from wherenext.training.owl import train
    from wherenext.training.scenes import train_scenes

__all__ = [
    "Area",
    "Campaign",
    "Layer",
    "Mask",
    "Results",
    "Round",
    "Scores",
    "Sites",
    "Strategy",
    "Task",
    "WherenextError",
    "race",
    "race_scenes",
    "read_settings",
    "train",
    "train_scenes",
]

# Names load when first used, so that the command line answers at once.
_HOMES = {
    "Campaign": "campaign",
    **dict.fromkeys(("Area", "Layer", "Mask"), "core.layers"),
    "read_settings": "readers.settings_file",
    "Results": "core.results",
    "Sites": "core.sites",
    "race": "replay.race",
    "race_scenes": "replay.scenes",
    "train": "training.owl",
    "train_scenes": "training.scenes",
    **dict.fromkeys(("Round", "Scores", "Strategy", "Task"), "strategies.protocol"),
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'wherenext' has no attribute '{name}'")
    return getattr(import_module(f"wherenext.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
