"""The search itself: a strategy at work on a pool. A campaign and a replay both run this."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError
from wherenext.core.expectations import expecting
from wherenext.core.grid_pool import GridPool
from wherenext.core.results import Results
from wherenext.core.settings import Settings
from wherenext.core.sites import Pool, Sites
from wherenext.core.target import parse_target
from wherenext.core.workers import map_chunks
from wherenext.loop.files import CheckedLayers
from wherenext.loop.shortlist import SCORED_IN_FULL, Openings, shortlist
from wherenext.strategies.protocol import Round, Scores, Strategy, Task, scored


@dataclass(frozen=True)
class Standing:
    """Where a search stands before a round. Sites are given by their numbers in the pool."""

    round_number: int
    budget_left: float
    """After what is spent and what is pending."""
    done: Ints
    pending: Ints
    skipped: Ints


@dataclass(frozen=True)
class Picks:
    sites: Sites
    probability: Floats
    """NaN from a strategy that gives none."""


def task_for(pool: Pool, settings: Settings) -> Task:
    return Task(
        expecting(pool.concepts, settings.expect),
        pool.sample(SCORED_IN_FULL),
        len(pool),
        settings.budget,
        settings.seed,
        settings.spacing or 0.0,
        CheckedLayers(settings) if settings.layers else None,
        Path(settings.model) if settings.model else None,
        settings.options,
        pool.survey(parse_target(settings.target)) if isinstance(pool, GridPool) else None,
    )


class Search:
    def __init__(self, pool: Pool, task: Task, kind: type[Strategy]) -> None:
        self.pool, self.task = pool, task
        self.strategy = kind(task)
        self.learned: Results | None = None

    def learn(self, results: Results) -> None:
        """Bring the strategy up to date. If an earlier result has changed, it starts again."""
        if not self.leads_to(results):
            self.restart()
        if self.learned is None or len(results) > len(self.learned):
            self.strategy.learn(results)
            self.learned = results

    def restart(self) -> None:
        if self.learned is not None:
            self.strategy, self.learned = type(self.strategy)(self.task), None

    def leads_to(self, results: Results) -> bool:
        """Whether `results` begin with those already learned."""
        return self.learned is not None and all(
            np.array_equal(old, new, equal_nan=old.dtype.kind == "f")
            for old, new in zip(arrays_of(self.learned), arrays_of(results[: len(self.learned)]), strict=True)
        )

    def suggest(self, size: int, standing: Standing, revisit: bool = False) -> Picks:
        """Up to `size` picks: fewer only if the budget or the open sites run out."""
        spacing_m = self.task.spacing_m
        done = standing.done[:0] if revisit else standing.done
        done_xyz = self.pool.take(done if spacing_m else done[:0]).xyz
        rng = np.random.default_rng([self.task.seed, standing.round_number])
        pending, budget_left = self.pool.take(standing.pending), standing.budget_left
        picks, probability = pending[:0], np.empty(0)
        # Spacing and costs can use up a shortlist before the round is full. Then another is drawn.
        while len(picks) < size:
            ahead = Sites.join([pending, picks])
            closed = np.concatenate([done, standing.skipped, ahead.index])
            openings = Openings(closed, np.vstack([done_xyz, ahead.xyz]), budget_left, spacing_m)
            length = max(self.strategy.shortlist_size, min(2 * (size - len(picks)), 2000))
            sites, scores = shortlist(self.pool, self.strategy, openings, length)
            round_ = Round(sites, scores, ahead, size - len(picks), budget_left, spacing_m, rng)
            if round_.wants_more():
                self.strategy.select(round_)
            taken = np.array(round_.taken, int)
            picks, budget_left = Sites.join([picks, sites[taken]]), round_.budget_left
            chances = np.full(len(taken), np.nan) if scores.probability is None else scores.probability[taken]
            probability = np.concatenate([probability, chances])
            if not len(taken) or round_.wants_more():
                break
        return Picks(picks, probability)

    def probabilities(self) -> tuple[Ints, Floats]:
        """Every site's number, and its chance of a find."""
        chunks = range(self.pool.chunk_count)
        index, probability = zip(
            *map_chunks(_predict, (self.pool, self.strategy), chunks, "Scoring sites"), strict=True
        )
        return np.concatenate(index), np.concatenate(probability)


def _predict(shared: tuple[Pool, Strategy], number: int) -> tuple[Ints, Floats]:
    pool, strategy = shared
    sites = pool.chunk(number)
    scores = scored(strategy, sites) if len(sites) else Scores(np.empty(0))
    return sites.index, np.full(len(sites), np.nan) if scores.probability is None else scores.probability


def arrays_of(results: Results) -> list[np.ndarray]:
    """All that `results` hold."""
    parts = [getattr(results.sites, field.name) for field in fields(Sites)]
    return parts + [getattr(results, field.name) for field in fields(results)[1:]]


def check_count(name: str, count: object, least: int = 1) -> int:
    """A whole number that the user gave."""
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < least:
        raise WherenextError(f"{name} must be a whole number, {least} or more, not {count!r}.")
    return int(count)
