"""Whether results can be held against the target: their medium and their units. What is in doubt is asked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.errors import WherenextError, listed
from wherenext.core.measurements import groups
from wherenext.core.names import folded, key
from wherenext.core.target import Target
from wherenext.core.target.rules import comparisons
from wherenext.core.target.samples import Quantity, check_comparable
from wherenext.core.units import known_unit, medium_of_unit, shift, split_form, with_form
from wherenext.readers.lab.cells import Cells, combinations
from wherenext.readers.lab.layout import Layout, NoResults
from wherenext.readers.lab.screening import SOLIDS, medium_named


@dataclass
class Analytes:
    """What each entry measures."""

    kind: Ints
    reads: list[list[Quantity]]
    """For each kind, what the target takes from it."""
    plain: Bools
    name: Cells
    cas: Cells
    fraction: Cells
    form: Cells
    unit: Cells
    """The unit that goes with the name, if any."""

    @property
    def wanted(self) -> Bools:
        return self.where(lambda _: True)

    def where(self, test: Callable[[Quantity], bool]) -> Bools:
        return np.array([any(map(test, quantities)) for quantities in self.reads], bool)[self.kind]


@dataclass
class Fit:
    unit: Cells
    medium: Cells
    other_medium: Bools
    notes: list[str]


class _Case(NamedTuple):
    """What many entries share."""

    reads: list[Quantity]
    unit: str
    medium: str
    wordy: bool


def fit_to_target(
    layout: Layout, target: Target, analytes: Analytes, unit: Cells, value: Floats, lines: Ints, usable: Bools
) -> Fit:
    """`usable` marks the entries that would bear on the target."""
    table, chosen = layout.table, layout.options.medium
    unit, notes = _with_declared_unit(layout, target, analytes, unit, usable)
    written = layout.cells("medium").without_placeholders()[lines]
    case, first = groups([analytes.kind, unit.codes, written.codes, np.isnan(value)])
    reads = [analytes.reads[kind] for kind in analytes.kind[first]]
    cases = list(map(_Case, reads, unit[first].array(), written[first].array(), np.isnan(value[first])))
    other = np.array([_is_other(each, chosen) for each in cases], np.bool_)
    in_use = np.flatnonzero(np.bincount(case[usable], minlength=len(cases)))
    bearing = {at: cases[at] for at in in_use if not other[at]}
    if len(in_use) and not bearing:
        found = dict.fromkeys(f"{cases[at].medium} {cases[at].unit}".strip() for at in in_use)
        wanted = " ".join(filter(None, [chosen, target.quantities[0].unit]))
        raise NoResults(
            f"{table.name} has results in {listed(found)}, which cannot be turned into {wanted}. Water, solids, and "
            "dry and wet weight are never converted into each other. Check the target's unit, --medium and the file."
        )
    _check_one_medium(layout, list(bearing.values()))
    units: dict[Quantity, dict[str, None]] = {}
    for at, each in bearing.items():
        for quantity in each.reads:
            if isinstance(problem := quantity.conversion(each.unit, False, each.wordy), str):
                rows = table.rows(np.isin(np.arange(len(table.frame)), lines[usable & (case == at)]))
                raise WherenextError(
                    f"{table.name}, {rows}: the target is in {quantity.unit}, but {quantity.name} {problem}. Say "
                    f'which unit it is in with --unit (in Python, unit=), as in --unit "{quantity.unit}".'
                )
            if each.unit and not each.wordy and quantity.use == "amount":
                units.setdefault(quantity, {})[each.unit] = None
    for quantity, spellings in units.items():
        check_comparable(quantity, list(spellings))
    for terms in (comparison.quantities for comparison in comparisons(target.rule)):
        if not terms[0].unit and (spelt := [each for term in terms for each in units.get(term, ())]):
            check_comparable(terms[0], spelt)
            names = listed(term.name for term in terms)
            notes.append(f"The target gives no unit for {names}, so the file's is used: {spelt[0]}.")
    return Fit(unit, written.changed(medium_named), other[case], notes)


def _with_declared_unit(
    layout: Layout, target: Target, analytes: Analytes, unit: Cells, usable: Bools
) -> tuple[Cells, list[str]]:
    """A declared unit stands in for a missing one, or an unknown one that the target needs. It never overrules."""
    declared = layout.options.unit
    if not declared:
        return unit.changed(lambda text: "" if text.startswith("as ") else text), []
    if not known_unit(declared) and all(shift(declared, each.unit) is None for each in target.quantities):
        raise WherenextError(f"--unit {declared} is not a known unit. Give one such as ng/L, µg/L or mg/kg.")

    def if_missing(stated: str) -> str:
        base, form = split_form(f"x {stated}")
        return stated if base.strip() != "x" else with_form(split_form(declared)[0], form)

    def if_unknown(stated: str) -> str:
        base, form = split_form(if_missing(stated))
        return with_form(base if known_unit(base) else split_form(declared)[0], form or split_form(declared)[1])

    needed = usable & analytes.where(lambda each: known_unit(each.unit) is not None)
    settled = unit.changed(if_missing).where(~needed, unit.changed(if_unknown))
    changed = any(before != after for before, after in combinations([unit[usable], settled[usable]])[1])
    return settled, [f"Results with no known unit are taken as {declared}."] * changed


def _is_other(case: _Case, chosen: str | None) -> bool:
    """Whether an entry is of another medium than the one that the user chose, or that the target's unit implies."""
    reads, unit, written, _ = case
    medium = medium_named(written) or medium_of_unit(unit)
    if chosen and (written or medium) and key(chosen) != key(written):
        if not _alike(medium_named(chosen) or chosen, medium):
            return True
        if written and key(chosen) != medium_named(chosen) and key(written) != medium and medium == "water":
            return True  # "groundwater" is narrower than water, and leaves out "surface water".
    implied = [medium_of_unit(each.unit) for each in reads]
    if medium and medium != "air" and implied and all(each and not _alike(each, medium) for each in implied):
        return True
    return bool(reads) and all(each.conversion(unit, False, False) is None for each in reads)


def _alike(one: str, other: str) -> bool:
    return one == other or ("solids" in (one, other) and {one, other} <= set(SOLIDS))


def _check_one_medium(layout: Layout, cases: list[_Case]) -> None:
    media = {medium_named(case.medium) or medium_of_unit(case.unit) or folded(case.medium) for case in cases}
    media = media - {""} - ({"solids"} if len(media & set(SOLIDS)) > 1 else set())
    if len(media) > 1:
        raise WherenextError(
            f"{layout.table.name} has results for the target in {listed(sorted(media))}, which one threshold cannot "
            f"judge. Choose with --medium (in Python, medium=), as in --medium {max(media)}."
        )
