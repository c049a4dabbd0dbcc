"""Parts that the survey networks share."""

from functools import cached_property

import torch
from torch import Tensor, nn

from wherenext.strategies.survey.encoders import PictureEncoder, TextEncoder
from wherenext.strategies.survey.models import Model
from wherenext.strategies.survey.views import Searcher, View

COMPONENTS = 16
SHARPNESS = 3.0
"""A policy's logits are this many times the log odds that its warm start learned."""


class Components(nn.Module):
    """An encoder's features, standardised, and their leading principal components."""

    mean: Tensor
    deviation: Tensor
    axes: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))
        self.register_buffer("axes", torch.zeros(width, COMPONENTS))

    def fit(self, features: Tensor) -> None:
        self.mean.copy_(features.mean(0))
        self.deviation.copy_(features.std(0) + 1e-6)
        spreads, axes = torch.linalg.eigh(torch.cov(self.standard(features.to(self.mean.device)).T))
        kept = (axes / spreads.clamp(min=1e-3).sqrt())[:, -COMPONENTS:]
        self.axes[:, : kept.shape[1]] = kept

    def standard(self, features: Tensor) -> Tensor:
        return (features.to(self.mean) - self.mean) / self.deviation

    def forward(self, features: Tensor) -> Tensor:
        return self.standard(features) @ self.axes


class FromModel(Searcher):
    """A searcher whose frozen parts are loaded from its model's folder when they are first needed."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @cached_property
    def encoder(self) -> PictureEncoder:
        return PictureEncoder(self.model.folder / "picture_encoder", self.device)


class Worded(FromModel):
    """A searcher that is told its category by the embedding of its name, and so can seek one that it never met."""

    vectors: Tensor

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.register_buffer("vectors", torch.zeros(len(model.categories), model.widths["text"]))

    @cached_property
    def text_encoder(self) -> TextEncoder:
        return TextEncoder(self.model.folder / "text_encoder")

    def describe(self, categories: list[str]) -> Tensor:
        numbers = [self.model.number_of(name) for name in categories]
        return torch.stack(
            [
                self.text_encoder([name])[0].to(self.device) if at is None else self.vectors[at]
                for name, at in zip(categories, numbers, strict=True)
            ]
        )


def progress(view: View) -> Tensor:
    """For each cell: its outcome, whether it has one, whether it was seen, the budget left, and 1 to mark the grid."""
    left = (view.left / view.grid.cells).clamp(max=1)[:, None, None].expand_as(view.outcomes)
    return torch.stack([view.outcomes, view.outcomes.abs(), view.seen.float(), left, torch.ones_like(left)], 1)
