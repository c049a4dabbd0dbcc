"""`train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wherenext.cli import options as shared
from wherenext.cli.output import print_json, say
from wherenext.cli.survey import train_on_scenes
from wherenext.core.errors import WherenextError, counted


def train(
    data: Annotated[Path, Argument(metavar="DATA", help="Sites with their results, or a folder of annotated scenes.")],
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="A new folder for the model.")],
    target: Annotated[str | None, shared.TARGET] = None,
    strategy: Annotated[
        str | None,
        Option(metavar="NAME", help="owl or a baseline of it. For scenes: auto, diffvas, e2evas or mps-vas."),
    ] = None,
    grid: shared.Grid = None,
    device: Annotated[str | None, Option(metavar="NAME", help="cpu (default), cuda or, for scenes, mps.")] = None,
    cache: Annotated[Path | None, Option(metavar="DIR", help="Keep the scenes' features here for other runs.")] = None,
    budget: Annotated[
        float | None, Option(metavar="N", help="How many of the results it may ask for. By default 150.")
    ] = None,
    batch: Annotated[int | None, Option(min=1, metavar="K", help="Results asked for at a time. By default 1.")] = None,
    dense_labels: Annotated[
        str | None,
        Option(metavar="MASK", help="Label every pixel of a patch from a map, such as nlcd.tif,values=water."),
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Fixes every random choice.")] = 0,
    sites: shared.Sites = None,
    layers: shared.Layers = None,
    crs: shared.Crs = None,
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
    json: shared.Json = False,
) -> None:
    """Train a model on known results or annotated scenes, for a campaign in another place or year."""
    given = shared.arguments(locals(), "json")
    if data.is_dir() or strategy in ("auto", "diffvas", "e2evas", "mps-vas") or grid or cache:
        train_on_scenes(given, json)
        return
    if target is None:
        raise WherenextError("Missing option '--target'. It says which results are finds.")
    strategy = given.setdefault("strategy", "owl")
    from wherenext.training.owl import train

    about = train(**given)
    if json:
        print_json(about | {"model": str(output)})
    else:
        say(
            f"Trained on {counted(about['samples'], 'result')}, with {counted(about['finds'], 'find')}.",
            f"To use it, give init or replay the same columns and layers, and: --strategy {strategy} --model {output}",
        )
