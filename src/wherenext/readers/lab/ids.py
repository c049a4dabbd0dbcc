"""Which site and sample each row is of."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from wherenext.core.arrays import Bools
from wherenext.core.errors import WherenextError, listed
from wherenext.core.measurements import TEXT
from wherenext.core.names import key, words
from wherenext.readers.lab.cells import Cells
from wherenext.readers.lab.layout import Layout, usual_roles
from wherenext.readers.lab.places import located_by
from wherenext.readers.tables import Source, Table, read_table

Known: TypeAlias = Callable[[list[str]], Bools]
"""Says which of some ids are those of the campaign's sites."""

_DUPLICATE = (
    r"(?i)[ _(-]+(?:field )?(?:dupe?|duplicate|fd|rep|replicate)[ _-]?\d?\)?$|^(?:dupe?|duplicate)[ _-]+(?:of )?"
)
_ISSUED = r"R\d+[A-Z]{3}-\d\d"
_LOOKED_AT = 20_000


def matched(ids: Cells, known: Known | None) -> tuple[Cells, Bools]:
    """Ids as the campaign spells them, and which rows have one. Case, or a duplicate's mark, makes no difference."""
    texts = ids.texts
    # Our own exports put an apostrophe before an id that a spreadsheet would take for a formula.
    plain = texts.str.replace(_DUPLICATE, "", regex=True).str.removeprefix("'")
    if known is None:
        return Cells(ids.codes, texts.mask(plain.isin(texts) & (plain != ""), plain)), ids.filled()
    found = np.array(known(texts.tolist()), bool)
    for spell in (str, str.upper, str.lower, str.title):
        left = np.flatnonzero(~found)
        tried = [spell(text) for text in plain.iloc[left].tolist()]
        if tried and (hits := np.asarray(known(tried), bool)).any():
            texts = texts.copy()
            texts.iloc[left[hits]] = np.array(tried, object)[hits]
            found[left[hits]] = True
    return Cells(ids.codes, texts), found[ids.codes]


def read_ids(layout: Layout, known: Known | None) -> tuple[Cells | None, Cells]:
    """Each row's site, or None if the table names none, and its sample. Settles the layout's site column."""
    table, crosswalk = layout.table, layout.options.ids
    column = _site_column(layout, known)
    samples = [each for each in layout.roles["sample"] if each != column]
    sample = Cells.of(table, next(iter(samples), None)).without_placeholders()
    if layout.format.sample_parts and "sample" not in layout.options.columns:
        sample = _joined(table, layout.format.sample_parts, "/")
    layout.roles["site"] = [column, *(each for each in layout.roles["site"] if each != column)] if column else []
    site = Cells.of(table, column) if column else None
    if known and site and layout.format.site_parts and not matched(site, known)[1].any():
        site = _composite(layout, known) or site
    if site and not site.filled().all():
        site = site.where(site.filled(), sample)
    if crosswalk and (found := _looked_up(layout)):
        bottles, mapped = found
        site = mapped.where(mapped.filled(), site or bottles)
        sample = sample.where(sample.filled() | ~mapped.filled(), bottles)
    return _by_field_sheet(layout, site, sample, known) if known and layout.options.issued else (site, sample)


def _by_field_sheet(layout: Layout, site: Cells | None, sample: Cells, known: Known) -> tuple[Cells | None, Cells]:
    """Give a row with one of the campaign's own sample ids its site, unless the row names another of its sites."""
    issued = layout.options.issued
    written = Cells.same("", len(sample))
    for column in dict.fromkeys([*layout.roles["sample"], *layout.roles["site"]]):
        cells = Cells.of(layout.table, column)
        written = written.where(written.filled(), cells.where(cells.matching(_ISSUED), written))
    own, found = matched(written, lambda ids: np.array([each in issued for each in ids], bool))
    if not found.any():
        return site, sample
    meant = own.changed(lambda text: issued.get(text, ""))
    named, is_site = matched(site or written, known)
    # A spreadsheet turns 007 into 7, which may be another site's id.
    numbers = [pd.to_numeric(cells.texts, errors="coerce").to_numpy(float)[cells.codes] for cells in (named, meant)]
    follow = found & (~is_site | (numbers[0] == numbers[1]))
    return meant.where(follow, site or sample), written.where(found, sample)


def _looked_up(layout: Layout) -> tuple[Cells, Cells] | None:
    """The column with the most of the crosswalk's ids, and the site of each."""
    sites = {bottle.lower(): site for bottle, site in layout.options.ids.items()}
    # Small whole numbers are in many columns, so the columns that are named for ids come first.
    for columns in ([*layout.roles["sample"], *layout.roles["site"]], layout.unassigned()):
        bottles = {column: Cells.of(layout.table, column) for column in columns}
        mapped = {column: cells.changed(lambda text: sites.get(text.lower(), "")) for column, cells in bottles.items()}
        best = max(mapped, key=lambda column: int(mapped[column].filled().sum()), default=None)
        if best and mapped[best].filled().any():
            layout.roles["sample"].append(best)
            return bottles[best], mapped[best]
    return None


def _site_column(layout: Layout, known: Known | None) -> str | None:
    table = layout.table
    named = [column for column in layout.roles["site"] if column in table.frame.columns]
    samples = [column for column in layout.roles["sample"] if column in table.frame.columns]
    spare = [column for column in layout.unassigned() if column in table.frame.columns]
    vague = [column for column in spare if (words(column) or [""])[-1] in ("id", "identifier") or key(column) == "name"]
    if known is None or "site" in layout.options.columns:
        return next(iter([*named, *(column for column in vague if key(column) == "id"), *samples, *vague]), None)
    if (
        named
        and (key(named[0]) == "siteid" or layout.format.name)
        and matched(Cells.of(table, named[0]), known)[1].any()
    ):
        return named[0]
    for columns in (named, samples + vague, [column for column in spare if column not in vague]):
        # A column of small numbers matches numbered sites by chance.
        by_chance = columns is not named and bool(named or not set(columns) <= {*samples, *vague})
        holding = _holding_ids(table, columns, known, by_chance)
        if len(holding) > 1:
            raise WherenextError(
                f"{table.name}: the columns {listed(repr(column) for column in holding)} all hold ids of sites, and "
                "they disagree. Choose one with --column site=NAME."
            )
        if holding:
            return holding[0]
    # Ids of samples that are no site's say less than the coordinates beside them.
    located = bool(located_by(layout)) and not layout.options.ids
    return next(iter(named if located else [*named, *samples, *vague]), None)


def _holding_ids(table: Table, columns: list[str], known: Known, by_chance: bool) -> list[str]:
    """The column with the most of the campaign's ids, and any others that contradict it."""
    head = Table(table.name, table.frame.iloc[:: 1 + len(table.frame) // _LOOKED_AT])
    found = {}
    for column in columns:
        cells = Cells.of(head, column)
        sites, hits = matched(cells, known)
        if hits.any() and not (by_chance and all(re.fullmatch(r"[\d.]{1,4}", text) for text in sites[hits].distinct())):
            found[column] = (sites.array(), hits)
    ranked = sorted(found, key=lambda column: -found[column][1].sum())
    if not ranked:
        return []
    best, best_hits = found[ranked[0]]

    def contradicts(sites: Any, hits: Bools) -> bool:
        return bool(2 * hits.sum() > best_hits.sum() and ((sites != best) & hits & best_hits).any())

    return [ranked[0], *(column for column in ranked[1:] if contradicts(*found[column]))]


def _joined(table: Table, names: list[str], mark: str) -> Cells:
    parts = [Cells.of(table, table.column(name)) for name in names]
    return Cells.combined(parts, lambda *texts: mark.join(filter(None, texts)))


def _composite(layout: Layout, known: Known) -> Cells | None:
    """Site ids that the campaign made by joining several of the file's columns."""
    names = layout.format.site_parts
    for parts in (names, names[:-1], [names[0], names[-1]]):
        joined = _joined(layout.table, parts, "\n")
        for mark in ("_", "-", ":", "/", " ", "|", ""):
            sites = Cells(joined.codes, joined.texts.str.replace("\n", mark).astype(TEXT))
            if np.any(known(sites.texts.tolist())):
                return sites
    return None


def read_crosswalk(source: Source, known: Known | None) -> dict[str, str]:
    """The site of each bottle or laboratory id, from a table with a column of each."""
    table = read_table(source)
    columns = list(table.frame.columns)
    roles = {column: dict(usual_roles(column)) for column in columns}
    named = sorted((column for column in columns if "site" in roles[column]), key=lambda column: roles[column]["site"])
    holding = (
        (_holding_ids(table, named, known, False) or _holding_ids(table, columns, known, False)) if known else named
    )
    if not holding or len(columns) < 2:
        raise WherenextError(
            f"{table.name} must have a column of the campaign's site ids (such as site_id) and one of the "
            f"laboratory's ids (such as sample_id). Its columns: {listed(columns)}."
        )
    others = [column for column in columns if column != holding[0]]
    bottles = [column for column in others if roles[column].keys() & {"sample", "site"}]
    bottles = bottles or [column for column in others if not roles[column]][:1]
    sites = pd.Series(matched(Cells.of(table, holding[0]), known)[0].array(), table.frame.index)
    pairs = pd.concat([pd.DataFrame({"bottle": table.text(column), "site": sites}) for column in bottles or others[:1]])
    pairs = pairs[(pairs != "").all(axis=1)].drop_duplicates()
    twice = pairs[pairs["bottle"].str.lower().duplicated(keep=False)]
    if len(twice):
        clash = twice[twice["bottle"].str.lower() == twice["bottle"].iloc[0].lower()]
        raise WherenextError(
            f"{table.name}, rows {listed(clash.index)}: {clash['bottle'].iloc[0]} is given to the sites "
            f"{listed(clash['site'])}. Keep one."
        )
    return dict(zip(pairs["bottle"], pairs["site"], strict=True))
