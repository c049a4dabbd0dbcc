"""One strategy's search of one case, under one seed."""

import time
from dataclasses import dataclass, replace

import numpy as np

from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.progress import reporting
from wherenext.core.sites import ELSEWHERE
from wherenext.loop.search import Search, Standing, task_for
from wherenext.loop.travel.journey import journey_for
from wherenext.loop.travel.planning import plan_round
from wherenext.replay.case import Case
from wherenext.replay.stream import arrival_rounds
from wherenext.strategies.protocol import Strategy


@dataclass(frozen=True)
class Rules:
    batch: int = 10
    known: int = 10
    """How many sites, drawn by the seed, are history."""
    delay: int = 0
    """How many further rounds go out before a round's results come back."""
    stream: bool = False
    """Whether sites arrive in turn, each on offer for one round only."""
    known_finds: int = 0
    """How many finds, drawn by the seed, are history besides."""


@dataclass(frozen=True)
class Trial:
    """The picks, in order."""

    index: Ints
    round: Ints
    find: Bools
    probability: Floats
    cost: Floats
    """With an even share of the cost of its round's travel."""
    rate_at_start: float
    """The share of finds among the sites that were open at the start."""
    seconds: float


def run_trial(case: Case, kind: type[Strategy], seed: int, rules: Rules) -> Trial:
    settings = case.settings.changed(seed=seed)
    drawn = case.answers.draw(seed, rules.known)
    if rules.known_finds:
        others = np.setdiff1d(case.answers.finds, drawn, assume_unique=True)
        drawn = np.append(np.random.default_rng([seed, 2]).permutation(others)[: rules.known_finds], drawn)
    known = case.answers.at(drawn[~np.isin(drawn, case.history.sites.index)])
    results = case.history + replace(known, paid=np.zeros(len(known), bool))
    closed = results.sites.index[results.sites.index != ELSEWHERE]
    finds_left = case.answers.base_rate * len(case.pool) - case.answers.at(closed).find.sum()

    started = time.perf_counter()
    search = Search(case.pool, task_for(case.pool, settings), kind)
    nothing = np.empty(0, int)
    rounds: list[Ints] = []
    probability, left = np.empty(0), settings.budget
    arrival = arrival_rounds(case.pool, closed, left, rules.batch, seed) if rules.stream else nothing
    journey, fares = journey_for(settings.travel, case.pool, case.travel_times), np.empty(0)
    with reporting(None):
        while left > 0:
            back = max(len(rounds) - rules.delay, 0)
            done, pending = np.concatenate([closed, *rounds[:back]]), np.concatenate([nothing, *rounds[back:]])
            search.learn(results + case.answers.at(done[len(closed) :]))
            absent = np.flatnonzero(arrival != len(rounds))
            standing = Standing(len(rounds), left, np.sort(done), np.sort(pending), absent)
            plan = plan_round(
                search, journey and journey.after(np.concatenate([nothing, *rounds])), rules.batch, standing
            )
            picks, left = plan.picks, left - plan.travel_cost
            fares = np.append(fares, np.full(len(picks.sites), plan.travel_cost / max(len(picks.sites), 1)))
            if not len(picks.sites) and not (arrival > len(rounds)).any():
                break
            rounds.append(picks.sites.index)
            probability, left = np.concatenate([probability, picks.probability]), left - picks.sites.cost.sum()
    picked = case.answers.at(np.concatenate([nothing, *rounds]))
    numbers = np.repeat(np.arange(1, len(rounds) + 1), [len(picks) for picks in rounds]).astype(int)
    rate = finds_left / max(len(case.pool) - len(closed), 1)
    return Trial(
        picked.sites.index,
        numbers,
        picked.find,
        probability,
        picked.sites.cost + fares,
        rate,
        time.perf_counter() - started,
    )
