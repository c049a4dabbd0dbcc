"""Our version of Table 2 and of the ablations of the OWL-GPS paper. Stop it at any time: it resumes from --work.

python -m benchmarks.owl_tables --data DATA --work FOLDER

As in the paper, Table 2 covers every case and the ablations one. Seeds from 0 are for reporting: try ideas from 100.
"""

import argparse
import json
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.owl_cases import CASES, Transfer
from wherenext.loop.setup import settings_from
from wherenext.replay.case import Case, table_case
from wherenext.replay.metrics import NAMES, OWN, trial_scores
from wherenext.replay.trial import Rules, run_trial
from wherenext.strategies.registry import strategy_class
from wherenext.training.owl import USUAL_SAMPLES, train_on


@dataclass(frozen=True)
class Row:
    strategy: str = "owl"
    both: dict[str, Any] = field(default_factory=dict)
    """Options for training and for the search."""
    search: dict[str, Any] = field(default_factory=dict)
    budget: int = 50
    trained: bool = True
    trained_as: str | None = None
    """Another strategy, whose training is the same, so that its model serves."""
    stream: bool = False


def tables(backbone: str) -> dict[str, dict[str, Row]]:
    baselines = {name: Row(name) for name in ("owl", "owl-greedy", "owl-al", "owl-ucb", "owl-aml", "owl-oml")}
    baselines["owl-ucb"] = Row("owl-ucb", trained_as="owl")
    literal = {"scoring": "literal"}
    return {
        "Table 2": baselines | {f"prithvi ({backbone})": Row("prithvi", {"backbone": backbone})},
        "Ablations": {
            "4: no relevance encoder": Row(both={"network": "equal"}),
            "5: random meta-batches": Row(both={"batch": "random"}),
            "6: no relevance in sampling": Row(both={"relevance_guided": False}),
            "7: α = 1": Row(search={"alpha": 1}),
            "7: α = 5": Row(search={"alpha": 5}),
            "8: budget 10": Row(budget=10),
            "8: budget 30": Row(budget=30),
            "9: a fifth of the concepts masked": Row(search={"masked_share": 0.2}),
            "10: core 60, reservoir 40": Row(both={"core": 60, "reservoir": 40, "lifespan": 60}),
            "10: core 50, reservoir 50": Row(both={"core": 50, "reservoir": 50, "lifespan": 50}),
            "11: DBSCAN": Row(both={"batch": "dbscan"}),
            "12: MLP relevance": Row(both={"network": "mlp"}),
            "13: no Gram–Schmidt": Row(both={"orthogonalise": False}),
            "literal scores": Row(both=literal, search={"alpha": 1}),
            "scores scaled by σ²": Row(both={"scoring": "scaled"}, search={"alpha": 1}),
            "no inner step": Row(both={"update": "supervised"}),
            "patches only, as in the paper": Row(
                both={"columns": False, "place": False, "graded": False, "updates": 1} | literal, search={"alpha": 1}
            ),
            "no training": Row(trained=False),
            "streaming": Row(stream=True),
        },
    }


class Bench:
    def __init__(self, transfer: Transfer, folder: Path, training_budget: int) -> None:
        settings = settings_from({"target": transfer.target, "budget": training_budget, "layers": transfer.layers})
        self.transfer, self.folder = transfer, folder
        self.train, self.test = (table_case(settings, table) for table in (transfer.train, transfer.test))

    def run(self, row: Row, seed: int) -> dict[str, Any]:
        kind, options, model = strategy_class(row.strategy), self.transfer.options | row.both, None
        if row.trained:
            teacher = row.trained_as or row.strategy
            model = self.folder / "-".join(map(str, [seed, teacher, *row.both.items()])).translate(_FILE_SAFE)
            if not (model / "model.json").exists():
                case = _with(self.train, options=options, seed=seed)
                train_on(case, strategy_class(teacher), model, 1, self.transfer.dense_labels)
        case = _with(self.test, options=options | row.search, budget=row.budget, model=model and str(model))
        trial = run_trial(case, kind, seed, Rules(batch=1, known=0, stream=row.stream))
        scores = trial_scores(trial)
        constant = {f"{name} {metric}": scores[name][metric] for name in scores for metric in NAMES if name != OWN}
        return scores[OWN] | constant | {"finds": int(trial.find.sum()), "random": row.budget * trial.rate_at_start}


_FILE_SAFE = str.maketrans("/\\: ", "____", "()',")


def _with(case: Case, **settings: Any) -> Case:
    return replace(case, settings=case.settings.changed(**settings))


def interval(values: pd.Series, form: str) -> str:
    half = stats.t.ppf(0.975, len(values) - 1) * values.sem() if len(values) > 1 else np.nan
    return f"{values.mean():{form}} ± {half:{form.lstrip('+')}}"


def print_tables(title: str, runs: pd.DataFrame, rows: dict[str, dict[str, Row]]) -> None:
    """Markdown. The gap is paired with `owl` by seed, and the constant predictors are scored on each row's picks."""
    owl = runs[runs["row"] == "owl"].set_index("seed")
    heads = ["Seeds", "Finds", "Gap to owl", "Random", "SR", "Accuracy", "F-score", "Precision", "Recall"]
    heads += ["Always find: SR, accuracy, F", "Always miss: accuracy, F"]
    for table, named in rows.items():
        if not runs["row"].isin(named).any():
            continue
        print(f"\n### {title}. {table}\n\n| | {' | '.join(heads)} |\n|{'---|' * (len(heads) + 1)}")
        for name, row in named.items():
            own = runs[runs["row"] == name].set_index("seed")
            if own.empty:
                continue
            paired = name != "owl" and row.budget == Row.budget and not owl.empty
            gap = interval((own["finds"] - owl["finds"]).dropna(), "+.1f") if paired else ""
            cells = [name, str(len(own)), interval(own["finds"], ".1f"), gap, f"{own['random'].mean():.1f}"]
            cells += [interval(100 * own[metric], ".0f") for metric in NAMES]
            for predictor, metrics in (("always find", NAMES[:3]), ("always miss", NAMES[1:3])):
                cells.append(", ".join(f"{100 * own[f'{predictor} {metric}'].mean():.0f}" for metric in metrics))
            print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--work", type=Path, required=True, help="keeps the models and finished runs")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--case", choices=CASES, action="append")
    parser.add_argument("--ablate", choices=CASES, action="append", help="the cases for the ablations (default: lakes)")
    parser.add_argument("--training-budget", type=int, default=USUAL_SAMPLES)
    parser.add_argument("--row", action="append", help="run only the rows whose names begin so")
    parser.add_argument("--backbone", default="facebook/dinov2-small", help="for the foundation-model baseline")
    given = parser.parse_args()
    rows = tables(given.backbone)
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    for name in given.case or CASES:
        transfer, folder = CASES[name](given.data), given.work / f"{name}-{given.training_budget}"
        every = rows["Table 2"] | (rows["Ablations"] if name in (given.ablate or ["lakes"]) else {})
        folder.mkdir(parents=True, exist_ok=True)
        bench, runs = Bench(transfer, folder, given.training_budget), []
        # Row by row, so that the seeds of a row share one encoding of the regions.
        for number, (label, row) in enumerate(every.items()):
            for seed in seeds if not given.row or label.startswith(tuple(given.row)) else ():
                kept = folder / f"{seed}-{label.translate(_FILE_SAFE)}.json"
                if not kept.exists():
                    print(f"{name}, row {number + 1} of {len(every)}, seed {seed}", file=sys.stderr, flush=True)
                    kept.with_suffix(".part").write_text(json.dumps(bench.run(row, seed)))
                    kept.with_suffix(".part").replace(kept)
                runs.append(json.loads(kept.read_text()) | {"row": label, "seed": seed})
        print_tables(transfer.title, pd.DataFrame(runs), rows)


if __name__ == "__main__":
    main()
