"""Whether results can be held against the target: their medium and their units. What is in doubt is asked."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.errors import WherenextError, listed
from wherenext.core.names import folded, key
from wherenext.core.target import Target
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


def fit_to_target(
    layout: Layout, target: Target, analytes: Analytes, unit: Cells, value: Floats, lines: Ints, usable: Bools
) -> Fit:
    """`usable` marks the entries that would bear on the target."""
    table, options = layout.table, layout.options
    notes = []
    if options.unit:
        if not known_unit(options.unit) and all(shift(options.unit, each.unit) is None for each in target.quantities):
            raise WherenextError(f"--unit {options.unit} is not a known unit. Give one such as ng/L, µg/L or mg/kg.")
        declared = unit.changed(lambda text: _declared(text, options.unit or "", known_too=False))
        asked = unit.changed(lambda text: _declared(text, options.unit or "", known_too=True))
        needed = usable & analytes.where(lambda each: bool(each.unit) and known_unit(each.unit) is not None)
        settled = declared.where(~needed, asked)
        if (settled[usable].array() != unit[usable].array()).any():
            notes.append(f"Results with no known unit are taken as {options.unit}.")
        unit = settled
    elif any(quantity.unit for quantity in target.quantities):
        unit = unit.changed(lambda text: "" if text.startswith("as ") else text)
    written = layout.cells("medium").without_placeholders()[lines]
    wordy = Cells(np.isnan(value).astype(np.int8), Cells.stacked([Cells.same("", 1), Cells.same("yes", 1)]).texts)
    kinds = Cells(analytes.kind, analytes.name.texts.index.astype(str).to_series(index=analytes.name.texts.index))
    combination, rows = combinations([kinds, unit, written, wordy])
    in_use = np.bincount(combination[usable], minlength=len(rows)) > 0
    other = np.array([_is_other(analytes.reads[int(kind)], *row, options.medium) for kind, *row, _ in rows], bool)
    bearing = [(code, *rows[code]) for code in np.flatnonzero(in_use & ~other)]
    if in_use.any() and not bearing:
        found = dict.fromkeys(f"{rows[code][2]} {rows[code][1]}".strip() for code in np.flatnonzero(in_use))
        wanted = " ".join(filter(None, [options.medium, target.quantities[0].unit]))
        raise NoResults(
            f"{table.name} has results in {listed(found)}, which cannot be turned into {wanted}. Water, solids, and "
            "dry and wet weight are never converted into each other. Check the target's unit, --medium and the file."
        )
    _check_one_medium(layout, {medium_named(row[3]) or folded(row[3]) or medium_of_unit(row[2]) for row in bearing})
    units: dict[Quantity, dict[str, None]] = {}
    for code, kind, spelt, _, no_number in bearing:
        for quantity in analytes.reads[int(kind)]:
            problem = quantity.conversion(spelt, False, bool(no_number))
            if isinstance(problem, str):
                at = np.isin(np.arange(len(table.frame)), lines[usable & (combination == code)])
                raise WherenextError(
                    f"{table.name}, {table.rows(at)}: the target is in {quantity.unit}, but {quantity.name} {problem}. "
                    f"Say which unit it is in with --unit (in Python, unit=), as in --unit '{quantity.unit}'."
                )
            if spelt and not no_number and quantity.use == "amount":
                units.setdefault(quantity, {})[spelt] = None
    for quantity, spellings in units.items():
        check_comparable(quantity, list(spellings))
        if not quantity.unit:
            notes.append(
                f"The target has no unit, so {quantity.name} is compared in the file's: {next(iter(spellings))}."
            )
    return Fit(unit, written.changed(medium_named), other[combination], notes)


def _declared(stated: str, declared: str, known_too: bool) -> str:
    """The declared unit stands in for a missing one, and with `known_too` for an unknown one. It never overrules."""
    if not stated or stated.startswith("as "):
        return with_form(declared, stated.removeprefix("as "))
    if not known_too:
        return stated
    return (
        with_form(stated, split_form(declared)[1]) if known_unit(stated) else with_form(declared, split_form(stated)[1])
    )


def _is_other(reads: list[Quantity], unit: str, written: str, chosen: str | None) -> bool:
    """Whether an entry is of another medium than the one that the user chose, or that the target's unit implies."""
    medium = medium_named(written) or ("" if written else medium_of_unit(unit))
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


def _check_one_medium(layout: Layout, media: set[str]) -> None:
    media = media - {""} - ({"solids"} if len(media & set(SOLIDS)) > 1 else set())
    if len(media) > 1:
        raise WherenextError(
            f"{layout.table.name} has results for the target in {listed(sorted(media))}, which one threshold cannot "
            f"judge. Choose with --medium (in Python, medium=), as in --medium '{max(media)}'."
        )
