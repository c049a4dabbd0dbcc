"""The settings of the one learner. Every baseline and ablation is a choice of these."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from wherenext.core.errors import WherenextError

ENCODING = ("columns", "place", "patches", "patch_size", "resolution_m", "grid", "frames", "backbone", "tuned_blocks")
"""The settings that shape the concept encoder."""
FIXED_BY_MODEL = (*ENCODING, "orthogonalise", "network")
KEPT_FROM_MODEL = ("graded", "water", "disc_m", "focal_gamma", "focal_alpha", "expectation_weight")
"""What a model's outputs mean depends on these, so they stay as in its training unless an option says otherwise."""


class Settings(BaseModel):
    """docs/owl.md describes each."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # Concepts
    columns: bool = True
    place: bool = True
    patches: bool = True
    patch_size: int = Field(256, ge=2, le=1024)
    resolution_m: float = Field(30.0, gt=0)
    grid: int = Field(8, ge=2, le=32)
    frames: int = Field(1, ge=1, le=64)
    pretrain_steps: int = Field(200, ge=0, le=1_000_000)
    encoder: Path | None = None
    backbone: str | None = None
    tuned_blocks: int = Field(1, ge=1)
    orthogonalise: bool = True
    masked_share: float = Field(0.0, ge=0, lt=1)
    expectation_weight: float = Field(0.1, ge=0)

    # Labels
    graded: bool = True
    water: str | None = None
    disc_m: float = Field(500.0, ge=0)

    # Network and loss
    network: Literal["cvae", "mlp", "equal", "vit"] = "cvae"
    dropout: float = Field(0.1, ge=0, lt=1)
    focal_gamma: float = Field(2.0, ge=0, le=10)
    focal_alpha: float = Field(0.5, gt=0, lt=1)
    kl_weight: float = Field(1e-4, ge=0)

    # Learning
    update: Literal["meta", "supervised", "frozen"] = "meta"
    online_step: bool = True
    updates: int = Field(3, ge=1, le=1000)
    learning_rate: float = Field(1e-3, gt=0, le=1)
    inner_rate: float = Field(1e-3, ge=0, le=1)
    weight_decay: float = Field(0.01, ge=0, le=100)
    core: int = Field(40, ge=2, le=1000)
    reservoir: int = Field(60, ge=0, le=10_000)
    lifespan: int = Field(40, ge=1)
    batch: Literal["intersection", "dbscan", "random", "whole"] = "intersection"
    clusters: int = Field(7, ge=1, le=100)
    from_reservoir: int = Field(3, ge=0, le=100)
    epsilon: float = Field(0.3, gt=0)

    # Sampling
    training: bool = False
    sampling: Literal["balance", "explore", "confidence", "ucb"] = "balance"
    scoring: Literal["normalised", "literal", "scaled"] = "normalised"
    relevance_guided: bool = True
    novelty_weight: float = Field(0.1, ge=0)
    alpha: float = Field(0.2, ge=0)

    device: str = Field("cpu", pattern=r"^(cpu|cuda(:\d+)?)$")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.patch_size % self.grid:
            raise ValueError(f"patch_size ({self.patch_size}) must be a multiple of grid ({self.grid})")
        if not (self.columns or self.place or self.patches):
            raise ValueError("at least one of columns, place and patches must be true")
        if self.backbone and self.network != "vit":
            raise ValueError("backbone serves the strategy 'prithvi' (network=vit); for this one use encoder=FOLDER")
        if self.scoring == "scaled" and self.network != "cvae":
            raise ValueError("scoring=scaled needs network=cvae, as no other has a variance")
        return self


def settle(preset: Mapping[str, Any], options: Mapping[str, Any], saved: Mapping[str, Any]) -> Settings:
    """The settings `saved` with weights, then a variant's `preset`, then the user's `options`.

    Neither may change what shapes the weights. A backbone may have moved, so it is known by its hash instead.
    """
    settings = _checked({**saved, **preset, **options})
    for name, value in saved.items():
        if name in FIXED_BY_MODEL and name != "backbone" and getattr(settings, name) != value:
            raise WherenextError(
                f"The model was trained with {name}={value}, but this strategy and its options ask for "
                f"{getattr(settings, name)}. Use the strategy and options that it was trained with, or train another."
            )
    return settings


def _checked(values: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise WherenextError(f"The options do not fit together: {first['ctx']['error']}.") from None
        name = str(first["loc"][0])
        if first["type"] != "extra_forbidden":
            problem = "Input should be cpu, cuda or cuda:N" if name == "device" else first["msg"]
            raise WherenextError(f"The option {name}={first['input']} cannot be used. {problem}.") from None
        close = get_close_matches(name, Settings.model_fields, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The options are {', '.join(Settings.model_fields)}."
        raise WherenextError(f"OWL-GPS has no option '{name}'. {hint}") from None
