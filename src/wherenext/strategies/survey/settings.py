"""The settings of the trained survey strategies. docs/surveys.md and docs/diffvas.md describe each."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from wherenext.core.errors import WherenextError
from wherenext.core.settings import Checked

Steps = Annotated[int, Field(ge=0, le=10**8)]
Names = BeforeValidator(lambda given: given.replace("+", ",").split(",") if isinstance(given, str) else given)


class Common(Checked):
    leave_out: Annotated[tuple[str, ...], Names] = ()
    """Categories whose labels training never sees."""
    steps: Steps = 1500
    """Supervised steps."""

    @classmethod
    def given(cls, options: Mapping[str, Any]) -> Self:
        for name in options.keys() - cls.model_fields.keys():
            near = get_close_matches(name, cls.model_fields, 1) or cls.model_fields
            raise WherenextError(f"This strategy has no option '{name}'. Try: {', '.join(near)}.")
        return cls.of(**options)


class Looking(Checked):
    picture_encoder: str = "facebook/dinov2-small"
    tokens: int = Field(8, ge=4, le=32, multiple_of=4)
    """The encoder's patches along a cell's side."""


class Reinforced(Common):
    text_encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    transitions: Steps = 6000
    learning_rate: float = Field(1e-4, gt=0, le=1)
    discount: float = Field(0.93, ge=0, le=1)
    entropy_weight: float = Field(0.01, ge=0)


class AutoSettings(Common, Looking):
    spotter_steps: Steps = 2000
    members: int = Field(2, ge=1, le=32)
    overview_px: int = Field(24, ge=0, le=512)
    """The pixels along a cell's side in the overviews to come. With 0, the model does not learn to read one."""


class BaselineSettings(Reinforced, Looking):
    transitions: Steps = 40_000
    adaptation_rate: float = Field(0.05, ge=0, le=10)


class DiffvasSettings(Reinforced):
    backbone: str | None = None
    """A Stable Diffusion checkpoint. With none, the built-in one is fitted to the scenes."""
    latents: int = Field(10, ge=2, le=128)
    width: int = Field(32, ge=8, le=512, multiple_of=8)
    vae_steps: Steps = 1600
    unet_steps: Steps = 1500
    adapter_steps: Steps = 2500
    adapter_rate: float | None = Field(None, gt=0, le=1)
    """By default the paper's 1e-5 on a checkpoint, and 2e-3 on the built-in backbone."""
    cgm: str | None = None
    """Another diffvas model, whose backbone and adapter are taken as they are."""
    sampling_steps: int = Field(2, ge=1, le=1000)
    fusion: Literal["attention", "concatenation"] = "attention"
    view: Literal["reconstruction", "observed", "full"] = "reconstruction"
    rewards: Annotated[tuple[Literal["as", "lu", "gu"], ...], Names] = Field(("as", "lu", "gu"), min_length=1)
    clip: float = Field(0.2, gt=0, lt=1)
    epochs: int = Field(4, ge=1, le=100)
    value_weight: float = Field(0.5, ge=0)


SETTINGS: dict[str, type[Common]] = {
    "auto": AutoSettings, "diffvas": DiffvasSettings, "e2evas": BaselineSettings, "mps-vas": BaselineSettings,
}  # fmt: skip
