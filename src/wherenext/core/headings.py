"""What the heading of a column of results says: the analyte, its unit, and which part of a result is below."""

import re
from functools import lru_cache
from typing import NamedTuple

from wherenext.core.names import key
from wherenext.core.units import known_unit

VALUE = "value"
_PARTS = {
    VALUE: "result|results|value|values|val|va|v|conc|concentration|amount|level",
    "qualifier": "q|qual|quals|qualifier|qualifiers|lab qual|lab qualifier|lab flag|flag|flags|rmk|remark|remarks|"
    "remark code|remark cd|sign|code|qc|qa flag",
    "detected": "detect|detected|detect flag|detection|det",
    "censored": "cen|cens|censored|nd|nd flag|non detect|nondetect|bdl",
    "detection_limit": "mdl|dl|lod|detection limit",
    "reporting_limit": "rl|mrl|rdl|loq|pql|ql|lor|reporting limit|limit",
    "unit": "unit|units|uom",
}
_PART_OF = {key(word): part for part, spellings in _PARTS.items() for word in spellings.split("|")}
_PART = "|".join(sorted("|".join(_PARTS.values()).replace(" ", "[ _.-]?").split("|"), key=len, reverse=True))
_ENDING = re.compile(rf"(?:(.*?)[ _.:,(-]+)??({_PART})[.)]?", re.IGNORECASE)
_JOINED_ENDING = re.compile(r"(.*[A-Za-z\d][A-Z\d])(Flag|Qual|Qualifier|Rmk|Mdl|Rl|Lod|Loq|Units?|Result|Conc)")
_FOOTNOTE = r"(?<=[)\]])[*†‡¹²³⁴ᵃᵇᶜ]+$|[*†‡]+$"
_BEGINNING = re.compile(
    r"(result|conc|concentration|value|flag|qual|qualifier|rmk|mdl|rl|lod|loq)[ _.:]+(?:of )?(.+)", re.I
)


class Heading(NamedTuple):
    name: str
    """Empty where the heading is only a part, such as "Flag"."""
    part: str = VALUE
    unit: str = ""


@lru_cache(maxsize=1 << 15)
def read_heading(text: str) -> Heading:
    """Take a heading apart.

    >>> read_heading("PFOS_ng_L"), read_heading("4_2 FTS-RMK")
    (Heading(name='PFOS', part='value', unit='ng/L'), Heading(name='4_2 FTS', part='qualifier', unit=''))
    """
    if len(text) > 200:
        return Heading(text)
    name, unit = split_unit(re.sub(rf" \(\d+\)$|{_FOOTNOTE}", "", text.strip()))
    part = VALUE
    if is_element(name, unit):
        return Heading(name, part, unit)
    if ending := _ENDING.fullmatch(name) or _JOINED_ENDING.fullmatch(name):
        name, part = ending[1] or "", _PART_OF[key(ending[2])]
    elif beginning := _BEGINNING.fullmatch(name):
        name, part = beginning[2], _PART_OF[key(beginning[1])]
    if not unit:
        name, unit = split_unit(name)
    return Heading(name, part, unit)


def is_element(name: str, unit: str) -> bool:
    """Whether a heading is neodymium or vanadium, and not short for non-detect or value."""
    return name == "Nd" or (name.lower() in ("nd", "v") and bool(unit))


def split_unit(text: str) -> tuple[str, str]:
    """A name, and the unit at its end. What stands in brackets with a slash is a unit even if it is not a known one.

    >>> split_unit("Lead, mg/kg dry"), split_unit("PFOS [gr/gal]"), split_unit("Chromium (VI)")
    (('Lead', 'mg/kg dry'), ('PFOS', 'gr/gal'), ('Chromium (VI)', ''))
    """
    for gap in re.finditer(r"[ _,.(\[-]+(?:in )?", text[:200]):
        unit = text[gap.end() :]
        if "(" in gap[0] or "[" in gap[0]:
            unit = re.sub(r"[)\]]", "", unit, count=1)
        if gap.start() and known_unit(unit):
            return text[: gap.start()], re.sub(r"^(\w?g)[_.]([a-zA-Z])", r"\1/\2", unit).replace("_", " ")
    bracketed = re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]{1,8}/[^()\[\]]{1,12})[)\]]", text[:200])
    return (bracketed[1], bracketed[2]) if bracketed and key(bracketed[2]) != "yn" else (text, "")
