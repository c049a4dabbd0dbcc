"""`init` and `update`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wherenext.cli import field_options as field
from wherenext.cli import options as shared
from wherenext.cli.output import print_json, say
from wherenext.cli.status import print_status
from wherenext.core.notices import gathering_notices

STRATEGY = Option(
    metavar="NAME", help="auto, random, spread, neighbours, nearest-source, owl, diffvas, or MODULE:CLASS."
)


def init(
    file: shared.File,
    target: Annotated[str | None, shared.TARGET] = None,
    budget: Annotated[float | None, shared.BUDGET] = None,
    sites: shared.Sites = None,
    grid: shared.Grid = None,
    overview: shared.Overview = None,
    area: shared.Area = None,
    cell: shared.Cell = None,
    only: shared.Only = None,
    avoid: shared.Avoid = None,
    history: shared.History = None,
    layers: shared.Layers = None,
    crs: shared.Crs = None,
    spacing: shared.Spacing = None,
    strategy: Annotated[str | None, STRATEGY] = None,
    model: shared.Model = None,
    seed: Annotated[int | None, Option(help="Fixes every random choice. By default 0.")] = None,
    options: shared.Options = None,
    expect: shared.Expect = None,
    concepts: shared.Concepts = None,
    ignore: shared.Ignore = None,
    categorical: shared.Categorical = None,
    id_column: shared.IdColumn = None,
    cost: shared.Cost = None,
    sheet: shared.Sheet = None,
    unit: shared.Unit = None,
    medium: shared.Medium = None,
    columns: shared.Roles = None,
    dates: shared.Dates = None,
    ids: shared.Ids = None,
    start: field.Start = None,
    travel_limit: field.TravelLimit = None,
    travel_cost: field.TravelCost = None,
    trips: field.Trips = None,
    one_way: field.OneWay = None,
    onward: field.Onward = None,
    travel_times: field.TravelTimes = None,
    stop_time: field.StopTime = None,
    backups: field.Backups = None,
    random_share: field.RandomShare = None,
    settings: shared.SettingsFile = None,
    scheduler: shared.Scheduler = None,
    json: shared.Json = False,
) -> None:
    """Start a campaign."""
    given = shared.arguments(locals(), "file", "json")
    shared.require(given, "target", "budget")
    from wherenext.campaign import Campaign

    with gathering_notices() as notices:
        status = Campaign.create(file, **given).status()
    if json:
        print_json(status | {"notices": notices})
    else:
        say(*notices, "")
        print_status(status)
        say("", f"Next: wherenext next {file} {'-n 1' if 'grid' in given else '-n 10 -o picks.csv'}")


def update(
    file: shared.File,
    target: Annotated[str | None, shared.TARGET] = None,
    budget: Annotated[float | None, shared.BUDGET] = None,
    sites: shared.Sites = None,
    overview: shared.Overview = None,
    area: shared.Area = None,
    cell: shared.Cell = None,
    only: shared.Only = None,
    avoid: shared.Avoid = None,
    files: Annotated[Path | None, Option(metavar="FOLDER", help="Where the layers and the model lie now.")] = None,
    layers: shared.Layers = None,
    crs: shared.Crs = None,
    spacing: shared.Spacing = None,
    strategy: Annotated[str | None, STRATEGY] = None,
    model: shared.Model = None,
    options: shared.Options = None,
    expect: shared.Expect = None,
    concepts: shared.Concepts = None,
    ignore: shared.Ignore = None,
    categorical: shared.Categorical = None,
    id_column: shared.IdColumn = None,
    cost: shared.Cost = None,
    sheet: shared.Sheet = None,
    unit: shared.Unit = None,
    medium: shared.Medium = None,
    columns: shared.Roles = None,
    dates: shared.Dates = None,
    start: field.Start = None,
    travel_limit: field.TravelLimit = None,
    travel_cost: field.TravelCost = None,
    trips: field.Trips = None,
    one_way: field.OneWay = None,
    onward: field.Onward = None,
    travel_times: field.TravelTimes = None,
    stop_time: field.StopTime = None,
    backups: field.Backups = None,
    random_share: field.RandomShare = None,
    settings: shared.SettingsFile = None,
    scheduler: shared.Scheduler = None,
    json: shared.Json = False,
) -> None:
    """Change the budget, target, sites or other settings."""
    given = shared.arguments(locals(), "file", "scheduler", "json")
    from wherenext.campaign import Campaign

    campaign = Campaign.open(file, scheduler=scheduler)
    with gathering_notices() as notices:
        campaign.update(**given)
    if json:
        print_json(campaign.status() | {"notices": notices})
    else:
        if notices:
            say(*notices, "")
        print_status(campaign.status())
