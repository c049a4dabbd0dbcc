"""The user's own travel times: a square table, or rows of from, to and minutes."""

import numpy as np
import pandas as pd

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, listed
from wherenext.core.names import words
from wherenext.readers.tables import Source, Table, read_table

MOST_PLACES = 5000
_FROM = ("from", "from_id", "from_site", "origin", "origin_id", "source", "input_id")
_TO = ("to", "to_id", "to_site", "destination", "destination_id", "target", "target_id")
_MINUTES_IN = {
    **dict.fromkeys(("minutes", "minute", "mins", "min"), 1.0),
    **dict.fromkeys(("hours", "hour", "hrs", "hr", "h"), 60.0),
    **dict.fromkeys(("seconds", "second", "secs", "sec", "s"), 1 / 60),
}
_SHAPES = "Give columns from, to and minutes, or a square table with the places' ids down its first column and on top."


def read_travel_times(source: Source) -> pd.DataFrame:
    """Minutes from each place (rows) to each (columns, in the same order), and infinity where there is no way.

    A time given in one direction only holds in both.

    >>> read_travel_times(pd.DataFrame({"from": ["a"], "to": ["b"], "hours": [1.5]})).to_numpy().tolist()
    [[0.0, 90.0], [90.0, 0.0]]
    """
    table = read_table(source)
    origin, end = table.column(*_FROM), table.column(*_TO)
    places, minutes = _from_rows(table, origin, end) if origin and end else _from_square(table)
    minutes = np.where(np.isnan(minutes), minutes.T, minutes)
    np.fill_diagonal(minutes, 0)
    return pd.DataFrame(np.where(np.isnan(minutes), np.inf, minutes), columns=places)


def _from_rows(table: Table, origin: str, end: str) -> tuple[pd.Index, Floats]:
    others = [column for column in table.frame.columns if column not in (origin, end)]
    units = {column: _MINUTES_IN[word] for column in others for word in words(column) if word in _MINUTES_IN}
    if len(units) != 1:
        raise WherenextError(
            f"{table.name} needs exactly one column of times that is named for its unit: minutes, hours or seconds. "
            f"Its columns: {listed(table.frame.columns)}."
        )
    [(column, factor)] = units.items()
    codes, places = pd.factorize(pd.concat([_ids(table, origin), _ids(table, end)]))
    minutes, (rows, cols), times = _empty(table, places), codes.reshape(2, -1), _times(table, column) * factor
    minutes[rows, cols] = times
    if (differs := ~np.isclose(minutes[rows, cols], times, equal_nan=True)).any():
        raise WherenextError(f"{table.name}, {table.rows(differs)}: a later row gives this way another time. Keep one.")
    return places, minutes


def _from_square(table: Table) -> tuple[pd.Index, Floats]:
    first, *ends = table.header
    if first not in table.frame.columns or not (origins := _ids(table, first)).isin(ends).any():
        raise WherenextError(f"{table.name} is not a table of travel times. {_SHAPES}")
    if origins.duplicated().any():
        raise WherenextError(
            f"{table.name}, {table.rows(origins.duplicated())}: this place has a row already. Keep one."
        )
    places = pd.Index([*origins, *ends], dtype="str").unique()
    minutes, rows = _empty(table, places), places.get_indexer(origins)
    for column in table.frame.columns[1:]:
        minutes[rows, places.get_loc(column)] = _times(table, column)
    return places, minutes


def _ids(table: Table, column: str) -> pd.Series:
    ids = table.text(column)
    if (ids == "").any():
        raise WherenextError(f"{table.name}, {table.rows(ids == '')}: there is no id under {column}. Fill it in.")
    return ids


def _empty(table: Table, places: pd.Index) -> Floats:
    if len(places) > MOST_PLACES:
        raise WherenextError(
            f"{table.name} has {len(places):,} places, and the limit is {MOST_PLACES:,}. Keep those within reach."
        )
    return np.full((len(places), len(places)), np.nan)


def _times(table: Table, column: str) -> Floats:
    times = table.numbers(column)
    if not (times >= 0).all():
        times = np.where(table.text(column).str.lower().isin(("inf", "infinity")), np.inf, times)
        if (bad := ~(times >= 0) & ~table.blank(column)).any():
            raise WherenextError(
                f"{table.name}, {table.rows(bad)}, column {column}: a time is a number, 0 or more, or inf for no way."
            )
    return times
