"""Which region to query: eq. 6 in training and eq. 7 to 9 in inference, as logarithms, since exp(w) overflows."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import logsumexp

from wherenext.core.arrays import Floats
from wherenext.strategies.owl.settings import Settings

_TINY = 1e-300


@dataclass(frozen=True)
class View:
    """What the policy makes of some regions, with a row for each."""

    pixels: Floats
    """π for each cell."""
    at_site: Floats
    """The label expected at the site itself."""
    chance: Floats
    """Of a find there."""
    chance_sd: Floats
    mean: Floats
    """μ of each concept's relevance."""
    sigma: Floats

    @staticmethod
    def join(parts: list["View"]) -> "View":
        return View(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(View)))


def kappa(budget: float, spent: float, alpha: float) -> float:
    """The weight of exploration (section 4 and appendix A).

    >>> kappa(50, 0, 1), kappa(50, 25, 1), kappa(50, 25, 0.2)
    (1.0, 0.3333333333333333, 0.0)
    """
    return max(0.0, (alpha * budget - spent) / (alpha * budget + spent)) if alpha * budget > 0 else 0.0


def distance_sums(mean: Floats, queried: Floats, weight: Floats | float = 1.0) -> Floats:
    """w of eq. 6, from the count, centre and scatter of the queried means: one pass over the pool, not one for each."""
    if not len(queried):
        return np.zeros(len(mean))
    return np.asarray(len(queried) * (weight * ((mean - queried.mean(0)) ** 2 + queried.var(0))).sum(1))


def log_scores(view: View, queried: Floats, settings: Settings) -> tuple[Floats, Floats]:
    """The logarithms of the exploration score (eq. 6 and 8) and of the exploitation score (eq. 7)."""
    queried = queried if settings.relevance_guided else queried[:0]
    if settings.scoring == "normalised":
        # Both sums are rescaled to run from 0 to 1, and w to run from -1 to 1, so that κ alone sets the balance.
        doubt = (np.exp(-np.abs(view.at_site - 0.5)) - np.exp(-0.5)) / (1 - np.exp(-0.5))
        promise = np.expm1(view.at_site) / (np.e - 1)
        far = near = settings.novelty_weight * novelty(view.mean, queried)
    else:
        doubt, promise = np.exp(-np.abs(view.pixels - 0.5)).sum(1), np.exp(view.pixels).sum(1)
        far = near = distance_sums(view.mean, queried)
    if settings.scoring == "scaled" and len(queried):
        weight = 1 / (2 * view.sigma**2)
        near = distance_sums(view.mean, queried, weight)  # theorem 4.3
        each = (weight * view.mean**2).sum(1)[:, None] - 2 * (weight * view.mean) @ queried.T + weight @ queried.T**2
        far = logsumexp(each, axis=1)  # theorem 4.2
    return far + np.log(np.maximum(doubt, _TINY)), np.log(np.maximum(promise, _TINY)) - near


def novelty(mean: Floats, queried: Floats) -> Floats:
    """w on a scale that does not grow: -1 at the centre of the queried regions, 0 as far out as they lie, 1 far off."""
    usual = float(distance_sums(queried, queried).mean()) if len(queried) else 0.0
    if usual < 1e-18:
        return np.zeros(len(mean))
    return np.asarray(1 - usual / distance_sums(mean, queried))


def priority(view: View, queried: Floats, budget: float, spent: float, settings: Settings) -> Floats:
    """The logarithm of the score to maximise."""
    if settings.sampling == "confidence":
        return np.asarray(np.log(np.maximum(view.chance, _TINY)))
    if settings.sampling == "ucb" and not settings.training:
        bonus = np.sqrt(2 * np.log(len(queried) + 2)) * view.chance_sd
        return np.asarray(np.log(np.maximum(view.chance + bonus, _TINY)))
    explore, exploit = log_scores(view, queried, settings)
    share = 1.0 if settings.training or settings.sampling == "explore" else kappa(budget, spent, settings.alpha)
    with np.errstate(divide="ignore"):
        return np.asarray(np.logaddexp(np.log(share) + explore, np.log(1 - share) + exploit))  # eq. 9
