"""`demo`."""

from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Argument

from wherenext.cli.output import print_table, say
from wherenext.cli.replay import print_race
from wherenext.cli.survey import survey_demo
from wherenext.core.errors import WherenextError
from wherenext.core.notices import gathering_notices
from wherenext.report.wording import outcomes

_ROUNDS, _BATCH, _BUDGET = 6, 10, 80


def demo(folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to write.")] = Path("wherenext-demo")) -> None:
    """Run a whole campaign on a simulated watershed, and a survey of a simulated harbour."""
    folder = _empty_folder(folder)
    say(f"Everything in {folder} is SIMULATED: no site, source or result is real.", "")
    _watershed(folder)
    say("")
    survey_demo(folder)


def _empty_folder(folder: Path) -> Path:
    """The folder itself, or a new one inside it if it already holds something."""
    try:
        if folder.is_dir() and any(folder.iterdir()):
            folder = next(path for number in count(2) if not (path := folder / f"run-{number}").exists())
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "README.txt").write_text("All that is here was SIMULATED by `wherenext demo`. Nothing is real.\n")
    except OSError as error:
        raise WherenextError(f"The folder {folder} cannot be used ({error.strerror}). Name another.") from error
    return folder


def _watershed(folder: Path) -> None:
    from wherenext.campaign import Campaign
    from wherenext.demo.watershed import LAYERS, TARGET, write_watershed
    from wherenext.replay.race import race
    from wherenext.report.curves import draw_curves

    answers, layers = write_watershed(folder), [layer.format(folder) for layer in LAYERS]
    answers.to_csv(folder / "simulated_answers.csv", index=False)
    file, sites = folder / "watershed.wn", folder / "simulated_sites.csv"
    with gathering_notices() as notices:
        campaign = Campaign.create(file, sites=sites, target=TARGET, budget=_BUDGET, layers=layers)
    say(f"A campaign for {TARGET}, with money for {_BUDGET} samples.", *notices, "")
    for number in range(1, _ROUNDS + 1):
        picks = campaign.suggest(_BATCH)
        lab_file = folder / f"simulated_lab_{number}.csv"
        picks[["site_id"]].merge(answers[["site_id", answers.columns[-1]]]).to_csv(lab_file, index=False)
        with gathering_notices():
            say(f"Round {number}: {outcomes(campaign.record(lab_file))}.")
    say("", "The next picks would be:")
    print_table(campaign.suggest(3, dry_run=True)[["site_id", "probability", "reason"]], {"probability": ".0%"})
    campaign.map(folder / "map.png")

    say("", "The same search, replayed from ten random results:")
    with gathering_notices():
        raced = race(
            folder / "simulated_answers.csv", target=TARGET, budget=_ROUNDS * _BATCH, layers=layers, seeds=6,
            strategies=("auto", "nearest-source", "neighbours"),
        )  # fmt: skip
    print_race(raced)
    draw_curves(folder / "discovery.png", raced.curves(), f"Simulated watershed: {TARGET}")
    say("", f"See {folder / 'map.png'} and {folder / 'discovery.png'}. To go on: wherenext next {file}")
