"""`status`."""

from collections.abc import Mapping
from typing import Annotated, Any

from typer import Option

from wherenext.cli import options as shared
from wherenext.cli.output import print_json, print_table, say
from wherenext.core.frames import records
from wherenext.report.wording import NOT_PREVALENCE, status_in_words
from wherenext.storage.file import CampaignFile

_FORECAST_FORMATS = {"expected": ".1f", "low": ".0f", "high": ".0f", "cost": ",.1f"}


def status(
    file: shared.File,
    forecast: Annotated[
        bool, Option("--forecast", help="Add the finds to expect from 10, 20 and 50 more samples.")
    ] = False,
    samples: Annotated[
        list[int] | None, Option(metavar="N", help="Forecast for this many samples instead. Repeatable.")
    ] = None,
    strategy: shared.OwnStrategy = None,
    json: shared.Json = False,
) -> None:
    """Show the budget and the finds so far, and on request whether it is worth going on."""
    now = CampaignFile(file).status()
    if not forecast and not samples:
        (print_json if json else print_status)(now)
        if now["done"] and not json:
            say(f"Is it worth going on? wherenext status {file} --forecast")
        return
    from wherenext.campaign import Campaign

    campaign = Campaign.open(file, strategy)
    ahead, behind = campaign.forecast(samples) if samples else campaign.forecast(), campaign.track_record()
    if json:
        print_json(now | {"forecast": records(ahead), "track_record": records(behind)})
        return
    print_status(now)
    if ahead["expected"].notna().any():
        say("", "Finds to expect from further samples, with a 90% interval:")
        print_table(ahead, _FORECAST_FORMATS)
    else:
        say("", f"No forecast: {'no round has come back yet' if len(ahead) else 'no further site can be picked'}.")
    if len(behind):
        say("", "What each round's picks promised, and what came back:")
        print_table(behind, _FORECAST_FORMATS)


def print_status(status: Mapping[str, Any]) -> None:
    say(*(f"{label:<9} {text}" for label, text in status_in_words(status)))
    if status["done"]:
        say(NOT_PREVALENCE)
