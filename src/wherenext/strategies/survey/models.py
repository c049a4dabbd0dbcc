"""A trained survey model's folder: model.json, model.safetensors, and the frozen parts that it runs with."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field, JsonValue

from wherenext.core.errors import WherenextError, require_extra
from wherenext.core.grid import Grid
from wherenext.core.names import key
from wherenext.core.survey import Survey

if TYPE_CHECKING:
    from wherenext.strategies.survey.views import Searcher

FORMAT = "wherenext survey 1"
MOST_CATEGORIES = 256
SEARCHERS = {"auto": "foresight:Foresight", "diffvas": "tcpm:Planner", "e2evas": "vas:E2evas", "mps-vas": "vas:MpsVas"}


class Model(BaseModel):
    format: Literal["wherenext survey 1"]
    strategy: Literal["auto", "diffvas", "e2evas", "mps-vas"]
    grid: Grid
    categories: list[str]
    settings: dict[str, JsonValue]
    widths: dict[str, int] = Field(default_factory=dict)
    """The lengths of its encoders' vectors."""
    ran_with: dict[str, str] = Field(default_factory=dict)
    """Its pretrained parts, by the names that they were given by."""
    training: dict[str, JsonValue] = Field(default_factory=dict)
    folder: Path = Field(default=Path(), exclude=True)

    @staticmethod
    def read(folder: Path) -> "Model":
        try:
            return Model.model_validate_json((folder / "model.json").read_bytes()).model_copy(update={"folder": folder})
        except (OSError, ValueError):
            raise WherenextError(
                f"{folder} is not a finished survey model. Give the folder that `wherenext train` wrote from scenes. "
                "If training was stopped, run the same command again."
            ) from None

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
        searcher = self.untrained()
        from safetensors import SafetensorError
        from safetensors.torch import load

        try:
            searcher.load_state_dict(load((self.folder / "model.safetensors").read_bytes()))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise WherenextError(f"The weights in {self.folder} are damaged or missing. Copy it again.") from error
        return searcher.eval().requires_grad_(False)

    def save(self, searcher: "Searcher") -> None:
        from wherenext.strategies.owl.tensors import to_bytes

        (self.folder / "model.safetensors").write_bytes(to_bytes(searcher.state_dict()))
        (self.folder / "model.json").write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def __str__(self) -> str:
        parts = "; ".join(f"{part.replace('_', ' ')}: {name}" for part, name in self.ran_with.items())
        return f"{self.strategy}, trained on a {self.grid} grid ({parts})"


def require_deep(strategy: str) -> None:
    modules = ["torch", "safetensors", "transformers", *["diffusers"] * (strategy == "diffvas")]
    require_extra("deep", f"A model for {strategy}", *modules)
