"""`serve`."""

import sys
from typing import Annotated

from typer import Option

from wherenext.cli import options as shared
from wherenext.core.errors import require_extra


def serve(
    file: shared.File,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Anywhere but this machine needs --token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8765,
    token: Annotated[
        str | None, Option(metavar="SECRET", envvar="WHERENEXT_TOKEN", help="What a visitor must know to get in.")
    ] = None,
    basemap: Annotated[
        str | None,
        Option(metavar="osm|URL", help="Draw online map tiles. Their server learns which places you look at."),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser, when run from a terminal.")] = True,
    strategy: shared.OwnStrategy = None,
) -> None:
    """Run the campaign from a map in the browser. It needs no network."""
    require_extra("web", "The map app", "fastapi", "uvicorn", "python_multipart")
    from wherenext.campaign import Campaign
    from wherenext.web import server

    server.serve(Campaign.open(file, strategy), host, port, token, basemap, browser and sys.stdout.isatty())
