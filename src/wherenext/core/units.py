"""Units of concentration, and exact conversion between them.

Every unit is a power of ten of its kind's base unit, so converting moves a decimal point and rounds nothing.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wherenext.core.arrays import Floats
from wherenext.core.names import folded

PER_VOLUME, PER_MASS, PARTS = "mass per volume", "mass per mass", "parts"

_GRAMS = {"fg": -15, "pg": -12, "ng": -9, "ug": -6, "mcg": -6, "mg": -3, "g": 0, "kg": 3}
_LITRES = {"ul": -6, "ml": -3, "cm3": -3, "dl": -1, "100ml": -1, "l": 0, "dm3": 0, "m3": 3}
_PARTS = {"ppq": -15, "ppt": -12, "ppb": -9, "ppm": -6}
_WORDS = {
    r"\bpico ?gram(me)?s?": "pg", r"\bnano ?gram(me)?s?": "ng", r"\bmicro ?gram(me)?s?": "ug",
    r"\bmilli ?gram(me)?s?": "mg", r"\bkilo ?gram(me)?s?": "kg", r"\bgram(me)?s?": "g", r"\bmillilit(er|re)s?": "ml",
    r"\blit(er|re)s?": "l", r"parts? per trillion": "ppt", r"parts? per billion": "ppb", r"parts? per million": "ppm",
    r"[ _]per[ _]": "/", r"percent|pct": "%", r"°|degrees?": "deg", r"^âu|^â": "u",
}  # fmt: skip
_BASIS = re.compile(r"[ ,_(-]*(?:(?P<dry>dry|dw|d\.w\.)|(?P<wet>wet|ww|w\.w\.|fw))(?:[ _]?(?:weight|wt\.?))?\)?$")
_MOLAR = {"pmol/l": -12, "nmol/l": -9, "umol/l": -6, "mmol/l": -3, "mol/l": 0}
_OTHERS: dict[str, dict[str, int]] = {
    "amount per volume": _MOLAR,
    "conductance": {"us/cm": 0, "umho/cm": 0, "umhos/cm": 0, "ms/cm": 3, "ms/m": 1, "ds/m": 3, "s/m": 4},
    "count per volume": {"cfu/100ml": 0, "mpn/100ml": 0, "#/100ml": 0, "/100ml": 0, "cfu/ml": 2, "mpn/ml": 2},
    "cells per volume": {"cells/l": 0, "cells/ml": 3},
    "activity in curies": {"pci/l": 0, "nci/l": 3},
    "activity in becquerels": {"mbq/l": -3, "bq/l": 0, "bq/m3": -3},
    "length": {"mm": -3, "cm": -2, "m": 0, "km": 3},
    "acidity": {"standardunits": 0, "stdunits": 0, "su": 0, "phunits": 0},
    **{name: {name: 0} for name in ("%", "ntu", "fnu", "degc", "degf", "ft", "permil", "psu", "mv", "mmhg")},
}
_FORMS = {
    "N": ("N", 14.007), "NO3": ("N", 62.004), "NO2": ("N", 46.005), "NH4": ("N", 18.039), "NH3": ("N", 17.031),
    "P": ("P", 30.974), "PO4": ("P", 94.971), "CACO3": ("Ca", 100.086),
}  # fmt: skip
"""What an amount may be reported as: the element that is counted, and the grams that hold a mole of it."""
_FORM = re.compile(
    rf"(.+?)[ ,_(]+as[ _]?(?:no[23]-)?({'|'.join(_FORMS)}|nitrogen)\)?"
    r"|(.*(?:nitr[ai]te|ammoni(?:a|um)|no[23x]|nh[34]|phosphate|po4|/l))[ _,(-]+(n|p|nitrogen|no3)\)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Unit:
    """Ten to the `power` of the base unit of a `kind` (grams in a litre, grams in a gram, and so on)."""

    kind: str
    power: int
    basis: str = ""
    """'dry' or 'wet', where the unit says which weight it is of."""


@lru_cache(maxsize=4096)
def known_unit(text: str) -> Unit | None:
    """The unit that `text` spells, if it is a known one.

    >>> known_unit("µg/L") == known_unit("UG/L") == known_unit("micrograms per liter") == known_unit("ng/mL")
    True
    """
    spelt = folded(split_form(text)[0]).strip()
    if noted := re.fullmatch(r"(.+?)\s*\((pp[qtbm])\)", spelt):
        spelt = noted[1]
    spelt = spelt.strip("()[] ") if spelt[:1] in "([" else spelt
    if spelt.replace(" ", "") != "permil":
        for pattern, short in _WORDS.items():
            spelt = re.sub(pattern, short, spelt)
    basis = _BASIS.search(spelt)
    spelt = spelt[: basis.start()] if basis else spelt
    spelt = re.sub(r"[ .·*]+(\w+?)\^?[-−]1$", r"/\1", spelt)
    return _lookup(re.sub(r"[ .^]", "", spelt).replace("_", "/"), str(basis.lastgroup) if basis else "")


def split_form(text: str) -> tuple[str, str]:
    """Take the form in which an amount is reported off a unit or a name.

    >>> split_form("mg/L as N"), split_form("mg N/L"), split_form("Nitrate-N"), split_form("mg/L")
    (('mg/L', 'N'), ('mg/L', 'N'), ('Nitrate', 'N'), ('mg/L', ''))
    """
    if inside := re.fullmatch(r"(\wg)[ -]?(?:no3-)?(n|p|no3|no2|po4)\s*(/\w+)", text.strip(), re.IGNORECASE):
        return inside[1] + inside[3], inside[2].upper()
    found = _FORM.fullmatch(text.strip()) if len(text) < 200 else None
    if found is None:
        return text, ""
    return found[1] or found[3], (found[2] or found[4]).upper().replace("NITROGEN", "N")


def with_form(unit: str, form: str) -> str:
    """A unit that says its form, if there is one."""
    base, own = split_form(unit)
    return f"{base} as {own or form}".strip() if own or form else unit


def form_ratio(source: str, wanted: str) -> float | None:
    """What turns an amount in one form into the other, or None if nothing does.

    >>> round(form_ratio("NO3", "N"), 4), form_ratio("N", ""), form_ratio("P", "N")
    (0.2259, 1.0, None)
    """
    if source == wanted or not wanted:
        return 1.0
    if not source or _FORMS[source][0] != _FORMS[wanted][0]:
        return None
    return _FORMS[wanted][1] / _FORMS[source][1]


def _lookup(spelt: str, basis: str) -> Unit | None:
    if spelt in _PARTS:
        return Unit(PER_MASS if basis else PARTS, _PARTS[spelt], basis)
    if ratio := re.fullmatch(r"(fg|pg|ng|ug|mcg|mg|g)/?(\w+)", spelt):
        if ratio[2] in _LITRES:
            return Unit(PER_VOLUME, _GRAMS[ratio[1]] - _LITRES[ratio[2]])
        if ratio[2] in _GRAMS:
            return Unit(PER_MASS, _GRAMS[ratio[1]] - _GRAMS[ratio[2]], basis)
    return next((Unit(kind, powers[spelt]) for kind, powers in _OTHERS.items() if spelt in powers), None)


def medium_of_unit(text: str) -> str:
    """'water' or 'solids', if the unit can only be of one.

    >>> medium_of_unit("ng/L"), medium_of_unit("ng/g"), medium_of_unit("ppb")
    ('water', 'solids', '')
    """
    unit = known_unit(text)
    if unit is None or "m3" in folded(text):
        return ""
    return {PER_VOLUME: "water", PER_MASS: "solids"}.get(unit.kind, "")


def shift(source: str, wanted: str) -> int | None:
    """The power of ten that turns a number in one unit into the other, or None if nothing does.

    Water and solids are never converted into each other, nor dry weight into wet. A litre of water is taken to weigh
    a kilogram, so ppb is µg/L beside a unit for water and µg/kg beside one for solids.

    >>> shift("µg/L", "ng/L"), shift("ppb", "ng/g"), shift("ng/g", "ng/L")
    (3, 0, None)
    """
    have, want = known_unit(source), known_unit(wanted)
    if have is None or want is None:
        spellings = {folded(split_form(unit)[0]).replace(" ", "") for unit in (source, wanted)}
        return 0 if len(spellings) == 1 else None
    if have.basis and want.basis and have.basis != want.basis:
        return None
    if have.kind == want.kind:
        return have.power - want.power
    in_parts = {PARTS: 0, PER_MASS: 0, PER_VOLUME: -3}
    if PARTS in (have.kind, want.kind) and {have.kind, want.kind} <= in_parts.keys():
        return have.power + in_parts[have.kind] - want.power - in_parts[want.kind]
    return None


def shifted(values: Floats, power: int) -> Floats:
    """Move the decimal point of each value, as it would be written.

    >>> float(shifted(np.array([0.0041]), 3)[0]), 0.0041 * 1000
    (4.1, 4.1000000000000005)
    """
    return values if power == 0 else tidy(values * 10.0**power)


def tidy(values: Floats) -> Floats:
    """Round to 14 digits: more than any laboratory reports, and fewer than arithmetic disturbs."""
    distinct, position = np.unique(values, return_inverse=True)
    return np.array([float(f"{value:.14g}") for value in distinct.tolist()], float)[position]
