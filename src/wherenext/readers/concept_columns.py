"""Which columns of a site table are concepts, and their values."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, listed
from wherenext.core.names import folded, key, words
from wherenext.core.settings import Columns
from wherenext.core.sites import Concept
from wherenext.core.units import known_unit
from wherenext.readers.tables import Table

MOST_CLASSES = 500

_ANSWERS = "as results or named by the target"
_LABELS = {"id", "identifier", "uid", "uuid", "guid", "fid", "gid", "objectid", "comid", "name", "label", "index"}
_REMARKS = {"address", "comment", "comments", "note", "notes", "remark", "remarks", "phone", "email", "url"}
_WHEN = {"date", "datetime", "timestamp", "time", "year", "month", "day"}
_CODES = {"class", "code", "type", "category", "zone", "nlcd", "landcover", "landuse", "lulc", "fips", "zip", "huc"}
_DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})([ T].*)?"
_METRES = {"m": 1.0, "metres": 1.0, "meters": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344, "miles": 1609.344}
_NO_DATA = (-999, -9999, -99999, -999999, -32768)


@dataclass(frozen=True)
class Choice:
    concepts: tuple[Concept, ...]
    values: Floats
    left_out: dict[str, list[str]]
    """The columns that are not concepts, by the reason."""

    def announce(self) -> None:
        def described(concept: Concept, values: Floats) -> str:
            gaps = np.isnan(values).mean()
            notes = [f"{len(concept.classes)} classes"] * bool(concept.classes)
            notes += [f"{max(gaps, 0.01):.0%} gaps"] * bool(gaps)
            return concept.name + (f" ({', '.join(notes)})" if notes else "")

        taken = listed(map(described, self.concepts, self.values.T), 40) or "none"
        logger = logging.getLogger("wherenext")
        logger.info(f"Concepts from the table: {taken}.")
        for reason, names in self.left_out.items():
            level = logging.WARNING if reason == _ANSWERS else logging.INFO
            logger.log(level, f"Left out, {reason}: {listed(names, 40)}.")


def named_column(table: Table, name: str, option: str) -> str:
    """The column that the user means by `name`."""
    column = table.column(name)
    if column is None:
        problem = "no values in" if key(name) in map(key, table.empty_columns) else "no column"
        raise WherenextError(
            f"{table.name} has {problem} '{name}', which {option} names. "
            f"Its columns: {listed(table.frame.columns, 20)}."
        )
    return column


def choose_concepts(table: Table, candidates: Sequence[str], answers: Sequence[str], columns: Columns) -> Choice:
    """Choose among the `candidates`. Those that hold `answers` are never concepts, whatever the user says."""
    asked = None if columns.concepts is None else {named_column(table, name, "--concept") for name in columns.concepts}
    ignored = {
        named_column(table, name, "--ignore")
        for name in columns.ignore
        if key(name) not in map(key, table.empty_columns)
    }  # fmt: skip
    coded = {named_column(table, name, "--categorical") for name in columns.categorical}
    concepts, values = [], []
    left_out: dict[str, list[str]] = defaultdict(list)
    for name in candidates:
        if name in answers:
            read: tuple[Concept, Floats] | str = _ANSWERS
        elif name in ignored or (asked is not None and name not in asked):
            read = "as asked"
        else:
            read = _read(table, name, vouched=asked is not None or name in coded, coded=name in coded)
        if isinstance(read, str):
            left_out[read].append(name)
        else:
            concepts.append(read[0])
            values.append(read[1])
    if table.empty_columns:
        left_out["as empty"] += table.empty_columns
    return Choice(tuple(concepts), np.column_stack(values) if values else np.empty((len(table.frame), 0)), left_out)


def _read(table: Table, name: str, vouched: bool, coded: bool) -> tuple[Concept, Floats] | str:
    """A column as a concept, or why it is not one."""
    said = words(name) or [""]
    if not vouched and (said[-1] in _LABELS | _REMARKS or re.fullmatch(r"unnamed\d+|(site|station|well)id", key(name))):
        return "as names, ids or notes"
    if table.frame[name].dtype.kind in "mM" or (not vouched and ("date" in said or _is_when(said))):
        return "as dates"
    numbers = _numbers(table, name)
    known = numbers[~np.isnan(numbers)]
    filled = len(numbers) if len(known) == len(numbers) else (~table.blank(name)).sum()
    if len(known) >= 0.8 * filled and not coded:
        if not len(known) or known.min() == known.max():
            return "as the same everywhere"
        if not vouched and len(known) > 20 and (np.diff(numbers) == 1).all():
            return "as names, ids or notes"
        is_code = said[-1] in _CODES or key(name) in _CODES
        if not (is_code and (known % 1 == 0).all() and len(pd.unique(known)) <= MOST_CLASSES):
            unit = next((_METRES[word] for word in said if word in _METRES), None)
            unit = unit if {"dist", "distance"} & set(said) else None
            return Concept(name, expectation=-1 if unit else 0, source_distance_unit_m=unit), numbers
    return _as_classes(name, table.text(name).mask(table.blank(name)), vouched)


def _is_when(said: list[str]) -> bool:
    return bool(_WHEN & set(said)) and set(said) <= _WHEN | {"sample", "sampling", "sampled", "visit", "collection"}


def _numbers(table: Table, name: str) -> Floats:
    numbers = table.numbers(name)
    if np.isnan(numbers).sum() > 0.2 * len(numbers) and table.frame[name].dtype.kind == "O":
        parts = table.text(name).str.extract(r"^([-+]?[\d.,]*\d) ?([^\d\s.,].{0,11})$")
        if parts[1].nunique() == 1 and known_unit(parts[1].dropna().iloc[0]):  # 12.5 m, 3 m, ...
            numbers = np.fmin(numbers, table.read_numbers(parts[0].fillna(""), name))
    stand_in = np.isin(numbers, _NO_DATA) | (np.abs(numbers) > 1e37)
    if stand_in.any() and not (numbers[~stand_in] < -900).any():
        return np.where(stand_in, np.nan, numbers)
    return numbers


def _as_classes(name: str, text: pd.Series, vouched: bool) -> tuple[Concept, Floats] | str:
    spellings = pd.Series(text.dropna().unique(), dtype="str")
    if not vouched and spellings[:1000].str.fullmatch(_DATE).mean() > 0.5:
        return "as dates"
    if len(spellings) > MOST_CLASSES * (20 if vouched else 1) or (
        not vouched and len(spellings) > max(8, text.count() / 2)
    ):
        return "as names, ids or notes"
    first_spelling = {_class_key(spelling): spelling for spelling in reversed(spellings.tolist())}
    concept = Concept(name, tuple(first_spelling[spelt] for spelt in sorted(first_spelling)))
    return (concept, concept_values(concept, text)) if len(concept.classes) > 1 else "as the same everywhere"


def _class_key(spelling: object) -> str:
    return " ".join(folded(f"{spelling:.15g}" if isinstance(spelling, float) else str(spelling)).split())


def concept_values(concept: Concept, cells: pd.Series) -> Floats:
    """Cells as values of a concept. A class that the concept lacks is a gap."""
    if not concept.classes:
        return _numbers(Table("the table", cells.to_frame(concept.name)), concept.name)
    position = {_class_key(name): float(number) for number, name in enumerate(concept.classes)}
    codes, spellings = pd.factorize(cells)
    return np.asarray(
        np.array([*(position.get(_class_key(spelling), np.nan) for spelling in spellings), np.nan])[codes]
    )
