"""What a trained strategy is shown of a batch of searches, and what it must answer."""

from dataclasses import dataclass, fields, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wherenext.core.arrays import Pixels
from wherenext.core.grid import Grid


@dataclass(frozen=True)
class View:
    """Each tensor has one row for each search, and ends in rows and columns. It holds nothing of an unseen cell."""

    sight: Tensor
    """What `Searcher.read` made of each cell's picture, laid out as the scene, with zeros where there is none."""
    seen: Tensor
    """Which cells have a picture."""
    closed: Tensor
    """Which cells cannot be picked."""
    outcomes: Tensor
    """For each category sought, 1 at a find, -1 at a miss and 0 elsewhere."""
    categories: Tensor
    """For each category sought, its vector from `Searcher.describe`."""
    left: Tensor
    """How many more cells the budget buys."""
    overview: Tensor | None = None
    """What `Searcher.read_overview` made of the overview."""

    @property
    def grid(self) -> Grid:
        return Grid(*self.seen.shape[1:])

    def __getitem__(self, rows: Tensor | slice) -> "View":
        return View(*(None if part is None else part[rows] for part in self._parts()))  # type: ignore[arg-type]

    def _parts(self) -> list[Tensor | None]:
        return [getattr(self, field.name) for field in fields(self)]

    @staticmethod
    def join(views: list["View"]) -> "View":
        columns: Any = zip(*(view._parts() for view in views), strict=True)
        return View(*(None if parts[0] is None else torch.cat(parts) for parts in columns))  # type: ignore[arg-type]

    def turned(self, turn: int) -> "View":
        maps = {name: getattr(self, name) for name in ("sight", "seen", "closed", "outcomes", "overview")}
        return replace(self, **{name: turned(each, turn) for name, each in maps.items() if each is not None})

    def one_category_each(self) -> "View":
        """A search for each category of each search, without the axis of categories."""
        count = self.outcomes.shape[1]
        rows = torch.arange(len(self.left)).repeat_interleave(count) if count > 1 else slice(None)
        return replace(self[rows], outcomes=self.outcomes.flatten(0, 1), categories=self.categories.flatten(0, 1))


class Searcher(nn.Module):
    """A trained strategy's network, at work on a batch of searches."""

    adapts = False
    """Whether it must `adapt` to each result in turn."""

    def read(self, pictures: Pixels, grid: Grid) -> Tensor:
        """Cells by channels by rows by columns, each from that cell's own picture alone."""
        raise NotImplementedError

    def read_overview(self, picture: Pixels, grid: Grid) -> Tensor | None:
        """None from a strategy that takes no overview."""
        return None

    def describe(self, categories: list[str]) -> Tensor:
        """A vector for each category."""
        raise NotImplementedError

    def adapt(self, view: View, memory: Any) -> Any:
        """What it remembers after one more result. It is first called with no result and None."""
        return None

    def picture(self, view: View, seed: int) -> Pixels | None:
        """The first search's scene as it imagines it, if it does."""
        return None

    def worth(self, view: View, memory: Any = None, seed: int = 0) -> Tensor:
        """The worth of each cell. With several categories, the logarithm of the product of their policies."""
        each = view.one_category_each()
        logits = self(each, memory).masked_fill(each.closed, -1e4)
        return torch.as_tensor(logits.flatten(1).log_softmax(1).view(view.outcomes.shape).sum(1))


def to_tensor(pixels: Pixels | Tensor) -> Tensor:
    """Pictures with their channels first, from -1 to 1."""
    values = pixels if isinstance(pixels, Tensor) else torch.tensor(pixels)
    return values.movedim(-1, -3) / 127.5 - 1


def tiled(cells: Tensor, grid: Grid) -> Tensor:
    """Cells by channels by rows by columns, laid out as one scene."""
    _, channels, height, width = cells.shape
    return torch.as_tensor(
        cells.unflatten(0, grid).permute(2, 0, 3, 1, 4).reshape(channels, grid.rows * height, grid.columns * width)
    )


def stretched(cells: Tensor, like: Tensor) -> Tensor:
    """Values for cells (searches by channels by rows by columns), repeated over each cell's part of `like`."""
    return torch.as_tensor(F.interpolate(cells.float(), like.shape[-2:], mode="nearest-exact"))


def turned(maps: Tensor, turn: int) -> Tensor:
    """One of the eight ways to turn and mirror the last two axes, or of four if they differ in length."""
    maps = maps.flip([axis for bit, axis in ((1, -1), (2, -2)) if turn & bit])
    return maps.mT if turn & 4 and maps.shape[-1] == maps.shape[-2] else maps


def unturned(maps: Tensor, turn: int) -> Tensor:
    return turned(turned(maps, turn & 4), turn & 3)
