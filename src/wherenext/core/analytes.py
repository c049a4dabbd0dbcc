"""Which substance a name or a CAS number stands for. A name matches whole or not at all."""

import csv
import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from wherenext.core.names import folded, key, words
from wherenext.core.units import split_form

_FRACTIONS = {
    "total": "total", "total recoverable": "total", "recoverable": "total", "unfiltered": "total", "tot": "total",
    "dissolved": "dissolved", "filtered": "dissolved", "diss": "dissolved", "soluble": "dissolved",
}  # fmt: skip
_FRACTION = "|".join(sorted(_FRACTIONS, key=len, reverse=True))
_WITH_FRACTION = re.compile(rf"({_FRACTION})[ _]+(.+)|(.+?)[ ,_(-]+({_FRACTION})\)?", re.IGNORECASE)
_LABELLED = re.compile(
    r"(?<![a-z\d])(13c[\d-]|18o\d|d\d{1,2}-[a-z]|m\d?-?(pf[a-z]{2,4}|hfpo|fosa)|m2-?\d:2)|[a-z]-(d\d{1,2}|13c\d*)\b"
    r"|\bsurr(ogate)?\b|(?<!sulfur )(?<!sulphur )\((s|is|eis|nis|istd)\)|internal standard"
)
_NUMBERED = re.compile(r"cas[ _]?([\d-]+)[ _:]+(.+)|(.+?) ?[(\[](?:cas\D{0,6})?([\d-]+)[)\]]", re.IGNORECASE)
_IN_WATER = re.compile(r", water(?=,|$)|(?<=filtered), (?:recoverable|total)$", re.IGNORECASE)  # as the USGS writes
_PART_OF = re.compile(r"linear|branch|isomer|\b(sum|and|br|l|lin|precursors?|salt)\b|\+")


class Analyte(NamedTuple):
    name: str
    """The built-in name, or else the name as written."""
    fraction: str = ""
    """'total' or 'dissolved', where the name says so."""
    form: str = ""
    """The N of "nitrate as N"."""


@lru_cache(maxsize=1 << 14)
def identify(name: str, cas: str = "") -> Analyte:
    """The analyte that a laboratory or a target means.

    >>> identify("Perfluorooctane sulfonate (PFOS)").name, identify("x", "1763231").name, identify("13C8-PFOS").name
    ('PFOS', 'PFOS', '13C8-PFOS')
    >>> identify("Nitrate as N, dissolved")
    Analyte(name='nitrate', fraction='dissolved', form='N')
    """
    name = " ".join(_IN_WATER.sub("", name).split())
    if len(name) > 300:
        return Analyte(name)
    if (numbered := _NUMBERED.fullmatch(name)) and cas_number(numbered[1] or numbered[4]):
        name, cas = numbered[2] or numbered[3], numbered[1] or numbered[4]
    parts = _WITH_FRACTION.fullmatch(name)
    base, form = split_form(parts[2] or parts[3] if parts else name)
    if is_lab_standard(name):
        return Analyte(name)
    known = _by_name(base) or _built_in().get(cas_number(name) or "?")
    # Laboratories give an isomer, or a sum, the number of the whole substance.
    if not known and not _PART_OF.search(folded(name)):
        known = _built_in().get(cas_number(cas) or "?")
    if known:
        return Analyte(known, fraction_of(parts[1] or parts[4]) if parts else "", form)
    base, form = split_form(name)
    return Analyte(base or cas, "", form)


@lru_cache(maxsize=1 << 14)
def analyte_key(name: str) -> str:
    """What two spellings of one name share. Signs count: Cr+6 is not Cr6, nor is 1,1-D the same as 11-D."""
    spelt = re.sub(r"(?<=\d)[,.](?=\d)", "comma", folded(name).replace("+", "plus").replace("sulph", "sulf"))
    return key(spelt)


def same_analyte(wanted: str, name: str, cas: str = "") -> bool:
    """Whether the name in a target is that of an identified analyte."""
    if number := cas_number(wanted):
        return number in (cas_number(cas), cas_number(name))
    spellings = [name]
    if (noted := re.fullmatch(r"(.+?)\s*\((\w+)\)", name)) and key(noted[2]) == "".join(w[0] for w in words(noted[1])):
        spellings += noted.groups()
    return analyte_key(wanted) in map(analyte_key, spellings)


def cas_number(text: str) -> str:
    """The digits of a CAS number, with or without dashes, if its check digit holds.

    >>> cas_number("0001763-23-1"), cas_number("1763-23-2")
    ('1763231', '')
    """
    found = re.fullmatch(r"(?:cas[ _]?)?([0-9]{2,9}-?[0-9]{2}-?[0-9])", text.strip(), re.IGNORECASE)
    if not found:
        return ""
    digits = found[1].replace("-", "").lstrip("0")
    total = sum(place * int(digit) for place, digit in enumerate(reversed(digits[:-1]), 1))
    return digits if len(digits) > 4 and total % 10 == int(digits[-1]) else ""


def fraction_of(text: str) -> str:
    """'total' or 'dissolved' for the usual ways to say so, or else the text itself."""
    first = next(iter(words(text)), "")
    return {"t": "total", "d": "dissolved", "n": "", "na": ""}.get(key(text), _FRACTIONS.get(first, folded(text)))


def is_lab_standard(name: str) -> bool:
    """Whether this is a labelled compound or a surrogate that the laboratory adds to a sample."""
    return bool(_LABELLED.search(folded(name).replace("_", "-")))


def is_built_in(name: str, group: str | None = None) -> bool:
    """Whether an identified name is in the built-in list, or in one group of it."""
    return any(row["name"] == name and group in (None, row["group"]) for row in _rows())


def _by_name(name: str) -> str | None:
    known = _built_in()
    noted = re.fullmatch(r"(.+?)\s*[(\[]([^()]+)[)\]](?: anion)?|(.+) ?- ?(.+)", name)
    if _alias(name) in known or not noted or _PART_OF.search(folded(name)):
        return known.get(_alias(name))
    first, second = (part for part in noted.groups() if part)
    outer, inner = known.get(_alias(first)), known.get(_alias(second))
    if outer and inner:
        return outer if outer == inner else None
    # "Chromium (VI)" is not chromium, but a PFAS's long name and its short one each settle the other.
    short_follows = noted[1] and "fluor" in folded(first) and (inner or "pf" in folded(second))
    either = inner or outer
    return either if either and short_follows and is_built_in(either, "PFAS") else None


def _alias(name: str) -> str:
    """An acid and its anion are one result, and the 1 or n of a straight chain is optional."""
    spelt = re.sub(r"(?<=fluoro)-[1n]-|(?<=ane)-1-(?=sul)|^1-(?=perfluoro)", "", folded(name))
    return re.sub(r"(?<=sulfon)ate$|(?<=ano)ate$", "icacid", analyte_key(spelt)).replace("comma", "")


@cache
def _rows() -> list[dict[str, str]]:
    return list(csv.DictReader(files(__package__).joinpath("analytes.csv").read_text("utf-8").splitlines()))


@cache
def _built_in() -> dict[str, str]:
    names = {_alias(alias): row["name"] for row in _rows() for alias in (row["name"], *row["aliases"].split("|"))}
    numbers = {cas_number(cas): row["name"] for row in _rows() for cas in row["cas"].split("|")}
    return {spelling: name for spelling, name in (names | numbers).items() if spelling}
