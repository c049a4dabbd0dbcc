"""Parts of a status in words. Nothing here loads a numerical library, so that `status` answers at once."""

from collections.abc import Mapping
from typing import Any

from wherenext.core.errors import counted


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
