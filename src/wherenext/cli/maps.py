"""`map`."""

from typing import Annotated

from typer import Option

from wherenext.cli import options as shared
from wherenext.cli.output import print_json, say


def map_(
    file: shared.File,
    output: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="NAME",
            help="A .png, a .tif, or a folder or bare name for both. By default, the campaign's name.",
        ),
    ] = None,
    strategy: shared.OwnStrategy = None,
    scheduler: shared.Scheduler = None,
    json: shared.Json = False,
) -> None:
    """Map the chance of a find and its uncertainty, as GeoTIFFs and a picture."""
    from wherenext.campaign import Campaign
    from wherenext.report.maps import CAUTION

    paths = Campaign.open(file, strategy, scheduler=scheduler).map(output)
    if json:
        print_json({name: str(path) for name, path in paths.items()})
    else:
        say(*(f"Saved the {name} in {path}" for name, path in paths.items()), CAUTION)
