"""What a strategy has learned about the concepts: now, and as it stood at earlier rounds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError
from wherenext.core.results import Results
from wherenext.core.sites import Sites
from wherenext.strategies.protocol import Strategy

ALL_SITES = "all sites"
_SITES_AVERAGED = 200
_RESULTS_DRAWN = 500


def ranking(strategy: Strategy, sites: Sites | None, site_ids: list[str], top: int) -> pd.DataFrame:
    """The `top` concepts at each site by the size of their relevance or, with no sites, on average over the pool."""
    sample = strategy.task.sample
    some = sample[np.random.default_rng(0).permutation(len(sample))[:_SITES_AVERAGED]] if sites is None else sites
    found = strategy.relevance(some)
    if found is None:
        raise WherenextError(
            "This campaign's strategy does not weigh concepts, so there is nothing to rank. Outside surveys, "
            "'auto' and 'owl' do."
        )
    names, relevance, sd = found
    if sites is None:
        site_ids, relevance, sd = [ALL_SITES], np.abs(relevance).mean(0)[None], np.sqrt((sd**2).mean(0))[None]
    order = np.argsort(-np.abs(relevance), axis=1, kind="stable")[:, :top]
    rows = [
        (site_id, names[at], relevance[row, at], sd[row, at])
        for row, site_id in enumerate(site_ids)
        for at in order[row]
    ]
    return pd.DataFrame(rows, columns=["site_id", "concept", "relevance", "uncertainty"])


@dataclass(frozen=True)
class Stage:
    """The strategy after its first `count` results."""

    count: int
    space: Floats
    """The relevance vector of each of the story's `results`."""
    saliency: Floats | None


@dataclass(frozen=True)
class Story:
    results: Results
    """The latest conclusive ones."""
    names: list[str]
    stages: list[Stage]


def story(strategy: Strategy, results: Results, site: Sites | None) -> Story:
    """Learn afresh up to the start of the search and to its middle. `strategy` is the end, and is not changed."""
    history = int(np.argmax(np.append(results.paid, True)))
    drawn = results[~results.inconclusive][-_RESULTS_DRAWN:]
    again, stages, names = type(strategy)(strategy.task), [], list[str]()
    for count in sorted({history, (history + len(results)) // 2, len(results)}):
        then = strategy if count == len(results) else again
        if then is again:
            again.learn(results[:count])
        found = then.relevance(drawn.sites) if len(drawn) else None
        names, space = found[:2] if found else (names, np.zeros((len(drawn), 0)))
        stages.append(Stage(count, space, None if site is None else then.saliency(site)))
    return Story(drawn, names, stages)
