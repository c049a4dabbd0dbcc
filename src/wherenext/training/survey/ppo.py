"""Training DiffVAS's planner: a warm start on R_AS, then PPO on the sum of the rewards. The CGM stays frozen."""

import hashlib
import math
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.distributions import Categorical
from torch.nn import functional as F

from wherenext.core.progress import track
from wherenext.readers.fingerprints import fingerprint
from wherenext.strategies.owl.tensors import Tensors
from wherenext.strategies.survey.parts import SHARPNESS
from wherenext.strategies.survey.tcpm import Planner
from wherenext.strategies.survey.views import View, turned
from wherenext.training.survey.episodes import (
    Episodes,
    World,
    label_loss,
    likely_seen,
    random_view,
    validation_score,
    with_cells,
)
from wherenext.training.survey.rewards import global_reward, local_reward
from wherenext.training.survey.stages import Descend, Workshop

_TRANSITIONS_A_ROUND, _MINIBATCH, _WARM_BATCH = 400, 100, 48
_GAE_LAMBDA = 0.9


class Transitions(NamedTuple):
    states: View
    cells: Tensor
    log_chances: Tensor
    advantages: Tensor
    returns: Tensor


def fit_planner(planner: Planner, train: World, val: World, shop: Workshop) -> None:
    settings, cells = planner.settings, train.grid.cells
    if settings.steps:
        _warm_start(planner, train, val, shop)
    count = max(2 * _TRANSITIONS_A_ROUND // cells, 1)

    def step(descend: Descend) -> None:
        planner.eval()  # Dropout would make the ratio of new to old policy differ from 1 before any step.
        batch = collect(planner, train.episodes(*train.draw(count), int(torch.randint(8, ()))))
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std(correction=0) + 1e-6)
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(advantages)).tensor_split(math.ceil(len(advantages) / _MINIBATCH)):
                logits, values = planner.act(batch.states[rows])
                policy = policy_of(logits, batch.states.closed[rows])
                ratio = (policy.log_prob(batch.cells[rows]) - batch.log_chances[rows]).exp()
                descend(
                    clipped_loss(ratio, advantages[rows], settings.clip)
                    + settings.value_weight * F.smooth_l1_loss(values, batch.returns[rows])
                    - settings.entropy_weight * policy.entropy().mean()
                )

    if rounds := math.ceil(2 * settings.transitions / (count * cells)):
        shop.fit("planner", planner, rounds, settings.learning_rate, step, lambda: validation_score(planner, val), 2)


def policy_of(logits: Tensor, closed: Tensor) -> Categorical:
    return Categorical(logits=(SHARPNESS * logits).masked_fill(closed, -1e4).flatten(1), validate_args=False)


def clipped_loss(ratio: Tensor, advantages: Tensor, clip: float) -> Tensor:
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()


def advantages_of(rewards: Tensor, values: Tensor, discount: float) -> Tensor:
    """Generalised advantage estimates, by step and search. Both arguments are 0 after a search's end."""
    surprises = rewards + discount * F.pad(values[1:], (0, 0, 0, 1)) - values
    for step in reversed(range(len(rewards) - 1)):
        surprises[step] += discount * _GAE_LAMBDA * surprises[step + 1]
    return surprises


@torch.no_grad()
def collect(planner: Planner, episodes: Episodes) -> Transitions:
    """Play each search out on a random budget from 1 to N - 1 (A.10). G(h + a) is the next step's G(h)."""
    settings, seen = planner.settings, episodes.unseen()
    view = episodes.view(seen, torch.ones(len(episodes)))
    grid, decode, noise = view.grid, planner.cgm.backbone.decode, planner.noise(view)
    budgets = torch.randint(1, grid.cells, (len(episodes),)).sort(descending=True).values
    judges = bool({"lu", "gu"} & set(settings.rewards))
    imagined = planner.imagine(view, noise) if judges or settings.view == "reconstruction" else None
    pictures = decode(imagined) if judges and imagined is not None else episodes.sight
    rewards, values = torch.zeros(2, int(budgets[0]), len(episodes), device=seen.device)
    states, cells, log_chances = [], [], []
    for step in range(len(rewards)):
        going = int((budgets > step).sum())
        episodes, seen, noise, left = episodes[:going], seen[:going], noise[:going], budgets[:going] - step
        states.append(planner.state(episodes.view(seen, left), None if imagined is None else imagined[:going]))
        states[-1] = states[-1].one_category_each()
        logits, values[step, :going] = planner.act(states[-1])
        policy = policy_of(logits, seen)
        chosen, other = policy.sample(), torch.multinomial((~seen).flatten(1).float(), 1)[:, 0]
        cells.append(chosen)
        log_chances.append(policy.log_prob(chosen))
        reward, otherwise, seen = rewards[step, :going], with_cells(seen, other), with_cells(seen, chosen)
        if "as" in settings.rewards:
            reward += episodes.finds(chosen[:, None])[:, 0]
        if "lu" in settings.rewards:
            reward += local_reward(episodes.sight, pictures[:going], chosen, other, grid)
        if imagined is not None:
            imagined = planner.imagine(episodes.view(seen, left), noise)
            pictures = decode(imagined) if judges else pictures
        if "gu" in settings.rewards:
            reward += global_reward(
                episodes.sight, pictures, decode(planner.imagine(episodes.view(otherwise, left), noise))
            )
    advantages, taken = advantages_of(rewards, values, settings.discount), torch.arange(len(rewards))[:, None] < budgets
    return Transitions(
        View.join(states), torch.cat(cells), torch.cat(log_chances), advantages[taken], (advantages + values)[taken]
    )


def _warm_start(planner: Planner, train: World, val: World, shop: Workshop) -> None:
    """Teach the actor R_AS of every unseen cell at once, on states whose reconstructions are made only once."""
    steps = planner.settings.steps
    count = min(max(steps * 6, _WARM_BATCH), 2**24 // train.sight[0, 0].numel() * 4)
    banks = _bank(planner, train, count, shop), _bank(planner, val, max(count // 8, _WARM_BATCH), shop)

    def loss(world: World, bank: Tensors, rows: Tensor, turn: int) -> Tensor:
        scenes = bank["scenes"][rows]
        episodes = replace(world, sight=world.labels[:, :1]).episodes(scenes, world.draw_categories(scenes), turn)
        view = random_view(episodes, turned(bank["seen"][rows], turn))
        latents = (turned(bank[name][rows], turn).float().to(shop.device) for name in ("imagined", "observed"))
        return label_loss(planner(planner.state(view, *latents).one_category_each()), episodes, view)

    def step(descend: Descend) -> None:
        descend(loss(train, banks[0], torch.randint(count, (_WARM_BATCH,)), int(torch.randint(8, ()))))

    def score() -> float:
        parts = torch.arange(len(banks[1]["scenes"])).split(2 * _WARM_BATCH)
        return -float(torch.stack([loss(val, banks[1], rows, 0) for rows in parts]).mean())

    shop.fit("planner's warm start", planner, steps, 3e-3, step, score, checks=5, decay=0.1)


def _bank(planner: Planner, world: World, count: int, shop: Workshop) -> Tensors:
    def make() -> Tensors:
        shop.reseed("reconstructions")
        parts = []
        for _ in track(range(0, count, _WARM_BATCH), "Reconstructing scenes", math.ceil(count / _WARM_BATCH)):
            scenes, categories = world.draw(_WARM_BATCH)
            episodes = world.episodes(scenes, categories)
            view = random_view(episodes, likely_seen(episodes.labels[:, 0]))
            imagined, observed = planner.imagine(view, planner.noise(view)), planner.cgm.backbone.encode(view.sight)
            parts.append((scenes, view.seen.cpu(), imagined.half().cpu(), observed.half().cpu()))
        columns = map(torch.cat, zip(*parts, strict=True))
        return dict(zip(("scenes", "seen", "imagined", "observed"), columns, strict=True))

    digest = hashlib.sha256(world.sight.numpy().tobytes() + world.labels.numpy().tobytes())
    facts = (fingerprint(planner.model.folder / "adapter"), planner.settings.sampling_steps, count, shop.seed)
    digest.update(repr(facts).encode())
    return shop.cached(digest.hexdigest(), make)
