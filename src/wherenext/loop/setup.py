"""Setting a campaign up, and changing its settings or its sites."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.expectations import expecting, parse_expectations
from wherenext.core.layers import Layer
from wherenext.core.log import Entry
from wherenext.core.measurements import current
from wherenext.core.settings import Answers, Columns, Settings
from wherenext.core.sites import ELSEWHERE, Pool, Sites
from wherenext.core.table_pool import TablePool, concept_table
from wherenext.core.target import parse_target
from wherenext.loop.files import CheckedLayers, absolute, fingerprinted
from wherenext.loop.state import State, concepts_body, to_frame
from wherenext.readers.concept_columns import concept_values
from wherenext.readers.places import parse_crs
from wherenext.readers.sites import read_sites
from wherenext.readers.tables import Source
from wherenext.strategies.registry import strategy_name

Expectations = str | Iterable[str] | Mapping[str, str]

_notice = logging.getLogger("wherenext").info


def settings_from(given: Mapping[str, Any], old: Settings | None = None) -> Settings:
    """Settings from a user's arguments. One that is None stays as it was, or takes its default."""
    given = {name: _several(name, value) for name, value in given.items() if value is not None}
    reading = {name: given.pop(name) for name in ("unit", "medium", "columns", "dates") if name in given}
    given["reading"] = (old.reading if old else Answers()).changed(**reading)
    columns = {name: given.pop(name) for name in Columns.model_fields if name in given}
    given["columns"] = (old.columns if old else Columns()).changed(**columns)
    readers = {
        "target": lambda text: parse_target(text).text,
        "strategy": strategy_name,
        "model": absolute,
        "crs": lambda crs: parse_crs(crs).to_string(),
        "layers": lambda layers: tuple(Layer.parse(layer).with_paths(absolute) for layer in layers),
    }
    given |= {name: read(given[name]) for name, read in readers.items() if name in given}
    settings = old.changed(**given) if old else Settings.of(**given)
    paths = [layer.path for layer in given.get("layers", ())]
    return fingerprinted(settings, [*paths, *filter(None, [given.get("model")])])


def _several(name: str, value: Any) -> Any:
    is_list = name in ("layers", "concepts", "ignore", "categorical")
    return [value] if is_list and isinstance(value, str | Layer) else value


def with_layers(table: TablePool, own_concepts: int, settings: Settings) -> TablePool:
    """A pool's own concepts, followed by those of the layers."""
    if not settings.layers:
        return table.with_concepts(range(own_concepts))
    stack = CheckedLayers(settings).stack
    if twice := {concept.name for concept in table.concepts[:own_concepts]} & {each.name for each in stack.concepts}:
        raise WherenextError(
            f"The site table and a layer both give {listed(sorted(twice))}. Leave the column out with --ignore, "
            "or give the layer a name=."
        )
    values = stack.values(table.sites.lon, table.sites.lat)
    for line in stack.check_coverage(values):
        _notice(line)
    return table.with_concepts(range(own_concepts), stack.concepts, values)


def with_expectations(settings: Settings, pool: Pool, expect: Expectations | None) -> Settings:
    if expect is not None:
        settings = settings.changed(expect=parse_expectations(expect, pool.concepts))
    for direction, word in ((-1, "lower"), (1, "higher")):
        if names := [each.name for each in expecting(pool.concepts, settings.expect) if each.expectation == direction]:
            _notice(f"Until results say otherwise, more finds are expected at {word} {listed(names, 12)}.")
    return settings


def creation(settings: Settings, sites: Source, expect: Expectations | None) -> Entry:
    table = read_sites(sites, parse_target(settings.target), settings.crs, settings.columns, settings.reading).pool
    pool = with_layers(table, len(table.concepts), settings)
    body = {"settings": _stored(with_expectations(settings, pool, expect))}
    return Entry("create", body | concepts_body(pool.concepts, len(table.concepts)), {"sites": to_frame(pool)})


def revision(state: State, settings: Settings, sites: Source | None, expect: Expectations | None) -> Entry:
    """The entry that gives a campaign these settings, and these sites if any."""
    pool, own_concepts = _revised_pool(state, settings, sites)
    body: dict[str, Any] = {}
    frames = {}
    if pool is not state.pool:
        assert isinstance(pool, TablePool)
        body |= concepts_body(pool.concepts, own_concepts)
        frames = {"sites": to_frame(pool), "others": to_frame(_revised_others(state, pool, own_concepts, settings))}
    if expect is not None:
        settings = with_expectations(settings, pool, expect)
    body["settings"] = _stored(settings)
    entry = Entry("update", body, frames)
    revised = state.after([entry])
    if len(state.judged) and revised.judged.empty:
        raise WherenextError(
            f"No recorded result bears on the target '{settings.target}'. The results hold: "
            f"{listed(state.measurements['analyte'].unique(), 12)}. Check its names, or start a new campaign."
        )
    return replace(entry, body=body | _settled(revised))


def _revised_pool(state: State, settings: Settings, sites: Source | None) -> tuple[Pool, int]:
    target = parse_target(settings.target)
    if sites is not None:
        table = read_sites(sites, target, settings.crs, settings.columns, settings.reading).pool
        return with_layers(table, len(table.concepts), settings), len(table.concepts)
    if settings.columns != state.settings.columns:
        raise WherenextError("To choose columns anew, give the site table again with --sites (sites= in Python).")
    pool = state.pool
    assert isinstance(pool, TablePool)
    named = [at for at in range(state.own_concepts) if target.names_column(pool.concepts[at].name)]
    if named:
        _notice(f"Left out, as named by the target: {listed(pool.concepts[at].name for at in named)}.")
        pool = pool.with_concepts([at for at in range(len(pool.concepts)) if at not in named])
    own_concepts = state.own_concepts - len(named)
    if (settings.layers, _layer_hashes(settings)) != (state.settings.layers, _layer_hashes(state.settings)):
        pool = with_layers(pool, own_concepts, settings)
    return pool, own_concepts


def _layer_hashes(settings: Settings) -> list[str]:
    return [settings.fingerprints[layer.path] for layer in settings.layers]


def _revised_others(state: State, pool: Pool, own_concepts: int, settings: Settings) -> TablePool:
    """The other places under the new concepts, joined by the sites that have results and are now withdrawn."""
    measured = state.numbers(state.measurements["site_id"].unique())
    places = state.others.with_sites(state.pool.ids(measured), state.pool.take(measured))
    gone = np.flatnonzero(pool.index_of(places.site_ids.tolist()) == ELSEWHERE)
    sites = places.take(gone)
    known = concept_table(places.concepts[: state.own_concepts], sites.values[:, : state.own_concepts])
    described = describe_places(known.assign(lon=sites.lon, lat=sites.lat), pool, own_concepts, settings)
    return TablePool.empty(pool.concepts).with_sites(places.ids(gone), described)


def describe_places(places: pd.DataFrame, pool: Pool, own_concepts: int, settings: Settings) -> Sites:
    """Concepts for places outside the pool: from their own columns, else from a site at the same spot, and layers."""
    lon, lat = places["lon"].to_numpy(float), places["lat"].to_numpy(float)
    values = np.full((len(places), len(pool.concepts)), np.nan)
    if own_concepts and len(places):
        beside = pool.index_at(lon, lat)
        values[beside != ELSEWHERE] = pool.take(beside[beside != ELSEWHERE]).values
    for at, concept in enumerate(pool.concepts[:own_concepts]):
        if concept.name in places:
            values[:, at] = concept_values(concept, places[concept.name])
    if settings.layers and len(places):
        values[:, own_concepts:] = CheckedLayers(settings).stack.values(lon, lat)
    return Sites(np.full(len(places), ELSEWHERE), lon, lat, values, np.ones(len(places)))


def _settled(state: State) -> dict[str, Any]:
    """What the ledger must learn when new sites or a new target give stored results a bearing, or withdraw sites."""
    ledger = state.ledger
    newly = state.judged[(state.judged["index"] != ELSEWHERE) & ~state.judged["site_id"].isin(ledger.done)]
    rows = current(state.measurements)
    bought = newly["site_id"].isin(rows["site_id"][rows["paid"]] if len(rows) else [])
    costs = state.pool.take(newly["index"][bought].to_numpy()).cost
    held = [*ledger.pending, *ledger.skipped]
    released = [site_id for site_id, at in zip(held, state.pool.index_of(held), strict=True) if at == ELSEWHERE]
    if cancelled := [site_id for site_id in released if site_id in ledger.pending]:
        _notice(f"Cancelled {counted(len(cancelled), 'pending pick')}, no longer among the sites: {listed(cancelled)}.")
    paid = dict(zip(newly["site_id"][bought], costs.tolist(), strict=True))
    return {"paid": paid, "closed": newly["site_id"][~bought].tolist(), "released": released}


def _stored(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_defaults=True)
