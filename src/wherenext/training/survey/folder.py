"""The folder that a training run fills. It is a model only once model.json is there, which is written last."""

import json
import logging
import shutil
from pathlib import Path
from typing import Any

from wherenext.core.errors import WherenextError, listed
from wherenext.readers.fingerprints import fingerprint
from wherenext.strategies.survey.models import UNFINISHED, Model


def begin(folder: Path, plan: dict[str, Any]) -> Model | None:
    """Claim a new folder, or take up one with the same plan. If that one is finished, its model."""
    if (folder / "model.json").exists():
        model = Model.read(folder)
        if model.training.get("plan") != plan:
            raise WherenextError(f"{folder} holds another model, and a campaign may rely on it. Name a new folder.")
        shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
        logging.getLogger("wherenext").info(f"{folder} already holds this model.")
        return model
    noted = folder / UNFINISHED / "plan.json"
    if noted.exists():
        if changed := _differences(noted, plan):
            raise WherenextError(
                f"{folder} holds a stopped run with other {listed(changed)}. Give the same ones to go on with it, "
                "or name a new folder."
            )
        logging.getLogger("wherenext").info(f"Going on with the stopped run in {folder}.")
    elif folder.exists() and (not folder.is_dir() or any(each.name != UNFINISHED for each in folder.iterdir())):
        raise WherenextError(f"{folder} already exists, and holds no run of train. Name a new or empty folder.")
    else:
        write_whole(noted, json.dumps(plan).encode())
    return None


def _differences(noted: Path, plan: dict[str, Any]) -> list[str]:
    try:
        old = dict(json.loads(noted.read_bytes()))
    except (ValueError, TypeError):
        old = {}
    return [name for name in plan if old.get(name) != plan[name]]


def abandon_if_idle(folder: Path) -> None:
    """Give up the claim of a run that failed before it learned anything, so that the folder is free for another."""
    if not any((folder / UNFINISHED).rglob("*.safetensors")):
        for part in (UNFINISHED, "picture_encoder", "text_encoder", "backbone", "adapter"):
            shutil.rmtree(folder / part, ignore_errors=True)


def finish(model: Model, weights: bytes) -> None:
    write_whole(model.folder / "model.safetensors", weights)
    files = {path.relative_to(model.folder): path for path in sorted(model.folder.rglob("*.safetensors"))}
    model.sizes = {name.as_posix(): path.stat().st_size for name, path in files.items() if UNFINISHED not in name.parts}
    model.fingerprints = {name: fingerprint(model.folder / name) for name in model.sizes}
    write_whole(model.folder / "model.json", model.model_dump_json(indent=1).encode())
    shutil.rmtree(model.folder / UNFINISHED, ignore_errors=True)


def write_whole(path: Path, content: bytes) -> None:
    """Write a file whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(content)
    partial.replace(path)
