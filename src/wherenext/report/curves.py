"""Discovery curves: finds against the budget spent."""

from itertools import cycle
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wherenext.report.files import writing

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's, for colour-blind eyes
_DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))


def draw_curves(path: str | Path, curves: pd.DataFrame, title: str) -> None:
    """Save a picture of a table like `Race.curves`."""
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes = figure.subplots()
    styles = zip(cycle(_COLOURS), cycle(_DASHES))
    for name, curve in curves.groupby("strategy", sort=False):
        colour, dashes = ("#555555", ":") if name == "random" else next(styles)
        axes.plot(curve["spent"], curve["finds"], color=colour, linestyle=dashes, linewidth=2, label=name)
        axes.fill_between(curve["spent"], curve["finds_low"], curve["finds_high"], color=colour, alpha=0.13, lw=0)
    axes.set(xlabel="Budget spent", ylabel="Finds", xlim=(0, curves["spent"].max() or 1), ylim=(0, None))
    axes.set_title(title, loc="left", parse_math=False, wrap=True)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
    axes.legend(frameon=False, title="Mean, and its 95% interval", alignment="left")
    with writing(path, PICTURE_SUFFIXES) as partial:
        figure.savefig(partial, dpi=140)
