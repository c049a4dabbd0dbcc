"""`auto` with a model: the chance of a find in every cell, from the outcomes, the pictures and any overview.

A few hundred scenes cannot teach a network to go from an encoder's features straight to a neighbour's outcome. So a
`Spotter` first reduces each part of a picture to how near each category is likely to be, which every box teaches.
A `Forecaster` then carries those few maps, with the outcomes, across to the unseen cells.
"""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wherenext.core.arrays import Pixels
from wherenext.core.grid import Grid
from wherenext.readers.pictures import resized
from wherenext.strategies.survey.encoders import PARTS
from wherenext.strategies.survey.models import Model
from wherenext.strategies.survey.parts import COMPONENTS, Components, FromModel, progress
from wherenext.strategies.survey.settings import AutoSettings
from wherenext.strategies.survey.views import View, stretched, unturned

REACHES = (0, 1, 3, 6)
"""A spotter tells whether an object lies within each of these numbers of parts."""
FOLDS = 4
_MAPS = 2 * len(REACHES) + COMPONENTS
_FINE, _WIDTH, _LIKENESSES = 16, 48, 3


class Spotter(nn.Module):
    """From an encoder's features to log odds by category and reach, and then the features' principal components.

    The last category is an object of any kind. There is one network for each fold of the training scenes.
    """

    def __init__(self, width: int, categories: int) -> None:
        super().__init__()
        self.components, outputs = Components(width), (categories + 1) * len(REACHES)
        self.folds = nn.ModuleList(
            nn.Sequential(nn.Linear(2 * width, 128), nn.GELU(), nn.Linear(128, outputs)) for _ in range(FOLDS)
        )

    def inputs(self, features: Tensor, alone: bool) -> Tensor:
        """Each part's features and the mean of those around it, channels last. Cells read `alone` stay apart."""
        features = features.to(self.components.mean)
        if alone:
            around = stretched(F.avg_pool2d(features, PARTS), features)
        else:
            around = F.avg_pool2d(features, 3, 1, 1, count_include_pad=False)
        return torch.cat([self.components.standard(each.movedim(1, -1)) for each in (features, around)], -1)

    def forward(self, features: Tensor, alone: bool, fold: int | None = None) -> Tensor:
        inputs = self.inputs(features, alone)
        networks = list(self.folds) if fold is None else [self.folds[fold]]
        log_odds = torch.stack([network(inputs) for network in networks]).mean(0)
        return torch.cat([log_odds, self.components(features.movedim(1, -1))], -1).movedim(-1, 1).cpu()


def maps_for(spotted: Tensor, categories: Tensor) -> Tensor:
    """Of all that was spotted: the maps of the category sought, those of any object, and the components."""
    log_odds = spotted[:, :-COMPONENTS].unflatten(1, (-1, len(REACHES)))
    own = log_odds[torch.arange(len(spotted)), categories.argmax(1)]
    return torch.cat([own / 2, log_odds[:, -1] / 2, spotted[:, -COMPONENTS:]], 1)


class Forecaster(nn.Module):
    """A convolutional network, so it serves a grid of any size."""

    def __init__(self, categories: int, with_overview: bool) -> None:
        super().__init__()
        self.with_overview = with_overview
        self.fine = nn.Sequential(
            nn.Conv2d(_MAPS * (1 + with_overview) + 2, 2 * _FINE, 1), nn.GELU(),
            nn.Conv2d(2 * _FINE, _FINE, 1), nn.Conv2d(_FINE, 2 * _FINE, 4, 2, 1), nn.GELU(),
            nn.Conv2d(2 * _FINE, _WIDTH, 4, 2, 1),
        )  # fmt: skip
        self.coarse = nn.Conv2d(4 + 2 * _LIKENESSES * with_overview, _WIDTH, 3, padding=1)
        self.category = nn.Linear(categories + 1, _WIDTH, bias=False)
        self.near = nn.ModuleList(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1) for _ in range(3))
        self.whole = nn.ModuleList(nn.Conv2d(_WIDTH, _WIDTH, 1) for _ in range(3))
        self.out = nn.Conv2d(_WIDTH, 1 + _MAPS, 1)
        self.scales = nn.Parameter(torch.linspace(-2, -0.7, _LIKENESSES)[:, None].repeat(1, _MAPS))

    def forward(self, view: View) -> Tensor:
        """The log odds of a find, and then each cell's mean maps, which only training asks for."""
        cells = progress(view)[:, [0, 1, 2, 4]]
        marks = stretched(cells[:, [0, 2]], view.sight)
        fine = [marks, self._thinned(view.sight)]
        if self.with_overview:
            assert view.overview is not None
            fine.append(self._thinned(view.overview))
            cells = torch.cat([cells, self._likeness(F.avg_pool2d(view.overview, PARTS), view.outcomes)], 1)
        state = self.fine(torch.cat(fine, 1).contiguous(memory_format=torch.channels_last)) + self.coarse(cells)
        state = state + self.category(view.categories)[..., None, None]
        for near, whole in zip(self.near, self.whole, strict=True):
            active = F.dropout(F.gelu(state), 0.1, self.training)
            state = state + near(active) + whole(_around(active))
        return torch.as_tensor(self.out(F.gelu(state)))

    def _thinned(self, maps: Tensor) -> Tensor:
        """The components could tell one training scene from another, so many are dropped."""
        return torch.cat([maps[:, :-COMPONENTS], F.dropout2d(maps[:, -COMPONENTS:], 0.4, self.training) / 2], 1)

    def _likeness(self, looks: Tensor, outcomes: Tensor) -> Tensor:
        """How much each cell resembles the finds, and the misses, in the overview."""
        points = looks.flatten(2).mT[:, None] * self.scales.exp()[:, None]
        known = outcomes.flatten(1).any(0)
        theirs, signs = points[:, :, known], outcomes.flatten(1)[:, known]
        apart = points.square().sum(3, keepdim=True) + theirs.square().sum(3)[:, :, None] - 2 * points @ theirs.mT
        sums = (-apart).exp() @ torch.stack([signs > 0, signs < 0], 2)[:, None].to(apart)
        return torch.as_tensor(
            (sums / (0.5 + sums.sum(3, keepdim=True))).mT.flatten(1, 2).unflatten(2, outcomes.shape[1:])
        )


def _around(state: Tensor) -> Tensor:
    """The mean within four cells each way, which on a 5×5 grid is the whole scene."""
    if max(state.shape[2:]) <= 5:
        return state.mean((2, 3), keepdim=True)
    return F.avg_pool2d(state, 9, 1, 4, count_include_pad=False)


class Foresight(FromModel):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.settings, count = AutoSettings.given(model.settings), len(model.categories)
        modes = ("cells", "overview")[: 1 + model.reads_overview]
        self.spotters = nn.ModuleDict({mode: Spotter(model.widths["picture"], count) for mode in modes})
        self.teams = nn.ModuleDict(
            {
                mode: nn.ModuleList(Forecaster(count, mode == "overview") for _ in range(self.settings.members))
                for mode in modes
            }
        )

    def describe(self, categories: list[str]) -> Tensor:
        numbers = [-1 if (at := self.model.number_of(name)) is None else at for name in categories]
        return torch.eye(len(self.model.categories) + 1, device=self.device)[numbers]

    def read(self, pictures: Pixels, grid: Grid) -> Tensor:
        return torch.as_tensor(self.spotters["cells"](self.encoder.cells(pictures, self.settings.tokens), True))

    def overview_features(self, picture: Pixels, grid: Grid) -> Tensor:
        side = self.settings.overview_px
        return self.encoder.overview(resized(picture, grid.rows * side, grid.columns * side), grid, PARTS)

    def read_overview(self, picture: Pixels, grid: Grid) -> Tensor | None:
        if not self.model.reads_overview:
            return None
        return torch.as_tensor(self.spotters["overview"](self.overview_features(picture, grid)[None], False)[0])

    def reduced(self, view: View) -> View:
        """A view of one category each, with only the maps that a forecaster takes."""
        overview = None if view.overview is None else maps_for(view.overview, view.categories)
        return replace(view, sight=maps_for(view.sight, view.categories), overview=overview)

    def forward(self, view: View, memory: Any = None, turns: int = 8) -> Tensor:
        """The log odds of a find: the mean of the team's, over the ways to turn and mirror the scene."""
        view, total = self.reduced(view), []
        for turn in range(turns):
            seen = view.turned(turn)
            team = self.teams["cells" if view.overview is None else "overview"]
            total += [unturned(member(seen)[:, 0], turn) for member in team.children()]
        return torch.stack(total).mean(0)

    def worth(self, view: View, memory: Any = None, seed: int = 0) -> Tensor:
        log_odds = self(view.one_category_each()).view(view.outcomes.shape)
        none = F.softplus(log_odds).sum(1)
        return none + (-(-none).expm1()).log()
