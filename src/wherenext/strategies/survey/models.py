"""A trained survey model's folder: model.json, model.safetensors, and the frozen parts that it runs with."""

import json
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field, JsonValue

from wherenext.core.errors import WherenextError, require_extra
from wherenext.core.grid import Grid
from wherenext.core.names import key
from wherenext.core.survey import Survey
from wherenext.readers.fingerprints import fingerprint
from wherenext.strategies.survey.settings import SETTINGS

if TYPE_CHECKING:
    from wherenext.strategies.survey.views import Searcher

FORMAT = "wherenext survey 1"
MOST_CATEGORIES = 256
UNFINISHED = "unfinished"
"""The subfolder that holds the plan and the checkpoints until the model is whole."""
Trained = Literal["auto", "diffvas", "e2evas", "mps-vas"]
Inside = Annotated[str, Field(pattern=r"^(\w+/)*\w[\w.-]*$")]
SEARCHERS = {"auto": "foresight:Foresight", "diffvas": "tcpm:Planner", "e2evas": "vas:E2evas", "mps-vas": "vas:MpsVas"}


class Model(BaseModel):
    format: str
    strategy: Trained
    grid: Grid
    categories: list[str] = Field(min_length=1, max_length=MOST_CATEGORIES)
    settings: dict[str, JsonValue]
    widths: dict[str, Annotated[int, Field(ge=1, le=8192)]] = Field(default_factory=dict)
    """The lengths of its encoders' vectors."""
    ran_with: dict[str, str] = Field(default_factory=dict)
    """Its pretrained parts, by the names that they were given by."""
    training: dict[str, JsonValue] = Field(default_factory=dict)
    sizes: dict[Inside, int] = Field(default_factory=dict)
    """The bytes in each file of weights, by which a copy that was cut short is known at once."""
    fingerprints: dict[Inside, str] = Field(default_factory=dict)
    """Checked when the weights are loaded."""
    folder: Path = Field(default=Path(), exclude=True)

    @staticmethod
    def read(folder: Path) -> "Model":
        """The model in a folder, if it is whole. No weights are loaded yet."""
        about = _description(folder)
        try:
            model = Model.model_validate(about | {"folder": folder.absolute()})
            Grid.parse(model.grid)
            SETTINGS[model.strategy].given(model.settings)
        except (ValueError, WherenextError):
            raise WherenextError(f"{folder / 'model.json'} is damaged. Copy the model again.") from None
        for name, size in model.sizes.items():
            if not (folder / name).is_file() or (folder / name).stat().st_size != size:
                raise WherenextError(f"{folder / name} is missing or cut short. Copy the model again.")
        return model

    def number_of(self, category: str) -> int | None:
        return next((at for at, name in enumerate(self.categories) if key(name) == key(category)), None)

    @property
    def reads_overview(self) -> bool:
        return bool(self.settings.get("overview_px")) or self.settings.get("view") == "full"

    def check_fits(self, survey: Survey) -> None:
        require_deep(self.strategy)
        if self.strategy in ("e2evas", "mps-vas") and survey.grid != self.grid:
            raise WherenextError(
                f"{self.strategy} has one output for each cell, and this model is for a {self.grid} grid. "
                f"Train one with --grid {survey.grid}."
            )
        if self.settings.get("view") == "full" and survey.overview is None:
            raise WherenextError("This model was trained to see the whole scene. Give that picture as --overview.")

    def untrained(self) -> "Searcher":
        require_deep(self.strategy)
        module, name = SEARCHERS[self.strategy].split(":")
        searcher: Searcher = getattr(import_module(f"wherenext.strategies.survey.{module}"), name)(self)
        return searcher

    def searcher(self) -> "Searcher":
        require_deep(self.strategy)
        from safetensors import SafetensorError
        from safetensors.torch import load

        for name, expected in self.fingerprints.items():
            if fingerprint(self.folder / name) != expected:
                raise WherenextError(f"{self.folder / name} is damaged. Copy the model again.")
        try:
            searcher = self.untrained()
            searcher.load_state_dict(load((self.folder / "model.safetensors").read_bytes()))
        except (OSError, KeyError, RuntimeError, SafetensorError) as error:
            raise WherenextError(f"The weights in {self.folder} are damaged or missing. Copy it again.") from error
        return searcher.eval().requires_grad_(False)

    def __str__(self) -> str:
        parts = "; ".join(f"{part.replace('_', ' ')}: {name}" for part, name in self.ran_with.items())
        return f"{self.strategy}, trained on a {self.grid} grid ({parts})"


def _description(folder: Path) -> dict[str, Any]:
    file = folder / "model.json"
    if (folder / UNFINISHED).is_dir() and not file.exists():
        raise WherenextError(f"The training of {folder} was stopped. Run the same train command again to finish it.")
    try:
        about = json.loads(file.read_bytes()) if file.is_file() and file.stat().st_size < 2**24 else None
    except (OSError, ValueError, RecursionError):
        raise WherenextError(f"{file} is damaged or cut short. Copy the model again.") from None
    if not isinstance(about, dict) or not str(about.get("format")).startswith(FORMAT.rpartition(" ")[0]):
        raise WherenextError(
            f"{folder} is not a survey model. Give the folder that `wherenext train` made from scenes."
        )
    if about["format"] != FORMAT:
        raise WherenextError(f"{folder} was made by a newer wherenext. Upgrade, or train the model again.")
    return about


def require_deep(strategy: str) -> None:
    modules = ["torch", "safetensors", "transformers", *["diffusers"] * (strategy == "diffvas")]
    require_extra("deep", f"A model for {strategy}", *modules)
