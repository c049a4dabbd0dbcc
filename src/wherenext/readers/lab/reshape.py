"""Tables that must be put into another shape first: two rows of headings, samples across the page, split sheets."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wherenext.core.analytes import identify
from wherenext.core.headings import VALUE, read_heading, split_unit
from wherenext.core.measurements import TEXT
from wherenext.core.names import key
from wherenext.core.target import Target
from wherenext.core.units import known_unit
from wherenext.readers.formats.header import unique_names
from wherenext.readers.lab.cells import Cells
from wherenext.readers.lab.content import analyte_column, holds_flags, holds_results
from wherenext.readers.lab.ids import Known, matched
from wherenext.readers.lab.layout import Layout, lay_out, usual_roles
from wherenext.readers.lab.marks import NON_DETECT, phrase
from wherenext.readers.tables import Table

_OF_A_SAMPLE = ("site", "sample", "date", "time", "medium", "sample_type", "lon", "lat")
_CRITERION = re.compile(r".*(mcl|limit|standard|criteri|guideline|actionlevel|screening|method|dilution).*|df|rsl")
_STANDARD = re.compile(r"(us|epa|usepa|state|who)?(mcl|rsl|standard|criteri\w+|guideline|(action|screening)level)s?")
_LIMITS = {"detection_limit": "MDL", "reporting_limit": "RL"}
_MOST_HEADING_ROWS = 30


def reshaped(layout: Layout, others: Sequence[Layout], target: Target, known: Known | None) -> Layout:
    """The layout of the table as a long or a wide one, with all that is known of each sample in its own row."""
    if not len(layout.table.frame):
        return layout
    table = _filled_down(layout) or _samples_across(layout, target, known)
    table = table or _two_rows_of_headings(layout.table, target)
    if table is not None:
        layout = lay_out(table, target, layout.options)
    if (table := _limits_in_rows(layout)) is not None:
        layout = lay_out(table, target, layout.options)
    for other in others:
        table = _with_sample_sheet(layout, other)
        layout = layout if table is None else lay_out(table, target, layout.options)
    return layout


def _filled_down(layout: Layout) -> Table | None:
    """A long table that names each sample only in the first of its rows, as merged cells do."""
    frame = layout.table.frame
    about = [column for role in _OF_A_SAMPLE for column in layout.roles[role] if column in frame.columns]
    ids = [column for column in about if column in layout.roles["site"] + layout.roles["sample"]]
    analyte = layout.column("analyte")
    if layout.format.name or not ids or analyte not in frame.columns or not layout.roles[VALUE]:
        return None
    starts = frame[ids].notna().any(axis=1).to_numpy()
    sample = np.cumsum(starts)
    # An analyte that comes twice belongs to another, nameless sample.
    if 2 * starts.sum() > len(starts) or not starts[0] or frame[[analyte]].assign(_=sample).dropna().duplicated().any():
        return None
    return replace(
        layout.table, frame=frame.assign(**{column: frame[column].groupby(sample).ffill() for column in about})
    )


def _limits_in_rows(layout: Layout) -> Table | None:
    """A wide table whose first or last rows give limits or standards: the limits as columns, and no such rows."""
    table = layout.table
    if layout.format.name or layout.roles["analyte"]:
        return None
    limits, counts, most = {}, [0, 0], min(len(table.frame) - 1, _MOST_HEADING_ROWS)
    for end, positions in enumerate((range(most), range(-1, -most - 1, -1))):
        for row in (_row(table, at) for at in positions):
            label = next(filter(None, row), "")
            part = next((_LIMITS[role] for role, _ in usual_roles(label) if role in _LIMITS), None)
            if not part and not _STANDARD.fullmatch(key(label)):
                break
            counts[end] += 1
            for column, cell in zip(table.header, row, strict=True) if part else ():
                if cell not in ("", label) and (read := read_heading(column)).name and read.part == VALUE:
                    limits[f"{read.name} {part}"] = cell
    if not any(counts):
        return None
    limits = {name: cell for name, cell in limits.items() if name not in table.header}
    frame = table.frame.iloc[counts[0] : len(table.frame) - counts[1]]
    frame = pd.concat([frame, pd.DataFrame(limits, frame.index, dtype=TEXT)], axis=1)
    return replace(table, frame=frame, header=(*table.header, *limits))


def _written(column: str) -> str:
    """A heading without what was added to make it unique."""
    return re.sub(r"^column \d+$| \(\d+\)$", "", column)


def _is_part(text: str) -> bool:
    return bool(text) and not read_heading(text).name


def _spread(row: Sequence[str], width: int) -> list[str]:
    """A row whose merged cells each fill all their columns."""
    cells = pd.Series([cell.strip() or None for cell in [*row, *[""] * width][:width]], dtype=object)
    return list(cells.ffill().fillna(""))


def _row(table: Table, position: int) -> list[str]:
    cells = table.frame.iloc[position]
    return [cell.strip() if isinstance(cell := cells.get(column), str) else "" for column in table.header]


def _two_rows_of_headings(table: Table, target: Target) -> Table | None:
    """Analytes in one row, and under each its result, qualifier and limit, or its unit."""
    header = [_written(column) for column in table.header]
    pairs = [(row, header, table.frame) for row in table.above[::-1][:3]]
    if len(table.frame) > 1:
        pairs.append((header, _row(table, 0), table.frame.iloc[1:]))
    for upper, lower, frame in pairs:
        spread = _spread(upper, len(header))
        parts = [_is_part(cell) or bool(known_unit(cell)) for cell in lower]
        named = (read_heading(name).name for name, part in zip(spread, parts, strict=True) if part)
        if any(cell[:1].isdigit() for cell in lower) or not any(target.reading(identify(name).name) for name in named):
            continue
        if all(phrase(cell) & NON_DETECT for cell, part in zip(lower, parts, strict=True) if part):
            continue  # a row of results that are all ND
        own = [*upper, *[""] * len(header)]
        names = unique_names(
            [f"{spread[at]} {cell}" if parts[at] else cell or own[at] for at, cell in enumerate(lower)]
        )
        renamed = dict(zip(table.header, names, strict=True))
        return replace(
            table,
            frame=frame.rename(columns=renamed),
            header=tuple(names),
            units={renamed[column]: unit for column, unit in table.units.items()},
            empty_columns=tuple(renamed[column] for column in table.empty_columns),
        )
    return None


def _samples_across(layout: Layout, target: Target, known: Known | None) -> Table | None:
    """A row for each analyte and a column, or a group of columns, for each sample."""
    table = layout.table
    if layout.format.name or len(table.frame) > 5000 or "value" in layout.options.columns:
        return None
    down = [column for column in table.frame.columns[:4] if _holds_analyte(table, column, target)]
    beside = [column for role in ("site", "sample") for column in layout.roles[role] if column in table.frame.columns]
    if not down or (beside and len(layout.roles[VALUE]) == 1):
        return None
    if any(column != down[0] and table.frame[column].notna().mean() > 0.5 for column in beside):
        return None
    if known and any(matched(Cells.of(table, column), known)[1].mean() > 0.5 for column in table.frame.columns[:4]):
        return None
    start = _first_analyte_row(table, down[0])
    rows = [*table.above, [_written(column) for column in table.header], *(_row(table, at) for at in range(start))]
    rows = [[cell.strip() for cell in [*row, *[""] * len(table.header)][: len(table.header)]] for row in rows]
    headings = max(rows[len(table.above) :], key=lambda row: sum(bool(usual_roles(cell)) for cell in row))
    headings = [cell or _written(column) for cell, column in zip(headings, table.header, strict=True)]
    body = replace(table, frame=table.frame.iloc[start:])
    first = table.header.index(down[0])
    blocks, shared = _sample_columns(body, headings, first)
    labelled = _labelled_rows(rows, min(blocks, default=0))
    site_row = _site_row(rows, labelled, list(blocks), known)
    if site_row is None and known is None and (layout.roles["analyte"] or analyte_column(layout, target)):
        named = "analyte" in dict(usual_roles(headings[first])) or not headings[first]
        site_row = headings if named and not any(usual_roles(headings[at]) for at in blocks) else None
    if site_row is None:
        return None
    labelled = {role: row for role, row in labelled.items() if row is not site_row} | {"site": site_row}
    parts = []
    for at, own in blocks.items():
        named_columns = {"analyte": down[0], **shared, **own}
        columns = {name: body.frame.get(column) for name, column in named_columns.items()}
        about: dict[str, object] = {role: row[at] or None for role, row in labelled.items()}
        if unit := table.units.get(table.header[at]) or (_is_part(headings[at]) and read_heading(headings[at]).unit):
            about["unit"] = unit
        if about["site"]:
            parts.append(pd.DataFrame(about | columns, body.frame.index, dtype=TEXT))
    return (
        Table(table.name, pd.concat(parts).sort_index(kind="stable"), table.sheet, table.separator) if parts else None
    )


def _holds_analyte(table: Table, column: str, target: Target) -> bool:
    if table.frame[column].dtype.kind != "O" or table.frame[column].dtype.name == "geometry":
        return False
    return any(target.reading(identify(split_unit(name)[0]).name) for name in Cells.of(table, column).distinct()[:1000])


def _first_analyte_row(table: Table, column: str) -> int:
    """How many rows under the header still describe the samples."""
    start = 0
    for at in range(min(len(table.frame) - 1, _MOST_HEADING_ROWS)):
        row = _row(table, at)
        label = next(filter(None, row[: table.header.index(column) + 4]), "")
        titled = {"cas", "unit"} <= {role for cell in row for role, _ in usual_roles(cell)}
        if usual_roles(label) or titled or any(_is_part(cell) and read_heading(cell).part == VALUE for cell in row):
            start = at + 1
    return start


def _sample_columns(table: Table, headings: list[str], first: int) -> tuple[dict[int, dict[str, str]], dict[str, str]]:
    """The columns of each sample, by the position of its values, and the columns that all samples share."""
    blocks: dict[int, dict[str, str]] = {}
    shared: dict[str, str] = {}
    for at, (heading, column) in enumerate(zip(headings, table.header, strict=True)):
        roles = dict(usual_roles(heading)) if heading else {}
        flags = holds_flags(table, column) and VALUE not in roles
        if at == first:
            continue
        if flags or (roles and VALUE not in roles and not roles.keys() & set(_OF_A_SAMPLE)):
            (blocks[max(blocks)] if blocks else shared)["qualifier" if flags else heading] = column
        elif at > first and not _CRITERION.fullmatch(key(heading)) and (VALUE in roles or holds_results(table, column)):
            blocks[at] = {"result": column}
    return blocks, shared


def _labelled_rows(rows: list[list[str]], first_sample: int) -> dict[str, list[str]]:
    """The rows above the results that say something of each sample, by the role that their label names."""
    found = [
        (rank, role, row)
        for row in rows
        for label in row[:first_sample]
        for role, rank in usual_roles(label)
        if role in _OF_A_SAMPLE
    ]
    return {role: row for _, role, row in sorted(found, key=lambda each: -each[0])}


def _site_row(
    rows: list[list[str]], labelled: dict[str, list[str]], samples: list[int], known: Known | None
) -> list[str] | None:
    if known is None or not samples:
        return labelled.get("site") or labelled.get("sample")

    def hits(row: list[str]) -> int:
        cells = Cells(np.arange(len(samples)), pd.Series([row[at] for at in samples], dtype=TEXT))
        found = matched(cells, known)[1]
        by_chance = not any(row is each for each in labelled.values()) and not cells[found].matching("[a-z]").any()
        return 0 if by_chance and not found.all() else int(found.sum())

    best = max([*(labelled[role] for role in ("site", "sample") if role in labelled), *rows], key=hits)
    return best if hits(best) else labelled.get("site") or labelled.get("sample")


def _with_sample_sheet(layout: Layout, other: Layout) -> Table | None:
    """The table with the site, date, medium and type that another sheet gives for each of its samples."""
    table = layout.table
    lacking = [role for role in _OF_A_SAMPLE[:6] if role != "sample" and not layout.roles[role] and other.roles[role]]
    pairs = [(ours, theirs) for ours in layout.roles["sample"] if (theirs := other.table.column(ours))]
    if not lacking or not pairs or pairs[0][0] in table.empty_columns:
        return None
    ours, theirs = table.text(pairs[0][0]), other.table.text(pairs[0][1])
    added = {}
    for column in (other.roles[role][0] for role in lacking):
        if column in other.table.frame.columns and column not in table.header:
            values = other.table.text(column).set_axis(theirs)
            added[column] = ours.map(values[(values.index != "") & ~values.index.duplicated()]).astype(TEXT)
    added = {column: cells for column, cells in added.items() if cells.notna().any()}
    return replace(table, frame=table.frame.assign(**added), header=(*table.header, *added)) if added else None
