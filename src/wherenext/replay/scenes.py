"""Strategies raced over annotated scenes. Each scene that holds the target is one survey."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from wherenext.core.arrays import Bools, Floats, Ints, Pixels
from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.grid import PICTURE_PX, Grid, GridLike
from wherenext.core.grid_pool import GridPool, is_any_of
from wherenext.core.measurements import measurements_of
from wherenext.core.names import key
from wherenext.core.settings import Settings
from wherenext.core.survey import Sightings
from wherenext.core.target import FIND, parse_target
from wherenext.core.workers import map_chunks
from wherenext.loop.search import check_count, task_for
from wherenext.loop.setup import settings_from
from wherenext.loop.survey.setup import check_survey
from wherenext.loop.travel.journey import journey_for
from wherenext.loop.travel.records import check_travel
from wherenext.readers.pictures import cut, picture_size, read_picture, resized
from wherenext.readers.scenes import Scene, categories_of, read_scenes
from wherenext.replay.case import Case
from wherenext.replay.trial import Rules, run_trial
from wherenext.strategies.protocol import Strategy
from wherenext.strategies.registry import StrategyChoice, labelled, strategy_class, strategy_name
from wherenext.strategies.survey.models import Model

FEW_SCENES = 20
"""A mean over fewer scenes than this is flagged."""


@dataclass(frozen=True)
class SceneAnswers:
    """Follows the `Answers` protocol."""

    sightings: Sightings

    @property
    def base_rate(self) -> float:
        return float(self.sightings.find.mean())

    @property
    def finds(self) -> Ints:
        return np.flatnonzero(self.sightings.find)

    def at(self, index: Ints) -> Sightings:
        return self.sightings[index]

    def draw(self, seed: int, count: int) -> Ints:
        return np.random.default_rng(seed).choice(len(self.sightings), count, replace=False)


@dataclass(frozen=True)
class SceneRace:
    trials: pd.DataFrame
    """One row a search: strategy, scene, target, seed, cells, finds, by_chance, seconds, and its picks in order."""
    ran_with: Mapping[str, str]

    def summary(self) -> pd.DataFrame:
        """One row for each strategy. Intervals are 95% ones over scenes, and `gap` is paired with the first row."""
        first = self.trials[self.trials["strategy"] == self.trials["strategy"].iloc[0]]["finds"].to_numpy()
        rows = []
        for name, trials in self.trials.groupby("strategy", sort=False):
            finds, scenes, chance = trials["finds"].to_numpy(float), trials["scene"], trials["by_chance"].to_numpy()
            lift = finds.mean() / (chance.mean() or np.nan)
            rows.append(
                {"strategy": name, "samples": trials["cells"].mean()}
                | estimate("finds", finds, scenes)
                | estimate("lift", lift + (finds - lift * chance) / (chance.mean() or np.nan), scenes)
                | estimate("gap", finds - first, scenes)
                | {"seconds": trials["seconds"].mean(), "ran_with": self.ran_with[str(name)]}
            )
        return pd.DataFrame(rows)

    def picks(self) -> pd.DataFrame:
        """Every pick of every search."""
        table = self.trials[["strategy", "scene", "target", "seed", "site_id", "find"]].explode(["site_id", "find"])
        return table.assign(step=table.groupby(level=0).cumcount() + 1).dropna().reset_index(drop=True)

    def curves(self) -> pd.DataFrame:
        """Each strategy's finds against the cells visited."""
        rows = [
            {"strategy": name, "spent": step}
            | estimate("finds", np.array([sum(finds[:step]) for finds in trials["find"]], float), trials["scene"])
            for name, trials in self.trials.groupby("strategy", sort=False)
            for step in range(self.trials["cells"].max() + 1)
        ]
        return pd.DataFrame(rows)


def estimate(name: str, values: Floats, scenes: Iterable[object]) -> dict[str, float]:
    """The mean, with Student's 95% interval. Searches of one scene are not independent, so scenes are the units."""
    mean, sums = values.mean(), np.bincount(pd.factorize(pd.Series(list(scenes)))[0], values - values.mean())
    count = len(sums)
    error = np.sqrt((sums**2).sum() * count / (count - 1)) / len(values) if count > 1 else np.nan
    half = stats.t.ppf(0.975, max(count - 1, 1)) * error
    return {name: float(mean), f"{name}_low": float(mean - half), f"{name}_high": float(mean + half)}


def race_scenes(
    data: str | os.PathLike[str],
    *,
    budget: float,
    grid: GridLike = (5, 5),
    target: str | Iterable[str] | None = None,
    strategies: StrategyChoice | Iterable[StrategyChoice] | None = None,
    model: str | os.PathLike[str] | None = None,
    overview: float | None = None,
    seeds: int | Iterable[int] = 1,
    batch: int = 1,
    known: int = 0,
    delay: int = 0,
    **settings: Any,
) -> SceneRace:
    """Replay surveys of the test scenes in `data`. With no target, each category of each scene is one.

    `model` goes to the strategy that it was trained for, and a strategy written `NAME=DIR` has its own. With
    `overview`, each scene shrunk that many times is given as its overview. `settings` are those of `Campaign.create`.
    """
    if overview is not None and not 1 <= overview <= 1000:
        raise WherenextError(f"In a replay, the overview is the scene shrunk 1 to 1,000 times, not {overview}.")
    if foreign := sorted(
        settings.keys() & {"area", "sites", "history", "stream", "known_finds", "travel_times", "ids"}
    ):
        raise WherenextError(f"A replay of scenes takes no {listed(foreign)}. Leave that out.")
    rules = Rules(check_count("batch", batch), check_count("known", known, 0), check_count("delay", delay, 0))
    numbers = list(seeds) if isinstance(seeds, Iterable) else list(range(check_count("seeds", seeds)))
    shared = settings_from(settings | {"target": "result", "budget": budget, "grid": grid})
    check_survey(shared)
    pool = GridPool.over(Grid.parse(grid))
    check_travel(journey_for(shared.travel, pool, None))
    if not numbers or not budget or known >= len(pool):
        raise WherenextError("A replay needs a budget above 0, at least one seed, and some cell that is not known.")
    scenes, split = read_scenes(data, "test", "val", "train")
    logging.getLogger("wherenext").info(f"Read {counted(len(scenes), f'{split} scene' if split else 'scene')}.")
    if not (held := sorted(categories_of(scenes))):
        raise WherenextError(f"No label in {data} can be used. The notices above say why.")
    targets = held if target is None else [target] if isinstance(target, str) else list(target)
    if absent := [name for text in targets for name in parse_target(text).names if key(name) not in map(key, held)]:
        logging.getLogger("wherenext").warning(f"No scene holds {listed(absent)}. They hold: {listed(held, 80)}.")
    alike = len({scene.image.name for scene in scenes}) < len(scenes)
    names = [
        scene.image.relative_to(Path(data).expanduser()).as_posix() if alike else scene.image.name for scene in scenes
    ]
    finds = {text: finds_in(scenes, pool.grid, text) for text in targets}
    jobs = [
        (names[at], scene, {text: finds[text][at] for text in targets if finds[text][at].any()})
        for at, scene in enumerate(scenes)
    ]
    if not (jobs := [job for job in jobs if job[2]]):
        raise WherenextError(f"No scene holds the target {listed(targets)}. They hold: {listed(held, 80)}.")
    entrants = _entrants(strategies, model, shared)
    whole = GridPool.over(pool.grid, overview=None if overview is None else np.zeros((*pool.grid, 3), np.uint8))
    ran_with = {}
    for name, (kind, own) in entrants.items():
        strategy = kind(task_for(whole, own.changed(target=" or ".join(f"({t})" for t in targets))))
        strategy.announce()
        ran_with[name] = getattr(strategy, "ran_with", name)
    work = (entrants, pool, overview, numbers, rules)
    trials = pd.DataFrame([row for rows in map_chunks(_surveys, work, jobs, "Replaying") for row in rows])
    if shared.travel.in_use or known:
        trials["by_chance"] = trials["finds"][trials["strategy"] == "random"].to_numpy().repeat(len(entrants))
    return SceneRace(trials, ran_with)


def finds_in(scenes: Sequence[Scene], grid: Grid, text: str) -> Bools:
    """Scenes by cells: which are finds, judged from the count of each category in them as a campaign would."""
    target = parse_target(text)
    counts = np.stack([scene.counts(grid, target.names) for scene in scenes], axis=1).reshape(len(target.names), -1)
    distinct, which = np.unique(counts, axis=1, return_inverse=True)
    ids = np.arange(distinct.shape[1]).astype(str)
    rows = measurements_of(
        distinct.size,
        site_id=np.tile(ids, len(distinct)),
        analyte=np.repeat(target.names, len(ids)),
        value=distinct.ravel(),
    )
    outcomes = target.judge(rows).set_index("site_id")["outcome"].reindex(ids)
    return np.asarray((outcomes == FIND).to_numpy(bool)[which].reshape(len(scenes), grid.cells))


def shrunk(scene: Scene, picture: Pixels, times: float, grid: Grid) -> Pixels:
    width, height = picture_size(scene.image)
    return resized(
        picture,
        *(
            max(min(round(side / times), most), cells)
            for side, most, cells in zip((height, width), picture.shape, grid, strict=False)
        ),
    )


_Entrants = dict[str, tuple[type[Strategy], Settings]]


def _entrants(
    strategies: StrategyChoice | Iterable[StrategyChoice] | None, model: str | os.PathLike[str] | None, shared: Settings
) -> _Entrants:
    trained = None if model is None else Model.read(Path(model).expanduser()).strategy
    if strategies is None:
        strategies = [trained or "auto", "neighbours", "spread"]
    entrants = {}
    choices = [*([strategies] if isinstance(strategies, str | type) else strategies), "random"]
    parts = [choice.partition("=") if isinstance(choice, str) else (choice, "", "") for choice in choices]
    labels = {strategy_name(choice): name for name, choice in labelled(part[0] for part in parts).items()}
    for choice, _, folder in parts:
        name = labels[strategy_name(choice)]
        own = folder or (model if name == trained else None)
        settings = shared.changed(model=own and str(Path(own).expanduser().absolute()))
        entrants[f"{name}={folder}" if folder else name] = (strategy_class(choice, survey=True), settings)
    if trained and trained not in entrants:
        raise WherenextError(f"{model} is a model for {trained}, which is not in the race. Add --strategy {trained}.")
    return entrants


def _surveys(
    shared: tuple[_Entrants, GridPool, float | None, list[int], Rules], job: tuple[str, Scene, dict[str, Bools]]
) -> list[dict[str, Any]]:
    (entrants, pool, overview, seeds, rules), (title, scene, targets) = shared, job
    grid, every = pool.grid, np.ones(len(pool), bool)
    picture = read_picture(scene.image, 2 * PICTURE_PX * max(grid))
    pictures = cut(picture, grid, PICTURE_PX)
    pool = pool if overview is None else GridPool.over(grid, overview=shrunk(scene, picture, overview, grid))
    rows = []
    for number, (text, find) in enumerate(targets.items()):
        target, margin = parse_target(text), 2.0 * find - 1
        there = scene.counts(grid, target.names).reshape(-1, grid.cells).T > 0
        outcomes = 2 * (there if is_any_of(target.rule) else np.broadcast_to(find[:, None], there.shape)) - 1
        answers = Sightings(pool.sites, find, ~every, margin, margin, every, outcomes, every, pictures)
        for seed in seeds:
            # Each search draws its own lots: with one seed for all, random would visit the same cells in every scene.
            own_seed = int(np.random.SeedSequence([seed, number, *title.encode()]).generate_state(1)[0])
            for name, (kind, settings) in entrants.items():
                case = Case(pool, SceneAnswers(answers), settings.changed(target=text), answers[:0])
                trial = run_trial(case, kind, own_seed, rules)
                rows.append(
                    {
                        "strategy": name,
                        "scene": title,
                        "target": text,
                        "seed": seed,
                        "cells": len(trial.find),
                    }
                    | {"finds": int(trial.find.sum()), "by_chance": len(trial.find) * trial.rate_at_start}
                    | {"seconds": trial.seconds, "site_id": pool.ids(trial.index), "find": trial.find.tolist()}
                )
    return rows
