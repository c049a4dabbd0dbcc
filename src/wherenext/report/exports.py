"""What `next -o` and `export` save. Picks are saved as a field sheet, which is filled in and passed to `record`."""

import os
from pathlib import Path

import pandas as pd

from wherenext.core.errors import WherenextError, listed
from wherenext.core.grid_pool import GridPool
from wherenext.core.measurements import RESULT
from wherenext.core.sites import ELSEWHERE
from wherenext.loop import handouts, intake
from wherenext.loop.state import State
from wherenext.readers.places import read_place_tables
from wherenext.readers.tables import Table
from wherenext.report.files import check_output
from wherenext.report.places import PLACE_SUFFIXES, write_places
from wherenext.report.tables import TABLE_SUFFIXES, write_table

EXPORT_SUFFIXES = (*TABLE_SUFFIXES, *PLACE_SUFFIXES)
TABLES = ("pending", "backups", "results", "skipped", "concepts")


def check_export(state: State, output: str | os.PathLike[str], what: str = "pending") -> Path:
    """Refuse, before any work is done, a file that cannot be made or must not be replaced."""
    path = check_output(Path(output), EXPORT_SUFFIXES)
    if path.suffix.lower() in PLACE_SUFFIXES and isinstance(state.pool, GridPool) and not state.pool.has_geography:
        raise WherenextError(
            f"This grid has no geography, so it cannot be saved as {path.suffix}. Use .csv or .xlsx, or lay a grid on "
            "the ground with --area."
        )
    if path.is_file() and path.suffix.lower() not in (".gpx", ".kml"):
        _check_replaceable(state, path, what)
    return path


def _check_replaceable(state: State, path: Path, what: str) -> None:
    """An earlier export may be replaced, unless it holds something that is nowhere else."""
    try:
        table = read_place_tables(path)[0]
    except WherenextError:
        return
    columns, placed = set(table.header) - {"geometry"}, {"site_id", "lon", "lat"}
    concepts = what == "concepts" and columns <= placed | {concept.name for concept in state.pool.concepts}
    if not len(table.frame) or concepts:
        return
    if not placed <= columns or "site_id" not in table.frame or not {"reason", "outcome", "probability"} & columns:
        raise WherenextError(f"{path} exists and is not an export, so it is left alone. Choose another name.")
    if "sample_id" in columns and (waiting := _written_on(state, table) or _unrecorded(state, path)):
        raise WherenextError(
            f"{path} holds entries for {listed(waiting, 3)} that are not recorded, so it is left alone. Record it "
            "first, or choose another name."
        )


def _written_on(state: State, sheet: Table) -> list[str]:
    """The sites that still wait for a result, in whose rows of a field sheet someone has written."""
    to_fill = [name for name in ("date", "notes", "image", *result_headings(state)) if name in sheet.frame]
    ids, ledger = sheet.text("site_id")[sheet.frame[to_fill].notna().any(axis=1)], state.ledger
    return list(ids[~ids.isin((ledger.done | ledger.skipped.keys()) - ledger.pending.keys())])


def _unrecorded(state: State, path: Path) -> list[str]:
    try:
        return intake.take_in(state, intake.read_for(state, path), history=False, correct=True).new_sites
    except WherenextError:
        return []


def save_round(state: State, path: Path, has_picks: bool, dry_run: bool) -> None:
    """Save the round that was just made. One with no picks replaces no file."""
    try:
        if has_picks or not path.exists():
            save_picks(state, path, state.ledger.rounds + (not has_picks))
    except WherenextError as error:
        if dry_run or not has_picks:
            raise
        raise WherenextError(f"{error} The picks are pending: save them with export.") from error


def save_picks(state: State, path: Path, round_number: int | None = None) -> None:
    """Save the pending picks, of one round or of all, with their backups and routes."""
    picks = handouts.outstanding(state, round_number)
    to_fill: dict[str, str | None] = dict.fromkeys(["date", *result_headings(state)])
    if unit := result_unit(state):
        to_fill["unit"] = unit
    to_fill |= dict.fromkeys(["image", "notes"] if state.settings.grid else ["notes"])
    first = ["site_id", "sample_id", "lon", "lat", *(name for name in ("trip", "stop", "backup_for") if name in picks)]
    rest = [name for name in picks if name not in (*first, *to_fill, "reason")]
    sheet = picks.assign(**{name: pd.Series(value, picks.index, "str") for name, value in to_fill.items()})
    sheet = sheet[[*first, *to_fill, *rest, "reason"]].round(
        {name: 2 for name in rest if name.endswith(("_km", "_min"))}
    )
    if path.suffix.lower() in TABLE_SUFFIXES:
        write_table(sheet, path, to_fill)
    else:
        write_places(sheet, handouts.routes(state, round_number), path, "picks")


def result_headings(state: State) -> list[str]:
    """The columns in which results for this target are written."""
    units = {quantity.name: quantity.unit for quantity in state.target.quantities}
    return [RESULT] if len(units) == 1 else [f"{name} ({unit})" if unit else name for name, unit in units.items()]


def result_unit(state: State) -> str:
    """The unit of a column `result`, if this target has one."""
    return state.target.quantities[0].unit if len(state.target.names) == 1 else ""


def save_table(state: State, table: pd.DataFrame, path: Path, title: str) -> None:
    """Save a table of sites, with their positions."""
    if "lon" not in table:
        index = state.pool.index_of(table["site_id"].tolist())
        sites, table = state.pool.take(index[index != ELSEWHERE]), table.copy()
        for at, name in enumerate(("lon", "lat"), 1):
            table.insert(at, name, pd.Series(getattr(sites, name), table.index[index != ELSEWHERE], float))
    if path.suffix.lower() in TABLE_SUFFIXES:
        write_table(table, path)
    else:
        write_places(table.dropna(subset="lon"), (), path, title)
