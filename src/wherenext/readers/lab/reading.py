"""One table of results, read: its measurements, and the fate of each entry."""

from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from wherenext.core import measurements as states
from wherenext.core.analytes import cas_number, fraction_of, identify, is_lab_standard
from wherenext.core.arrays import Bools, Ints
from wherenext.core.errors import WherenextError, listed
from wherenext.core.headings import split_unit
from wherenext.core.measurements import RESULT, TEXT, measurements_of
from wherenext.core.names import key
from wherenext.core.target import Target
from wherenext.core.units import known_unit, shift, split_form, with_form
from wherenext.readers.formats.dates import UNSETTLED, date_order, read_date, read_time
from wherenext.readers.lab import account, marks
from wherenext.readers.lab.amounts import EMPTY, STATES, Amounts, read_amounts
from wherenext.readers.lab.cells import Cells, combinations
from wherenext.readers.lab.content import date_column
from wherenext.readers.lab.entries import Entries, read_entries
from wherenext.readers.lab.fit import Analytes, fit_to_target
from wherenext.readers.lab.ids import Known, matched, read_ids
from wherenext.readers.lab.layout import Layout, NoResults, NotResults
from wherenext.readers.lab.places import row_positions
from wherenext.readers.lab.screening import controls


@dataclass
class Reading:
    layout: Layout
    site: Cells
    """For each row of the table."""
    named: bool
    recognised: bool
    """Whether any of its sites is the campaign's."""
    lines: Ints
    fates: Ints
    measurements: pd.DataFrame
    """Indexed by entry."""
    answered: set[str]
    """The target's names for which it has results."""
    notes: list[str]


def read_table_of_results(layout: Layout, target: Target, known: Known | None) -> Reading:
    table = layout.table
    if not len(table.frame):
        raise NoResults(f"{table.name} has column names but no rows of results.")
    written, sample = read_ids(layout, known)
    named = written is not None
    written = written or _from_positions(layout)
    entries = read_entries(layout, target)
    analytes = _analytes(layout, entries, target)
    lines = entries.lines
    site, vouched = matched(written, known)
    recognised = bool(vouched.any())
    if (written.texts.str.lower() != site.texts.str.lower()).any():  # A duplicate is a sample of its own.
        sample = sample.where(sample.filled() | (written.array() == site.array()), written)
    if known is None:
        vouched = vouched & layout.cells("lat").filled() | (
            key(layout.column("site") or "") == "siteid" and not entries.long
        )
    amounts = read_amounts(layout, entries)
    control = controls(layout, site, sample, vouched)[lines] | analytes.name.each(is_lab_standard)
    control |= amounts.unit.matching(r"% ?rec|^(?:%r|rpd)$|recovery")
    wanted = analytes.wanted & ~control
    _settle_words(layout, entries, analytes, amounts, wanted, target)
    usable = wanted & ~amounts.are(EMPTY) & ~amounts.are(states.REJECTED)
    units = _units(layout, lines, analytes, amounts)
    amounts.take_negatives_as_limits(units)
    fit = fit_to_target(layout, target, analytes, units, amounts.value, lines, usable)
    placeless = ~site.filled()[lines]
    left_out = {
        account.QUALITY_CONTROL: control,
        account.ANOTHER_ANALYTE: ~wanted,
        account.ANOTHER_MEDIUM: fit.other_medium,
        account.REJECTED: amounts.are(states.REJECTED),
        account.NO_RESULT: amounts.are(EMPTY),
        account.UNKNOWN_SITE: placeless,
    }
    fates = np.select(list(left_out.values()), list(left_out), account.USED).astype(np.int8)
    kept = np.flatnonzero(~(control | fit.other_medium | amounts.are(EMPTY) | placeless))
    at = lines[kept]
    dates = _dates(layout)
    measurements = measurements_of(
        len(kept),
        site_id=site[at].array(),
        sample_id=sample[at].array(),
        date=dates[at].array(),
        analyte=analytes.name[kept].array(),
        cas=analytes.cas[kept].array(),
        fraction=analytes.fraction[kept].array(),
        medium=fit.medium[kept].array(),
        unit=fit.unit[kept].array(),
        state=pd.array(STATES, TEXT).take(amounts.state[kept]),
        value=amounts.value[kept],
        label=amounts.label[kept].array(),
        plain=analytes.plain[kept],
        row=table.frame.index.to_numpy()[at],
    ).set_axis(kept)
    notes = [f"Read as {layout.format.name}."] * bool(layout.format.name) + amounts.notes + fit.notes
    if dates.matching(UNSETTLED).any():
        notes.append(
            "Nothing tells day from month in the dates, so they are kept as written. --dates mdy or dmy says which."
        )
    answered = {each.name for kind in np.unique(analytes.kind[fates == account.USED]) for each in analytes.reads[kind]}
    return Reading(layout, site, named, recognised, lines, fates, measurements, answered, notes)


def _from_positions(layout: Layout) -> Cells:
    """Ids made from coordinates, for a table that names no sites."""
    table = layout.table
    found = row_positions(layout, np.arange(len(table.frame)))
    if found is None:
        raise NotResults(
            f"{table.name} does not say which site each result is of. It needs a column site_id (or name another "
            f"with --column site=NAME), or columns lon and lat. Its columns: {listed(table.header, 20)}."
        )
    ids = ["" if np.isnan(lon) else f"{lon:.6f},{lat:.6f}" for lon, lat in zip(*found, strict=True)]
    return Cells(np.arange(len(ids)), pd.Series(ids, dtype=TEXT))


def _analytes(layout: Layout, entries: Entries, target: Target) -> Analytes:
    lines = entries.lines
    columns = [entries["analyte"], entries["cas"], *(layout.cells(role)[lines] for role in ("fraction", "statistic"))]
    kind, rows = combinations([column.without_placeholders() for column in columns])
    only_one = len({row[0] for row in rows if not is_lab_standard(row[0])} - {""}) == 1
    unstated = key(layout.column("value") or "") == RESULT and not entries["unit"].filled().any()
    in_targets_unit = unstated and not layout.options.unit
    if unstated and not entries.long and layout.options.unit_is_recalled:
        _check_recalled_unit(layout, target.quantities[0].unit)
    described, reads, plains = [], [], []
    for written, cas, fraction, statistic in rows:
        name, unit = split_unit(written) if entries.long and not target.reading(written) else (written, "")
        if key(statistic) in ("standarddeviation", "standarderror", "variance", "count", "error"):
            name, cas = f"{name} {statistic}", ""
        analyte = identify(name, cas)
        fraction = analyte.fraction or fraction_of(fraction)
        plain = (only_one and target.names == (RESULT,)) if entries.long else written == RESULT
        if plain and not entries.long and RESULT not in target.names:
            analyte = analyte._replace(name=target.names[0])
            unit = target.quantities[0].unit if in_targets_unit else ""
        described.append((analyte.name, cas if cas_number(cas) else "", fraction, analyte.form, unit))
        reads.append(target.reading(analyte.name, cas, fraction, plain))
        plains.append(plain)
    if not any(reads):
        names = sorted({name for name, *_ in described} - {""})
        lowered = {name.lower(): name for name in names}
        close = [lowered[each] for name in target.names for each in get_close_matches(name.lower(), lowered, 2)]
        close += [name for name in names if any(each.lower() in name.lower() for each in target.names)]
        raise NoResults(
            f"{layout.table.name} has no analyte named {listed(target.names)}. Names match whole, or by CAS number. "
            f"Write the target with one of the file's, in quotes: {listed(map(repr, dict.fromkeys(close + names)))}."
        )
    name_cells, cas_cells, fractions, forms, units = (
        Cells(kind, pd.Series(each, dtype=TEXT)) for each in zip(*described, strict=True)
    )
    return Analytes(kind, reads, np.array(plains)[kind], name_cells, cas_cells, fractions, forms, units)


def _check_recalled_unit(layout: Layout, own: str) -> None:
    earlier = layout.options.unit
    if earlier and own and shift(earlier, own) != 0:
        raise WherenextError(
            f"{layout.table.name} states no unit. A column `result` is usually in the target's, {own}, but earlier "
            f"results were in {earlier}. Say which with --unit (in Python, unit=), or add a column `unit`."
        )


def _units(layout: Layout, lines: Ints, analytes: Analytes, amounts: Amounts) -> Cells:
    """Each entry's unit, with its form and its basis of weight."""

    def whole(stated: str, named: str, form: str, column_form: str, basis: str) -> str:
        unit = stated or named
        parsed = known_unit(unit)
        if parsed and not parsed.basis and key(basis)[:3] in ("dry", "wet") and parsed.kind == "mass per mass":
            unit = f"{unit} {key(basis)[:3]}"
        form = form or split_form(f"x as {column_form.lower().removeprefix('as ')}")[1]
        return with_form(unit, form) if unit else f"as {form}" * bool(form)

    columns = [amounts.unit, analytes.unit, analytes.form, layout.cells("form")[lines], layout.cells("basis")[lines]]
    return Cells.combined(columns, whole)


def _settle_words(
    layout: Layout, entries: Entries, analytes: Analytes, amounts: Amounts, wanted: Bools, target: Target
) -> None:
    """A word is a class where the target asks for one. Where it asks for an amount, it has to be understood."""
    is_class = analytes.where(lambda quantity: quantity.use == "class")
    worded = is_class & entries["value"].without_placeholders().filled() & ~entries["value"].matching(r"^[-\d.,]+$")
    amounts.state[worded] = STATES.index(states.LABEL)
    amounts.label = amounts.label.where(~worded, entries["value"])
    yes_or_no = amounts.marks & marks.YES_NO != 0
    unread = amounts.are(states.LABEL) | (yes_or_no & analytes.where(lambda each: not target.takes_yes_or_no(each)))
    unread &= wanted & ~is_class
    if unread.any():
        rows = np.isin(np.arange(len(layout.table.frame)), entries.lines[unread])
        raise WherenextError(
            f"{layout.table.name}, {layout.table.rows(rows)}: the result "
            f"{listed((repr(text[:40]) for text in entries['value'][unread].distinct()), 3)} cannot be read. Write a "
            "number, a limit such as <0.2, ND, rejected or unusable, or leave the cell empty."
        )


def _dates(layout: Layout) -> Cells:
    column = layout.column("date") or (None if "date" in layout.options.columns else date_column(layout))
    dates = Cells.of(layout.table, column).without_placeholders()
    others = (Cells.of(layout.table, column) for column in layout.table.frame.columns if "date" in key(column))
    order = layout.options.dates or date_order(dates.texts.tolist())
    if not order and dates.matching(r"^\d\d?[-/.]").any():
        order = date_order(text for other in others for text in other.texts.tolist()) or layout.format.dates
    dates = dates.changed(lambda text: read_date(text, order))
    if not layout.roles["time"]:
        return dates
    times = layout.cells("time").changed(read_time)
    return Cells.combined([dates, times], lambda day, time: f"{day} {time}".strip() if len(day) == 10 else day)
