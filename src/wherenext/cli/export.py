"""`export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from wherenext.cli import options as shared
from wherenext.cli.output import print_json, print_table, records, say
from wherenext.cli.rounds import PICK_FORMATS
from wherenext.core.errors import counted


class What(StrEnum):
    PENDING = "pending"
    RESULTS = "results"
    SKIPPED = "skipped"
    PREDICTIONS = "predictions"
    CONCEPTS = "concepts"


def export(
    file: shared.File,
    what: Annotated[What, Option(help="Which table.")] = What.PENDING,
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Save it here.")] = None,
    strategy: shared.OwnStrategy = None,
    scheduler: shared.Scheduler = None,
    json: shared.Json = False,
) -> None:
    """Print or save the pending picks, results, predictions or concepts."""
    from wherenext.campaign import Campaign
    from wherenext.report.files import check_output
    from wherenext.report.tables import TABLE_SUFFIXES, write_table

    if output:
        check_output(output, TABLE_SUFFIXES)
    campaign = Campaign.open(file, strategy, scheduler=scheduler)
    table = campaign.predict() if what is What.PREDICTIONS else getattr(campaign, what)()
    if output:
        write_table(table, output)
    if json:
        print_json(records(table))
    elif output:
        say(f"Saved {counted(len(table), 'row')} of {what} in {output}.")
    else:
        print_table(table, {name: ".6g" for name, dtype in table.dtypes.items() if dtype.kind == "f"} | PICK_FORMATS)
