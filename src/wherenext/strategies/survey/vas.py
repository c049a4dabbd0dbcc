"""DiffVAS's baselines: E2EVAS (Sarkar et al., WACV 2024) and MPS-VAS (Sarkar et al., NeurIPS 2023)."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap
from torch.nn import functional as F

from wherenext.core.arrays import Pixels
from wherenext.core.grid import Grid
from wherenext.strategies.survey.models import Model
from wherenext.strategies.survey.parts import COMPONENTS, Components, Worded, progress
from wherenext.strategies.survey.settings import BaselineSettings
from wherenext.strategies.survey.views import View

_WORDS, _HIDDEN = 8, 128


class CellNetwork(nn.Module):
    """1×1 convolutions over the cells, then a small MLP to one logit for each. It takes cells by inputs."""

    def __init__(self, cells: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.Linear(4 * COMPONENTS + 5 + _WORDS, 24), nn.ReLU(), nn.Linear(24, 2))
        self.hidden, self.out = nn.Linear(4 * cells, _HIDDEN), nn.Linear(_HIDDEN, cells)
        self.straight = nn.Linear(4 * cells, cells, bias=False)

    def forward(self, inputs: Tensor) -> Tensor:
        scene = torch.cat([self.mix(inputs) / 4, inputs[..., :2]], -1).flatten(-2)
        return torch.as_tensor(self.out(F.relu(self.hidden(scene))) + self.straight(scene))


class E2evas(Worded):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.settings = BaselineSettings.given(model.settings)
        self.components = Components(model.widths["picture"])
        self.text = nn.Linear(model.widths["text"], _WORDS)
        self.network = CellNetwork(model.grid.cells)

    def read(self, pictures: Pixels, grid: Grid) -> Tensor:
        return self.digest(self.encoder.cells(pictures, self.settings.tokens))

    def digest(self, features: Tensor) -> Tensor:
        """The frozen features of each quarter of a cell, as their principal components."""
        return torch.as_tensor(self.components(F.avg_pool2d(features, 2).movedim(1, -1)).movedim(-1, 1).cpu())

    def inputs(self, view: View) -> Tensor:
        features = F.pixel_unshuffle(F.dropout2d(view.sight, 0.2, self.training), 2)
        words = self.text(view.categories)[..., None, None].expand(-1, -1, *view.grid)
        return torch.cat([progress(view), features, words], 1).flatten(2).mT

    def predict(self, view: View) -> Tensor:
        """What the supervised steps train."""
        return torch.as_tensor(self.network(self.inputs(view)).view(view.seen.shape))

    def forward(self, view: View, memory: Any = None) -> Tensor:
        return self.predict(view)


class Adapted(NamedTuple):
    weights: dict[str, Tensor]
    """The predictor's, one set for each search."""
    inputs: Tensor
    """What it was given before the next result."""


class MpsVas(E2evas):
    """The same network is the predictor. It adapts to every result, and a searcher turns its predictions into picks."""

    adapts = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        last = nn.Linear(_HIDDEN, model.grid.cells)
        for weights in last.parameters():
            nn.init.zeros_(weights)
        self.searcher = nn.Sequential(nn.Linear(2 * model.grid.cells + 1, _HIDDEN), nn.ReLU(), last)

    @torch.no_grad()
    def adapt(self, view: View, memory: Adapted | None) -> Adapted:
        """One gradient step on the cells seen, from the predictions that it made before the latest."""
        view = view.one_category_each()
        inputs = self.inputs(view)
        if memory is None:
            start = self.network.named_parameters()
            return Adapted({name: each.detach().expand(len(inputs), *each.shape) for name, each in start}, inputs)

        def loss(weights: dict[str, Tensor], before: Tensor, outcomes: Tensor) -> Tensor:
            return (F.softplus(-outcomes * self._with(weights, before)) * outcomes.abs()).sum()

        slopes, rate = vmap(grad(loss))(*memory, view.outcomes.flatten(1)), self.settings.adaptation_rate
        return Adapted({name: each.sub(slopes[name], alpha=rate) for name, each in memory.weights.items()}, inputs)

    def _with(self, weights: dict[str, Tensor], inputs: Tensor) -> Tensor:
        return torch.as_tensor(functional_call(self.network, weights, (inputs,)))

    def forward(self, view: View, memory: Any = None) -> Tensor:
        with torch.no_grad():
            predicted = vmap(self._with)(memory.weights, self.inputs(view))
        state = torch.cat([predicted.sigmoid(), view.outcomes.flatten(1), view.left[:, None] / view.grid.cells], 1)
        return torch.as_tensor((predicted + self.searcher(state)).view(view.seen.shape))
