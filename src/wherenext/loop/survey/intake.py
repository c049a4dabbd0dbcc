"""Taking a survey's results in, with their pictures and their unusable frames."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.errors import WherenextError, listed
from wherenext.core.log import Entry
from wherenext.core.measurements import REJECTED
from wherenext.core.names import key
from wherenext.core.sites import ELSEWHERE
from wherenext.loop import intake
from wherenext.loop.state import State
from wherenext.loop.survey.stored import KEPT_PX
from wherenext.readers.pictures import read_picture, to_png
from wherenext.readers.places import read_place_tables
from wherenext.readers.results import ResultFile
from wherenext.readers.tables import MISSING, Source

_PICTURE_COLUMNS = {
    noun + ending
    for noun in ("image", "picture", "photo", "frame", "img")
    for ending in ("", "s", "path", "file", "name", "filename")
} | {"file", "filename", "path", "filepath"}


def take_in(
    state: State, source: Source, read: Callable[[Source], ResultFile], history: bool, correct: bool
) -> intake.Intake:
    source, given = _split_off_pictures(source)
    file = read(source)
    places, rows = intake.in_cells(state, file, history)
    # A place outside the grid is no cell, whatever its coordinates.
    file = replace(file, measurements=rows, spots=places.assign(lon=np.nan, lat=np.nan), named=True)
    taken = intake.take_in(state, file, history, correct)
    entry = taken.entry or Entry("history" if history else "record", {"source": file.name, "correct": correct})
    fresh = entry.frames.get("measurements", rows[:0])
    fresh, rows = (each[state.pool.index_of(each["site_id"].tolist()) != ELSEWHERE] for each in (fresh, rows))

    spoilt = [cell for cell in fresh["site_id"][fresh["state"] == REJECTED].unique() if cell not in taken.new_sites]
    body = dict(entry.body) | intake.charges(state, fresh, taken.new_sites + spoilt, history)
    usable = rows[rows["state"] != REJECTED].drop_duplicates("row")
    pictures = _new_pictures(state, file.name, usable, given, set(fresh["site_id"]), correct)
    if idle := sorted(given.keys() - set(rows["row"])):
        logging.getLogger("wherenext").warning(
            f"{file.name}: the pictures in rows {listed(idle)} are not kept, as those rows give no result for a cell."
        )
    blind = [cell for cell in taken.new_sites if cell not in pictures and cell not in state.pictures]
    if blind and state.settings.model:
        logging.getLogger("wherenext").warning(f"No picture for {listed(blind)}. The model reads a column `image`.")
    if not pictures and taken.entry is None:
        return taken
    kept = {"pictures": pd.DataFrame(pictures.items(), columns=["site_id", "png"])} if pictures else {}
    entry = replace(entry, body=body | {"pictures": list(pictures)}, frames={**entry.frames, **kept})
    return replace(taken, entry=entry, new_sites=taken.new_sites + spoilt)


def _split_off_pictures(source: Source) -> tuple[Source, dict[int, Any]]:
    """The source as the reader of results should get it, and each picture by its row's number."""
    if isinstance(source, pd.DataFrame):
        columns = [name for name in source.columns if key(str(name)) in _PICTURE_COLUMNS]
        cells, source, folder = (
            source[columns].set_axis(range(1, len(source) + 1)),
            source.drop(columns=columns),
            Path(),
        )
    else:
        frames = (
            table.frame.loc[:, table.frame.columns.map(key).isin(_PICTURE_COLUMNS)]
            for table in read_place_tables(source)
        )
        with_pictures = [frame for frame in frames if frame.shape[1]]
        if len(with_pictures) > 1:
            raise WherenextError(f"{source} names pictures on several sheets. Save each sheet as a file of its own.")
        cells, folder = with_pictures[0] if with_pictures else pd.DataFrame(), Path(source).expanduser().parent
    if cells.shape[1] > 1:
        raise WherenextError(
            f"Pictures may be in {listed(cells.columns)}. Keep one of these columns, and name it image."
        )
    given = {}
    for row, cell in cells.iloc[:, 0].items() if cells.shape[1] else ():
        if isinstance(cell, str):
            if cell.strip().lower() not in MISSING:
                path = Path(cell.strip().replace("\\", "/")).expanduser()
                given[row] = path if path.is_file() and not (folder / path).is_file() else folder / path
        elif isinstance(cell, bytes) or not (pd.api.types.is_scalar(cell) and pd.isna(cell)):
            given[row] = cell
    return source, given


def _new_pictures(
    state: State, name: str, rows: pd.DataFrame, given: dict[int, Any], news: set[str], correct: bool
) -> dict[str, bytes]:
    pictures: dict[str, bytes] = {}
    kept = state.pictures
    for row, cell in zip(rows["row"], rows["site_id"], strict=True):
        try:
            pictures |= {cell: to_png(read_picture(given[row], KEPT_PX))} if row in given else {}
        except WherenextError as error:
            raise WherenextError(f"{name}, row {row}: {error} Nothing is recorded.") from error
    pictures = {cell: png for cell, png in pictures.items() if cell not in kept or not _same(png, kept[cell])}
    if not correct and (changed := [cell for cell in pictures if cell in kept and cell not in news]):
        raise WherenextError(f"{name} gives another picture for {listed(changed)}. To replace it, record --correct.")
    return pictures


def _same(png: bytes, other: bytes) -> bool:
    """By their pixels, as another version of the PNG library may pack them otherwise."""
    return np.array_equal(read_picture(png, KEPT_PX), read_picture(other, KEPT_PX))
