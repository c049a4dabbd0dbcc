"""One picture of a campaign: its map, and its finds against the budget."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from wherenext.core.survey import rows_and_columns
from wherenext.report.maps import CAUTION, draw_marks, draw_panel, paint
from wherenext.report.snapshot import Snapshot


class Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=110)
        return png.getvalue()


def overview(snapshot: Snapshot) -> Picture:
    figure = Picture(figsize=(12, 5.6), layout="constrained")
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(3, 2))[0]
    draw_ground(left, snapshot)
    draw_curve(right.subplots(), snapshot)
    figure.suptitle(snapshot.state.settings.target, x=0.01, ha="left", parse_math=False, wrap=True)
    return figure


def draw_ground(figure: FigureBase, snapshot: Snapshot) -> None:
    axes = figure.subplots()
    (_draw_sites if snapshot.state.settings.grid is None else _draw_cells)(figure, axes, snapshot)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper center", ncols=6, frameon=False, fontsize=9, columnspacing=1)
    figure.supxlabel(CAUTION, fontsize=9)


def _draw_sites(figure: FigureBase, axes: Axes, snapshot: Snapshot) -> None:
    chances = snapshot.chances()
    spots = {name: (own["lon"].to_numpy(), own["lat"].to_numpy()) for name, own in snapshot.marks.groupby("state")}
    lines = [np.array(route.line).T for route in snapshot.routes]
    draw_panel(figure, axes, chances.sites.lon, chances.sites.lat, chances.values, spots, lines)


def _draw_cells(figure: FigureBase, axes: Axes, snapshot: Snapshot) -> None:
    chances, pool, grid = snapshot.chances(), snapshot.state.pool, snapshot.state.settings.grid
    assert grid is not None
    values = np.full(grid, np.nan)
    values[rows_and_columns(chances.sites)] = chances.values
    across, down = np.meshgrid(np.arange(grid.columns + 1) - 0.5, np.arange(grid.rows + 1) - 0.5)
    paint(figure, axes, across, down, values, label="Rank (100% is next)" if chances.ranks else "Chance of a find")
    spots = {}
    for name, own in snapshot.marks.groupby("state"):
        rows, columns = rows_and_columns(pool.take(snapshot.state.numbers(own["site_id"])))
        spots[name] = (columns.astype(float), rows.astype(float))
    draw_marks(axes, spots)
    axes.set(aspect=1, xlabel="Column", ylabel="Row", ylim=(grid.rows - 0.5, -0.5))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def draw_curve(axes: Axes, snapshot: Snapshot) -> None:
    curve, budget = snapshot.curve, snapshot.state.settings.budget
    axes.step(curve["spent"], curve["finds"], where="post", color="#0072b2", linewidth=2, clip_on=False)
    axes.axvline(budget, color="#555555", linestyle=":")
    axes.annotate("budget ", (budget, 0.02), xycoords=("data", "axes fraction"), ha="right", color="#555555")
    right, top = max(budget, curve["spent"].max(), 1), max(curve["finds"].max(), 1)
    axes.set(xlabel="Budget spent", ylabel="Finds", xlim=(0, 1.02 * right), ylim=(0, 1.15 * top))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
