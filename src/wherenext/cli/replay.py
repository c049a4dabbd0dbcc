"""`replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wherenext.cli import field_options as field
from wherenext.cli import options as shared
from wherenext.cli.output import print_json, print_rows, print_table, records, say
from wherenext.core.errors import counted

if TYPE_CHECKING:
    from wherenext.replay.race import Race


def replay(
    data: Annotated[
        Path, Argument(metavar="DATA", help="Sites with their results, a laboratory file, or a truth raster.")
    ],
    target: Annotated[str | None, shared.TARGET] = None,
    budget: Annotated[float | None, shared.BUDGET] = None,
    strategies: Annotated[
        list[str] | None,
        Option("--strategy", metavar="NAME", help="Repeatable. By default auto, neighbours and spread, beside random."),
    ] = None,
    batch: Annotated[int, Option(min=1, metavar="K", help="Picks in each round.")] = 10,
    seeds: Annotated[int, Option(min=1, metavar="N", help="Trials of each strategy.")] = 10,
    seed: Annotated[int, Option(min=0, metavar="N", help="The first trial's seed.")] = 0,
    known: Annotated[int, Option(min=0, metavar="N", help="Random sites that each trial has as history.")] = 10,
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
    shared.require(given, "target", "budget")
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
    with on_dask(scheduler, processes=True):
        raced = race(**given, seeds=range(seed, seed + seeds))
    if json:
        facts = {"sites": len(raced.case.pool), "base_rate": raced.case.answers.base_rate, "seeds": raced.seeds}
        print_json(facts | {"strategies": records(raced.summary()), "metrics": records(raced.metrics())})
    else:
        print_race(raced)
    if metrics and not json:
        say("", "Predictions at the picks, before their results. Constant predictors are scored on the same picks.", "")
        table = raced.metrics()
        print_table(table, dict.fromkeys(table.columns[2:], ".1%") | {"finds": ".1f"})
    if plot:
        draw_curves(plot, raced.curves(), f"{data.name}: {raced.case.settings.target}")
    if output:
        write_table(raced.picks(), output)


def print_race(raced: "Race") -> None:
    rows, sites, rate = records(raced.summary()), len(raced.case.pool), raced.case.answers.base_rate

    def estimate(row: dict[str, float | None], name: str, form: str) -> str:
        mean, low, high = (row[name + end] for end in ("", "_low", "_high"))
        return "" if mean is None else f"{mean:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")

    say(f"{counted(sites, 'site')}, of which {round(rate * sites):,} are finds: a base rate of {rate:.1%}.", "")
    cells = [
        [
            str(row["strategy"]), f"{row['samples']:.4g}", estimate(row, "finds", ".1f"), estimate(row, "lift", ".2f"),
            estimate(row, "gap", "+.1f") if at else "", f"{row['seconds']:.2f}",
        ]
        for at, row in enumerate(rows)
    ]  # fmt: skip
    header = ["strategy", "samples", "finds", "lift over random", f"gap to {rows[0]['strategy']}", "seconds"]
    print_rows([header, *cells], [False, *[True] * 5])
    say(
        "",
        f"Means over {counted(len(raced.seeds), 'seed')}, with 95% intervals. They cover the luck of the start on these "
        "sites, not how other sites would go.",
    )
