"""From a long or a wide table to entries: one for each result that it reports, still as text."""

import re
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from wherenext.core.analytes import identify, is_built_in
from wherenext.core.arrays import Ints
from wherenext.core.errors import WherenextError, listed
from wherenext.core.headings import VALUE, Heading, read_heading, split_unit
from wherenext.core.measurements import RESULT
from wherenext.core.names import key
from wherenext.core.target import Target
from wherenext.core.units import known_unit, medium_of_unit, shift
from wherenext.readers.lab.cells import Cells, combinations
from wherenext.readers.lab.content import (
    analyte_column,
    holds_flags,
    holds_only_flags,
    holds_results,
    holds_units,
    holds_yes_or_no,
    likely_roles,
    unit_in_title,
)
from wherenext.readers.lab.layout import Layout, NotResults
from wherenext.readers.tables import Table

LIMITS = ("detection_limit", "reporting_limit", "upper_limit")
_PARTS = (VALUE, "unit", "qualifier", "detected", "censored", *LIMITS)
_NEVER_MEASURED = re.compile(
    r"probability|rank|round|cost|x|y|easting|northing|fid|objectid|index|row|col|unnamed\d+|"
    r"trip|stop|random|backup(?:for|\d)|(?:leg|away)(?:km|min|cells)"
)

Block = dict[str, list[str]]
"""The columns that hold each part of one analyte's results."""


@dataclass
class Entries:
    lines: Ints
    """Each entry's position in the table."""
    parts: dict[str, Cells]
    qualifiers: list[Cells]
    long: bool

    def __getitem__(self, part: str) -> Cells:
        return self.parts[part]


def read_entries(layout: Layout, target: Target) -> Entries:
    table = layout.table
    if not layout.roles["analyte"] and not layout.roles["cas"] and (found := analyte_column(layout, target)):
        layout.roles["analyte"] = [found]
    named = [column for column in layout.unassigned() if target.reading(identify(heading(column, target).name).name)]
    long = bool(layout.roles["analyte"] or layout.roles["cas"]) and bool(layout.roles[VALUE] or not named)
    blocks = {"": _long_block(layout)} if long else _wide_blocks(layout, target)
    if not blocks:
        wanted = "a column `result`" if target.names == (RESULT,) else f"a column for {listed(target.names)}"
        also = ", or a column `result`" if len(target.names) == 1 and target.names != (RESULT,) else ""
        raise NotResults(
            f"{table.name} has no results for the target. It needs {wanted}{also}, or columns for analyte and result "
            f"(name them with --column analyte=NAME --column value=NAME). Its columns: {listed(table.header, 20)}."
        )
    for block in blocks.values():
        _sort_out_flags(table, block)
    read = [_read_block(layout, name, block, target) for name, block in blocks.items()]
    parts = {part: Cells.stacked([each[part] for each in read]) for part in read[0]}
    qualifiers = [
        Cells.stacked([Cells.of(table, next(iter(block["qualifier"][at:]), None)) for block in blocks.values()])
        for at in range(max(len(block["qualifier"]) for block in blocks.values()))
    ]
    return Entries(np.tile(np.arange(len(table.frame)), len(blocks)), parts, qualifiers, long)


def _sort_out_flags(table: Table, block: Block) -> None:
    """A column of yes and no under a name such as <MDL holds no limit, but says which results are below it."""
    for limit, (sign, part) in product(LIMITS[:2], (("<", "censored"), (">", "detected"))):
        flags = [column for column in block[limit] if sign in column and holds_yes_or_no(table, column)]
        block[limit], block[part] = [column for column in block[limit] if column not in flags], block[part] + flags


def heading(column: str, target: Target) -> Heading:
    """As `read_heading`, but a target such as `water_level > 3` keeps its column's name whole."""
    (name, unit), apart = split_unit(column), read_heading(column)
    readings = [apart] * (apart.part != VALUE) + [Heading(column), Heading(name, VALUE, unit)]
    return next((each for each in readings if each.name and target.reading(identify(each.name).name)), apart)


def _long_block(layout: Layout) -> Block:
    table, roles = layout.table, layout.roles
    likely_values: list[str] = []
    for column in layout.unassigned() if not layout.format.name else ():
        for role in likely_roles(table, column) or ["qualifier"] * holds_flags(table, column):
            (likely_values if role == VALUE else roles[role]).append(column)
    spare = [column for column in layout.unassigned() if column in table.frame.columns]
    block = {part: list(roles[part]) for part in _PARTS}
    if not layout.format.name:
        block["unit"] = block["unit"] or [column for column in spare if holds_units(table, column)]
    if not block[VALUE]:
        # A column with one cell that is not understood is still the likelier one, and must not lose to a limit.
        numeric = [column for column in spare if holds_results(table, column) or _has_signs(table, column)]
        signed = [each for each in numeric if _has_signs(table, each) or holds_results(table, each, censored=True)]
        block[VALUE] = signed or likely_values or numeric
        if len(block[VALUE]) != 1:
            error = WherenextError if numeric else NotResults
            raise error(
                f"{table.name}: it is not clear which column holds the results. Name it with --column value=NAME. "
                f"{'These could: ' + listed(block[VALUE]) if numeric else 'Its columns: ' + listed(table.header, 20)}."
            )
    _check_values_agree(table, block[VALUE])
    if not layout.format.name:
        # The same results as text may have the signs that a column of numbers has lost.
        worded = [*block[VALUE][1:], *(column for column in spare if _repeats(table, column, block[VALUE][0]))]
        block["qualifier"] += [column for column in worded if holds_results(table, column, censored=True)]
    return block


def _repeats(table: Table, column: str, values: str) -> bool:
    if "result" in key(column):
        return True
    if values not in table.frame.columns or not _has_signs(table, column):
        return False
    bare = pd.to_numeric(table.text(column).str.extract(r"([\d.]+)")[0], errors="coerce")
    return bool((bare == table.numbers(values)).mean() > 0.5)


def _has_signs(table: Table, column: str) -> bool:
    cells = Cells.of(table, column)
    return bool(cells.matching(r"^<").any() and cells.matching(r"^<? ?[\d.,]+$").any())


def _check_values_agree(table: Table, columns: list[str]) -> None:
    """Two columns of results, such as a raw and a final one, must not be chosen between silently."""
    for other in columns[1:]:
        if {columns[0], other} <= set(table.frame.columns) and split_unit(columns[0])[1] == split_unit(other)[1]:
            first, second = table.numbers(columns[0]), table.numbers(other)
            differ = np.abs(first - second) > 0.05 * np.abs(first)
            if differ.any():
                raise WherenextError(
                    f"{table.name}, {table.rows(differ)}: the columns '{columns[0]}' and '{other}' give different "
                    "results. Choose one with --column value=NAME."
                )


def _wide_blocks(layout: Layout, target: Target) -> dict[str, Block]:
    """The columns of each analyte. A part with no analyte in its name goes with its neighbour, or with all."""
    table = layout.table
    shared = {column: part for part in _PARTS for column in layout.roles[part]}
    spare = set(layout.unassigned())
    blocks: dict[str, Block] = defaultdict(lambda: {part: [] for part in _PARTS})
    loose: list[tuple[int, str, str]] = []
    owners: dict[int, str] = {}
    latest: dict[str, str] = {}
    last = ""
    headings = {column: heading(column, target) for column in table.header if column in spare or column in shared}
    valued = {key(each.name): each.name for each in headings.values() if each.part == VALUE and each.name}
    for at, column in enumerate(table.header):
        if column not in headings:
            continue
        name, part, _ = headings[column]
        if column in shared and not target.reading(name):
            name, part = "", shared[column]
        elif name and not target.reading(identify(name).name) and not is_built_in(identify(name).name):
            name, part = _part_of(table, column, headings[column], valued)
            # Its name is not that of a part, so it is taken to be of one analyte only: the one before it.
            name = name or (last if not column.startswith("column ") and part != "unit" else "")
        if part == VALUE and not name and column == layout.column(VALUE):
            name = RESULT
        if not name:
            loose.append((at, part, column))
            continue
        # PFOS-RMK goes with PFOS-VA, but a second column of values is a second result.
        label = latest.get(key(name), name)
        label = latest[key(name)] = f"{name}\0{at}" if part == VALUE and blocks[label][VALUE] else label
        blocks[label][part].append(column)
        if part == VALUE:
            owners[at] = label
            last = name if target.reading(identify(name).name) or name == RESULT or _is_analyte(table, column) else last
    kept = _measured(layout, target, blocks)
    owners = {at: label for at, label in owners.items() if label in kept}
    for part in _PARTS[1:]:
        columns = {at: column for at, other, column in loose if other == part}
        for at, owner in _owned(list(columns), list(owners)):
            kept[owners[owner]][part].append(columns[at])
    return kept


def _part_of(table: Table, column: str, read: Heading, valued: dict[str, str]) -> tuple[str, str]:
    """The analyte ("" if it names none) and the part of a column such as PFOS_NARS_FLAG, PFOSCen or Data Flag."""
    if read.part != VALUE and key(read.name) in valued:
        return read.name, read.part
    spelt = key(read.name)
    ends = (end for cut in range(1, len(spelt) - 1) for end in (spelt[:-cut], spelt[cut:]))
    owner = next((valued[end] for end in ends if end in valued), "")
    if owner and spelt == f"d{key(owner)}" and holds_yes_or_no(table, column):  # as EPA's ProUCL has it
        return owner, "detected"
    if read.part != VALUE and owner:
        return owner, read.part
    roles = likely_roles(table, column, key(column).replace(key(owner), "", 1))
    roles = [role for role in roles if role in _PARTS[1:]] or ["qualifier"] * holds_only_flags(table, column)
    roles = roles or ["unit"] * holds_units(table, column)
    return (owner, roles[0]) if roles else (read.name, read.part)


def _is_analyte(table: Table, column: str) -> bool:
    name, _, unit = read_heading(column)
    unit = unit or table.units.get(column, "")
    return bool(medium_of_unit(unit)) or is_built_in(identify(name).name) or holds_results(table, column, censored=True)


def _owned(parts: list[int], values: list[int]) -> list[tuple[int, int]]:
    """Which columns of values each nameless part belongs to, all by position."""
    if not parts or not values or not any(values[0] < at < values[-1] for at in parts):
        return list(product(parts, values))
    comes_first = parts[0] == values[0] - 1
    owners = [bisect(values, at) - (not comes_first) for at in parts]
    return [
        (at, owner)
        for at, own in zip(parts, owners, strict=True)
        for owner in ([values[own]] if 0 <= own < len(values) else values)
    ]


def _measured(layout: Layout, target: Target, blocks: dict[str, Block]) -> dict[str, Block]:
    """The blocks that hold results, or none if the target is answered by none of them."""
    table = layout.table
    blocks = {label: block for label, block in blocks.items() if block[VALUE]}
    named = {label for label in blocks if label != RESULT and target.reading(identify(label.split("\0")[0]).name)}
    if not named and RESULT not in blocks:
        return {}
    if not named and len(target.names) > 1 and RESULT not in target.names:
        raise WherenextError(
            f"{table.name} has one column of results, but the target reads {listed(target.names)}. Give a column for "
            "each, or a column that names the analyte."
        )
    plain = RESULT in target.names or not named

    def measured(label: str, block: Block) -> bool:
        column = block[VALUE][0]
        if label == RESULT or label in named:
            return plain or label in named
        if _NEVER_MEASURED.fullmatch(key(label)) or not holds_results(table, column):
            return False
        unit = read_heading(column).unit or table.units.get(column, "")
        return (
            not plain or bool(medium_of_unit(unit) or block["qualifier"]) or holds_results(table, column, censored=True)
        )

    return {label: block for label, block in blocks.items() if measured(label, block)}


def _read_block(layout: Layout, label: str, block: Block, target: Target) -> dict[str, Cells]:
    table = layout.table
    first = {part: next(iter(block[part]), None) for part in _PARTS}
    parts = {part: Cells.of(table, first[part]) for part in (VALUE, "detected", "censored", *LIMITS)}
    for column in block[VALUE][1:]:
        if split_unit(column)[1] == split_unit(block[VALUE][0])[1]:
            parts[VALUE] = parts[VALUE].where(parts[VALUE].filled(), Cells.of(table, column))
    parts["unit"] = _units(table, block["unit"], first[VALUE], target)
    if not parts["unit"].filled().any():
        parts["unit"] = Cells.same(unit_in_title(table), len(table.frame))
    for limit in LIMITS:
        parts[f"{limit}_unit"] = _units(table, layout.roles.get(f"{limit}_unit", [])[:1], first[limit], target)
    parts["analyte"] = Cells.same(label.split("\0")[0], len(table.frame)) if label else layout.cells("analyte")
    parts["cas"] = Cells.same("", len(table.frame)) if label else layout.cells("cas")
    return parts


def _units(table: Table, columns: list[str], of: str | None, target: Target) -> Cells:
    """The unit in a column of units, or else in the heading or under it. Several columns of units must agree."""
    headed = (heading(of, target).unit or table.units.get(of, "")) if of else ""
    stated = [Cells.of(table, column).without_placeholders() for column in columns]
    if not stated:
        return Cells.same(headed, len(table.frame))
    for units in combinations([*stated, Cells.same(headed, len(table.frame))])[1]:
        given = [unit for unit in units if known_unit(unit)]
        if any(shift(unit, given[0]) != 0 for unit in given):
            sources = listed(f"'{column}'" for column in [*columns, *([of] if headed else [])])
            raise WherenextError(
                f"{table.name}: the units in {sources} disagree ({' and '.join(given)}). Choose the column of units "
                "with --column unit=NAME, or go by the heading with --column unit=."
            )

    def plainest(*units: str) -> str:
        return max((*units, headed), key=lambda unit: (bool(medium_of_unit(unit)), bool(known_unit(unit)), bool(unit)))

    return Cells.combined(stated, lambda *units: units[0] if len(units) == 1 and units[0] else plainest(*units))
