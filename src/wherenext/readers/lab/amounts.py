"""From an entry's cell, qualifiers and limits to one state and one number."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherenext.core import measurements as states
from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.measurements import TEXT
from wherenext.core.units import medium_of_unit, shift, shifted
from wherenext.readers.lab import marks
from wherenext.readers.lab.cells import Cells, combinations
from wherenext.readers.lab.entries import LIMITS, Entries
from wherenext.readers.lab.layout import Layout

EMPTY = "empty"
STATES = (states.REJECTED, states.LABEL, states.BELOW, states.ABOVE, states.PRESENT, states.DETECTED, EMPTY)
_MOST_CODES = 12
_PLAIN = r"[-+]?[0-9.,]*[0-9][.,]?(?:[eE][-+]?[0-9]+)?"


@dataclass
class Amounts:
    state: Ints
    """A position in STATES."""
    value: Floats
    unit: Cells
    label: Cells
    marks: Ints
    notes: list[str]

    def are(self, state: str) -> Bools:
        return np.asarray(self.state == STATES.index(state))

    def take_negatives_as_limits(self, units: Cells) -> None:
        """No concentration is negative. Geochemists write -5 for <5."""
        negative = np.flatnonzero(self.value < 0)
        negative = negative[units[negative].each(medium_of_unit)]
        self.state[negative[self.are(states.DETECTED)[negative]]] = STATES.index(states.BELOW)
        self.value[negative] *= -1
        self.notes += ["A negative concentration is taken as a non-detect: -5 is <5."] * bool(len(negative))


def read_amounts(layout: Layout, entries: Entries) -> Amounts:
    number, found, own_unit = _cells(layout, entries, "value")
    unit = own_unit.where(own_unit.filled(), entries["unit"]) if own_unit.filled().any() else entries["unit"]
    signed = found & marks.NON_DETECT != 0
    found |= _flags(layout, entries, np.isnan(number))
    # K is "less than" to some laboratories. Those that pair it with J mean an estimated detection.
    if not (found & (marks.LETTER_K | marks.ESTIMATE) == marks.LETTER_K | marks.ESTIMATE).any():
        found |= np.where(found & marks.LETTER_K, marks.NON_DETECT, 0)

    def has(bits: int) -> Bools:
        return np.asarray(found & bits != 0)

    # Zero, or a code such as -88, beside a non-detect is no limit.
    number = np.where(has(marks.NON_DETECT | marks.TRACE) & (number <= 0), np.nan, number)
    limits = {limit: _limit(layout, entries, limit, unit) for limit in LIMITS}
    detection, reporting, _ = (limits[limit].in_own_unit for limit in LIMITS)
    notes = []
    if not has(marks.NON_DETECT).any():
        at_limit = ((number == detection) | (number == reporting)) & ~has(marks.ESTIMATE)
        if coded := _coded_non_detects(layout, entries.lines, at_limit):
            found[coded[1]] |= marks.NON_DETECT
            notes.append(f"The results that '{coded[0]}' sets apart all equal their limits, so they are non-detects.")
    # A method with a limit cannot have measured a zero.
    zero = np.flatnonzero(number == 0)
    zero = zero[np.fmin(detection[zero], reporting[zero]) > 0]
    found[zero] |= marks.NON_DETECT
    number[zero] = np.nan
    bare = np.isnan(number)
    estimate = has(marks.TRACE) & (number < reporting)
    state = np.select(
        [
            has(marks.REJECTED),
            has(marks.UNREAD),
            has(marks.NON_DETECT),
            has(marks.ABOVE),
            (has(marks.TRACE) & ~estimate) | (has(marks.PRESENT) & bare),
            ~bare,
        ],
        range(6),
        6,
    ).astype(np.int8)
    below, above = state == STATES.index(states.BELOW), state == STATES.index(states.ABOVE)
    trace = has(marks.TRACE) & (state == STATES.index(states.PRESENT))
    detected = state == STATES.index(states.DETECTED)
    # A laboratory that reports amounts under its reporting limit has looked all the way down to its detection limit.
    looks_lower = bool((detected & ((number < reporting) | has(marks.ESTIMATE))).any())
    usual = layout.format.limit or LIMITS[0 if looks_lower else 1]
    lower = has(marks.AT_DETECTION) | (~has(marks.AT_REPORTING) & (usual == LIMITS[0]))
    # Some put half the limit where the value would be.
    least = np.where(has(marks.AT_REPORTING), reporting, np.fmin(detection, reporting))
    value = np.where(below & ~signed & (number < least), np.nan, number)
    choices = [(above, LIMITS[2]), (below & lower, LIMITS[0]), (below | trace | above, LIMITS[1]), (below, LIMITS[0])]
    for wanted, limit in choices:
        taken = wanted & np.isnan(value) & ~np.isnan(limits[limit].value)
        if taken.any():
            value, unit = np.where(taken, limits[limit].value, value), unit.where(~taken, limits[limit].unit)
    state[trace & np.isnan(value)] = STATES.index(states.BELOW)
    if (below & bare & ~has(marks.AT_DETECTION | marks.AT_REPORTING) & (detection < reporting)).any():
        notes.append(f"A non-detect with no number is taken as below the {usual.replace('_', ' ')}.")
    label = entries["value"].where(bare & ~has(marks.NOTHING) | has(marks.YES_NO), Cells.same("", len(number)))
    return Amounts(state, value, unit, label, found, notes)


def _coded_non_detects(layout: Layout, lines: Ints, at_limit: Bools) -> tuple[str, Bools] | None:
    """A column of a laboratory's codes, one of which stands only beside results at their limit, and those results."""
    if at_limit.sum() < 2 or at_limit.all() or "censored" in layout.options.columns:
        return None
    for column in [*layout.roles["qualifier"], *layout.unassigned()]:
        cells = Cells.of(layout.table, column)[lines]
        if len(cells.texts) <= _MOST_CODES:
            coded = ~np.isin(cells.codes, cells.codes[~at_limit])
            if 2 * coded.sum() > at_limit.sum() and np.bincount(cells.codes[coded]).max() > 1:
                return column, coded
    return None


@dataclass
class _Limit:
    value: Floats
    unit: Cells
    in_own_unit: Floats
    """In the unit of the result, or NaN."""


def _limit(layout: Layout, entries: Entries, limit: str, result_unit: Cells) -> _Limit:
    if not entries[limit].filled().any():
        nothing = np.broadcast_to(np.nan, len(result_unit))
        return _Limit(nothing, result_unit, nothing)
    value, _, own_unit = _cells(layout, entries, limit)
    value = np.where(value > 0, value, np.nan)
    unit = own_unit.where(own_unit.filled(), entries[f"{limit}_unit"])
    if not unit.filled().any():
        return _Limit(value, result_unit, value)
    unit = unit.where(unit.filled(), result_unit)
    codes, pairs = combinations([unit, result_unit])
    converted = np.full(len(value), np.nan)
    for code, (have, want) in enumerate(pairs):
        if (power := shift(have, want)) is not None:
            converted[codes == code] = shifted(value[codes == code], power)
    return _Limit(value, unit, converted)


def _cells(layout: Layout, entries: Entries, part: str) -> tuple[Floats, Ints, Cells]:
    """The number, the marks and the unit in each cell."""
    cells, table = entries[part], layout.table
    texts = cells.texts
    wordy = (~texts.str.fullmatch(_PLAIN) | texts.str.startswith("-999")).to_numpy(bool)
    read = [marks.read_cell(text, layout.format.codes) for text in texts[wordy].tolist()]
    found = np.zeros(len(texts), np.int32)
    found[wordy] = [cell.marks for cell in read]
    spelt, units = texts.to_numpy(object, copy=True), np.full(len(texts), "", object)
    spelt[wordy], units[wordy] = [cell.number for cell in read], [cell.unit for cell in read]
    rows = np.zeros(len(texts), np.int64)
    rows[cells.codes[::-1]] = table.frame.index.to_numpy()[entries.lines[::-1]]
    numbers = table.read_numbers(pd.Series(spelt, rows, dtype=TEXT), layout.column(part) or "of results")
    found[np.isnan(numbers) & (spelt != "")] |= marks.UNREAD
    numbers = np.where(found & marks.UNREAD, np.nan, numbers)
    codes, distinct = pd.factorize(units)
    return numbers[cells.codes], found[cells.codes], Cells(codes[cells.codes], pd.Series(distinct, dtype=TEXT))


def _flags(layout: Layout, entries: Entries, bare: Bools) -> Ints:
    found = np.zeros(len(bare), np.int32)
    for qualifier in entries.qualifiers:
        found |= qualifier.each(lambda text: marks.read_qualifier(text, layout.format.codes), np.int32)
    for part, non_detect in (("detected", marks.NO), ("censored", marks.YES)):
        found[entries[part].each(lambda text, words=non_detect: text.lower() in words)] |= marks.NON_DETECT  # type: ignore[misc]
        found |= entries[part].each(lambda text: marks.read_qualifier(text, {}), np.int32)
    found[entries["detected"].each(lambda text: text.lower() in marks.YES)] |= marks.PRESENT
    withdrawn = layout.saying("reportable", marks.NO) | layout.saying("rejected", (*marks.YES, *marks.VOIDED))
    found[withdrawn[entries.lines]] |= marks.REJECTED
    for column in layout.roles["comment"]:
        comments = Cells.of(layout.table, column)
        comments = comments.where(comments.matching("reject|void|detect"), Cells.same("", len(comments)))
        said = {text: marks.read_comment(text) for text in comments.distinct()}
        noted = comments.each(lambda text, said=said: said.get(text, 0), np.int32)[entries.lines]  # type: ignore[misc]
        outright = comments.each(lambda text: marks.phrase(text) & marks.NON_DETECT)[entries.lines]
        found |= np.where((bare | outright) & entries.long, noted, noted & marks.REJECTED)
    return found
