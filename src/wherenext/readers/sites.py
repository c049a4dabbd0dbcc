"""A table of sites: its ids, positions and costs."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.names import words
from wherenext.core.settings import Answers, Columns
from wherenext.core.sites import Sites
from wherenext.core.table_pool import TablePool
from wherenext.core.target import Target
from wherenext.readers.concept_columns import choose_concepts, named_column
from wherenext.readers.formats.limits import MOST_ROWS
from wherenext.readers.places import coordinate_columns, positions
from wherenext.readers.results import result_columns
from wherenext.readers.sampled_sites import site_table
from wherenext.readers.tables import Source, Table

MOST_COLUMNS = 5_000

_SITES = ("site", "station", "well", "location", "monitoring location", "point", "lake", "plot", "cell")
_ID_NAMES = (
    "site_id",
    *(f"{site} {label}" for label in ("id", "identifier", "code", "no", "number") for site in _SITES),
    *_SITES, "id", "uid", *(f"{site} name" for site in _SITES), "name",
)  # fmt: skip


@dataclass(frozen=True)
class SiteTable:
    pool: TablePool
    table: Table
    id_column: str


def read_sites(
    source: Source, target: Target, crs: str | None, columns: Columns, reading: Answers | None = None
) -> SiteTable:
    """Read a table of sites, and give notice of which columns are concepts and which are left out."""
    table, crs = site_table(source, target, crs, columns, reading or Answers())
    if not len(table.frame):
        raise WherenextError(f"{table.name} holds no sites. It needs a row for each, below the column names.")
    if len(table.frame) > MOST_ROWS or table.frame.shape[1] > MOST_COLUMNS:
        raise WherenextError(
            f"{table.name} is past the limit of {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns. "
            "Cut it down, or search an area instead."
        )
    place = positions(table, crs)
    assert place is not None
    id_column = _id_column(table, columns.id_column)
    site_ids = _ids(table, id_column)
    cost_column = (
        named_column(table, columns.cost, "--cost")
        if columns.cost
        else table.column("cost", "site_cost", "sample_cost")
    )
    cost = _costs(table, cost_column) if cost_column else np.ones(len(site_ids))

    roles = {id_column, cost_column, *coordinate_columns(table, crs)}
    answers = [name for name in result_columns(table, target) if name not in roles]
    choice = choose_concepts(table, [name for name in table.frame.columns if name not in roles], answers, columns)

    notice = logging.getLogger("wherenext").info
    notice(f"{table.name}: {counted(len(site_ids), 'site')}, named by {id_column}.")
    if cost_column:
        notice(f"Each site costs its {cost_column} ({cost.min():,.10g} to {cost.max():,.10g}), the budget's unit.")
    elif priced := [name for name in table.frame.columns if {"cost", "price"} & set(words(name))]:
        notice(f"Each site costs 1. If {priced[0]} is what a sample costs, say so with --cost.")
    choice.announce()
    sites = Sites(np.arange(len(site_ids)), *place, choice.values, cost)
    return SiteTable(TablePool(site_ids, sites, choice.concepts), table, id_column)


def _id_column(table: Table, chosen: str | None) -> str:
    if chosen:
        return named_column(table, chosen, "--id-column")
    usual = (table.column(name) for name in _ID_NAMES)
    ending = (name for name in table.frame.columns if words(name)[-1:] in (["id"], ["objectid"], ["fid"]))
    names = list(dict.fromkeys(filter(None, (*usual, *ending))))
    if not names:
        raise WherenextError(
            f"{table.name} has no site_id column. Add one, or name the column that tells the sites apart with "
            f"--id-column. Its columns: {listed(table.frame.columns, 12)}."
        )
    if names[0] == table.column("site_id"):
        return names[0]
    return next((name for name in names if table.text(name).is_unique), names[0])


def _ids(table: Table, column: str) -> pd.Index:
    ids = table.text(column)
    if (ids == "").any():
        raise WherenextError(f"{table.name}, {table.rows(ids == '')}: {column} is empty. Give each site an id.")
    repeated = ids.duplicated(keep=False)
    if repeated.any():
        raise WherenextError(
            f"{table.name}, {table.rows(repeated)}: {column} is repeated ({listed(ids[repeated].unique(), 4)}). "
            "Keep one row for each site, or give each its own id."
        )
    return pd.Index(ids, name="site_id")


def _costs(table: Table, column: str) -> Floats:
    cost = table.numbers(column)
    if not (cost > 0).all():
        raise WherenextError(
            f"{table.name}, {table.rows(~(cost > 0))}: {column} must be a number above 0. Give each site its cost."
        )
    return cost
