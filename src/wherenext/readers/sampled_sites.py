"""A laboratory file in the place of a site table: its sites are those that were sampled."""

import logging
from dataclasses import replace

from wherenext.core.errors import WherenextError, listed
from wherenext.core.settings import Answers, Columns
from wherenext.core.target import Target
from wherenext.readers.lab.layout import NotResults
from wherenext.readers.lab.options import ANY_FILE
from wherenext.readers.places import read_places
from wherenext.readers.results import ReadOptions, holds_samples, read_results
from wherenext.readers.tables import SeveralTables, Source, Table, read_table


def site_table(
    source: Source, target: Target, crs: str | None, columns: Columns, reading: Answers
) -> tuple[Table, str | None]:
    """A table with one row for each site, and the system that its coordinates are in."""
    try:
        table = read_places(source, crs, columns.sheet)
    except SeveralTables as several:
        try:
            return _sampled(source, target, crs, columns, reading), None
        except NotResults:
            raise several from None
    if not holds_samples(table, target):
        return table, crs
    try:
        return _sampled(source, target, crs, columns, reading), None
    except NotResults:
        return table, crs


def _sampled(source: Source, target: Target, crs: str | None, columns: Columns, reading: Answers) -> Table:
    # Which sites were sampled does not hang on the unit, so it is asked for only when the results are taken in.
    reading = reading.changed(unit=reading.unit or target.quantities[0].unit or None, sheet=columns.sheet)
    options = ReadOptions(
        crs=crs,
        concepts=(*(columns.concepts or ()), *filter(None, [columns.cost])),
        columns={"site": columns.id_column} if columns.id_column else {},
        remembered={ANY_FILE: reading},
    )
    file = read_results(source, target, None, options)
    places = file.places.dropna(subset="lon")
    if places.empty:
        raise WherenextError(
            f"{file.name} holds results, but not where their sites are. Give a table of site_id, lon and lat with "
            "--sites (sites= in Python)."
        )
    notice = logging.getLogger("wherenext").info
    notice(f"{file.name} holds results. Its sites are taken, and only those columns that --concept names.")
    if len(places) < len(file.places):
        notice(f"Left out, with no position: {listed(file.places['site_id'][file.places['lon'].isna()])}.")
    shared = places[places.duplicated(["lon", "lat"], keep=False)].groupby(["lon", "lat"], sort=False)["site_id"]
    if shared.ngroups:
        together = listed((" and ".join(ids[:5]) for _, ids in shared), 5)
        logging.getLogger("wherenext").warning(f"Some sites have the same position, which may be a slip: {together}.")
    return replace(read_table(places.rename(columns={"site_id": columns.id_column or "site_id"})), name=file.name)
