"""The trained half: the relevance encoder (appendix P.2), the decoder (P.3), and the baselines' plain ViT.

Maps are (..., cells, channels). A group with one cell stands for a map that is the same everywhere.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wherenext.strategies.owl.settings import Settings
from wherenext.strategies.owl.tensors import Tensors, initialise
from wherenext.strategies.owl.vit import Block

GROUPS = ("columns", "place", "patches")
_NARROW, _HIDDEN = 8, 16
_START_LOG_SIGMA = -1.6
_GAIN = {"columns": 2.0, "place": 7.0, "patches": 3.0}
"""Every group's fused vector is about this long. With AdamW, that sets how fast it is learned from."""
_RELEVANCE_GAIN = 3.0


@dataclass(frozen=True)
class Prediction:
    logits: Tensor
    """(regions, draws of relevance, cells, heads)"""
    mean: Tensor
    """Of relevance: (regions, concepts)"""
    log_sigma: Tensor | None


class Conv(nn.Module):
    """A convolution over a square of cells: 3×3 if `wide`, and else 1×1."""

    def __init__(self, inputs: int, outputs: int, wide: bool = False) -> None:
        super().__init__()
        self.map = nn.Conv2d(inputs, outputs, 3, padding=1) if wide else nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        if isinstance(self.map, nn.Linear):
            return torch.as_tensor(self.map(x))
        side = round(x.shape[-2] ** 0.5)
        square = self.map(x.reshape(-1, side, side, x.shape[-1]).permute(0, 3, 1, 2))
        return torch.as_tensor(square.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1))


class NormReLU(nn.Module):
    """Batch normalisation, with its statistics taken from the first batch and then frozen; and a ReLU.

    That first batch is unlabelled regions. Live statistics would be undefined in the online step, on one sample.
    """

    centre: Tensor
    gain: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.measuring = False
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("gain", torch.ones(channels))

    def forward(self, x: Tensor) -> Tensor:
        if self.measuring:
            variance, self.centre = torch.var_mean(x.flatten(0, -2), dim=0, correction=0)
            self.gain = (variance + 0.1 * variance.mean() + 1e-3).rsqrt()
        return ((x - self.centre) * self.gain).relu()


class RelevanceEncoder(nn.Module):
    """Three convolutions over each concept's map, max-pooling, and linear maps to that concept's μ and log σ."""

    def __init__(self, example: Tensors) -> None:
        super().__init__()
        self.stacks = nn.ModuleDict()
        for group, concepts in example.items():
            width, wide = concepts.shape[-1], concepts.shape[-2] > 1
            convs = (Conv(width, _NARROW), Conv(_NARROW, _NARROW, wide), Conv(_NARROW, _NARROW))
            self.stacks[group] = nn.Sequential(*(part for conv in convs for part in (conv, NormReLU(_NARROW))))
        count = sum(concepts.shape[1] for concepts in example.values())
        self.weight = nn.Parameter(torch.zeros(2, count, _NARROW))
        self.bias = nn.Parameter(torch.zeros(2, count))

    def forward(self, groups: Tensors) -> tuple[Tensor, Tensor | None]:
        pooled = torch.cat([stack(groups[group]).amax(2) for group, stack in self.stacks.items()], dim=1)
        mean, log_sigma = ((pooled[:, None] * self.weight).mean(-1) + self.bias).unbind(1)
        # Every concept starts as relevant as the next.
        return 1 + _RELEVANCE_GAIN * mean, _START_LOG_SIGMA + log_sigma


class AttentionRelevance(nn.Module):
    """Table 12's stand-in: an MLP scores each concept, and a softmax shares the relevance out."""

    def __init__(self, example: Tensors) -> None:
        super().__init__()
        self.scorers = nn.ModuleDict(
            {
                group: nn.Sequential(nn.Linear(concepts.shape[-1], _NARROW), nn.ReLU(), nn.Linear(_NARROW, 1))
                for group, concepts in example.items()
            }
        )

    def forward(self, groups: Tensors) -> tuple[Tensor, Tensor | None]:
        scores = torch.cat([scorer(groups[group].mean(2))[..., 0] for group, scorer in self.scorers.items()], dim=1)
        return scores.softmax(1) * scores.shape[1], None


class Joined(nn.Module):
    """One 1×1 convolution over the groups side by side, without copying the one-cell groups to every cell."""

    def __init__(self, widths: list[int], outputs: int) -> None:
        super().__init__()
        self.parts = nn.ModuleList(nn.Linear(width, outputs, bias=False) for width in widths)

    def forward(self, fused: list[Tensor]) -> Tensor:
        first, *rest = (part(x) for part, x in zip(self.parts, fused, strict=True))
        return torch.as_tensor(sum(rest, first))


class Head(nn.Module):
    """An FCN head: convolutions, dropout, and a classifier over their output joined with the input."""

    def __init__(self, widths: list[int], depth: int, wide: bool, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        later = (part for _ in range(depth - 1) for part in (Conv(_HIDDEN, _HIDDEN, wide), NormReLU(_HIDDEN)))
        self.convs = nn.Sequential(Joined(widths, _HIDDEN), NormReLU(_HIDDEN), *later)
        self.from_input, self.from_convs = Joined(widths, 1), nn.Linear(_HIDDEN, 1)

    def forward(self, fused: list[Tensor], rng: torch.Generator | None) -> Tensor:
        x = self.convs(fused)
        if rng is not None and self.dropout:
            kept = torch.rand(len(x), 1, 1, _HIDDEN, generator=rng) >= self.dropout
            x = x * (kept.to(x) / (1 - self.dropout))
        return torch.as_tensor(self.from_convs(x) + self.from_input(fused))


class ViTHead(nn.Module):
    """The baselines' classifier: transformer blocks over the cells, pretrained ones if `blocks` is given."""

    def __init__(self, widths: list[int], cells: int, blocks: nn.Module | None) -> None:
        super().__init__()
        self.cells, self.pretrained = cells, blocks is not None
        width = widths[-1] if self.pretrained else 32
        own = widths[:-1] if self.pretrained else widths
        self.embed = Joined(own, width) if own else None
        self.from_input = Joined(own, 1) if own else None
        self.blocks = blocks or nn.Sequential(Block(width, 2, 2 * width), nn.LayerNorm(width))
        self.from_convs = nn.Linear(width, 1)

    def forward(self, fused: list[Tensor], rng: torch.Generator | None) -> Tensor:
        own, tokens = (fused[:-1], fused[-1]) if self.pretrained else (fused, 0)
        direct = 0
        if self.embed is not None and self.from_input is not None:
            tokens, direct = tokens + self.embed(own) / (10 if self.pretrained else 1), self.from_input(own)
        x = self.blocks(tokens)[:, :, -self.cells :]
        return torch.as_tensor(self.from_convs(x) * (_HIDDEN / x.shape[-1]) ** 0.5 + direct)


class Policy(nn.Module):
    """π of eq. 2: relevance from the concepts, the fused map Σ relevance × concept, and a prediction for each cell."""

    level: Tensor
    """Of recent labels: their count, their mean, the share that are graded, and the intercept for that mean."""

    def __init__(self, example: Tensors, settings: Settings, blocks: nn.Module | None, rng: torch.Generator) -> None:
        super().__init__()
        groups = {name: example[name] for name in GROUPS if name in example}
        self.counts = {name: concepts.shape[1] for name, concepts in groups.items()}
        self.gains = {name: _GAIN[name] / count**0.5 for name, count in self.counts.items()}
        self.settings = settings
        self.register_buffer("level", torch.tensor([0.5, 0.5, 0.0, 0.0]))
        self.cells = settings.grid**2 if "patches" in groups else 1
        widths = [concepts.shape[-1] for concepts in groups.values()]
        encoder = {"cvae": RelevanceEncoder, "mlp": AttentionRelevance}.get(settings.network)
        self.relevance = encoder(groups) if encoder else None
        self.heads = nn.ModuleList(
            [ViTHead(widths, self.cells, blocks)]
            if settings.network == "vit"
            else [Head(widths, depth, self.cells > 1, settings.dropout) for depth in (1, 2)]
        )
        pretrained = {} if blocks is None else {name: weight.clone() for name, weight in blocks.state_dict().items()}
        initialise(self.cpu(), rng)
        if blocks is not None:
            blocks.load_state_dict(pretrained)
            self.gains["patches"] = 1.0
        for name, weight in self.heads.named_parameters():
            if ".from_" in name:  # a new network has no opinion
                nn.init.zeros_(weight)

    def follow(self, label: float, graded: bool) -> None:
        """Keep the intercept at the recent mean label.

        Left to gradient steps it would lag, and every site unlike those sampled would look like an even chance.
        """
        count, mean, share, _ = self.level.tolist()
        count = min(count + 1, self.settings.core + self.settings.reservoir)
        mean, share = mean + (label - mean) / count, share + (graded - share) / count
        logits = torch.linspace(-4, 4, 161)
        intercept = np.interp(mean, undo_focal(logits, self.settings).sigmoid().numpy(), logits.numpy())
        self.level = self.level.new_tensor([count, mean, share, float(intercept)])

    def measure(self, unlabelled: Tensors) -> None:
        """Set the statistics of every batch normalisation."""
        norms = [part for part in self.modules() if isinstance(part, NormReLU)]
        for measuring in (True, False):
            for norm in norms:
                norm.measuring = measuring
            with torch.no_grad():
                self(unlabelled)

    def weigh(self, regions: Tensors) -> tuple[Tensor, Tensor | None]:
        """μ and log σ of each concept's relevance. With no relevance encoder, all are equal."""
        if self.relevance is None:
            return regions["expected"].new_ones(len(regions["expected"]), sum(self.counts.values())), None
        mean, log_sigma = self.relevance.forward(regions)
        return mean, log_sigma

    def forward(self, regions: Tensors, noise: Tensor | None = None, rng: torch.Generator | None = None) -> Prediction:
        """`noise` is ε in r = μ + ε·σ: (regions or 1, draws, concepts). `rng` turns dropout on."""
        mean, log_sigma = self.weigh(regions)
        drawn = (
            mean[:, None] if noise is None or log_sigma is None else mean[:, None] + noise * log_sigma.exp()[:, None]
        )
        fused = [
            (share * self.gains[group] @ regions[group].flatten(2)).unflatten(2, regions[group].shape[2:])
            for group, share in zip(self.counts, drawn.split(list(self.counts.values()), dim=2), strict=True)
        ]
        logits = torch.cat([head(fused, rng) for head in self.heads], dim=-1)
        start = self.level[3] + self.settings.expectation_weight * regions["expected"]
        return Prediction(logits + start[:, None, None, None], mean, log_sigma)


def loss(prediction: Prediction, labels: Tensor, settings: Settings) -> Tensor:
    """Line 28 of Algorithm 2, averaged over the regions: focal loss summed over the heads, plus β·KL from N(0, I)."""
    log_p, log_not = functional.logsigmoid(prediction.logits), functional.logsigmoid(-prediction.logits)
    weights = labels * labels.new_tensor([settings.focal_alpha, 1 - settings.focal_alpha])
    finds, misses = weights[:, None, :, :1], weights[:, None, :, 1:]
    gamma = settings.focal_gamma
    total = -(finds * (gamma * log_not).exp() * log_p + misses * (gamma * log_p).exp() * log_not).sum()
    if prediction.log_sigma is not None:
        divergence = prediction.mean**2 + (2 * prediction.log_sigma).exp() - 1 - 2 * prediction.log_sigma
        total = total + settings.kl_weight * divergence.sum() / 2
    return total / len(labels)


def undo_focal(logits: Tensor, settings: Settings) -> Tensor:
    """The log-odds of the mean label at which the focal loss is least for these `logits`.

    Focal loss draws predictions towards a half. Setting its derivative to zero gives the way back.
    """
    z, gamma = logits.double().clamp(-15, 15), settings.focal_gamma
    p, q = z.sigmoid(), (-z).sigmoid()
    miss_slope = (1 - settings.focal_alpha) * p**gamma * (p - gamma * q * q.log())
    find_slope = settings.focal_alpha * q**gamma * (q - gamma * p * p.log())
    return torch.as_tensor(miss_slope.log() - find_slope.log())
