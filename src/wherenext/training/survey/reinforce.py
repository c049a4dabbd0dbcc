"""Training E2EVAS and MPS-VAS: the same warm start as DiffVAS's planner, then REINFORCE."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from wherenext.strategies.survey.vas import E2evas
from wherenext.training.survey.episodes import World, label_loss, random_view, validation_score, with_cells
from wherenext.training.survey.ppo import policy_of
from wherenext.training.survey.stages import Descend, Workshop

_TRANSITIONS_A_ROUND, _TRIES = 800, 4
"""Each task is tried several times, and their mean return is the baseline."""


def fit_baseline(searcher: E2evas, train: World, val: World, shop: Workshop) -> None:
    settings, cells = searcher.settings, train.grid.cells

    def supervised(world: World, count: int) -> Tensor:
        episodes = world.episodes(*world.draw(count), int(torch.randint(8, ())))
        view = random_view(episodes)
        logits = searcher.predict(view.one_category_each())
        if searcher.adapts:  # Its predictor adapts on the cells seen, so it must learn to predict those too.
            return F.binary_cross_entropy_with_logits(logits, episodes.labels[:, 0].float())
        return label_loss(logits, episodes, view)

    def held_out() -> float:
        return -float(torch.stack([supervised(val, 128) for _ in range(8)]).mean())

    if settings.steps:
        shop.fit("warm start", searcher, settings.steps, 3e-3, lambda go: go(supervised(train, 64)), held_out, 5, 0.1)
    tasks = max(2 * _TRANSITIONS_A_ROUND // (cells * _TRIES), 1)

    def step(descend: Descend) -> None:
        scenes, categories = (each.repeat_interleave(_TRIES, 0) for each in train.draw(tasks))
        episodes, budget = (
            train.episodes(scenes, categories, int(torch.randint(8, ()))),
            int(torch.randint(1, cells, ())),
        )
        seen, log_chances, entropies, finds = episodes.unseen(), [], [], []
        memory: Any = None
        searcher.eval()
        for number in range(budget):
            view = episodes.view(seen, torch.full((len(episodes),), budget - number))
            memory = searcher.adapt(view, memory)
            policy = policy_of(searcher(view.one_category_each(), memory), seen)
            chosen = policy.sample()
            seen = with_cells(seen, chosen)
            log_chances.append(policy.log_prob(chosen))
            entropies.append(policy.entropy())
            finds.append(episodes.finds(chosen[:, None])[:, 0].float())
        for number in reversed(range(budget - 1)):
            finds[number] += settings.discount * finds[number + 1]
        returns = torch.stack(finds).unflatten(1, (tasks, _TRIES))
        advantages = (returns - returns.mean(2, keepdim=True)).flatten(1)
        loss = -(torch.stack(log_chances) * advantages + settings.entropy_weight * torch.stack(entropies)).mean()
        searcher.train()
        descend(loss + supervised(train, 64) if searcher.adapts else loss)

    if rounds := math.ceil(2 * settings.transitions / (tasks * _TRIES * cells)):
        shop.fit("policy", searcher, rounds, settings.learning_rate, step, lambda: validation_score(searcher, val, 2))
