"""Pictures of where finds are likely. What they show is a forecast, and they say so."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from wherenext.core.arrays import Floats
from wherenext.core.ground import crosses_antimeridian

CAUTION = "A forecast, not a measurement: a place that was not sampled is not known to be clean."
Spots = tuple[Floats, Floats]
"""Longitudes and latitudes."""

# No colour here is green or white, either of which would read as "clean".
_PANELS = (("Chance of a find", "plasma"), ("Uncertainty of that chance (standard deviation)", "cividis"))
_MARKS: Mapping[str, Mapping[str, Any]] = {
    "skipped": {"marker": "X", "s": 30, "facecolors": "black", "edgecolors": "white"},
    "backup": {"marker": "D", "s": 14, "facecolors": "white", "edgecolors": "black"},
    "miss": {"marker": "o", "s": 22, "facecolors": "white", "edgecolors": "black"},
    "inconclusive": {"marker": "s", "s": 22, "facecolors": "darkgrey", "edgecolors": "black"},
    "find": {"marker": "^", "s": 46, "facecolors": "red", "edgecolors": "white"},
    "pending": {"marker": "D", "s": 26, "facecolors": "cyan", "edgecolors": "black"},
}
_MOST_DOTS = 200_000


def draw_map(
    path: str | os.PathLike[str],
    lon: Floats,
    lat: Floats,
    probability: Floats,
    uncertainty: Floats | None = None,
    *,
    finds: Spots | None = None,
    misses: Spots | None = None,
    inconclusive: Spots | None = None,
    pending: Spots | None = None,
    title: str = "",
) -> None:
    """Save a PNG. Flat arrays are drawn as one dot for each site, and two-dimensional ones as cells.

    For cells, `lon` and `lat` give the corners, so they are one longer each way than `probability`.
    """
    stretch = 1 / max(np.cos(np.radians(np.nanmean(lat))), 0.05)
    width = np.ptp(lon % 360 if crosses_antimeridian(lon) else lon)
    tall = float(np.clip((np.ptp(lat) * stretch + 1e-9) / (width + 1e-9), 0.4, 1.4))
    panels = [probability] if uncertainty is None or np.isnan(uncertainty).all() else [probability, uncertainty]
    figure = Figure(figsize=(1 + 6.5 * len(panels), 1.9 + 5.4 * tall), layout="constrained")
    spots = {"miss": misses, "inconclusive": inconclusive, "find": finds, "pending": pending}
    for number, (values, (heading, colours)) in enumerate(zip(panels, _PANELS, strict=False)):
        axes = figure.add_subplot(1, len(panels), number + 1)
        draw_panel(figure, axes, lon, lat, values, spots, colours=colours, label="")
        axes.set_title(heading, fontsize=11)
    if (legend := figure.axes[0].get_legend_handles_labels())[0]:
        figure.legend(*legend, loc="outside upper right", ncols=4, frameon=False, fontsize=9)
    figure.suptitle(title, x=0.01, ha="left", parse_math=False)
    figure.supxlabel(f"{CAUTION}\nHatched ground holds no site, so nothing is forecast there.", fontsize=9)
    figure.savefig(path, dpi=150, format="png")


def draw_panel(
    figure: FigureBase,
    axes: Axes,
    lon: Floats,
    lat: Floats,
    values: Floats,
    spots: Mapping[str, Spots | None],
    routes: Sequence[Floats] = (),
    colours: str = "plasma",
    label: str = "Chance of a find",
) -> None:
    """One map. Each route is a row of longitudes over a row of latitudes."""
    east = (lambda degrees: degrees % 360) if crosses_antimeridian(lon) else (lambda degrees: degrees)
    paint(figure, axes, east(lon), lat, values, colours, label)
    for number, (route_lon, route_lat) in enumerate(routes):
        axes.plot(east(route_lon), route_lat, color="black", linewidth=1, zorder=1, label=None if number else "route")
    draw_marks(axes, {name: (east(spot[0]), spot[1]) for name, spot in spots.items() if spot is not None})
    axes.set_aspect(1 / max(np.cos(np.radians(np.nanmean(lat))), 0.05), adjustable="datalim")
    _label_degrees(axes)


def draw_marks(axes: Axes, spots: Mapping[str, Spots]) -> None:
    for name, style in _MARKS.items():
        if name in spots and (count := len(spots[name][0])):
            axes.scatter(*spots[name], linewidths=0.6, label=f"{name} ({count:,})", **style)


def paint(
    figure: FigureBase, axes: Axes, lon: Floats, lat: Floats, values: Floats, colours: str = "plasma", label: str = ""
) -> None:
    axes.patch.set(facecolor="#ececec", hatch="///", edgecolor="#d8d8d8")
    top = float(values[np.isfinite(values)].max(initial=1e-3))
    scale = PowerNorm(0.5, 0, top)  # most chances are small, and they would all look alike on a straight scale
    painted: Any
    if values.ndim == 1 and np.isnan(values).all():  # from a strategy that gives no probabilities
        axes.scatter(lon, lat, float(np.clip(15_000 / len(lon), 1.5, 20)), "grey", linewidths=0)
        return
    if values.ndim == 2:
        painted = axes.pcolormesh(lon, lat, np.ma.masked_invalid(values), cmap=colours, norm=scale, rasterized=True)
    else:
        order = np.argsort(values)  # the highest go on top, and are the ones kept in a crowd
        keep = np.arange(len(order))
        order = order[(keep % (len(order) // _MOST_DOTS + 1) == 0) | (keep >= len(order) - _MOST_DOTS // 4)]
        size = float(np.clip(30_000 / len(order), 1.5, 40))
        painted = axes.scatter(lon[order], lat[order], size, values[order], cmap=colours, norm=scale, linewidths=0)
    percent = PercentFormatter(1, decimals=0 if top > 0.08 else 1)
    figure.colorbar(painted, ax=axes, shrink=0.8, format=percent, label=label)


def _label_degrees(axes: Axes) -> None:
    def degrees(value: float, ends: str) -> str:
        value = (value + 180) % 360 - 180
        return f"{abs(round(value, 6)):.8g}°{ends[bool(value < 0)]}"

    for axis, ends in ((axes.xaxis, "EW"), (axes.yaxis, "NS")):
        axis.set_major_locator(MaxNLocator(5))
        axis.set_major_formatter(FuncFormatter(lambda value, _, ends=ends: degrees(value, ends)))
    axes.tick_params(labelsize=8)
