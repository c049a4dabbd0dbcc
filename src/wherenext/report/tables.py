"""Tables saved for other programs. A cell that a spreadsheet would run as a formula stays text."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from wherenext.core.errors import WherenextError
from wherenext.report.files import writing

TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")
MOST_EXCEL_ROWS = 1_048_575
_FORMULA = r"^(?=[=+@\t\r]|-(?![\d.]*$))"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NUMBER_FORMATS = {"lon": "0.000000", "lat": "0.000000", "probability": "0%"}


def write_table(table: pd.DataFrame, path: str | Path, to_fill: Collection[str] = ()) -> None:
    """In a workbook, the columns `to_fill` are shaded, and keep what is typed as it was typed."""
    with writing(path, TABLE_SUFFIXES) as partial:
        if partial.suffix == ".parquet":
            table.to_parquet(partial, index=False)
        elif partial.suffix == ".xlsx":
            _write_workbook(table, partial, to_fill)
        else:
            as_plain_text(table).to_csv(partial, index=False, lineterminator="\n")


def as_plain_text(table: pd.DataFrame) -> pd.DataFrame:
    """The table with an apostrophe before each cell that a spreadsheet would run as a formula.

    >>> as_plain_text(pd.DataFrame({"site_id": ["=1+1", "-7", "A-1"]}))["site_id"].tolist()
    ["'=1+1", '-7', 'A-1']
    """
    text = [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]
    guarded = table.assign(**{name: table[name].astype("str").str.replace(_FORMULA, "'", regex=True) for name in text})
    return guarded.set_axis(table.columns.str.replace(_FORMULA, "'", regex=True), axis=1)


def for_xml(text: str) -> str:
    """Text without the control characters that XML cannot hold."""
    return _NOT_XML.sub(" ", text)


def _write_workbook(table: pd.DataFrame, path: Path, to_fill: Collection[str]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font, PatternFill
    from openpyxl.utils import get_column_letter

    if len(table) > MOST_EXCEL_ROWS:
        raise WherenextError(f"Excel holds {MOST_EXCEL_ROWS:,} rows, and this has {len(table):,}. Save it as .csv.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("field sheet" if to_fill else "sites")
    sheet.freeze_panes, sheet.print_title_rows = "B2", "1:1"
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    for number, (name, cells) in enumerate(table.head(200).items(), 1):
        longest = max(map(len, cells.dropna().astype("str")), default=12) if cells.dtype.kind == "O" else 9
        sheet.column_dimensions[get_column_letter(number)].width = min(max(longest, len(name)) + 3, 70)

    def cell(value: object, column: str, heading: bool = False) -> object:
        if not (isinstance(value, str) or column in to_fill or column in _NUMBER_FORMATS):
            return value
        made = WriteOnlyCell(sheet, for_xml(value) if isinstance(value, str) else value)
        made.number_format = _NUMBER_FORMATS.get(column, "@")
        if isinstance(value, str):
            made.data_type = "s"
        if heading:
            made.font = Font(bold=True)
        if column in to_fill:
            made.fill = PatternFill("solid", fgColor="FFF8D6")
        return made

    sheet.append([cell(name, name, heading=True) for name in table.columns])
    for row in table.astype(object).where(table.notna(), None).itertuples(index=False):
        sheet.append(list(map(cell, row, table.columns)))
    book.save(path)
