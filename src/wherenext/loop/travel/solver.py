"""Routes improved by PyVRP (Wouda, Lan and Kool, 2024), as a prize-collecting vehicle routing problem."""

import warnings
from collections.abc import Sequence

import numpy as np

from wherenext.core.arrays import Floats, Ints
from wherenext.loop.travel.tours import BASE, Ground, Routes, Tours

ITERATIONS = 400
"""A count, not a time, so that the same round comes out on any machine."""
_LENGTH = 100_000
"""PyVRP works in whole numbers. A trip's length, and its money, are cut into this many parts."""
_NO_WAY = 100 * _LENGTH
_LEAST_PRICE = 0.002
"""What a whole trip's travel is worth, in best prizes, when it is free: enough to keep routes tidy."""


def improved(tours: Tours, optional: Ints, prize: Floats, price: float, required: Sequence[int], seed: int) -> Routes:
    """Better routes through the `required` rows and any of the `optional` ones. The caller checks them."""
    import pyvrp
    from pyvrp.stop import MaxIterations

    ground, journey = tours.ground, tours.ground.journey
    rows = np.array([*required, *optional], int)
    scale = _LENGTH / max(min(ground.limit, 2 * max(tours.travels) + journey.stop * ground.size), 1e-9)
    top = max(float(prize[rows].max()), 1e-12)
    per_prize = _LENGTH / max(_LEAST_PRICE * top, price * _LENGTH / scale)
    ways = _ways(ground, rows)
    lengths = ways + journey.stop * (np.arange(len(ways)) > 0)
    # PyVRP has no limit across vehicles, so each trip gets a share of the count and of the money. Money is its time.
    quotas = _quotas(tours)
    per_money = _LENGTH * journey.trips / max(ground.money + journey.rate * ground.way_home, 1e-9)
    load = _LENGTH // max(quotas)
    clients = [
        pyvrp.Client(
            at, [load], service_duration=int(np.ceil(per_money * ground.sites.cost[row])),
            prize=int(max(per_prize * prize[row], 0)), required=at <= len(required),
        )
        for at, row in enumerate(rows, 1)
    ]  # fmt: skip
    longest = int(min(ground.limit * scale, _NO_WAY - 1))
    shares = [_LENGTH * journey.trips * quota // sum(quotas) + 2 * quota + 2 for quota in quotas]
    vehicles = [
        pyvrp.VehicleType(1, [quota * load], shift_duration=share, max_distance=longest)
        for quota, share in zip(quotas, shares, strict=True)
    ]
    money = np.where(np.isfinite(ways), ways, 0) * journey.rate
    data = pyvrp.ProblemData(
        [pyvrp.Location(0, 0)] * len(ways), clients, [pyvrp.Depot(0)], vehicles,
        [_whole(lengths * scale)], [_whole(money * per_money)],  # type: ignore[list-item]
    )  # fmt: skip
    place = {int(row): at for at, row in enumerate(rows)}
    first = [pyvrp.Route(data, [place[row] for row in route], trip) for trip, route in enumerate(tours.routes) if route]
    # Breaking a limit by one sample's share of it must cost about one prize.
    penalty = max(per_prize * top / load, 1.0)
    penalties = pyvrp.PenaltyParams(25, min_penalty=penalty / 50, max_penalty=5 * penalty)
    with warnings.catch_warnings(action="ignore", category=pyvrp.exceptions.PenaltyBoundWarning):
        best = pyvrp.solve(
            data, MaxIterations(ITERATIONS), seed, collect_stats=False, params=pyvrp.SolveParams(penalty=penalties),
            initial_solution=pyvrp.Solution(data, first),
        ).best  # fmt: skip
    return [[int(rows[stop.idx]) for stop in route if stop.is_client()] for route in best.routes()]


def _quotas(tours: Tours) -> list[int]:
    """How many stops each trip may have: those it has, and an even share of the rest."""
    quotas = [len(route) for route in tours.routes]
    for _ in range(tours.ground.size - sum(quotas)):
        quotas[quotas.index(min(quotas))] += 1
    return quotas


def _ways(ground: Ground, rows: Ints) -> Floats:
    """The ways between the base, which is first, and these rows."""
    ways = np.pad(ground.journey.ways.between(ground.points[rows], ground.points[rows]), (1, 0))
    ways[0, 1:], ways[1:, 0] = ground.away_from(BASE)[rows], ground.toward(BASE)[rows]
    return ways


def _whole(matrix: Floats) -> np.ndarray:
    whole = np.ceil(np.minimum(matrix, _NO_WAY)).astype(np.int64)
    np.fill_diagonal(whole, 0)
    return whole
