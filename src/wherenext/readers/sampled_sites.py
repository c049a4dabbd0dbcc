"""A laboratory file in the place of a site table: its sites are those that were sampled."""

import logging
from dataclasses import replace

from wherenext.core.errors import WherenextError, listed
from wherenext.core.settings import Answers, Columns
from wherenext.core.target import Target
from wherenext.readers.lab.layout import Layout, NotResults, lay_out
from wherenext.readers.lab.options import ANY_FILE
from wherenext.readers.places import coordinate_columns, read_places
from wherenext.readers.results import ReadOptions, read_results, result_columns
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
    layout = lay_out(table, target, ReadOptions())
    try:
        if layout.roles["value"] and (layout.roles["analyte"] or layout.roles["cas"]):
            return _sampled(source, target, crs, columns, reading), None
        if _describes_samples(layout, target):
            return _sampled(source, target, crs, columns, reading), None
        if _has_visits(layout, crs):
            sampled = _sampled(source, target, crs, columns, reading).frame.iloc[:, 0]
            ids = table.text(layout.roles["site"][0])
            return replace(table, frame=table.frame[ids.isin(sampled) & ~ids.duplicated()]), crs
    except NotResults:
        pass
    return table, crs


def _describes_samples(layout: Layout, target: Target) -> bool:
    """Whether this is a workbook's sheet of specimens or bottles, several to a site, with the results on another."""
    table, site = layout.table, layout.column("site")
    repeats = site in table.frame.columns and table.frame[site].dropna().duplicated().any()
    return bool(table.sheet and repeats and not result_columns(table, target))


def _has_visits(layout: Layout, crs: str | None) -> bool:
    """Whether a wide table has rows that are no further site: repeat visits, or blanks with no position."""
    table, site = layout.table, layout.column("site")
    visit = [column for column in layout.roles["sample"] + layout.roles["date"] if column in table.frame.columns]
    axes = coordinate_columns(table, crs)[:2]
    if site not in table.frame.columns or not visit or len(axes) < 2:
        return False
    repeats = table.frame.duplicated(site).sum() > table.frame.duplicated([site, *visit]).sum()
    return bool(repeats or table.frame[axes].isna().all(axis=1).any())


def _sampled(source: Source, target: Target, crs: str | None, columns: Columns, reading: Answers) -> Table:
    # Which sites were sampled does not hang on the unit, so it is asked for only when the results are taken in.
    reading = reading.changed(unit=reading.unit or target.quantities[0].unit or None, sheet=columns.sheet)
    options = ReadOptions(
        crs=crs,
        unit=reading.unit,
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
    notice(f"{file.name} holds results, so its sites are those that were sampled.")
    if len(places) < len(file.places):
        notice(f"Left out, with no position: {listed(file.places['site_id'][file.places['lon'].isna()])}.")
    shared = places[places.duplicated(["lon", "lat"], keep=False)].groupby(["lon", "lat"], sort=False)["site_id"]
    if shared.ngroups:
        together = listed((" and ".join(ids[:5]) for _, ids in shared), 5)
        logging.getLogger("wherenext").warning(f"Some sites have the same position, which may be a slip: {together}.")
    return replace(read_table(places.rename(columns={"site_id": columns.id_column or "site_id"})), name=file.name)
