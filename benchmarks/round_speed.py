"""A whole round of auto (`record`, then `suggest`) beside BoTorch's fit and scoring alone, in one run.

python benchmarks/round_speed.py [--sites 1000 5000 20000] [--results 50 150] [--concepts 12]
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from peers import BoTorch
from scale import simulated_sites

from wherenext import Campaign
from wherenext.loop.search import task_for

ROUNDS = 5


def seconds(table, known, folder):
    """Medians over rounds. BoTorch is fitted to the very results that auto has."""
    answers, rows = table[["site_id", "result"]], []
    given = {"target": "result > 5", "budget": 200, "history": answers[: known - 10 * (ROUNDS // 2 + 2)]}
    campaign = Campaign.create(Path(folder, "c.wn"), table.drop(columns="result"), **given)
    picks = campaign.suggest(10)
    for _ in range(ROUNDS + 1):
        results, started = answers.merge(picks["site_id"]), time.perf_counter()
        campaign.record(results)
        picks, ours = campaign.suggest(10), time.perf_counter() - started
        state = campaign.snapshot().state
        peer = BoTorch(task := task_for(state.pool, state.settings))
        _, started = peer.table, time.perf_counter()
        peer.learn(state.results)
        peer.score(task.sample)
        rows.append((ours, time.perf_counter() - started))
    return np.median(rows[1:], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, nargs="+", default=[1000, 5000, 20_000])
    parser.add_argument("--results", type=int, nargs="+", default=[50, 150])
    parser.add_argument("--concepts", type=int, default=12)
    given, rows = parser.parse_args(), []
    for count, known in product(given.sites, given.results):
        table = simulated_sites(count, given.concepts)
        table["result"] = np.exp(
            table["concept_0"] + table["concept_1"] + np.random.default_rng(1).normal(0, 0.6, count)
        )
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = seconds(table, known, folder)
        rows.append({"sites": count, "results": known, "auto s": ours, "BoTorch s": theirs, "ratio": theirs / ours})
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
