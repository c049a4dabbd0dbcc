"""Rows that are not field samples, and the medium of those that are."""

import re

import numpy as np

from wherenext.core.arrays import Bools
from wherenext.core.headings import split_unit
from wherenext.core.names import folded, key, words
from wherenext.readers.lab import marks
from wherenext.readers.lab.cells import Cells
from wherenext.readers.lab.content import holds_words
from wherenext.readers.lab.layout import Layout

_CONTROL_CODES = "fb|eb|tb|mb|frb|lrb|lfb|lfsm|lfm|lfmd|blk|lcs|lcsd|llcs|opr|llopr|ccv|ccb|icv|msd|crm|srm"
_CONTROL_TYPE = re.compile(
    rf"^(?:ab|lb|rb|ms|bs|bd|sd|lr|sur|surr|is|sc|spk|[a-z]?[a-z]blk|(?:field|trip) [bs]|lab d)\d?$|"
    rf"\b(?:{_CONTROL_CODES}|blanks?|spiked?|surrogate|rinsate|"
    r"internal standard|calibration|lab(?:oratory)? (?:control|dup\w*|rep\w*|standard)|"
    r"reference material|fortified)\d?\b"
)
_ANY_CONTROL = re.compile(r"\b(?:quality control|qc|qa|qaqc)\b")
_FIELD_DUPLICATE = re.compile(r"\b(?:d|fd|fr|dup\w*|rep|replicate|split)\b")
_CONTROL_WORDS = (
    r"(?:field|trip|method|equip\w*|lab\w*|reagent|rinsate|travel|bottle|filter|matrix|instrument)\W*_?(?:blank|spike|blk)"
    r"|(?:^|[\W_])(?:blank|spike|rinsate)[\W_\d]*$|^blank[\W_]*\d|lab\w* control"
    r"|^(?:di|deioni[sz]ed|reagent)[\W_]*water"
)
_CONTROL_ALONE = (
    r"^(?:(?:field|trip|method|equip\w*|lab\w*|reagent|rinsate|travel|matrix)[ _-]?){1,2}(?:blank|spike)"
    r"(?: dup\w*)?[ \d#-]*$"
)
_CONTROL_NAME = rf"(?:^|[\W_])(?:{_CONTROL_CODES})\d*(?:[\W_]|$)|\d(?:{_CONTROL_CODES})$|[\W_\d]ms\)?$"
_WHY = re.compile(r"reason|cause|issue|assoc|qual|flag|blank")
"""Under such a name, "field blank" says what was wrong with a sample, and not what the sample is."""
_HEXADECIMAL = r"^[\da-f]{8}[\da-f-]{4,}$"
_CONTROL_TITLE = re.compile(
    r"(?:(?:quality|control|assurance|qa|qc|qaqc|field|trip|method|equipment|lab|laboratory|matrix|blanks?|spikes?|"
    r"duplicates?|samples?|results?|data|and) )+"
)
_SPIKED = re.compile(r"(?:amount|conc\w*)?spiked?(?:added|amount|amt|level|conc\w*|value)|amountspiked")

_MEDIA = {
    "tissue": r"tissue|fish|fillet|filet|whole body|muscle|liver|biota|biological|animal|plant|egg|ta|tp|bi|ba",
    "sediment": r"sediments?|sed|se|bottom material",
    "soil": r"soils?|so",
    "sludge": r"sludge|biosolids?|sl",
    "solids": r"solids?|s",
    "air": r"air|vapou?r|gas|aa|gs",
    "water": r"\w*water|aqueous|aq|liquid|potable|effluent|influent|leachate|w|w[gspwqul]|[gsdw]w|npw|h2o",
}
SOLIDS = ("tissue", "sediment", "soil", "sludge", "solids")


def controls(layout: Layout, site: Cells, sample: Cells, vouched: Bools) -> Bools:
    """Which rows are blanks, spikes and the like. `vouched` marks those whose site is known to be a real one."""
    typed = {column: Cells.of(layout.table, column) for column in layout.roles["sample_type"]}
    typed |= {column: Cells.of(layout.table, column) for column in layout.roles["is_qc"] if _is_worded(layout, column)}
    control, duplicate, routine = np.zeros((3, len(site)), bool)
    for column, types in typed.items():
        if key(column) == "type":  # Of the sample or of the site: only what is spelt out counts.
            control |= types.matching(_CONTROL_WORDS)
            continue
        spelt = types.changed(lambda text: " ".join(words(text)).replace("blank", " blank"))
        duplicate |= spelt.each(_FIELD_DUPLICATE.search)
        control |= spelt.each(_CONTROL_TYPE.search) | (spelt.each(_ANY_CONTROL.search) & ~duplicate)
        routine |= types.without_placeholders().filled()
    duplicate |= sample.matching(r"dup")
    control |= layout.saying("is_qc", marks.YES) & ~duplicate
    control |= layout.cells("medium").matching(r"^(?:wq|oaq|qc)$|blank|quality control")
    control |= sample.matching(_CONTROL_WORDS) & ~(vouched & site.matching(_CONTROL_WORDS))
    control |= site.matching(_CONTROL_WORDS) & ~vouched
    if layout.format.sample_parts:
        return control
    control |= _under_control_titles(layout)
    for column in filter(lambda name: _SPIKED.fullmatch(key(split_unit(name)[0])), layout.table.frame.columns):
        control |= layout.table.numbers(column) > 0
    for column in [*layout.unassigned(), *layout.roles["site"][1:], *layout.roles["sample"], *layout.roles["comment"]]:
        if not layout.format.name and holds_words(layout.table, column) and not _WHY.search(key(column)):
            control |= Cells.of(layout.table, column).matching(_CONTROL_ALONE)
    coded = site.matching(_CONTROL_NAME) & ~vouched
    suspect = sample.matching(_CONTROL_NAME) & ~sample.matching(_HEXADECIMAL)
    if suspect.any():
        rest = Cells.combined([site[suspect], sample[suspect]], lambda place, name: name.replace(place, "-"))
        coded[suspect] |= rest.matching(_CONTROL_NAME)
    # Where most names have such letters, they are a naming scheme, such as EB for East Branch.
    named = len(site[coded].distinct()) > (1 if coded.all() else 3) and 2 * coded.sum() > len(coded)
    return np.asarray(control | (coded & ~routine & (not named)))


def _is_worded(layout: Layout, column: str) -> bool:
    return bool(Cells.of(layout.table, column).matching(_CONTROL_WORDS).any())


def _titles_controls(text: str) -> bool:
    """Whether a title says that only blanks, spikes and the like follow."""
    spelt = " ".join(words(text)) + " "
    plain = re.match(r"(?:field )?(?:samples?|results?|data) and |(?:field )?duplicates? ", spelt)
    return bool(_CONTROL_TITLE.fullmatch(spelt) and re.search(r"blank|spike|control", spelt) and not plain)


def _under_control_titles(layout: Layout) -> Bools:
    """The rows of a sheet so titled, or those from such a title in a row of its own up to the next title."""
    frame = layout.table.frame
    if _titles_controls(layout.table.sheet):
        return np.ones(len(frame), bool)
    if frame.shape[1] < 2:
        return np.zeros(len(frame), bool)
    alone = np.flatnonzero(frame.iloc[:, 1].isna().to_numpy())
    alone = alone[frame.iloc[alone, 1:].isna().all(axis=1).to_numpy()]
    set_apart = np.diff(frame.index.to_numpy(), prepend=0)[alone] > 1
    texts = frame.iloc[alone, 0].astype("str").fillna("").tolist()
    titles = {
        int(row): _titles_controls(text)
        for row, text, apart in zip(alone, texts, set_apart, strict=True)
        if apart or key(text).endswith(("s", "control", "data"))  # "Field blank" alone is one sample with no result
    }
    return np.asarray(np.array([False, *titles.values()])[np.searchsorted([*titles], np.arange(len(frame)), "right")])


def medium_named(text: str) -> str:
    """One of the known media, or "".

    >>> medium_named("Groundwater"), medium_named("Fish Tissue"), medium_named("WG"), medium_named("Other")
    ('water', 'tissue', 'water', '')
    """
    spelt = " ".join(words(folded(text)))
    if re.search(r"\bpore ?water\b", spelt):
        return "water"
    for medium, pattern in _MEDIA.items():
        if any(len(found) > 3 or found in (key(text), "air") for found in re.findall(rf"\b(?:{pattern})\b", spelt)):
            return medium
    return ""
