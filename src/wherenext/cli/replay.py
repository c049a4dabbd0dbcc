"""`replay`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wherenext.cli import field_options as field
from wherenext.cli import options as shared
from wherenext.cli.output import print_json, print_rows, print_table, say
from wherenext.cli.survey import print_scene_race
from wherenext.core.errors import WherenextError, counted
from wherenext.core.frames import records

if TYPE_CHECKING:
    from wherenext.replay.race import Race


def replay(
    data: Annotated[
        Path,
        Argument(metavar="DATA", help="Sites with their results, a lab file, a truth raster, or a folder of scenes."),
    ],
    target: Annotated[str | None, shared.TARGET] = None,
    budget: Annotated[float | None, shared.BUDGET] = None,
    strategies: Annotated[
        list[str] | None,
        Option("--strategy", metavar="NAME", help="Repeatable. By default auto, neighbours and spread, beside random."),
    ] = None,
    batch: Annotated[int | None, Option(min=1, metavar="K", help="Picks in each round: 10, or 1 in scenes.")] = None,
    seeds: Annotated[int | None, Option(min=1, metavar="N", help="Trials of each: 10, or 1 in each scene.")] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="The first trial's seed.")] = 0,
    known: Annotated[
        int | None, Option(min=0, metavar="N", help="Random sites as history: 10, or 0 in scenes.")
    ] = None,
    known_finds: Annotated[int, Option(min=0, metavar="N", help="Finds that each trial has as history besides.")] = 0,
    delay: Annotated[int, Option(min=0, metavar="ROUNDS", help="Rounds that go out while the lab works.")] = 0,
    stream: Annotated[bool, Option("--stream", help="Sites arrive in turn, each on offer for one round.")] = False,
    metrics: Annotated[bool, Option("--metrics", help="Also print success rate, accuracy and F-score.")] = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the discovery curves: PNG, SVG or PDF.")] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Save every pick as a table, or a picture as --plot."),
    ] = None,
    sites: shared.Sites = None,
    grid: shared.Grid = None,
    overview: Annotated[
        float | None, Option(metavar="TIMES", help="Give each scene, shrunk this many times, as its overview.")
    ] = None,
    area: shared.Area = None,
    cell: shared.Cell = None,
    only: shared.Only = None,
    avoid: shared.Avoid = None,
    history: shared.History = None,
    layers: shared.Layers = None,
    crs: shared.Crs = None,
    spacing: shared.Spacing = None,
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
    ids: shared.Ids = None,
    start: field.Start = None,
    travel_limit: field.TravelLimit = None,
    travel_cost: field.TravelCost = None,
    trips: field.Trips = None,
    one_way: field.OneWay = None,
    onward: field.Onward = None,
    travel_times: field.TravelTimes = None,
    stop_time: field.StopTime = None,
    settings: shared.SettingsFile = None,
    scheduler: shared.Scheduler = None,
    json: shared.Json = False,
) -> None:
    """Race strategies on data whose answers are known."""
    given = shared.arguments(locals(), "seed", "seeds", "metrics", "plot", "output", "scheduler", "json")
    of_scenes = grid is not None or overview is not None or (data.is_dir() and data.suffix.lower() != ".gdb")
    if of_scenes and metrics:
        raise WherenextError("--metrics is for tables and rasters. A replay of scenes gives its finds.")
    shared.require(given, *["target"] * (not of_scenes), "budget")
    from wherenext.loop.workers import on_dask
    from wherenext.replay.race import race
    from wherenext.report.curves import PICTURE_SUFFIXES, draw_curves
    from wherenext.report.files import check_output
    from wherenext.report.tables import TABLE_SUFFIXES, write_table

    if output and output.suffix.lower() in PICTURE_SUFFIXES and not plot:
        plot, output = output, None
    for path, suffixes in ((plot, PICTURE_SUFFIXES), (output, TABLE_SUFFIXES)):
        if path:
            check_output(path, suffixes)
    if of_scenes:
        from wherenext.replay.scenes import race_scenes

        given = {name: value for name, value in given.items() if value or name not in ("stream", "known_finds")}
        with nullcontext() if scheduler is None else on_dask(scheduler, processes=True):
            surveyed = race_scenes(**given, seeds=range(seed, seed + (seeds or 1)))
        print_scene_race(surveyed, json)
        if plot:
            draw_curves(plot, surveyed.curves(), f"{data.name}: {target or 'every category'}")
        if output:
            write_table(surveyed.picks(), output)
        return
    with on_dask(scheduler, processes=True):
        raced = race(**given, seeds=range(seed, seed + (seeds or 10)))
    if json:
        facts = {"sites": len(raced.case.pool), "base_rate": raced.case.answers.base_rate, "seeds": raced.seeds}
        print_json(facts | {"strategies": records(raced.summary()), "metrics": records(raced.metrics())})
    else:
        print_race(raced)
    if metrics and not json:
        say("", "Predictions at the picks, before their results. Constant predictors are scored on the same picks.")
        say("Precision, recall and F-score are means over the two classes.", "")
        table = raced.metrics()
        print_table(table, dict.fromkeys(table.columns[2:], ".1%") | {"finds": ".1f"})
    if plot:
        draw_curves(plot, raced.curves(), f"{data.name}: {raced.case.settings.target}")
    if output:
        write_table(raced.picks(), output)


def print_race(raced: "Race") -> None:
    rows, sites, rate = records(raced.summary()), len(raced.case.pool), raced.case.answers.base_rate
    say(f"{counted(sites, 'site')}, of which {round(rate * sites):,} are finds: a base rate of {rate:.1%}.", "")
    print_summary(rows, ".1f")
    say(
        "",
        f"Means over {counted(len(raced.seeds), 'seed')}, with 95% intervals. They cover the luck of the start on "
        "these sites, not how other sites would go.",
    )


def print_summary(rows: list[dict[str, Any]], precision: str) -> None:
    def estimate(row: dict[str, float | None], name: str, form: str) -> str:
        mean, low, high = (row[name + end] for end in ("", "_low", "_high"))
        return "" if mean is None else f"{mean:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")

    cells = [
        [
            str(row["strategy"]), f"{row['samples']:.4g}", estimate(row, "finds", precision),
            estimate(row, "lift", ".2f"), estimate(row, "gap", f"+{precision}") if at else "", f"{row['seconds']:.2f}",
        ]
        for at, row in enumerate(rows)
    ]  # fmt: skip
    header = ["strategy", "samples", "finds", "lift over random", f"gap to {rows[0]['strategy']}", "seconds"]
    print_rows([header, *cells], [False, *[True] * 5])
