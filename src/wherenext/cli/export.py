"""`export` and `report`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from wherenext.cli import options as shared
from wherenext.cli.output import print_json, print_table, say
from wherenext.cli.rounds import FORMATS_SAVED, PICK_FORMATS
from wherenext.core.errors import counted
from wherenext.core.frames import records


class What(StrEnum):
    PENDING = "pending"
    BACKUPS = "backups"
    RESULTS = "results"
    SKIPPED = "skipped"
    PREDICTIONS = "predictions"
    CONCEPTS = "concepts"


def export(
    file: shared.File,
    what: Annotated[What, Option(help="Which table.")] = What.PENDING,
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help=f"Save it: {FORMATS_SAVED}.")] = None,
    strategy: shared.OwnStrategy = None,
    scheduler: shared.Scheduler = None,
    json: shared.Json = False,
) -> None:
    """Print or save the pending picks as a field sheet, or the results, predictions or concepts."""
    from wherenext.campaign import Campaign

    table = Campaign.open(file, strategy, scheduler=scheduler).export(output, what.value)
    if json:
        print_json(records(table))
    elif output:
        say(f"Saved {counted(len(table), 'row')} ({what}) in {output}.")
    else:
        print_table(table, {name: ".6g" for name, dtype in table.dtypes.items() if dtype.kind == "f"} | PICK_FORMATS)


def report(
    file: shared.File,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="An .html file. By default, the campaign's name.")
    ] = None,
    strategy: shared.OwnStrategy = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """Save a report as one HTML file: the map, the finds, each round's reasons, the settings and the caveats."""
    from wherenext.campaign import Campaign

    say(f"Saved the report in {Campaign.open(file, strategy, scheduler=scheduler).report(output)}")
