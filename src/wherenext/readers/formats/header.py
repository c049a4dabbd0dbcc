"""Where in a sheet the table is: its header, below any title, and the rows under it that are not data."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from wherenext.core.arrays import Ints
from wherenext.core.names import key, words
from wherenext.core.units import known_unit

HEAD_ROWS = 300
"""The header is looked for in this many rows."""

_USUAL = frozenset(
    """site station location well sample id identifier lon long longitude lat latitude x y easting northing result
    results value amount concentration analyte parameter compound contaminant characteristic unit units date qualifier
    flag mdl rl cas""".split()  # noqa: SIM905
)
_NUMBER = re.compile(r"[<>≤≥=\s]*[-+−]?[\d.,]*\d[\d.,:/\sT-]*([eE][-+]?\d+)?")
_NOTE = re.compile(r"[#*†]|(notes?|source|total|generated|exported|printed|end of|page)\b|.*\S\s*[=:]\s", re.IGNORECASE)
_TOTAL = re.compile(r"((grand )?totals?|sum|average|mean|median|min(imum)?|max(imum)?|count):?", re.IGNORECASE)


def usual_names(row: Sequence[str]) -> int:
    """How many of a row's cells read like the names of columns."""
    cells = (words(cell) for cell in row if len(cell) < 60 and not cell.rstrip().endswith(":"))
    return sum(0 < len(cell) <= 4 and cell[-1] in _USUAL for cell in cells)


def find_header(head: Sequence[Sequence[str]]) -> int | None:
    """The position of the header among the first rows, or None if they are all empty."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in head]
    for position, cells in enumerate(filled):
        if cells and re.match(r"#(\s+\w+){2}|#$", cells[0]) and usual_names(cells) < 2:
            filled[position] = []
    widest = max(map(len, filled), default=0)
    wide = [position for position, cells in enumerate(filled) if 2 * len(cells) > widest]
    if not wide:
        return None
    numeric = [position for position in wide if any(_NUMBER.fullmatch(cell) for cell in filled[position])]
    named = (position for position in wide if position not in numeric and usual_names(filled[position]) >= 2)
    first_named = next(named, None)
    if first_named is not None and not any(len(filled[at]) > 2 for at in numeric if at < first_named):
        return first_named
    before_data = [position for position in wide if not numeric or position < numeric[0]] or wide[:1]
    best = max(before_data, key=lambda position: usual_names(filled[position]))
    if usual_names(filled[best]):
        return best
    return max(before_data[:2], key=lambda position: len(filled[position]))


def unique_names(header: Sequence[object]) -> list[str]:
    """Names for the columns. A second `Flag` becomes `Flag (2)`, and a nameless third column `column 3`."""
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for number, cell in enumerate(header, 1):
        name = base = " ".join(str(cell).replace("\ufeff", "").split()) or f"column {number}"
        while name in names:
            repeats[base] = repeats.get(base, 1) + 1
            name = f"{base} ({repeats[base]})"
        names[name] = None
    return list(names)


def data_only(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows, repeats of the header, and totals and notes under the table."""
    empty = _rows_where(frame, lambda name, cells: cells.isna() | (cells.astype("str").str.strip() == ""))
    repeated = _rows_where(
        frame, lambda name, cells: (cells.astype("str").str.strip() == name) | name.startswith("column "), text=True
    )
    dropped = np.union1d(empty, repeated if frame.shape[1] > 1 else empty)
    frame = frame.drop(frame.index[dropped]) if len(dropped) else frame
    frame = frame.iloc[: len(frame) - _notes_at_end(frame)]
    return frame.iloc[: len(frame) - _totals_at_end(frame)]


def _rows_where(frame: pd.DataFrame, test: Callable[[str, pd.Series], pd.Series], text: bool = False) -> Ints:
    """The rows in which every cell passes. Each column is looked at only where the earlier ones passed."""
    rows = np.arange(len(frame))
    for name in frame.columns:
        cells = frame[name] if len(rows) == len(frame) else frame[name].iloc[rows]
        if cells.dtype.kind != "O" or cells.dtype.name == "geometry":
            rows = rows[:0] if text else rows[cells.isna().to_numpy()]
        else:
            rows = rows[test(name, cells).to_numpy(bool, na_value=False)]
        if not len(rows):
            break
    return rows


def _notes_at_end(frame: pd.DataFrame) -> int:
    tail = frame.tail(50)
    alone = (tail.notna().sum(axis=1) == 1).to_numpy() & (frame.shape[1] > 1)
    start = len(tail)
    while start > 1 and alone[start - 1]:
        start -= 1
    for at in range(start, len(tail)):
        note = str(tail.iloc[at].dropna().iloc[0]).strip()
        set_apart = tail.index[at] - tail.index[at - 1] > 1
        if _NOTE.match(note) or len(note.split()) > (1 if set_apart else 5):
            return len(tail) - at
    return 0


def _totals_at_end(frame: pd.DataFrame) -> int:
    labels = [str(cell).strip() for cell in frame.iloc[-12:, 0]] if frame.shape[1] > 1 else []
    count = next((at for at, label in enumerate(reversed(labels)) if not _TOTAL.fullmatch(label)), 0)
    return count if count and not frame.iloc[:-count, 0].isin(labels[-count:]).any() else 0


def units_row(frame: pd.DataFrame) -> dict[str, str] | None:
    """The unit of each column, if the first row gives units and no data."""
    if len(frame) < 2:
        return None
    cells = {name: cell.strip() for name, cell in frame.iloc[0].items() if isinstance(cell, str) and key(cell)}
    if len(cells) == frame.shape[1] and all(re.fullmatch(r"\d+[sdn]", cell) for cell in cells.values()):
        return {}  # The widths and types under the header of a USGS tab-separated file.
    first = cells.get(frame.columns[0], "")
    if any(_NUMBER.fullmatch(cell) for cell in cells.values()):
        return None
    above_numbers = {
        name: cell.strip("()[] ")
        for name, cell in cells.items()
        if any(_NUMBER.match(str(below)) for below in frame[name].iloc[1:50].dropna())
    }
    labelled = key(first) in ("unit", "units", "uom")
    if labelled or any(known_unit(cell) or (not first and "/" in cell[1:-2]) for cell in above_numbers.values()):
        return {name: cell.strip("()[] ") for name, cell in cells.items() if not (labelled and cell == first)}
    return None
