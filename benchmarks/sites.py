"""Race auto against its peers on tables of sites. A run that is stopped goes on from the trials that it has kept.

    python benchmarks/sites.py DATA_FOLDER --keep trials.jsonl
    python benchmarks/sites.py DATA_FOLDER --keep trials.jsonl --known 0          # or --batch 1, or --batch 25
    python benchmarks/sites.py DATA_FOLDER --keep ideas.jsonl --broader --first-seed 100

Seeds 0 to 31 are for reporting. Try ideas on others. `--strategy botorch=8` runs a slow one on the first 8 seeds only,
and it is then compared with auto on those.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peers import PEERS
from scipy import stats
from scipy.spatial.distance import cdist
from site_cases import broader, published

from wherenext.replay.trial import Rules, run_trial
from wherenext.strategies.registry import strategy_class

SAME_PLACE_M = 100


def trials(cases, strategies, first_seed, rules, keep):
    setting = {"batch": rules.batch, "known": rules.known}
    kept = [json.loads(line) for line in keep.read_text().splitlines()] if keep.exists() else []
    kept = {(row["case"], row["strategy"], row["seed"]): row for row in kept if setting.items() <= row.items()}
    for number in range(max(strategies.values())):
        for key in ((case, name, first_seed + number) for case in cases for name in strategies):
            if number < strategies[key[1]]:
                if key not in kept:
                    kept[key] = setting | trial(cases[key[0]](), *key, rules)
                    with keep.open("a") as file:
                        print(json.dumps(kept[key]), file=file)
                yield kept[key]


def trial(case, case_name, name, seed, rules):
    kind, started = PEERS.get(name) or strategy_class(name), time.process_time()
    done = run_trial(case, kind, seed, rules)
    xyz = case.pool.take(done.index[done.find]).xyz
    return {
        "case": case_name, "strategy": name, "seed": seed, "cpu_s": time.process_time() - started,
        "by_chance": done.rate_at_start * len(done.find), "finds": int(done.find.sum()),
        "places": int((~np.tril(cdist(xyz, xyz) < SAME_PLACE_M, -1).any(axis=1)).sum()),
        "find": done.find.astype(int).tolist(),
        "probability": np.nan_to_num(done.probability, nan=-1).round(3).tolist(),
    }  # fmt: skip


def geometric_mean(values, axis=None):
    return np.exp(np.log(np.maximum(values, 1e-9)).mean(axis=axis))


def against_the_best(table, measure):
    """auto over the best peer of each case, with 95% intervals from resampling the seeds, paired."""
    rng, rows, draws = np.random.default_rng(0), {}, []
    for case, own in table.groupby("case", sort=False):
        finds = own.pivot(index="seed", columns="strategy", values=measure)
        pairs = {peer: finds[["auto", peer]].dropna().to_numpy(float) for peer in PEERS if peer in finds}
        ratios = {peer: pair[:, 0].sum() / max(pair[:, 1].sum(), 1) for peer, pair in pairs.items()}
        best = min(ratios, key=ratios.get)
        totals = rng.choice(pairs[best], (4000, len(pairs[best]))).sum(axis=1)
        draws.append(totals[:, 0] / np.maximum(totals[:, 1], 1))
        rows[case] = [best, ratios[best], *np.quantile(draws[-1], [0.025, 0.975])]
    mean = geometric_mean([row[1] for row in rows.values()])
    rows["geometric mean"] = ["", mean, *np.quantile(geometric_mean(draws, axis=0), [0.025, 0.975])]
    return pd.DataFrame.from_dict(rows, "index", columns=["best peer", "ratio", "low", "high"])


def samples_to_match(table):
    """The samples after which auto has, on average, as many finds as each peer has at the end of its budget."""
    rows = {}
    for (case, peer), own in table[table["strategy"].isin(PEERS)].groupby(["case", "strategy"], sort=False):
        ours = table[(table["case"] == case) & (table["strategy"] == "auto") & table["seed"].isin(own["seed"])]
        reached = np.cumsum(ours["find"].tolist(), axis=1).mean(axis=0) >= own["finds"].mean()
        rows.setdefault(case, {})[peer] = reached.argmax() + 1 if reached.any() else f">{len(reached)}"
    return pd.DataFrame.from_dict(rows, "index")


def calibration(own):
    picks = own[["probability", "find"]].explode(["probability", "find"]).astype(float).query("probability >= 0")
    tenths = picks.groupby((picks["probability"] * 10).clip(upper=9).astype(int).rename("tenth"))
    bins = tenths.agg(picks=("find", "size"), forecast=("probability", "mean"), found=("find", "mean"))
    return bins, (bins["picks"] * (bins["forecast"] - bins["found"]).abs()).sum() / max(len(picks), 1)


def report(table):
    def show(title, frame, digits):
        print(f"\n{title}\n{frame.round(digits).to_string()}")

    by_case = table.groupby(["case", "strategy"], sort=False)
    means = by_case["finds"].mean().unstack(sort=False)
    show("Mean finds", means.assign(chance=table.groupby("case")["by_chance"].mean()), 1)
    half = by_case["finds"].sem() * stats.t.ppf(0.975, by_case.size() - 1)
    show("Half the width of the 95% interval", half.unstack(sort=False), 1)
    overall = pd.DataFrame(
        {
            "seeds": table.groupby("strategy")["seed"].nunique(),
            "lift": (means / by_case["by_chance"].mean().unstack()).apply(geometric_mean),
            "calibration error": {name: calibration(own)[1] or np.nan for name, own in table.groupby("strategy")},
            "CPU s a trial": table.groupby("strategy")["cpu_s"].mean(),
        }
    )
    show("Over all cases (lift over random is a geometric mean)", overall, 3)
    if "auto" in means and means.columns.isin(list(PEERS)).any():
        show("auto over the best peer", against_the_best(table, "finds"), 2)
        show(f"The same, for finds at least {SAME_PLACE_M} m apart", against_the_best(table, "places"), 2)
        show("Samples that auto needs to match each peer", samples_to_match(table), 0)
    if "auto" in means:
        show("auto's forecasts for its own picks", calibration(table[table["strategy"] == "auto"])[0], 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, required=True)
    parser.add_argument("--strategy", nargs="+", default=["auto", *PEERS])
    parser.add_argument("--case", nargs="+")
    parser.add_argument("--broader", action="store_true")
    for name, default in (("--seeds", 32), ("--first-seed", 0), ("--batch", 10), ("--known", 10)):
        parser.add_argument(name, type=int, default=default)
    given = parser.parse_args()
    cases = (broader if given.broader else published)(given.folder)
    cases = {name: cases[name] for name in given.case or cases}
    strategies = {
        name: int(seeds or given.seeds) for name, _, seeds in (each.partition("=") for each in given.strategy)
    }
    report(pd.DataFrame(trials(cases, strategies, given.first_seed, Rules(given.batch, given.known), given.keep)))


if __name__ == "__main__":
    main()
