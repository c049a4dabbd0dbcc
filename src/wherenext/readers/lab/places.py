"""Where a file of results says that its sites are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wherenext.core.arrays import Floats, Ints
from wherenext.core.measurements import groups
from wherenext.readers.lab.cells import Cells
from wherenext.readers.lab.layout import Layout
from wherenext.readers.places import coordinate_columns, positions


def located_by(layout: Layout) -> dict[str, str]:
    """The columns that give positions, each with the name under which `positions` will know it."""
    table = layout.table
    lon, lat = layout.column("lon"), layout.column("lat")
    found = coordinate_columns(table, layout.options.crs)
    chosen = {"lon", "lat"} & layout.options.columns.keys()
    if lon in table.frame.columns and lat in table.frame.columns and lon and lat and (chosen or not found):
        return {lon: "lon", lat: "lat"}
    return {column: column for column in found}


def row_positions(layout: Layout, rows: Ints) -> tuple[Floats, Floats] | None:
    """The longitude and latitude in some rows, or None if the table has no coordinates."""
    columns = located_by(layout)
    frame = layout.table.frame[list(columns)].iloc[rows].rename(columns=columns)
    return positions(replace(layout.table, frame=frame), layout.options.crs, required=False) if columns else None


def read_spots(layout: Layout, site: Cells, locate: bool, concepts: Sequence[str]) -> pd.DataFrame:
    """Each site with each position that the table gives it, and its concepts."""
    table = layout.table
    located = located_by(layout)
    rows = np.flatnonzero(site.filled())
    axes = [table.frame[column].array[rows] for column in located if table.frame[column].dtype.name != "geometry"]
    rows = rows[groups([pd.factorize(site.texts)[0][site.codes[rows]], *axes[:2]])[1]]
    lon, lat = (row_positions(layout, rows) if locate and len(rows) else None) or (np.nan, np.nan)
    columns = {name: table.frame[column].array[rows] for name in concepts if (column := table.column(name))}
    return pd.DataFrame(columns | {"site_id": site[rows].array(), "lon": lon, "lat": lat})[
        ["site_id", "lon", "lat", *columns]
    ]
