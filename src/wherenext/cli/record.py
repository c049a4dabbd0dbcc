"""`record` and `match`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wherenext.cli import options as shared
from wherenext.cli.output import print_json, say
from wherenext.core.notices import gathering_notices
from wherenext.report.wording import taken_in_words

Correct = Annotated[bool, Option("--correct", help="Replace values that are already recorded.")]


def record(
    file: shared.File,
    results: Annotated[Path, Argument(metavar="RESULTS", help="A laboratory file, or a table of site_id and result.")],
    correct: Correct = False,
    history: Annotated[bool, Option("--history", help="These are earlier results, which cost nothing.")] = False,
    dry_run: shared.DryRun = False,
    sheet: shared.Sheet = None,
    unit: shared.Unit = None,
    medium: shared.Medium = None,
    columns: shared.Roles = None,
    dates: shared.Dates = None,
    ids: shared.Ids = None,
    crs: shared.Crs = None,
    strategy: shared.OwnStrategy = None,
    json: shared.Json = False,
) -> None:
    """Take in results from the field or the laboratory."""
    given = shared.arguments(locals(), "file", "strategy", "json")
    from wherenext.campaign import Campaign

    _report(lambda: Campaign.open(file, strategy).record(**given), dry_run, json)


def match(
    file: shared.File,
    ids: Annotated[Path, Argument(metavar="IDS", help="A table of bottle or laboratory ids, and the site of each.")],
    correct: Correct = False,
    dry_run: shared.DryRun = False,
    strategy: shared.OwnStrategy = None,
    json: shared.Json = False,
) -> None:
    """Give their sites to results that were kept without one."""
    from wherenext.campaign import Campaign

    _report(lambda: Campaign.open(file, strategy).match(ids, correct=correct, dry_run=dry_run), dry_run, json)


def _report(take: Callable[[], dict[str, Any]], dry_run: bool, json: bool) -> None:
    with gathering_notices() as notices:
        taken = take()
    if json:
        print_json(taken | {"notices": notices})
    else:
        say(*notices, taken_in_words(taken, dry_run))
