"""A pool with known answers, which stand in for the field."""

import logging
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from wherenext.core.arrays import Ints
from wherenext.core.errors import WherenextError, counted
from wherenext.core.log import Entry
from wherenext.core.results import Results
from wherenext.core.settings import Settings
from wherenext.core.sites import ELSEWHERE, Pool
from wherenext.core.table_pool import TablePool
from wherenext.core.target import parse_target
from wherenext.loop import intake
from wherenext.loop.setup import Expectations, with_expectations, with_layers
from wherenext.loop.state import State, concepts_body, to_frame
from wherenext.readers.sites import read_sites
from wherenext.readers.tables import Source
from wherenext.replay.giveaways import without_giveaways


class Answers(Protocol):
    @property
    def base_rate(self) -> float:
        """The share of the sites that are finds."""

    @property
    def finds(self) -> Ints:
        """The numbers of the sites that are finds."""

    def at(self, index: Ints) -> Results:
        """The results of these sites, as paid for."""

    def draw(self, seed: int, count: int) -> Ints:
        """The sites whose results every strategy knows at the start of this seed's trial."""


@dataclass(frozen=True)
class TableAnswers:
    results: Results
    """One row for each site, in the pool's order."""

    @property
    def base_rate(self) -> float:
        return float(self.results.find.mean())

    @property
    def finds(self) -> Ints:
        return np.flatnonzero(self.results.find)

    def at(self, index: Ints) -> Results:
        return self.results[index]

    def draw(self, seed: int, count: int) -> Ints:
        return np.random.default_rng(seed).choice(len(self.results), count, replace=False)


@dataclass(frozen=True)
class Case:
    pool: Pool
    answers: Answers
    settings: Settings
    history: Results
    """Earlier results that every trial starts with."""
    travel_times: pd.DataFrame | None = None


def table_case(
    settings: Settings,
    data: Source,
    sites: Source | None = None,
    history: Source | None = None,
    expect: Expectations | None = None,
    ids: Source | None = None,
) -> Case:
    """A case from results in `data`, at the sites of the same table or of `sites`. Sites with none take no part."""
    target = parse_target(settings.target)
    table = read_sites(data if sites is None else sites, target, settings.crs, settings.columns, settings.reading)
    answered = _recorded(table.pool, len(table.pool.concepts), settings.changed(layers=()), data, False, ids)
    results = answered.results[np.argsort(answered.results.sites.index)]
    if unanswered := len(table.pool) - len(results):
        logging.getLogger("wherenext").info(f"Left out, with no result to replay: {counted(unanswered, 'site')}.")
    if results.find.all() or not results.find.any():
        raise WherenextError(
            f"{'All' if results.find.any() else 'None'} of the {counted(len(results), 'result')} meet the target "
            f"'{settings.target}', so every strategy would do alike. Check its threshold and unit."
        )
    own = TablePool(
        table.pool.site_ids[results.sites.index],
        replace(results.sites, index=np.arange(len(results))),
        table.pool.concepts,
    )
    if settings.columns.concepts is None:
        own = without_giveaways(own, results)
    pool = with_layers(own, len(own.concepts), settings)
    answers = replace(results, sites=pool.sites)
    earlier = answers[:0] if history is None else _recorded(pool, len(own.concepts), settings, history, True).results
    if (earlier.sites.index != ELSEWHERE).all() and len(earlier) == len(pool):
        raise WherenextError("The history names every site, and so closes them all. Give it other ids than the sites'.")
    return Case(pool, TableAnswers(answers), with_expectations(settings, pool, expect), earlier)


def _recorded(
    pool: TablePool, own_concepts: int, settings: Settings, source: Source, history: bool, ids: Source | None = None
) -> State:
    """A campaign on this pool that has taken in one file, so that a replay reads results just as a campaign does."""
    body = {"settings": settings.model_dump(mode="json", exclude_defaults=True)}
    state = State.of([Entry("create", body | concepts_body(pool.concepts, own_concepts), {"sites": to_frame(pool)})])
    return recorded(state, source, history, ids)


def recorded(state: State, source: Source, history: bool, ids: Source | None = None) -> State:
    file = intake.read_for(state, source, ids=ids, unit=state.settings.reading.unit)
    taken = intake.take_in(state, file, history, correct=False)
    taken.announce()
    return state.after([taken.entry] if taken.entry else [])
