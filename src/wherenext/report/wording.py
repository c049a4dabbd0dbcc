"""Parts of a status in words. Nothing here loads a numerical library, so that `status` answers at once."""

from collections.abc import Mapping
from typing import Any

from wherenext.core.errors import counted

NOT_PREVALENCE = "Finds from a targeted search do not estimate prevalence, and an unsampled site is not clean."


def status_in_words(status: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Labels, and what stands beside each."""
    money = {name: round(status[name], 2) for name in ("spent", "committed", "left") if "travel" in status}
    always = {
        "Target": "{target}",
        "Strategy": "{strategy}",
        "Budget": "{budget:,}: {spent:,} spent, {committed:,} held for pending picks, {left:,} left",
        "Sites": "{sites:,}: {open:,} open, {pending:,} pending, {done:,} done, {skipped:,} skipped",
    }
    lines = [(label, line.format_map({**status, **money})) for label, line in always.items()]
    if "travel" in status:
        lines += [("Travel", travel_in_words(status["travel"]))]
    if status["history"]:
        lines += [("History", f"{counted(status['history'], 'result')}, not counted as done or as finds")]
    if status["done"]:
        lines += [("Results", f"{outcomes(status)}, after {counted(status['rounds'], 'round')}")]
    if "prevalence" in status:
        lines += [("Random", prevalence_in_words(status["prevalence"], status["sites"]))]
    return lines


def outcomes(counts: Mapping[str, Any]) -> str:
    misses = f"{counts['misses']:,} {'miss' if counts['misses'] == 1 else 'misses'}"
    return f"{counted(counts['finds'], 'find')}, {misses}, {counts['inconclusive']:,} inconclusive"


def taken_in_words(taken: Mapping[str, Any], dry_run: bool) -> str:
    """What `record` gave."""
    if taken["sites"]:
        return f"{'Would record' if dry_run else 'Recorded'} {counted(taken['sites'], 'site')}: {outcomes(taken)}."
    if taken["account"]["already_recorded"] and not taken["changed"]:
        return "Nothing new: these results are already recorded."
    return "No site has a new result that can be used."


def travel_in_words(travel: Mapping[str, Any]) -> str:
    unit, limit, travelled = travel["unit"], travel["limit"], travel["travelled"]
    parts = [f"{counted(travel['trips'], 'trip')} a round" if travelled is None else f"{travelled:,.4g} {unit} so far"]
    parts += [] if limit is None else [f"at most {limit:,.6g} {unit}{' each' * (travel['trips'] > 1)}"]
    parts += ["return included" if travel["returns"] else "one way"]
    if travel["cost"]:
        parts += [f"costing {travel['cost']:,.10g} for each {unit.removesuffix('s')}: {travel['spent']:,.2f} spent"]
    return ", ".join(parts)


def prevalence_in_words(prevalence: Mapping[str, Any], sites: int) -> str:
    drawn, answered, pending = (prevalence[name] for name in ("drawn", "answered", "pending"))
    if prevalence["estimate"] is None:
        return f"Prevalence: no estimate until a random pick has a result ({drawn:,} drawn, {pending:,} pending)."
    frame = counted(prevalence["frame"], "site") + (" within reach" if prevalence["frame"] < sites else "")
    text = (
        "Prevalence: {estimate:.1%} of the {0} are finds (95% interval {low:.1%} to {high:.1%}), "
        "from a random sample with {1} in {2}."
    ).format(frame, counted(prevalence["finds"], "find"), counted(answered, "result"), **prevalence)
    if lost := drawn - answered - pending:
        text += f" It leaves out {counted(lost, 'site')} skipped, cancelled or inconclusive, taken to be like the rest."
    return text + (f" Still pending: {pending:,}." if pending else "")
