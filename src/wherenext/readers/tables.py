"""Tables as people save them: CSV and its relatives, workbooks, Parquet, archives and DataFrames."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from wherenext.core.arrays import Bools, Floats
from wherenext.core.errors import WherenextError, listed
from wherenext.core.measurements import TEXT
from wherenext.core.names import key
from wherenext.readers.formats.delimited import Sheet
from wherenext.readers.formats.files import read_parts
from wherenext.readers.formats.header import data_only, unique_names, units_row
from wherenext.readers.formats.numbers import decimal_marks, plain_numbers, to_numbers
from wherenext.readers.formats.workbook import as_text

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

MISSING = ("", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "-", "--", "---", "–", "—", ".", "?", "<na>")
"""What people and programs write, in any case, where there is no value."""


class SeveralTables(WherenextError):
    """A file has more than one table that could be meant."""


@dataclass
class Table:
    """One table. The index of `frame` is the row number that the user sees in an editor or a spreadsheet."""

    name: str
    frame: pd.DataFrame
    sheet: str = ""
    """The name of its sheet or archive member."""
    separator: str = ""
    """Empty unless it came from a text file."""
    above: list[list[str]] = field(default_factory=list)
    """The rows above the header."""
    units: dict[str, str] = field(default_factory=dict)
    """What a row of units under the header says of each column."""
    empty_columns: tuple[str, ...] = ()
    """The columns that were left out of `frame` because they hold nothing."""
    header: tuple[str, ...] = ()
    """Every column in order, the empty ones too."""
    below: list[str] = field(default_factory=list)
    """The notes under the last row."""

    def __post_init__(self) -> None:
        self.header = self.header or tuple(self.frame.columns)

    def column(self, *names: str) -> str | None:
        """The column with the first of these names that there is, whatever its case, spaces and punctuation."""
        by_key = {key(column): column for column in reversed(self.frame.columns)}
        found = (name if name in self.frame.columns else by_key.get(key(name)) for name in names)
        return next(filter(None, found), None)

    def text(self, column: str) -> pd.Series:
        """A column as stripped text, with "" for an empty cell."""
        cells = self.frame[column]
        if cells.dtype == np.float32:
            cells = cells.astype(TEXT).astype(float)
        if not isinstance(cells.dtype, pd.StringDtype):
            cells = cells.astype(object).map(as_text, na_action="ignore")
        return cells.astype(TEXT).fillna("").str.strip()

    def numbers(self, column: str) -> Floats:
        """A column as numbers, with NaN for an empty cell and for one that is not a number."""
        cells = self.frame[column]
        if cells.dtype.kind in "biuf":
            numbers = cells.to_numpy(np.float64, na_value=np.nan)
            return np.where(np.isfinite(numbers), numbers, np.nan)
        if isinstance(cells.dtype, pd.StringDtype) and self._decimal_mark != ",":
            plain = plain_numbers(cells)
            if plain is not None:
                return plain
        return self.read_numbers(self.text(column), column)

    def read_numbers(self, text: pd.Series, column: str) -> Floats:
        """Numbers from stripped text that came out of `column`, read with this table's decimal mark."""
        codes, distinct = pd.factorize(text)
        first_rows = text.index[np.unique(codes, return_index=True)[1]]
        spelt = pd.Series(distinct, first_rows, dtype=TEXT)
        return np.asarray(
            to_numbers(spelt, f"{self.name}, column {column}", self._decimal_mark, not self.separator)[codes]
        )

    def blank(self, column: str) -> Bools:
        """Which cells are empty or say that there is no value."""
        cells = self.frame[column]
        if cells.dtype.kind != "O" or cells.dtype.name == "geometry":
            return np.asarray(cells.isna())
        return np.asarray(self.text(column).str.lower().isin(MISSING))

    def rows(self, mask: Bools | pd.Series) -> str:
        """Name some rows for a message, as in "rows 3, 9 and 12"."""
        numbers = self.frame.index[np.asarray(mask)].unique().tolist()
        if len(numbers) == 1:
            return f"row {numbers[0]}"
        return f"rows {listed(numbers[:-1])} and {numbers[-1]}" if 1 < len(numbers) <= 8 else f"rows {listed(numbers)}"

    @cached_property
    def _decimal_mark(self) -> str:
        """What most of the file's numbers use, or "" if they do not tell."""
        text, rows = self.frame.select_dtypes("string"), max(20, 10_000 // max(1, self.frame.shape[1]))
        starts = range(0, len(text) or 1, max(rows, len(text) // 5))
        sample = pd.concat([text.iloc[start : start + rows] for start in starts])
        cells = pd.Series(sample.to_numpy().ravel(), dtype=TEXT).dropna().str.strip().str.lstrip("<>≤≥= ")
        points, commas = decimal_marks(cells)
        if points == commas:
            return "." if self.separator in (",", "") else ""
        return "." if points > commas else ","


def read_tables(source: Source, sheet: str | None = None) -> list[Table]:
    """Every table in a file: each sheet of a workbook, or each member of an archive. `sheet` names just one."""
    if isinstance(source, pd.DataFrame):
        return [_from_frame("the table", source)]
    if not isinstance(source, str | os.PathLike):
        raise WherenextError(f"A table is a file's path or a DataFrame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    titles: list[str] = []

    def wanted(title: str) -> bool:
        titles.append(title)
        return sheet is None or is_sheet(title, sheet)

    tables = []
    for title, part in read_parts(path, wanted):
        name = f"{path.name}, sheet '{title}'" if title else path.name
        tables.append(_from_sheet(name, title, part) if isinstance(part, Sheet) else _from_frame(name, part, title))
    tables = [table for table in tables if len(table.frame.columns)]
    if not tables and sheet is not None and titles:
        raise WherenextError(f"{path.name} has no table on a sheet named '{sheet}'. Its sheets: {listed(titles, 20)}.")
    if not tables:
        raise WherenextError(f"{path.name} holds no table. It needs a row of column names, with rows of data below it.")
    return tables


def read_table(source: Source, sheet: str | None = None, wanted: Callable[[Table], bool] | None = None) -> Table:
    """The one table in a file. Among several, `sheet` names it, or else it is the only one that is `wanted`."""
    tables = read_tables(source, sheet)
    if len(tables) > 1:
        tables = [table for table in tables if len(table.frame) and (wanted is None or wanted(table))] or tables
    if len(tables) > 1:
        names = listed((f"'{table.sheet}'" for table in tables), 20)
        raise SeveralTables(f"{Path(str(source)).name} holds several tables: {names}. Choose one with --sheet.")
    return tables[0]


def is_sheet(title: str, sheet: str) -> bool:
    """Whether `sheet`, as a user would type it, names the sheet or archive member called `title`."""
    return key(sheet) in (key(title), key(Path(title).stem))


def _from_sheet(name: str, title: str, sheet: Sheet) -> Table:
    frame = data_only(sheet.frame)
    units = units_row(frame)
    table = Table(name, frame if units is None else frame.iloc[1:], title, sheet.separator, sheet.above, units or {})
    tail = sheet.frame.tail(50)
    table.below = [str(cell) for cell in tail[~tail.index.isin(frame.index[-50:])].to_numpy().ravel() if pd.notna(cell)]
    return _without_empty_columns(table)


def _from_frame(name: str, frame: pd.DataFrame, title: str = "") -> Table:
    named_levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    frame = frame.reset_index(named_levels) if named_levels else frame
    frame = frame.set_axis(unique_names(frame.columns), axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return _without_empty_columns(Table(name, data_only(frame), title))


def _without_empty_columns(table: Table) -> Table:
    if len(table.frame):
        table.empty_columns = tuple(name for name in table.frame.columns if table.frame[name].isna().all())
        table.frame = table.frame.drop(columns=list(table.empty_columns))
    return table
