"""One picture of an explanation, after figures 5 to 11 and 13 of the OWL-GPS paper."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter

from wherenext.core.errors import counted
from wherenext.report.curves import PICTURE_SUFFIXES
from wherenext.report.explanation import Stage, Story
from wherenext.report.files import writing

_MOST_SITES = 3
_LEAST_RESULTS = 6
_BLUE, _RED = "#3b6ea5", "#c8372d"


def draw_explanation(path: Path, ranking: pd.DataFrame, story: Story, picks: pd.DataFrame) -> None:
    """`picks` has a row for each pick with a result, in order: its `probability` when picked, and `find`."""
    site_ids = ranking["site_id"].unique()[:_MOST_SITES]
    saliency = any(stage.saliency is not None for stage in story.stages)
    space = len(story.results) >= _LEAST_RESULTS and bool(np.ptp(story.stages[-1].space, axis=0).any())
    count = 1 + saliency + space + bool(len(picks))
    figure = Figure(figsize=(13, 3.8 * count), layout="constrained")
    rows = iter(figure.subfigures(count, 1, squeeze=False)[:, 0])
    row = _titled(next(rows), "Concepts by relevance, ± one standard deviation. Relevance is association, not cause.")
    for axes, site_id in zip(row.subplots(1, len(site_ids), squeeze=False)[0], site_ids, strict=True):
        _bars(axes, ranking[ranking["site_id"] == site_id].head(15))
    if saliency:
        row = _titled(next(rows), f"Saliency around {site_ids[0]} (north up): brighter pixels sway its prediction more")
        for axes, stage in zip(row.subplots(1, len(story.stages), squeeze=False)[0], story.stages, strict=True):
            _saliency(axes, stage)
    if space:
        row = _titled(next(rows), "The sampled sites in relevance space (t-SNE)")
        for axes, stage in zip(row.subplots(1, len(story.stages), squeeze=False)[0], story.stages, strict=True):
            _space(axes, stage, story)
    if len(picks):
        course, *spread = _titled(next(rows), "From exploring to exploiting").subplots(1, 1 + space, squeeze=False)[0]
        _course(course, picks)
        for axes in spread:
            _spread(axes, story)
    with writing(path, PICTURE_SUFFIXES) as file:
        figure.savefig(file, dpi=110)


def _titled(row: SubFigure, title: str) -> SubFigure:
    row.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=11, parse_math=False)
    return row


def _after(stage: Stage) -> str:
    return f"after {counted(stage.count, 'result')}"


def _label_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [textwrap.fill(name[:90], 45) for name in names], fontsize=8, parse_math=False)
    axes.invert_yaxis()


def _bars(axes: Axes, rows: pd.DataFrame) -> None:
    axes.barh(range(len(rows)), rows["relevance"], xerr=rows["uncertainty"], color=_BLUE)
    _label_rows(axes, rows["concept"].tolist())
    axes.set_title(rows["site_id"].iloc[0], fontsize=10, parse_math=False)


def _saliency(axes: Axes, stage: Stage) -> None:
    axes.set_axis_off()
    if stage.saliency is not None:
        side = len(stage.saliency)
        axes.imshow(gaussian_filter(stage.saliency, side / 48), cmap="magma", vmin=0)
        axes.plot((side - 1) / 2, (side - 1) / 2, "+", color="cyan")
        axes.set_title(_after(stage), fontsize=10)


def _space(axes: Axes, stage: Stage, story: Story) -> None:
    from sklearn.manifold import TSNE

    axes.set(xticks=[], yticks=[])
    axes.set_title(_after(stage), fontsize=10)
    if not np.ptp(stage.space, axis=0).any():
        axes.text(0.5, 0.5, "all alike so far", ha="center", transform=axes.transAxes)
        return
    points = (stage.space - stage.space.mean(0)) / np.ptp(stage.space, axis=0).max()
    flat = TSNE(perplexity=min(30, len(points) / 4), init="random", random_state=0).fit_transform(points)
    (across, up), find = flat.T, story.results.find
    axes.scatter(across[~find], up[~find], 18, facecolors="none", edgecolors=_BLUE, label="miss")
    axes.scatter(across[find], up[find], 24, _RED, marker="^", label="find")
    axes.legend(fontsize=8)


def _course(axes: Axes, picks: pd.DataFrame) -> None:
    number = np.arange(1, len(picks) + 1)
    predicted = picks["find"] & (picks["probability"] >= 0.5)
    axes.plot(number, (~picks["find"]).cumsum(), color=_BLUE, label="not finds")
    axes.plot(number, picks["find"].cumsum(), color=_RED, label="finds")
    axes.plot(
        number, predicted.cumsum(), "--", color=_RED, label="finds that were predicted (the success rate's count)"
    )
    axes.set_xlabel("picks")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(fontsize=8)


def _spread(axes: Axes, story: Story) -> None:
    vectors = story.stages[-1].space
    paid = vectors[story.results.paid] if story.results.paid.sum() >= 4 else vectors
    early, late = (half.var(0) for half in np.array_split(paid, 2))
    shown = np.argsort(-(early + late))[:10]
    axes.barh(np.arange(len(shown)) - 0.2, early[shown], 0.4, color=_BLUE, label="earlier half")
    axes.barh(np.arange(len(shown)) + 0.2, late[shown], 0.4, color=_RED, label="later half")
    _label_rows(axes, [story.names[at] for at in shown])
    axes.set_xlabel("variance of relevance among the sampled sites")
    axes.legend(fontsize=8)
