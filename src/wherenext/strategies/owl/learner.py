"""The update after each query: eq. 5, which is lines 17 to 34 of Algorithm 2 and 21 to 38 of Algorithm 3."""

from collections.abc import Callable
from dataclasses import astuple
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call

from wherenext.core.arrays import Floats, Ints
from wherenext.strategies.owl.buffers import Buffers, Sample
from wherenext.strategies.owl.clustering import cluster
from wherenext.strategies.owl.networks import Policy, loss
from wherenext.strategies.owl.settings import Settings
from wherenext.strategies.owl.tensors import Tensors, generator, under, within

_WARM_UP_RESULTS = 3
_FINAL_RATE = 0.3
_PRETRAINED_RATE = 0.03


def meta_gradient(
    weights: Tensors, inner: Callable[[Tensors], Tensor], outer: Callable[[Tensors], Tensor], rate: float
) -> tuple[Tensor, ...]:
    """The gradient of outer(θ − rate·∇inner(θ)) with respect to θ, through the inner step."""
    start = list(weights.values())
    slopes = torch.autograd.grad(inner(weights), start, create_graph=True, materialize_grads=True)
    adapted = {name: w.add(slope, alpha=-rate) for (name, w), slope in zip(weights.items(), slopes, strict=True)}
    return torch.autograd.grad(outer(adapted), start, materialize_grads=True)


def rate_share(steps: int, budget_spent: float) -> float:
    """A linear warm-up, then polynomial decay over the share of the budget that is spent."""
    decay = _FINAL_RATE + (1 - _FINAL_RATE) * max(0.0, 1 - budget_spent) ** 0.9
    return float(min(1, (steps + 1) / _WARM_UP_RESULTS) * decay)


class Learner:
    """The weights, the optimiser and the buffers. It holds the labels of the buffers' samples and of no others."""

    def __init__(self, policy: Policy, settings: Settings, seed: int) -> None:
        self.policy, self.settings, self.seed = policy, settings, seed
        self.buffers = Buffers(settings)
        self.labels: dict[int, Tensor] = {}
        self.departed: list[Tensor] = []
        """The mean relevance of each sample when it left the buffers."""
        self.steps = 0
        self.weights: Tensors = dict(policy.named_parameters())
        gentle = [name for name in self.weights if settings.backbone and ".blocks." in name]
        groups = [
            {"params": [weight for name, weight in self.weights.items() if name not in gentle], "share": 1.0},
            {"params": [self.weights[name] for name in gentle], "share": _PRETRAINED_RATE},
        ]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)

    def take_in(self, row: int, label: Tensor, regions: Callable[[Ints], Tensors], budget_spent: float) -> None:
        """Learn from one result. `regions` gives the encodings of rows of the results."""
        settings, buffers = self.settings, self.buffers
        self.labels[row] = label
        for sample in buffers.admit(row):
            self.departed.append(torch.from_numpy(self.means(regions(np.array([sample.row])))[0]))
            del self.labels[sample.row]
        for group in self.optimiser.param_groups:
            group["lr"] = settings.learning_rate * group["share"] * rate_share(self.steps, budget_spent)
        rng, noise = np.random.default_rng([self.seed, self.steps]), generator(self.seed, self.steps, 1)

        def loss_on(samples: list[Sample]) -> Callable[[Tensors], Tensor]:
            given = regions(np.array([sample.row for sample in samples]))
            labels = torch.stack([self.labels[sample.row] for sample in samples]).to(settings.device)
            draw = torch.randn(len(samples), 1, sum(self.policy.counts.values()), generator=noise).to(settings.device)

            def of(weights: Tensors) -> Tensor:
                inputs = (given, draw, noise)
                if weights is self.weights:
                    return loss(self.policy(*inputs), labels, settings)
                return loss(functional_call(self.policy, weights, inputs, tie_weights=False), labels, settings)

            return of

        clusters = None
        if settings.batch in ("intersection", "dbscan"):
            means = self.means(regions(np.array([sample.row for sample in buffers.core])))
            clusters = cluster(means, settings.batch, settings.clusters, settings.epsilon)
        for _ in range(settings.updates if len(buffers.held) > 1 else 0):
            batch = buffers.draw(clusters, rng)
            if settings.update == "meta" and len(batch) > 1:
                half = len(batch) // 2
                self._step(
                    meta_gradient(self.weights, loss_on(batch[:half]), loss_on(batch[half:]), settings.inner_rate)
                )
            else:
                self._descend(loss_on(batch))
        if settings.online_step:
            # The latest sample weighs as much as each one does in an outer step.
            self._descend(loss_on(buffers.core[-1:]), 2 / max(2, settings.clusters + settings.from_reservoir))
        self.steps += 1

    @torch.no_grad()
    def means(self, regions: Tensors) -> Floats:
        """μ for each region."""
        return np.asarray(self.policy.weigh(regions)[0].cpu().numpy())

    def _descend(self, loss_of: Callable[[Tensors], Tensor], share: float = 1.0) -> None:
        self._step(
            torch.autograd.grad(share * loss_of(self.weights), list(self.weights.values()), materialize_grads=True)
        )

    def _step(self, gradients: tuple[Tensor, ...]) -> None:
        for weight, gradient in zip(self.weights.values(), gradients, strict=True):
            weight.grad = gradient.contiguous()
        self.optimiser.step()

    def state(self) -> tuple[dict[str, Any], Tensors]:
        facts = {name: list(map(astuple, getattr(self.buffers, name))) for name in ("core", "reservoir")}
        tensors = within("policy", self.policy.state_dict())
        tensors |= {f"label.{row}": label for row, label in self.labels.items()}
        for number, moments in self.optimiser.state_dict()["state"].items():
            tensors |= within(f"optimiser.{number}", moments)
        if self.departed:
            tensors["departed"] = torch.stack(self.departed)
        return facts | {"steps": self.steps}, tensors

    def resume(self, facts: dict[str, Any], tensors: Tensors) -> None:
        self.policy.load_state_dict(under("policy", tensors))
        core, reservoir = ([Sample(*numbers) for numbers in facts[name]] for name in ("core", "reservoir"))
        self.buffers, self.steps = Buffers(self.settings, core, reservoir), facts["steps"]
        self.labels = {int(row): label for row, label in under("label", tensors).items()}
        self.departed = list(tensors.get("departed", []))
        moments = {number: under(f"optimiser.{number}", tensors) for number in range(len(self.weights))}
        state = {number: held for number, held in moments.items() if held}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
