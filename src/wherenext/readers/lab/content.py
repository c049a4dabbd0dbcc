"""Telling a column by what it holds, where its name does not say."""

import re

import pandas as pd

from wherenext.core.analytes import identify
from wherenext.core.headings import split_unit
from wherenext.core.names import key
from wherenext.core.target import Target
from wherenext.core.units import known_unit, medium_of_unit
from wherenext.readers.formats.numbers import plain_numbers
from wherenext.readers.lab import marks
from wherenext.readers.lab.cells import Cells
from wherenext.readers.lab.layout import Layout, resembled_roles
from wherenext.readers.tables import Table

_MOST_ANALYTES = 5000
_FLAG = re.compile(r"(?:(?:[ujbhedkirq]{1,3}|nd|cn|n)\b|[<>=*+,; ])+", re.IGNORECASE)
_PLAIN_NUMBER = r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?"
_DATE = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{4}))(?:[ T].*)?"


def _wordy(table: Table, column: str, most: int) -> tuple[list[str], int]:
    """The first distinct cells that are not plain numbers, and how many distinct numbers there are."""
    if column not in table.frame.columns or table.frame[column].dtype.name == "geometry":
        return [], 0
    cells = table.frame[column]
    if cells.dtype.kind in "biuf" or (isinstance(cells.dtype, pd.StringDtype) and plain_numbers(cells) is not None):
        return [], 1
    texts = Cells.of(table, column).without_placeholders().texts
    numeric = texts.str.fullmatch(_PLAIN_NUMBER) & ~texts.str.fullmatch(_DATE)
    return texts[~numeric & (texts != "")].head(most).tolist(), int(numeric.sum())


def holds_results(table: Table, column: str, censored: bool = False) -> bool:
    """Whether a column holds mostly numbers and non-detects; with `censored`, whether it has a non-detect too."""
    texts, numbers = _wordy(table, column, 200)
    if texts and re.fullmatch(_DATE, texts[0]):
        return False
    cells = [marks.read_cell(text, {}) for text in texts]
    # A lone letter, or a word such as "negative", is as likely to be a class as a result.
    found = [
        cell.marks & marks.NON_DETECT and ("<" in text or key(text) in ("nd", "bdl") or " " in text or numbers)
        for text, cell in zip(texts, cells, strict=True)
    ]
    unread = sum(bool(cell.marks & marks.UNREAD) for cell in cells)
    numbers += sum(bool(cell.number) and not cell.marks & marks.UNREAD for cell in cells)
    return 4 * unread <= numbers and (any(found) or (numbers > 0 and not censored))


def holds_flags(table: Table, column: str) -> bool:
    """Whether a column holds only qualifiers, among them one that can only mean a non-detect."""
    texts, numbers = _wordy(table, column, 30)
    if numbers or not all(_FLAG.fullmatch(text) or marks.phrase(text) or key(text) == "detection" for text in texts):
        return False
    if any(marks.phrase(text) & marks.NON_DETECT and re.search("<|detect", text.lower()) for text in texts):
        return True
    # U may be urban, and ND North Dakota.
    codes = {text.lower() for text in texts}
    if not codes & {"u", "uj", "nd"} or re.search("state|urban|sex|gender|confine", key(column)):
        return False
    return column.startswith("column ") or bool(codes & {"j", "uj", "=", "d"}) or bool(table.blank(column).any())


def holds_words(table: Table, column: str) -> bool:
    return bool(_wordy(table, column, 1)[0])


def holds_yes_or_no(table: Table, column: str) -> bool:
    if column not in table.frame.columns or table.frame[column].dtype.name == "geometry":
        return False
    texts = Cells.of(table, column).without_placeholders().texts
    return bool(texts.str.lower().isin(["", *marks.YES, *marks.NO]).all())


def likely_roles(table: Table, column: str, name: str | None = None) -> list[str]:
    """The roles of a column that has no usual name: those that its `name` hints at and its cells bear out."""
    hinted = resembled_roles(name or column) if column in table.frame.columns else []
    if units := [role for role in hinted if role.endswith("_unit")]:
        return units if holds_units(table, column) else []
    for role in hinted:
        if role in ("censored", "detected"):
            suits = holds_yes_or_no(table, column)
        elif role == "qualifier":
            # A lone R or K means too many things to be trusted under a name that does not say "qualifier".
            telling = marks.NON_DETECT | (marks.REJECTED | marks.LETTER_K) * ("qual" in key(column))
            texts, numbers = _wordy(table, column, 200)
            suits = not numbers and any(marks.read_qualifier(text, {}) & telling for text in texts)
        else:
            suits = holds_results(table, column)
        if suits:
            return [role]
    return []


def holds_only_flags(table: Table, column: str) -> bool:
    """As `holds_flags`, but not for an analyte that was never detected, whose every cell says ND or <MDL."""
    if not holds_flags(table, column) or split_unit(column)[1] or table.units.get(column):
        return False
    only_non_detects = all(
        len(text) > 1 and marks.phrase(text) & marks.NON_DETECT for text in _wordy(table, column, 30)[0]
    )
    return column.startswith("column ") or not only_non_detects


def holds_units(table: Table, column: str) -> bool:
    texts, numbers = _wordy(table, column, 100)
    return not numbers and any(map(medium_of_unit, texts)) and 2 * sum(bool(known_unit(t)) for t in texts) >= len(texts)


def date_column(layout: Layout) -> str | None:
    """The one column of dates, unless its name says that they are of something other than sampling."""
    found = [
        column
        for column in layout.unassigned()
        if not re.search("anal|prep|extract|receiv|report|updat|modif|drill|install|built|end", key(column))
        and (texts := _wordy(layout.table, column, 20)[0])
        and all(re.fullmatch(_DATE, text) for text in texts)
    ]
    return found[0] if len(found) == 1 else None


def unit_in_title(table: Table) -> str:
    """The unit of concentration that the rows above the header and the notes below give, if they give just one."""
    title = " ".join(cell for row in table.above for cell in row)[:5000] + " " + " ".join(table.below)[:5000]
    found = re.findall(r"(?:\b(?:in|units?|results)\W{1,3}|[(\[])(\w+/\w+|pp[tbm])\b", title, re.IGNORECASE)
    units = {known_unit(unit): unit for unit in found if medium_of_unit(unit) or "/" not in unit}
    return next(iter(units.values())) if len(units) == 1 else ""


def analyte_column(layout: Layout, target: Target) -> str | None:
    """A column among whose cells is an analyte of the target."""
    if key(layout.column("value") or "") == "result" and all(each.use != "amount" for each in target.quantities):
        return None
    for column in layout.unassigned():
        names = _wordy(layout.table, column, _MOST_ANALYTES + 1)[0]
        if len(names) <= _MOST_ANALYTES and any(target.reading(identify(split_unit(name)[0]).name) for name in names):
            return column
    return None
