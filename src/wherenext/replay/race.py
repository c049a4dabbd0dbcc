"""Strategies raced on one case, under the same seeds."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, counted
from wherenext.core.layers import Area
from wherenext.core.workers import map_chunks
from wherenext.loop.search import check_count, task_for
from wherenext.loop.setup import AREA_ARGUMENTS, Expectations, settings_from
from wherenext.loop.travel.journey import journey_for
from wherenext.loop.travel.records import check_travel
from wherenext.loop.workers import on_dask
from wherenext.readers.rasters import is_raster
from wherenext.readers.tables import Source
from wherenext.readers.travel_times import read_travel_times
from wherenext.replay.case import Case, table_case
from wherenext.replay.metrics import metrics_table
from wherenext.replay.trial import Rules, Trial, run_trial
from wherenext.strategies.protocol import Strategy
from wherenext.strategies.registry import StrategyChoice, labelled, strategy_class


@dataclass(frozen=True)
class Race:
    case: Case
    seeds: tuple[int, ...]
    trials: Mapping[str, Sequence[Trial]]
    """For each strategy, one trial for each seed. `random` is always among them."""

    def finds(self, strategy: str) -> Floats:
        return np.array([trial.find.sum() for trial in self.trials[strategy]], float)

    def by_chance(self) -> Floats:
        """What random picks find under each seed: the exact expectation, unless costs, spacing or travel blur it."""
        trials = self.trials["random"]
        if self.case.settings.spacing or self.case.settings.travel.in_use or np.ptp(self.case.pool.sample(20_000).cost):
            return self.finds("random")
        return np.array([len(trial.find) * trial.rate_at_start for trial in trials])

    def summary(self) -> pd.DataFrame:
        """One row for each strategy. Intervals are 95% ones over the seeds, and `gap` is paired with the first row."""
        first, chance = next(iter(self.trials)), self.by_chance()
        rows = []
        for name, trials in self.trials.items():
            finds = self.finds(name)
            lift = finds.mean() / chance.mean() if chance.any() else np.nan
            rows.append(
                {"strategy": name, "samples": np.mean([len(trial.find) for trial in trials])}
                | _estimate("finds", finds, least=0)
                | _estimate("lift", lift + (finds - lift * chance) / (chance.mean() or np.nan), least=0)
                | _estimate("gap", finds - self.finds(first))
                | {"seconds": np.mean([trial.seconds for trial in trials])}
            )
        return pd.DataFrame(rows)

    def metrics(self) -> pd.DataFrame:
        """Success rate, accuracy, F-score, precision and recall at the picks, beside constant predictors' scores."""
        return metrics_table(self.trials)

    def picks(self) -> pd.DataFrame:
        """Every pick of every trial."""
        tables = [
            pd.DataFrame(
                {"strategy": name, "seed": seed, "round": trial.round, "site_id": self.case.pool.ids(trial.index)}
                | {"probability": trial.probability, "cost": trial.cost, "find": trial.find}
            )
            for name, trials in self.trials.items()
            for seed, trial in zip(self.seeds, trials, strict=True)
        ]
        return pd.concat(tables, ignore_index=True)

    def curves(self) -> pd.DataFrame:
        """Discovery curves: each strategy's finds against the budget spent."""
        most = max(trial.cost.sum() for trials in self.trials.values() for trial in trials)
        spent = np.arange(most + 1) if most == int(most) and most <= 500 else np.linspace(0, most, 201)
        tables = []
        for name, trials in self.trials.items():
            found = [
                np.append(0, trial.find.cumsum())[np.searchsorted(trial.cost.cumsum(), spent * (1 + 1e-9), "right")]
                for trial in trials
            ]
            tables.append(pd.DataFrame({"strategy": name, "spent": spent} | _estimate("finds", np.array(found), 0)))
        return pd.concat(tables, ignore_index=True)


def _estimate(name: str, values: Floats, least: float = -np.inf) -> dict[str, Any]:
    """The mean over the first axis, with Student's 95% interval."""
    count, mean = len(values), values.mean(axis=0)
    half = stats.t.ppf(0.975, count - 1) * values.std(axis=0, ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return {name: mean, f"{name}_low": np.maximum(mean - half, least), f"{name}_high": mean + half}


def race(
    data: Source,
    *,
    target: str,
    budget: float,
    strategies: StrategyChoice | Iterable[StrategyChoice] = ("auto", "neighbours", "spread"),
    seeds: int | Iterable[int] = 10,
    batch: int = 10,
    known: int = 10,
    known_finds: int = 0,
    delay: int = 0,
    stream: bool = False,
    sites: Source | None = None,
    history: Source | None = None,
    expect: Expectations | None = None,
    ids: Source | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Race:
    """Replay a search on a table with known answers, or a truth raster. `settings` are those of `Campaign.create`."""
    choices = [strategies] if isinstance(strategies, str | type) else list(strategies)
    kinds = {name: strategy_class(choice) for name, choice in labelled(choices).items()}
    rules = Rules(check_count("batch", batch), check_count("known", known, 0), check_count("delay", delay, 0), stream)
    numbers = list(seeds) if isinstance(seeds, Iterable) else range(check_count("seeds", seeds))
    rules = replace(rules, known_finds=check_count("known_finds", known_finds, 0))
    # Trials need processes, which a script has not agreed to unless it names a scheduler.
    with nullcontext() if scheduler is None else on_dask(scheduler, processes=True):
        case = _case(data, settings | {"target": target, "budget": budget}, sites, history, expect, ids)
        if (times := settings.get("travel_times")) is not None:
            case = replace(case, travel_times=read_travel_times(times))
        return run_race(case, kinds, [check_count("A seed", seed, 0) for seed in numbers], rules)


def _case(
    data: Source,
    given: dict[str, Any],
    sites: Source | None,
    history: Source | None,
    expect: Expectations | None,
    ids: Source | None,
) -> Case:
    if isinstance(data, str | PathLike) and is_raster(Area.parse(data).path):
        from wherenext.replay.truth import raster_case

        if sites is not None:
            raise WherenextError("The sites of a truth raster are its cells, or those of --area. Leave out --sites.")
        return raster_case(settings_from(given | {"area": given.get("area") or data}), str(data), history, expect)
    if any(given.get(name) is not None for name in AREA_ARGUMENTS):
        raise WherenextError("A replay over an area needs an answer for every cell, so its data must be a raster.")
    return table_case(settings_from(given), data, sites, history, expect, ids)


def run_race(case: Case, kinds: Mapping[str, type[Strategy]], seeds: Sequence[int], rules: Rules) -> Race:
    if rules.known >= len(case.pool):
        raise WherenextError(
            f"There are only {counted(len(case.pool), 'site')}, and each trial starts with {rules.known} of them "
            "known. Give a smaller --known."
        )
    if rules.known_finds and rules.known_finds >= len(case.answers.finds):
        raise WherenextError(
            f"There are only {counted(len(case.answers.finds), 'find')}. Give a smaller --known-finds."
        )
    if not seeds or not case.settings.budget:
        raise WherenextError("A replay needs a budget above 0, and at least one seed.")
    if case.settings.backups or case.settings.random_share:
        raise WherenextError("A replay has no backups and no random share. Leave them out.")
    check_travel(journey_for(case.settings.travel, case.pool, case.travel_times))
    kinds = {**kinds, "random": kinds.get("random") or strategy_class("random")}
    takers = [kind for kind in kinds.values() if kind.takes_options]
    if takers and case.settings.model:
        takers[0](task_for(case.pool, case.settings)).announce()
    jobs = [(kind, seed, bool(takers) and kind not in takers) for seed in seeds for kind in kinds.values()]
    trials = list(map_chunks(_trial, (case, rules), jobs, "Replaying"))
    return Race(case, tuple(seeds), {name: trials[at :: len(kinds)] for at, name in enumerate(kinds)})


def _trial(shared: tuple[Case, Rules], job: tuple[type[Strategy], int, bool]) -> Trial:
    (case, rules), (kind, seed, plain) = shared, job
    case = replace(case, settings=case.settings.changed(model=None, options={})) if plain else case
    return run_trial(case, kind, seed, rules)
