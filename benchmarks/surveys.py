"""Our version of Tables 8 to 13 of the DiffVAS paper. Stop it at any time: it resumes from --work.

    python benchmarks/surveys.py SCENES --work FOLDER [--table single ...]
    python benchmarks/surveys.py XVIEW --work FOLDER --classes bus truck building --several bus+truck --unseen bus

SCENES holds train/, val/ and test/, in any format that `wherenext train` reads. Each search is made once, with the
largest budget, and a smaller budget is scored on its first picks.
"""

import argparse
import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from wherenext import race_scenes
from wherenext.cli.output import speaking
from wherenext.replay.scenes import FEW_SCENES, estimate
from wherenext.training.scenes import train_scenes

CLASSES = ["small-vehicle", "large-vehicle", "plane", "storage-tank", "ship", "harbor"]
SEVERAL = ["ship+harbor", "small-vehicle+large-vehicle", "plane+large-vehicle"]
UNSEEN = ["plane", "ship"]
BUDGETS = {"5x5": (5, 7, 10), "10x10": (25, 30, 35)}
SEEDS_WITHOUT_A_MODEL = 4
"""Such a strategy breaks ties by lot."""


@dataclass(frozen=True)
class Row:
    strategy: str
    model: str | None = None
    """The name of its model's folder."""
    options: dict = field(default_factory=dict)
    overview: float | None = None


def tables(given):
    """For each table: its title, grid, targets and rows."""
    shared = {"cgm": str(given.work.absolute() / "diffvas")}

    def trained(suffix="", looking=None, **options):
        own = {"diffvas": shared if suffix else {}}
        names = ("diffvas", "mps-vas", "e2evas", "auto")
        return {name: Row(name, name + suffix, options | own.get(name, looking or {})) for name in names}

    def variant(name, overview=None, **options):
        return Row("diffvas", f"diffvas-{name}", shared | options, overview)

    untrained = {"auto, no model": Row("auto"), "random": Row("random")}
    overviews = {
        "auto, overview": Row("auto", "auto", overview=4),
        "auto, overview, no model": Row("auto", overview=4),
    }
    variants = {
        "diffvas": trained()["diffvas"],
        "concatenation": variant("concatenation", fusion="concatenation"),
        "full view": variant("full", 1, view="full"),
        "no reconstruction": variant("observed", view="observed"),
        **{f"rewards {each}": variant(each, rewards=each) for each in ("as", "as+lu", "as+gu")},
    }
    several = [text.replace("+", " or ") for text in given.several]
    unseen = trained("-zero-shot", leave_out=given.unseen)
    return {
        "single": ("Table 8: one target", "5x5", given.classes, trained() | overviews | untrained),
        "several": ("Table 9: several targets", "5x5", several, trained() | untrained),
        "variants": ("Tables 11 to 13: variants", "5x5", given.classes, variants),
        "zero-shot": ("Zero-shot: classes left out of training", "5x5", given.unseen, unseen | untrained),
        "fine": ("Table 10: a finer grid", "10x10", given.classes, trained("-10x10", {"tokens": 4}) | untrained),
    }


def searches(given, row, grid, targets):
    kept = given.work / "results" / f"{hashlib.sha256(repr((row, grid, targets)).encode()).hexdigest()[:16]}.parquet"
    if not kept.exists():
        choice, how = row.strategy, {"cache": given.work / "cache", "device": given.device}
        if row.model:
            if "cgm" in row.options:
                train_scenes(given.scenes, row.options["cgm"], strategy="diffvas", **how)
            train_scenes(
                given.scenes, given.work / row.model, strategy=row.strategy, grid=grid, options=row.options, **how
            )
            choice += f"={given.work / row.model}"
        race = race_scenes(
            given.scenes, budget=BUDGETS[grid][-1], grid=grid, target=targets, strategies=[choice],
            overview=row.overview, seeds=1 if row.model else SEEDS_WITHOUT_A_MODEL,
        )  # fmt: skip
        kept.parent.mkdir(parents=True, exist_ok=True)
        own = race.trials[race.trials["strategy"] == choice].assign(ran_with=race.ran_with[choice])
        own.to_parquet(kept.with_suffix(".part"))
        kept.with_suffix(".part").replace(kept)
    trials = pd.read_parquet(kept)
    for budget in BUDGETS[grid]:
        found = [sum(find[:budget]) for find in trials["find"]]
        trials[budget] = trials["by_chance"] * budget / trials["cells"] if row.strategy == "random" else found
    trials["decision_ms"] = 1000 * trials["seconds"] / trials["cells"]
    means = trials.groupby(["target", "scene"])[[*BUDGETS[grid], "decision_ms"]].mean()
    return means, trials["ran_with"].iloc[0]


def cell(values, sign=""):
    about = estimate("mean", values.to_numpy(float), values.index.get_level_values("scene"))
    return f"{about['mean']:{sign}.2f} ± {about['mean_high'] - about['mean']:.2f}"


def markdown(heads, rows):
    print("\n" + "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heads, ["---"] * len(heads), *rows]))


def report(title, budgets, targets, results):
    ours, last = results["diffvas"][0], budgets[-1]
    print(f"\n### {title}\n\n{len(ours)} searches. Cells found, with 95% intervals over scenes.")
    markdown(
        ["", *(f"Budget {budget}" for budget in budgets), f"diffvas less this, at {last}", "ms a decision"],
        [
            [
                name,
                *(cell(own[budget]) for budget in budgets),
                "" if own is ours else cell(ours[last] - own[last], "+"),
                f"{own['decision_ms'].mean():.1f}",
            ]
            for name, (own, _) in results.items()
        ],
    )
    scenes = ours.groupby("target").size()
    held = [target for target in targets if target in scenes]
    markdown(
        [f"Budget {last}", *(f"{t} ({scenes[t]} scenes{', few' * int(scenes[t] < FEW_SCENES)})" for t in held)],
        [[name, *(cell(own[last].loc[[target]]) for target in held)] for name, (own, _) in results.items()],
    )
    if "mps-vas" in results:
        gaps = (cell(ours[budget] - results["mps-vas"][0][budget], "+") for budget in budgets)
        print(f"\ndiffvas less mps-vas, paired: {' / '.join(gaps)}")
    print("\n" + "\n".join(f"- {text}" for text in np.unique([text for _, text in results.values()]) if "(" in text))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps the models and the finished searches")
    parser.add_argument("--table", nargs="+", choices=["single", "several", "variants", "zero-shot", "fine"])
    parser.add_argument("--device", default="cpu")
    for name, default in (("--classes", CLASSES), ("--several", SEVERAL), ("--unseen", UNSEEN)):
        parser.add_argument(name, nargs="+", default=default)
    given = parser.parse_args()
    every = tables(given)
    for title, grid, targets, rows in map(every.get, given.table or every):
        with speaking():
            results = {name: searches(given, row, grid, targets) for name, row in rows.items()}
        report(title, BUDGETS[grid], targets, results)


if __name__ == "__main__":
    main()
