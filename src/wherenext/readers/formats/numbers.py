"""Numbers as they are written in different countries."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_EITHER = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_WITH_POINT = rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:,[0-9]{{2,3}})*,[0-9]{{3}})(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
_WITH_COMMA = rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+)(?:,[0-9]*)?|,[0-9]+){_EXPONENT}"


def plain_numbers(text: pd.Series) -> Floats | None:
    """The numbers, if every cell is empty or written as a program writes one."""
    try:
        cells = pa.array(text)
        pc.cast(cells[:100], pa.float64())  # Failing on a whole column of words takes as long as succeeding.
        numbers = pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return np.where(np.isfinite(numbers), numbers, np.nan)


def decimal_marks(text: pd.Series) -> tuple[int, int]:
    """How many cells can only be read with a decimal point, and how many only with a decimal comma."""
    point, comma = text.str.fullmatch(_WITH_POINT), text.str.fullmatch(_WITH_COMMA)
    return int((point & ~comma).sum()), int((comma & ~point).sum())


def to_numbers(text: pd.Series, where: str, file_mark: str, points_are_decimal: bool) -> Floats:
    """Read stripped text. What is not a number becomes NaN.

    A cell such as 1,234 is read as the rest of its column is, or else by `file_mark`, the decimal mark of the file.
    """
    if text.str.contains("[０-９]").any():
        text = text.str.normalize("NFKC")
    text = text.str.replace("[−–]", "-", regex=True).str.replace(r"^['$€£]\s*|\s*[%$€£]$", "", regex=True)
    for _ in range(2):
        text = text.str.replace("(\\d)[ \u00a0\u202f\u2009'’](\\d{3})\\b", r"\1\2", regex=True)
    point, comma = text.str.fullmatch(_WITH_POINT), text.str.fullmatch(_WITH_COMMA)
    as_comma = comma & ~point
    either = text.str.fullmatch(_EITHER)
    if points_are_decimal:
        either &= text.str.contains(",", regex=False)
    if either.any():
        as_comma |= either & (_mark(text, text[either], where, file_mark, points_are_decimal) == ",")
    plain = text.str.replace(",", "", regex=False)
    if as_comma.any():
        plain = plain.mask(as_comma, text.str.replace(".", "", regex=False).str.replace(",", ".", regex=False))
    numbers = plain_numbers(plain.str.removeprefix("+").where(point | comma))
    assert numbers is not None
    return numbers


def _mark(text: pd.Series, unclear: pd.Series, where: str, file_mark: str, points_are_decimal: bool) -> str:
    points, commas = decimal_marks(text)
    if commas and (not points or points_are_decimal):
        return ","
    only_points = not unclear.str.contains(",", regex=False).any()
    if not commas and (points or file_mark == "." or (only_points and not file_mark)):
        return "."
    if not points and file_mark == "," and not only_points:
        return ","
    cell = str(unclear.iloc[0])
    raise WherenextError(
        f"{where}, row {unclear.index[0]}: {cell} could mean {re.sub('[.,]', '', cell)} or {cell.replace(',', '.')}0, "
        "and the rest of the file does not settle which. Save the numbers without thousands marks and with one "
        "kind of decimal mark."
    )
