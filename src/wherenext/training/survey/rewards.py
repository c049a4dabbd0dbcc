"""DiffVAS's two rewards for reducing uncertainty. Pictures are batches of channels first, from -1 to 1."""

import torch
from torch import Tensor
from torch.nn import functional as F

from wherenext.core.grid import Grid

_WINDOW = 7


def ssim(first: Tensor, second: Tensor) -> Tensor:
    """Structural similarity (Wang et al. 2004) of each pair, over uniform windows."""
    x, y, side = (first + 1) / 2, (second + 1) / 2, min(_WINDOW, *first.shape[2:])
    moments = torch.cat([x, y, x * x + y * y, x * y], 1).contiguous(memory_format=torch.channels_last)
    mean_x, mean_y, squares, product = F.avg_pool2d(F.avg_pool2d(moments, (side, 1), 1), (1, side), 1).chunk(4, 1)
    both, apart = mean_x * mean_y, mean_x**2 + mean_y**2
    light, structure = (
        (2 * both + 0.01**2) / (apart + 0.01**2),
        (2 * (product - both) + 0.03**2) / (squares - apart + 0.03**2),
    )
    return torch.as_tensor((light * structure).mean((1, 2, 3)))


def cell_of(scenes: Tensor, cells: Tensor, grid: Grid) -> Tensor:
    """One cell of each scene."""
    split = scenes.unflatten(3, (grid.columns, -1)).unflatten(2, (grid.rows, -1))
    return torch.as_tensor(split[torch.arange(len(scenes)), :, cells // grid.columns, :, cells % grid.columns])


def local_reward(scenes: Tensor, imagined: Tensor, chosen: Tensor, other: Tensor, grid: Grid) -> Tensor:
    """R_LU: 1 if the chosen cell was imagined worse than a random one, and -1 if better."""
    random, own = (ssim(cell_of(scenes, cells, grid), cell_of(imagined, cells, grid)) for cells in (other, chosen))
    return (random - own).sign()


def global_reward(scenes: Tensor, after_chosen: Tensor, after_other: Tensor) -> Tensor:
    """R_GU: 1 if seeing the chosen cell makes the whole scene better imagined than seeing a random one, -1 if worse."""
    return (ssim(scenes, after_chosen) - ssim(scenes, after_other)).sign()
