"""Searches of scenes with known answers, many at a time. A searcher gets only views, which hide the unseen cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from wherenext.core.grid import Grid
from wherenext.strategies.survey.views import Searcher, View, stretched, turned


@dataclass(frozen=True)
class Episodes:
    """Scenes in full, one for each search, with the categories sought in it."""

    sight: Tensor
    labels: Tensor
    """Searches by categories by rows by columns."""
    categories: Tensor
    overview: Tensor | None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice) -> "Episodes":
        overview = None if self.overview is None else self.overview[rows]
        return Episodes(self.sight[rows], self.labels[rows], self.categories[rows], overview)

    def view(self, seen: Tensor, left: Tensor) -> View:
        sight = self.sight * stretched(seen[:, None], self.sight)
        outcomes = (2.0 * self.labels - 1) * seen[:, None]
        return View(sight, seen, seen, outcomes, self.categories, left.to(seen.device).float(), self.overview)

    def unseen(self) -> Tensor:
        return torch.zeros_like(self.labels[:, 0])

    def finds(self, cells: Tensor) -> Tensor:
        """Whether each search's cells hold any of its categories."""
        return self.labels.any(1).flatten(1).gather(1, cells)


@dataclass(frozen=True)
class World:
    """Scenes as one searcher reads them."""

    sight: Tensor
    labels: Tensor
    """Scenes by categories by rows by columns."""
    categories: Tensor
    overview: Tensor | None = None

    @property
    def grid(self) -> Grid:
        return Grid(*self.labels.shape[2:])

    @cached_property
    def holds(self) -> Tensor:
        return self.labels.any(3).any(2)

    def episodes(self, scenes: Tensor, categories: Tensor, turn: int = 0) -> Episodes:
        """`categories` has a row of one or more for each of `scenes`."""
        device = self.categories.device
        sight, labels = self.sight[scenes].float(), self.labels[scenes[:, None], categories]
        overview = None if self.overview is None else turned(self.overview[scenes].float(), turn).to(device)
        return Episodes(
            turned(sight, turn).to(device), turned(labels, turn).to(device), self.categories[categories], overview
        )

    def draw(self, count: int, absent: float = 0.0) -> tuple[Tensor, Tensor]:
        """Random scenes, each with one of the categories that it holds (A.10), or at times one that it may not."""
        scenes = torch.multinomial(self.holds.any(1).float(), count, replacement=True)
        return scenes, self.draw_categories(scenes, absent)

    def draw_categories(self, scenes: Tensor, absent: float = 0.0) -> Tensor:
        return torch.multinomial((self.holds[scenes] | (torch.rand(len(scenes), 1) < absent)).float(), 1)


def with_cells(seen: Tensor, cells: Tensor) -> Tensor:
    """`seen`, and one more cell in each search."""
    return seen.flatten(1).scatter(1, cells[:, None], True).view(seen.shape)


@torch.no_grad()
def search(searcher: Searcher, episodes: Episodes, budget: int) -> Tensor:
    """The cells that each search picks, in order, always taking the one of most worth."""
    seen, picks = episodes.unseen(), []
    memory: Any = None
    for step in range(budget):
        view = episodes.view(seen, torch.full((len(episodes),), budget - step))
        memory = searcher.adapt(view, memory)
        picks.append(searcher.worth(view, memory).masked_fill(seen, -torch.inf).flatten(1).argmax(1))
        seen = with_cells(seen, picks[-1])
    return torch.stack(picks, 1)


def validation_score(searcher: Searcher, world: World, turns: int = 1, most: int = 256) -> float:
    """The finds so far, averaged over the steps of searches through two fifths of the cells."""
    tasks = world.holds.nonzero()
    tasks = tasks[torch.randperm(len(tasks))[: max(most * 25 // world.grid.cells, 16)]]
    budget, scores = max(2 * world.grid.cells // 5, 1), []
    for turn in range(turns):
        episodes = world.episodes(tasks[:, 0], tasks[:, 1:], 7 * turn % 8)
        scores.append(episodes.finds(search(searcher, episodes, budget)).cumsum(1).float().mean())
    return float(torch.stack(scores).mean())


def likely_seen(labels: Tensor) -> Tensor:
    """What a search might have seen by some random step, if it went on near its finds and away from its misses."""
    count, rows, columns = labels.shape
    cells, labels = rows * columns, labels.cpu()
    lengths = (torch.rand(count) ** 2 * 0.8 * cells).long()
    keenness, stride = 4 * torch.rand(count, 1, 1), max(cells // 25, 1)
    near = torch.tensor([[0.5, 1, 0.5], [1, 0, 1], [0.5, 1, 0.5]])[None, None]
    inner = F.conv2d(torch.ones(1, 1, rows, columns), near, padding=1)[0] / 6
    seen, outcomes = torch.zeros_like(labels), 1.4 * labels - 0.4
    for step in range(0, int(lengths.max()), stride):
        pull = F.conv2d((outcomes * seen)[:, None], near, padding=1)[:, 0] + inner
        drawn = (keenness * pull - torch.empty(labels.shape).exponential_().log()).masked_fill(seen, -torch.inf)
        due = step + torch.arange(stride) < lengths[:, None]
        seen |= (
            torch.zeros(count, cells, dtype=torch.bool)
            .scatter(1, drawn.flatten(1).topk(stride).indices, due)
            .view_as(seen)
        )
    return seen


def random_view(episodes: Episodes, seen: Tensor | None = None) -> View:
    """Searches at some random step, with a random budget left."""
    seen = (likely_seen(episodes.labels[:, 0]) if seen is None else seen).to(episodes.labels.device)
    unseen = (~seen).sum((1, 2)).cpu()
    return episodes.view(seen, (torch.rand(len(seen)) * unseen).ceil().clamp(min=1))


def label_loss(logits: Tensor, episodes: Episodes, view: View) -> Tensor:
    """How badly the logits foretell which unseen cells are finds."""
    losses = F.binary_cross_entropy_with_logits(logits.float(), episodes.labels[:, 0].float(), reduction="none")
    return (losses * ~view.closed).sum() / (~view.closed).sum()
