"""Search Zion National Park's 1.6 million Landsat cells for water, wetland and crops, beside random and a forest.

    python benchmarks/zion.py DATA_FOLDER [--seeds 8] [--first-seed 0] [--keep trials.csv]

NLCD 2011 gives the answers, and is no layer. Each trial starts with 3 finds and 7 random cells, keeps samples 300 m
apart, and spends 100 samples in rounds of 10. With --keep, trials already in that file are not run again.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from wherenext import Scores, Strategy
from wherenext.loop.setup import settings_from
from wherenext.replay.trial import Rules, run_trial
from wherenext.replay.truth import raster_case
from wherenext.strategies.registry import strategy_class

COVERS = ("water", "wetland", "crops")
RASTERS = ("landsat_b2", "landsat_b3", "landsat_b4", "landsat_b5", "srtm")
RULES = Rules(batch=10, known=7, known_finds=3)


class Forest(Strategy):
    """scikit-learn's classifier with 100 trees, on the four bands and the height at each cell."""

    def learn(self, results):
        self._columns = [at for at, concept in enumerate(self.task.concepts) if self.reads(concept.name)]
        forest = RandomForestClassifier(100, random_state=self.task.seed)
        self._trees = forest.fit(results.sites.values[:, self._columns], results.find).estimators_

    def reads(self, name):
        return name in RASTERS

    def score(self, sites):
        # The same as predict_proba, in a third of the time.
        values = np.ascontiguousarray(sites.values[:, self._columns], np.float32)
        chance = np.zeros(len(sites))
        for tree in self._trees:
            chance += tree.tree_.value[:, 0, -1].take(tree.tree_.apply(values))
        return Scores(chance / len(self._trees), chance / len(self._trees))


class ForestOnConcepts(Forest):
    """The same forest, given the neighbourhood means and the slope too."""

    def reads(self, name):
        return True


PEERS = {"forest": Forest, "forest-concepts": ForestOnConcepts}


def case_for(folder: Path, cover: str):
    layers = [f"values:{folder / name}.tif" for name in RASTERS]
    given = {"target": f"cover in ({cover})", "budget": 100, "spacing": 300, "layers": layers}
    return raster_case(
        settings_from(given | {"area": folder / "landsat_b2.tif"}), str(folder / "nlcd2011.tif"), None, None
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds zion/")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cover", nargs="+", default=COVERS, choices=COVERS)
    parser.add_argument("--strategy", nargs="+", default=["auto", "forest", "random"])
    parser.add_argument("--keep", type=Path, help="a CSV file of trials, to resume from and add to")
    options = parser.parse_args()

    kept = pd.read_csv(options.keep).to_numpy().tolist() if options.keep and options.keep.exists() else []
    finds = {(cover, seed, name): count for cover, seed, name, count in kept}
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for cover in options.cover:
        case = case_for(options.data / "zion", cover)
        for seed, name in product(seeds, options.strategy):
            if (cover, seed, name) not in finds:
                trial = run_trial(case, PEERS.get(name) or strategy_class(name), seed, RULES)
                finds[cover, seed, name] = int(trial.find.sum())
                if options.keep:
                    rows = [(*trial_key, count) for trial_key, count in finds.items()]
                    pd.DataFrame(rows, columns=["cover", "seed", "strategy", "finds"]).to_csv(options.keep, index=False)
        table = pd.DataFrame({name: [finds[cover, seed, name] for seed in seeds] for name in options.strategy})
        gaps = table.rsub(table.iloc[:, 0], axis=0)
        print(f"{cover}: {case.answers.base_rate:.3%} of {len(case.pool):,} cells. Means and standard errors:")
        for name in table:
            gap = f"{table.columns[0]} less this {gaps[name].mean():+5.1f} ± {gaps[name].sem():.1f}"
            print(f"  {name:16}{table[name].mean():5.1f} ± {table[name].sem():.1f}   {gap}", flush=True)


if __name__ == "__main__":
    main()
