"""`next`, `skip` and `cancel`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wherenext.cli import field_options as field
from wherenext.cli import options as shared
from wherenext.cli.output import print_json, print_table, say
from wherenext.core.errors import WherenextError, counted
from wherenext.core.frames import records

PICK_FORMATS = {"lon": ".5f", "lat": ".5f", "probability": ".0%", "leg_km": ".1f", "leg_min": ".0f", "leg_cells": ".0f"}
FORMATS_SAVED = ".csv, .xlsx, .geojson, .gpkg, .gpx, .kml or .parquet"


def next_(
    file: shared.File,
    n: Annotated[int, Option("-n", "--count", min=1, metavar="N", help="How many sites.")] = 10,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help=f"Also save the field sheet: {FORMATS_SAVED}.")
    ] = None,
    revisit: Annotated[bool, Option("--revisit", help="Let sites that are done be picked again.")] = False,
    start: field.Start = None,
    travel_limit: field.TravelLimit = None,
    travel_cost: field.TravelCost = None,
    trips: field.Trips = None,
    one_way: field.OneWay = None,
    backups: field.Backups = None,
    random_share: field.RandomShare = None,
    dry_run: shared.DryRun = False,
    strategy: shared.OwnStrategy = None,
    scheduler: shared.Scheduler = None,
    json: shared.Json = False,
) -> None:
    """Pick the next sites. They are then pending."""
    given = shared.arguments(locals(), "file", "strategy", "scheduler", "json")
    from wherenext.campaign import Campaign

    picks = Campaign.open(file, strategy, scheduler=scheduler).suggest(**given)
    if json:
        print_json(records(picks))
    elif len(picks):
        print_table(picks[[*picks.columns.drop("reason"), "reason"]], PICK_FORMATS)
    if len(picks):
        logging.getLogger("wherenext").info(
            "A dry run: nothing is pending." if dry_run else f"When results come: wherenext record {file} RESULTS"
        )


def skip(
    file: shared.File,
    site_ids: Annotated[list[str], Argument(metavar="SITE_ID...", help="The sites.")],
    reason: Annotated[str, Option(help="Why, such as 'no access'.")] = "",
) -> None:
    """Rule sites out. They give their budget back, and are never misses."""
    from wherenext.campaign import Campaign

    campaign = Campaign.open(file)
    campaign.skip(site_ids, reason)
    say(f"Skipped {counted(len(set(site_ids)), 'site')}. Budget left: {campaign.status()['left']:,}.")


def cancel(
    file: shared.File,
    site_ids: Annotated[list[str] | None, Argument(metavar="[SITE_ID...]", help="The sites.")] = None,
    everything: Annotated[bool, Option("--all", help="Every pending pick.")] = False,
) -> None:
    """Open pending or skipped sites again."""
    from wherenext.campaign import Campaign

    if bool(site_ids) == everything:
        raise WherenextError("Give either the ids of the sites to cancel, or --all.")
    campaign = Campaign.open(file)
    count = len(set(site_ids)) if site_ids else campaign.status()["pending"]
    campaign.cancel(site_ids or None)
    say(f"Cancelled {counted(count, 'site')}. Budget left: {campaign.status()['left']:,}.")
