"""Setting a campaign up, and changing its settings or its sites."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.expectations import expecting, parse_expectations
from wherenext.core.grid import Grid
from wherenext.core.grid_pool import GridPool
from wherenext.core.layers import Area, Layer, Mask
from wherenext.core.log import Entry, Kind
from wherenext.core.measurements import current
from wherenext.core.settings import Answers, Columns, Settings, Travel
from wherenext.core.sites import ELSEWHERE, Pool, Sites
from wherenext.core.table_pool import TablePool, concept_table
from wherenext.core.target import parse_target
from wherenext.loop.files import CheckedLayers, absolute, fingerprinted, found_in, layer_contents
from wherenext.loop.state import State, concepts_body, to_frame
from wherenext.loop.survey.setup import grid_for
from wherenext.loop.survey.stored import stored_grid
from wherenext.loop.travel.records import travel_from
from wherenext.readers.concept_columns import concept_values
from wherenext.readers.pictures import PictureLike
from wherenext.readers.places import parse_crs
from wherenext.readers.sites import read_sites
from wherenext.readers.tables import Source
from wherenext.strategies.registry import strategy_name

Expectations = str | Iterable[str] | Mapping[str, str]

AREA_ARGUMENTS = ("area", "cell", "only", "avoid")

_notice = logging.getLogger("wherenext").info


def settings_from(given: Mapping[str, Any], old: Settings | None = None) -> Settings:
    """Settings from a user's arguments. One that is None stays as it was, or takes its default."""
    given = {name: _several(name, value) for name, value in given.items() if value is not None}
    reading = {name: given.pop(name) for name in ("unit", "medium", "columns", "dates") if name in given}
    given["reading"] = (old.reading if old else Answers()).changed(**reading)
    given["travel"] = travel_from(given, old.travel if old else Travel())
    columns = {name: given.pop(name) for name in Columns.model_fields if name in given}
    given["columns"] = (old.columns if old else Columns()).changed(**columns)
    if "files" in given and old is not None:
        old = found_in(given.pop("files"), old)
    if parts := {name: given.pop(name) for name in AREA_ARGUMENTS if name in given}:
        given["ground" if "grid" in given else "area"] = _area(parts, old)
    readers = {
        "target": lambda text: parse_target(text).text,
        "strategy": strategy_name,
        "grid": Grid.parse,
        "model": lambda model: None if model == "none" else absolute(model),
        "options": _with_absolute_folders,
        "crs": lambda crs: parse_crs(crs).to_string(),
        "layers": lambda layers: tuple(layer.with_paths(absolute) for layer in Layer.parse_all(layers)),
    }
    given |= {name: read(given[name]) for name, read in readers.items() if name in given}
    settings = old.changed(**given) if old else Settings.of(**given)
    paths = [layer.path for layer in given.get("layers", ())]
    return fingerprinted(settings, [*paths, *filter(None, [given.get("model")])])


def _with_absolute_folders(options: object) -> object:
    """Two options can name a folder of weights, which must be found again from wherever the next command runs."""
    if not isinstance(options, Mapping):
        return options
    named = {name: Path(str(options[name])).expanduser() for name in ("encoder", "backbone") if options.get(name)}
    return {**options, **{name: absolute(path) for name, path in named.items() if path.is_dir()}}


def _area(given: dict[str, Any], old: Settings | None) -> Area:
    """A new file for an area keeps the old one's cells and masks, so that no-go ground is never lost by omission."""
    if old is not None and old.grid is not None:
        raise WherenextError("A survey's grid stays where it was laid. Skip cells, or start a new campaign.")
    if old is not None and old.area is None:
        raise WherenextError("This campaign's sites are a table, so it has no area, cells or masks to change.")
    fields = dict(old.area) if old and old.area else {}
    if "area" in given:
        named = Area.parse(given["area"]).with_paths(absolute)
        fields |= {name: value for name, value in named if value or name in ("crs", "sheet")}
    elif not fields:
        raise WherenextError("--cell, --only and --avoid shape an area. Give the area with --area (area= in Python).")
    for side in given.keys() & {"only", "avoid"}:
        fields[side] = tuple(mask.with_paths(absolute) for mask in Mask.parse_all(given[side]))
    return Area.parse(fields | {"cell": given.get("cell", fields.get("cell"))})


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


def creation(
    settings: Settings, sites: Source | None, expect: Expectations | None, overview: PictureLike | None = None
) -> Entry:
    if settings.grid is not None or overview is not None:
        return _survey_entry("create", settings, sites, expect, overview)
    if (sites is None) == (settings.area is None):
        raise WherenextError("A campaign needs one of: a table of sites (--sites), an area (--area), a grid (--grid).")
    if sites is None:
        from wherenext.loop.areas import open_area

        area, settings = open_area(settings)
        return area_entry("create", area, with_expectations(settings, area, expect))
    table = read_sites(sites, parse_target(settings.target), settings.crs, settings.columns, settings.reading).pool
    pool = with_layers(table, len(table.concepts), settings)
    body = {"settings": _stored(with_expectations(settings, pool, expect))}
    return Entry("create", body | concepts_body(pool.concepts, len(table.concepts)), {"sites": to_frame(pool)})


def _survey_entry(
    kind: Kind, settings: Settings, sites: Source | None, expect: Expectations | None, overview: PictureLike | None,
    old: GridPool | None = None,
) -> Entry:  # fmt: skip
    if settings.grid is None:
        raise WherenextError("An overview is a picture for a survey, which starts with --grid (grid= in Python).")
    if sites is not None or expect is not None:
        raise WherenextError("A survey's sites are the cells of its grid, so it takes no site table or expectations.")
    pool, body = grid_for(settings, overview, old), {"settings": _stored(settings)}
    if pool is old:
        return Entry(kind, body)
    facts, frames = stored_grid(pool)
    return Entry(kind, body | facts | concepts_body(pool.concepts, 0), frames | {"sites": to_frame(pool)})


def area_entry(kind: Kind, pool: Pool, settings: Settings) -> Entry:
    from wherenext.loop.areas import stored_area

    body, frames = stored_area(pool)
    return Entry(kind, body | concepts_body(pool.concepts, 0) | {"settings": _stored(settings)}, frames)


def revision(
    state: State, settings: Settings, sites: Source | None, expect: Expectations | None, relaid: bool = False,
    overview: PictureLike | None = None,
) -> Entry:  # fmt: skip
    """The entry that gives a campaign these settings, and these sites if any. `relaid` reads an area's files again."""
    if settings.grid is not None or overview is not None:
        old = state.pool if isinstance(state.pool, GridPool) else None
        return _settling(state, _survey_entry("update", settings, sites, expect, overview, old))
    names = {layer.name for layer in settings.layers}
    if dropped := [layer.file_name for layer in state.settings.layers if layer.name not in names]:
        _notice(f"The layers given replace the old ones, so these are no longer used: {listed(dropped)}.")
    if settings.area is None:
        pool, own_concepts = _revised_pool(state, settings, sites)
    else:
        pool, own_concepts = _revised_area(state, settings, sites, relaid), 0
    body: dict[str, Any] = {}
    frames = {}
    if pool is not state.pool:
        if isinstance(pool, TablePool):
            body, frames = concepts_body(pool.concepts, own_concepts), {"sites": to_frame(pool)}
        else:
            stored = area_entry("update", pool, settings)
            body, frames = dict(stored.body), dict(stored.frames)
        frames["others"] = to_frame(_revised_others(state, pool, own_concepts, settings))
    if expect is not None:
        settings = with_expectations(settings, pool, expect)
    body["settings"] = _stored(settings)
    return _settling(state, Entry("update", body, frames))


def _settling(state: State, entry: Entry) -> Entry:
    revised = state.after([entry])
    settings = revised.settings
    if len(state.judged) and revised.judged.empty:
        raise WherenextError(
            f"No recorded result bears on the target '{settings.target}'. The results hold: "
            f"{listed(state.measurements['analyte'].unique(), 12)}. Check its names, or start a new campaign."
        )
    return replace(entry, body={**entry.body, **_settled(revised)})


def _revised_area(state: State, settings: Settings, sites: Source | None, relaid: bool) -> Pool:
    from wherenext.loop.areas import revised_area

    if sites is not None or settings.columns != state.settings.columns:
        raise WherenextError("This campaign's sites are the cells of an area, so it takes no site table or columns.")
    if not relaid and (settings.layers, settings.fingerprints) == (state.settings.layers, state.settings.fingerprints):
        return state.pool
    ledger = state.ledger
    return revised_area(state.pool, settings, relaid, in_use=bool(ledger.done or ledger.pending or ledger.skipped))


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
    if layer_contents(settings) != layer_contents(state.settings):
        pool = with_layers(pool, own_concepts, settings)
    return pool, own_concepts


def _revised_others(state: State, pool: Pool, own_concepts: int, settings: Settings) -> TablePool:
    """The other places under the new concepts, joined by the sites that have results and are now withdrawn."""
    measured = state.numbers(state.measurements["site_id"].unique())
    if state.settings.area is None:
        places = state.others.with_sites(state.pool.ids(measured), state.pool.take(measured))
    else:
        from wherenext.loop.areas import bare_sites

        places = state.others.with_sites(state.pool.ids(measured), bare_sites(state.pool, measured))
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
