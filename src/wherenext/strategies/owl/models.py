"""A trained model on disk: model.safetensors, and model.json with its settings and its concepts' scales."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load

from wherenext.core.errors import WherenextError
from wherenext.strategies.owl.channels import Channel
from wherenext.strategies.owl.settings import Settings
from wherenext.strategies.owl.tensors import Tensors, to_bytes, under, within

VERSION = 1
MOST_BYTES = {"model.json": 32 * 2**20, "model.safetensors": 2 * 2**30}
_FORMAT = "wherenext owl "
_UNFINISHED = "model.json.unfinished"
"""Written first and renamed last, so that a folder holds a whole model or shows that it holds none."""


class _Heading(BaseModel):
    format: str = Field(pattern=rf"^{_FORMAT}\d{{1,9}}$")


class _Space(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    columns: list[Channel]
    layers: list[Channel]
    centre: tuple[float, float, float]
    radius_m: float = Field(gt=0)


class _Description(BaseModel):
    about: dict[str, JsonValue]
    settings: Settings
    space: _Space
    sha256: str


@dataclass(frozen=True)
class Model:
    about: dict[str, Any]
    settings: dict[str, Any]
    space: dict[str, Any]
    encoder: Tensors
    policy: Tensors

    def save(self, folder: Path) -> None:
        check_free(folder)
        weights = to_bytes(within("encoder", self.encoder) | within("policy", self.policy))
        facts = {"format": f"{_FORMAT}{VERSION}", "about": self.about, "settings": self.settings, "space": self.space}
        files = {
            folder / _UNFINISHED: json.dumps(facts | {"sha256": _digest(facts, weights)}).encode() + b"\n",
            folder / "model.safetensors": weights,
        }
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for path, content in files.items():
                with path.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            (folder / _UNFINISHED).replace(folder / "model.json")
        except OSError as error:
            raise WherenextError(
                f"The model cannot be saved in {folder} ({error.strerror}). Make room, or name another folder."
            ) from error

    @staticmethod
    def load(folder: Path) -> "Model":
        if (folder / _UNFINISHED).exists() and not (folder / "model.json").exists():
            raise WherenextError(
                f"The training of {folder} was stopped before it finished. Run the same command again."
            )
        text = _read(folder, "model.json")
        try:
            version = int(_Heading.model_validate_json(text).format.removeprefix(_FORMAT))
        except ValidationError:
            raise _not_a_model(folder, "its model.json is cut short, or describes something else") from None
        if version > VERSION:
            raise WherenextError(
                f"{folder} was written by a newer wherenext: its format is {version}, and this one reads {VERSION}. "
                "Upgrade wherenext."
            )
        facts, weights = json.loads(text), _read(folder, "model.safetensors")
        try:
            described = _Description.model_validate_json(text)
            tensors = load(weights)
        except (ValidationError, SafetensorError, KeyError):
            raise damaged(folder) from None
        if described.sha256 != _digest(facts, weights):
            raise damaged(folder)
        settings = described.settings.model_dump(mode="json")
        return Model(described.about, settings, facts["space"], under("encoder", tensors), under("policy", tensors))


def check_free(folder: Path) -> None:
    """Refuse a folder that cannot take a model. One that holds only the remains of a stopped save can."""
    try:
        held = {file.name for file in folder.iterdir()} if folder.exists() else set()
    except OSError as error:
        raise WherenextError(f"{folder} cannot be used as a folder ({error.strerror}). Name a new one.") from error
    if held and not (_UNFINISHED in held and held <= {_UNFINISHED, "model.safetensors"}):
        raise WherenextError(f"{folder} already exists, and a campaign may rely on it. Name a new or empty folder.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise WherenextError(f"{nearest} is not a folder that you may write in. Name another place for the model.")


def damaged(folder: Path) -> WherenextError:
    return WherenextError(
        f"The model in {folder} is damaged: a file is cut short, edited, or from another model. "
        "Copy the whole folder again, or train anew."
    )


def _not_a_model(folder: Path, why: str) -> WherenextError:
    return WherenextError(
        f"{folder} is not an OWL-GPS model: {why}. Give the whole folder that `wherenext train` wrote from sites."
    )


def _read(folder: Path, name: str) -> bytes:
    file = folder / name
    try:
        if not file.is_file():
            raise _not_a_model(folder, f"it holds no {name}" if folder.is_dir() else "it is not a folder")
        if file.stat().st_size > MOST_BYTES[name]:
            raise _not_a_model(folder, f"its {name} is over {MOST_BYTES[name] // 2**20:,} MB")
        return file.read_bytes()
    except OSError as error:
        raise WherenextError(f"{file} cannot be read ({error.strerror}). Check that you may open it.") from error


def _digest(facts: dict[str, Any], weights: bytes) -> str:
    """Of all that shapes a prediction. Line ends and the order of keys play no part."""
    text = json.dumps([facts["settings"], facts["space"]], sort_keys=True)
    return hashlib.sha256(text.encode() + weights).hexdigest()
