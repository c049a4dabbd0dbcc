"""`status`."""

from collections.abc import Mapping
from typing import Any

from wherenext.cli import options as shared
from wherenext.cli.output import print_json, say
from wherenext.core.errors import counted
from wherenext.report.wording import prevalence_in_words, travel_in_words
from wherenext.storage.file import CampaignFile


def status(file: shared.File, json: shared.Json = False) -> None:
    """Show the budget and the finds so far."""
    (print_json if json else print_status)(CampaignFile(file).status())


def print_status(status: Mapping[str, Any]) -> None:
    lines = (
        "Target    {target}",
        "Strategy  {strategy}",
        "Budget    {budget:,}: {spent:,} spent, {committed:,} held for pending picks, {left:,} left",
        "Sites     {sites:,}: {open:,} open, {pending:,} pending, {done:,} done, {skipped:,} skipped",
    )
    money = {name: round(status[name], 2) for name in ("spent", "committed", "left") if "travel" in status}
    say(*(line.format_map({**status, **money}) for line in lines))
    if "travel" in status:
        say(f"Travel    {travel_in_words(status['travel'])}")
    if status["history"]:
        say(f"History   {counted(status['history'], 'result')}, not counted as done or as finds")
    if status["done"]:
        say(
            f"Results   {outcomes(status)}, after {counted(status['rounds'], 'round')}",
            "Finds from a targeted search do not estimate prevalence, and an unsampled site is not clean.",
        )
    if "prevalence" in status:
        say(prevalence_in_words(status["prevalence"], status["sites"]))


def outcomes(counts: Mapping[str, Any]) -> str:
    misses = f"{counts['misses']:,} {'miss' if counts['misses'] == 1 else 'misses'}"
    return f"{counted(counts['finds'], 'find')}, {misses}, {counts['inconclusive']:,} inconclusive"
