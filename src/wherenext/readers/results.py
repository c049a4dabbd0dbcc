"""Files of results, from `site_id, result` to a laboratory's workbook."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from wherenext.core.analytes import identify, is_built_in
from wherenext.core.errors import WherenextError, listed
from wherenext.core.headings import VALUE, read_heading
from wherenext.core.names import key
from wherenext.core.target import Target
from wherenext.readers.lab.account import Account
from wherenext.readers.lab.content import holds_results
from wherenext.readers.lab.ids import Known, matched, read_ids
from wherenext.readers.lab.layout import lay_out, signature, usual_roles
from wherenext.readers.lab.options import Answers, ReadOptions
from wherenext.readers.lab.places import read_sites_of
from wherenext.readers.lab.reading import Reading
from wherenext.readers.lab.sheets import read_sheets
from wherenext.readers.places import read_place_tables
from wherenext.readers.tables import Source, Table

__all__ = ["ReadOptions", "ResultFile", "read_results", "result_columns"]

_OF_A_RESULT = {"qualifier", "detected", "censored", "detection_limit", "reporting_limit", "upper_limit", "unit"}


@dataclass(frozen=True)
class ResultFile:
    name: str
    measurements: pd.DataFrame
    """Of every analyte, rejected ones too. Its index points into the account."""
    places: pd.DataFrame
    """One row for each site: site_id, lon and lat (NaN if not given), and the concepts that the file has."""
    named: bool
    """False if the file gave only coordinates, from which its ids were made."""
    account: Account
    remembered: dict[str, Answers]
    """The answers to keep for later files."""


def read_results(
    source: Source, target: Target, known: Known | None = None, options: ReadOptions | None = None
) -> ResultFile:
    """Read the results in a file. `known` says which ids are the campaign's sites, if there is a campaign."""
    options = options or ReadOptions()
    tables = read_place_tables(source)
    name = Path(source).name if isinstance(source, str | PathLike) else "the table"
    readings = read_sheets(name, tables, target, known, options)
    name = readings[0].layout.table.name if len(readings) == 1 else name
    sheets = [reading.layout.table.sheet for reading in readings]
    others = [table for table in tables if table.sheet not in sheets]
    places, notes = _places(readings, others, target, known, options)
    notes = [note for reading in readings for note in reading.notes] + notes
    missing = [each for each in target.names if not any(each in reading.answered for reading in readings)]
    if 0 < len(missing) < len(target.names):
        notes.append(f"There is no result for {listed(missing)}. A site that the rest leave open is inconclusive.")
    if others:
        notes.append(f"No results were taken from {listed(repr(table.sheet) for table in others)}.")
    measurements, account = _together(name, readings)
    remembered = options.remembering([signature(table, target) for table in tables if table.sheet in sheets])
    named = any(reading.named for reading in readings)
    return ResultFile(name, measurements, places, named, account.noting(*dict.fromkeys(notes)), remembered)


def _together(name: str, readings: list[Reading]) -> tuple[pd.DataFrame, Account]:
    frames, lines, numbers = [], [], []
    entries = rows = 0
    for reading in readings:
        line, row_numbers = pd.factorize(reading.layout.table.frame.index)
        frames.append(reading.measurements.set_axis(reading.measurements.index + entries))
        lines.append(line[reading.lines] + rows)
        numbers.append(row_numbers.to_numpy())
        entries, rows = entries + len(reading.lines), rows + len(row_numbers)
    fates = np.concatenate([reading.fates for reading in readings])
    return pd.concat(frames), Account(name, np.concatenate(lines), fates, np.concatenate(numbers))


def _places(
    readings: list[Reading], others: list[Table], target: Target, known: Known | None, options: ReadOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Each site's position and concepts, from the sheet of results or else from any other that lists the site."""
    sources = [(reading.layout, reading.site) for reading in readings]
    for table in others:
        layout = lay_out(table, target, options.model_copy(update={"columns": {}}))
        if layout.roles["site"] or layout.roles["sample"]:
            layout.roles["site"] = [table.column(readings[0].layout.column("site") or "") or "", *layout.roles["site"]]
            site = read_ids(layout, None)[0]
            sources += [(layout, matched(site, known)[0])] if site else []
    frames: list[pd.DataFrame] = []
    notes = []
    for layout, site in sources:
        if len(frames) >= len(readings) and pd.concat(frames)["lon"].notna().all() and not options.concepts:
            break
        try:
            frames.append(read_sites_of(layout, site, True, options.concepts))
        except WherenextError as error:
            if known is None or not any(reading.recognised for reading in readings):
                raise
            notes.append(f"The sites are matched by id, and the file's coordinates are not used. {error}")
            frames.append(read_sites_of(layout, site, False, options.concepts))
    if len(frames) == 1:
        return frames[0], notes
    wanted = pd.concat(frames[: len(readings)])["site_id"].unique()
    return pd.concat(frames).groupby("site_id", sort=False).first().loc[wanted].reset_index(), notes


def result_columns(table: Table, target: Target) -> list[str]:
    """The columns of a site table that the target names or that hold results, and so must never be concepts."""
    columns = list(table.frame.columns)
    headings = {column: read_heading(column) for column in columns}
    values = {
        column for column, heading in headings.items()
        if target.names_column(column)
        or dict(usual_roles(column)).get(VALUE, 2) == 0
        or (dict(usual_roles(column)).get(VALUE, 2) == 1 and key(column) not in ("value", "amount"))
        or is_built_in(identify(heading.name).name, "PFAS")
        or holds_results(table, column, censored=True)
    }  # fmt: skip
    analytes = {key(headings[column].name) for column in values}

    def belongs_to_a_result(column: str) -> bool:
        roles = dict(usual_roles(column))
        if roles.keys() & _OF_A_RESULT:
            return bool(values) and key(column) not in ("status", "unit", "operator")
        return key(column) == "outcome" or (headings[column].part != VALUE and key(headings[column].name) in analytes)

    return [column for column in columns if column in values or belongs_to_a_result(column)]
