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
Area = Annotated[str | None, Option(metavar="FILE", help="Polygons, lines or a raster, of which every cell is a site.")]
Grid = Annotated[str | None, Option(metavar="5x5", help="The rows and columns of an imagery survey.")]
Overview = Annotated[Path | None, Option(metavar="PICTURE", help="An old or coarse picture of a survey's whole grid.")]
Cell = Annotated[str | None, Option(metavar="METRES", help="The width of the area's cells: 30, or 1km.")]
Only = Annotated[
    list[str] | None, Option(metavar="MASK", help="Sample only here, such as nlcd.tif,values=water. Repeatable.")
]
Avoid = Annotated[
    list[str] | None, Option(metavar="MASK", help="Never sample here, such as roads.shp,within=50m. Repeatable.")
]
SettingsFile = Annotated[
    Path | None, Option("--settings", metavar="TOML", help="A file of settings. Options given here overrule it.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="A Dask scheduler, 'local' or 'none'. By default, large jobs use local Dask."),
]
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
Unit = Annotated[str | None, Option(metavar="TEXT", help="The unit of results that state none, such as ng/L.")]
Medium = Annotated[str | None, Option(metavar="NAME", help="The medium to take results in, such as water or tissue.")]
Roles = Annotated[
    list[str] | None,
    Option("--column", metavar="ROLE=NAME", help="The column of results for a role, such as site=Well. Repeatable."),
]
Dates = Annotated[str | None, Option(metavar="mdy|dmy", help="How to read a date such as 03/04/2024.")]
Ids = Annotated[Path | None, Option(metavar="TABLE", help="Bottle or laboratory ids, and the site of each.")]


def arguments(given: dict[str, Any], *left_out: str) -> dict[str, Any]:
    """A command's parameters as the Python interface takes them."""
    passed = {name: value for name, value in given.items() if value is not None and name not in left_out}
    if "options" in passed:
        passed["options"] = dict(map(_option, passed["options"]))
    if "columns" in passed:
        passed["columns"] = dict(map(_role, passed["columns"]))
    if "settings" in passed:
        from wherenext.readers.settings_file import read_settings

        written = read_settings(passed.pop("settings"))
        passed = {name: value for name, value in written.items() if name in given and name not in left_out} | passed
    return passed


def require(passed: dict[str, Any], *names: str) -> None:
    """Refuse a command that lacks what neither an option nor its settings file gives."""
    for name in names:
        if name not in passed:
            raise WherenextError(f"Missing option '--{name}'. Give it, or put it in a --settings file.")


def _role(text: str) -> tuple[str, str]:
    role, equals, name = (part.strip() for part in text.partition("="))
    if not equals:
        raise WherenextError(f"--column {text} names no role. Write --column ROLE=NAME, as in --column site={text}.")
    return role.lower().replace("-", "_"), name


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise WherenextError(f"--option {text} has no value. Write --option NAME=VALUE.")
    try:
        return name.replace("-", "_"), json.loads(value.lower() if value.lower() in ("true", "false") else value)
    except (ValueError, RecursionError):
        return name.replace("-", "_"), value
