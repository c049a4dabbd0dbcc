"""A campaign in the shapes that the page reads."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.frames import records
from wherenext.core.survey import rows_and_columns
from wherenext.report.exports import result_headings, result_unit
from wherenext.report.snapshot import Snapshot
from wherenext.report.wording import NOT_PREVALENCE, status_in_words


def overall(snapshot: Snapshot) -> dict[str, Any]:
    """All but the open sites. `x` and `y` are longitude and latitude, or in a survey column and row."""
    state, path = snapshot.state, snapshot.session.file.path
    status, grid, unit = state.status(), state.settings.grid, result_unit(state)
    return {
        "name": path.stem if path else "Campaign",
        "version": snapshot.version,
        "learned_version": snapshot.learned_version,
        "status": status,
        "lines": status_in_words(status),
        "caution": NOT_PREVALENCE,
        "grid": grid,
        "has_geography": grid is None or not np.isnan(state.pool.sample(1).lon).any(),
        "fields": [{"heading": heading, "unit": unit} for heading in result_headings(state)],
        "marks": _placed(snapshot, snapshot.marks),
        "picks": _placed(snapshot, snapshot.picks),
        "routes": [_route(snapshot, asdict(route)) for route in snapshot.routes],
        "curve": snapshot.curve.to_numpy(float).tolist(),
        "pictures": list(state.pictures),
    }


def _placed(snapshot: Snapshot, table: pd.DataFrame) -> list[dict[str, Any]]:
    if snapshot.state.settings.grid is None:
        return records(table.rename(columns={"lon": "x", "lat": "y"}))
    columns, rows = _cells(snapshot, table["site_id"].tolist())
    return records(table.assign(x=columns, y=rows))


def _route(snapshot: Snapshot, route: dict[str, Any]) -> dict[str, Any]:
    if snapshot.state.settings.grid is None:
        return route
    return route | {"base": None, "line": list(zip(*_cells(snapshot, route["site_ids"]), strict=True))}


def _cells(snapshot: Snapshot, site_ids: list[str]) -> tuple[list[int], list[int]]:
    pool = snapshot.state.pool
    rows, columns = rows_and_columns(pool.take(pool.index_of(site_ids)))
    return columns.tolist(), rows.tolist()


def chances(snapshot: Snapshot) -> bytes:
    """Little-endian doubles: whether the values are ranks, then each site's number, x, y and value, lowest first."""
    found = snapshot.chances()
    sites = found.sites
    x, y = (sites.lon, sites.lat) if snapshot.state.settings.grid is None else rows_and_columns(sites)[::-1]
    # Sites with a result lie under their symbols, and would stretch the scale of colours.
    unsampled = found.values[~np.isin(sites.index, snapshot.state.results.sites.index)]
    values = np.minimum(found.values, unsampled.max(initial=0.01))
    table = np.column_stack([sites.index, x, y, values])[np.argsort(values, kind="stable")]
    return np.append(float(found.ranks), table).astype("<f8").tobytes()
