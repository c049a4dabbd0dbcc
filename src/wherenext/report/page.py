"""The report, one HTML file that needs no network and runs no script, and the summary that a notebook shows."""

import base64
import io
import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from wherenext.core.errors import WherenextError, counted
from wherenext.core.frames import records
from wherenext.loop import outlook
from wherenext.loop.rounds import picks_made
from wherenext.loop.state import State
from wherenext.report.explain import explain
from wherenext.report.files import check_output, writing
from wherenext.report.snapshot import Snapshot
from wherenext.report.wording import status_in_words

_SUFFIXES = (".html", ".htm")
_MOST_UNPICKED = 500


@cache
def _templates() -> Environment:
    loader = PackageLoader("wherenext.report")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.filters["shown"] = lambda value, spec="": "–" if value is None else format(value, spec)
    templates.filters["counted"] = counted
    return templates


def summary(snapshot: Snapshot) -> str:
    status = snapshot.state.status()
    picks = snapshot.picks[snapshot.picks["site_id"].isin(snapshot.state.ledger.pending.keys())]
    page = _templates().get_template("summary.html")
    return page.render(status=status, lines=status_in_words(status), picks=records(picks.head(10)))


def write_report(snapshot: Snapshot, output: str | os.PathLike[str] | None) -> Path:
    state, campaign = snapshot.state, snapshot.session.file.path
    if output is None and campaign is None:
        raise WherenextError("A campaign in memory has no name to give its report. Say where to save it.")
    path = check_output(Path(str(campaign)).with_suffix(".html") if output is None else Path(output), _SUFFIXES)
    search, status = snapshot.session.search(state), state.status()
    try:
        concepts, no_concepts = records(explain(state, search.strategy, None, 10, None)), ""
    except WherenextError as error:
        concepts, no_concepts = [], str(error)
    try:
        forecast = records(outlook.outlook(state, search, outlook.USUAL_SAMPLES))
    except WherenextError:  # Routes cannot be planned without their extra.
        forecast = []
    settings = state.settings.model_dump(mode="json", exclude_defaults=True)
    settings |= state.settings.model_dump(include={"strategy", "seed"})
    picked = picks_made(state)
    unpicked = state.judged[state.judged["site_id"].isin(state.ledger.paid.keys() - set(picked["site_id"]))]
    page = _templates().get_template("report.html").render(
        name=campaign.stem if campaign else "Campaign", made=datetime.now(UTC), version=version("wherenext"),
        status=status, lines=status_in_words(status), pictures=_pictures(snapshot),
        concepts=concepts, no_concepts=no_concepts, forecast=forecast, track=records(outlook.track_record(state)),
        rounds=list(_rounds(state, picked)), unpicked=records(unpicked.head(_MOST_UNPICKED)),
        unpicked_count=len(unpicked), settings=dict(_settings(settings)),
        changes=list(_changes(state)), survey=state.settings.grid is not None,
    )  # fmt: skip
    with writing(path, _SUFFIXES) as partial:
        partial.write_text(page, "utf-8")
    return path


def _pictures(snapshot: Snapshot) -> dict[str, str]:
    """PNGs in base 64."""
    from matplotlib.figure import Figure

    from wherenext.report.overview import draw_curve, draw_ground

    figures = {"map": Figure((8.5, 6.5), layout="constrained"), "curve": Figure((7, 3.2), layout="constrained")}
    draw_ground(figures["map"], snapshot)
    draw_curve(figures["curve"].subplots(), snapshot)
    if snapshot.state.pictures:
        from wherenext.loop.survey.view import view_of
        from wherenext.report.survey import survey_figure

        figures["map"] = survey_figure(view_of(snapshot.state, snapshot.session.search(snapshot.state).strategy))
    pictures = {}
    for name, figure in figures.items():
        figure.savefig(png := io.BytesIO(), format="png", dpi=130)
        pictures[name] = base64.b64encode(png.getvalue()).decode()
    return pictures


def _rounds(state: State, picked: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each round's picks, with the reasons given then and what became of them."""
    ledger, judged = state.ledger, state.judged.set_index("site_id")
    fates = judged["outcome"].to_dict() | dict.fromkeys(ledger.skipped, "skipped")
    fates |= dict.fromkeys(ledger.pending, "pending")
    latest = ~picked["site_id"].duplicated(keep="last")
    picked = picked.assign(
        fate=picked["site_id"].map(fates).fillna("cancelled").where(latest, "picked again later"),
        result=picked["site_id"].map(judged["result"].to_dict() | ledger.skipped).where(latest),
    )
    entries = [entry for entry in state.entries if entry.kind == "suggest"]
    for entry, (number, picks) in zip(entries, picked.groupby("round"), strict=True):
        unit = entry.body.get("travel", {}).get("unit")
        trips = [f"{trip['length']:,.1f} {unit}" for trip in entry.body.get("trips", ())]
        yield {"number": number, "date": entry.time[:10], "trips": trips, "picks": records(picks)}


def _settings(settings: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, str]]:
    """Settings by name. A file is given by its name alone, as the report goes to other people."""
    for name, value in settings.items():
        if name == "fingerprints":
            yield from ((f"hash of {PurePath(file).name}", digest) for file, digest in value.items())
        elif isinstance(value, dict):
            yield from _settings(value, f"{within}{name}: ")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            for number, each in enumerate(value, 1):
                yield f"{within}{name} {number}", ", ".join(" ".join(pair) for pair in _settings(each))
        elif value is not None:
            text = (
                ", ".join(map(str, value))
                if isinstance(value, list)
                else f"{value:.12g}"
                if isinstance(value, float)
                else str(value)
            )
            yield within + name, PurePath(text).name if name in ("path", "model") else text


def _changes(state: State) -> Iterator[tuple[str, str]]:
    """What was changed along the way, by date: settings, and results that were corrected."""
    before: dict[str, str] = {}
    for entry in state.entries:
        if "settings" in entry.body:
            now = dict(_settings(entry.body["settings"]))
            for name in sorted(now.keys() | before.keys()) if entry.kind == "update" else ():
                if now.get(name) != before.get(name):
                    yield entry.time[:10], f"{name}: from {before.get(name, 'none')} to {now.get(name, 'none')}"
            before = now
        if entry.body.get("correct"):
            yield entry.time[:10], f"results corrected from {entry.body['source']}"
