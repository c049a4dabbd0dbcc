"""Files of results, from `site_id, result` to a laboratory's workbook."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from wherenext.core.analytes import identify, is_built_in
from wherenext.core.errors import WherenextError, listed
from wherenext.core.headings import VALUE, read_heading
from wherenext.core.names import key
from wherenext.core.settings import Answers
from wherenext.core.target import Target
from wherenext.readers.lab.account import Account
from wherenext.readers.lab.content import holds_results
from wherenext.readers.lab.ids import Known, matched, read_ids
from wherenext.readers.lab.layout import lay_out, signature, usual_roles
from wherenext.readers.lab.options import ReadOptions
from wherenext.readers.lab.places import read_spots
from wherenext.readers.lab.reading import Reading
from wherenext.readers.lab.sheets import read_sheets
from wherenext.readers.places import read_place_tables
from wherenext.readers.tables import Source, Table

__all__ = ["ReadOptions", "ResultFile", "read_results", "result_columns"]

_OF_A_RESULT = {"qualifier", "detected", "censored", "detection_limit", "reporting_limit", "upper_limit", "unit"}
_MAY_BE_CONCEPTS = {"value", "amount", "level", "reading", "status", "unit"}


@dataclass(frozen=True)
class ResultFile:
    name: str
    measurements: pd.DataFrame
    """Of every analyte, rejected ones too. Its index points into the account."""
    spots: pd.DataFrame
    """site_id, lon and lat (NaN if not given) and the concepts that the file has, for each position of each site."""
    named: bool
    """False if the file gave only coordinates, from which its ids were made."""
    account: Account
    answers: dict[str, Answers]
    """What to remember for later files."""
    bottles: tuple[str, ...] = ()
    """The ids that a crosswalk gave sites to."""

    @cached_property
    def places(self) -> pd.DataFrame:
        """One row for each site, at its first position."""
        if self.spots["site_id"].is_unique:
            return self.spots
        return self.spots.groupby("site_id", sort=False, as_index=False).first()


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
    spots, notes = _spots(readings, others, target, known, options)
    notes = [note for reading in readings for note in reading.notes] + notes
    missing = [each for each in target.names if not any(each in reading.answered for reading in readings)]
    if 0 < len(missing) < len(target.names):
        notes.append(f"There is no result for {listed(missing)}. A site that the rest leave open is inconclusive.")
    if others:
        notes.append(f"No results were taken from {listed(repr(table.sheet) for table in others)}.")
    measurements, account = _together(name, readings)
    spots = spots[spots["site_id"].isin(measurements["site_id"].unique())].reset_index(drop=True)
    answers = options.to_remember(signature(table, target) for table in tables if table.sheet in sheets)
    named = any(reading.named for reading in readings)
    return ResultFile(name, measurements, spots, named, account.noting(*dict.fromkeys(notes)), answers, (*options.ids,))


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


def _spots(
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
            frames.append(read_spots(layout, site, True, options.concepts))
        except WherenextError as error:
            if known is None or not any(reading.recognised for reading in readings):
                raise
            notes.append(f"The sites are matched by id, and the file's coordinates are not used. {error}")
            frames.append(read_spots(layout, site, False, options.concepts))
    return pd.concat(frames), notes


def result_columns(table: Table, target: Target) -> list[str]:
    """The columns of a site table that the target names or that hold results, and so must never be concepts."""
    headings = {column: read_heading(column) for column in table.frame.columns}

    def holds_values(column: str) -> bool:
        named = VALUE in dict(usual_roles(column)) and key(column) not in _MAY_BE_CONCEPTS
        named = named or target.names_column(column) or is_built_in(identify(headings[column].name).name, "PFAS")
        return named or holds_results(table, column, censored=True)

    values = set(filter(holds_values, headings))
    analytes = {key(headings[column].name) for column in values}

    def goes_with_values(column: str) -> bool:
        if dict(usual_roles(column)).keys() & _OF_A_RESULT:
            return bool(values) and key(column) not in _MAY_BE_CONCEPTS
        return key(column) == "outcome" or (headings[column].part != VALUE and key(headings[column].name) in analytes)

    return [column for column in headings if column in values or goes_with_values(column)]
