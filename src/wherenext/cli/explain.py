"""`explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wherenext.cli import options as shared
from wherenext.cli.output import print_json, print_table, say
from wherenext.core.frames import records


def explain(
    file: shared.File,
    site_ids: Annotated[
        list[str] | None, Argument(metavar="[SITE]...", help="By default, the average over all sites.")
    ] = None,
    top: Annotated[int, Option(min=1, metavar="N", help="How many concepts for each site.")] = 10,
    plot: Annotated[
        Path | None,
        Option(
            "-o", "--plot", metavar="FILE", help="Also draw saliency and relevance over the rounds: PNG, SVG or PDF."
        ),
    ] = None,
    strategy: shared.OwnStrategy = None,
    json: shared.Json = False,
) -> None:
    """Rank the concepts that the strategy relies on."""
    from wherenext.campaign import Campaign

    table = Campaign.open(file, strategy).explain(site_ids or None, top=top, plot=plot)
    if json:
        print_json(records(table))
    else:
        print_table(table, {"relevance": ".3f", "uncertainty": ".3f"})
        say("", "Uncertainty is one standard deviation. Relevance is association among the samples, not cause.")
