"""Setting a survey up, and giving it a new overview."""

import os
from dataclasses import replace
from pathlib import Path

from wherenext.core.arrays import Pixels
from wherenext.core.errors import WherenextError, listed
from wherenext.core.grid import PICTURE_PX
from wherenext.core.grid_pool import GridPool
from wherenext.core.settings import Columns, Settings
from wherenext.readers.pictures import PictureLike, read_picture

_LONGEST_OVERVIEW_PX = 4096


def grid_for(settings: Settings, overview: PictureLike | None, old: GridPool | None = None) -> GridPool:
    """The survey's cells, which are `old` once it has begun."""
    assert settings.grid is not None
    check_survey(settings)
    if old is None and settings.ground is not None:
        from wherenext.concepts.footprint import lay_grid

        old = lay_grid(settings.grid, settings.ground)
    pool = GridPool.over(settings.grid) if old is None else old
    return pool if overview is None else replace(pool, overview=_overview(pool, overview))


def check_survey(settings: Settings) -> None:
    foreign = {
        "layers": settings.layers,
        "concept columns": settings.columns != Columns(),
        "expectations": settings.expect,
    }
    if given := [name for name, value in foreign.items() if value]:
        raise WherenextError(f"A survey learns from its outcomes, pictures and overview, and takes no {listed(given)}.")
    if settings.spacing and settings.ground is None:
        raise WherenextError("Spacing is in metres, and this grid has no geography. Give it an area, or no spacing.")


def _overview(pool: GridPool, source: PictureLike) -> Pixels:
    longest, picture = min(PICTURE_PX * max(pool.grid), _LONGEST_OVERVIEW_PX), None
    if pool.footprint is not None and isinstance(source, str | os.PathLike):
        from wherenext.concepts.footprint import overview_on

        picture = overview_on(pool.footprint, Path(source).expanduser(), longest)
    picture = read_picture(source, longest) if picture is None else picture
    if picture.shape[0] < pool.grid.rows or picture.shape[1] < pool.grid.columns:
        raise WherenextError(f"The overview has fewer pixels than the {pool.grid} grid has cells. Give a larger one.")
    return picture
