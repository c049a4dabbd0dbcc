"""Arguments and options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wherenext.core.errors import WherenextError

File = Annotated[Path, Argument(metavar="FILE", help="The campaign, such as rivers.wn.", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen, and store nothing.")]
OwnStrategy = Annotated[
    str | None, Option("--strategy", metavar="MODULE:CLASS", help="Your own strategy, if the campaign uses one.")
]

TARGET = Option(metavar="EXPR", help="Which results are finds, such as 'PFOS > 12 ng/L' or 'result > 10'.")
BUDGET = Option(metavar="N", help="How many samples in all, or how much money if the sites have costs.")
Sites = Annotated[Path | None, Option(metavar="TABLE", help="The sites: site_id, lon, lat and any concept columns.")]
History = Annotated[Path | None, Option(metavar="TABLE", help="Earlier results. They cost nothing.")]
Layers = Annotated[
    list[str] | None,
    Option("--layer", metavar="KIND:FILE", help="A GIS layer: sources, values, classes or flow. Repeatable."),
]
Crs = Annotated[str | None, Option(metavar="CODE", help="The coordinate system of x and y, such as EPSG:32617.")]
Spacing = Annotated[str | None, Option(metavar="METRES", help="The least distance between samples: 500, or 2km.")]
Model = Annotated[Path | None, Option(metavar="DIR", help="A model from train.")]
Options = Annotated[
    list[str] | None, Option("--option", metavar="NAME=VALUE", help="A setting of the strategy. Repeatable.")
]
Expect = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help="Guides the first rounds: 'nearer to airports is worse', or depth=lower. Repeatable."),
]
Concepts = Annotated[
    list[str] | None, Option("--concept", metavar="COLUMN", help="Use only these columns as concepts. Repeatable.")
]
Ignore = Annotated[list[str] | None, Option(metavar="COLUMN", help="A column that is no concept. Repeatable.")]
Categorical = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column whose numbers are class codes. Repeatable.")
]
IdColumn = Annotated[str | None, Option(metavar="COLUMN", help="The column of site ids, if it has an unusual name.")]
Cost = Annotated[str | None, Option(metavar="COLUMN", help="The column of each site's cost. By default, 'cost'.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="One of several sheets or layers in the file.")]


def arguments(given: dict[str, Any], *left_out: str) -> dict[str, Any]:
    """A command's parameters as the Python interface takes them."""
    passed = {name: value for name, value in given.items() if value is not None and name not in left_out}
    if "options" in passed:
        passed["options"] = dict(map(_option, passed["options"]))
    return passed


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise WherenextError(f"--option {text} has no value. Write --option NAME=VALUE.")
    try:
        return name.replace("-", "_"), json.loads(value.lower() if value.lower() in ("true", "false") else value)
    except (ValueError, RecursionError):
        return name.replace("-", "_"), value
