"""The measurements that bear on a target, sample by sample, as ranges in the target's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherenext.core.analytes import same_analyte
from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.errors import WherenextError, listed
from wherenext.core.measurements import ABOVE, BELOW, DETECTED, LABEL, PRESENT, REJECTED, RESULT, groups, in_words
from wherenext.core.units import form_ratio, known_unit, medium_of_unit, shift, shifted, split_form

OFF_SCALE = 1e300
"""Stands for a result above the range of an instrument that names no limit."""
_STATES = (DETECTED, BELOW, ABOVE, PRESENT, LABEL, REJECTED)


@dataclass(frozen=True)
class Quantity:
    """Something that a target reads."""

    name: str
    fraction: str = ""
    unit: str = ""
    use: str = "amount"
    """'amount', 'presence' or 'class'."""

    def is_read_from(self, analyte: str, cas: str, fraction: str, plain: bool, alone: bool) -> bool:
        if plain and (self.name == RESULT or (alone and analyte == RESULT)):
            return True
        return same_analyte(self.name, analyte, cas) and (not self.fraction or fraction in (self.fraction, ""))

    def conversion(self, unit: str, plain: bool, wordy: bool) -> tuple[int, float] | str | None:
        """The power of ten and the ratio into this unit; None for another medium; or why the unit will not do."""
        (have, form), (want, wanted_form) = split_form(unit), split_form(self.unit)
        if not self.unit or (plain and not unit):
            return 0, 1.0
        power = shift(have, want)
        if power is None and known_unit(have) and known_unit(want):
            return None
        if wordy:
            return 0, 1.0
        if power is None:
            return f"is in '{unit}', which cannot be turned into that" if unit else "has no unit"
        ratio = form_ratio(form, wanted_form)
        return f"is in {unit}, which does not say whether that is as {wanted_form}" if ratio is None else (power, ratio)


class Amounts(NamedTuple):
    """For each sample, the range in which an amount lies. An open end is not itself in the range."""

    low: Floats
    high: Floats
    low_open: Bools
    high_open: Bools
    present: Bools
    row: Ints
    """The measurement that says so, or -1 if there is none."""


class Kind(NamedTuple):
    """What many measurements share."""

    analyte: str
    cas: str
    fraction: str
    plain: bool
    unit: str
    medium: str
    state: str
    wordy: bool
    """It has no number, so it needs no unit."""


class Samples:
    """A sample is a site, a sample id and a date. It borrows an analyte that it lacks from the same site and date."""

    def __init__(self, measurements: pd.DataFrame, quantities: Sequence[Quantity]) -> None:
        described = [measurements[name] for name in ("analyte", "cas", "fraction", "plain", "unit", "medium", "state")]
        described.append(measurements["value"].isna())
        kind, first = groups(described)
        kinds = [Kind(*row) for row in zip(*(column.array[first].tolist() for column in described), strict=True)]
        alone = len({quantity.name for quantity in quantities}) == 1
        self._scales = {quantity: _scales(quantity, kinds, alone) for quantity in quantities}
        bears = np.any([~np.isnan(scales[:, 0]) for scales in self._scales.values()], axis=0)
        _check_one_medium(kinds, bears)
        self.bearing: Bools = bears[kind]
        bearing = self.bearing
        self.rows = measurements if bearing.all() else measurements[bearing]
        self._kind, self._kinds = kind[bearing], kinds
        self._state = np.array([_STATES.index(each.state) for each in kinds], int)[self._kind]
        self.value = self.rows["value"].to_numpy(float)
        self.site, self.site_rows = groups([self.rows["site_id"]])
        when, dates = self.rows["date"].array.factorize()
        self._visit = groups([self.site, np.array([date[:10] for date in dates], object)[when]])[0]
        self._sample, self.first = groups([self._visit, when, self.rows["sample_id"]])
        self.chosen: dict[Quantity, Ints] = {}

    def __len__(self) -> int:
        return len(self.first)

    def amounts(self, quantity: Quantity, upward: bool = True) -> Amounts:
        """Of several results in one sample, the detection furthest toward a find, or else the lowest limit."""
        power, ratio = self._scales[quantity][self._kind].T
        value = self.value * ratio
        for each in np.unique(power[~np.isnan(power)]):
            value[power == each] = shifted(value[power == each], int(each))
        detected, below, above, present, label = (self._state == code for code in range(5))
        no_limit = np.isnan(value)
        low = np.where(detected | above, np.where(no_limit, OFF_SCALE, value), np.where(value < 0, value, 0.0))
        high = np.where(above | (present & no_limit), np.inf, np.where(no_limit, 0.0, value))
        rank = np.select([detected | above, present, no_limit], [3, 2, 0], 1) * 2 + (ratio == 1)
        row = self.best(quantity, rank, np.where(detected | above, low if upward else -low, -high))
        there = row >= 0
        return Amounts(
            np.where(there, low[row], 0.0),
            np.where(there, high[row], np.inf),
            there & (above | present)[row],
            there & ((below | present) & (high != 0))[row],
            there & ((detected & (value > 0)) | above | present | label)[row],
            row,
        )

    def best(self, quantity: Quantity, rank: Ints | Bools, then: Floats) -> Ints:
        """For each sample, its highest-ranking measurement of a quantity, or -1."""
        rows = np.flatnonzero(~np.isnan(self._scales[quantity][self._kind, 0]))
        if len(rows) != len(self) or len(self.value) != len(self):
            rows = rows[np.lexsort((then[rows], rank[rows]))]
        own, borrowed = np.full(len(self), -1), np.full(len(self), -1)
        own[self._sample[rows]], borrowed[self._visit[rows]] = rows, rows
        self.chosen[quantity] = np.where(own >= 0, own, borrowed[self._visit[self.first]])
        return self.chosen[quantity]

    def described(self, samples: Ints) -> list[str]:
        """The results of some samples in words, with the analytes' names if there are several."""
        by_name = {quantity.name: rows[samples] for quantity, rows in self.chosen.items()}
        labels = self.rows["label"].array
        columns = []
        for name, rows in by_name.items():
            code, first = groups([self._kind[rows], self.value[rows], labels[rows], rows < 0])
            distinct = zip(rows[first].tolist(), labels[rows[first]].tolist(), strict=True)
            texts = [self._in_words(row, label) for row, label in distinct]
            columns.append(np.array([f"{name} {text}" if len(by_name) > 1 else text for text in texts], object)[code])
        return list(columns[0]) if len(columns) == 1 else ["; ".join(parts) for parts in zip(*columns, strict=True)]

    def _in_words(self, row: int, label: str) -> str:
        if row < 0:
            return "not measured"
        kind = self._kinds[self._kind[row]]
        return in_words(kind.state, self.value[row], kind.unit, label)


def _scales(quantity: Quantity, kinds: Sequence[Kind], alone: bool) -> Floats:
    """For each kind of measurement, the power and ratio into the quantity's unit, or NaN if it does not bear on it."""
    scales = np.full((len(kinds), 2), np.nan)
    units: dict[str, None] = {}
    for at, (analyte, cas, fraction, plain, unit, _, state, wordy) in enumerate(kinds):
        if state == REJECTED or (state == LABEL and quantity.use != "class"):
            continue
        if quantity.is_read_from(analyte, cas, fraction, plain, alone):
            conversion = quantity.conversion(unit, plain, wordy)
            if isinstance(conversion, str):
                raise WherenextError(
                    f"The target is in {quantity.unit}, but the recorded {analyte} {conversion}. Record that file "
                    "again with --unit and --correct, or write the target in the unit of the results."
                )
            if conversion is not None:
                scales[at] = conversion
                units["" if wordy else unit] = None
    if quantity.use == "amount":
        check_comparable(quantity, [unit for unit in units if unit])
    return scales


def check_comparable(quantity: Quantity, units: Sequence[str]) -> None:
    """Refuse results in several units, or forms, where the target does not say which its threshold is in."""
    forms = {split_form(unit)[1] for unit in units} - {""}
    mixed_units = not quantity.unit and any(shift(unit, units[0]) != 0 for unit in units)
    bases = {known.basis for unit in units if (known := known_unit(unit))} - {""}
    if mixed_units or len(bases) > 1 or (len(forms) > 1 and not split_form(quantity.unit)[1]):
        raise WherenextError(
            f"The results for {quantity.name} are in {listed(sorted(units))}, and the target does not say which its "
            f"threshold is in. Write the unit after the threshold, as in '{quantity.name} > 10 {min(units)}'."
        )


def _check_one_medium(kinds: Sequence[Kind], bears: Bools) -> None:
    used = [kind for kind, bearing in zip(kinds, bears, strict=True) if bearing]
    for media in ({kind.medium for kind in used} - {""}, {medium_of_unit(kind.unit) for kind in used} - {""}):
        if len(media) > 1:
            raise WherenextError(
                f"This would judge results in {' and '.join(sorted(media))} by one threshold. Keep a campaign for "
                "each medium."
            )
