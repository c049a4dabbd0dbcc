"""Training an OWL-GPS model on sites with known results: Algorithm 2 of the paper."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wherenext.concepts.masks import open_mask
from wherenext.concepts.points import Patch
from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError
from wherenext.core.layers import Mask
from wherenext.core.progress import reporting, track
from wherenext.core.sites import ELSEWHERE
from wherenext.loop.search import Search, Standing, check_count, task_for
from wherenext.loop.setup import Expectations, settings_from
from wherenext.readers.tables import Source
from wherenext.replay.case import Case, table_case
from wherenext.strategies.protocol import Strategy
from wherenext.strategies.registry import BUILT_IN, StrategyChoice, strategy_class, strategy_name

USUAL_SAMPLES = 150


def train(
    data: Source,
    output: str | os.PathLike[str],
    *,
    target: str,
    strategy: StrategyChoice = "owl",
    budget: float | None = None,
    batch: int = 1,
    dense_labels: Mask | str | None = None,
    sites: Source | None = None,
    expect: Expectations | None = None,
    ids: Source | None = None,
    device: str | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Train on a table with known results, and save the model in a new folder. Returns what it was trained on.

    The learner asks for results one `batch` at a time until the budget is spent: by default, that of 150 sites.
    `dense_labels` marks the finds in a raster or in shapes, and then labels every pixel of each queried patch.
    `settings` are those of `Campaign.create`.
    """
    folder, kind = Path(output).expanduser(), strategy_class(strategy)
    if not hasattr(kind, "save"):
        trainable = ", ".join(name for name, path in BUILT_IN.items() if path.startswith("owl"))
        raise WherenextError(
            f"The strategy {strategy_name(strategy)} has no model to train: give it earlier results with --history. "
            f"These have: {trainable}."
        )
    from wherenext.strategies.owl.models import check_free

    check_free(folder)
    given = settings | {"target": target, "budget": budget or 0, "strategy": strategy}
    if device:
        given["options"] = {**(settings.get("options") or {}), "device": device}
    case = table_case(settings_from(given), data, sites, None, expect, ids)
    if budget is None:
        usual = USUAL_SAMPLES * float(case.pool.sample(20_000).cost.mean())
        case = replace(case, settings=case.settings.changed(budget=usual))
    return train_on(case, kind, folder, check_count("batch", batch), dense_labels)


def train_on(
    case: Case, kind: type[Strategy], folder: Path, batch: int, dense_labels: Mask | str | None = None
) -> dict[str, Any]:
    from wherenext.strategies.owl.strategy import OwlStrategy

    options: Mapping[str, Any] = case.settings.options
    settings, pool = case.settings.changed(options={**options, "training": True}), case.pool
    search = Search(pool, task_for(pool, settings), kind)
    owl = search.strategy
    assert isinstance(owl, OwlStrategy)
    if dense_labels is not None:
        if not (settings.layers and owl.settings.patches):
            raise WherenextError("Dense labels are for the pixels of patches, and there are none. Add a --layer.")
        owl.dense_truth = _DenseTruth(Mask.parse(dense_labels))
    search.learn(case.history)
    closed = case.history.sites.index[case.history.sites.index != ELSEWHERE]
    queried, left, cost = closed[:0], settings.budget, pool.sample(20_000).cost
    most = int(np.ceil(min(left / cost.min(), len(pool)) / batch))
    for number in track(range(most), "Training", most):
        with reporting(None):
            standing = Standing(number, left, np.union1d(closed, queried), closed[:0], closed[:0])
            picks = search.suggest(batch, standing).sites
            if not len(picks):
                break
            queried, left = np.append(queried, picks.index), left - picks.cost.sum()
            search.learn(case.history + case.answers.at(queried))
    if not len(queried):
        raise WherenextError(f"A budget of {settings.budget:,.10g} pays for no site, so there is nothing to train on.")
    finds = int(case.answers.at(queried).find.sum())
    about = {"strategy": strategy_name(kind), "target": settings.target, "samples": len(queried), "finds": finds}
    owl.save(folder, about)
    return about


class _DenseTruth:
    def __init__(self, mask: Mask) -> None:
        self._inside = open_mask(mask)

    def __call__(self, lon: float, lat: float, size: int, resolution_m: float) -> Floats:
        return self._inside(Patch(lon, lat, size, resolution_m)).reshape(size, size).astype(np.float32)
