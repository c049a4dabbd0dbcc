"""Excel and OpenDocument workbooks."""

import datetime
import html
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import IO

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from wherenext.core.errors import WherenextError
from wherenext.core.measurements import TEXT
from wherenext.readers.formats.delimited import Sheet
from wherenext.readers.formats.header import HEAD_ROWS, find_header, unique_names
from wherenext.readers.formats.limits import MOST_SHEET_CELLS

_SIGN = re.compile(r"[<>]|\b(?:U|UJ|ND)\b")


def read_workbook(name: str, stream: IO[bytes], wanted: Callable[[str], bool]) -> Iterator[tuple[str, Sheet]]:
    """Each wanted sheet that holds anything, with its title."""
    try:
        signed = _has_signs_in_formats(stream)
        book = CalamineWorkbook.from_filelike(stream)
        room = MOST_SHEET_CELLS
        for title in filter(wanted, book.sheet_names):
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            last_row, last_column = sheet.end or (0, 0)
            room -= (last_row + 1) * (last_column + 1)
            if room < 0:
                raise _too_large(name)
            cells = sheet.to_python(skip_empty_area=False)
            for row, column, sign in _signs_in_formats(stream, title) if signed else ():
                cells[row][column] = sign + as_text(cells[row][column])
            head = [[as_text(cell) for cell in row] for row in cells[:HEAD_ROWS]]
            position = find_header(head)
            if position is not None:
                rows = [[as_text(cell) or None for cell in row] for row in cells[position + 1 :]]
                numbers = range(position + 2, len(cells) + 1)
                yield title, Sheet(pd.DataFrame(rows, numbers, unique_names(head[position]), TEXT), head[:position])
    except CalamineError as error:
        if "limit exceeded" in str(error):
            raise _too_large(name) from None
        raise WherenextError(
            f"{name} cannot be read as a workbook ({error}). Remove any password, and save it again."
        ) from error


def _has_signs_in_formats(stream: IO[bytes]) -> bool:
    """Whether a number format may show 20 as <20, as some laboratories write a non-detect."""
    styles = b""
    if zipfile.is_zipfile(stream) and "xl/styles.xml" in (archive := zipfile.ZipFile(stream)).namelist():
        styles = archive.read("xl/styles.xml")
    stream.seek(0)
    codes = re.findall(r'formatCode="([^"]*)"', styles.decode(errors="replace"))
    return any(_SIGN.search(re.sub(r"\[.*?\]", "", html.unescape(code))) for code in codes)


def _sign_in(code: str, number: float) -> str:
    """The sign that a format puts beside this number. A format has sections, each of which may have a condition."""
    sections = code.split(";")
    for at, section in enumerate(sections):
        if condition := re.search(r"\[([<>]?=?)([-\d.]+)\]", section):
            limit = float(condition[2])
            applies = ("<" if number < limit else ">" if number > limit else "=") in condition[1]
        else:
            applies = number >= 0 or at > 0 or len(sections) == 1
        if applies:
            shown = re.sub(r"\[.*?\]|[_*].", "", section)
            return ">" if ">" in shown else "<" * bool(_SIGN.search(shown))
    return ""


def _signs_in_formats(stream: IO[bytes], title: str) -> Iterator[tuple[int, int, str]]:
    import openpyxl  # Calamine reads no formats.

    stream.seek(0)
    with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
        book[title].reset_dimensions()
        for cell in (cell for row in book[title].iter_rows() for cell in row):
            if isinstance(cell.value, int | float) and (sign := _sign_in(cell.number_format, cell.value)):
                yield cell.row - 1, cell.column - 1, sign


def _too_large(name: str) -> WherenextError:
    return WherenextError(
        f"{name} spans more than {MOST_SHEET_CELLS:,} cells, which is the limit for a workbook. Delete any stray cell "
        "far from the table, or save the sheet as CSV."
    )


def as_text(cell: object) -> str:
    """A cell as a spreadsheet shows it.

    >>> as_text(7.0), as_text(0.1 + 0.2), as_text(datetime.datetime(2024, 5, 1))
    ('7', '0.3', '2024-05-01')
    """
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else f"{cell:.15g}"
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell)
