"""Pictures of where finds are likely. What they show is a forecast, and they say so."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from wherenext.core.arrays import Floats

CAUTION = "A forecast, not a measurement: a place that was not sampled is not known to be clean."
Spots = tuple[Floats, Floats]
"""Longitudes and latitudes."""

# No colour here is green or white, either of which would read as "clean".
_PANELS = (("Chance of a find", "plasma"), ("Uncertainty of that chance (standard deviation)", "cividis"))
_MARKS: Mapping[str, Mapping[str, Any]] = {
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
    wraps = np.nanmax(lon) - np.nanmin(lon) > np.nanmax(lon % 360) - np.nanmin(lon % 360) + 1  # the antimeridian
    lon = lon % 360 if wraps else lon
    stretch = 1 / max(np.cos(np.radians(np.nanmean(lat))), 0.05)
    tall = float(np.clip((np.ptp(lat) * stretch + 1e-9) / (np.ptp(lon) + 1e-9), 0.4, 1.4))
    panels = [probability] if uncertainty is None or np.isnan(uncertainty).all() else [probability, uncertainty]
    figure = Figure(figsize=(1 + 6.5 * len(panels), 1.9 + 5.4 * tall), layout="constrained")
    spots = {"miss": misses, "inconclusive": inconclusive, "find": finds, "pending": pending}
    for number, (values, (heading, colours)) in enumerate(zip(panels, _PANELS, strict=False)):
        axes = figure.add_subplot(1, len(panels), number + 1)
        _paint(figure, axes, lon, lat, values, colours)
        for name, spot in spots.items():
            if spot is not None and len(spot[0]):
                label = None if number else f"{name} ({len(spot[0]):,})"
                axes.scatter(spot[0] % 360 if wraps else spot[0], spot[1], linewidths=0.6, label=label, **_MARKS[name])
        axes.set_title(heading, fontsize=11)
        axes.set_aspect(stretch, adjustable="datalim")
        _label_degrees(axes)
    if figure.axes[0].get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper right", ncols=4, frameon=False, fontsize=9)
    figure.suptitle(title, x=0.01, ha="left", parse_math=False)
    figure.supxlabel(f"{CAUTION}\nHatched ground holds no site, so nothing is forecast there.", fontsize=9)
    figure.savefig(path, dpi=150, format="png")


def _paint(figure: Figure, axes: Axes, lon: Floats, lat: Floats, values: Floats, colours: str) -> None:
    axes.patch.set(facecolor="#ececec", hatch="///", edgecolor="#d8d8d8")
    top = float(values[np.isfinite(values)].max(initial=1e-3))
    scale = PowerNorm(0.5, 0, top)  # most chances are small, and they would all look alike on a straight scale
    painted: Any
    if values.ndim == 2:
        painted = axes.pcolormesh(lon, lat, np.ma.masked_invalid(values), cmap=colours, norm=scale, rasterized=True)
    else:
        order = np.argsort(values)  # the highest go on top, and are the ones kept in a crowd
        keep = np.arange(len(order))
        order = order[(keep % (len(order) // _MOST_DOTS + 1) == 0) | (keep >= len(order) - _MOST_DOTS // 4)]
        size = float(np.clip(30_000 / len(order), 1.5, 40))
        painted = axes.scatter(lon[order], lat[order], size, values[order], cmap=colours, norm=scale, linewidths=0)
    figure.colorbar(painted, ax=axes, shrink=0.8, format=PercentFormatter(1, decimals=0 if top > 0.08 else 1))


def _label_degrees(axes: Axes) -> None:
    def degrees(value: float, ends: str) -> str:
        value = (value + 180) % 360 - 180
        return f"{abs(round(value, 6)):.8g}°{ends[bool(value < 0)]}"

    for axis, ends in ((axes.xaxis, "EW"), (axes.yaxis, "NS")):
        axis.set_major_locator(MaxNLocator(5))
        axis.set_major_formatter(FuncFormatter(lambda value, _, ends=ends: degrees(value, ends)))
    axes.tick_params(labelsize=8)
