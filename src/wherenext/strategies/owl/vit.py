"""The parts of a vision transformer. Their weights are named and laid out as Prithvi's are."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def sincos_3d(width: int, frames: int, rows: int, columns: int) -> Tensor:
    """Fixed position codes, one row a token: 6/16 of the width for its column, 6/16 its row, and 4/16 its date."""
    date, row, column = torch.cartesian_prod(torch.arange(frames), torch.arange(rows), torch.arange(columns)).T
    codes = []
    for position, sixteenths in ((column, 6), (row, 6), (date, 4)):
        waves = width // 16 * sixteenths // 2
        angle = position[:, None] / 10_000 ** (torch.arange(waves) / waves)
        codes += [angle.sin(), angle.cos()]
    return torch.cat(codes, dim=1)


class Block(nn.Module):
    """Self-attention, then an MLP, each after a layer norm and around a skip."""

    def __init__(self, width: int, heads: int, hidden: int, eps: float = 1e-6) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width, eps), nn.LayerNorm(width, eps)
        self.attn = nn.ModuleDict({"qkv": nn.Linear(width, 3 * width), "proj": nn.Linear(width, width)})
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, hidden), "fc2": nn.Linear(hidden, width)})

    def forward(self, tokens: Tensor) -> Tensor:
        """`tokens` is (..., sequence, width)."""
        x = tokens.flatten(0, -3)
        query, key, value = self.attn["qkv"](self.norm1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.attn["proj"](functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))
        x = x + self.mlp["fc2"](functional.gelu(self.mlp["fc1"](self.norm2(x))))
        return torch.reshape(x, tokens.shape)
