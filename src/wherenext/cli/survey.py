"""What `replay`, `train` and `demo` do for imagery surveys."""

from pathlib import Path
from typing import Any

from wherenext.cli.output import print_json, say
from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.frames import records
from wherenext.core.notices import gathering_notices


def train_on_scenes(given: dict[str, Any], json: bool) -> None:
    known = ("data", "output", "strategy", "grid", "device", "seed", "options", "cache")
    if foreign := [f"--{name.replace('_', '-')}" for name in given if name not in known]:
        raise WherenextError(f"Training on scenes learns every category in them, and takes no {listed(foreign)}.")
    from wherenext.training.scenes import train_scenes

    model = train_scenes(**given)
    if json:
        print_json(model.model_dump(mode="json") | {"model": str(given["output"])})
    else:
        say(
            f"Trained {model}.",
            f"To use it, give init or replay --grid {model.grid} --strategy {model.strategy} --model {given['output']}",
        )


def survey_demo(folder: Path) -> None:
    from wherenext.campaign import Campaign
    from wherenext.core.grid import Grid
    from wherenext.demo.harbour import write_flight, write_scenes

    grid, budget = Grid(8, 8), 16
    answers = write_flight(folder / "harbour", grid)
    write_scenes(folder / "harbour" / "scenes", {"train": 24, "val": 6, "test": 6})
    campaign = Campaign.create(folder / "harbour.wn", grid=grid, target="ship", budget=budget + 4)
    for _ in range(budget):
        with gathering_notices():
            campaign.record(answers[answers["site_id"].isin(campaign.suggest(1)["site_id"])])
    campaign.map(folder / "survey.png")
    by_chance = budget * (answers["result"] > 0).mean()
    say(
        f"A drone's survey of a simulated harbour, cell by cell: ships in {campaign.status()['finds']} of the {budget} "
        f"cells visited, where random cells would give {by_chance:.1f}. See {folder / 'survey.png'}."
    )


def print_scene_race(raced: Any, json: bool) -> None:
    from wherenext.cli.replay import print_summary
    from wherenext.replay.scenes import FEW_SCENES

    tasks = raced.trials.drop_duplicates(["scene", "target"])
    scenes, summary = tasks["scene"].nunique(), records(raced.summary())
    if json:
        return print_json({"scenes": scenes, "tasks": len(tasks), "strategies": summary})
    say(f"{counted(len(tasks), 'survey')} of {counted(scenes, 'scene')}, each of which holds its target.", "")
    print_summary(summary, ".2f")
    return say(
        "",
        *(f"{name}: {text}" for name, text in raced.ran_with.items() if text != name),
        "Means with 95% intervals over the scenes." + " So few scenes say little." * (scenes < FEW_SCENES),
    )
