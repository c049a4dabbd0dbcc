"""Which of a file's tables to take results from: the one that is named, or the only one that fits."""

from wherenext.core.errors import WherenextError, listed
from wherenext.core.settings import Answers
from wherenext.core.target import Target
from wherenext.readers.lab.account import USED
from wherenext.readers.lab.ids import Known
from wherenext.readers.lab.layout import NoResults, NotResults, lay_out, signature
from wherenext.readers.lab.options import ANY_FILE, ReadOptions
from wherenext.readers.lab.reading import Reading, read_table_of_results
from wherenext.readers.lab.reshape import reshaped
from wherenext.readers.tables import Table, is_sheet

EVERY_SHEET = "*"


def read_sheets(
    name: str, tables: list[Table], target: Target, known: Known | None, options: ReadOptions
) -> list[Reading]:
    """Several tables are read together if the user says so, or if each answers another part of the target."""
    named = tables
    if options.sheet and options.sheet != EVERY_SHEET:
        named = [table for table in tables if not table.sheet or is_sheet(table.sheet, options.sheet)]
    if not named:
        sheets = listed((repr(table.sheet) for table in tables), 20)
        raise WherenextError(f"{name} has no table on a sheet named '{options.sheet}'. Its sheets: {sheets}.")
    # Only a table that is not itself one of results can describe the samples of another.
    layouts = (lay_out(table, target, ReadOptions()) for table in tables)
    sample_sheets = [
        each for each in layouts if each.roles["sample"] and not each.roles["analyte"] + each.roles["value"]
    ]
    found: list[tuple[str, Reading | WherenextError]] = []
    unfit: list[NoResults] = []
    for table in named:
        try:
            layout = lay_out(table, target, options.recalling(signature(table, target), table.header))
            layout = reshaped(layout, [each for each in sample_sheets if each.table is not table], target, known)
            found.append((table.sheet, read_table_of_results(layout, target, known)))
        except NoResults as error:
            unfit.append(error)
        except WherenextError as error:
            found.append((table.sheet, error))
    if not found:
        nearest = [error for error in unfit if not isinstance(error, NotResults)] or unfit
        raise type(nearest[0])("\n".join(map(str, nearest[:3])))
    sheet = options.sheet or options.remembered.get(ANY_FILE, Answers()).sheet or ""
    found = [(title, each) for title, each in found if _may_be_useful(each)] or found[:1]
    found = [(title, each) for title, each in found if title and is_sheet(title, sheet)] or found
    readings = [each for _, each in found if isinstance(each, Reading)]
    answered = [each for reading in readings for each in reading.answered]
    apart = len(readings) == len(found) and len(set(answered)) == len(answered)
    if len(found) > 1 and sheet != EVERY_SHEET and not apart:
        raise WherenextError(
            f"{name} has results for the target on several sheets: {listed((repr(title) for title, _ in found), 20)}. "
            'Choose one with --sheet (in Python, sheet=), or take them all with --sheet "*".'
        )
    for _, each in found:
        if isinstance(each, WherenextError):
            raise each
    return readings


def _may_be_useful(reading: Reading | WherenextError) -> bool:
    if isinstance(reading, WherenextError):
        return True
    return bool((reading.fates == USED).any()) and (reading.recognised or not reading.named)
