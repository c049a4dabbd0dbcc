"""Small simulated inputs that many tests share."""

import numpy as np
import pandas as pd

from wherenext import Campaign

TARGET = "result > 10"


def field(count=150, seed=0):
    """Sites whose result rises with `driver` and near one hot spot. `decoy` and `soil` have no effect."""
    rng = np.random.default_rng(seed)
    lon, lat = rng.uniform(5, 5.5, count), rng.uniform(52, 52.3, count)
    driver = rng.normal(size=count)
    level = 0.9 * driver + 2 * np.exp(-((lon - 5.1) ** 2 + (lat - 52.1) ** 2) / 0.005) + rng.normal(0, 0.5, count)
    return pd.DataFrame(
        {
            "site_id": [f"S{number:03}" for number in range(count)],
            "lon": lon,
            "lat": lat,
            "driver": driver,
            "decoy": rng.normal(size=count),
            "dist_mill_km": rng.uniform(0.1, 20, count),
            "soil": rng.choice(["clay", "sand", "peat"], count),
            "result": [f"{value:.2f}" if value > 1 else "<1" for value in 3 * np.exp(level)],
        }
    )


def answers(table, site_ids):
    return table.set_index("site_id").loc[list(site_ids), ["result"]].reset_index()


def results(**by_site):
    return pd.DataFrame({"site_id": list(by_site), "result": list(by_site.values())})


def campaign_on(table, path=None, **settings):
    settings = {"target": TARGET, "budget": 30} | settings
    return Campaign.create(path, sites=table.drop(columns="result", errors="ignore"), **settings)


def play(campaign, table, rounds, size):
    """The picks of some rounds, each answered from the table."""
    picked = []
    for _ in range(rounds):
        picks = campaign.suggest(size)["site_id"].tolist()
        if picks:
            campaign.record(answers(table, picks))
        picked += picks
    return picked
