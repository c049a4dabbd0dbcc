"""A trained model on disk: model.safetensors, and model.json with its settings and its concepts' scales."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load

from wherenext.core.errors import WherenextError
from wherenext.strategies.owl.tensors import Tensors, to_bytes, under, within

_FORMAT = "wherenext owl 1"


@dataclass(frozen=True)
class Model:
    settings: dict[str, Any]
    space: dict[str, Any]
    encoder: Tensors
    policy: Tensors

    def save(self, folder: Path, about: dict[str, Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        weights = within("encoder", self.encoder) | within("policy", self.policy)
        (folder / "model.safetensors").write_bytes(to_bytes(weights))
        facts = {"format": _FORMAT, "about": about, "settings": self.settings, "space": self.space}
        (folder / "model.json").write_text(json.dumps(facts), encoding="utf-8")

    @staticmethod
    def load(folder: Path) -> "Model":
        try:
            facts = json.loads((folder / "model.json").read_bytes())
            if facts["format"] != _FORMAT:
                raise ValueError(f"its format is '{facts['format']}'")
            weights = load((folder / "model.safetensors").read_bytes())
            return Model(facts["settings"], facts["space"], under("encoder", weights), under("policy", weights))
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise WherenextError(
                f"{folder} is not an OWL-GPS model that can be read ({error}). "
                "Give the folder that `wherenext train` wrote."
            ) from error
