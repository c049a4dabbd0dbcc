"""The protocol that every strategy follows: learn from results, score a chunk of sites, select from a shortlist."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.errors import WherenextError
from wherenext.core.ground import distance_m
from wherenext.core.results import Results
from wherenext.core.sites import Concept, Patches, Sites
from wherenext.core.survey import Survey


@dataclass(frozen=True)
class Task:
    """What a strategy knows before any result."""

    concepts: tuple[Concept, ...]
    sample: Sites
    """Every site of a small pool, or 20,000 drawn at random from a large one: for scaling and pretraining."""
    site_count: int
    budget: float
    seed: int
    spacing_m: float = 0.0
    patches: Patches | None = None
    """None when the campaign has no layers."""
    model: Path | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """The user's settings for this strategy: numbers, text, truth values and lists of them."""
    survey: Survey | None = None
    """In a survey, the sites' two concepts are row and column, and the results are `Sightings`."""

    @property
    def has_geography(self) -> bool:
        return self.survey is None or not np.isnan(self.sample.lon).any()

    def positions(self, sites: Sites) -> Floats:
        """Points for measuring distances: in metres, or in cells on a grid with no geography."""
        return sites.xyz if self.has_geography else sites.values

    def lottery(self, index: Ints) -> Floats:
        """A random number in [0, 1) for each site, fixed by the seed, however the pool is cut into chunks."""
        offset = np.random.SeedSequence(self.seed).generate_state(1, np.uint64)
        return np.asarray((pd.util.hash_array(index.astype(np.uint64) + offset) >> np.uint64(11)) / 2.0**53)


@dataclass(frozen=True)
class Scores:
    """A strategy's view of some sites. Each value must depend on its own site only, not on the rest of the chunk."""

    priority: Floats
    """The highest make the shortlist. Ties are broken by lot."""
    probability: Floats | None = None
    """The chance of a find."""
    uncertainty: Floats | None = None
    """The standard deviation of that chance."""

    def __getitem__(self, rows: Ints) -> "Scores":
        parts = (None if part is None else part[rows] for part in (self.probability, self.uncertainty))
        return Scores(self.priority[rows], *parts)


@dataclass
class Round:
    """A round being filled from a shortlist. It keeps the count, the budget and the spacing for every strategy."""

    shortlist: Sites
    """Open sites, highest priority first."""
    scores: Scores
    pending: Sites
    """Sites picked earlier, whose results have not come back."""
    size: int
    budget_left: float
    """What is left after the pending sites and the picks taken so far."""
    spacing_m: float
    rng: np.random.Generator
    """Seeded by the campaign's seed and the round's number."""
    taken: list[int] = field(default_factory=list)
    allowed: Bools = field(init=False)
    """Which of the shortlist may be taken next."""

    def __post_init__(self) -> None:
        self.allowed = affordable(self.shortlist.cost, self.budget_left)

    def wants_more(self) -> bool:
        return len(self.taken) < self.size and bool(self.allowed.any())

    def take_best(self, worth: Floats) -> int:
        """Take the allowed site of highest `worth` (one number for each of the shortlist), and return its row."""
        rows = np.flatnonzero(self.allowed)
        row = int(rows[np.argmax(np.nan_to_num(worth[rows], nan=-np.inf))])
        self.taken.append(row)
        self.budget_left -= float(self.shortlist.cost[row])
        self.allowed[row] = False
        self.allowed &= affordable(self.shortlist.cost, self.budget_left)
        if self.spacing_m:
            self.allowed &= distance_m(self.shortlist.xyz, self.shortlist.xyz[row]) >= self.spacing_m
        return row


def scored(strategy: "Strategy", sites: Sites) -> Scores:
    """A strategy's scores as arrays, or a message for its author."""
    scores, name = strategy.score(sites), type(strategy).__name__
    if not isinstance(scores, Scores):
        raise WherenextError(f"{name}.score gave a {type(scores).__name__}. Return Scores(priority, probability).")
    priority = np.asarray(scores.priority, float)
    chance, doubt = (
        None if part is None else np.asarray(part, float) for part in (scores.probability, scores.uncertainty)
    )
    if odd := [part.shape for part in (priority, chance, doubt) if part is not None and part.shape != (len(sites),)]:
        raise WherenextError(f"{name}.score gave shape {odd[0]} for {len(sites):,} sites. Give one number for each.")
    if chance is not None and (np.abs(chance - 0.5) > 0.5 + 1e-6).any():
        raise WherenextError(f"{name}.score gave a probability outside 0 to 1. Give such a score as the priority.")
    return Scores(priority, chance, doubt)


def affordable(cost: Floats, budget_left: float) -> Bools:
    """Which costs fit in the budget, forgiving the rounding that sums of money gather."""
    return cost <= budget_left + 1e-9 * max(abs(budget_left), 1)


class Strategy(ABC):
    """A way of choosing sites. Only `score` must be written.

    What a strategy knows must follow from its task and its results alone: a campaign builds it afresh in each process.
    """

    shortlist_size: ClassVar[int] = 2000
    routed_by_probability: ClassVar[bool] = True
    """Where travel holds its own picks back, whether the route with the most expected finds takes their place."""
    takes_options: ClassVar[bool] = True
    """Whether options and a model may be meant for it, where several strategies share their settings."""
    scored_in_full: int | None = None
    """For a strategy that scores slowly: how many sites pass its `screen`, in place of 20,000."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def notices(self) -> list[str]:
        """What a user should know at the start."""
        return []

    def announce(self) -> None:
        for line in self.notices():
            logging.getLogger("wherenext").info(line)

    def learn(self, results: Results) -> None:
        """Take in all the results so far, which may be none. It is called before any `score`.

        A later call brings the same rows again, with new ones at the end. No other method may change what the strategy
        has learned.
        """
        self.results = results

    @abstractmethod
    def score(self, sites: Sites) -> Scores:
        """Score one chunk of sites."""

    def screen(self, sites: Sites) -> Floats:
        """A rough, fast priority. In a large pool, only the sites that do best here are scored."""
        return self.score(sites).priority

    def select(self, round_: Round) -> None:
        """Fill the round by calling its `take_best`. By default, in order of priority."""
        while round_.wants_more():
            round_.take_best(round_.scores.priority)

    def reasons(self, sites: Sites) -> list[str]:
        """Why each site would be picked, in plain words."""
        return [f"ranked highly by {type(self).__name__}"] * len(sites)

    def relevance(self, sites: Sites) -> tuple[list[str], Floats, Floats] | None:
        """Concepts' names, then each one's relevance at each site (sites by concepts), then its standard deviation."""
        return None

    def saliency(self, site: Sites) -> Floats | None:
        """For one site, a north-up picture of how much each pixel around it sways its prediction."""
        return None

    def checkpoint(self) -> bytes | None:
        """What has been learned, for a strategy that learns slowly. The campaign caches it. Never a pickle."""
        return None

    def restore(self, checkpoint: bytes) -> None:
        """Resume from `checkpoint` on a new instance. `learn` is called next, with the rows that it covers first."""
        raise NotImplementedError
