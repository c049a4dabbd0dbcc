"""Finds for the same total cost: sites and routes chosen together, beside the top sites routed afterwards.

    python benchmarks/travel.py DATA [--seeds 32] [--first-seed 0] [--trip-cost 4 10 30]

DATA holds sites/cases.toml and the cases' tables. The base is the sites' median position. A sample costs 1, travel is
paid for by the kilometre, and every way of working spends the same budget, with `auto`, in rounds of at most 10.
"""

import argparse
import time
import tomllib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from pyproj import Geod
from scipy import stats

from wherenext.loop.search import Picks, Search, Standing, task_for
from wherenext.loop.setup import settings_from
from wherenext.loop.travel.journey import Journey, journey_for
from wherenext.loop.travel.planning import Plan, Trip, plan_round
from wherenext.loop.travel.prizes import Prizes
from wherenext.loop.travel.tours import Ground
from wherenext.replay.case import Case, table_case
from wherenext.strategies.registry import strategy_class

LIMITS_KM = {"pfos_michigan_rivers": 400, "arsenic_araihazar": 8}
"""A day by road, and a day on foot with a test kit."""
ROUND = 10
Planner = Callable[[Search, Journey, Standing], Plan]


def together(search: Search, journey: Journey, standing: Standing) -> Plan:
    return plan_round(search, journey, ROUND, standing)


def afterwards(trips: int) -> Planner:
    """The top sites that a trip can reach, then the best routes through as many of them as `trips` trips can visit."""

    def plan(search: Search, journey: Journey, standing: Standing) -> Plan:
        every = search.task.sample
        alone = journey.alone(every)
        beyond = every.index[(alone > journey.limit) | (every.cost + journey.rate * alone > standing.budget_left)]
        top = search.suggest(ROUND, replace(standing, skipped=beyond))
        if not len(top.sites):
            return Plan(top)
        ground = Ground(replace(journey, trips=trips), top.sites, len(top.sites), standing.budget_left, 0)
        prizes = Prizes(ground, top.probability)
        tours = prizes.polished(prizes.drafts((), ROUND), [], seed=0)
        rows = np.array(tours.rows, int)
        made = zip(tours.routes, tours.travels, strict=True)
        return Plan(
            Picks(top.sites[rows], top.probability[rows]),
            [Trip(len(route), km, journey.rate * km) for route, km in made if route],
        )

    return plan


PLANNERS = {"together": together, "afterwards, all visited": afterwards(ROUND), "afterwards, one trip": afterwards(1)}


def trial(case: Case, journey: Journey, planner: Planner, seed: int) -> tuple[float, ...]:
    """Finds, samples, kilometres, and the longest trip as a share of the limit, measured anew on the ellipsoid."""
    search = Search(case.pool, task_for(case.pool, case.settings.changed(seed=seed)), strategy_class("auto"))
    known = case.answers.at(case.answers.draw(seed, 10))
    results, left, nothing = replace(known, paid=np.zeros(len(known), bool)), case.settings.budget, np.empty(0, int)
    lengths, (lon, lat) = [], journey.base_position or (0, 0)
    for number in range(1000):
        search.learn(results)
        plan = planner(search, journey, Standing(number, left, np.sort(results.sites.index), nothing, nothing))
        sites = plan.picks.sites
        if not len(sites):
            break
        for rows in np.split(np.arange(len(sites)), np.cumsum([trip.stops for trip in plan.trips])[:-1]):
            lengths.append(Geod(ellps="WGS84").line_length([lon, *sites.lon[rows], lon], [lat, *sites.lat[rows], lat]))
        results, left = results + case.answers.at(sites.index), left - sites.cost.sum() - plan.travel_cost
    paid = results[results.paid]
    return paid.find.sum(), len(paid), sum(lengths) / 1000, max(lengths) / 1000 / journey.limit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=32)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--case", nargs="+", default=list(LIMITS_KM), choices=list(LIMITS_KM))
    parser.add_argument("--planner", nargs="+", default=list(PLANNERS), choices=list(PLANNERS))
    parser.add_argument("--trip-cost", nargs="+", type=float, default=[4, 10, 30], help="of a full trip, in samples")
    given = parser.parse_args()
    cases = tomllib.loads((given.data / "sites/cases.toml").read_text())
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    print("case | trip cost | planner | finds | together / this (95%) | samples | km | longest / limit | CPU s a trial")
    for name in given.case:
        settings = settings_from({"target": f"result > {cases[name]['threshold']}", "budget": cases[name]["budget"]})
        case = table_case(settings, given.data / f"sites/{name}.csv")
        sites = case.pool.sample(len(case.pool))
        start = (float(np.median(sites.lon)), float(np.median(sites.lat)))
        for trip_cost in given.trip_cost:
            limit = LIMITS_KM[name]
            travel = settings.travel.changed(start=start, travel_limit=f"{limit}km", travel_cost=trip_cost / limit)
            journey, ours = journey_for(travel, case.pool), None
            assert journey is not None
            for label in given.planner:
                began = time.process_time()
                finds, samples, km, longest = np.array([trial(case, journey, PLANNERS[label], s) for s in seeds]).T
                ours = finds if ours is None else ours
                ratio = ours.mean() / finds.mean()
                half = stats.t.ppf(0.975, len(seeds) - 1) * stats.sem(ours - ratio * finds) / finds.mean()
                print(
                    f"{name} | {trip_cost:g} | {label} | {finds.mean():.1f} | {ratio:.2f} ± {half:.2f} | "
                    f"{samples.mean():.0f} | {km.mean():,.0f} | {longest.max():.5f} | "
                    f"{(time.process_time() - began) / len(seeds):.1f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
