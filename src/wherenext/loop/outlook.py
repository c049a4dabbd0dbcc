"""Is it worth going on? The finds to expect from further samples, and how earlier forecasts turned out.

A strategy's probabilities tend to be wrong together, so their plain sum would promise too narrow a range. Here every
chance is shifted, in log odds, by an error that lasts all campaign and by one that is new in each forecast. The rounds
that have come back say what the lasting error is.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from wherenext.core.arrays import Bools, Floats
from wherenext.core.progress import reporting
from wherenext.core.target import FIND
from wherenext.loop.rounds import picks_made
from wherenext.loop.search import Search, Standing
from wherenext.loop.state import State
from wherenext.loop.travel.journey import Journey
from wherenext.loop.travel.planning import plan_round

USUAL_SAMPLES = (10, 20, 50)
MOST_SAMPLES = 1000
COVERAGE = 0.9
LASTING_SD, PASSING_SD = 0.5, 0.7
_SHIFTS = np.linspace(-7, 7, 113)
_NO_CHANCES_SD = 2.0
"""A strategy that gives no probabilities starts from even odds, and this much doubt."""


def forecast(chances: Floats, earlier: Sequence[tuple[Floats, Bools]] = ()) -> tuple[float, int, int]:
    """The finds to expect among picks with these chances, and an interval, given earlier rounds' chances and finds."""
    passing = softmax(-0.5 * ((_SHIFTS - _SHIFTS[:, None]) / PASSING_SD) ** 2, axis=1)
    belief = -0.5 * (_SHIFTS / (_NO_CHANCES_SD if np.isnan(chances).any() else LASTING_SD)) ** 2
    for said, found in earlier:
        if np.isnan(said).any() == np.isnan(chances).any():
            shifted = _shifted(said)
            belief += np.log(passing @ softmax(np.log(np.where(found, shifted, 1 - shifted)).sum(axis=1)) + 1e-300)
    counts = np.zeros((len(_SHIFTS), len(chances) + 1))
    counts[:, 0] = 1
    for chance in _shifted(chances).T[:, :, None]:
        counts = counts * (1 - chance) + np.roll(counts, 1, axis=1) * chance
    mass = softmax(belief) @ passing @ counts
    low, high = np.searchsorted(mass.cumsum(), [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
    return float(mass @ np.arange(len(mass))), int(low), int(high)


def _shifted(chances: Floats) -> Floats:
    return np.asarray(expit(logit(np.clip(np.nan_to_num(chances, nan=0.5), 1e-4, 1 - 1e-4)) + _SHIFTS[:, None]))


def _returned(state: State) -> pd.DataFrame:
    """The picks that the strategy chose and whose results are back."""
    picks = picks_made(state).drop_duplicates("site_id", keep="last")
    picks = picks[~picks["random"]] if "random" in picks else picks
    back = picks[picks["site_id"].isin(state.ledger.paid.keys() - state.ledger.pending.keys())]
    return back.assign(find=back["site_id"].isin(state.judged["site_id"][state.judged["outcome"] == FIND]))


def track_record(state: State) -> pd.DataFrame:
    """For each round, what the probabilities of the picks that are back added up to, and what they found."""
    rows = []
    for number, picks in _returned(state).groupby("round"):
        chances = picks["probability"].to_numpy()
        interval = (np.nan, np.nan) if np.isnan(chances).any() else forecast(chances)[1:]
        rows.append((number, len(picks), chances.sum(), *interval, picks["find"].sum()))
    return pd.DataFrame(rows, columns=["round", "samples", "expected", "low", "high", "finds"])


def outlook(state: State, search: Search, samples: Sequence[int]) -> pd.DataFrame:
    """The finds to expect from so many further picks, whether or not the budget would cover them."""
    sizes = [len(entry.body["picks"]) for entry in state.entries if entry.kind == "suggest"]
    chances, costs = further_picks(search, state.journey, state.standing(), max(samples), max(sizes[-3:], default=10))
    earlier = [
        (each["probability"].to_numpy(), each["find"].to_numpy()) for _, each in _returned(state).groupby("round")
    ]
    unknowable = np.isnan(chances).any() and not any(np.isnan(said).any() for said, _ in earlier)
    rows = [
        (count, *((np.nan,) * 3 if unknowable else forecast(chances[:count], earlier)), costs[:count].sum())
        for count in sorted({min(count, len(chances)) for count in samples} - {0})
    ]
    return pd.DataFrame(rows, columns=["samples", "expected", "low", "high", "cost"])


def further_picks(
    search: Search, journey: Journey | None, standing: Standing, count: int, round_size: int
) -> tuple[Floats, Floats]:
    """The chances and costs of the next picks, with no result coming back between. They begin with a usual round."""
    chances, costs = np.empty(0), np.empty(0)
    dearest = float(search.task.sample.cost.max()) + 1e-9
    if journey and journey.rate:
        alone = journey.alone(search.task.sample)
        dearest += journey.rate * min(alone[np.isfinite(alone)].max(initial=0), journey.limit)
    standing = replace(standing, budget_left=max(standing.budget_left, count * dearest))
    while len(chances) < count:
        size = count if (journey.onward if journey else len(chances)) else round_size
        size = min(size, count - len(chances), 100 if journey else count)
        with reporting(None):
            plan = plan_round(search, journey, size, standing)
        sites = plan.picks.sites
        if not len(sites):
            break
        order = np.arange(len(sites)) if journey is None or journey.onward else np.argsort(-plan.picks.probability)
        chances = np.append(chances, plan.picks.probability[order])
        costs = np.append(costs, sites.cost[order] + plan.travel_cost / len(sites))
        standing = replace(standing, pending=np.union1d(standing.pending, sites.index))
        journey = journey and journey.after(np.append(journey.path, sites.index))
    return chances, costs
