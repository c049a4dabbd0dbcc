"""Options for travel, backups and the random share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Start = Annotated[str | None, Option(metavar="LON,LAT", help="The base, or a site's id. 'none' turns travel off.")]
TravelLimit = Annotated[
    str | None,
    Option(metavar="LENGTH", help="The most for one trip, return included: 300km, or 8h with travel times, or 'none'."),
]
TravelCost = Annotated[
    float | None, Option(metavar="N", help="What each km takes from the budget, or each minute with travel times.")
]
Trips = Annotated[int | None, Option(metavar="N", help="Trips in a round: crews times days. By default 1.")]
OneWay = Annotated[bool | None, Option("--one-way/--return", help="Whether a trip ends at its last stop.")]
Onward = Annotated[bool | None, Option(help="Rounds are legs of one trip, as they are in a survey by default.")]
TravelTimes = Annotated[Path | None, Option(metavar="TABLE", help="Your own travel times: from, to and minutes.")]
StopTime = Annotated[float | None, Option(metavar="MINUTES", help="The time at each site, with travel times.")]
Backups = Annotated[int | None, Option(metavar="N", help="Ranked backups near each pick.")]
RandomShare = Annotated[
    str | None, Option(metavar="SHARE", help="The share of picks drawn at random, to estimate prevalence: 0.2 or 20%.")
]
