"""A survey's figure: the path so far, the belief about the rest, and the reconstruction if there is one."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, PercentFormatter

from wherenext.core.arrays import Pixels
from wherenext.core.errors import WherenextError, counted
from wherenext.loop.survey.view import SurveyView
from wherenext.readers.pictures import read_picture, resized
from wherenext.report.curves import PICTURE_SUFFIXES
from wherenext.report.files import writing

_MARKS = {
    "find": ("#d55e00", "o"), "miss": ("#0072b2", "s"), "unusable": ("#666666", "X"), "pending": ("#009e73", "D"),
    "skipped": ("#000000", "v"), "inconclusive": ("#666666", "P"),
}  # fmt: skip
_MOST_NUMBERED = 150


def figure_path(output: str | os.PathLike[str] | None, campaign: Path | None) -> Path:
    if output is None and campaign is None:
        raise WherenextError("A campaign in memory has no name to give its map. Say where to save it.")
    path = Path(output).expanduser() if output is not None else Path(str(campaign)).with_suffix("")
    return path / "map.png" if path.is_dir() else path if path.suffix[1:].isalpha() else Path(f"{path}.png")


def draw_survey(path: str | Path, view: SurveyView) -> None:
    """Save the figure as PNG, SVG or PDF."""
    with writing(path, PICTURE_SUFFIXES) as partial:
        survey_figure(view).savefig(partial, dpi=130)


def survey_figure(view: SurveyView) -> Figure:
    rows, columns = view.grid
    figure = Figure(
        figsize=(4.6 * (2 + (view.imagined is not None)) + 1, np.clip(4.2 * rows / columns, 2, 7) + 1.6),
        layout="constrained",
    )
    panels = figure.subplots(1, 2 + (view.imagined is not None))
    extent = (-0.5, columns - 0.5, rows - 0.5, -0.5)
    panels[0].imshow(mosaic(view), extent=extent)
    _draw_path(panels[0], view)
    _draw_belief(figure, panels[1], view)
    if view.imagined is not None:
        panels[2].imshow(view.imagined, extent=extent, interpolation="bicubic")
        panels[2].set_title("Reconstruction: imagined outside the frames", loc="left", fontsize=10)
        for cell in view.cells[view.cells["site_id"].isin(view.pictures.keys())].itertuples():
            panels[2].add_patch(Rectangle((cell.column - 0.5, cell.row - 0.5), 1, 1, fill=False, edgecolor="white"))
    for panel in panels:
        panel.set(xlim=extent[:2], ylim=extent[2:], xlabel="Column")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        panel.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panels[0].set_ylabel("Row")
    states, done = view.cells["state"], int((view.cells["order"] > 0).sum())
    title = f"{', '.join(view.categories)}: {counted(int((states == 'find').sum()), 'find')} in {counted(done, 'cell')}"
    figure.suptitle(f"{title}\n{view.ran_with}", x=0.01, ha="left", fontsize=10, parse_math=False, wrap=True)
    handles = [
        Line2D([], [], color=colour, marker=marker, linestyle="", label=state)
        for state, (colour, marker) in _MARKS.items() if (states == state).any()
    ]  # fmt: skip
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=5,
        frameon=False,
        title="An unseen cell is not known to be empty.",
    )
    return figure


def mosaic(view: SurveyView) -> Pixels:
    """The pictures of the cells seen, over the paled overview if there is one."""
    side = int(np.clip(1000 // max(view.grid), 1, 160))
    scene = np.full((view.grid.rows * side, view.grid.columns * side, 3), 255, np.uint8)
    behind = None if view.overview is None else resized(read_picture(view.overview, 2000), *scene.shape[:2])
    for cell in view.cells.itertuples():
        place = np.s_[cell.row * side : (cell.row + 1) * side, cell.column * side : (cell.column + 1) * side]
        if cell.site_id in view.pictures:
            scene[place] = resized(read_picture(view.pictures[cell.site_id], 1000), side, side)
        else:
            scene[place] = 222 if behind is None else behind[place] // 2 + 120
    return scene


def _draw_path(panel: Any, view: SurveyView) -> None:
    panel.set_title("Cells seen, in order", loc="left", fontsize=10)
    visited = view.cells[view.cells["order"] > 0].sort_values("order")
    size = float(np.clip(90 / max(view.grid), 2, 16))
    outline = [withStroke(linewidth=size / 6, foreground="black")]
    panel.plot(visited["column"], visited["row"], color="white", linewidth=size / 12, path_effects=outline)
    for state, (colour, marker) in _MARKS.items():
        cells = view.cells[view.cells["state"] == state]
        panel.plot(cells["column"], cells["row"], marker, color=colour, markersize=size, mec="white", mew=size / 20)
    for cell in visited.itertuples() if view.grid.cells <= _MOST_NUMBERED else ():
        panel.text(cell.column, cell.row, cell.order, color="white", ha="center", va="center", size=0.6 * size)


def _draw_belief(figure: Figure, panel: Any, view: SurveyView) -> None:
    cells = view.cells[view.cells["state"].isin(["open", "pending", "unusable", "inconclusive"])]
    has_chances = bool(view.cells["probability"].notna().any())
    values = np.full(view.grid, np.nan)
    values[cells["row"], cells["column"]] = cells["probability"] if has_chances else cells["priority"].rank(pct=True)
    drawn = panel.imshow(values, cmap="YlOrBr", vmin=0, vmax=1)
    figure.colorbar(drawn, ax=panel, shrink=0.8, format=PercentFormatter(1))
    panel.set_title(
        "Chance of a find" if has_chances else "Rank among unseen cells (100% is next)", loc="left", fontsize=10
    )
    size = float(np.clip(50 / max(view.grid), 1.5, 9))
    for state, (colour, marker) in _MARKS.items():
        marked = view.cells[view.cells["state"] == state]
        panel.plot(marked["column"], marked["row"], marker, color=colour, markersize=size, mec="white", mew=size / 20)
