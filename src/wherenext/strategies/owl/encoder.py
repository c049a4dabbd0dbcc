"""The concept encoder (appendix P.1), its pretraining as a masked autoencoder, and Gram–Schmidt."""

import torch
from torch import Tensor, nn

from wherenext.core.progress import track
from wherenext.strategies.owl.tensors import generator, initialise
from wherenext.strategies.owl.vit import Block, sincos_3d

_WIDTH = 32
_DEPTH = 2
_TOKENS_A_STEP = 4096


class ConceptEncoder(nn.Module):
    """A ViT with a token for each concept, date and cell. Attention runs across concepts, then over dates and cells.

    A table's column is a picture of one pixel, which leaves only the attention across concepts.
    """

    positions: Tensor
    centre: Tensor
    spread: Tensor
    turn: Tensor

    def __init__(self, concepts: int, frames: int = 1, size: int = 1, grid: int = 1) -> None:
        super().__init__()
        self.frames, self.grid, self.cell = frames, grid, size // grid
        # Gram–Schmidt needs more dimensions than concepts, or the last ones would be left with nothing.
        self.width = max(_WIDTH, -(-3 * (concepts + 16) // (2 * grid**2)))
        rng = generator(0)
        self.embed = nn.Linear(self.cell**2, _WIDTH)
        self.across = nn.ModuleList(Block(_WIDTH, 2, 2 * _WIDTH) for _ in range(_DEPTH))
        self.over = nn.ModuleList(Block(_WIDTH, 2, 2 * _WIDTH) for _ in range(_DEPTH if grid > 1 else 0))
        self.norm = nn.LayerNorm(_WIDTH)
        self.restore = nn.Linear(_WIDTH, self.cell**2)
        initialise(self, rng)
        self.concept_tokens = nn.Parameter(torch.randn(concepts, 1, _WIDTH, generator=rng))
        self.class_token = nn.Parameter(torch.zeros(_WIDTH))
        self.mask_token = nn.Parameter(torch.randn(_WIDTH, generator=rng))
        self.register_buffer("positions", sincos_3d(_WIDTH, frames, grid, grid), persistent=False)
        self.register_buffer("centre", torch.zeros(concepts, grid**2, _WIDTH))
        self.register_buffer("spread", torch.ones(()))
        # The weights are shared, so "high" points the same way in every concept until each is given its own axes.
        self.register_buffer("turn", torch.linalg.qr(torch.randn(concepts, self.width, _WIDTH, generator=rng)).Q.mT)

    def forward(self, pictures: Tensor) -> Tensor:
        """(regions, concepts, dates, rows, columns) to (regions, concepts, cells, width). A masked concept gives 0."""
        cells = self.cut(pictures)
        gaps = cells.isnan().all(-1)
        embedded = self._over_dates(self._attend(cells, gaps)) - self.centre
        present = ~gaps.unflatten(2, (self.frames, -1)).all(2)
        return torch.einsum("bknd,kdw->bknw", embedded * present[..., None] / self.spread, self.turn)

    def cut(self, pictures: Tensor) -> Tensor:
        """(regions, concepts, tokens, a token's pixels)."""
        tiles = pictures.unflatten(4, (self.grid, self.cell)).unflatten(3, (self.grid, self.cell))
        return torch.transpose(tiles, 4, 5).flatten(5).flatten(2, 4).float()

    def restoration_loss(self, pictures: Tensor, rng: torch.Generator) -> Tensor:
        """Hide a fifth of the concepts and, in a picture, half of the tokens; then predict every known pixel."""
        cells = self.cut(pictures)
        hidden = torch.rand(*cells.shape[:2], 1, generator=rng) < 0.2
        hidden = hidden | (torch.rand(cells.shape[:3], generator=rng) < (0.5 if self.grid > 1 else 0))
        known = ~cells.isnan()
        restored = self.restore(self._attend(cells, hidden.to(cells.device) | ~known.any(-1)))
        return torch.sum((restored - cells.nan_to_num()) ** 2 * known) / known.sum().clamp(min=1)

    def _attend(self, cells: Tensor, hidden: Tensor) -> Tensor:
        x = torch.where(hidden[..., None], self.mask_token, self.embed(cells.nan_to_num()) / self.cell)
        x = x + self.positions
        if self.over:
            x = torch.cat([self.class_token.expand(*x.shape[:2], 1, -1), x], dim=2)
        x = x + self.concept_tokens
        for depth, block in enumerate(self.across):
            x = block(x.transpose(1, 2)).transpose(1, 2)
            x = self.over[depth](x) if self.over else x
        return torch.as_tensor(self.norm(x[:, :, -cells.shape[2] :]))

    def _over_dates(self, tokens: Tensor) -> Tensor:
        return torch.unflatten(tokens, 2, (self.frames, -1)).mean(2)

    def pretrain(self, pictures: Tensor, steps: int) -> None:
        """Learn from unlabelled pictures, standardise the output on them, and freeze."""
        rng, device = generator(1), self.centre.device
        batch = min(len(pictures), max(1, _TOKENS_A_STEP // (pictures.shape[1] * len(self.positions))))
        steps = min(steps, len(pictures) * len(self.positions) // 2)  # a small table has little to teach
        optimiser = torch.optim.AdamW(self.parameters(), 5e-3, fused=True)
        for step in track(range(steps), "Pretraining the concept encoder", steps):
            optimiser.param_groups[0]["lr"] = 5e-3 * min((step + 1) / 10, 1 - step / steps)
            rows = torch.randint(len(pictures), (batch,), generator=rng)
            optimiser.zero_grad()
            self.restoration_loss(pictures[rows].to(device), rng).backward()
            optimiser.step()
        self.requires_grad_(False).zero_grad()
        some = torch.randperm(len(pictures), generator=rng)[:512]
        cut = (self.cut(pictures[rows].to(device)) for rows in some.split(batch))
        tokens, present = zip(*((self._attend(c, c.isnan().all(-1)), ~c.isnan().all(-1)) for c in cut), strict=True)
        seen = self._over_dates(torch.cat(tokens).masked_fill(~torch.cat(present)[..., None], torch.nan))
        self.centre = seen.nanmean(0).nan_to_num()
        self.spread = ((seen - self.centre) ** 2).sum(-1).nanmean().nan_to_num().sqrt().clamp(min=1e-2)


def gram_schmidt(concepts: Tensor) -> Tensor:
    """Take from each concept of (regions, concepts, ...) its projection on the earlier ones. Lengths are not reset.

    With the Gram matrix factored as L·Lᵀ, that is diag(L)·L⁻¹ times the concepts, which needs no loop over them.
    A constant, masked or repeated concept comes out as zero.
    """
    rows = concepts.flatten(2).double()
    gram = rows @ rows.mT
    floor = 1e-11 * gram.diagonal(dim1=1, dim2=2) + 1e-20
    lower = torch.linalg.cholesky(gram + torch.diag_embed(floor))
    unit = torch.linalg.solve_triangular(lower, rows, upper=False)
    return torch.as_tensor(lower.diagonal(dim1=1, dim2=2)[..., None] * unit).to(concepts.dtype).view(concepts.shape)
