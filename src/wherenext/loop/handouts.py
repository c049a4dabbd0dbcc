"""What the rounds have handed to the field: sample ids, backups and routes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from string import ascii_uppercase
from typing import Any

import pandas as pd

from wherenext.core.log import Entry
from wherenext.loop.rounds import PICK_COLUMNS, picks_table
from wherenext.loop.state import State
from wherenext.loop.travel.records import path_in

Position = tuple[float, float]
_LETTERS = "GHJKNPQTVWXYZ"  # These spell none of a laboratory's codes for blanks and spikes, and look like no digit.


@dataclass(frozen=True)
class Route:
    name: str
    site_ids: list[str]
    """The stops that are still to be made, or all of them in a search that goes onward."""
    base: Position | None
    returns: bool
    length: float
    """As it was planned."""
    unit: str
    line: list[Position]
    """The base, the stops and the base again."""


def _handed_out(entries: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    """Each pick and then its backups. R2GXN-07 is the seventh pick of round 2, and R2GXN-07A its first backup."""
    for number, entry in enumerate((entry for entry in entries if entry.kind == "suggest"), 1):
        backups: dict[str, list[Mapping[str, Any]]] = {}
        for backup in entry.body.get("backups", ()):
            backups.setdefault(backup["backup_for"], []).append(backup)
        tag = _tag(entry.body)
        for place, pick in enumerate(entry.body["picks"], 1):
            sample_id = f"R{number}{tag}-{place:02}"
            yield pick | {"round": number, "sample_id": sample_id}
            for backup in backups.get(pick["site_id"], ()):
                yield {**backup, "round": number, "sample_id": sample_id + ascii_uppercase[backup["rank"] - 1]}


def _tag(body: Mapping[str, Any]) -> str:
    """Letters that follow from a round's sites, so that the ids of another campaign, or of a dry run, fit no other."""
    ids = [row["site_id"] for row in (*body["picks"], *body.get("backups", ()))]
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in sha256(json.dumps(ids).encode()).digest()[:3])


def issued(entries: Sequence[Entry]) -> dict[str, str]:
    """The site of every sample id."""
    return {row["sample_id"]: row["site_id"] for row in _handed_out(entries)}


def outstanding(state: State, round_number: int | None = None) -> pd.DataFrame:
    """The pending picks, each followed by its backups. A skipped pick leaves its backups, until one has a result."""
    ledger, rows = state.ledger, list(_handed_out(state.entries))
    latest = {row["site_id"]: row["round"] for row in rows if "backup_for" not in row}
    done = ledger.done
    closed, wanting = (
        done | ledger.pending.keys() | ledger.skipped.keys(),
        ledger.pending.keys() | ledger.skipped.keys(),
    )
    wanting -= {
        row["backup_for"] for row in rows if "backup_for" in row and row["site_id"] in done
    } - ledger.pending.keys()

    def stands(row: Mapping[str, Any]) -> bool:
        pick = row.get("backup_for", row["site_id"])
        wanted = pick in wanting and row["site_id"] not in closed if "backup_for" in row else pick in ledger.pending
        return wanted and row["round"] == latest[pick] and round_number in (None, row["round"])

    return picks_table([row for row in rows if stands(row)], round=int, sample_id="str")


def backups(state: State) -> pd.DataFrame:
    table = outstanding(state)
    columns = [*PICK_COLUMNS, "backup_for", "rank", *(name for name in table if name.startswith("away_"))]
    table = table.reindex(columns=columns).dropna(subset="backup_for")
    return table.astype({"backup_for": "str", "rank": int}).reset_index(drop=True)


def routes(state: State, round_number: int | None = None) -> list[Route]:
    """The trips that still have a pending stop. A search that goes onward has one, with its whole path."""
    rounds = [entry.body for entry in state.entries if entry.kind == "suggest"]
    latest = {pick["site_id"]: number for number, body in enumerate(rounds, 1) for pick in body["picks"]}
    found = []
    for number, body in enumerate(rounds, 1):
        for count, trip in enumerate(body.get("trips", ()) if round_number in (None, number) else (), 1):
            travel, name = body["travel"], f"Round {number}, trip {count}"
            ids = [each for each in trip["sites"] if each in state.ledger.pending and latest[each] == number]
            if travel["onward"]:
                name, ids = "Path", path_in(state.entries) if number == len(rounds) else []
            index = state.pool.index_of(ids)
            if len(stops := state.pool.take(index[index >= 0])):
                base = None if travel["base"] is None else (travel["base"][0], travel["base"][1])
                ends = [base] if base else []
                line = [*ends, *zip(stops.lon.tolist(), stops.lat.tolist(), strict=True), *ends[: travel["returns"]]]
                found.append(Route(name, ids, base, travel["returns"], trip["length"], travel["unit"], line))
    return found
